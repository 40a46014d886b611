"""The report's answer to "which is the best?"."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from robotrial.analysis.cells import measure_named
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import Number, TrialMeasure
from robotrial.designs.selection import curve
from robotrial.designs.selection.analysis import Best, Confirmation, best
from robotrial.designs.selection.race import stakes
from robotrial.designs.selection.stopping import Selecting
from robotrial.reporting.figures.intervals import footnote
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import Digits, count, listed
from robotrial.reporting.summary import claim_json, estimates_json
from robotrial.reporting.tables import model
from robotrial.reporting.tables.differences import claim_row
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.statistics import Estimate


class SelectionReport(ReportPart):
    title, anchor, rank = "The best policy", "best", 50

    @cached_property
    def _found(self) -> Best | None:
        return best(self.results.trials, self.measure)

    @cached_property
    def measure(self) -> TrialMeasure:
        """That of the run which looked for the best, whatever is pooled with it."""
        racing = (r.plan.analysis.outcome for r in self.pool.runs if Selecting.applies(r.plan))
        return measure_named(self.results.trials, next(racing, self.pool.outcome))

    @property
    def present(self) -> bool:
        return self._found is not None

    @property
    def best(self) -> Best:
        assert self._found
        return self._found

    def answer(self) -> Iterator[str]:
        """The scoreboard has the rest."""
        yield self._verdict()
        yield from self._confirmed() if self.best.leader else ()

    def findings(self) -> Iterator[str]:
        race, leader = self.best.race, self.best.leader
        yield self._verdict()
        if leader is None:
            return
        if dropped := [name for name in self.best.estimates if name in race.dropped]:
            when = (f"{name} after {count(race.ran[name], 'scene')}" for name in dropped)
            yield f"Dropped: {listed(when)}."
        yield f"{leader} {self._scored(self.best.estimates[leader])}. A leader is probably lucky."
        yield from self._confirmed()

    def _verdict(self) -> str:
        race, leader = self.best.race, self.best.leader
        if leader is None:
            return "No scene is finished yet, so any policy may be the best."
        field = f"{count(len(race.places), 'policy', 'policies')} by {self.measure.noun}"
        if rivals := race.candidates[1:]:
            return (
                f"{leader} is first of the {field}{'' if race.ended else ' so far'}, but "
                f"{listed(rivals)} may still be the best: {count(race.finished, 'scene')} did not "
                "tell them apart."
            )
        return f"{leader} is the best of the {field}: every other one fell behind."

    def _confirmed(self) -> Iterator[str]:
        race, found = self.best.race, self.best.confirmation
        if race.own.confirm is None:
            return
        against = race.own.confirm.against
        if found is None:
            if race.challenger is None:
                yield f"No policy was left to confirm against {against}."
            else:
                yield f"No fresh scene has a result yet, so nothing is confirmed against {against}."
            return
        claim, spelling = found.claim, (self._digits.signed, "") if self._digits else ()
        verdict = "Confirmed" if found.confirmed else "Not confirmed"
        scenes = count(claim.comparison.pairs, "fresh scene")
        yield (
            f"{verdict} on {'' if found.complete else 'the first '}{scenes}: "
            f"{phrases.conclusion(claim, self.alpha, *spelling)}"
        )
        scored = self._scored(found.estimates[claim.a])
        yield f"There {claim.a} {scored}, a figure that owes nothing to its being chosen."
        if claim.separated and claim.lower in race.candidates:
            yield f"{claim.lower} is a candidate only by the scenes that came before those."

    def cautions(self) -> Iterator[str]:
        race = self.best.race
        if len(self.pool.runs) > 1:
            yield f"The choice of the best policy rests on run {self.best.source.number} alone."
        if race.dropped:
            yield "A dropped policy's figure is probably too low, since it stopped while behind."

    def methods(self) -> Iterator[str]:
        race, found = self.best.race, self.best.confirmation
        size = len(race.places)
        yield (
            f"To find the best policy by {self.measure.noun}, we bet after every scene on each "
            "policy against each other, with the former's voids as failures, and dropped a policy "
            f"once the wealth against it reached {stakes(size)} / alpha. That drops the best with "
            f"a chance of at most {100 * self.alpha:g}%. The lower end of the leader's interval is "
            f"at alpha / {size}."
        )
        if found:
            made = found.claim.comparison
            yield (
                f"{found.claim.a} was then compared with {found.claim.b} on "
                f"{count(made.pairs, 'scene')} that were set aside beforehand and had no part in "
                f"its choice, by the {phrases.test_name(made)} test at alpha = {self.alpha:g}."
            )

    def tables(self) -> Iterator[Table]:
        yield self._ranking()
        if self.best.confirmation:
            yield self._confirmation(self.best.confirmation)

    def figures(self) -> Iterator[Picture | None]:
        note = (
            f"{phrases.basis(self.best.estimates.values(), self.alpha, 'point')} A dropped "
            "checkpoint ran fewer scenes, and probably reads too low."
        )
        axis = self.measure.title + ("" if self._digits else " (%)")
        yield curve.curve(self.best, axis, not self._digits, footnote(self.results, note))

    def blocks(self, page: Page) -> Blocks:
        yield from self.tables()
        yield page.pictures.get(curve.NAME)

    def primary_tests(self) -> list[Claim]:
        return [self.best.confirmation.claim] if self.best.confirmation else []

    def summary(self) -> dict[str, Any]:
        if not self.present:
            return {"best": None}
        race, name, found = self.best.race, self.measure.name, self.best.confirmation
        names, steps = self.best.source.names, race.own.checkpoints
        ranking = [
            {
                "policy": names[policy],
                "scenes": race.ran[policy],
                "dropped_by": names.get(race.dropped.get(policy, "")),
                "step": steps[policy].step if policy in steps else None,
            }
            | estimates_json({name: estimate})
            for policy, estimate in self.best.estimates.items()
        ]
        confirmation = found and claim_json(found.claim) | {
            "confirmed": found.confirmed,
            "complete": found.complete,
            "policies": {p: estimates_json({name: e}) for p, e in found.estimates.items()},
        }
        return {
            "best": {
                "candidates": [names[each] for each in race.candidates],
                "leader": names.get(self.best.leader or ""),
                "ended": race.ended,
                "ranking": ranking,
                "confirmation": confirmation,
            }
        }

    def standings(self) -> dict[str, Entry]:
        race, found = self.best.race, {}
        for name in self.best.estimates:
            if name in race.dropped:
                after = count(race.ran[name], "scene")
                fate = Entry(f"dropped after {after}", detail=f"behind {race.dropped[name]}")
            else:
                alone = len(race.candidates) == 1
                fate = Entry("the best" if alone else "may be the best", strong=True)
            found[self.best.source.names[name]] = fate
        return found

    def _ranking(self) -> Table:
        names, standings = self.best.source.names, self.standings()
        rows = [
            [
                replace(model.policy(self.results, names[name]), caveat=""),
                standings[names[name]],
                self._entry(estimate),
            ]
            for name, estimate in self.best.estimates.items()
        ]
        caption = (
            "Those that may be the best come first, and then the others by how long they lasted. "
            "Each figure is of all the scenes that its policy ran, any fresh ones too, so the "
            "figures do not rank them. "
            f"{phrases.basis(self.best.estimates.values(), self.alpha)}"
        )
        header = words("Policy", "Standing", self.measure.title)
        return Table(f"Ranking {phrases.place(self.pool)}", caption, header, rows, labels=2)

    def _confirmation(self, found: Confirmation) -> Table:
        claim = found.claim
        spell = self._digits.signed if self._digits else phrases.points
        _, conclusion, difference, p_value, scenes = claim_row(claim, self.alpha, False, spell)
        both = [self._entry(found.estimates[name]) for name in (claim.a, claim.b)]
        caption = (
            "Only the fresh scenes, which had no part in choosing the winner. "
            f"{phrases.basis(found.estimates.values(), self.alpha)} The difference"
            f"{'' if self._digits else ', in percentage points,'} has a {claim.comparison.method} "
            f"interval. Test: {phrases.test_name(claim.comparison)}."
        )
        header = words("Conclusion", claim.a, claim.b, "Difference", "p", "Scenes")
        row = [conclusion, *both, difference, Entry(p_value.text), scenes]
        return Table(f"Confirmation by {self.measure.noun}", caption, header, [row])

    @cached_property
    def _digits(self) -> Digits | None:
        """None for a rate or a share."""
        return Digits.of(self.best.estimates.values()) if isinstance(self.measure, Number) else None

    def _entry(self, estimate: Estimate) -> Entry:
        if self._digits is None or estimate.value is None:
            return model.rate(estimate)
        interval = "[{}, {}]".format(*map(self._digits.amount, estimate.interval))
        detail = phrases.lines(
            interval, phrases.selected(estimate), self._digits.cautious(estimate)
        )
        return Entry(self._digits.amount(estimate.value), detail=detail)

    def _scored(self, estimate: Estimate) -> str:
        if estimate.successes is not None:
            return f"succeeded in {phrases.rate(estimate, self.alpha)}"
        spell = self._digits.amount if self._digits else phrases.percent
        widened = f", widened as {phrases.selected(estimate)}" if estimate.selected_among else ""
        return (
            f"had a mean {self.measure.noun} of {spell(estimate.value or 0)} "
            f"({phrases.interval(estimate.interval, self.alpha, spell)}{widened})"
        )
