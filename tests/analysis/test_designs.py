"""Retention, command hold and reruns, against values worked by hand and scipy."""

import pytest
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests

from robotrial.analysis.results import analyse
from robotrial.measures.retention.report import RetentionPart
from robotrial.statistics.looks import anytime_p_value
from robotrial.store.records import End
from robotrial.study.plan import Hold
from tests.listed import trial_rows
from tests.synthetic import BARE, Take, attains, event, fixture, make_plan, write_run

ARMS = (Hold(), Hold(steps=2), Hold(steps=2, same_query_time=True))


def test_retention_is_apart_from_success_and_unknowns_are_counted(tmp_path):
    takes = [Take(True, marks={"retained": each}) for each in (True, True, False, None)]
    takes += [Take(False), Take(True, End.SAFETY_STOP, marks={"retained": True}), None]
    plan = make_plan(["a"], scenes=7, retention=True)
    found = analyse([write_run(tmp_path / "run", plan, lambda trial: takes[trial.scene])])
    each = found.of(RetentionPart).policies["a"]
    shares = each.success, each.retained, each.among_successes
    assert [(share.successes, share.rollouts) for share in shares] == [(4, 6), (2, 6), (2, 3)]
    worst, best = (binomtest(hits, 7).proportion_ci(method="wilson") for hits in (2, 3))
    assert each.retained.interval == pytest.approx((worst.low, best.high))
    assert each.unknown == 1
    listed = [row["retained"] for row in trial_rows(found)]
    assert listed == [True, True, False, None, None, None, None]


def test_a_study_without_retention_has_no_such_outcome(tmp_path):
    found = analyse([write_run(tmp_path / "run", make_plan(scenes=2), lambda trial: True)])
    assert not found.of(RetentionPart).policies
    assert "retained" not in found.other_comparisons


def test_arms_are_compared_pairwise_within_each_policy(tmp_path):
    below = {"hold_1": 11, "hold_2": 2, "hold_2_same_query_time": 8}
    plan = make_plan(scenes=12, command_hold=ARMS)
    run = write_run(
        tmp_path / "run", plan, lambda t: t.policy == "b" or t.scene < below[t.condition]
    )
    holds = analyse([run]).holds
    assert {arm: by["a"].success.successes for arm, by in holds.by_arm.items()} == below
    raw = [binomtest(0, discordant).pvalue for discordant in (9, 3, 6)] + [1] * 3
    assert [c.p_adjusted for c in holds.claims] == pytest.approx(
        multipletests(raw, method="holm")[1]
    )
    assert [(c.within, c.higher, c.lower) for c in holds.claims if c.separated] == [
        ("a", "hold_1", "hold_2")
    ]


def test_a_seed_without_its_partner_is_left_out(tmp_path):
    def takes(trial):
        return None if (trial.condition, trial.seed) == ("hold_2", 2) else trial.seed == 1

    plan = make_plan(["a"], scenes=3, seeds=(1, 2), command_hold=ARMS[:2])
    (claim,) = analyse([write_run(tmp_path / "run", plan, takes)]).holds.claims
    found = claim.comparison
    assert (found.difference, found.rollouts, found.missing_a, found.missing_b) == (0, (3, 3), 3, 0)


@pytest.mark.parametrize("version", ["4.0.0", "4.1.0"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_rerun_is_compared_and_never_pooled(tmp_path, version, order):
    def again(trial):
        moved = {"scene_hash": f"other {trial.scene}"} if trial.scene < 2 else {}
        return None if trial.scene == 9 else Take(trial.scene < 3, opening=moved)

    plan, host = make_plan(["a"]), BARE.model_copy(update={"versions": {"mujoco": version}})
    opened = [event("opened", plan, numpy="2.1")]
    original = write_run(tmp_path / "one", plan, lambda t: t.scene < 8, events=opened, run_id="x")
    rerun = write_run(tmp_path / "two", plan, again, host, opened, rerun_of="x")
    found = analyse([original, rerun][::order])
    assert (len(found.pool.runs), found.tally.attempts) == (1, 10 if order == 1 else 9)
    (compared,) = found.reruns
    match, (claim,) = compared.policies["a"], compared.claims
    assert (match.trials, match.unmatched, match.starts_alike, match.outcomes_alike) == (9, 1, 7, 4)
    assert claim.comparison.difference == pytest.approx(-5 / 9 * order)
    # The rerun has a trial to go.
    assert claim.comparison.p_value == pytest.approx(anytime_p_value(binomtest(0, 5).pvalue, 9))
    assert compared.changes == (
        {} if version == "4.0.0" else {"mujoco": ("4.0.0", version)[::order]}
    )


def test_two_reruns_of_an_absent_original_are_not_pooled_either(tmp_path):
    plan = make_plan(["a"], [fixture("f")], scenes=2)
    asked = {"request_a": "A", "request_b": "B"}

    def run(name, idle):
        def takes(trial):
            return attains(plan, trial, asked.get(trial.condition, idle), start=name)

        return write_run(tmp_path / name, plan, takes, rerun_of="absent")

    found = analyse([run("one", ""), run("two", "A")])
    match, (claim,) = found.reruns[0].policies["a"], found.reruns[0].claims
    assert (found.tally.attempts, match.starts_alike, match.outcomes_alike) == (8, 0, 4)
    assert [each.difference for each in match.swap] == [1, 1]
    assert (claim.comparison.pairs, claim.comparison.rollouts) == (2, (4, 4))
