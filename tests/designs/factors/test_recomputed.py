"""Every effect, worst level and gap, worked out again from trials.csv by the manual's formulas."""

import io
import random

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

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


def guarded(differences, alpha):
    """The interval and p of a difference of scores, which is a series by task and scene."""
    n, mean, tasks = len(differences), differences.mean(), differences.groupby("task")
    centre, t = n * mean / (n + 0.5), stats.t(n - tasks.ngroups)
    error = np.sqrt((tasks.var() * tasks.size()).sum() + 0.5 * (1 + centre**2)) / (n + 0.5)
    skew = np.nan_to_num(stats.skew(differences)) / np.sqrt(n)

    def hall(x):
        return x + skew * x**2 / 3 + skew**2 * x**3 / 27 + skew / 6

    reach = t.isf(alpha / 2)
    skewed = [optimize.brentq(lambda x, y=y: hall(x) - y, -1e3, 1e3) for y in (-reach, reach)]
    ends = [centre - x * error for x in (-reach, reach, *skewed)]
    ends += [mean + (1 - (0.8 * alpha) ** (1 / n)) * (limit - mean) for limit in (-1, 1)]
    sizes = differences[differences.abs() > 1e-12].to_numpy()
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums + size, sums - size])
    flipped = np.mean(np.abs(sums) >= abs(sizes.sum()) - 1e-9)
    distance = min(abs(centre / error), max(0, np.sign(centre) * hall(centre / error)))
    p = max(flipped, 2 * t.sf(distance), min(1, (1 + abs(mean)) ** -n / 0.8))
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

    def effect(differences, alpha):
        if outcome != "success":
            return guarded(differences, alpha)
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
            assert (claim["p_value"], claim["p_adjusted"]) == pytest.approx((p, adjusted))

    found = reported(run)[0]
    light = found["factors"]["light"]
    check(light["comparisons"], list(effects.values()), effect, width)
    halves = [(effects["a", level] - effects["b", level]) / 2 for level in LEVELS]
    check(light["interactions"], halves, guarded, 2 * width)
    for policy in "ab":
        level = min(LEVELS, key=lambda level: effects[policy, level].mean())
        worst, (ends, _) = (
            found["policies"][policy]["worst_factor"],
            effect(effects[policy, level], ALPHA / 2),
        )
        assert (worst["measure"], worst["level"]) == (outcome, level)
        assert worst["ci"] == pytest.approx([width * end for end in ends], abs=1e-4)
