"""Reward, from a host's steps to the report, against values worked by hand."""

import math
from dataclasses import replace

import pytest

import robotrial
from tests.fakes import Dial, Turner, dial_study, goal_rad
from tests.forgery import edit, failures, rewrite_checksums
from tests.sittings import sit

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
    host = {"type": "tests.reporting.test_reward:Dense", "cost": cost, "broken_at": broken_at}
    return dial_study(host=host, video=False, **keys)


def earned(speed, goal, cost=0.0, steps=LIMIT):
    shares = []
    while len(shares) < steps and max(shares, default=0) < 1:
        shares.append(min(0.2 * speed * (len(shares) + 1) / goal, 1.0))
    return [share - cost for share in shares]


def goals(run):
    return {scene.index: goal_rad(scene.seed) for scene in run.plan.scenes}


def test_a_trials_rewards_are_those_of_its_steps_and_not_of_retention(tmp_path):
    run = sit(study(retention=True), tmp_path, fast=Turner(1.0), slow=Turner(0.05))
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
    (attempt,) = sit(study(scenes=1), tmp_path, a=Turner()).attempts
    edit(attempt.folder / "result.json", {kind: 99.0})
    rewrite_checksums(tmp_path)
    (failure,) = failures(tmp_path)
    assert f"gives {kind} as 99.0, where the trace gives" in failure


@pytest.mark.parametrize("cost", [0.0, 0.5, 2.0])
def test_crashing_early_never_scores_more_than_going_on(tmp_path, cost):
    crashers = {f"crash{at}": Crasher(at) for at in (1, 2, 3)}
    run = sit(study(cost, analysis={"reward": "sum"}), tmp_path, whole=Turner(0.1), **crashers)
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
    (attempt,) = sit(study(broken_at=2, scenes=1), tmp_path, a=Turner(0.1)).attempts
    assert (attempt.end, attempt.result.steps) == ("numerical", 1)
    assert "a reward of nan" in attempt.result.detail


def test_a_host_without_rewards_gives_none_even_to_a_crash(tmp_path):
    sit(dial_study(), tmp_path, a=Turner(), b=Crasher(1))
    assert robotrial.load_run(tmp_path).trials.reward.isna().all()


def test_the_compared_reward_is_frozen_with_the_plan(tmp_path):
    sit(study(scenes=1), tmp_path, a=Turner())
    with pytest.raises(robotrial.InputError, match=r'analysis\.reward: "max" -> "sum"'):
        sit(study(scenes=1, analysis={"reward": "sum"}), tmp_path, a=Turner())
