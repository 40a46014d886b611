"""Simulated data sets whose truth is known, for coverage.py."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
from scipy import special

from robotrial.statistics import Sample

UNEQUAL = 0  # As a number of repeats: from one to six, drawn for each policy and scene.
LOPSIDED = -1  # One rollout a scene for the first policy, and six for the second.


@dataclass(frozen=True, eq=False)
class Cell:
    """One true state of the world, and the design that samples it.

    Attributes:
        correlation: The share of an outcome's latent variance that its scene fixes. Half of that
            is common to the policies. Where there are several tasks, they differ as well.
        shape: "binary"; "rubric", quarters of a task done; "smooth", a beta score; or "skewed",
            zero but for rare violations that are mostly severe, like VSI.
        steady: The first policy's own `correlation`, if it differs. At 1 it never disagrees with
            itself on a scene.
        all_or_nothing: Whether the first policy's scores are 0 or 1, whatever the shape.
        shared: How many scenes the policies share, in a design where that is not all or none.
        easy: The first policy's share of the easy condition, in a design that has conditions.
        drop: The chance that the first policy's server drops a rollout that runs to its limit.
    """

    layout: tuple
    means: tuple
    repeats: int
    correlation: float
    shape: str
    suites: bool
    steady: float | None = None
    all_or_nothing: bool = False
    shared: int = 0
    easy: float = 0.5
    drop: float = 0.0

    @cached_property
    def tasks(self):
        return np.repeat(np.arange(len(self.layout)), self.layout)

    def latent(self, random, common, correlation=None):
        """Uniform noise, a row a scene and a column a repeat."""
        correlation = self.correlation if correlation is None else correlation
        scenes, own = self.latent_shape[0], np.sqrt(correlation / 2)
        noise = random.normal(size=self.latent_shape) * np.sqrt(1 - correlation)
        return special.ndtr(own * (common + random.normal(size=(scenes, 1))) + noise)

    @cache  # noqa: B019 - cells live as long as the program does
    def scene_means(self, mean):
        """Tasks lie above and below the mean, and average to it under the weights in use."""
        tasks = self.tasks
        suite = tasks % 2
        weights = 1 / np.bincount(suite)[suite] if self.suites else None
        tilt = np.cos(2.0 * tasks) - np.average(np.cos(2.0 * tasks), weights=weights)
        return (mean + 0.4 * min(mean, 1 - mean) * tilt)[:, None]

    def values(self, uniform, mean, binary=False):
        mean = self.scene_means(mean)
        if binary or self.shape == "binary":
            return 1.0 * (uniform < mean)
        if self.shape == "rubric":
            return sum(uniform < special.bdtrc(k, 4, mean) for k in range(4)) / 4
        if self.shape == "smooth":
            return uniform ** (1 / mean - 1)
        violation = np.minimum(1, mean / 0.75)  # Half are severe, and the rest uniform in depth.
        return np.clip(2 * (1 - uniform / violation), 0, 1)

    def kept(self, random, policy=0):
        scenes, most = self.latent_shape
        repeats = 1 if self.repeats == LOPSIDED and policy == 0 else most
        if self.repeats == UNEQUAL:
            repeats = random.integers(1, most + 1, size=(scenes, 1))
        return np.arange(most) < np.full((scenes, 1), repeats)

    @cached_property
    def latent_shape(self):
        return sum(self.layout), self.repeats if self.repeats > 0 else 6

    def sample(self, values, kept, first_scene=0):
        tasks, keys, groups = _labels(self, kept.tobytes(), first_scene)
        return Sample(values[kept], tasks, keys, self.shape != "binary", groups)

    def samples(self, random, paired=True):
        samples, common = [], random.normal(size=(sum(self.layout), 1))
        for index, mean in enumerate(self.means):
            common = common if paired else random.normal(size=common.shape)
            uniform = self.latent(random, common, None if index else self.steady)
            values = self.values(uniform, mean, self.all_or_nothing and not index)
            samples.append(
                self.sample(values, self.kept(random, index), 0 if paired else 1000 * index)
            )
        return samples

    def order(self, random):
        scenes = random.permutation(sum(self.layout))
        return list(zip(self.tasks[scenes].tolist(), scenes.tolist(), strict=True))


@lru_cache(maxsize=64)
def _labels(cell, kept, first_scene):
    scenes = np.frombuffer(kept, bool).reshape(cell.latent_shape).nonzero()[0]
    tasks = cell.tasks[scenes]
    groups = tuple((tasks % 2).tolist()) if cell.suites else None
    return tuple(tasks.tolist()), tuple((scenes + first_scene).tolist()), groups
