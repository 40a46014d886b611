import json
import random
import subprocess
from math import inf, isnan, nan
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robotrial.core.errors import InputError
from robotrial.measures.safety.stl import holds, robustness
from tests.measures.safety.stl.random_formulas import random_formula, random_signals
from tests.outside import python_of


def at_step(step, text):
    return f"eventually[{step}:{step}]({text})"


def test_robustness_and_truth_agree_with_the_definitions():
    rng = random.Random(1)
    for _ in range(250):
        length = rng.choice([1, 2, 3, 7, 16, 25])
        signals = random_signals(rng, length)
        formula = random_formula(rng, signals, rng.randint(1, 4))
        for step in {0, rng.randrange(length), length - 1}:
            text = at_step(step, formula.text)
            assert robustness(text, signals) == formula.margins[step], text
            assert holds(text, signals) is formula.truths[step], text


def test_agrees_with_rtamt_on_meaning_precedence_and_time_bounds():
    rng, cases = random.Random(2), []
    for index in range(300):
        signals = random_signals(rng, rng.choice([2, 5, 16, 30]))
        brackets = 1.0 if index % 2 else 0.4
        cases.append(
            (random_formula(rng, signals, rng.randint(2, 4), brackets).text, signals, 1000)
        )
    signals = random_signals(rng, 30)
    for text in (
        "always[100ms:1s](x > 0)",
        "(x > -2) until[0.2:0.5s] (y > 1)",
        "G[0,2s] F[0s,300ms] x > 1 & !(y > 0) | H z > 0 -> O x > 0 U y > 0 S z > 1",
        "x * y / 4 + z - (1.5e0) > sqrt(abs(x))",
    ):
        cases.append((text, signals, 100))
    command = [python_of("rtamt"), Path(__file__).with_name("rtamt_oracle.py")]
    done = subprocess.run(command, input=json.dumps(cases), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (text, signals, period_ms), expected in zip(cases, json.loads(done.stdout), strict=True):
        period_s, step = period_ms / 1000, rng.randrange(len(expected))
        assert robustness(text, signals, period_s=period_s) == expected[0], text
        assert robustness(at_step(step, text), signals, period_s=period_s) == expected[step], text


def test_an_answer_given_despite_a_nan_stands_whatever_the_nan_was():
    rng, answered = random.Random(3), 0
    for _ in range(300):
        signals = random_signals(rng, 6)
        formula = random_formula(rng, signals, 3)
        signals[rng.choice("xyz")][rng.randrange(6)] = nan
        margin, truth = robustness(formula.text, signals), holds(formula.text, signals)
        assert isnan(margin) or margin == formula.margins[0]
        assert truth is None or truth is formula.truths[0]
        answered += truth is not None
    assert 100 < answered < 300


@pytest.mark.parametrize(
    ("formula", "margin", "truth"),
    [
        ("always(x < 5)", nan, None),
        ("always(x < 2)", nan, False),
        ("always(gate implies x < 5)", 2, True),
        ("always(not (gate and x > 5))", 2, True),
        ("always(not gate implies x < 5)", nan, None),
        ("always(x > 0 implies y < 5)", 4, None),
        ("eventually(x > 2)", nan, None),
        ("always[0:0](x < 5)", 4, True),
        ("x > 0 until[0:1] y > 0", 1, True),
        ("x > 0 until[0:2] y > 0", 1, None),
        ("always(0 / (y - 1) < 1)", nan, None),
    ],
)
def test_nan_is_unknown_unless_gated(formula, margin, truth):
    signals = {"x": [1, nan, 3], "y": [1, 1, 1], "gate": [True, False, True]}
    assert robustness(formula, signals) == pytest.approx(margin, nan_ok=True)
    assert holds(formula, signals) is truth


def test_a_boolean_gate_does_not_cap_the_depth():
    signals = {"held": [False, True], "tilt": [90, 55]}
    assert robustness("always(held implies tilt < 15)", signals) == -40
    assert robustness("held", signals) == -inf
    assert robustness("eventually held", signals) == inf
    assert robustness("always(held * tilt < 60)", signals) == 5


def test_strictness_decides_truth_at_the_limit():
    assert robustness("x < 2", {"x": [2]}) == robustness("x <= 2", {"x": [2]}) == 0
    assert (holds("x < 2", {"x": [2]}), holds("x <= 2", {"x": [2]})) == (False, True)


def test_arithmetic_groups_as_in_school():
    assert robustness("x - 2 + 3 > 0", {"x": [8]}) == 9
    assert robustness("x / 2 * 4 > -x -1", {"x": [8]}) == 25


def test_bounds_far_past_the_trace_work():
    signals, huge = {"x": [3, 2, 1], "y": [-1, -1, 5]}, 10**18
    assert robustness(f"always[0:{huge}](x > 0)", signals) == 1
    assert robustness(f"once[{huge}:{huge}](x > 0)", signals) == -inf
    assert robustness("x > 0 until[1:1e300s] y > 0", signals, period_s=1) == 2


def test_time_bounds_take_the_steps_within_them():
    signals = {"x": np.arange(40)}
    assert robustness("eventually[0:1s](x > 0)", signals, period_s=1 / 15) == 15
    assert robustness("always[1s:2s](x > 0)", signals, period_s=1 / 15) == 15
    assert robustness("eventually[0:500ms](x > 0)", signals, period_s=1 / 15) == 7
    assert robustness("always[500ms:1s](x > 0)", signals, period_s=1 / 15) == 8


def test_takes_data_frames_vectors_and_gaps():
    assert robustness("always(x < 5)", pd.DataFrame({"x": [1, 2], "note": ["a", "b"]})) == 3
    assert robustness("always(state.q[1] < 5)", {"state.q": [[9, 1], [9, 4]]}) == 1
    assert robustness("always(x - y < 0)", {"x": np.uint8([1]), "y": np.uint8([3])}) == 2
    assert holds("always ok", {"ok": [True, None]}) is None
    assert holds("always(x < 5)", {"x": np.ma.array([1, 2], mask=[False, True])}) is None


@pytest.mark.parametrize(
    ("formula", "signals", "period_s", "message"),
    [
        ("x < y", {"x": [1, 2], "y": [1]}, None, "'x' has 2, 'y' has 1"),
        ("x < 1", {"x": []}, None, "'x' is empty"),
        (
            "1 < forse",
            {"force": [1]},
            None,
            "column 5: unknown signal 'forse'; did you mean 'force'",
        ),
        ("X < 1", {"x": [1]}, None, "did you mean 'x'"),
        ("x < 1", {"x": ["1"]}, None, "numbers or Booleans"),
        ("x < 1", {"x": [1j]}, None, "numbers or Booleans"),
        ("x < 1", {"x": 3}, None, "must be a sequence"),
        ("x[0] < 1", {"x": [[1], [1, 2]]}, None, "unequal length"),
        ("x < 1", {"x": [[1, 2]]}, None, r"choose from x\[0\] to x\[1\]"),
        ("x[2] < 1", {"x": [[1, 2]]}, None, "has 2 values a step"),
        ("x[0] < 1", {"x": [1]}, None, "not a vector"),
        ("1 < 2", {"x": [1]}, None, "names no signal"),
        ("x < 1", [1], None, "must map each name"),
        ("always[0:1s](x < 1)", {"x": [1]}, None, "column 7: .*period_s"),
        ("always[10ms:20ms](x < 1)", {"x": [1]}, 0.1, "no step falls within"),
        ("x < 1", {"x": [1]}, 0, "positive number"),
    ],
)
def test_bad_signals_are_named(formula, signals, period_s, message):
    with pytest.raises(InputError, match=message):
        robustness(formula, signals, period_s=period_s)


def test_a_nullable_boolean_column_reads_as_one_with_none():
    frame = pd.DataFrame({"held": pd.array([True, pd.NA, False], dtype="boolean")})
    for step in range(3):
        formula = at_step(step, "held")
        expected = robustness(formula, {"held": [True, None, False]})
        np.testing.assert_equal(robustness(formula, frame), expected)
