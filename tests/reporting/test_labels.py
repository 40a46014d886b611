"""Two things never share a label or a colour."""

import random

import pytest

from robotrial.reporting import palette
from robotrial.reporting.labels import short
from tests.synthetic_studies import CHECKPOINTS, LONG_TASKS


def test_a_label_keeps_what_differs():
    assert short(CHECKPOINTS, 24)[CHECKPOINTS[5]] == "…lr2.5e-5_bs256…"
    assert short(LONG_TASKS, 42)[LONG_TASKS[1]] == "…next_to_the_ramekin…"


def test_a_family_among_others_keeps_its_first_word_and_short_names_stay_whole():
    labels = list(short([*CHECKPOINTS[:4], "idle", "groot_n1"], 24).values())
    assert labels[3:] == ["pi05…lr2.5e-5_bs64…", "idle", "groot_n1"]


@pytest.mark.parametrize("most", [8, 14, 24])
def test_any_names_get_distinct_labels_that_fit(most):
    draw = random.Random(most)
    parts = ["a", "b", "_", " ", "  ", "-", "…", "#1", " #2", "1e-5", "x" * 30, "/", "拿"]
    for _ in range(300):
        names = {"".join(draw.choices(parts, k=draw.randrange(9))) for _ in range(12)}
        labels = short(sorted(names), most)
        assert len(set(labels.values())) == len(names)
        assert max(map(len, labels.values())) <= most


def test_every_policy_has_a_colour_of_its_own():
    assert len(set(palette.colours(map(str, range(300))).values())) == 300
