"""Studies with an operator: clearance, scoring, retakes and blinding."""

from unittest import mock

import pytest

from robotrial import (
    DROID_JOINT_POSITION,
    DROID_JOINT_VELOCITY,
    InputError,
    Outage,
    RigFault,
    SafetyStop,
    UnexplainedStop,
)
from robotrial.running.judging import score_all, to_score
from robotrial.running.operator import Quit, Retake, Scored
from robotrial.store.access import open_run
from robotrial.store.events import Unblinded
from robotrial.store.records import Marks
from robotrial.store.run import read_run
from tests.fakes import HOME, Dial, Turner, dial_study
from tests.invocations import FAILURE, SUCCESS, Scripted, calls, ends, invoke
from tests.running.test_faults import Served


def rig_study(**changes):
    return dial_study(host={"type": "tests.fakes:Dial", "physical": True}, **changes)


def test_every_reset_follows_a_clearance_and_a_stop_lets_no_action_through(tmp_path):
    run = invoke(rig_study(), tmp_path, Scripted([FAILURE, SUCCESS]), fast=Turner())
    one = ["clear", "reset", "step", "step", "step", "hold"]
    assert [call[0] for call in Dial.log] == ["clear", *one, *one]
    assert ends(run) == ["stopped"] * 2
    assert [outcome.marks.success for outcome in run.outcomes()] == [False, True]


@pytest.mark.parametrize("error", [SafetyStop("a reflex"), RigFault("a lost camera")])
def test_after_a_fault_nothing_moves_until_a_person_confirms(tmp_path, error):
    def refuse(clearance):
        if clearance.fault:
            raise Quit

    invoke(rig_study(), tmp_path, Scripted(on_clear=refuse), {(1, 2): error}, fast=Turner())
    assert [call[0] for call in calls("reset", "step")] == ["reset", "step", "step"]
    assert Dial.log[-1] == ("clear", str(error))

    invoke(rig_study(), tmp_path, Scripted(on_clear=refuse), fast=Turner())
    assert not calls("reset", "step") and Dial.log[0][1] is not None


def test_a_safety_stop_is_a_failure_whatever_is_entered_and_cannot_be_retaken(tmp_path):
    operator = Scripted([Scored(Marks(success=True, progression=0.4))])
    run = invoke(rig_study(scenes=1), tmp_path, operator, {(1, 2): SafetyStop("x")}, fast=Turner())
    assert run.outcomes()[0].marks == Marks(success=False, progression=0.4)
    assert not operator.scorings[0].can_retake and not operator.scorings[0].can_succeed


@pytest.mark.parametrize(
    ("collided", "expected"), [(True, ["safety_stop"]), (False, ["rig_fault", "stopped"])]
)
def test_where_the_rig_does_not_say_why_it_stopped_the_operator_does(tmp_path, collided, expected):
    faults = {(1, 2): UnexplainedStop("the arm does not follow")}
    later = invoke(rig_study(scenes=1), tmp_path, Scripted(explanations=[None]), faults, a=Turner())
    assert later.counts() == {"unscored": 1}
    operator = Scripted(explanations=[(collided, "seen")])
    assert ends(invoke(rig_study(scenes=1), tmp_path, operator, a=Turner())) == expected


def test_a_retake_keeps_the_first_attempt_with_its_reason(tmp_path):
    operator = Scripted([Retake("the ball rolled off"), FAILURE])
    invoke(rig_study(scenes=1), tmp_path, operator, fast=Turner())
    first, second = read_run(tmp_path).attempts
    assert first.void and first.rulings[0].reason == "the ball rolled off" and first.video.exists()
    assert second.marks.success is False and first.code != second.code


def test_the_ghost_is_the_scenes_first_start_that_was_not_retaken(tmp_path):
    operator = Scripted([Retake("the bowl was misplaced")])
    run = invoke(rig_study(scenes=1), tmp_path, operator, a=Turner(), b=Turner(), c=Turner())
    ghost = run.attempts[1].start_image("scene")
    assert [placing.ghost for placing in operator.placings] == [None, None, ghost, ghost]


def test_a_fault_between_attempts_is_remembered_by_the_next_invocation(tmp_path):
    def refuse(clearance):
        if clearance.fault:
            raise Quit

    faults = {(2, 0): RigFault("stuck on the way home")}
    invoke(rig_study(), tmp_path, Scripted(on_clear=refuse), faults, fast=Turner())
    invoke(rig_study(), tmp_path, Scripted(on_clear=refuse), fast=Turner())
    assert Dial.log == [("clear", "stuck on the way home")]


def test_a_server_that_comes_back_as_another_is_away_and_is_not_named(tmp_path):
    class Swapped(Served):
        def connect(self):
            if self.queries:
                raise InputError("alpha is another checkpoint now")
            return {}

    operator = Scripted()
    run = invoke(rig_study(), tmp_path, operator, alpha=Swapped(replies={1: Outage("gone")}))
    assert ends(run) == ["outage"] and "alpha" not in repr(operator.shown)


def test_a_verdict_is_on_the_disk_before_the_next_prompt(tmp_path):
    scored = []
    operator = Scripted(on_clear=lambda _: scored.append(read_run(tmp_path).counts()["scored"]))
    invoke(rig_study(scenes=3), tmp_path, operator, fast=Turner())
    assert scored == [0, 0, 1, 2]


def test_an_unscored_attempt_is_no_failure_and_is_asked_about_not_run_again(tmp_path):
    run = invoke(rig_study(), tmp_path, Scripted([SUCCESS, Quit()]), fast=Turner())
    assert run.counts() == {"scored": 1, "unscored": 1} and run.blinded
    run = invoke(rig_study(), tmp_path, Scripted([FAILURE]), fast=Turner())
    assert not calls("reset") and run.complete and not run.blinded


def test_a_blinded_operator_is_shown_no_name_and_no_servers_words(tmp_path):
    operator = Scripted([None], retries=[True])
    alpha = Served(refusals=[1, 2], replies={1: Outage("alpha at port 8000 dropped")})
    omega = Turner(replies={1: ValueError("omega broke")})
    run = invoke(rig_study(), tmp_path / "run", operator, alpha=alpha, omega=omega)
    assert {"outage", "policy_fault"} <= set(ends(run))
    shown = repr(operator.shown) + repr(list(run.folder.rglob("*")))
    assert not [word for word in ("alpha", "omega", "port 8000", "listening") if word in shown]
    assert len({placing.code for placing in operator.placings}) == len(operator.placings)


def test_blinding_can_be_turned_off(tmp_path):
    operator = Scripted()
    invoke(rig_study(scenes=1, blind=False), tmp_path, operator, alpha=Turner())
    assert operator.placings[0].policy == operator.scorings[0].policy == "alpha"


def test_rescoring_appends_and_is_marked_once_unblinded(tmp_path):
    invoke(rig_study(scenes=1), tmp_path, Scripted([SUCCESS]), fast=Turner())
    operator = Scripted([Scored(Marks(success=False), "it was on the rim")])
    with open_run(tmp_path, "someone") as writer:
        assert not to_score(writer, again=False, second_rater=False, code=None)
        score_all(writer, operator, to_score(writer, again=True, second_rater=False, code=None))
    (attempt,) = read_run(tmp_path).attempts
    assert [(v.marks.success, v.after_unblinding) for v in attempt.verdicts] == [
        (True, False),
        (False, True),
    ]
    assert attempt.marks.success is False and attempt.verdict.author == "someone"
    assert operator.scorings[0].earlier.success and not operator.scorings[0].can_retake


def test_a_second_rater_sees_no_verdict_and_changes_no_result(tmp_path):
    invoke(rig_study(blind=False), tmp_path, Scripted(), fast=Turner())
    operator = Scripted([FAILURE, FAILURE])
    with open_run(tmp_path, "second") as writer:
        score_all(writer, operator, to_score(writer, False, True, None), second_rater=True)
        assert not to_score(writer, False, True, None)
        with pytest.raises(InputError, match="unknown counted attempt"):
            to_score(writer, False, False, "ZZZZ")
    assert [(s.earlier, s.policy, s.end) for s in operator.scorings] == [(None, None, None)] * 2
    assert [outcome.marks.success for outcome in read_run(tmp_path).outcomes()] == [True, True]


def test_drifting_light_is_stored_and_warned_of(tmp_path):
    lights = iter([100, 100, 104, 60])
    operator = Scripted(on_clear=lambda _: setattr(Dial, "light", next(lights)))
    with mock.patch.object(Dial, "light", 0):
        run = invoke(rig_study(scenes=3), tmp_path, operator, fast=Turner())
    assert [attempt.opening.brightness for attempt in run.attempts] == [100, 104, 60]
    assert operator.notes == ["The light has changed by -40% since the start."]


def test_a_rehearsal_is_scored_by_its_operator_also_when_resumed(tmp_path):
    study = dial_study(max_steps=2)
    invoke(study, tmp_path, Scripted([SUCCESS, Quit()]), console="terminal", still=Turner(0.0))
    run = invoke(study, tmp_path, Scripted([SUCCESS]), still=Turner(0.0))
    assert [[v.by for v in attempt.verdicts] for attempt in run.attempts] == [["operator"]] * 2
    assert run.plan.blind and all(outcome.marks.success for outcome in run.outcomes())


@pytest.mark.parametrize(
    "ending", [{}, {"replies": {2: Outage("hung")}}, {"replies": {2: ValueError("NaN")}}]
)
def test_a_collision_found_by_the_hold_outranks_whatever_ended_the_rollout(tmp_path, ending):
    operator = Scripted(stop_at=6)
    with mock.patch.object(Dial, "hold", side_effect=[SafetyStop("a reflex"), None]):
        run = invoke(rig_study(), tmp_path, operator, a=Turner(0.1, **ending))
    assert ends(run) == ["safety_stop", "stopped"] and not run.attempts[0].marks.success
    assert [fault for _, fault in calls("clear")] == [None, None, "a reflex"]


@pytest.mark.parametrize(
    ("meaning", "row"),
    [(DROID_JOINT_POSITION, [0.2] * 8), (DROID_JOINT_VELOCITY, [*HOME + 0.05, 0])],
)
def test_actions_that_look_like_the_other_meaning_never_reach_a_real_arm(tmp_path, meaning, row):
    policy = Turner(actions=(meaning,))
    policy.warm_up = lambda query: [row] * 8
    with pytest.raises(InputError, match=r"may not drive the arm: .* looks? like"):
        invoke(rig_study(), tmp_path, Scripted(), mixed_up=policy)
    assert not calls("reset", "step")


def test_a_faults_progress_left_for_later_is_asked_for_again_before_unblinding(tmp_path):
    run = invoke(rig_study(scenes=1), tmp_path, Scripted([None]), a=Turner(replies={1: "rubbish"}))
    assert run.outcomes()[0].marks == Marks(success=False) and run.blinded
    with open_run(tmp_path) as writer:
        assert len(to_score(writer, again=False, second_rater=False, code=None)) == 1
    graded = Scored(Marks(success=False, goal_recall=0))
    run = invoke(rig_study(scenes=1), tmp_path, Scripted([graded]), a=Turner())
    assert run.outcomes()[0].marks == graded.marks and not run.blinded and not calls("reset")


def test_a_retake_after_unblinding_is_marked_and_so_is_what_follows(tmp_path):
    invoke(rig_study(scenes=1), tmp_path, Scripted([Retake("blind"), None]), a=Turner())
    with open_run(tmp_path) as writer:
        writer.log(Unblinded(reason="a peek"))
    run = invoke(rig_study(scenes=1), tmp_path, Scripted([Retake("not blind")]), a=Turner())
    assert [r.after_unblinding for a in run.attempts for r in a.rulings] == [False, True]
    assert run.attempts[-1].verdict.after_unblinding
