"""A rerun beside its original, against values worked by hand and scipy."""

import pytest
from scipy.stats import binomtest

from robotrial.analysis.results import analyse
from robotrial.designs.reruns.report import RerunReport
from robotrial.statistics.looks import anytime_p_value
from tests.synthetic import BARE, Take, attains, event, fixture, make_plan, write_run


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
    (compared,) = found.of(RerunReport).found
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
    match, (claim,) = (
        found.of(RerunReport).found[0].policies["a"],
        found.of(RerunReport).found[0].claims,
    )
    assert (found.tally.attempts, match.starts_alike, match.outcomes_alike) == (8, 0, 4)
    assert [each.difference for each in match.swap] == [1, 1]
    assert (claim.comparison.pairs, claim.comparison.rollouts) == (2, (4, 4))
