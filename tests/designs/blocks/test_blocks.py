"""An operator's study whose servers do not all fit, on a stand-in rig with stand-in servers."""

import json
from collections import Counter
from dataclasses import replace
from itertools import groupby, permutations

import pytest

from robotrial.audit.findings import Findings
from robotrial.core.errors import InputError
from robotrial.designs.blocks import running
from robotrial.designs.blocks.audit import BlockChecks
from robotrial.designs.blocks.order import Order
from robotrial.running.scheduling.worker import Job, Reply
from robotrial.running.setup import set_up
from robotrial.study.study import read_study
from tests.commands import robotrial
from tests.invocations import Scripted, invoke
from tests.running.policies.started_studies import journal, most_at_once, started, study

RIG = {"host": {"type": "tests.fakes:Dial", "physical": True}, "servers_at_once": 1}
TWO, THREE = started(alpha=1, bravo=1), started(alpha=1, bravo=1, delta=1)


def planned(folder, policies, **keys):
    with set_up(read_study(study(folder, policies, **RIG | keys)), planning=True) as setup:
        return setup.plan(attended=False)


def test_each_round_has_one_scene_and_every_order_of_blocks_is_as_likely(tmp_path):
    plan = planned(tmp_path, THREE, tasks=["dial/left", "dial/right"], scenes=301)
    orders = Counter()
    for _, trials in groupby(plan.trials, lambda trial: (trial.task, trial.scene)):
        blocks = [(name, [t.scene for t in x]) for name, x in groupby(trials, lambda t: t.policy)]
        assert len(blocks) == 3 and blocks[0][1] == blocks[1][1] == blocks[2][1]
        orders[tuple(name for name, _ in blocks)] += 1
    assert orders.total() == 2 * 301
    assert all(70 < orders[each] < 130 for each in permutations(THREE))
    unblocked = planned(tmp_path, THREE, tasks=list(plan.tasks), scenes=301, servers_at_once=3)
    assert unblocked.blocks is None and {*map(repr, unblocked.trials)} == {*map(repr, plan.trials)}


@pytest.mark.parametrize(
    "keys", [{}, {"seeds": [0, 1]}, {"order": "random"}, {"analysis": {"goal": "best"}}]
)
def test_no_two_scenes_share_a_block_and_so_the_rigs_drift(tmp_path, keys):
    plan = planned(tmp_path, THREE, scenes=12, **keys)
    blocks = [list(x) for _, x in groupby(plan.trials, Order(plan, plan.blocks).block)]
    assert [len({(t.policy, t.scene) for t in block}) for block in blocks] == [1] * 36


def test_a_study_in_blocks_stays_blind_grows_and_says_what_could_be_known(tmp_path):
    operator, out = Scripted(), tmp_path / "run"
    invoke(study(tmp_path, TWO, scenes=4, **RIG), out, operator)
    assert sum("A block begins" in note for note in operator.notes) == 8
    assert not any(name in repr(operator.shown) for name in TWO)
    assert [path.name for path in (out / "servers").iterdir()] == ["not-for-the-operator.log"]
    assert most_at_once(journal(tmp_path)) == 1

    for policies, keys, message in (
        (THREE, {}, "none can be added"),
        (TWO, {"servers_at_once": 2}, "would change the blocks"),
    ):
        with pytest.raises(InputError, match=message):
            invoke(study(tmp_path, policies, scenes=4, **RIG | keys), out)
    run = invoke(study(tmp_path, TWO, scenes=7, **RIG), out, Scripted())
    assert [each.opening.trial for each in run.attempts] == [each.id for each in run.plan.trials]
    assert [each.scene for each in run.plan.trials[8:]] == [4, 4, 5, 5, 6, 6]
    robotrial("audit", out)
    robotrial("report", out)
    page = (out / "report/report.html").read_text()
    assert "rounds of one scene" in page and "could see where blocks began" in page
    summary = json.loads((out / "report/summary.json").read_text())
    assert summary["blocks"] == [{"policies": 2, "at_once": 1}]

    def failures(**changes):
        findings = Findings()
        BlockChecks(None, findings).check(replace(run, **changes))
        return str(findings.failures)

    assert "plan's blocks put later" in failures(attempts=(*run.attempts[3:], *run.attempts[:3]))
    plan = run.plan.model_copy(update={"trials": run.plan.trials[::-1]})
    manifest = run.manifest.model_copy(update={"plan": plan})
    assert "seeded order" in failures(manifest=manifest, attempts=())


def test_no_block_is_passed_over_while_a_server_is_away(tmp_path):
    (tmp_path / "alpha.broken").write_text("3")
    operator, path = Scripted(), study(tmp_path, TWO, scenes=6, **RIG)
    run = invoke(path, tmp_path / "run", operator)
    done = [bool(each.counted) for each in run.outcomes()]
    assert done == sorted(done, reverse=True) and not all(done)
    assert not any(word in repr(operator.shown) for word in (*TWO, "CUDA"))
    (tmp_path / "alpha.broken").unlink()
    assert invoke(path, tmp_path / "run", Scripted()).complete


def test_every_pause_is_as_long_whichever_server_starts_or_stays(tmp_path, monkeypatch):
    plan, now, up, waits = planned(tmp_path, TWO, scenes=10, seeds=[0, 1, 2]), [0.0], [None], []
    # The slow one is loaded at first, and after a corrected verdict both are warm.
    start_s, surveys = {"alpha": 10, "bravo": 80}, [10, 80, 1, 1]

    def sleep(seconds):
        now[0] += seconds

    def work(job):
        if job.survey:
            return Reply(ready_s=surveys.pop(0)), None
        sleep(start_s[job.trial.policy] * (up[0] != job.trial.policy))
        up[0] = job.trial.policy
        return Reply(), None

    monkeypatch.setattr(
        running, "time", type("Clock", (), {"sleep": sleep, "monotonic": lambda: now[0]})
    )
    carry_out = running.Blocked().around(plan, Scripted(), work)
    carry_out(Job(trial=plan.trials[0], scene=plan.scenes[0], survey=tuple(TWO)))
    for trial in plan.trials:
        began_s = now[0]
        carry_out(Job(trial=trial, scene=plan.scenes[0]))
        waits.append(now[0] - began_s)
    assert waits == [100, 0, 0] * 20
    assert len(set(map(Order(plan, plan.blocks).block, plan.trials))) == 20

    last = Job(trial=plan.trials[-1], scene=plan.scenes[0])
    carry_out(last.model_copy(update={"survey": tuple(TWO)}))
    began_s = now[0]
    carry_out(last)
    assert now[0] - began_s == 100
