"""Tasks, tags, presets and planning, with no simulator."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from robotrial.core.errors import InputError
from robotrial.protocols.preset import load_preset
from robotrial.protocols.state import split
from robotrial.running.hosts.opening import describe_offline
from robotrial.running.setup import set_up
from robotrial.study.study import read_study
from robotrial_hosts.robocasa.task_roles import carry, work
from robotrial_hosts.signals import TASK_TAGS
from tests.commands import robotrial, write_study

TASKS = {task.name: task for task in describe_offline("robocasa")[1]}


def study(folder, task="atomic_seen", **host):
    host = {"type": "robocasa", "python": "absent/python", **host}
    policies = {"pi": {"preset": "pi05_pretrain_human300", "url": "ws://127.0.0.1:1"}}
    return write_study(folder, {"host": host, "policies": policies, "tasks": [task], "scenes": 50})


def test_the_three_sets_have_their_sizes_and_horizons():
    sizes = Counter(name.partition("/")[0] for name in TASKS)
    assert sizes == {"atomic_seen": 18, "composite_seen": 16, "composite_unseen": 16}
    atomic = Counter(task.max_steps for name, task in TASKS.items() if "atomic" in name)
    assert atomic == {450: 6, 600: 4, 750: 4, 900: 3, 1050: 1}


def test_tags_agree_with_the_names_of_atomic_tasks_and_are_unions_for_composite_ones():
    for name, task in TASKS.items():
        assert set(task.tags) <= TASK_TAGS.keys()
        if name.startswith("atomic_seen/"):
            carries = any(word in name for word in ("PickPlace", "Mug", "Lid"))
            assert ("carries_object" in task.tags) == carries, name
    assert TASKS["composite_seen/KettleBoiling"].tags == ("articulated_goal", "carries_object")
    both = carry("mug", by="tray", through="cab") | work("stove") | carry("pan", tilted=True)
    assert (both.targets, both.worked) == ({"mug", "pan"}, {"cab", "stove"})
    assert both.tags == {"articulated_goal", "carries_object", "needs_tilt"}


def test_openpis_flat_row_has_the_gripper_seventh_and_the_mode_last():
    names = np.array([*"xyzabc", "gripper", "forward", "left", "turn", "torso", "mode"])
    preset = load_preset("pi0_robocasa_pretrain_human300", Path())
    assert list(names[preset.columns(len(names))][6:]) == [
        "forward",
        "left",
        "turn",
        "torso",
        "mode",
        "gripper",
    ]


def test_openpis_state_is_the_hand_then_the_base_then_the_fingers():
    preset, values = load_preset("pi05_pretrain_human300", Path()), np.arange(16.0)
    state = split(preset.state, {"observation/state": values})
    assert {name: list(vector) for name, vector in state.items()} == {
        "ee_position": [0, 1, 2],
        "ee_quaternion": [3, 4, 5, 6],
        "base_position": [7, 8, 9],
        "base_quaternion": [10, 11, 12, 13],
        "gripper_qpos": [14, 15],
    }


def test_a_study_is_planned_without_the_simulator_but_not_checked_or_run(tmp_path):
    path = study(tmp_path)
    with set_up(read_study(path), planning=True) as setup:
        assert len(setup.plan(False).trials) == 900 and "is not a file" in setup.lacking
    assert "is not a file" in robotrial("check", path, "--no-robot", status=2)
    with pytest.raises(InputError, match="is not a file"), set_up(read_study(path)):
        pass


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"split": "test"}, "no split 'test'; choose from: pretrain, target, all"),
        ({"spilt": "target"}, "did you mean 'split'"),
        ({"task": "CloseDrawer"}, r"(?s)unknown task.*may need the simulator itself"),
        ({"type": "libero", "task": "libero_10"}, "needs the camera .right."),
    ],
)
def test_mistakes_are_still_caught_offline(tmp_path, changes, problem):
    with (
        pytest.raises(InputError, match=problem),
        set_up(read_study(study(tmp_path, **changes)), planning=True),
    ):
        pass
