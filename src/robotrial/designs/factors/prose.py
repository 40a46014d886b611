"""In words: what costs each policy most, and whether it costs another more."""

from collections import defaultdict
from collections.abc import Iterator

from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import Number, TrialMeasure, bounded
from robotrial.analysis.results import Results
from robotrial.designs.factors.effects import Case, Effects, Worst, loss
from robotrial.designs.factors.keys import label
from robotrial.reporting.answer.size import least_size
from robotrial.reporting.part import few
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.tables.differences import spelling


class Prose:
    def __init__(self, results: Results, effects: Effects) -> None:
        self._results, self._effects, self._alpha = results, effects, results.alpha
        self._lead = effects.lead

    def answer(self) -> Iterator[str]:
        """Of many policies, those are named together that one level costs most."""
        effects, lead = self._effects, self._lead
        if len(effects.worst) <= phrases.MOST_SPELT_OUT:
            yield from few(self.findings())
            return
        yield from self._doubts()
        costliest, unshown, claims = defaultdict(list), {}, effects.claims[lead]
        for policy, worst in effects.worst.items():
            fall = max(0.0, loss(lead, claim := claims[worst.change, policy]))
            named = f"{policy} ({self._size(lead, fall)})" if fall else policy
            if claim.separated and fall:
                costliest[listed(map(label, (worst.change, *worst.ties)), 3)].append(named)
            else:
                unshown[named] = fall
        for level, whose in sorted(costliest.items(), key=lambda each: -len(each[1])):
            yield f"{lead.title} {_way(lead)}s furthest with {level} for {listed(whose, 4)}."
        if spared := sorted(unshown, key=lambda named: -unshown[named]):
            yield f"For {listed(spared, 4)}, the furthest {_way(lead)} is not separated from plain."
        yield from self._other_losses()
        yield from self._loses_more(lead, 1)
        if blind := dict.fromkeys(whose for _, whose in effects.untested):
            names = listed(blind, 4)
            yield f"Do not read this as robust vision: {names} may not have seen every change."

    def findings(self) -> Iterator[str]:
        yield from self._doubts()
        for policy, worst in self._effects.worst.items():
            yield " ".join([*self._worst(policy, worst), *self._rest(policy, worst)])
        for measure in self._effects.measures:
            yield from self._loses_more(measure, phrases.MOST_SPELT_OUT)

    def _doubts(self) -> Iterator[str]:
        effects = self._effects
        for change, tasks in effects.idle.items():
            yield (
                f"Error: {label(change)} changed nothing in any start of {listed(tasks)}, so the "
                "figures for it show no robustness, and the run fails its audit."
            )
        if takes := least_size(self._results, self._lead, [*effects.claims[self._lead].values()]):
            yield (
                f"This study is too small to show what any level costs in {self._lead.noun}: "
                f"that takes at least {takes}."
            )
        sides, voided = effects.sides, effects.voided
        if voided:
            cases = sorted(voided, key=lambda case: -voided[case] / len(sides[case].changed))
            said = (
                f"{label(change)} for {policy} ({voided[change, policy]:,} of "
                f"{count(len(sides[change, policy].changed), 'trial')})"
                for change, policy in cases
            )
            yield f"Voids, which are no failures, may hide a cost of {listed(said, 4)}."

    def _worst(self, policy: str, worst: Worst) -> Iterator[str]:
        lead, case = self._lead, (worst.change, policy)
        claim = self._effects.claims[lead][case]
        fall, sense = loss(lead, claim), 1 if lead.harm else -1
        picked = f", widened as the worst of {worst.among}" * (worst.among > 1)
        ends = self._interval(lead, worst.interval, sense) + picked * bounded(worst.interval)
        evidence = f"{ends}; {phrases.adjusted_p(claim, self._alpha)}"
        evidence += "" if claim.comparison.paired else "; unpaired"
        if (other := claim.comparison.cautious_difference) is not None:
            cautious = self._amount(lead, sense * other)
            evidence += f"; {cautious} with the plain trials' voids as failures"
        by = f"{self._from_to(case)}by {self._size(lead, fall)}"
        level = claim.a + f" (tied with {listed(map(label, worst.ties), 3)})" * bool(worst.ties)
        most = " most" * (worst.among > 1)
        if claim.separated and fall > 0:
            change = f"its {lead.noun} {_way(lead)}s {by}"
            yield f"{level} costs {policy}{most}: {change} ({evidence})."
            if worst.rivals:
                yield f"{listed(worst.rivals)} may cost it as much."
        elif fall > 0:
            yield (
                f"The {lead.noun} of {policy} {_way(lead)}s{most} with {level}, {by}, but that "
                f"is not separated from plain ({evidence})."
            )
        elif self._to_lose(lead, case) == 0:
            yield f"{policy} had no {lead.noun} in its plain trials, and so had none to lose."
        else:
            yield f"No single factor was seen to cost {policy} anything in {lead.noun} ({ends})."

    def _rest(self, policy: str, worst: Worst) -> Iterator[str]:
        """Its other separated changes, and those that it may not have seen."""
        effects = self._effects
        told = [effects.claims[self._lead][each, policy] for each in (worst.change, *worst.ties)]
        told = told if told[0].separated else []
        for measure, claims in effects.claims.items():
            moved = [c for (_, whose), c in claims.items() if whose == policy and c.separated]
            moved.sort(key=lambda claim: -abs(loss(measure, claim)))
            for worse in (True, False):
                alike = [c for c in moved if (loss(measure, c) > 0) == worse]
                others = [c for c in alike if not (worse and any(c is each for each in told))]
                also = "also " * (len(others) < len(alike))
                sized = [f"{c.a} (by {self._size(measure, loss(measure, c))})" for c in others]
                if sized:
                    way = _way(measure, worse)
                    yield f"Its {measure.noun} {also}{way}s with {listed(sized, 6)}."
        reasons = defaultdict(list)
        for (change, whose), reason in effects.untested.items():
            if whose == policy:
                reasons[reason].append(label(change))
        for reason, levels in reasons.items():
            yield f"Do not read {listed(levels, 6)} as robust vision: {policy} {reason}."

    def _other_losses(self) -> Iterator[str]:
        """Of the policies whose worst level shows none: in a combination, say, or in Safety."""
        effects = self._effects
        told = (effects.claims[self._lead][w.change, name] for name, w in effects.worst.items())
        hurt = {claim.within for claim in told if claim.separated and loss(self._lead, claim) > 0}
        for measure, claims in effects.claims.items():
            found = [c for c in claims.values() if c.separated and c.within not in hurt]
            found.sort(key=lambda claim: -loss(measure, claim))
            if said := [
                f"{c.a} for {c.within} ({self._size(measure, fall)})"
                for c in found
                if (fall := loss(measure, c)) > 0
            ]:
                yield f"But {measure.noun} does {_way(measure)} with {listed(said, 4)}."

    def _loses_more(self, measure: TrialMeasure, most: int) -> Iterator[str]:
        """The `most` widest gaps are spelt out."""
        claims = self._effects.interactions[measure]
        made = [claim for claim in claims if claim.comparison.difference is not None]
        made.sort(key=lambda claim: -abs(loss(measure, claim)))
        apart = [claim for claim in made if claim.separated]
        for claim in apart[:most]:
            sense = 1 if claim.higher == claim.a else -1
            ends = self._interval(measure, claim.comparison.interval, sense)
            evidence = f"{ends}; {phrases.adjusted_p(claim, self._alpha)}"
            yield f"{self._gap(measure, claim)} ({evidence}).{self._floor(measure, claim)}"
        if more := len(apart[most:]):
            yield f"Policies' changes in {measure.noun} differ in {count(more, 'further case')}."
        if measure is self._lead and made and not apart:
            widest, said = (
                made[0],
                f"No policy is shown to lose more in {measure.noun} than another.",
            )
            if widest.comparison.difference:
                evidence = phrases.adjusted_p(widest, self._alpha)
                said += f" {self._gap(measure, widest)}, but that may be chance ({evidence})."
            yield said

    def _gap(self, measure: TrialMeasure, claim: Claim) -> str:
        who, verb, other = self._effects.who_more(measure, claim)
        size = f"{self._size(measure, loss(measure, claim))} in {measure.noun}"
        return f"With {claim.within}, {who} {verb} more than {other} does, by {size}"

    def _floor(self, measure: TrialMeasure, claim: Claim) -> str:
        """A policy that fails anyway is not the more robust one."""
        who, _, other = self._effects.who_more(measure, claim)
        change = self._effects.named(claim.within)
        had = self._to_lose(measure, (change, other))
        if had is None or had >= loss(measure, self._effects.claims[measure][change, who]):
            return ""
        return f" But {other} began at {phrases.percent(had)}, and so could not lose as much."

    def _to_lose(self, measure: TrialMeasure, case: Case) -> float | None:
        """Only a share of which more is better has a known floor."""
        plain = self._effects.plain(case[1], case[0])
        has_floor = not (measure.harm or isinstance(measure, Number))
        return plain[measure.name].value if plain and has_floor else None

    def _from_to(self, case: Case) -> str:
        """Nothing if the two means differ by another amount, as where some pairs are not whole."""
        lead, effects = self._lead, self._effects
        cells = effects.plain(case[1], case[0]), effects.cells[case]
        before, after = (each[lead.name].value if each else None for each in cells)
        difference = effects.claims[lead][case].comparison.difference or 0
        if before is None or after is None or abs(after - before - difference) > 1e-9:
            return ""
        unit = "" if isinstance(lead, Number) else "%"
        return f"from {self._amount(lead, before)}{unit} to {self._amount(lead, after)}{unit}, "

    def _interval(self, measure: TrialMeasure, ends: tuple[float, float], sense: int) -> str:
        if not bounded(ends):
            return "no interval"
        turned = sorted(sense * end for end in ends)
        return phrases.interval(turned, self._alpha, lambda end: self._amount(measure, end))

    def _size(self, measure: TrialMeasure, value: float) -> str:
        return self._amount(measure, abs(value)) + " points" * (not isinstance(measure, Number))

    def _amount(self, measure: TrialMeasure, value: float) -> str:
        return spelling(self._results, measure)[1](value).lstrip("+")


def _way(measure: TrialMeasure, worse: bool = True) -> str:
    return "rise" if worse == measure.harm else "fall"
