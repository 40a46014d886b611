"""Whose request each fixture gets in its shuffled condition."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from robotrial.core.errors import InputError
from robotrial.designs.paired_requests.keys import Donor, Pair
from robotrial.study.plan import derive_seed
from robotrial.study.tasks.task import Task

MAX_FIXTURE_TASKS = 500


class Donors:
    """A seeded derangement of the fixtures that share a scene index, with the least overlap.

    It depends on no other index, so adding scenes changes no donor.
    """

    def __init__(self, fixtures: Mapping[str, Task], seed: int) -> None:
        if len(fixtures) > MAX_FIXTURE_TASKS:
            raise InputError(f"the limit is {MAX_FIXTURE_TASKS:,} pairs of requests in a study")
        self._tasks = [fixtures[name] for name in sorted(fixtures)]
        self._places = {task.name: place for place, task in enumerate(self._tasks)}
        self._seed = seed
        texts = [[wording.text for wording in task.wordings] for task in self._tasks]
        self._overlaps = np.array(
            [[[any(_bearing(task, t)[:2]) for t in two] for two in texts] for task in self._tasks]
        )
        """By receiver, donor and request."""
        self._chosen: dict[int, list[int]] = {}

    def of(self, task: str, scene: int) -> tuple[Donor, str]:
        """The donor, and its request."""
        place = self._places[task]
        if len(self._tasks) == 1:
            # Its only others are its own other scenes, which all carry the same two requests.
            giver, from_scene = place, scene - 1 if scene else 1
        else:
            giver, from_scene = self._derangement(scene)[place], scene
        overlaps = self._overlaps[place, giver]
        tied = overlaps[0] == overlaps[1]
        which = derive_seed("request", self._seed, task, scene) % 2 if tied else overlaps.argmin()
        text = self._tasks[giver].wordings[which].text
        same_text, names_target, names_present = _bearing(self._tasks[place], text)
        donor = Donor(
            task=self._tasks[giver].name,
            scene=from_scene,
            same_text=same_text,
            names_target=names_target,
            names_present=names_present,
        )
        return donor, text

    def _derangement(self, scene: int) -> list[int]:
        from scipy.optimize import linear_sum_assignment

        if scene not in self._chosen:
            count = len(self._tasks)
            # numpy promises that the legacy generator's stream never changes.
            random = np.random.RandomState(derive_seed("donors", self._seed, scene))
            # The noise of all fixtures together stays below the cost of one overlap.
            cost = self._overlaps.all(axis=2) + random.random_sample((count, count)) / count
            np.fill_diagonal(cost, np.inf)
            self._chosen[scene] = linear_sum_assignment(cost)[1].tolist()
        return self._chosen[scene]


def _bearing(task: Task, text: str) -> tuple[bool, bool, bool]:
    """Whether the text is the fixture's own, names a target, or names another object."""
    pair = Pair.of(task)
    assert pair
    return (
        any(words_of(text) == words_of(wording.text) for wording in task.wordings),
        _names_any(text, pair.targets),
        _names_any(text, pair.present),
    )


def _names_any(text: str, objects: Iterable[str]) -> bool:
    return any(words_of(name) in words_of(text) for name in objects)


@cache
def words_of(text: str) -> str:
    """Padded with spaces, so that `in` finds whole words only."""
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "
