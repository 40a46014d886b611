"""A table as plain text and numbers. Each writer escapes the text for its own format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from robotrial.analysis.accounting import Tally
from robotrial.analysis.measures import bounded
from robotrial.analysis.results import Results
from robotrial.reporting import palette
from robotrial.reporting.linked import Filter
from robotrial.reporting.part import mark
from robotrial.reporting.prose import phrases
from robotrial.statistics import Comparison, Estimate


@dataclass(frozen=True)
class Entry:
    text: str
    count: str = ""
    """The k/n of a rate."""
    detail: str = ""
    """An interval, or whatever else goes beneath in small type."""
    caveat: str = ""
    """What is not in the figure, such as pending trials."""
    strong: bool = False
    colour: str = ""
    """A policy's, to show beside its name."""
    shade: float | None = None
    """From 0 to 1, for a heat map."""
    link: str = ""
    trials: Filter | None = None
    """Those that it stands for. A figure needs none if its row's labels and its heading have."""


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    header: Sequence[Entry]
    rows: Sequence[Sequence[Entry]]
    labels: int = 1
    """How many leading columns hold words and not figures."""


Labelled = tuple[Entry, Mapping[str, Entry]]
"""A row's label, and its entries by policy."""
UNPLANNED = Entry(phrases.NOTHING, detail="not planned")


def words(*texts: str) -> list[Entry]:
    return [Entry(text) for text in texts]


def number(value: int) -> Entry:
    return Entry(f"{value:,}")


def rate(estimate: Estimate, tally: Tally | None = None) -> Entry:
    """A rate or a graded mean. With `tally`, it says how many trials have no score."""
    caveat = phrases.outstanding(tally) if tally else ""
    if estimate.value is None:
        return Entry(phrases.NOTHING, detail=phrases.cautious(estimate), caveat=caveat)
    low, high = map(phrases.hundredths, estimate.interval)
    count = "" if estimate.successes is None else phrases.fraction(estimate)
    weighed = f"mean of {phrases.count(estimate.scenes, estimate.unit)}, not of trials"
    detail = phrases.lines(
        f"[{low}, {high}]",
        weighed if phrases.reweighted(estimate) else "",
        phrases.selected(estimate),
        phrases.cautious(estimate),
    )
    return Entry(phrases.percent(estimate.value), count, detail, caveat)


def score(estimate: Estimate, tally: Tally) -> Entry:
    """A graded mean, which leaves out the scored trials that lack this score."""
    unknown = tally.scored - tally.controls - estimate.rollouts
    return replace(rate(estimate), caveat=f"{unknown:,} unknown" if unknown else "")


def index(estimate: Estimate) -> Entry:
    """VSI, which is quoted as a fraction."""
    if estimate.value is None:
        return Entry(phrases.NOTHING)
    low, high = estimate.interval
    return Entry(f"{estimate.value:.3f}", detail=f"[{low:.3f}, {high:.3f}]")


def difference(comparison: Comparison, spell: phrases.Spell = phrases.points) -> Entry:
    if comparison.difference is None:
        return Entry(phrases.NOTHING)
    low, high = map(spell, comparison.interval)
    interval = f"[{low}, {high}]" if bounded(comparison.interval) else "no interval"
    detail = phrases.lines(interval, phrases.cautious_difference(comparison, spell))
    return Entry(spell(comparison.difference), detail=detail)


def policy(results: Results, name: str, tally: Tally | None = None) -> Entry:
    """A policy's name, with its trials that have no score: all of them, or those of `tally`."""
    return Entry(
        name,
        detail=mark(results, name),
        caveat=phrases.outstanding(tally or results.policies[name].overall.tally),
        colour=palette.colours(results.policies)[name],
        trials={"policy": name},
    )


def plain_policy(results: Results, name: str) -> Entry:
    """For a row that is no average over its trials."""
    return replace(policy(results, name), detail=mark(results, name, averaged=False), caveat="")


def task(name: str, detail: str = "") -> Entry:
    return Entry(name, detail=detail, trials={"task": name})


def headings(*texts: str) -> list[Entry]:
    """Of columns whose figures rest on all the trials of their rows."""
    return [Entry(text, trials={}) for text in texts]


def by_policy(
    results: Results, title: str, caption: str, noun: str, rows: Iterable[Labelled]
) -> Table:
    """A column for each policy, the best first, after one of labels that `noun` heads."""
    filled = [[label, *(by.get(p, UNPLANNED) for p in results.ranked)] for label, by in rows]
    return Table(
        title, caption, [Entry(noun), *(policy(results, p) for p in results.ranked)], filled
    )
