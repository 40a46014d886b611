"""The figures that are rows of estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from robotrial.analysis.cells import PRIMARY, Cell
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import Number, TrialMeasure, bounded
from robotrial.analysis.results import Results
from robotrial.reporting import palette
from robotrial.reporting.figures.panels import Panel, Point, panels
from robotrial.reporting.figures.sheet import MOST_ROWS, Picture, Sheet
from robotrial.reporting.labels import explained, short, short_names, short_tasks
from robotrial.reporting.part import mark
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.cautions import unlike_mix
from robotrial.reporting.tables.success import suite_name
from robotrial.statistics import Estimate
from robotrial.study.tasks.task import Task

_MOST_PANELS = 11
_MOST_POINTS, _MOST_PAIRS = 66, 36
"""More would not fit on a page."""
_LEVEL_CHARACTERS = 24


def success(results: Results) -> Picture:
    parts: dict[str, dict[str, Cell]] = {}
    most = min(_MOST_PANELS, _MOST_POINTS // len(results.policies))
    if 1 < len(results.by_task) <= most:
        parts = {_bare(results.pool.tasks[task]): cells for task, cells in results.by_task.items()}
        labels = short_tasks(results)
        if len(parts) < len(labels) or explained(labels):
            parts = {labels[task]: cells for task, cells in results.by_task.items()}
    elif 1 < len(results.by_suite) <= most:
        parts = {suite_name(suite): cells for suite, cells in results.by_suite.items()}
    whole = "All tasks" if len(results.by_task) > 1 else next(iter(results.by_task))
    parts = {whole: {name: each.overall for name, each in results.policies.items()}} | parts
    shown = {t: {name: cell.success for name, cell in c.items()} for t, c in parts.items()}
    return by_policy(results, "success", shown, "Success (%)", unlike_mix(results))


def _bare(task: Task) -> str:
    """Without its suite, unless a number would be all that was left."""
    name = task.name.removeprefix(f"{task.suite}/")
    return task.name if name.isdecimal() else name


def differences(results: Results) -> Picture | None:
    claims = [claim for claim in results.comparisons if claim.comparison.difference is not None]
    if not (claims := [claim for claim in claims if bounded(claim.comparison.interval)]):
        return None
    place = {name: at for at, name in enumerate(results.ranked)}
    claims = [c if place[c.a] < place[c.b] else _turned(c) for c in claims]
    claims.sort(key=lambda claim: (place[claim.a], place[claim.b]))
    most = len(claims)
    if most > _MOST_PAIRS:
        most = sum(claim.a == claims[0].a for claim in claims)
    sheet = by_claim(results, claims, results.outcome, most)
    description = f"Differences in {results.outcome.noun}, with their intervals"
    return sheet.picture("differences", description)


def _turned(claim: Claim) -> Claim:
    """As b less a, in all that is drawn of it."""
    found = claim.comparison
    low, high = found.interval
    turned = replace(found, difference=-(found.difference or 0), interval=(-high, -low))
    return replace(claim, a=claim.b, b=claim.a, comparison=turned)


def by_claim(
    results: Results,
    claims: Sequence[Claim],
    measure: TrialMeasure = PRIMARY,
    most: int = MOST_ROWS,
) -> Sheet:
    """A row for each difference."""
    shown, rows, points = claims[:most], [], []
    sides = short((name for claim in shown for name in (claim.a, claim.b)), _LEVEL_CHARACTERS)
    label = sides | short_names(results)
    for claim in shown:
        within = f"{label.get(claim.within, claim.within)}: " if claim.within else ""
        rows.append(f"{within}{label[claim.a]} − {label[claim.b]}")
        found, p = claim.comparison, phrases.adjusted_p(claim, results.alpha)
        colour = palette.COLOURS[0] if claim.separated else palette.MUTED
        points.append(Point(found.difference, found.interval, colour, "o", p, claim.separated))
    note = f"Filled: separated. Open: not separated. {phrases.tests(claims, results.alpha)}"
    if len(shown) < len(claims):
        note += f" The first {len(shown)} of {len(claims)} pairs; the table has the rest."
    axis = f"In {measure.unit or 'its own units'}" if isinstance(measure, Number) else ""
    title = f"Difference in {measure.noun}{' (less is better)' * measure.harm}"
    panel = Panel(title, points, own_units=bool(axis))
    return panels(rows, [panel], axis or "Percentage points", footnote(results, note), signed=True)


def by_level(
    results: Results,
    points: Sequence[tuple[str, Mapping[str, Point]]],
    note: str,
    averaged: bool = True,
) -> Sheet:
    """Success, with a panel for each policy. `points` has a row for each level, by policy."""
    label, levels = short_names(results), short((level for level, _ in points), _LEVEL_CHARACTERS)
    shown = [Panel(label[name], [by.get(name) for _, by in points]) for name in results.ranked]
    rows = [levels[level] for level, _ in points]
    return panels(rows, shown, "Success (%)", footnote(results, note, averaged))


def by_policy(
    results: Results,
    name: str,
    shown: Mapping[str, Mapping[str, Estimate]],
    axis: str,
    more: str = "",
    whole: bool = False,
) -> Picture:
    """`whole` says that each estimate stands for all of its policy's trials."""
    policies, draw = results.ranked, overall_point if whole else point
    drawn = [
        Panel(title, [draw(results, p, by[p]) if p in by else None for p in policies])
        for title, by in shown.items()
    ]
    basis = phrases.basis((e for by in shown.values() for e in by.values()), results.alpha, "point")
    rows = [short_names(results)[policy] for policy in policies]
    sheet = panels(rows, drawn, axis, footnote(results, f"{basis} {more}"))
    return sheet.picture(name, f"{axis} for each policy: {phrases.listed(shown)}")


def point(results: Results, policy: str, estimate: Estimate) -> Point:
    if estimate.value is None:
        note = phrases.NOTHING
    elif phrases.reweighted(estimate):
        note = f"{estimate.value:.0%} by {estimate.unit}"
    else:
        note = f"{estimate.value:.0%}" if estimate.successes is None else phrases.fraction(estimate)
    colour, marker = (pick(results.policies)[policy] for pick in (palette.colours, palette.markers))
    return Point(estimate.value, estimate.interval, colour, marker, note)


def coverage(results: Results, policy: str, estimate: Estimate) -> str:
    """To follow a figure that stands for all of a policy's scored trials, if it covers fewer."""
    tally = results.policies[policy].overall.tally
    scored = tally.scored - tally.controls
    return (
        f", in {estimate.rollouts:,} of {scored:,} trials" if 0 < estimate.rollouts < scored else ""
    )


def overall_point(results: Results, policy: str, estimate: Estimate) -> Point:
    drawn = point(results, policy, estimate)
    return replace(drawn, note=drawn.note + coverage(results, policy, estimate))


def footnote(results: Results, text: str, averaged: bool = True) -> str:
    """A figure travels alone, so it says for itself what must not be mistaken."""
    pool, label = results.pool, short_names(results)
    parts = [text.strip(), f"Trials {phrases.place(pool)}.", explained(label)]
    marked: dict[str, list[str]] = {}
    for name in pool.policies:
        marked.setdefault(mark(results, name, averaged), []).append(label[name])
    parts += [
        f"{m.capitalize()}: {phrases.listed(names, len(names))}."
        for m, names in marked.items()
        if m
    ]
    voided = [
        f"{label[name]} {phrases.fraction(each.cautious)}"
        for name, each in results.policies.items()
        if each.overall.success.cautious
    ]
    if voided:
        parts.append(f"Overall success {phrases.AS_FAILURES}: {phrases.listed(voided)}.")
    if rest := phrases.outstanding(results.tally):
        parts.append(f"Left out: {rest}.")
    return " ".join(filter(None, parts))
