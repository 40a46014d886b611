"""The factors' tables."""

from collections.abc import Sequence
from dataclasses import replace

from robotrial.analysis.cells import Cell
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import Number, TrialMeasure
from robotrial.analysis.results import Results
from robotrial.designs.factors.effects import PLAIN, Effects, loss
from robotrial.designs.factors.keys import Change, label
from robotrial.reporting.linked import Filter
from robotrial.reporting.measured import basis, measured
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import disagreement
from robotrial.reporting.tables import model
from robotrial.reporting.tables.differences import claim_row, spelling
from robotrial.reporting.tables.model import Entry, Table

_MOST_ROWS = 200


def by_level(
    results: Results, effects: Effects, measure: TrialMeasure, brief: bool = False
) -> Table:
    """If `brief`, a cell gives its effect's conclusion alone."""
    claims, policies = effects.claims[measure], results.ranked
    scale, spell = spelling(results, measure)
    plain = {name: each for name in policies if (each := effects.plain(name, *effects.changes))}
    estimates = [each[measure.name] for each in (*plain.values(), *effects.cells.values())]

    def figure(each: Cell) -> Entry:
        estimate = each[measure.name]
        if isinstance(measure, Number):
            shown = measured(results, measure.name)
            return shown.entry(shown.overall | {"": estimate}, "", each.tally)
        return replace(model.rate(estimate, each.tally), shade=estimate.value)

    def rate(name: str, each: Cell) -> Entry:
        tasks = list(dict.fromkeys(row.task for row in each.rows))
        picked = {"task": tasks} if len(tasks) < len(results.pool.tasks) else {}
        trials: Filter = {"policy": name, "condition": effects.conditions(each.rows), **picked}
        return replace(figure(each), trials=trials)

    def base(change: Change, name: str) -> str:
        """A level may have met only some of the first row's tasks, scenes or wordings."""
        fewer = len(effects.sides[change, name].plain) < len(plain[name].rows)
        if not (fewer and (own := effects.plain(name, change))):
            return ""
        return f"its own plain trials: {figure(own).text}"

    def effect(claim: Claim) -> list[str]:
        if claim.comparison.difference is None:
            return []
        verdict = ("worse" if loss(measure, claim) > 0 else "better") * claim.separated
        if brief:
            return [f"{verdict} than plain" if verdict else "not separated from plain"]
        change = model.difference(claim.comparison, spell)
        p_value = phrases.adjusted_p(claim, results.alpha).removeprefix("adjusted ")
        return [f"Δ {change.text}", change.detail, p_value, verdict]

    rows = [
        [Entry(PLAIN), *(rate(n, plain[n]) if n in plain else model.UNPLANNED for n in policies)]
    ]
    for change in effects.changes:
        rows.append([Entry(label(change))])
        for case in ((change, policy) for policy in policies):
            if case not in claims:
                rows[-1].append(model.UNPLANNED)
                continue
            entry = rate(case[1], effects.cells[case])
            detail = phrases.lines(entry.detail, base(*case), *effect(claims[case]))
            entry = replace(entry, detail=detail, strong=claims[case].separated)
            caveats = entry.caveat, "may not have seen it" * (case in effects.untested)
            rows[-1].append(replace(entry, caveat=", ".join(filter(None, caveats))))
    caption = [
        basis(results, estimates, "cell"),
        f"Δ is the difference {scale} from the policy's plain trials of the same tasks and "
        "wordings, and p is adjusted over the whole table. Those that the test separates say worse "
        "or better.",
        *_methods(list(claims.values()), results.alpha),
    ]
    header = [Entry("Level"), *(model.plain_policy(results, name) for name in policies)]
    return Table(f"{measure.title} by factor", " ".join(filter(None, caption)), header, rows)


def interactions(results: Results, effects: Effects, measure: TrialMeasure) -> Table | None:
    if not (claims := effects.interactions[measure]):
        return None
    scale, spell = spelling(results, measure)
    caption = [
        f"Each difference is the first policy's Δ in {measure.noun} less the second's, {scale}. "
        "A policy whose plain trials do worse has less to lose.",
        *_methods(claims, results.alpha),
    ]
    if len(claims) > _MOST_ROWS:
        claims = tuple(sorted(claims, key=lambda claim: claim.p_adjusted)[:_MOST_ROWS])
        caption.append(f"These {_MOST_ROWS} have the smallest p; summary.json has them all.")
    rows = [claim_row(claim, results.alpha, measure.harm, spell) for claim in claims]
    for row, claim in zip(rows, claims, strict=True):
        if claim.separated:
            row[1] = replace(row[1], text="{} {} more".format(*effects.who_more(measure, claim)))
    header = model.words("Comparison", "Conclusion", "Difference", "Adjusted p", "Scenes")
    title = f"Whether one policy loses more in {measure.noun} than another"
    return Table(title, " ".join(filter(None, caption)), header, rows, labels=2)


def _methods(claims: Sequence[Claim], alpha: float) -> list[str]:
    mixed = (
        "Where a level met the tasks in other proportions than the plain trials, they are compared "
        "task by task, and so Δ is not the gap between the two rates."
    ) * any(claim.comparison.stratified_by for claim in claims)
    return [phrases.tests(claims, alpha), disagreement(claims), mixed]
