"""What runs next after a fault, in this process."""

import pytest

from robotrial.running import setup
from robotrial.running.policies import connections
from tests.fakes import Dial, Turner, dial_study, turners
from tests.invocations import invoke
from tests.running.test_faults import Served


def failing(monkeypatch, when):
    def fail(host):
        _, task, scene, *_ = next(call for call in reversed(host.log) if call[0] == "reset")
        if when(host, task, scene):
            raise ValueError("a bug")

    monkeypatch.setattr(Dial, "_fail", fail)


def pending(run):
    return {each.trial for each in run.outcomes() if each.status == "pending"}


@pytest.mark.parametrize("step", [0, 1])
@pytest.mark.parametrize(("bad", "names"), [({0, 1}, "a"), ({2, 3}, "ab"), ({0, 1, 2, 3, 7}, "a")])
def test_adjacent_scenes_that_always_raise_leave_only_themselves_pending(
    tmp_path, monkeypatch, bad, names, step
):
    failing(monkeypatch, lambda host, task, scene: scene in bad and host.steps == step)
    run = invoke(dial_study(scenes=8, video=False), tmp_path, **{n: Turner() for n in names})
    assert pending(run) == {trial for trial in run.plan.trials if trial.scene in bad}


@pytest.mark.parametrize("order", ["by_task", "random"])
def test_a_task_that_always_raises_holds_up_no_other(tmp_path, monkeypatch, order):
    failing(monkeypatch, lambda host, task, scene: task == "dial/left")
    study = dial_study(tasks="dial", scenes=6, order=order, video=False)
    run = invoke(study, tmp_path, a=Turner())
    assert pending(run) == {trial for trial in run.plan.trials if trial.task == "dial/left"}


def test_a_policy_that_always_makes_the_host_raise_holds_up_no_other(tmp_path, monkeypatch):
    failing(monkeypatch, lambda host, *_: host.log[-1][0] == "step" and host.log[-1][1][0] < 0)
    run = invoke(dial_study(scenes=7, video=False, policies=turners(a=-1, b=1)), tmp_path)
    assert pending(run) == {trial for trial in run.plan.trials if trial.policy == "a"}


def test_a_server_that_comes_back_takes_up_the_trials_that_it_missed(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "AWAY_S", 0.0)
    monkeypatch.setattr(connections.Connections, "_try_again", lambda self, m: m.policy.back())
    late, answers = Served(refusals=[1, 2]), iter([False, False])
    late.back = lambda: next(answers, True)
    run = invoke(dial_study(scenes=5, video=False), tmp_path, late=late, other=Turner())
    trials = {trial.id: trial for trial in run.plan.trials}
    ran = [trials[attempt.opening.trial] for attempt in run.attempts]
    assert run.complete and [trial.policy for trial in ran[:4]] == ["other"] * 3 + ["late"]
    assert [trial.scene for trial in ran if trial.policy == "late"] == list(range(5))


def test_a_start_reads_the_users_code_and_weights_once(tmp_path, monkeypatch):
    asked, depended_on = [], setup.depended_on
    monkeypatch.setattr(setup, "depended_on", lambda *it: asked.append(it) or depended_on(*it))
    invoke(dial_study(scenes=1, video=False), tmp_path, a=Turner())
    assert len(asked) == 1
