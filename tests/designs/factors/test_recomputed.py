"""Every effect, worst level and gap, worked out again from trials.csv by the manual's formulas.

The tolerances are for Gaffke's bound, which is exact here and approximate in the report.
"""

import io
import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

from robotrial.analysis.results import analyse
from robotrial.reporting.spreadsheets import spreadsheets
from tests.designs.factors.lit import Looker, reported, study
from tests.invocations import invoke

ALPHA, LEVELS = 0.05, (0.7, 0.6)


class Moody(Looker):
    """Its speed is a matter of luck, and the less in dim light the higher its `need`."""

    def __init__(self, need):
        super().__init__()
        self.need, self.luck = need, random.Random(need)

    def act(self, query):
        chunk = super().act(query)
        return chunk * self.luck.choice([0.6, 1, 1.2]) * min(1, self.speed / 0.8) ** self.need


def tango(differences, alpha):
    """The score test inverted, with the restricted likelihood maximised numerically."""
    n, wins, losses = len(differences), sum(differences > 0), sum(differences < 0)

    def score(d):
        def misfit(q):
            return -stats.multinomial.logpmf(
                [wins, losses, n - wins - losses], n, [q + d, q, 1 - 2 * q - d]
            )

        limits = max(0, -d), (1 - d) / 2
        q = optimize.minimize_scalar(misfit, bounds=limits, options={"xatol": 1e-9}).x
        return abs(wins - losses - n * d) / np.sqrt(n * (2 * q + d * (1 - d)))

    z, mean = stats.norm.isf(alpha / 2), differences.mean()
    return [optimize.brentq(lambda d: score(d) - z, mean, end) for end in (-0.9999, 0.9999)]


def gaffke(values, end, at):
    """The chance of a mean below `at`, if `end` is added and weights are drawn from the simplex.
    Those are exponential draws over their sum, so a characteristic function gives it exactly."""
    gaps = np.append(values, end) - at
    area = integrate.quad(lambda t: np.prod(1 / (1 - 1j * t * gaps)).imag / t, 0, np.inf)[0]
    return 0.5 - area / np.pi


def guarded(differences, alpha, far):
    """The interval and p of a difference of scores, which is a series by task and scene."""
    n, mean, tasks = len(differences), differences.mean(), differences.groupby("task")
    centre, t = n * mean / (n + 0.5), stats.t(n - tasks.ngroups)
    error = np.sqrt((tasks.var() * tasks.size()).sum() + 0.5 * (1 + centre**2)) / (n + 0.5)
    skews = [
        stats.skew(x) / np.sqrt(n) for x in (differences, differences - tasks.transform("mean"))
    ]

    def hall(x, skew):
        return x + skew * x**2 / 3 + skew**2 * x**3 / 27 + skew / 6

    def solved(function, target, limit):
        return optimize.brentq(lambda x: function(x) - target, -limit, limit)

    reach, values = t.isf(alpha / 2), differences.to_numpy()
    skewed = [
        centre - error * solved(partial(hall, skew=s), y, 1e3)
        for s in skews
        for y in (-reach, reach)
    ]
    least = solved(partial(gaffke, values, -far), alpha / 2, 0.99 * far)
    most = solved(partial(gaffke, values, far), 1 - alpha / 2, 0.99 * far)
    ends = [centre - reach * error, centre + reach * error, *np.clip(skewed, least, most)]
    ends += [mean + (1 - (0.8 * alpha) ** (1 / n)) * (limit - mean) for limit in (-1, 1)]
    sizes = values[np.abs(values) > 1e-12]
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums + size, sums - size])
    flipped = np.mean(np.abs(sums) >= abs(sizes.sum()) - 1e-9)
    sign = np.sign(centre)
    plain, *corrected = (2 * t.sf(max(0, sign * hall(centre / error, s))) for s in (0, *skews))
    corrected = min(max(corrected), 2 * gaffke(sign * values, -far, 0))
    p = max(flipped, plain, corrected, min(1, (1 + abs(mean)) ** -n / 0.8))
    return [max(-1, min(ends)), min(1, max(ends))], p


def holm(ps):
    return [min(1, max(q * sum(r >= q for r in ps) for q in ps if q <= p)) for p in ps]


@pytest.mark.parametrize("outcome", ["success", "speed", "reward"])
def test_the_sections_figures_follow_from_the_table_of_trials(tmp_path, outcome):
    keys = {"tasks": ["dial"], "scenes": 10, "max_steps": 8, "analysis": {"outcome": outcome}}
    source = study({"light": [1, *LEVELS]}, host={"type": f"{Looker.__module__}:Paying"}, **keys)
    run = invoke(source, tmp_path / "run", a=Moody(0), b=Moody(2))
    trials = pd.read_csv(io.StringIO(spreadsheets(analyse([run]))["trials.csv"]))
    width = trials.reward.max() if outcome == "reward" else 1
    scores = trials.pivot(index=["task", "scene"], columns=["policy", "light"], values=outcome)
    scores = scores.astype(float) / width
    effects = {(p, level): scores[p, level] - scores[p, 1] for level in LEVELS for p in "ab"}

    graded = partial(guarded, far=2 if outcome == "reward" else 1)

    def effect(differences, alpha):
        if outcome != "success":
            return graded(differences, alpha)
        wins, changed = sum(differences > 0), sum(differences != 0)
        return tango(differences, alpha), stats.binomtest(wins, changed).pvalue

    def check(claims, differences, method, times):
        claims = [claim for claim in claims if claim["measure"] == outcome]
        ends, ps = zip(*(method(each, ALPHA) for each in differences), strict=True)
        for claim, each, interval, p, adjusted in zip(
            claims, differences, ends, ps, holm(ps), strict=True
        ):
            assert claim["difference"] == pytest.approx(times * each.mean())
            assert claim["ci"] == pytest.approx([times * end for end in interval], abs=1e-4)
            assert (claim["p_value"], claim["p_adjusted"]) == pytest.approx((p, adjusted), rel=0.01)

    found = reported(run)[0]
    light = found["factors"]["light"]
    check(light["comparisons"], list(effects.values()), effect, width)
    halves = [(effects["a", level] - effects["b", level]) / 2 for level in LEVELS]
    check(light["interactions"], halves, graded, 2 * width)
    for policy in "ab":
        level = min(LEVELS, key=lambda level: effects[policy, level].mean())
        worst, (ends, _) = (
            found["policies"][policy]["worst_factor"],
            effect(effects[policy, level], ALPHA / 2),
        )
        assert (worst["measure"], worst["level"]) == (outcome, level)
        assert worst["ci"] == pytest.approx([width * end for end in ends], abs=1e-4)
