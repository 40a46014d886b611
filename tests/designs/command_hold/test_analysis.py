"""Command hold, against values worked by hand and scipy."""

import pytest
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests

from robotrial.analysis.results import analyse
from robotrial.designs.command_hold.keys import Hold
from robotrial.designs.command_hold.report import HoldReport
from tests.synthetic import make_plan, write_run

ARMS = (Hold(), Hold(steps=2), Hold(steps=2, same_query_time=True))


def test_arms_are_compared_pairwise_within_each_policy(tmp_path):
    below = {"hold_1": 11, "hold_2": 2, "hold_2_same_query_time": 8}
    plan = make_plan(scenes=12, command_hold=ARMS)
    run = write_run(
        tmp_path / "run", plan, lambda t: t.policy == "b" or t.scene < below[t.condition]
    )
    holds = analyse([run]).of(HoldReport)
    assert {arm: by["a"].success.successes for arm, by in holds.cells.items()} == below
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
    (claim,) = analyse([write_run(tmp_path / "run", plan, takes)]).of(HoldReport).claims
    found = claim.comparison
    assert (found.difference, found.rollouts, found.missing_a, found.missing_b) == (0, (3, 3), 3, 0)
