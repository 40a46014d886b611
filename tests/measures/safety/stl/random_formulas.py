"""Seeded random formulas, each with its text and its meaning worked from the definitions."""

import operator
from dataclasses import dataclass
from math import inf

NAMES = ("x", "y", "z")
COMPARE = {
    "<": (operator.lt, lambda a, b: b - a),
    "<=": (operator.le, lambda a, b: b - a),
    ">": (operator.gt, lambda a, b: a - b),
    ">=": (operator.ge, lambda a, b: a - b),
    "==": (operator.eq, lambda a, b: -abs(a - b)),
    "!==": (operator.ne, lambda a, b: abs(a - b)),
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
PREFIX = ("not", "always", "eventually", "once", "historically")
INFIX = ("and", "or", "implies", "until", "since")


@dataclass
class Formula:
    text: str
    margins: list
    truths: list


def random_signals(rng, length):
    """On a coarse grid, so that ties at the limit are common."""
    return {name: [rng.randint(-6, 6) / 2 for _ in range(length)] for name in NAMES}


def term(rng, signals, depth):
    if depth == 0 or rng.random() < 0.4:
        name = rng.choice(NAMES)
        return name, signals[name]
    (left, a), (right, b) = term(rng, signals, depth - 1), term(rng, signals, depth - 1)
    kind = rng.choice([*ARITHMETIC, "abs", "/"])
    if kind == "abs":
        return f"abs({left})", [abs(value) for value in a]
    if kind == "/":
        return f"({left} / 4)", [value / 4 for value in a]
    return f"({left} {kind} {right})", list(map(ARITHMETIC[kind], a, b))


def comparison(rng, signals):
    (text, values), limit = term(rng, signals, 2), rng.randint(0, 4) / 2
    sign = rng.choice(list(COMPARE))
    truth, margin = COMPARE[sign]
    margins, truths = [margin(v, limit) for v in values], [truth(v, limit) for v in values]
    return Formula(f"{text} {sign} {limit}", margins, truths)


def meaning(kind, operands, low, high, top, bottom, negate):
    """Straight from the definitions, over numbers or over Booleans."""
    a, b, out = operands[0], operands[-1], []
    for t in range(len(a)):
        ahead = [u for u in range(len(a)) if low <= u - t <= high]
        behind = [u for u in range(len(a)) if low <= t - u <= high]
        match kind:
            case "not":
                out.append(negate(a[t]))
            case "and" | "or":
                out.append((min if kind == "and" else max)(a[t], b[t]))
            case "implies":
                out.append(max(negate(a[t]), b[t]))
            case "always" | "historically":
                out.append(min([top] + [a[u] for u in (ahead if kind == "always" else behind)]))
            case "eventually" | "once":
                out.append(max([bottom] + [a[u] for u in (behind if kind == "once" else ahead)]))
            case "until":
                out.append(max([bottom] + [min([b[u], *a[t:u]]) for u in ahead]))
            case "since":
                out.append(max([bottom] + [min([b[u], *a[u + 1 : t + 1]]) for u in behind]))
    return out


def random_formula(rng, signals, depth, brackets=1.0):
    """With `brackets` below 1 some are left out, and the meaning no longer goes with the text."""
    if depth == 0:
        return comparison(rng, signals)
    kind = rng.choice(PREFIX + INFIX)
    depths = [depth - 1] if kind in PREFIX else rng.sample([depth - 1, rng.randrange(depth)], 2)
    parts = [random_formula(rng, signals, each, brackets) for each in depths]
    word, low, high = kind, 0, inf
    if kind not in ("not", "and", "or", "implies") and rng.random() < 0.7:
        low = rng.choice([0, 0, 1, 2, 5])
        high = low + rng.choice([0, 1, 2, 3, 7, 20])
        word = f"{kind}[{low}:{high}]"
    texts = [f"({part.text})" if rng.random() < brackets else part.text for part in parts]
    return Formula(
        " ".join([*texts[:-1], word, texts[-1]]),
        meaning(kind, [part.margins for part in parts], low, high, inf, -inf, operator.neg),
        meaning(kind, [part.truths for part in parts], low, high, True, False, operator.not_),
    )
