from dataclasses import replace

import numpy as np
import pytest

from robotrial.core.errors import PolicyFailure
from robotrial.core.policy import Briefing, Query
from robotrial.twin.baselines.idle import Idle
from robotrial_hosts import franka
from robotrial_hosts.actions import LIBERO_EE_DELTA, VLABENCH_EE_POSE, ActionGroup, ActionMeaning
from tests.twin.episodes import MODES, play, scene_of, shipped


@pytest.mark.parametrize("mode", ["openpi", "groot"])
def test_it_holds_the_twin_still(twin, mode):
    *_, last = play(twin, Idle(), scene_of(shipped("ball_in_bucket"), 0), "", MODES[mode], 45)
    np.testing.assert_allclose(last.state["joint_position"], franka.HOME_RAD, atol=1e-6)
    assert last.state["gripper_position"] < 1e-6
    assert not any(last.judgement.stages.values())


def test_it_sends_no_delta_and_the_hosts_own_open_command():
    idle = Idle()
    idle.reset(Briefing(LIBERO_EE_DELTA, 0))
    assert np.unique(idle.act(Query("", {}, {})), axis=0).tolist() == [[0, 0, 0, 0, 0, 0, -1]]


def test_it_sends_no_zeros_into_an_absolute_space():
    idle = Idle()
    idle.reset(Briefing(replace(LIBERO_EE_DELTA, space="ee_pose"), 0))
    with pytest.raises(PolicyFailure, match="ee_pose"):
        idle.act(Query("", {}, {}))


def test_it_asks_for_the_pose_at_rest_where_the_measured_one_would_sink():
    idle = Idle()
    idle.reset(Briefing(VLABENCH_EE_POSE, 0))
    state = {"ee_pose": np.full(6, 0.2), "ee_pose_at_rest": np.full(6, 0.3)}
    assert np.unique(idle.act(Query("", {}, state)), axis=0).tolist() == [[0.3] * 6 + [1]]


def test_it_does_not_follow_an_arm_that_sags_under_its_targets():
    arm = ActionGroup("arm", "joint_position", (-90,), 90, state=("at",), max_step=15)
    idle = Idle()

    def targets(*angles):
        idle.reset(Briefing(ActionMeaning.of([arm], 30), 0))
        return [idle.act(Query("", {}, {"at": np.array([at])}))[0, 0] for at in angles]

    assert targets(10.0, 7.0, 7.0, -40.0) == [10, 10, 10, -40]
    assert targets(-37.0) == [-37]
