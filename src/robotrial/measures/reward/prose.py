"""Reward in words. Every sentence says which reward it is about."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from robotrial.analysis.results import Results
from robotrial.measures.reward.analysis import MAX, SUM, Reward
from robotrial.programs.report import prose as programs
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, level, listed
from robotrial.statistics import Estimate
from robotrial.statistics.scale import LEAST_SCENES

NOUNS = {MAX: "largest reward", SUM: "summed reward"}
_MEANS = {
    MAX: "the largest reward of any step of a trial, which does not punish finishing early",
    SUM: "the sum of a trial's rewards, in which a policy that finishes early collects fewer",
}
CHARGE = (
    "each step that it missed is charged the lowest reward of any step of its task, or 0 if none "
    "was lower"
)
_MOST_SPELT_OUT = 3


@dataclass(frozen=True)
class Digits:
    """Spells the rewards of one table or sentence to one number of decimals."""

    decimals: int

    @classmethod
    def of(cls, estimates: Mapping[str, Estimate]) -> "Digits":
        ends = (
            abs(end or 0) for each in estimates.values() for end in (each.value, *each.interval)
        )
        largest = max(filter(math.isfinite, ends), default=0) or 1
        return cls(max(0, 3 - math.floor(math.log10(largest * 2))))

    def amount(self, value: float, sign: str = "") -> str:
        rounded = round(value, self.decimals) + 0.0
        return f"{rounded:{sign if rounded else ''},.{self.decimals}f}".replace("-", "−")

    def signed(self, value: float) -> str:
        return self.amount(value, "+") if math.isfinite(value) else phrases.NOTHING


def bounded(interval: tuple[float, float]) -> bool:
    """False where the scenes were too few to show how large a reward can be, or all were 0."""
    return all(map(math.isfinite, interval))


def meaning(found: Reward) -> str:
    return f"The reward that is compared is {_MEANS[found.compared]}."


def findings(results: Results) -> Iterator[str]:
    if (found := results.reward) is None:
        if results.pool.analysis.reward != "max" and results.tally.scored:
            yield "The study declares a reward to compare, but its host gave none."
        return
    estimates, noun = found.overall[found.compared], NOUNS[found.compared]
    scored = [name for name, each in estimates.items() if each.value is not None]
    if not scored:
        return
    digits = Digits.of(estimates)
    scored.sort(key=lambda name: -(estimates[name].value or 0))
    yield meaning(found)
    if not _declared_by_all(results):
        yield "That is the first run's choice. Another run declared the other reward."
    shown = dict.fromkeys(scored, f"a mean {noun} of")
    if len(scored) > _MOST_SPELT_OUT + 1:
        shown = {
            scored[0]: f"the highest mean {noun},",
            scored[-1]: f"the lowest mean {noun},",
        }
    for name, what in shown.items():
        mean = _mean(estimates[name], digits, results.alpha)
        yield f"{programs.beside(results, name)} had {what} {mean}."
    claims = [claim for claim in found.claims if bounded(claim.comparison.interval)]
    if len(claims) > _MOST_SPELT_OUT:
        apart = sum(claim.separated for claim in claims)
        yield f"On {noun}, {apart} of the {len(claims)} pairs compared are separated."
    else:
        for claim in claims:
            yield f"On {noun}, {phrases.conclusion(claim, results.alpha, digits.signed, '')}"
    if cut := [f"{name} {number:,}" for name, number in found.cut_short.items() if number]:
        yield f"Trials that a fault or a stop cut short: {listed(cut, len(cut))}."
        yield f"In such a trial, {CHARGE}."


def _declared_by_all(results: Results) -> bool:
    return len({run.plan.analysis.reward for run in results.pool.runs}) == 1


def _mean(estimate: Estimate, digits: Digits, alpha: float) -> str:
    spread = "no interval, since every reward was 0"
    if estimate.scenes < LEAST_SCENES:
        spread = f"no interval on fewer than {LEAST_SCENES} {estimate.unit}s"
    if bounded(estimate.interval):
        spread = "{} interval {} to {}".format(level(alpha), *map(digits.amount, estimate.interval))
    if estimate.selected_among and bounded(estimate.interval):
        spread += f", widened as {phrases.selected(estimate)}"
    text = f"{digits.amount(estimate.value or 0)} in {count(estimate.rollouts, 'trial')} ({spread})"
    return f"{text}, or {other}" if (other := cautious(estimate, digits)) else text


def cautious(estimate: Estimate, digits: Digits) -> str:
    other = estimate.cautious.value if estimate.cautious else None
    return "" if other is None else f"{digits.amount(other)} {phrases.AS_FAILURES}"


def methods(results: Results) -> Iterator[str]:
    if (found := results.reward) is None:
        return
    known = [each for each in found.overall[found.compared].values() if each.value is not None]
    if not known:
        return
    declared = ", as planned" if _declared_by_all(results) and not results.pool.imported else ""
    scope = "largest reward of any step" if found.compared == MAX else "sum of the rewards"
    yield f"The reward outcome was the {scope} of each trial{declared}."
    if used := dict.fromkeys(each.method for each in known if bounded(each.interval)):
        yield (
            f"Its means have {level(results.alpha)} {listed(used)} intervals, on a range taken "
            "from the observed rewards."
        )
    if made := [c.comparison for c in found.claims if bounded(c.comparison.interval)]:
        tests = listed(dict.fromkeys(map(phrases.test_name, made)))
        family = ", with Holm's correction as a family of its own" if len(found.claims) > 1 else ""
        yield f"Rewards were compared by the {tests} test{family}."
    if cut := sum(found.cut_short.values()):
        yield f"Where a fault or a stop cut a rollout short ({count(cut, 'trial')}), {CHARGE}."
