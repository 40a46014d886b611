from unittest import mock

import numpy as np

from robotrial import DROID_JOINT_POSITION, Diverged, SafetyStop
from robotrial.measures.retention.loop import stay
from tests.fakes import Dial, Turner, dial_study
from tests.forgery import failures
from tests.invocations import ends, invoke


def test_staying_is_where_the_arm_is_with_the_gripper_as_commanded():
    state = {"joint_position": np.ones(7)}
    assert stay(DROID_JOINT_POSITION, np.arange(8.0), state).tolist() == [1] * 7 + [7]


def test_retention_holds_ten_steps_without_a_query_and_is_a_separate_outcome(tmp_path):
    plain = invoke(dial_study(), tmp_path / "plain", fast=Turner()).attempts
    step = Dial.step

    def slips_once_in_the_second_attempt(host, action, cameras):
        if host.resets == 3 and host.steps == plain[1].result.steps + 3:
            host.joints[0] -= 1
            observation = step(host, action, cameras)
            host.joints[0] += 1
            return observation
        return step(host, action, cameras)

    with mock.patch.object(Dial, "step", slips_once_in_the_second_attempt):
        run = invoke(dial_study(retention=True), tmp_path / "held", fast=Turner())
    assert [(a.marks.success, a.marks.retained) for a in run.attempts] == [
        (True, True),
        (True, False),
    ]
    assert [a.result.steps for a in run.attempts] == [a.result.steps for a in plain]
    assert plain[0].marks.retained is None
    trace = run.attempts[0].trace()
    assert trace["phase"][-11:].tolist() == ["command", *["retention"] * 10]
    assert not trace["query"][-10:].any() and not trace["sent_action"][-10:].any()


def test_a_blow_up_during_retention_takes_nothing_from_the_success(tmp_path):
    study = dial_study(scenes=1, retention=True)
    run = invoke(study, tmp_path, faults={(2, 8): Diverged("NaN")}, fast=Turner())
    assert ends(run) == ["success"] and run.attempts[0].marks.retained is False


def test_a_stop_found_after_retention_leaves_nothing_retained(tmp_path):
    with mock.patch.object(Dial, "hold", side_effect=SafetyStop("hit")):
        run = invoke(dial_study(scenes=1, retention=True), tmp_path, fast=Turner())
    assert ends(run) == ["safety_stop"] and run.attempts[0].result.held_steps == 10
    assert run.attempts[0].marks.retained is None
    assert not [line for line in failures(tmp_path) if "retained" in line]
