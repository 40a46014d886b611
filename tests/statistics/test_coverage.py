"""A seeded part of benchmarks/coverage.py: a few data sets from every row's cells."""

import numpy as np
import pytest

from benchmarks.coverage import COVERAGE, FALSE_POSITIVES, Row, near_alpha

DATA_SETS = 160


@pytest.mark.parametrize("row", COVERAGE + FALSE_POSITIVES, ids=lambda row: row.name)
def test_methods_err_no_more_than_they_claim(row):
    random = np.random.default_rng(0)
    cells = random.integers(len(row.cells), size=DATA_SETS)
    errors = np.mean([row.errs(row.cells[cell], random) for cell in cells])
    assert near_alpha(errors, DATA_SETS, row.level)


def test_the_search_finds_one_bad_cell_among_many_to_within_a_point():
    row = Row("coins", lambda rate, random: random.random() < rate, [0.03] * 40 + [0.08])
    _, worst, _, cell = row.measure(50, 0.01)
    assert (cell, worst) == (0.08, pytest.approx(0.08, abs=0.01))
