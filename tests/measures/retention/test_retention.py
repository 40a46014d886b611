"""Retention, against values worked by hand and scipy."""

import pytest
from scipy.stats import binomtest

from robotrial.analysis.results import analyse
from robotrial.measures.retention.report import RetentionPart
from robotrial.store.records import End
from tests.listed import trial_rows
from tests.synthetic import Take, make_plan, write_run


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
