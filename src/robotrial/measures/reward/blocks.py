"""Reward's tables and figure, and its section of the page."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from robotrial.analysis.accounting import Tally
from robotrial.analysis.results import Results
from robotrial.measures.reward import prose
from robotrial.measures.reward.analysis import KINDS, Reward
from robotrial.measures.reward.prose import NOUNS, Digits
from robotrial.reporting.figures.intervals import footnote, point
from robotrial.reporting.figures.panels import Panel, Point, panels
from robotrial.reporting.figures.sheet import Picture, shortened
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables import model
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.model import Entry, Table
from robotrial.statistics import Estimate
from robotrial.statistics.scale import LEAST_SCENES


def section(results: Results, pictures: Mapping[str, Picture]) -> Iterator[Table | Picture | None]:
    if found := results.reward:
        first, *others = tables(results)
        yield from (first, pictures.get("reward"), *others)
        if len(found.by_task) > 1:
            yield _by_task(results, found)


def tables(results: Results) -> Iterator[Table]:
    """Those for a paper."""
    if found := results.reward:
        yield _overall(results, found)
        if found.claims:
            spell = Digits.of(found.overall[found.compared]).signed
            yield differences(results, found.claims, NOUNS[found.compared], spell=spell)


def _titles(found: Reward) -> dict[str, str]:
    """By kind, with the compared one first."""
    kinds = sorted(KINDS, key=lambda kind: kind != found.compared)
    return {k: NOUNS[k].capitalize() + " (compared)" * (k == found.compared) for k in kinds}


def _overall(results: Results, found: Reward) -> Table:
    titles = _titles(found)
    digits = {kind: Digits.of(found.overall[kind]) for kind in titles}
    rows = []
    for name in results.ranked:
        tally = results.policies[name].overall.tally
        first, second = (_entry(found.overall[kind][name], digits[kind], tally) for kind in titles)
        rows.append([model.policy(results, name), replace(first, strong=True), second])
    every = [each for estimates in found.overall.values() for each in estimates.values()]
    caption = [f"Means over {results.pool.unit}s.", prose.meaning(found)]
    caption.append(_basis(results, every))
    if cut := sum(found.cut_short.values()):
        caption.append(f"In a trial that was cut short ({cut:,} in all), {prose.CHARGE}.")
    if len(found.by_task) > 1:
        caption.append("Tasks with larger rewards weigh more.")
    header = model.words("Policy", *titles.values())
    return Table(f"Reward {phrases.place(results.pool)}", " ".join(caption), header, rows)


def _by_task(results: Results, found: Reward) -> Table:
    rows, every = [], list[Estimate]()
    for task, kinds in found.by_task.items():
        estimates, cells = kinds[found.compared], results.by_task[task]
        digits = Digits.of(estimates)
        entries = (
            _entry(estimates[name], digits, cells[name].tally)
            if name in cells
            else Entry(phrases.NOTHING, detail="not planned")
            for name in results.policies
        )
        rows.append([Entry(task), *entries])
        every += estimates.values()
    title = f"{NOUNS[found.compared].capitalize()} by task"
    header = [Entry("Task"), *model.policy_columns(results)]
    return Table(title, _basis(results, every, "cell"), header, rows)


def _basis(results: Results, every: list[Estimate], *each: str) -> str:
    words = phrases.basis(every, results.alpha, *each)
    if any(0 < estimate.scenes < LEAST_SCENES for estimate in every):
        words += f" Fewer than {LEAST_SCENES} {results.pool.unit}s get no interval and no test."
    return words


def _entry(estimate: Estimate, digits: Digits, tally: Tally) -> Entry:
    caveat = model.score(replace(estimate, value=None), tally).caveat
    if estimate.value is None:
        return Entry(phrases.NOTHING, detail=prose.cautious(estimate, digits), caveat=caveat)
    spread = ["no interval"]
    if prose.bounded(estimate.interval):
        spread = ["[{}, {}]".format(*map(digits.amount, estimate.interval))]
        spread.append(phrases.selected(estimate))
    detail = phrases.lines(*spread, prose.cautious(estimate, digits))
    return Entry(digits.amount(estimate.value), detail=detail, caveat=caveat)


def figure(results: Results) -> Picture | None:
    if (found := results.reward) is None:
        return None
    every = [each for estimates in found.overall.values() for each in estimates.values()]
    if not any(prose.bounded(each.interval) for each in every):
        return None
    shown = [
        Panel(title, list(_points(results, found.overall[kind])), own_units=True)
        for kind, title in _titles(found).items()
    ]
    rows = [shortened(policy, 24) for policy in results.ranked]
    note = footnote(results, phrases.basis(every, results.alpha, "point"))
    sheet = panels(rows, shown, f"Mean over {results.pool.unit}s, in the host's units", note)
    return sheet.picture("reward", "Mean largest and summed reward for each policy")


def _points(results: Results, estimates: Mapping[str, Estimate]) -> Iterator[Point | None]:
    digits = Digits.of(estimates)
    for name in results.ranked:
        if (each := estimates[name]).value is not None and prose.bounded(each.interval):
            yield replace(point(results, name, each), note=digits.amount(each.value))
        else:
            yield None
