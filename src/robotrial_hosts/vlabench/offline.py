"""What `plan` needs to know of VLABench, on a computer that lacks it."""

from __future__ import annotations

from robotrial_hosts.api import NativeTask, Offer
from robotrial_hosts.signals import UNITS
from robotrial_hosts.vlabench import protocol
from robotrial_hosts.vlabench.tracks import KINDS, TRACKS, tasks_of

_IN_TRACK_3 = {
    "select_poker": "select_nth_largest_poker",
    "select_mahjong": "select_unique_type_mahjong",
}
_EPISODES = 50
_FEWER_EPISODES = {("track_2_cross_category", "insert_flower"): 10}


def on_paper() -> tuple[Offer, list[NativeTask]]:
    natives: list[NativeTask] = []
    for track in TRACKS:
        absent = _IN_TRACK_3.keys() if track == "track_3_common_sense" else _IN_TRACK_3.values()
        for task in (task for task in KINDS if task not in absent):
            natives += tasks_of(track, task, [None] * _FEWER_EPISODES.get((track, task), _EPISODES))
    return protocol.offer(UNITS, {}), natives
