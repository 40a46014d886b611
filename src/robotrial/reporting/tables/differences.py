"""Comparisons of policies, a row for each claim."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from robotrial.analysis.cells import PRIMARY
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import Number, TrialMeasure
from robotrial.analysis.results import Results
from robotrial.reporting.part import help_caption
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import disagreement, incomparable
from robotrial.reporting.prose.phrases import Digits
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, difference, words

_MOST_ROWS = 200


def differences(
    results: Results, claims: Sequence[Claim], measure: TrialMeasure = PRIMARY, qualifier: str = ""
) -> Table:
    unit, (scale, spell) = results.pool.unit, spelling(results, measure)
    caption = [f"Differences are {scale}.", phrases.tests(claims, results.alpha)]
    caption += [f"The family has {phrases.count(len(claims), 'comparison')}.", disagreement(claims)]
    if rest := phrases.outstanding(results.tally):
        caption.append(f"Trials left out: {rest}.")
    if measure.harm:
        caption.append(f"Lower is better, so a {unit} is won by the policy with less.")
    caption.append(measure.remark(results.trials) if measure.remark else "")
    caption += dict.fromkeys(claim.comparison.warning or "" for claim in claims)
    caption.append(help_caption(results))
    if len(claims) > _MOST_ROWS:
        claims = sorted(claims, key=lambda claim: claim.p_adjusted)[:_MOST_ROWS]
        caption.append(f"These {_MOST_ROWS} have the smallest p; summary.json has them all.")
    return Table(
        f"Differences in {measure.noun}{qualifier}",
        " ".join(filter(None, caption)),
        words("Comparison", "Conclusion", "Difference", "Adjusted p", f"{unit.capitalize()}s"),
        [_row(results, claim, measure, spell) for claim in claims],
        labels=2,
    )


def _row(
    results: Results, claim: Claim, measure: TrialMeasure, spell: phrases.Spell
) -> list[Entry]:
    *entries, scenes = claim_row(claim, results.alpha, measure.harm, spell)
    if measure is PRIMARY and claim.comparison.pairs and {claim.a, claim.b} <= {*results.policies}:
        task = {"task": claim.within} if claim.within else {}
        scenes = replace(scenes, trials=_lost(claim.lower, claim.higher) | task)
    return [*entries, scenes]


def _lost(loser: str, winner: str) -> dict[str, str]:
    return {"policy": loser, "outcome": "failure", "rival": winner}


def who_beats_whom(results: Results) -> Table | None:
    """Every pair at a glance, where there are too many to read one by one."""
    outcome = results.outcome
    claims = [claim for claim in results.comparisons if claim.comparison.difference is not None]
    if len(claims) <= phrases.MOST_SPELT_OUT:
        return None
    scale, spell = spelling(results, outcome)
    cells = {
        a: {b: Entry(phrases.NOTHING * (a != b)) for b in results.ranked} for a in results.ranked
    }
    for claim in claims:
        for a, b, sign in ((claim.a, claim.b, 1), (claim.b, claim.a, -1)):
            wins = (claim.higher == a) != outcome.harm
            cells[a][b] = Entry(
                spell(sign * (claim.comparison.difference or 0)),
                detail=("beats" if wins else "loses") if claim.separated else "",
                strong=claim.separated,
                shade=0.8 if wins and claim.separated else None,
                trials=_lost(b, a) if claim.comparison.paired else {"policy": a},
            )
    caption = (
        f"The row's {outcome.noun} less the column's, {scale}. A pair with no word under it is not "
        "separated, and a dash was not compared. A cell leads to the scenes where the row's policy "
        "succeeded and the column's failed."
    )
    rows = [(model.policy(results, name), by) for name, by in cells.items()]
    return model.by_policy(results, "Who beats whom", caption, "Policy", rows)


def spelling(results: Results, measure: TrialMeasure) -> tuple[str, phrases.Spell]:
    """The scale of its differences, in words, and how to write one."""
    if isinstance(measure, Number):
        digits = Digits.of(each.overall[measure.name] for each in results.policies.values())
        return f"in {measure.unit or 'its own units'}", digits.signed
    if measure.index:
        return "on the index's scale, 0 to 1", partial(phrases.signed, decimals=3)
    return "in percentage points", phrases.points


def claim_row(claim: Claim, alpha: float, harm: bool, spell: phrases.Spell) -> list[Entry]:
    comparison, sense = claim.comparison, -1 if harm else 1
    pair = Entry(f"{claim.a} − {claim.b}", detail=claim.within or "")
    if comparison.difference is None:
        reason = (
            f"no {comparison.stratified_by} in common" if incomparable(claim) else "no data yet"
        )
        return [pair, *words(reason, *[phrases.NOTHING] * 3)]
    better, worse = (claim.higher, claim.lower)[::sense]
    conclusion = f"{better} beats {worse}" if claim.separated else "not separated"
    if comparison.paired:
        scenes = phrases.count(comparison.pairs, "pair")
        tally = "{} won, {} lost".format(*(comparison.wins, comparison.losses)[::sense])
    else:
        scenes, tally = "{:,} and {:,}".format(*comparison.scenes), "unpaired"
    missing = comparison.missing_a + comparison.missing_b
    lacking = f"{missing:,}" if comparison.unit == "scene" else phrases.count(missing, "scene")
    return [
        pair,
        Entry(conclusion, strong=claim.separated),
        difference(comparison, spell),
        Entry(
            phrases.p_value(claim.p_adjusted, alpha),
            detail=f"raw {phrases.p_value(comparison.p_value, alpha)}",
        ),
        Entry(scenes, detail=tally, caveat=f"{lacking} missing" if missing else ""),
    ]
