import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robotrial import DROID_JOINT_POSITION, LIBERO_EE_DELTA, InputError
from robotrial.designs.command_hold.loop import repeat
from tests.fakes import Turner, dial_study
from tests.invocations import calls, invoke

ARMS = [1, 2, {"steps": 2, "same_query_time": True}]


def test_a_held_relative_command_keeps_its_target_and_the_arms_share_scene_and_limit(tmp_path):
    run = invoke(dial_study(scenes=1, max_steps=16, command_hold=ARMS), tmp_path, back=Turner(-0.5))
    traces = {o.trial.condition: o.counted.trace() for o in run.outcomes()}
    turned = {name: trace["state.joint_position"][:, 0] for name, trace in traces.items()}
    assert turned["hold_1"] == pytest.approx(-0.1 * np.arange(17))
    assert turned["hold_2"] == pytest.approx(-0.1 * np.ceil(np.arange(17) / 2))
    assert traces["hold_2"]["phase"].tolist() == ["start", *["command", "repeat"] * 8]
    assert {name: np.flatnonzero(trace["query"]).tolist() for name, trace in traces.items()} == {
        "hold_1": [1, 5, 9, 13],
        "hold_2": [1, 9],
        "hold_2_same_query_time": [1, 5, 9, 13],
    }
    assert len({attempt.opening.scene_hash for attempt in run.attempts}) == 1


def test_a_repeat_does_not_snap_the_gripper_twice(tmp_path):
    policy = Turner(0.0, gripper="open_above_half", cameras=("scene",))
    invoke(dial_study(scenes=1, max_steps=9, command_hold=2, video=False), tmp_path, a=policy)
    assert [action[-1] for _, action, _ in calls("step")] == [1] * 9
    assert [bool(cameras) for *_, cameras in calls("step")] == [False] * 7 + [True, False]


def test_rows_that_cannot_keep_the_query_time_are_refused(tmp_path):
    with pytest.raises(InputError, match="a multiple of 2 rows a chunk, and odd has 5"):
        invoke(dial_study(command_hold=ARMS), tmp_path, odd=Turner(rows=5))


def test_a_repeated_pose_delta_aims_at_the_same_pose():
    def target(action, state):
        turn = Rotation.from_rotvec(0.5 * action[3:6]) * Rotation.from_rotvec(
            state["ee_axis_angle"]
        )
        return [*(state["ee_position"] + 0.05 * action[:3]), *turn.as_matrix().ravel(), action[6]]

    random = np.random.default_rng(0)
    command = random.uniform(-1, 1, 7)
    then, now = (
        {"ee_position": random.normal(size=3), "ee_axis_angle": random.normal(size=3)} for _ in "ab"
    )
    again = repeat(LIBERO_EE_DELTA, command, then, now)
    assert target(again, now) == pytest.approx(target(command, then))


def test_an_absolute_command_repeats_as_it_is():
    command, state = np.arange(8.0), {"joint_position": np.ones(7)}
    assert repeat(DROID_JOINT_POSITION, command, state, state).tolist() == command.tolist()
