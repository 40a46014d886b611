"""What stopping early and `goal: best` save, and how often they err. Exits with 1 on a miss.

    python -m benchmarks.stopping [savings] [best] [errors] [intervals]

The rules are those that a study runs. rho is the share of an outcome's latent variance that the
scene fixes.
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np
from scipy import special, stats

from robotrial.designs.selection.race import Race
from robotrial.statistics import ALPHA, Budget, Sample, compare, estimate
from robotrial.statistics.stopping import PairRule

STUDIES = 4_000
PAIRS = [(0.8, 0.5, 0), (0.8, 0.5, 0.5), (0.9, 0.6, 0), (0.85, 0.7, 0), (0.85, 0.7, 0.5)]


def draw(rates, rho, scenes, studies=STUDIES, repeats=1, seed=0):
    """(scenes, studies, policies) means. `rates` may have a row for each of several tasks."""
    random, limits = np.random.default_rng(seed), special.ndtri(np.atleast_2d(rates))
    tasks = random.permuted(np.tile(np.arange(scenes) % len(limits), (studies, 1)), axis=1).T
    shared = np.sqrt(rho) * random.standard_normal((scenes, studies, 1))
    chances = special.ndtr((limits[tasks] - shared) / np.sqrt(1 - rho))
    return random.binomial(repeats, chances) / repeats


def follow(rule, means, cautious=None):
    """(studies, policies): the scenes that each ran."""
    ran = np.zeros(rule.running.shape, dtype=int)
    for at, scene in enumerate(means):
        ran += rule.running
        rule.add_scene(scene, None if cautious is None else cautious[at])
    return ran


def pairs(means, cautious=None, **how):
    scenes, studies, policies = means.shape
    every = list(combinations(range(policies), 2))
    rule = PairRule(every, policies, scenes, studies=studies, **how)
    return rule, follow(rule, means, cautious)


def at_80(study, guess):
    """The cap and the mean scenes at 80% power, by a line through caps on either side of it."""
    study, cap = cache(study), guess
    step = max(1, guess // 25)
    while study(cap)[0] >= 0.8:
        cap -= step
    while study(cap + step)[0] < 0.8:
        cap += step
    (low, few), (high, many) = study(cap), study(cap + step)
    share = (0.8 - low) / (high - low)
    return cap + share * step, few + share * (many - few)


def sizes(a, b, rho):
    means = draw((a, b), rho, 260)

    def fixed(cap):
        wins, losses = ((means[:cap, :, i] > means[:cap, :, 1 - i]).sum(axis=0) for i in (0, 1))
        return (2 * stats.binom.cdf(losses, wins + losses, 0.5) <= ALPHA).mean(), cap

    def stopping(**how):
        def study(cap):
            rule, ran = pairs(means[:cap], **how)
            return (rule.separated > 0).mean(), ran.mean()

        return study

    size, _ = at_80(fixed, 40)
    old = at_80(stopping(sparing=False), round(1.48 * size))
    return size, old, at_80(stopping(spending=True), round(1.08 * size))


def savings():
    print("Rates, rho: scenes for 80% power, fixed | betting to the end | spending with futility")
    ratios, used = [], []
    for a, b, rho in PAIRS:
        size, (old_cap, old), (cap, mean) = sizes(a, b, rho)
        ratios.append((mean / old, mean / size))
        equal = draw(((a + b) / 2,) * 2, rho, round(cap), seed=1)
        used.append(pairs(equal, spending=True)[1].mean() / round(cap))
        print(
            f"  {b}, {a}, {rho}: {size:.0f} | cap {old_cap:.0f}, mean {old:.1f} | cap {cap:.0f}, "
            f"mean {mean:.1f}: {mean / old:.3f} and {mean / size:.3f}; if equal {used[-1]:.3f}"
        )
    yield "Mean trials over betting's, worst cell", max(r[0] for r in ratios), 0.78
    yield "Mean trials over a fixed study's, worst cell", max(r[1] for r in ratios), 0.73
    yield "Equal policies' trials over the cap, worst cell", max(used), 0.65
    for name, repeats, cap, how in (
        ("spending", 1, 50, {"spending": True}),
        ("betting", 3, 24, {}),
    ):
        means = draw((0.8, 0.5), 0, cap, repeats=repeats)
        power = [(pairs(means, sparing=s, **how)[0].separated > 0).mean() for s in (False, True)]
        share = pairs(draw((0.65, 0.65), 0, cap, repeats=repeats), **how)[1].mean() / cap
        print(f"  Futility, {name}: power {power[0]:.3f} to {power[1]:.3f}; if equal {share:.3f}")
    four = draw((0.85, 0.8, 0.5, 0.2), 0.3, 100, 1_000)
    old, new = (pairs(four, **how)[1].mean() for how in ({"sparing": False}, {"spending": True}))
    print(f"  Four policies (.85, .8, .5, .2), cap 100: {old:.1f} scenes a policy, now {new:.1f}")


def best():
    cases = {
        "One .85, nine .5": [0.85] + [0.5] * 9,
        "From .8 to .2": np.linspace(0.8, 0.2, 10),
        "From .8 to .6": np.linspace(0.8, 0.6, 10),
        "Ten equal": [0.5] * 10,
    }
    for name, rates in cases.items():
        race, means = Race(10, ALPHA, 1_000), draw(rates, 0.3, 100, 1_000)
        ran = follow(race, means)
        share, kept, missed = ran.mean() / 100, race.kept[:, 0].mean(), 0
        for study in range(200):
            top = race.ranking(study)[0]
            order = [(None, scene) for scene in range(ran[study, top])]
            sample = Sample(means[: len(order), study, top], None, range(len(order)))
            low, high = (
                estimate(sample, order=order, alpha=a).interval for a in (ALPHA / 10, ALPHA)
            )
            missed += not low[0] <= rates[top] <= high[1]
        print(f"  {name}: {share:.3f} of rollouts, {race.kept.sum(axis=1).mean():.1f} left")
        if name.startswith("One"):
            yield "Rollouts to find one .85 among nine .5, over all", share, 0.45
        yield f"{name}: the best is dropped", 1 - kept, ALPHA
        yield f"{name}: the leader's interval misses", missed / 200, ALPHA


def errors():
    spend = {"spending": True}
    for rate, rho, cap in ((0.5, 0, 20), (0.5, 0, 100), (0.9, 0.5, 100), (0.5, 0, 400)):
        rule, _ = pairs(draw((rate, rate), rho, cap, 20_000), **spend)
        yield (
            f"False claims, spending, {rate}, rho {rho}, cap {cap}",
            rule.separated.any(1).mean(),
            ALPHA,
        )
    steady = draw((0.95, 0.95), 0, 40, repeats=10)
    steady[:, :, 0] = draw((0.95,), 0, 40, seed=1)[:, :, 0]
    # A void that only failures suffer, and then a second chance.
    first, again = draw((0.5, 0.5), 0, 200), draw((0.5, 0.5), 0, 200, seed=1)
    again[:, :, 1] = 0
    retried = np.maximum(first, again * draw((0.4, 0.4), 0, 200, seed=2))
    designs = {
        "four equal policies": (draw((0.5,) * 4, 0.3, 100), None, spend),
        "opposite tasks": (draw([(0.8, 0.2), (0.2, 0.8)], 0, 100), None, spend),
        "second chances for one side": (retried, first, spend),
        "three repeats": (draw((0.5, 0.5), 0.5, 100, repeats=3), None, {}),
        "steady against sampling": (steady, None, {}),
    }
    for name, (means, cautious, how) in designs.items():
        rule, _ = pairs(means, cautious, **how)
        yield f"False claims, {name}", rule.separated.any(axis=1).mean(), ALPHA
    rule, _ = pairs(draw((0.5, 0.5, 0.9), 0.3, 100), **spend)
    yield "False claims, two equal and one better", (rule.separated[:, 0] != 0).mean(), ALPHA
    for size in (2, 3):
        race = Race(size, ALPHA, 4_000)
        follow(race, draw((0.5,) * size, 0, 400, 4_000))
        yield f"One of {size} equal ones is the best", (race.kept.sum(axis=1) == 1).mean(), ALPHA


def intervals():
    """The report's own comparison, where the rule ended."""
    cells = [(0.5, 0.5, 0, 50), (0.55, 0.5, 0, 50), (0.6, 0.5, 0, 50), (0.8, 0.5, 0, 50)]
    cells += [(0.9, 0.2, 0, 50), (0.99, 0.9, 0, 50), (0.7, 0.6, 0.5, 100)]
    for a, b, rho, cap in cells:
        means, missed, unlike = draw((a, b), rho, cap, 1_000), 0, 0
        rule, ran = pairs(means, spending=True)
        for study, size in enumerate(ran[:, 0].tolist()):
            sides = (Sample(side, None, range(size)) for side in means[:size, study].T)
            order = [(None, scene) for scene in range(size)]
            found = compare(*sides, order=order, budget=Budget(cap, ALPHA))
            missed += not found.interval[0] < a - b < found.interval[1]
            unlike += (found.p_value <= ALPHA) != bool(rule.separated[study, 0])
        yield f"The interval misses, {b} and {a}, rho {rho}, cap {cap}", missed / 1_000, ALPHA
        yield "  and its p-value disagrees with the rule", unlike, 0


def main():
    parts = {each.__name__: each for each in (savings, best, errors, intervals)}
    missed = False
    for name in sys.argv[1:] or parts:
        for what, value, aim in parts[name]():
            missed |= value > aim
            print(f"{what}: {value:.4f} (aim {aim}){' MISSED' * bool(value > aim)}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
