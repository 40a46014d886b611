"""VLABench's evaluation tracks as tasks: `TRACK/TASK`, and `TRACK/TASK/7` for one episode."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Iterator, Mapping, Sequence

from robotrial_hosts.api import NativeTask
from robotrial_hosts.vlabench import rules

TRACKS = (
    "track_1_in_distribution",
    "track_2_cross_category",
    "track_3_common_sense",
    "track_4_semantic_instruction",
    "track_6_unseen_texture",
)


@dataclass(frozen=True)
class Kind:
    """What a task's episodes share, in whichever track."""

    rule: rules.Rule
    max_steps: int = 200
    tags: tuple[str, ...] = ()


KINDS = {
    "add_condiment": Kind(rules.POUR, 300),
    "insert_flower": Kind(rules.IN, tags=("needs_tilt",)),
    "select_book": Kind(rules.OUT),
    "select_chemistry_tube": Kind(rules.OUT),
    "select_drink": Kind(rules.OUT),
    "select_fruit": Kind(rules.IN, tags=("round",)),
    "select_mahjong": Kind(rules.IN),
    "select_nth_largest_poker": Kind(rules.LIFT, 100),
    "select_painting": Kind(rules.PRESS, 100),
    "select_poker": Kind(rules.LIFT, 100),
    "select_toy": Kind(rules.IN),
    "select_unique_type_mahjong": Kind(rules.IN),
}
_IN_TRACK_3 = {
    "select_poker": "select_nth_largest_poker",
    "select_mahjong": "select_unique_type_mahjong",
}
_EPISODES = 50
_FEWER_EPISODES = {("track_2_cross_category", "insert_flower"): 10}


def tasks_of(
    track: str, task: str, episodes: Sequence[Mapping[str, Any] | None]
) -> Iterator[NativeTask]:
    """The task, whose scene `i` is episode `i`; then each episode as a task of one scene."""
    kind = KINDS[task]
    whole = NativeTask(
        name=f"{track}/{task}",
        # Each scene has its own words, which `reset` returns.
        instruction=task.replace("_", " "),
        max_steps=kind.max_steps,
        goals=tuple(rules.CONDITIONS[name] for name in kind.rule.conditions),
        tags=kind.rule.tags + kind.tags,
        max_scenes=len(episodes),
        definition={"track": track, "task": task},
    )
    yield whole
    for index, episode in enumerate(episodes):
        vocabulary = rules.vocabulary(kind.rule, whole.tags, episode)
        yield replace(
            whole,
            name=f"{whole.name}/{index}",
            instruction=instruction(episode) if episode else whole.instruction,
            max_scenes=1,
            definition={**whole.definition, "episode": index, "vocabulary": vocabulary},
        )


def offline() -> list[NativeTask]:
    """Names and limits alone, for which VLABench need not be installed."""
    natives: list[NativeTask] = []
    for track in TRACKS:
        absent = _IN_TRACK_3.keys() if track == "track_3_common_sense" else _IN_TRACK_3.values()
        for task in (task for task in KINDS if task not in absent):
            natives += tasks_of(track, task, [None] * _FEWER_EPISODES.get((track, task), _EPISODES))
    return natives


def instruction(episode: Mapping[str, Any]) -> str:
    """Every episode has one, as text or as a list of one."""
    given = episode["instructions"]
    return str(given if isinstance(given, str) else given[0])
