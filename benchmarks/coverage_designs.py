"""Designs that tempt a claim stronger than the data, for coverage.py.

Each function simulates one study. With `remedy=False` it analyses the study as if the design were
a plain one, which shows what the remedy is for and what power it costs.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from robotrial.analysis.voids import surviving
from robotrial.statistics import (
    ALPHA,
    LATER_SHARE,
    Look,
    compare,
    estimate,
    holm,
    selected,
)
from robotrial.statistics.betting import betting_p_value
from robotrial.statistics.sign_flip import sign_flip

LOOKS = 5
_KNOWN = {}


def analysed(cell, samples, **options):
    """`estimate` of one sample, or `compare` of two.

    With one binary rollout a scene the result follows from a few counts, so each is asked once.
    """
    method = estimate if len(samples) == 1 else compare
    if cell.repeats != 1 or cell.shape != "binary" or cell.suites or options.get("order"):
        return method(*samples, **options)
    columns = [each.numbers for each in samples]
    if len(samples) == 2 and samples[0].scenes == samples[1].scenes:
        columns = [np.nan_to_num(columns[0], nan=3) - np.nan_to_num(columns[1], nan=7)]
    key = (
        len(samples),
        *(np.sort(each).astype(np.float16).tobytes() for each in columns),
        *options.items(),
    )
    if (known := _KNOWN.get(key)) is None:
        known = _KNOWN[key] = method(*samples, **options)
    return known


def separates(comparison):
    return comparison.charged_p <= ALPHA


def misses(result, truth):
    return not result.interval[0] <= truth <= result.interval[1]


def judged(cell, comparison, interval):
    return misses(comparison, cell.means[0] - cell.means[1]) if interval else separates(comparison)


def shapes_differ(cell, random, remedy=True, interval=False):
    """A cell whose first policy is steady, or all or nothing."""
    a, b = cell.samples(random)
    if remedy:
        return judged(cell, compare(a, b), interval)
    return sign_flip(a.by_scene.means - b.by_scene.means) <= ALPHA


def top(cell, random, remedy=True):
    """The estimate of the policy that came first, and its true rate."""
    samples = dict(enumerate(cell.samples(random)))
    found = {name: analysed(cell, [each]) for name, each in samples.items()}
    if remedy:
        found = selected(found, lambda name, alpha: analysed(cell, [samples[name]], alpha=alpha))
    best = max(found, key=lambda name: found[name].value)
    return found[best], cell.means[best]


def top_missed(cell, random, remedy=True):
    return misses(*top(cell, random, remedy))


def top_width(cell, random, remedy=True):
    low, high = top(cell, random, remedy)[0].interval
    return high - low


def _part(sample, reached, awaiting):
    """The sample with values only where `reached`."""
    values = np.where(reached, sample.values, np.nan)
    return replace(sample, values=values, awaited=(~reached).tolist() if awaiting else None)


def looks(cell, random, paired=True, midway=False, by_task=False, betting=False, count=LOOKS):
    """The samples, the kind of look and the order of scenes, after each of `count` equal batches.

    The planned look is the first, or with `midway` the last.
    """
    samples, scenes = cell.samples(random, paired), sum(cell.layout)
    turn = np.arange(scenes) if by_task else random.permutation(scenes)
    order = [(cell.tasks[scene], scene) for scene in turn.argsort().tolist()] if betting else None
    turns = [turn[np.array(each.scenes) % 1000] for each in samples]
    for batch in range(1, count + 1):
        parts = [
            _part(each, at < scenes * batch // count, midway)
            for each, at in zip(samples, turns, strict=True)
        ]
        if batch == (count if midway else 1):
            yield parts, Look.PLANNED, None
        else:
            yield parts, Look.MIDWAY if midway else Look.UNPLANNED, order


def _reported(cell, remedy, parts, look, order):
    if remedy and order:
        # The p-value alone, since the interval costs twenty times as much.
        differences = (parts[0].numbers - parts[1].numbers).reshape(len(order), -1).mean(axis=1)
        differences = differences[[scene for _, scene in order]]
        return betting_p_value(differences[~np.isnan(differences)]) <= ALPHA * LATER_SHARE
    return separates(analysed(cell, parts, look=look if remedy else Look.PLANNED))


def ever_separated(cell, random, remedy=True, **design):
    """Whether any report says "beats"."""
    return any(_reported(cell, remedy, *each) for each in looks(cell, random, **design))


def separated_at_the_end(cell, random, remedy=True, betting=False, missing=0):
    """In the second report of a pool or an amended plan, or with `missing` trials of each policy
    still to be scored."""
    *_, (parts, look, order) = looks(cell, random, betting=betting, count=2)
    if missing:
        parts = [
            _part(each, random.permutation(len(each.values)) >= missing, True) for each in parts
        ]
        look = Look.MIDWAY
    return _reported(cell, remedy, parts, look, order)


def ever_missed(cell, random, **design):
    """Whether the interval of any unplanned look misses."""
    truth = cell.means[0] - sum(cell.means[1:])
    return any(
        misses(analysed(cell, parts, look=look), truth)
        for parts, look, _ in looks(cell, random, **design)
        if look is not Look.PLANNED
    )


def policies_added(cell, random, remedy=True):
    """A report after each new policy, on all pairs so far."""
    samples, p_values = cell.samples(random), []
    for count in range(1, len(samples)):
        share = LATER_SHARE if remedy and count > 1 else 1
        for each in samples[:count]:
            p_values.append(analysed(cell, [each, samples[count]]).p_value / share)
        if min(holm(p_values)) <= ALPHA:
            return True
    return False


def few_shared(cell, random, remedy=True, interval=False):
    """The second policy meets `cell.shared` of the first's scenes, and otherwise its own."""
    (a, b), own = cell.samples(random), cell.samples(random)[1]
    scenes = np.array(b.scenes)
    shared = (random.permutation(sum(cell.layout)) < cell.shared)[scenes]
    values = np.where(shared, b.values, own.values if remedy else np.nan)
    b = replace(b, values=values, scenes=np.where(shared, scenes, scenes + 1000).tolist())
    return judged(cell, compare(a, b), interval)


def unequal_conditions(cell, random, remedy=True, interval=False, paired=False):
    """The first policy has the easy condition in `cell.easy` of its rollouts, and the second in
    the rest. That condition adds 0.4 min(p, 1 - p) of the first policy's p, and the other takes it.
    If paired, the mix is within each scene, and otherwise between scenes."""
    samples, common = [], random.normal(size=(sum(cell.layout), 1))
    step = 0.4 * min(cell.means[0], 1 - cell.means[0])
    for index, share in enumerate((cell.easy, 1 - cell.easy)):
        common = common if paired else random.normal(size=common.shape)
        uniform = cell.latent(random, common)
        easy = random.random(uniform.shape if paired else common.shape) < share
        easy = np.broadcast_to(easy, uniform.shape)
        values = 1.0 * (uniform < cell.scene_means(cell.means[index]) + np.where(easy, step, -step))
        sample = cell.sample(values, cell.kept(random), 0 if paired else 1000 * index)
        samples.append(replace(sample, conditions=easy.ravel().tolist() if remedy else None))
    return judged(cell, compare(*samples), interval)


def dropping(cell, random, remedy=True):
    """The first policy's server drops at a constant rate a step, and each trial runs until it does
    not. A success takes three tenths of the step limit, so failures are voided most."""
    common, own, kept = *random.normal(size=(2, sum(cell.layout), 1)), cell.kept(random)

    def rollouts():
        noise = random.normal(size=cell.latent_shape) * np.sqrt(1 - cell.correlation)
        uniform = special.ndtr(np.sqrt(cell.correlation / 2) * (common + own) + noise)
        success = cell.values(uniform, cell.means[0])
        return success, random.random(success.shape) > (1 - cell.drop) ** (1 - 0.7 * success)

    success, void = rollouts()
    cautious = np.where(void, 0.0, success)
    while void.any():
        again, dropped = rollouts()
        success, void = np.where(void, again, success), void & dropped
    other = cell.sample(cell.values(cell.latent(random, common), cell.means[1]), kept)
    counted, lowest = (compare(cell.sample(each, kept), other) for each in (success, cautious))
    return (surviving(counted, lowest, counted) if remedy else counted).p_value <= ALPHA
