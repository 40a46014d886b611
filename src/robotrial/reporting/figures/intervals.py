"""The figures that are rows of estimates."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from robotrial.analysis.cells import Cell
from robotrial.analysis.inference import Claim
from robotrial.analysis.results import Results
from robotrial.designs.wordings.analysis import Ablation, Effect
from robotrial.reporting import palette
from robotrial.reporting.figures.panels import Panel, Point, panels
from robotrial.reporting.figures.sheet import MOST_ROWS, Picture, shortened
from robotrial.reporting.folder import WORDING_FIGURES
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.claims import unlike_mix
from robotrial.reporting.tables.success import ONE_SCENE, suite_name
from robotrial.statistics import Estimate
from robotrial.study.tasks.task import Task

_MOST_PANELS = 11


def success(results: Results) -> Picture:
    parts: dict[str, dict[str, Cell]] = {}
    if 1 < len(results.by_task) <= _MOST_PANELS:
        parts = {_bare(results.pool.tasks[task]): cells for task, cells in results.by_task.items()}
        parts = parts if len(parts) == len(results.by_task) else results.by_task
    elif 1 < len(results.by_suite) <= _MOST_PANELS:
        parts = {suite_name(suite): cells for suite, cells in results.by_suite.items()}
    whole = "All tasks" if len(results.by_task) > 1 else next(iter(results.by_task))
    parts = {whole: {name: each.overall for name, each in results.policies.items()}} | parts
    shown = {t: {name: cell.success for name, cell in c.items()} for t, c in parts.items()}
    return by_policy(results, "success", shown, "Success (%)", unlike_mix(results))


def _bare(task: Task) -> str:
    """Without its suite, unless a number would be all that was left."""
    name = task.name.removeprefix(f"{task.suite}/")
    return task.name if name.isdecimal() else name


def difference_point(claim: Claim, alpha: float) -> Point:
    return Point(
        claim.comparison.difference,
        claim.comparison.interval,
        palette.COLOURS[0] if claim.separated else palette.MUTED,
        note=phrases.adjusted_p(claim, alpha),
        filled=claim.separated,
    )


def differences(results: Results) -> Picture | None:
    claims = [claim for claim in results.comparisons if claim.comparison.difference is not None]
    if not claims:
        return None
    shown = claims[:MOST_ROWS]
    points = [difference_point(claim, results.alpha) for claim in shown]
    rows = [f"{shortened(claim.a, 18)} − {shortened(claim.b, 18)}" for claim in shown]
    note = f"Filled: separated. Open: not separated. {phrases.tests(claims, results.alpha)}"
    if len(shown) < len(claims):
        note += f" The first {len(shown)} of {len(claims)} pairs."
    panel = Panel("Difference in success", points)
    sheet = panels(rows, [panel], "Percentage points", footnote(results, note), signed=True)
    return sheet.picture("differences", "Differences in success, with their intervals")


def wordings(results: Results) -> Iterator[Picture]:
    """One for each task with labelled wordings."""
    for name, ablation in zip(WORDING_FIGURES, results.ablations, strict=False):
        yield _wordings(results, ablation, name)


def _wordings(results: Results, ablation: Ablation, name: str) -> Picture:
    effects = dict(list(ablation.by_wording.items())[:MOST_ROWS])
    shown = [
        Panel(policy, [_effect(results, policy, by.get(policy)) for by in effects.values()])
        for policy in results.policies
    ]
    every = [effect for by_policy in effects.values() for effect in by_policy.values()]
    tests = [phrases.test_name(effect.claim.comparison) for effect in every if effect.claim]
    note = [
        f"Task {ablation.task.name}. Open: not separated from the plain wording, which is first.",
        phrases.basis((effect.cell.success for effect in every), results.alpha, "point"),
        f"Test: {phrases.listed(dict.fromkeys(tests))}, with Holm's correction.",
        ONE_SCENE if ablation.one_scene else "",
    ]
    rows = [shortened(label, 24) for label in effects]
    sheet = panels(rows, shown, "Success (%)", footnote(results, " ".join(note)))
    return sheet.picture(name, f"Success by wording on {ablation.task.name}, for each policy")


def _effect(results: Results, policy: str, effect: Effect | None) -> Point | None:
    if effect is None:
        return None
    drawn = point(results, policy, effect.cell.success)
    return replace(drawn, filled=effect.claim is None or effect.claim.separated)


def by_policy(
    results: Results,
    name: str,
    shown: Mapping[str, Mapping[str, Estimate]],
    axis: str,
    more: str = "",
) -> Picture:
    policies = results.ranked
    drawn = [
        Panel(title, [point(results, p, by[p]) if p in by else None for p in policies])
        for title, by in shown.items()
    ]
    basis = phrases.basis((e for by in shown.values() for e in by.values()), results.alpha, "point")
    rows = [shortened(policy, 24) for policy in policies]
    sheet = panels(rows, drawn, axis, footnote(results, f"{basis} {more}"))
    return sheet.picture(name, f"{axis} for each policy: {phrases.listed(shown)}")


def point(results: Results, policy: str, estimate: Estimate) -> Point:
    if estimate.value is None:
        note = phrases.NOTHING
    else:
        note = f"{estimate.value:.0%}" if estimate.successes is None else phrases.fraction(estimate)
    colour, marker = (pick(results.policies)[policy] for pick in (palette.colours, palette.markers))
    return Point(estimate.value, estimate.interval, colour, marker, note)


def footnote(results: Results, text: str, averaged: bool = True) -> str:
    """A figure travels alone, so it says for itself what must not be mistaken."""
    pool = results.pool
    parts = [text.strip(), f"Trials {phrases.place(pool)}."]
    marked: dict[str, list[str]] = {}
    for name in pool.policies:
        marked.setdefault(phrases.mark(pool, name, averaged), []).append(shortened(name))
    parts += [f"{m.capitalize()}: {phrases.listed(names)}." for m, names in marked.items() if m]
    voided = [
        f"{shortened(name)} {phrases.fraction(each.cautious)}"
        for name, each in results.policies.items()
        if each.overall.success.cautious
    ]
    if voided:
        parts.append(f"Overall success {phrases.AS_FAILURES}: {phrases.listed(voided)}.")
    if rest := phrases.outstanding(results.tally):
        parts.append(f"Left out: {rest}.")
    return " ".join(parts)
