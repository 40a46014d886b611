"""A measure's sentences, tables and figure, which follow from its scale."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from robotrial.analysis.accounting import Tally
from robotrial.analysis.measures import Number, TrialMeasure, bounded, ends
from robotrial.analysis.results import Results
from robotrial.reporting.figures.intervals import coverage, footnote, overall_point
from robotrial.reporting.figures.panels import Panel, panels
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.labels import short_names
from robotrial.reporting.page.blocks import Blocks, short
from robotrial.reporting.part import beside
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import secondary
from robotrial.reporting.prose.phrases import Digits
from robotrial.reporting.tables import model, success
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.model import Entry, Table
from robotrial.statistics import Estimate
from robotrial.statistics.scale import LEAST_SCENES


class Measured:
    """For a rate or a share. `measured` picks the class."""

    def __init__(self, results: Results, measure: TrialMeasure) -> None:
        self.results, self.measure = results, measure
        self.overall = {name: each.overall[measure.name] for name, each in results.policies.items()}
        self.claims = results.other_comparisons.get(measure.name, ())

    def findings(self, lead: tuple[str, ...] = (), word: str = "value") -> Iterator[str]:
        """Each policy's mean and the comparisons, after `lead`. Nothing if none has a value.
        Those of the deciding outcome stand at the top of the report instead."""
        if not (means := list(self.means(word))):
            return
        yield from lead
        if self.measure is not self.results.outcome:
            yield from (*means, *secondary(self.results, self.measure))

    def means(self, word: str = "value", every: bool = False) -> Iterator[str]:
        """The highest first. Of many, only the two ends are given, unless `every`."""
        noun = self.measure.noun
        scored = [name for name, each in self.overall.items() if each.value is not None]
        scored.sort(key=lambda name: -(self.overall[name].value or 0))
        shown = dict.fromkeys(scored, f"a mean {noun} of")
        if len(scored) > phrases.MOST_SPELT_OUT + 1 and not every:
            shown = {scored[0]: f"the highest mean {noun},", scored[-1]: f"the lowest mean {noun},"}
        for name, what in shown.items():
            yield f"{beside(self.results, name)} had {what} {self._mean(self.overall[name], word)}."

    def methods(self, subject: str, how: str = "") -> Iterator[str]:
        """`subject` is what was compared, and `how` ends the sentence on intervals."""
        if used := dict.fromkeys(each.method for each in self.overall.values() if ends(each)):
            level = phrases.level(self.results.alpha)
            yield f"Its means have {level} {phrases.listed(used)} intervals{how}."
        made = [c.comparison for c in self.claims if c.comparison.difference is not None]
        if made := [comparison for comparison in made if bounded(comparison.interval)]:
            tests = phrases.listed(dict.fromkeys(map(phrases.test_name, made)))
            family = ", with Holm's correction as a family of its own" * (len(self.claims) > 1)
            yield f"{subject} were compared by the {tests} test{family}."

    def blocks(self, overall: Table, picture: Picture | None) -> Blocks:
        """Its section of the page."""
        yield from (short(overall), picture)
        if differences := self.differences():
            yield short(differences)
        if len(self.results.by_task) > 1:
            yield short(self.by_task())

    def by_task(self) -> Table:
        return success.grid(self.results, self.measure)

    def differences(self) -> Table | None:
        """Those of the deciding outcome are the core's to show."""
        if not self.claims or self.measure is self.results.outcome:
            return None
        return differences(self.results, self.claims, self.measure)

    def entry(self, estimates: Mapping[str, Estimate], policy: str, tally: Tally) -> Entry:
        """For one of `estimates`, which are spelt alike."""
        return model.score(estimates[policy], tally)

    def panel(self, title: str) -> Panel:
        ranked = self.results.ranked
        return Panel(title, [overall_point(self.results, n, self.overall[n]) for n in ranked])

    def _mean(self, estimate: Estimate, word: str) -> str:
        trials = phrases.count(estimate.rollouts, "trial")
        low, high = map(self._amount, ends(estimate) or (0, 0))
        spread = f"{phrases.level(self.results.alpha)} interval {low} to {high}"
        if ends(estimate) is None:
            spread = f"no interval on fewer than {LEAST_SCENES} {estimate.unit}s"
            spread = f"no interval, since every {word} was 0" if _enough(estimate) else spread
        elif estimate.selected_among:
            spread += f", widened as {phrases.selected(estimate)}"
        text = f"{self._amount(estimate.value or 0)} in {trials} ({spread})"
        other = estimate.cautious.value if estimate.cautious else None
        return text if other is None else f"{text}, or {self._amount(other)} {phrases.AS_FAILURES}"

    def _amount(self, value: float) -> str:
        return phrases.percent(value)


class MeasuredNumber(Measured):
    """For a number in its own units."""

    def by_task(self) -> Table:
        results, rows, every = self.results, [], list[Estimate]()
        for task, cells in results.by_task.items():
            estimates = {name: cell[self.measure.name] for name, cell in cells.items()}
            entries = {name: self.entry(estimates, name, c.tally) for name, c in cells.items()}
            rows.append((model.task(task), entries))
            every += estimates.values()
        title = f"{self.measure.title} by task"
        return model.by_policy(results, title, basis(results, every, "cell"), "Task", rows)

    def entry(self, estimates: Mapping[str, Estimate], policy: str, tally: Tally) -> Entry:
        estimate, digits = estimates[policy], Digits.of(estimates.values())
        caveat = model.score(replace(estimate, value=None, cautious=None), tally).caveat
        if estimate.value is None:
            return Entry(phrases.NOTHING, detail=digits.cautious(estimate), caveat=caveat)
        spread = ["no interval"]
        if interval := ends(estimate):
            spread = ["[{}, {}]".format(*map(digits.amount, interval)), phrases.selected(estimate)]
        detail = phrases.lines(*spread, digits.cautious(estimate))
        return Entry(digits.amount(estimate.value), detail=detail, caveat=caveat)

    def panel(self, title: str) -> Panel:
        points = []
        for name, drawn in zip(self.results.ranked, super().panel(title).points, strict=True):
            each = self.overall[name]
            note = self._amount(each.value or 0) + coverage(self.results, name, each)
            points.append(replace(drawn, note=note) if drawn and ends(each) else None)
        return Panel(title, points, own_units=True)

    def _amount(self, value: float) -> str:
        return Digits.of(self.overall.values()).amount(value)


def measured(results: Results, name: str) -> Measured:
    measure = results.trials.measures[name]
    return (MeasuredNumber if isinstance(measure, Number) else Measured)(results, measure)


def overall(results: Results, shown: Mapping[str, Measured], title: str, caption: str) -> Table:
    """A row for each policy, and a column for each heading of `shown`. The first stands out."""
    rows = []
    for name in results.ranked:
        tally = results.policies[name].overall.tally
        first, *others = (each.entry(each.overall, name, tally) for each in shown.values())
        rows.append([model.policy(results, name), replace(first, strong=True), *others])
    header = [Entry("Policy"), *model.headings(*shown)]
    return Table(f"{title} {phrases.place(results.pool)}", caption, header, rows)


def figure(
    results: Results, shown: Mapping[str, Measured], name: str, axis: str, description: str
) -> Picture | None:
    """A panel for each heading of `shown`. None if nothing has an interval."""
    every = [estimate for each in shown.values() for estimate in each.overall.values()]
    if not any(map(ends, every)):
        return None
    rows = [short_names(results)[policy] for policy in results.ranked]
    note = footnote(results, phrases.basis(every, results.alpha, "point"))
    drawn = [each.panel(title) for title, each in shown.items()]
    return panels(rows, drawn, axis, note).picture(name, description)


def basis(results: Results, every: list[Estimate], each: str = "policy") -> str:
    words = phrases.basis(every, results.alpha, each)
    if any(e.scenes and not _enough(e) and ends(e) is None for e in every):
        words += f" Fewer than {LEAST_SCENES} {results.pool.unit}s get no interval and no test."
    return words


def _enough(estimate: Estimate) -> bool:
    return estimate.scenes >= LEAST_SCENES
