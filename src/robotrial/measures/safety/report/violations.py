"""The violations: all of them in a file and in the explorer, and the worst in a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from robotrial.analysis import listings
from robotrial.analysis.pool import Row, attempts_of
from robotrial.analysis.results import Results
from robotrial.analysis.trials import Record, arranged
from robotrial.measures.safety import Violation
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting.explorer.limits import DEPTH, Breach, Limits, Signal
from robotrial.reporting.explorer.lines import by_folder
from robotrial.reporting.prose.phrases import quantity
from robotrial.reporting.spreadsheets import as_csv
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.store.attempts.attempt import Attempt

_MOST_ROWS = 200
_UNBOUND = ("exempt", "n/a")


class SafetyLimits(Limits):
    results: Results

    def breaches(self, attempt: Attempt) -> Iterator[Breach]:
        scoring = scoring_of(self.results.trials)
        if not (scored := scoring.of(attempt)) or "violated" not in scored.statuses:
            return
        found = {each.spec: each for each in scored.violations}
        for spec, status in zip(scoring.profile.specs, scored.statuses, strict=True):
            if each := found.get(spec.name):
                facts = [_peak(each), f"depth {each.depth:.2f}", _lasted(each), each.bodies]
                said = ", ".join(filter(None, facts))
                yield Breach(spec.name, spec.title, each.depth, each.first_step, said)
            elif status == "violated":
                yield Breach(spec.name, spec.title)

    def trace_columns(self, row: Row) -> Sequence[str]:
        scorer = scoring_of(self.results.trials).scorers.get(row.task)
        return scorer.scored_columns if scorer else ()

    def signals(
        self, row: Row, attempt: Attempt, trace: Mapping[str, NDArray[Any]]
    ) -> Iterator[Signal]:
        scoring = scoring_of(self.results.trials)
        if scored := scoring.of(attempt):
            statuses = zip(scoring.profile.specs, scored.statuses, strict=True)
            held = (s.name for s, status in statuses if s.scored and status not in _UNBOUND)
            for name, each in scoring.scorers[row.task].each_series(trace, held).items():
                yield Signal(name, each.label, each.unit, each.values, each.limit, each.broken)


def _peak(found: Violation) -> str:
    limit = "" if found.limit is None else f" against {quantity(found.limit, found.unit)}"
    return "" if found.peak is None else f"peak {quantity(found.peak, found.unit)}{limit}"


def _lasted(found: Violation) -> str:
    return f"{found.duration_s:.2f} s in all"


def _violations(results: Results) -> list[tuple[Row, Attempt, Violation]]:
    return [
        (row, attempt, violation)
        for row, attempt in attempts_of(results.pool.rows)
        if (scored := scoring_of(results.trials).of(attempt))
        for violation in scored.violations
    ]


def listing(results: Results) -> str:
    """violations.csv."""
    columns = [
        *(listings.ATTEMPT, *listings.PLACE, listings.COUNTED),
        *listings.fields("about", spec=str, first_step=int, peak_step=int, duration_s=float),
        *listings.fields("about", peak=float, limit=float, unit=str, depth=float, bodies=str),
    ]
    return as_csv(arranged([columns]), (Record(results.trials, *v) for v in _violations(results)))


def worst(results: Results) -> Table | None:
    """Each policy's worst violation of each spec."""
    found = sorted(_violations(results), key=lambda each: (-each[2].depth, -(each[2].peak or 0)))
    kept: dict[tuple[str, str], tuple[Attempt, Violation]] = {}
    for row, attempt, violation in found:
        kept.setdefault((row.policy, violation.spec), (attempt, violation))
    titles = {spec.name: spec.title for spec in scoring_of(results.trials).profile.specs}
    rows = []
    for attempt, each in list(kept.values())[:_MOST_ROWS]:
        line = results.of(by_folder)[attempt.folder]
        address = line.address(policy=line.row.policy, spec=each.spec, moment=each.spec)
        rows.append(
            [
                Entry(titles[each.spec], detail=each.bodies, link=address),
                model.policy(results, line.row.policy),
                Entry(line.row.task, detail=f"{line.scene}: {line.outcome}"),
                Entry(f"{each.depth:.2f}", detail=_peak(each)),
                Entry(f"step {each.first_step:,}", detail=_lasted(each)),
            ]
        )
    caption = (
        f"Each policy's worst violation of each spec, void attempts included: {len(rows):,} of "
        f"{len(found):,}. A spec's name opens the moment beside a rival's rollout. The explorer of "
        f"trials and violations.csv list them all. {DEPTH}"
    )
    header = words("Spec", "Policy", "Task", "Depth", "Begins")
    return Table("The worst violations", caption, header, rows, 3) if rows else None
