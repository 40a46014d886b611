"""Numbers in words, spelt the same way everywhere."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from robotrial.analysis.accounting import Tally
from robotrial.analysis.inference import Claim
from robotrial.analysis.pool import Pool
from robotrial.statistics import Comparison, Estimate
from robotrial.store.records import Verdict
from robotrial.study.plan import RECORDED

Spell = Callable[[float], str]
"""Gives a number in words, and a difference with its sign."""
NOTHING = "–"
AS_FAILURES = "with voids as failures"
VOID = "A void is an attempt that was cut short, as by an outage or a retake, and is run again."
MOST_SPELT_OUT = 3
"""Comparisons that each get a sentence. More are summed up."""
_MOST_LISTED = 8
_MOST_FURTHER_DIGITS = 9


def hundredths(value: float) -> str:
    """Only all is 100.0, and only none is 0.0."""
    if 0 < value < 0.0005:
        return "<0.1"
    return ">99.9" if 0.9995 <= value < 1 else f"{100 * value:.1f}"


def percent(value: float) -> str:
    return f"{hundredths(value)}%"


def signed(value: float, decimals: int) -> str:
    return f"{value:+.{decimals}f}".replace("-", "−") if value else f"{0:.{decimals}f}"


def points(value: float) -> str:
    """A difference in percentage points, with its sign."""
    return signed(100 * value, 1)


def quantity(value: float, unit: str = "") -> str:
    # Below a millionth there is only a solver's rounding.
    small = f"{Decimal(f'{round(value, 6) + 0.0:.4g}'):f}"
    number = f"{value:,.0f}" if abs(value) >= 1000 else small
    return f"{number}°" if unit == "deg" else f"{number} {unit}".strip()


def p_value(value: float, alpha: float) -> str:
    """With enough digits to show on which side of alpha it lies."""
    if value < min(0.001, alpha):
        return "<0.001" if alpha >= 0.001 else f"{value:.1e}"
    texts = (f"{value:.{digits}f}" for digits in range(3, 9))
    return next((text for text in texts if (float(text) <= alpha) == (value <= alpha)), repr(value))


def adjusted_p(claim: Claim, alpha: float) -> str:
    text = p_value(claim.p_adjusted, alpha)
    return f"adjusted p < {text[1:]}" if text.startswith("<") else f"adjusted p = {text}"


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):.6g}%"


def interval(ends: Iterable[float], alpha: float, spell: Spell) -> str:
    low, high = map(spell, ends)
    return f"{level(alpha)} interval {low} to {high}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = _MOST_LISTED) -> str:
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def fraction(estimate: Estimate) -> str:
    return f"{estimate.successes}/{estimate.rollouts}"


def rate(estimate: Estimate, alpha: float) -> str:
    """As in "16 of 20 trials (80.0%; 95% interval 58.4% to 91.9%)"."""
    weighing = f" averaged over {estimate.unit}s" if reweighted(estimate) else ""
    text = (
        f"{estimate.successes or 0:,} of {count(estimate.rollouts, 'trial')} "
        f"({percent(estimate.value or 0)}{weighing}; {interval(estimate.interval, alpha, percent)}"
        f"{f', widened as {selected(estimate)}' if estimate.selected_among else ''})"
    )
    return f"{text}, or {cautious(estimate)}" if estimate.cautious else text


def selected(estimate: Estimate) -> str:
    return f"selected from {estimate.selected_among}" if estimate.selected_among else ""


def cautious(estimate: Estimate) -> str:
    """As in "50.0% (10/20) with voids as failures", or nothing if that is no other figure."""
    if (other := estimate.cautious) is None or other.value is None:
        return ""
    count = "" if other.successes is None else f" ({fraction(other)})"
    return f"{percent(other.value)}{count} {AS_FAILURES}"


def cautious_difference(comparison: Comparison, spell: Spell = points) -> str:
    """As in "−5.0 with the leader's voids as failures", or nothing if it has none that matter."""
    other = comparison.cautious_difference
    return "" if other is None else f"{spell(other)} with the leader's voids as failures"


def lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def outstanding(tally: Tally) -> str:
    """The trials that have no score, or nothing if there are none."""
    parts = {"pending": tally.pending - tally.spared, "unscored": tally.unscored}
    parts["not run (early stop)"] = tally.spared
    return ", ".join(f"{number:,} {name}" for name, number in parts.items() if number)


def span(numbers: Iterable[int], noun: str) -> str:
    low, high = min(found := list(numbers)), max(found)
    return count(high, noun) if low == high else f"{low:,} to {count(high, noun)}"


def basis(estimates: Iterable[Estimate], alpha: float, each: str = "policy") -> str:
    """The methods and the counts behind some figures."""
    known = [estimate for estimate in estimates if estimate.value is not None]
    if not known:
        return "Nothing is scored yet."
    methods = listed(dict.fromkeys(estimate.method for estimate in known))
    scenes = span((estimate.scenes for estimate in known), known[0].unit)
    rollouts = span((estimate.rollouts for estimate in known), "rollout")
    text = f"{level(alpha)} intervals: {methods}. {scenes} and {rollouts} a {each}."
    if any(reweighted(estimate) for estimate in known):
        units = f"{known[0].unit.capitalize()}s"
        text += f" {units} count equally, so a rate differs from k/n where their repeats do."
    if any(estimate.selected_among for estimate in known):
        text += (
            " A figure selected from K policies as the most extreme probably overstates, so its "
            "interval is lengthened towards the others, to alpha / K."
        )
    return text


def reweighted(estimate: Estimate) -> bool:
    """Whether the rate is not its k/n, since scenes with unlike repeats count equally."""
    if estimate.successes is None or estimate.value is None:
        return False
    return abs(estimate.value - estimate.successes / estimate.rollouts) > 1e-9


def tests(claims: Iterable[Claim], alpha: float) -> str:
    """The methods and the counts behind some comparisons."""
    made = [claim.comparison for claim in claims if claim.comparison.difference is not None]
    if not made:
        return "Nothing can be compared yet."
    methods = listed(dict.fromkeys(each.method for each in made))
    scenes = span((number for each in made for number in each.scenes), made[0].unit)
    rollouts = span((number for each in made for number in each.rollouts), "rollout")
    return (
        f"Unadjusted {level(alpha)} intervals: {methods}. "
        f"Test: {listed(dict.fromkeys(map(test_name, made)))}, with Holm's correction. "
        f"{scenes} and {rollouts} a side.{survival(made)}"
        f" {spent(made, alpha)}".rstrip()
    )


def spent(made: Iterable[Comparison], alpha: float) -> str:
    """The true level, if one of them is an unplanned look."""
    if not (charged := [each for each in made if each.alpha_share < 1]):
        return ""
    share = charged[0].alpha_share
    if any(each.added_later for each in charged):
        return (
            "A policy was added when others could already be compared. Its pairs, like any "
            f"unplanned look, get an alpha of {share * alpha:.3g}, which the adjusted p allows for."
        )
    return (
        f"Unplanned looks share an alpha of {share * alpha:.3g}, which the adjusted p allows for; "
        "with the planned test, the chance of a false claim in a family is at most "
        f"{100 * (1 + share) * alpha:.3g}% over all looks."
    )


def survival(made: Iterable[Comparison]) -> str:
    """A further sentence, if voids bear on one of them."""
    if all(each.cautious_difference is None for each in made):
        return ""
    return " Each p and interval also covers the case in which the leader's voids are failures."


def conclusion(claim: Claim, alpha: float, spell: Spell = points, unit: str = " points") -> str:
    comparison = claim.comparison
    sign = 1 if claim.higher == claim.a else -1
    size = spell(abs(comparison.difference or 0)).lstrip("+") + unit
    if (other := comparison.cautious_difference) is not None:
        size += f", or {spell(sign * other)} with the voids of {claim.higher} as failures"
    evidence = (
        f"{interval(sorted(sign * end for end in comparison.interval), alpha, spell)}; "
        f"{adjusted_p(claim, alpha)}{'' if comparison.paired else '; unpaired'}"
        f"{f'; within {comparison.stratified_by}s' if comparison.stratified_by else ''}"
    )
    if claim.separated:
        return f"{claim.higher} beats {claim.lower} by {size} ({evidence})."
    return f"{claim.higher} and {claim.lower} are not separated (difference {size}; {evidence})."


def test_name(comparison: Comparison) -> str:
    return comparison.test if comparison.paired else f"{comparison.test} (unpaired)"


def excludes_zero(comparison: Comparison) -> bool:
    low, high = comparison.interval
    return low > 0 or high < 0


def recorded(pool: Pool) -> bool:
    """Whether the trials were run by a user's own script, under `robotrial record`."""
    return pool.runs[0].plan.host.type == RECORDED


def place(pool: Pool) -> str:
    """Where the trials took place, to follow a verb."""
    host = pool.runs[0].plan.host.type
    if recorded(pool):
        return "in simulation, recorded from a script"
    if pool.imported:
        whole = pool.from_counts.total() == len(pool.rows)
        return "from imported " + ("counts" if whole else "records")
    if pool.host.physical:
        return f"on a real rig ({host})"
    return "in simulation, on the twin" if host == "twin" else f"in simulation ({host})"


def counts(pool: Pool) -> Iterator[str]:
    if pool.from_counts:
        paired = any(row.scene for row in pool.rows if row.count_of)
        yield (
            f"{count(pool.from_counts.total(), 'trial')} of {listed(pool.from_counts)} came as "
            "counts of successes, not as single rollouts, so no order"
            f"{' or drift, and no pairing within a scene,' if paired else ', pairing or drift'} "
            "is claimed for them."
        )


def corrected_immediately(changed_success: Sequence[bool]) -> str:
    return (
        f"The operator corrected {count(len(changed_success), 'verdict')} straight after saving, "
        f"before any other attempt began; success changed in {sum(changed_success):,}."
    )


def rescored(reversals: Sequence[Verdict]) -> str:
    late = sum(verdict.after_unblinding for verdict in reversals)
    when = f", {late:,} after unblinding" if late else ""
    return f"A later verdict changed success in {count(len(reversals), 'attempt')}{when}."


@dataclass(frozen=True)
class Digits:
    """Spells the numbers of one table or sentence to one number of decimals."""

    decimals: int

    @classmethod
    def of(cls, estimates: Iterable[Estimate]) -> "Digits":
        """Enough for the intervals, and for two digits of a mean that is small beside them."""
        known = list(estimates)
        ends = (abs(end or 0) for each in known for end in (each.value, *each.interval))
        largest = max(filter(math.isfinite, ends), default=0) or 1
        mean = max((abs(each.value or 0) for each in known), default=0) or largest
        for_ends, for_mean = (
            3 - math.floor(math.log10(largest * 2)),
            1 - math.floor(math.log10(mean)),
        )
        return cls(max(0, for_ends, min(for_mean, for_ends + _MOST_FURTHER_DIGITS)))

    def amount(self, value: float, sign: str = "") -> str:
        rounded = round(value, self.decimals) + 0.0
        return f"{rounded:{sign if rounded else ''},.{self.decimals}f}".replace("-", "−")

    def signed(self, value: float) -> str:
        return self.amount(value, "+") if math.isfinite(value) else NOTHING

    def cautious(self, estimate: Estimate) -> str:
        other = estimate.cautious.value if estimate.cautious else None
        return "" if other is None else f"{self.amount(other)} {AS_FAILURES}"
