"""Comparisons of policies, a row for each claim."""

import math
from collections.abc import Callable, Sequence

from robotrial.analysis.inference import Claim
from robotrial.analysis.results import Results
from robotrial.measures.safety.harms import unmeasured
from robotrial.programs.report.prose import agents
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import disagreement, incomparable
from robotrial.reporting.tables.model import Entry, Table, difference, words
from robotrial.statistics import Comparison

OUTCOMES = {
    "goal_recall": "goal recall",
    "progression": "progression",
    "retained": "retained success",
    "safety": "Safety",
    "sbu": "SBU",
    "vsi": "VSI",
}
_LOWER_IS_BETTER = {"SBU", "VSI"}
_HARMS = {"Safety", *_LOWER_IS_BETTER}
_MOST_ROWS = 200

Spell = Callable[[float], str]
"""Gives a difference with its sign."""


def differences(
    results: Results,
    claims: Sequence[Claim],
    outcome: str = "success",
    qualifier: str = "",
    spell: Spell | None = None,
) -> Table:
    """`spell` is for an outcome in the host's own units."""
    unit = results.pool.unit
    scale = "in the host's units" if spell else "in percentage points"
    if outcome == "VSI":
        scale, spell = "on the index's scale, 0 to 1", _of_index
    caption = [f"Differences are {scale}.", phrases.tests(claims, results.alpha)]
    caption += [f"The family has {phrases.count(len(claims), 'comparison')}.", disagreement(claims)]
    if rest := phrases.outstanding(results.tally):
        caption.append(f"Trials left out: {rest}.")
    if outcome in _LOWER_IS_BETTER:
        caption.append(f"Lower is better, so a {unit} is won by the policy with less.")
    rows = results.pool.rows if outcome in _HARMS else ()
    if unknown := sum(unmeasured(row, results.scoring) for row in rows):
        caption.append(f"Left out for an unknown spec: {phrases.count(unknown, 'trial')}.")
    caption += dict.fromkeys(claim.comparison.warning or "" for claim in claims)
    caption.append(agents(results))
    if len(claims) > _MOST_ROWS:
        claims = sorted(claims, key=lambda claim: claim.p_adjusted)[:_MOST_ROWS]
        caption.append(f"These {_MOST_ROWS} have the smallest p; summary.json has them all.")
    return Table(
        f"Differences in {outcome}{qualifier}",
        " ".join(filter(None, caption)),
        words("Comparison", "Conclusion", "Difference", "Adjusted p", f"{unit.capitalize()}s"),
        [_row(claim, results.alpha, outcome, spell) for claim in claims],
        labels=2,
    )


def _of_index(value: float) -> str:
    return f"{value:+.3f}".replace("-", "−") if value else "0.000"


def _spelt(comparison: Comparison, spell: Spell) -> Entry:
    interval = "no interval"
    if all(map(math.isfinite, comparison.interval)):
        interval = "[{}, {}]".format(*map(spell, comparison.interval))
    detail = phrases.lines(interval, phrases.cautious_difference(comparison, spell))
    return Entry(spell(comparison.difference or 0), detail=detail)


def _row(claim: Claim, alpha: float, outcome: str, spell: Spell | None) -> list[Entry]:
    comparison, sense = claim.comparison, -1 if outcome in _LOWER_IS_BETTER else 1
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
        _spelt(comparison, spell) if spell else difference(comparison),
        Entry(
            phrases.p_value(claim.p_adjusted, alpha),
            detail=f"raw {phrases.p_value(comparison.p_value, alpha)}",
        ),
        Entry(scenes, detail=tally, caveat=f"{lacking} missing" if missing else ""),
    ]
