"""Each trial's change from the plain one, whether a plan, a task's variant or a sheet made it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from robotrial.analysis.part import AnalysisPart
from robotrial.analysis.pool import Pool, Row
from robotrial.designs.factors.images import shown_in
from robotrial.designs.factors.keys import (
    MAX_LEVELS,
    Change,
    FactorsPlan,
    Kind,
    Value,
    label,
    number,
)
from robotrial.study.keys import CROSSED
from robotrial.study.plan import STANDARD, Plan, Trial
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Image

CONDITION, ORIGINAL = "condition", "original"
PLAIN_NAMES = (STANDARD, "plain", "control", "baseline", ORIGINAL, "normal", "default", "none")


@dataclass(frozen=True)
class Varied:
    """A factor of a pool."""

    levels: tuple[Value, ...]
    """The plain one is first."""
    kind: Kind | Literal["variant", "imported"] | None
    meaning: str

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(level, str) for level in self.levels)


class FactorsAnalysis(AnalysisPart):
    def unlike(self, first: Plan, plan: Plan) -> str:
        ours, theirs = (FactorsPlan.of(each).factors for each in (first, plan))
        for name in sorted(ours.keys() & theirs.keys()):
            if (plain := theirs[name].levels[0]) != ours[name].levels[0]:
                return f"Its plain level of {name} is {plain}, and not {ours[name].levels[0]}."
        return ""

    def seen(self, plan: Plan, trial: Trial, step: int, camera: str, image: Image) -> Image:
        changed = FactorsPlan.of(plan).change(trial.levels, "images")
        return shown_in(plan, trial, step, camera, image) if changed else image


def variant(task: Task) -> Mapping[str, str] | None:
    """With the keys `of`, `factor` and `level`, if it is another task with one thing changed."""
    said = task.definition.get("variant")
    if isinstance(said, dict) and said.keys() >= {"of", "factor", "level"}:
        return {key: str(value) for key, value in said.items()}
    return None


def paired_variant(pool: Pool, name: str) -> Mapping[str, str] | None:
    """Only if its original was run, and for as long: else the limit would be a second change."""
    task = pool.tasks[name]
    original = pool.tasks.get(said["of"]) if (said := variant(task)) else None
    return said if original and original.max_steps == task.max_steps else None


def factors_of(pool: Pool) -> dict[str, Varied]:
    found: dict[str, Varied] = {}

    def add(name: str, factor: Varied) -> None:
        known = found.get(name, factor)
        found[name] = replace(known, levels=tuple(dict.fromkeys(known.levels + factor.levels)))

    for run in pool.runs:
        for name, each in FactorsPlan.of(run.plan).factors.items():
            add(name, Varied(each.levels, each.kind, each.meaning))
    for task in pool.tasks:
        if said := paired_variant(pool, task):
            meaning = "a variant of each task, with starts of its own"
            add(said["factor"], Varied((ORIGINAL, said["level"]), "variant", meaning))
    if levels := _conditions(pool):
        add(CONDITION, Varied(levels, "imported", "as the imported records name it"))
    return found


def _conditions(pool: Pool) -> tuple[Value, ...]:
    """The plain one is named so, or else has the most trials, or else comes first."""
    counts = Counter(row.trial.condition for row in pool.rows if _has_condition(row))
    if not 1 < len(counts) <= MAX_LEVELS:
        return ()
    plain = max(counts, key=lambda name: (name.casefold() in PLAIN_NAMES, counts[name]))
    # Only where each reads back as it was typed, since 1.10 may be a version.
    numbers = {name: n for name in counts if (n := number(name)) is not None and str(n) == name}
    if len(numbers) == len(counts):
        return numbers.pop(plain), *sorted(numbers.values())
    return plain, *sorted(counts.keys() - {plain})


def _has_condition(row: Row) -> bool:
    """Conditions that each have their own words are wordings, which have their own report."""
    task = row.plan.tasks[row.task]
    return row.plan.imported and not (task.rivals or any(each.label for each in task.wordings[:1]))


def by_change(pool: Pool, factors: Mapping[str, Varied]) -> dict[Change, dict[str, list[Row]]]:
    """Rows by their change, with the plain ones first, and then by policy.

    A variant's rows are given the stratum and units of its original's. Every row's condition is
    left without its change, so that partners have the same one.
    """
    units = {(row.task, row.trial.scene): row.unit for row in pool.rows}
    found: dict[Change, dict[str, list[Row]]] = {}
    for row in pool.rows:
        change = FactorsPlan.of(row.plan).change(row.trial.levels)
        own, parts = {label((each,)) for each in change}, row.trial.condition.split(CROSSED)
        rest = CROSSED.join(part for part in parts if part not in own) or STANDARD
        if said := paired_variant(pool, row.task):
            change += ((said["factor"], said["level"]),)
            unit = units.get((said["of"], row.trial.scene), row.unit)
            row = replace(row, stratum=said["of"], unit=unit)
        if CONDITION in factors and _has_condition(row):
            others = factors[CONDITION].levels[1:]
            change += tuple((CONDITION, level) for level in others if str(level) == rest)
            rest = STANDARD
        row = replace(row, trial=row.trial.model_copy(update={"condition": rest}))
        change = tuple(sorted(change, key=lambda each: list(factors).index(each[0])))
        found.setdefault(change, {}).setdefault(row.policy, []).append(row)

    def place(change: Change) -> tuple[int, list[tuple[int, int]]]:
        return len(change), [
            (list(factors).index(n), factors[n].levels.index(v)) for n, v in change
        ]

    return {
        change: {name: found[change][name] for name in pool.policies if name in found[change]}
        for change in sorted(found, key=place)
    }
