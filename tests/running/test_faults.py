"""Who answers for each kind of fault, with no operator."""

import time

import numpy as np
import pytest

from robotrial import Diverged, InputError, Outage, RigFault, SafetyStop
from robotrial.store.run import read_run
from tests.fakes import Dial, Turner, dial_study, turners
from tests.invocations import Scripted, calls, ends, invoke

# The host's first reset gives the picture for the warm-up, so the first attempt has the second.
FIRST = 2


class Served(Turner):
    """Refuses as many connections as `refusals` says, on each try in turn."""

    def __init__(self, refusals=(), checkpoint=None, **settings):
        super().__init__(**settings)
        self.refusals, self.checkpoint, self.tries = set(refusals), checkpoint, 0

    def connect(self):
        self.tries += 1
        if self.tries in self.refusals:
            raise Outage("nothing is listening")
        return {"checkpoint": self.checkpoint} if self.checkpoint else {}

    def warm_up(self, query):
        Dial.log.append(("warm_up",))


class Slow(Turner):
    def __init__(self):
        super().__init__(replies={1: lambda query, chunk: time.sleep(1.2) or chunk})


@pytest.mark.parametrize(
    "reply", [np.full((8, 8), np.nan), np.zeros((8, 5)), ZeroDivisionError(), SystemExit(0)]
)
def test_unusable_actions_count_as_a_failure_and_the_study_goes_on(tmp_path, reply):
    run = invoke(dial_study(), tmp_path, broken=Turner(replies={1: reply}))
    assert ends(run) == ["policy_fault", "success"]
    assert [outcome.marks.success for outcome in run.outcomes()] == [False, True]
    assert all(np.isfinite(action).all() for _, action, _ in calls("step")) and run.complete


@pytest.mark.parametrize(
    ("error", "end"), [(Diverged("NaN"), "numerical"), (SafetyStop("reflex"), "safety_stop")]
)
def test_a_blow_up_or_a_stop_after_an_action_counts_as_a_failure(tmp_path, error, end):
    run = invoke(dial_study(), tmp_path, faults={(FIRST, 1): error}, fast=Turner())
    assert ends(run) == [end, "success"] and run.outcomes()[0].marks.success is False
    assert run.attempts[0].result.unfinished_action == (1, 0, 0, 0, 0, 0, 0, 0)


@pytest.mark.parametrize("error", [RigFault("lost a camera"), KeyError("a bug in the host")])
def test_a_fault_of_the_rig_voids_the_attempt_and_the_trial_runs_again(tmp_path, error):
    run = invoke(dial_study(scenes=1), tmp_path, faults={(FIRST, 2): error}, fast=Turner())
    assert ends(run) == ["rig_fault", "success"] and run.attempts[0].marks is None
    assert run.outcomes()[0].counted == run.attempts[1]


def test_a_stop_before_any_action_is_not_the_policys(tmp_path):
    faults = {(FIRST, 0): SafetyStop("on the way home")}
    assert ends(invoke(dial_study(scenes=1), tmp_path, faults=faults, fast=Turner())) == ["success"]


def test_a_host_that_keeps_failing_ends_the_invocation_with_trials_pending(tmp_path):
    faults = {(reset, 1): RigFault("broken") for reset in range(100)}
    run = invoke(dial_study(scenes=30), tmp_path, faults=faults, fast=Turner())
    assert ends(run) == ["rig_fault"] * 6 and run.counts() == {"pending": 30}


@pytest.mark.parametrize("step", [0, 1])
def test_a_scene_that_always_raises_holds_up_no_other(tmp_path, monkeypatch, step):
    def fail(host):
        scene = next(call for call in reversed(host.log) if call[0] == "reset")[2]
        if (scene, host.steps) == (0, step):
            raise ValueError("a bug in this scene")

    monkeypatch.setattr(Dial, "_fail", fail)
    run = invoke(dial_study(scenes=3), tmp_path, a=Turner(), b=Turner(), c=Turner())
    statuses = {(outcome.trial.scene, outcome.status) for outcome in run.outcomes()}
    assert statuses == {(0, "pending"), (1, "scored"), (2, "scored")}


def test_an_outage_voids_the_attempt_holds_the_arm_and_warms_up_again(tmp_path):
    policy = Served(refusals=[2, 3], speed=0.2, replies={2: Outage("dropped")})
    run = invoke(dial_study(scenes=1, max_steps=40), tmp_path, served=policy)
    assert ends(run) == ["outage", "success"] and run.attempts[0].result.steps == 4
    kinds = [call[0] for call in calls("reset", "warm_up", "step", "hold")]
    assert kinds[:10] == ["reset", "warm_up", "reset", *["step"] * 4, "hold", "warm_up", "reset"]


def test_a_server_that_stays_away_leaves_only_its_own_trials_pending(tmp_path):
    away, operator = Served(refusals=range(1000)), Scripted(stop_at=None)
    run = invoke(dial_study(scenes=20), tmp_path, operator, away=away, fast=Turner())
    statuses = {(outcome.trial.policy, outcome.status) for outcome in run.outcomes()}
    assert statuses == {("away", "pending"), ("fast", "scored")} and not run.complete
    assert away.tries == 2 and operator.notes[0] == "away: nothing is listening"
    assert invoke(dial_study(scenes=20), tmp_path, away=Served(), fast=Turner()).complete


def test_retries_are_bounded_when_a_server_connects_but_never_lasts(tmp_path):
    flaky = Served(replies=dict.fromkeys(range(1000), Outage("dropped")))
    run = invoke(dial_study(scenes=20), tmp_path, flaky=flaky)
    assert ends(run) == ["outage"] * 6 and run.counts() == {"pending": 20}
    assert max(len(outcome.attempts) for outcome in run.outcomes()) == 3


def test_a_late_reply_is_never_executed(tmp_path):
    slow = {"builtin": f"{__name__}:Slow", "timeout_s": 1}
    run = invoke(dial_study(scenes=1, policies={"slow": slow}), tmp_path)
    assert ends(run) == ["outage", "success"] and run.attempts[0].result.steps == 0
    assert len(calls("step")) == run.attempts[1].result.steps


def test_a_server_with_another_checkpoint_is_refused_and_leaves_no_run(tmp_path):
    entry = {"builtin": f"{__name__}:Served", "options": {"checkpoint": "b"}, "checkpoint": "a"}
    with pytest.raises(InputError, match="declared as checkpoint 'a', but its server says 'b'"):
        invoke(dial_study(policies={"served": entry}), tmp_path)
    assert invoke(dial_study(policies=turners(other=1)), tmp_path).complete


def test_ctrl_c_holds_the_arm_and_voids_only_the_attempt_in_hand(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        invoke(dial_study(), tmp_path, faults={(FIRST + 1, 2): KeyboardInterrupt()}, fast=Turner())
    assert Dial.log[-1] == ("hold",)
    assert ends(read_run(tmp_path)) == ["success", "interrupted"]
    assert ends(invoke(dial_study(), tmp_path, fast=Turner())) == [
        "success",
        "interrupted",
        "success",
    ]
