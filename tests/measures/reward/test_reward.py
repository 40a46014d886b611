"""Reward, from a host's steps to the report, against values worked by hand."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import robotrial
from benchmarks import coverage_reward
from robotrial.reporting.build import write_report
from robotrial.store.records import End
from robotrial.study.plan import Analysis
from tests.fakes import Dial, Turner, dial_study, goal_rad
from tests.forgery import edit, failures, rewrite_checksums
from tests.invocations import invoke
from tests.synthetic import Take, make_plan, write_run

LIMIT = 20


class Dense(Dial):
    """Pays the share of the way that the dial has turned, less `cost`."""

    def __init__(self, cost=0.0, broken_at=None):
        super().__init__()
        self.cost, self.broken_at = cost, broken_at

    def observe(self, cameras):
        reward = min(self.joints[0] / self.goal_rad, 1.0) - self.cost
        reward = math.nan if self.steps == self.broken_at else reward
        return replace(super().observe(cameras), reward=reward)


class Crasher(Turner):
    """Raises at this query of every trial."""

    def __init__(self, at, speed=0.1):
        super().__init__(speed)
        self.at, self.asked = at, -math.inf

    def reset(self, briefing):
        self.asked = 0

    def act(self, query):
        self.asked += 1
        if self.asked == self.at:
            raise ValueError("lost")
        return super().act(query)


def study(cost=0.0, broken_at=None, **keys):
    host = {"type": "tests.measures.reward.test_reward:Dense", "cost": cost, "broken_at": broken_at}
    return dial_study(host=host, video=False, **keys)


def earned(speed, goal, cost=0.0, steps=LIMIT):
    shares = []
    while len(shares) < steps and max(shares, default=0) < 1:
        shares.append(min(0.2 * speed * (len(shares) + 1) / goal, 1.0))
    return [share - cost for share in shares]


def goals(run):
    return {scene.index: goal_rad(scene.seed) for scene in run.plan.scenes}


def test_a_trials_rewards_are_those_of_its_steps_and_not_of_retention(tmp_path):
    run = invoke(study(retention=True), tmp_path, fast=Turner(1.0), slow=Turner(0.05))
    tables = robotrial.load_run(tmp_path)
    for trial in tables.trials.itertuples():
        steps = earned({"fast": 1.0, "slow": 0.05}[trial.policy], goals(run)[trial.scene])
        assert trial.sum_reward == pytest.approx(sum(steps))
        assert trial.reward == trial.max_reward == pytest.approx(max(steps))
        column = tables.trace(trial.attempt)["reward"]
        assert math.isnan(column[0]) and list(column[1 : len(steps) + 1]) == pytest.approx(steps)
    assert not failures(tmp_path)


@pytest.mark.parametrize("kind", ["sum_reward", "max_reward"])
def test_the_audit_works_rewards_out_again_from_the_trace(tmp_path, kind):
    (attempt,) = invoke(study(scenes=1), tmp_path, a=Turner()).attempts
    edit(attempt.folder / "result.json", {kind: 99.0})
    rewrite_checksums(tmp_path)
    (failure,) = failures(tmp_path)
    assert f"gives {kind} as 99.0, where the trace gives" in failure


@pytest.mark.parametrize("cost", [0.0, 0.5, 2.0])
def test_crashing_early_never_scores_more_than_going_on(tmp_path, cost):
    crashers = {f"crash{at}": Crasher(at) for at in (1, 2, 3)}
    run = invoke(study(cost, analysis={"reward": "sum"}), tmp_path, whole=Turner(0.1), **crashers)
    tables = robotrial.load_run(tmp_path)
    trials = tables.trials.set_index(["policy", "scene"])
    assert (trials.reward == trials.sum_reward).all()
    floor = min(0, *(earned(0.1, goal, cost)[0] for goal in goals(run).values()))
    for scene, goal in goals(run).items():
        for at in (1, 2, 3):
            crashed, steps = trials.loc[f"crash{at}", scene], earned(0.1, goal, cost, 4 * (at - 1))
            assert crashed.sum_reward == pytest.approx(sum(steps) + (LIMIT - len(steps)) * floor)
            assert crashed.max_reward == pytest.approx(max(steps, default=floor))
            for kind in ("sum_reward", "max_reward"):
                assert crashed[kind] <= trials.loc["whole", scene][kind]
    # An attempt's own row has what was measured.
    assert tables.attempts.query("policy == 'crash1'").sum_reward.isna().all()


def test_a_reward_that_is_no_number_is_a_counted_failure(tmp_path):
    (attempt,) = invoke(study(broken_at=2, scenes=1), tmp_path, a=Turner(0.1)).attempts
    assert (attempt.end, attempt.result.steps) == ("numerical", 1)
    assert "a reward of nan" in attempt.result.detail


def test_a_host_without_rewards_gives_none_even_to_a_crash(tmp_path):
    invoke(dial_study(), tmp_path, a=Turner(), b=Crasher(1))
    assert robotrial.load_run(tmp_path).trials.reward.isna().all()


def test_the_compared_reward_is_frozen_with_the_plan(tmp_path):
    invoke(study(scenes=1), tmp_path, a=Turner())
    with pytest.raises(robotrial.InputError, match=r'analysis\.reward: "max" -> "sum"'):
        invoke(study(scenes=1, analysis={"reward": "sum"}), tmp_path, a=Turner())


def reported(*runs, out=None):
    report = write_report(runs, out)
    folder = report.path.parent
    return json.loads((folder / "summary.json").read_text()), report.findings, folder


def paid(largest, total, success=False, **more):
    return Take(success, result={"max_reward": largest, "sum_reward": total}, **more)


def early_and_idle(trial):
    """One policy finishes at once. The other hovers near the goal, and collects far more."""
    jitter = trial.scene / 10
    return paid(10, 50 + jitter, True) if trial.policy == "a" else paid(5 + jitter, 900 + jitter)


def test_by_default_finishing_early_is_not_punished_and_every_file_says_so(tmp_path):
    run = write_run(tmp_path / "run", make_plan(scenes=20), early_and_idle)
    summary, findings, folder = reported(run)
    a, b = summary["policies"].values()
    assert (a["reward"], a["max_reward"], b["reward"]) == (10, 10, pytest.approx(5.95))
    assert (a["sum_reward"], b["sum_reward"]) == pytest.approx((50.95, 900.95))
    # Twenty scenes that agree leave room for a share 1 - 0.025^(1/20) that earn nothing.
    assert a["reward_ci"] == pytest.approx([10 * 0.025 ** (1 / 20), 10])
    (claim,) = summary["comparisons_by_outcome"]["reward"]
    assert claim["difference"] == pytest.approx(4.05) and claim["separated"] and claim["paired"]
    assert summary["reward"]["compared"] == "max_reward"
    assert "On largest reward, a beats b by 4.05 (95% interval +" in findings
    for name in ("table.tex", "table.md", "report.html"):
        assert "(compared)" in (folder / name).read_text()
        assert "Differences in largest reward" in (folder / name).read_text()
    assert "largest reward of any step of each trial" in (folder / "methods.md").read_text()
    assert (folder / "figures/reward.pdf").exists()
    by_task = pd.read_csv(folder / "by_task.csv").set_index("policy")
    assert by_task.max_reward_low["a"] == pytest.approx(a["reward_ci"][0])


def test_a_study_that_declares_the_sum_compares_the_sum(tmp_path, no_figures):
    plan = make_plan(scenes=20, analysis=Analysis(reward="sum"))
    summary, findings, _ = reported(write_run(tmp_path / "run", plan, early_and_idle))
    assert summary["comparisons_by_outcome"]["reward"][0]["difference"] == pytest.approx(-850)
    assert "On summed reward, b beats a by 850" in findings
    assert "its host gave none" in reported(write_run(tmp_path / "bare", plan, lambda _: True))[1]


def test_a_second_chance_never_wins_on_reward(tmp_path, no_figures):
    def takes(trial):
        if trial.policy == "b":
            return paid(5, 50)
        return [paid(1, 1, None, end=End.OUTAGE), paid(10, 90, True)]

    summary, findings, _ = reported(write_run(tmp_path / "run", make_plan(scenes=20), takes))
    (claim,) = summary["comparisons_by_outcome"]["reward"]
    assert (claim["difference"], claim["cautious_difference"]) == (5, -4) and not claim["separated"]
    assert "or 1.00 with voids as failures" in findings


def test_pooled_runs_share_one_mean_and_a_run_without_rewards_adds_no_crash(tmp_path, no_figures):
    def run(name, seed, takes, **more):
        return write_run(tmp_path / name, make_plan(["a"], scenes=4, seed=seed, **more), takes)

    summary, findings, _ = reported(
        run("first", 1, lambda _: paid(2, 20)),
        run("second", 2, lambda _: paid(4, 40), analysis=Analysis(reward="sum")),
        run("old", 3, lambda t: Take(False, End.POLICY_FAULT, steps=t.scene)),
        out=tmp_path / "out",
    )
    assert summary["policies"]["a"]["reward"] == 3
    assert summary["policies"]["a"]["basis"]["reward"]["rollouts"] == 8
    assert "Another run declared the other reward" in findings
    assert "4 unknown" in (tmp_path / "out/table.md").read_text()


def test_a_crash_pays_for_its_missing_steps_even_if_no_trace_is_kept(tmp_path, no_figures):
    def takes(trial):
        return paid(-1, -20) if trial.policy == "a" else Take(False, End.POLICY_FAULT, steps=0)

    summary, findings, _ = reported(write_run(tmp_path / "run", make_plan(scenes=2), takes))
    assert summary["policies"]["b"]["sum_reward"] == 900 * -20 / 10
    assert summary["reward"]["cut_short"] == {"a": 0, "b": 2} and "cut short: b 2" in findings


def test_rewards_that_are_all_zero_get_no_interval(tmp_path):
    run = write_run(tmp_path / "run", make_plan(scenes=10), lambda _: paid(0, 0))
    summary, findings, _ = reported(run)
    assert [summary["policies"]["a"][key] for key in ("reward", "reward_ci")] == [0, None]
    assert summary["comparisons_by_outcome"]["reward"][0]["ci"] is None
    assert "no interval, since every reward was 0" in findings


@pytest.mark.parametrize("scenes", [1, 9, 10])
def test_too_few_scenes_to_show_a_range_get_no_interval_and_no_claim(tmp_path, no_figures, scenes):
    def takes(trial):
        return paid(0.4857, 9) if trial.policy == "a" else paid(0.001, 1)

    run = write_run(tmp_path / "run", make_plan(scenes=scenes), takes)
    summary, findings, folder = reported(run)
    a, (claim,) = summary["policies"]["a"], summary["comparisons_by_outcome"]["reward"]
    assert (a["reward"], claim["difference"]) == pytest.approx((0.4857, 0.4847))
    given = [a["reward_ci"], a["sum_reward_ci"], claim["ci"], claim["separated"]]
    assert list(map(bool, given)) == [scenes == 10] * 4
    assert ("no interval on fewer than 10 scenes" in findings) == (scenes < 10)
    assert ("get no interval and no test" in (folder / "table.md").read_text()) == (scenes < 10)


def test_a_steady_policy_is_not_beaten_by_one_whose_rare_failures_went_unseen(tmp_path, no_figures):
    """Both have a true mean of 9.6 if a gets 2 in one scene of twenty."""

    def takes(trial):
        return paid(10 - trial.scene / 1e3 if trial.policy == "a" else 9.6, 1)

    summary, _, _ = reported(write_run(tmp_path / "run", make_plan(scenes=20), takes))
    (claim,) = summary["comparisons_by_outcome"]["reward"]
    assert claim["wins"] == 20 and not claim["separated"] and claim["ci"][0] < 0


@pytest.mark.parametrize("shape", ["lognormal", "a ceiling, reached by 95%"])
def test_intervals_cover_where_plain_t_does_not(shape):
    cell, random = coverage_reward.Cell((shape,), (10,)), np.random.default_rng(0)
    ours, plain = np.mean([coverage_reward.mean_missed(cell, random) for _ in range(300)], axis=0)
    assert ours < 1 - coverage_reward.LEAST_WORST < plain
