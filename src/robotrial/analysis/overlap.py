"""Whether two sets of imported results hold the same rollouts, as a sheet and its later copy do.

A typed row has no identity, and honest sheets share many rows by chance. So rows are lined up by
scene, or else by order, and judged by how unlikely it is that they should agree as they do.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pydantic import JsonValue

from robotrial.importers.cells import folded
from robotrial.importers.roles import named_in
from robotrial.store.records import Marks
from robotrial.store.run import Run

ADVICE = "If they are other rollouts, give both tables a column that tells them apart, such as date"
_UNLIKELY = math.log(0.01)
_ALL_BUT_IMPOSSIBLE = math.log(1e-6)
_FEWEST = 5
"""Fewer rollouts than this agree too often to be worth a word."""
_MOST_CORRECTED = 0.1


@dataclass(frozen=True, slots=True)
class Scored:
    name: str
    policy: str
    task: str
    start: tuple[object, ...]
    """Its scene, seed, condition and instruction."""
    result: tuple[object, ...]
    extra: dict[str, JsonValue]


@dataclass(frozen=True)
class Overlap:
    same: tuple[str, ...] = ()
    """The names of the later rollouts that repeat earlier ones, beyond reasonable doubt."""
    suspect: int = 0
    """How many more agree well enough that they may."""


_Match = tuple[Scored, Scored]


def overlap(earlier: Iterable[Scored], later: Iterable[Scored]) -> Overlap:
    known = dict(_lined_up(earlier))
    matches = [(known[place], each) for place, each in _lined_up(later) if place in known]
    agreeing = sum(map(_agree, matches))
    by_policy = defaultdict(list)
    for match in matches:
        by_policy[match[1].policy].append(match)
    # One policy's rows may have been pasted into a new sheet, as its baseline.
    parts = [matches] if agreeing == len(matches) else list(by_policy.values())
    copied = [part for part in parts if all(map(_agree, part)) and _is_unlikely(part)]
    same = tuple(each.name for part in copied for _, each in part)
    close = agreeing >= (1 - _MOST_CORRECTED) * len(matches) and _is_unlikely(matches)
    doubtful = agreeing >= _FEWEST and (agreeing == len(matches) or close)
    if same or doubtful:
        return Overlap(same, agreeing - len(same) if doubtful else 0)
    # An export writes dates and numbers as they are shown, so a copy's other columns may differ.
    bare = [(replace(a, extra={}), b) for a, b in matches]
    agreeing = sum(map(_agree, bare))
    close = agreeing >= (1 - _MOST_CORRECTED) * len(bare)
    return Overlap(suspect=agreeing if close and _is_unlikely(bare, _ALL_BUT_IMPOSSIBLE) else 0)


def overlap_of_runs(earlier: Run, later: Run) -> Overlap:
    """By trial id. Trials whose ids are equal are known to be the same, and are left aside."""
    ours, theirs = earlier.plan.policies, later.plan.policies
    policies = {n for n in ours.keys() & theirs.keys() if ours[n] == theirs[n]}
    ids = {trial.id for trial in earlier.plan.trials} & {trial.id for trial in later.plan.trials}
    return overlap(_of_run(earlier, policies, ids), _of_run(later, policies, ids))


def _of_run(run: Run, policies: set[str], aside: set[str]) -> Iterator[Scored]:
    labels = {(scene.task, scene.index): scene.label for scene in run.plan.scenes}
    for outcome in run.outcomes():
        trial, attempt, marks = outcome.trial, outcome.counted, outcome.marks
        if attempt and marks and trial.policy in policies and trial.id not in aside:
            label = labels.get((trial.task, trial.scene))
            start = _start(label, trial.seed, trial.condition, trial.instruction)
            result = _result(marks, attempt.result.steps if attempt.result else None)
            yield Scored(trial.id, trial.policy, trial.task, start, result, attempt.opening.extra)


def _start(scene: str | None, seed: int | None, condition: str, words: str) -> tuple[object, ...]:
    return folded(scene or ""), seed, folded(condition), folded(words)


def _result(marks: Marks, steps: int | None) -> tuple[object, ...]:
    return marks.success, marks.goal_recall, marks.progression, steps


def _lined_up(rollouts: Iterable[Scored]) -> Iterator[tuple[object, Scored]]:
    """Rows that are numbered go by their numbers, however the sheet was sorted."""
    rollouts = list(rollouts)
    titles = {title for each in rollouts for title in each.extra}
    counters = sorted(title for title in titles if "trial" in named_in([title]))

    def numbers(each: Scored) -> list[str]:
        cells = (str(each.extra.get(title, "")) for title in counters)
        return [cell.zfill(20) for cell in cells if cell.isdecimal()]

    seen: Counter[object] = Counter()
    for each in sorted(rollouts, key=numbers):
        place = each.policy, each.task, each.start
        seen[place] += 1
        yield (place, seen[place]), each


def _agree(match: _Match) -> bool:
    """In all that both hold, so that a column added since makes no difference."""
    a, b = match
    values = zip(a.result, b.result, strict=True)
    return all(x == y or None in (x, y) for x, y in values) and all(
        a.extra[title] == b.extra[title] for title in a.extra.keys() & b.extra.keys()
    )


def _is_unlikely(matches: list[_Match], log_chance: float = _UNLIKELY) -> bool:
    """For independent rollouts, each as likely to give a result as its policy and task were."""
    results: dict[tuple[str, str], Counter[object]] = defaultdict(Counter)
    for a, b in filter(_agree, matches):
        both = tuple(x if x == y else None for x, y in zip(a.result, b.result, strict=True))
        results[a.policy, a.task][both] += 1
    chance = 0.0
    for counts in results.values():
        total = counts.total()
        chance += sum(count * math.log(count / total) for count in counts.values())
    n, k = len(matches), sum(counts.total() for counts in results.values())
    ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    return chance + ways < log_chance
