"""A row for each policy, the best first, with its interval drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from robotrial.analysis import standings
from robotrial.analysis.cells import PRIMARY
from robotrial.analysis.measures import Number, ends
from robotrial.analysis.results import Results
from robotrial.reporting.linked import Link, Linked
from robotrial.reporting.measured import measured
from robotrial.reporting.part import present_parts
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table
from robotrial.statistics import Estimate


@dataclass(frozen=True)
class Scoreboard:
    table: Table
    """Rank, policy and the deciding outcome, and then any others."""
    bars: list[tuple[float, float, float] | None]
    """For each row, the interval's ends about the estimate, as shares of the axis."""
    ticks: list[str]
    """Evenly spaced along the axis."""


def scoreboard(results: Results) -> Scoreboard | None:
    if not results.tally.scored:
        return None
    outcome = results.outcome if results.deciding else PRIMARY
    own = next(filter(None, (part.standings() for part in present_parts(results))), None)
    ranks = {name: Entry(_rank(results, name)) for name in results.ranked}
    estimates = {name: results.policies[name].overall[outcome.name] for name in ranks}
    if own:
        ranks = {name: own.get(name, Entry(phrases.NOTHING)) for name in (*own, *ranks)}

    def score(name: str) -> Entry:
        if outcome is PRIMARY:
            return model.rate(estimates[name])
        tally = results.policies[name].overall.tally
        return measured(results, outcome.name).entry(estimates, name, tally)

    columns: list[tuple[Entry, Mapping[str, Entry]]]
    columns = [
        (Entry(outcome.title, trials={}), {n: replace(score(n), strong=True) for n in ranks})
    ]
    if outcome is not PRIMARY:
        rates = {name: model.rate(each.overall.success) for name, each in results.policies.items()}
        columns.append((Entry(PRIMARY.title, trials={}), rates))
    columns += (column for part in present_parts(results) for column in part.scores())
    if len(results.by_task) > 1:
        columns.append((Entry("Lowest task"), {name: _lowest(results, name) for name in ranks}))
    rows = [
        [
            replace(rank, trials={}, strong=rank.strong or not own),
            model.policy(results, name),
            *(by[name] for _, by in columns),
        ]
        for name, rank in ranks.items()
    ]
    header = [*model.words("Standing" if own else "Rank", "Policy"), *(head for head, _ in columns)]
    drawn = [estimates[name] for name in ranks]
    for part in present_parts(results) if len(ranks) == 1 else ():
        for label, cell, entries in part.lone_rows():
            rows.append([Entry(""), label, *(entries.get(h.text, Entry("")) for h, _ in columns)])
            drawn.append(cell[outcome.name])
    caption = phrases.basis(drawn, results.alpha, "policy" if len(drawn) == len(ranks) else "row")
    table = Table("Scoreboard", caption, header, rows, labels=2)
    return _drawn(table, drawn, isinstance(outcome, Number))


def _rank(results: Results, name: str) -> str:
    if not results.comparisons or name not in results.deciding:
        return phrases.NOTHING
    best, worst = results.of(standings.places)[name]
    return str(best) if best == worst else f"{best}–{worst}"


def _lowest(results: Results, name: str) -> Entry:
    own = {task: cells[name].success for task, cells in results.by_task.items() if name in cells}
    rates = {task: each.value for task, each in own.items() if each.value is not None}
    least = min(rates.values(), default=None)
    if least is None or least == 1:
        return Entry(phrases.NOTHING, detail="no failure" if least else "")
    task, *tied = (task for task, rate in rates.items() if rate == least)
    failed = own[task].rollouts - (own[task].successes or 0)
    trials = {"policy": name, "task": task, "outcome": "failure"}
    return Entry(
        f"{failed:,} of {own[task].rollouts:,} failed",
        detail=Linked(Link(task, trials), f", tied with {len(tied):,} more" if tied else ""),
        trials=trials,
    )


def _drawn(table: Table, estimates: Sequence[Estimate], own_units: bool) -> Scoreboard:
    spans = [(span[0], e.value or 0, span[1]) if (span := ends(e)) else None for e in estimates]
    low, high, ticks = 0.0, 1.0, [f"{at}%" for at in range(0, 101, 25)]
    if own_units:
        every = [end for span in spans if span for end in span]
        low, high = min(every, default=0), max(every, default=0)
        spell = phrases.Digits.of(estimates).amount
        ticks = [spell(end) for end in (low, (low + high) / 2, high)] if every else []
    width = high - low or 1
    bars = [
        span and ((span[0] - low) / width, (span[1] - low) / width, (span[2] - low) / width)
        for span in spans
    ]
    return Scoreboard(table, bars, ticks)
