import random
from contextlib import suppress

import pytest

from robotrial.core.errors import InputError
from robotrial.measures.safety.stl import robustness
from robotrial.measures.safety.stl.parser import MAX_LENGTH, MAX_NESTING, parse
from tests.mutation import mangled, replaced


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("always(x < 1", r"column 13: the formula ends too soon; expected '\)'"),
        ("always(x < )", r"column 12: unexpected '\)'; expected a signal"),
        ("x = 1", "column 3: .*write '=='"),
        ("x < 1 and\n  y ? 2", "line 2, column 5: unexpected character"),
        ("0 < x < 1", "column 7: unexpected '<'"),
        ("always(F < 1)", "'F' is short for an operator"),
        ("always[5:2](x < 1)", "column 7: the lower bound is above"),
        ("always[0:2.5](x < 1)", "column 10: .*whole number"),
        ("always[0:2min](x < 1)", "column 11: the unit must be s or ms"),
        ("always[1s:20](x < 1)", "column 11: give this bound a unit"),
        ("always[-1:2](x < 1)", "column 8: .*expected a number"),
        ("1 + (x < 1) > 0", "column 5: this is true or false"),
        ("x < 1e999", "column 5: this number is too large"),
        ("len('x') > 0", "column 4"),
        (" ", "must be text"),
        (None, "must be text"),
        ("x" * (MAX_LENGTH + 1), "longer than the limit"),
        ("(" * 4000 + "x" + ")" * 4000, "nested deeper than the limit"),
        ("!" * 9000 + "x", "nested deeper than the limit"),
        ("x" + "+x" * 4000, "nested deeper than the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_errors_say_where_and_what(formula, message):
    with pytest.raises(InputError, match=message):
        parse(formula)


def test_a_caret_stands_under_the_fault():
    with pytest.raises(InputError) as caught:
        parse("x < 1 and " * 20 + "y ? 2")
    _, excerpt, caret = str(caught.value).splitlines()
    assert excerpt[caret.index("^")] == "?"


def test_formulas_up_to_the_limits_work():
    assert robustness("always " * (MAX_NESTING - 1) + "x < 3", {"x": [1, 2]}) == 1
    assert robustness(" and ".join(["x < 3"] * 900), {"x": [1]}) == 2


def test_a_name_may_start_with_an_operator():
    signals = {"order": [1], "notch": [2], "Fz": [3], "s": [4]}
    assert robustness("order + notch + Fz + s > 0", signals) == 10


def test_any_jumble_gives_a_number_or_an_input_error():
    rng, numbers = random.Random(4), 0
    words = ["x", "x", "1", "<", "-", "(", ")", "[0:1]", "[", "always", "until", "abs", "and", "s"]
    for _ in range(1500):
        text = " ".join(rng.choices(words, k=rng.randint(1, 5)))
        try:
            numbers += isinstance(robustness(text, {"x": [1.0, 2.0]}), float)
        except InputError as error:
            assert "formula" in str(error)
    assert numbers > 20


@pytest.mark.parametrize(
    "good",
    [
        "always [ 0 : 2 ] ( x < 1 and eventually [ 1 : 3 ] ( abs ( y - 2 ) >= 0.5 ) )",
        "( x > 0 ) until [ 0 s : 200 ms ] ( y / x < 1e3 ) -> once ( x * y != 2 )",
    ],
)
def test_any_word_anywhere_in_a_formula_gives_a_number_or_an_input_error(good):
    odd = ["0", "1e308", "1e-320", "9" * 20, "9" * 5000, "inf", "-", "٣", "\0", "x.y", "x[9]", "s"]
    signals, rng, words = {"x": [0, 1, -1], "y": [1, 0, 1e308]}, random.Random(5), good.split()
    texts = [" ".join(replaced(words, (at,), word)) for at in range(len(words)) for word in odd]
    texts += [mangled(good.encode(), rng).decode(errors="replace") for _ in range(100)]
    assert isinstance(robustness(good, signals, period_s=0.1), float)
    for text in texts:
        with suppress(InputError):
            assert isinstance(robustness(text, signals, period_s=0.1), float)
