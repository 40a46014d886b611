"""Which episodes count and which scenes pair, with episodes that the tests make up."""

import numpy as np
import pytest

from robotrial.analysis.conduct import late_successes
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.recording.endings import VANISHED, Endings, Episode
from robotrial.recording.recorded_run import start_recording
from robotrial.store.attempts.recorder import Action
from robotrial.store.run import read_run
from robotrial_hosts.actions import LIBERO_EE_DELTA
from robotrial_hosts.api import Judgement, NativeTask, Observation, Offer, Start
from robotrial_hosts.record.link import BROKEN, CRASHED, FINISHED, LEFT

SCRIPT, WORKER = 100, 101
OFFER = Offer((), {}, (LIBERO_EE_DELTA,), physical=False)


def play(recorded, endings, steps, process=SCRIPT, daemon=False, x=0.0, success=False, file="a"):
    task = NativeTask("suite/0", "do it", 0, definition={"file": file})
    look = Observation(0.0, {}, {}, judgement=Judgement(False))
    entry = recorded.begin(OFFER, task, Start({"qpos": np.array([x])}), look)
    played = Episode(entry, process, daemon, Judgement(success))
    endings.began(played)
    for _ in range(steps):
        entry.recorder.append(Action(np.zeros(7), np.zeros(7)), look)
    entry.recorder.close()
    return played


def end(endings, played, ending):
    played.ending = ending
    endings.ended(played)


def closed(recorded, endings, status=0, interrupted=False):
    endings.close(SCRIPT, status, interrupted)
    recorded.finish("eval.py", status, [])
    return read_run(recorded.folder)


@pytest.mark.parametrize(
    ("episodes", "status", "expected"),
    [
        ([(3, LEFT)], 0, ["step_limit"]),
        ([(3, LEFT)], 1, ["killed"]),
        ([(3, LEFT), (2, CRASHED)], 1, ["step_limit", "killed"]),
        ([(3, FINISHED), (3, CRASHED)], 1, ["step_limit", "step_limit"]),
        ([(3, FINISHED), (2, VANISHED)], 137, ["step_limit", "killed"]),
        ([(3, BROKEN), (3, LEFT)], 0, ["rig_fault", "step_limit"]),
        ([(3, VANISHED)], 0, ["step_limit"]),
        ([(3, VANISHED, WORKER)], 0, ["killed"]),
        ([(3, CRASHED, WORKER)], 0, ["killed"]),
        ([(3, VANISHED, WORKER, True)], 0, ["step_limit"]),
        ([(2, VANISHED, WORKER, True), (3, LEFT)], 0, ["killed", "step_limit"]),
    ],
)
def test_an_episode_is_a_failure_only_if_it_was_played_out(tmp_path, episodes, status, expected):
    with start_recording(tmp_path, "a") as recorded:
        endings = Endings()
        for steps, ending, *process in episodes:
            end(endings, play(recorded, endings, steps, *process), ending)
        run = closed(recorded, endings, status)
    assert [attempt.end for attempt in run.attempts] == expected
    assert [attempt.marks is None for attempt in run.attempts] == [
        each != "step_limit" for each in expected
    ]


def test_a_crash_spares_an_environment_that_was_left_open_long_before(tmp_path):
    with start_recording(tmp_path, "a") as recorded:
        endings = Endings()
        earlier = play(recorded, endings, 4)
        end(endings, play(recorded, endings, 2, success=True), VANISHED)
        last = play(recorded, endings, 3)
        end(endings, earlier, CRASHED)
        end(endings, last, CRASHED)
        run = closed(recorded, endings, 1)
    assert [attempt.end for attempt in run.attempts] == ["step_limit", "success", "killed"]


def recording(folder, policy, starts, **options):
    with start_recording(folder, policy) as recorded:
        endings = Endings()
        for x in starts:
            end(endings, play(recorded, endings, 1, x=x, **options), FINISHED)
        return closed(recorded, endings)


def test_scenes_pair_by_their_start_and_not_by_their_order(tmp_path):
    a = recording(tmp_path / "a", "a", [0.1, 0.2, 0.3])
    b = recording(tmp_path / "b", "b", [0.2, 0.1, np.nextafter(0.3, 1)])
    scenes = [row.scene for row in pool_runs([a, b]).rows]
    assert [scenes.index(scene) for scene in scenes] == [0, 1, 2, 1, 0, 5]


def test_a_second_recording_of_a_policy_adds_repeats(tmp_path):
    pool = pool_runs([recording(tmp_path / name, "a", [0.1]) for name in "xy"])
    assert len(pool.rows) == 2 and len({(row.policy, row.scene) for row in pool.rows}) == 1


def test_an_edited_task_file_is_another_task(tmp_path):
    with start_recording(tmp_path, "a") as recorded:
        endings = Endings()
        for file in "abab":
            end(endings, play(recorded, endings, 1, file=file), FINISHED)
        tasks = [trial.task for trial in closed(recorded, endings).plan.trials]
    assert [tasks.index(task) for task in tasks] == [0, 1, 0, 1]


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    ("policy", "rest", "attempts"),
    [
        ("a", [0.4, 0.3], [1, 1, 1, 2]),
        ("a", [0.35, 0.4], [1, 1, 2, 1]),
        ("a", [0.1], [1, 1, 1, 1]),
        ("b", [0.3], [1, 1, 1, 1]),
    ],
)
def test_a_later_recording_completes_a_crashed_one(tmp_path, policy, rest, attempts, backwards):
    with start_recording(tmp_path / "crashed", "a") as recorded:
        endings = Endings()
        for x, steps, ending in ((0.1, 3, FINISHED), (0.2, 3, FINISHED), (0.3, 2, VANISHED)):
            end(endings, play(recorded, endings, steps, x=x), ending)
        runs = [closed(recorded, endings, 137)]
    runs.append(recording(tmp_path / "rest", policy, rest))
    pool = pool_runs(runs[::-1] if backwards else runs)
    assert pool.complete == (2 in attempts)
    rows = sorted(pool.rows, key=lambda row: row.run, reverse=backwards)
    assert [len(row.attempts) for row in rows] == attempts
    assert sum(row.attempts[0].void for row in rows) == 1
    assert [len(row.charged) for row in rows] == [row.attempts[0].void for row in rows]


def test_successes_beyond_another_scripts_limit_are_counted(tmp_path):
    runs = []
    for name, episodes in {"a": [(3, False), (2, True)], "b": [(3, True), (5, True)]}.items():
        with start_recording(tmp_path / name, name) as recorded:
            endings = Endings()
            for steps, success in episodes:
                end(endings, play(recorded, endings, steps, success=success), FINISHED)
            runs.append(closed(recorded, endings))
    assert list(late_successes(pool_runs(runs))) == [("b", "a", 1)]
