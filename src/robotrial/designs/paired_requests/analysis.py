"""Paired requests: did the words choose the goal?

Seeds are averaged within a fixture, fixtures within a distinct scene, and scenes count equally.
Every figure of one reading rests on the same complete fixtures, so its parts add up exactly.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from robotrial.analysis.clusters import alike, start_signs
from robotrial.analysis.inference import SUCCESS, Claim, Inference
from robotrial.analysis.part import AnalysisPart
from robotrial.analysis.pool import Pool, Row, Units
from robotrial.analysis.pooling.rows import key_of
from robotrial.analysis.voids import surviving
from robotrial.designs.paired_requests.counts import (
    CONDITIONS,
    REQUESTED,
    Counts,
    Fixture,
    counts,
    donor_audit,
    fixtures_of,
)
from robotrial.designs.paired_requests.keys import (
    CONTROLS,
    REQUESTS,
    Pair,
    PairedAnalysis,
    PairedPlan,
)
from robotrial.measures.retention import columns as retention
from robotrial.statistics import Comparison, Estimate
from robotrial.store.records import Marks
from robotrial.study.plan import Plan, digest

SWAP = "swap"
Reached = Literal["target", "other", "neither"]
DISTINCT_SCENES = Units(
    "scene",
    "distinct scene",
    "The distinct scene was the unit, with families and native tasks as strata.",
    within_tasks=False,
)


@dataclass(frozen=True)
class Gain:
    """Over one control. The total is coverage plus the reading's choice."""

    control: Estimate
    """T_c, the mean of the two goals' rates under the control."""
    total: Comparison
    coverage: Comparison


@dataclass(frozen=True)
class Reading:
    """One policy's figures, at one horizon and on one set of fixtures."""

    fixtures: int
    left_out: int
    """Fixtures of the set that have a trial without a score."""
    target: Estimate
    other: Estimate
    swap: Comparison
    gains: dict[str, Gain]
    counts: dict[str, Counts]
    """For each of CONDITIONS."""

    @property
    def scenes(self) -> int:
        return self.target.scenes

    @property
    def choice(self) -> Comparison:
        """Half the swap contrast, whichever the control."""
        swap = self.swap
        low, high = swap.interval
        half = None if swap.difference is None else swap.difference / 2
        cautious = None if swap.cautious_difference is None else swap.cautious_difference / 2
        return replace(
            swap, difference=half, interval=(low / 2, high / 2), cautious_difference=cautious
        )

    def contrast(self, claim: str) -> Comparison:
        return self.swap if claim == SWAP else self.gains[claim].total


@dataclass(frozen=True)
class Obedience:
    """One policy's readings. All but `by_horizon` are at the last horizon."""

    by_horizon: dict[int, Reading]
    retained: Reading | None
    without_overlaps: Reading
    benchmark_only: Reading
    native: Estimate | None
    """Success on the study's ordinary tasks, if it has any: the competence control."""

    @property
    def main(self) -> Reading:
        return self.by_horizon[max(self.by_horizon)]


@dataclass(frozen=True)
class Instructions:
    horizons: tuple[int, ...]
    fixtures: int
    scenes: int
    benchmark_fixtures: int
    donors: dict[str, int]
    policies: dict[str, Obedience]
    claims: dict[tuple[str, str], Claim]
    """The primary tests, by policy and claim. They are one family."""

    @property
    def overlaps(self) -> int:
        return self.donors["same_text"] + self.donors["names_target"]


class RequestAnalysis(AnalysisPart):
    def overruled(self, earlier: Sequence[Plan], plan: Plan) -> str:
        used, own = _declared(earlier), _declared([plan])
        if used and own and (used.horizons, used.claims) != (own.horizons, own.claims):
            return "It declared other horizons or claims than those used."
        return ""

    def arranged(self, pool: Pool) -> Pool:
        if not (fixtures := {name for name, task in pool.tasks.items() if task.rivals}):
            return pool
        crossed = pool.crossed | fixtures
        return replace(pool, rows=_clustered(pool), units=DISTINCT_SCENES, crossed=crossed)


def _declared(plans: Iterable[Plan]) -> PairedAnalysis | None:
    """By the first study of paired requests among them."""
    paired = (plan for plan in plans if PairedPlan.of(plan).design == "paired_requests")
    return next((PairedAnalysis.of(plan.analysis) for plan in paired), None)


def instructions(pool: Pool, inference: Inference) -> Instructions | None:
    rows = [row for row in pool.rows if row.rivals]
    if not rows or (declared := _declared(run.plan for run in pool.runs)) is None:
        return None
    horizons = declared.horizons or (max(pool.tasks[row.task].max_steps for row in rows),)
    pairs = {name: pair for name, task in pool.tasks.items() if (pair := Pair.of(task))}
    benchmark = {name for name, pair in pairs.items() if pair.origin == "benchmark"}
    policies = {
        name: _obedience(pool, name, horizons, benchmark, inference)
        for name, part in pool.by_policy.items()
        if any(row.rivals for row in part)
    }
    family = inference.family(
        [
            (REQUESTED, claim, each.main.contrast(claim), name)
            for name, each in policies.items()
            for claim in dict.fromkeys(declared.claims)
        ]
    )
    planned = {(row.task, row.scene) for row in rows}
    return Instructions(
        horizons=horizons,
        fixtures=len(planned),
        scenes=len({row.unit for row in rows}),
        benchmark_fixtures=sum(task in benchmark for task, _ in planned),
        donors=donor_audit(rows),
        policies=policies,
        claims={(claim.within or "", claim.b): claim for claim in family},
    )


def _obedience(
    pool: Pool, name: str, horizons: Sequence[int], benchmark: set[str], inference: Inference
) -> Obedience:
    rows, last = pool.by_policy[name], max(horizons)
    fixtures, natives = fixtures_of(rows), [row for row in rows if not row.rivals]

    def among(keep: Callable[[Fixture], bool], retained: bool = False) -> Reading:
        return reading(list(filter(keep, fixtures)), last, inference, retained)

    held = any(retention.planned(row) for row in rows if row.rivals)
    return Obedience(
        by_horizon={horizon: reading(fixtures, horizon, inference) for horizon in horizons},
        retained=among(lambda f: all(retention.planned(row) for row in f.rows), True)
        if held
        else None,
        without_overlaps=among(lambda f: not any(donor.overlaps for donor in f.donors)),
        benchmark_only=among(lambda f: f.rows[0].task in benchmark),
        native=inference.estimate(natives, SUCCESS) if natives else None,
    )


def reading(
    fixtures: Sequence[Fixture], horizon: int, inference: Inference, retained: bool = False
) -> Reading:
    """A request's void may have been on its way to either goal, so a contrast must survive its
    having reached the one that tells against it."""
    counted = _as_counted(fixtures, horizon, inference, retained)
    if not any(row.charged for fixture in fixtures for row in fixture.rows):
        return counted

    def had(request: Reached, control: Reached | None) -> Reading:
        changed = [_with_voids(fixture, request, control) for fixture in fixtures]
        return _as_counted(changed, horizon, inference, retained)

    failed, lowest, highest = (
        had("neither", "neither"),
        had("other", None),
        had("target", "neither"),
    )

    def beside(own: Estimate, cautious: Estimate) -> Estimate:
        return own if own == cautious else replace(own, cautious=cautious)

    return replace(
        counted,
        target=beside(counted.target, failed.target),
        swap=surviving(counted.swap, lowest.swap, highest.swap),
        gains={
            name: Gain(
                control=beside(gain.control, failed.gains[name].control),
                total=surviving(gain.total, lowest.gains[name].total, highest.gains[name].total),
                coverage=gain.coverage,
            )
            for name, gain in counted.gains.items()
        },
    )


def _with_voids(fixture: Fixture, request: Reached, control: Reached | None) -> Fixture:
    """As if each trial had ended with its first charged void. None leaves the controls be."""

    def ended(row: Row) -> Row:
        reached = control if row.control else request
        if not row.charged or reached is None:
            return row
        target, other = row.rivals[:: -1 if row.trial.condition == REQUESTS[1] else 1]
        goals = {"target": (target,), "other": (other,), "neither": ()}[reached]
        marks = Marks(success=reached == "target", goals=goals, retained=True)
        return replace(row, counted=None, marks=marks, status="scored")

    return Fixture([ended(row) for row in fixture.rows])


def _as_counted(
    fixtures: Sequence[Fixture], horizon: int, inference: Inference, retained: bool
) -> Reading:
    usable = {row.unit for row in inference.settled([r for f in fixtures for r in f.rows])}
    used = [each for each in fixtures if each.complete and each.rows[0].unit in usable]
    # A fixture enters the statistics as one value, in the place of its first row.
    heads = [each.rows[0] for each in used]
    each = {c: [counts(f.under(c), horizon, retained) for f in used] for c in CONDITIONS}
    totals = {
        c: counts((row for f in used for row in f.under(c)), horizon, retained) for c in CONDITIONS
    }
    target, other = [c.target for c in each[REQUESTED]], [c.other for c in each[REQUESTED]]
    either = {condition: [c.either for c in found] for condition, found in each.items()}

    def rate(values: list[float], condition: str) -> Estimate:
        estimate = inference.of_values(heads, values, graded=True)
        return replace(estimate, rollouts=totals[condition].trials)

    def difference(a: list[float], b: list[float], condition: str) -> Comparison:
        rollouts = totals[REQUESTED].trials, totals[condition].trials
        return replace(inference.difference(heads, a, b), rollouts=rollouts)

    return Reading(
        fixtures=len(used),
        left_out=len(fixtures) - len(used),
        target=rate(target, REQUESTED),
        other=rate(other, REQUESTED),
        swap=difference(target, other, REQUESTED),
        gains={
            control: Gain(
                control=rate(either[control], control),
                total=difference(target, either[control], control),
                coverage=difference(either[REQUESTED], either[control], control),
            )
            for control in CONTROLS
        },
        counts=totals,
    )


def _clustered(pool: Pool) -> tuple[Row, ...]:
    """The rows, with one unit for all that share a start, however their tasks are named: several
    fixtures may share a scene.

    A distinct scene's stratum is its fixtures' family: the first by name, if they have several.
    """
    # A real rig has no other sign than the planned placement, and the twin's start arrays depend
    # on the order in which a file lists its objects.
    placements: dict[tuple[str, str | None], str] = {
        (scene.task, key_of(scene)): digest(scene.placements)
        for run in pool.runs
        for scene in run.plan.scenes
        if scene.placements
    }

    def signs(row: Row) -> Iterator[Hashable]:
        yield from start_signs(row, pool.tasks[row.task])
        if placement := placements.get((row.task, row.scene)):
            yield placement

    family = {name: pair.family for name, task in pool.tasks.items() if (pair := Pair.of(task))}
    units: dict[tuple[str, str | None], tuple[str, str]] = {}
    for part in alike(pool.rows, signs):
        families = {family[row.task] for row in part if row.task in family}
        task, scene = min((row.task, row.scene or "") for row in part)
        stratum = f"family {min(families)}" if families else f"task {task}"
        units |= {(row.task, row.scene): (stratum, f"{task} {scene}") for row in part}
    return tuple(
        replace(row, stratum=stratum, unit=unit) if row.scene else row
        for row in pool.rows
        for stratum, unit in [units[row.task, row.scene]]
    )
