"""Paired requests in the report."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cached_property

from robotrial.analysis.inference import Claim
from robotrial.designs.paired_requests import figures, tables
from robotrial.designs.paired_requests.analysis import SWAP, Instructions, Reading, instructions
from robotrial.designs.paired_requests.counts import REQUESTED
from robotrial.designs.paired_requests.tables import claim_name
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, listed, percent, points, rate
from robotrial.reporting.summary import Json, claim_json, estimates_json
from robotrial.reporting.tables.model import Table
from robotrial.statistics import Comparison, Estimate

_SWAP_MEANS = (
    "Each scene has two goals, and is run with a request for each. The swap contrast is how often "
    "the requested goal was attained (T) less how often the other one was (W). A policy that "
    "ignores the words gets 0, however much it favours one object."
)
_GAIN_MEANS = (
    "The gain is T less the same rate with no text (blank) or with another fixture's request "
    "(shuffled). It is exactly coverage, that a request makes the policy finish something, plus "
    "choice, that it finishes the right thing. Choice is half the swap contrast."
)
_COUNTS_MEAN = (
    "The four counts show what the rates rest on. A control asks for neither goal, so its trials "
    "are counted by goal, and are never successes or failures."
)
_REPEATS_MEAN = (
    "The repeats show whether the result depends on the horizon, on goals that did not last, on "
    "shuffled requests that overlap with the scene's own, or on fixtures written for this study."
)
_DONORS_MEAN = (
    "A shuffled request that is one of the fixture's own, or names one of its targets, overlaps: "
    "a policy that obeys it attains a goal, which understates the gain."
)
_NATIVE_MEANS = (
    "Native tasks are the competence control: if a policy fails these too, a swap contrast near 0 "
    "says little about its grasp of the words."
)
_MOST_IN_FULL = 2
_CONTROL_COUNTS = ("a_only", "b_only", "both", "neither")


class RequestReport(ReportPart):
    title, anchor, rank = "Instructions", "instructions", 10
    figure_names = ("instructions", "outcomes", "repeats", "competence")
    leans_on_seeds = True

    @cached_property
    def _analysed(self) -> Instructions | None:
        return instructions(self.pool, self.results.inference)

    @property
    def present(self) -> bool:
        return self._analysed is not None

    @property
    def found(self) -> Instructions:
        assert self._analysed
        return self._analysed

    def primary_tests(self) -> Iterable[Claim]:
        return self.found.claims.values()

    def answer(self) -> Iterator[str]:
        found = self.found
        yield from self._too_small()
        if len(found.policies) <= _MOST_IN_FULL:
            yield from self._by_policy()
            return
        verdicts = defaultdict(list)
        for name, each in found.policies.items():
            swap = each.main.swap
            if not each.main.fixtures:
                verdicts["There is no complete fixture yet for"].append(name)
            else:
                verdict = _verdict(swap, found.claims.get((name, SWAP))) or "It is not tested for"
                verdicts[verdict].append(f"{name} ({points(swap.difference or 0)})")
        yield from (f"{verdict} {listed(names)}." for verdict, names in verdicts.items())
        yield "In brackets is how much more often the requested goal was attained, in points."

    def findings(self) -> Iterator[str]:
        yield from (*self._by_policy(), *self._too_small())

    def _by_policy(self) -> Iterator[str]:
        found = self.found
        for name, each in found.policies.items():
            if not each.main.fixtures:
                yield f"{name} has no complete fixture yet."
                continue
            yield _swap(name, each.main, found.claims.get((name, SWAP)), self.alpha)
            gains = []
            for control, gain in each.main.gains.items():
                claim = found.claims.get((name, control))
                parts = (gain.coverage, each.main.choice)
                coverage, choice = (points(part.difference or 0) for part in parts)
                gains.append(
                    f"{points(gain.total.difference or 0)} points over {control} "
                    f"(coverage {coverage}, choice {choice}; {_standing(claim, self.alpha)})"
                )
            yield f"With a request, {name} gains {listed(gains)}."
            if each.native and each.native.value is not None:
                yield f"On the native tasks, {name} succeeded in {rate(each.native, self.alpha)}."

    def _too_small(self) -> Iterator[str]:
        found = self.found
        # A sign-flip test on G scenes cannot give a p below 2 / 2^G.
        needed = math.ceil(math.log2(2 * max(1, len(found.claims)) / self.alpha))
        most = max(each.main.scenes for each in found.policies.values())
        if found.claims and 0 < most < needed:
            yield (
                f"With {count(most, 'distinct scene')}, no result could be separated from 0: "
                f"testing {count(len(found.claims), 'claim')} takes at least {needed}."
            )

    def cautions(self) -> Iterator[str]:
        found = self.found
        if self.results.tally.controls:
            natives = any(each.native for each in found.policies.values())
            covered = "the requests" + (" and the native tasks together" if natives else "")
            yield (
                f"Success covers {covered}. It leaves out "
                f"{count(self.results.tally.controls, 'control trial')}, with no goal asked."
            )
        short = [f"{n} {e.main.left_out:,}" for n, e in found.policies.items() if e.main.left_out]
        if short:
            yield f"Incomplete fixtures, left out of every contrast: {listed(short)}."
        if found.overlaps:
            yield (
                f"In {found.overlaps:,} of {count(found.fixtures, 'fixture')} the shuffled request "
                "overlaps with the fixture's own, which can understate the gain over shuffled."
            )

    def methods(self) -> Iterator[str]:
        found = self.found
        yield (
            f"To test whether the words chose the goal, {count(found.fixtures, 'fixture')} with "
            f"two goals, on {count(found.scenes, 'distinct scene')}, ran under a request for each "
            "goal, no text, and another fixture's request, following the design of the dataset "
            "nur-dev/robot-execution-validation. Attainment was judged at the horizon of "
            f"{listed(map(str, found.horizons))} steps. We averaged seeds within a fixture, "
            "fixtures within a scene and then scenes, using only complete fixtures."
        )
        made = [c.comparison for c in found.claims.values() if c.comparison.difference is not None]
        if made:
            names = dict.fromkeys(claim_name(claim).lower() for _, claim in found.claims)
            yield (
                f"Primary tests were of each policy's {listed(names)} at step "
                f"{found.horizons[-1]}, by the two-sided {made[0].test} test on scene means with "
                f"Holm's correction over {count(len(found.claims), 'claim')}; contrasts have "
                f"unadjusted {made[0].method} intervals, and all other analyses are secondary."
            )
        yield (
            f"The shuffled request overlapped with the fixture's own in {found.overlaps:,} of "
            f"{found.fixtures:,}. Controls entered no success rate."
        )

    def tables(self) -> Iterator[Table | None]:
        for make in (tables.swap, tables.gains, tables.outcomes, tables.repeats):
            yield make(self.results, self.found)
        yield from (tables.donors(self.found), tables.natives(self.results, self.found))

    def figures(self) -> Iterator[Picture | None]:
        if any(each.main.fixtures for each in self.found.policies.values()):
            for make in (figures.contrasts, figures.outcomes, figures.repeats, figures.competence):
                yield make(self.results, self.found)

    def blocks(self, page: Page) -> Blocks:
        swap, gains, outcomes, repeats, donors, natives = self.tables()
        picture = page.pictures.get
        yield from (_SWAP_MEANS, swap, _GAIN_MEANS, gains, picture("instructions"))
        yield from (_COUNTS_MEAN, outcomes, picture("outcomes"), _DONORS_MEAN, donors)
        yield from (_REPEATS_MEAN, repeats, picture("repeats"), _NATIVE_MEANS)
        yield from (natives or "This study has no native task.", picture("competence"))

    def summary(self) -> Json:
        found = self._analysed
        return {
            "instructions": {name: _obedience_json(found, name) for name in self.pool.policies},
            "paired_requests": _design_json(found) if found else None,
        }


def _verdict(swap: Comparison, claim: Claim | None) -> str:
    if claim is None:
        return ""
    if not claim.separated:
        return "There is no clear sign that the words chose the goal for"
    if (swap.difference or 0) > 0:
        return "The words chose the goal for"
    return "The words led to the wrong goal for"


def _swap(name: str, reading: Reading, claim: Claim | None, alpha: float) -> str:
    swap = reading.swap
    lead = f"{_verdict(swap, claim)} {name}, which" if claim else name
    target, other = (percent(each.value or 0) for each in (reading.target, reading.other))
    test = phrases.adjusted_p(claim, alpha) if claim else "secondary"
    worst = swap.cautious_difference
    voids = "" if worst is None else f", or {points(worst)} if every void went the other way"
    return (
        f"{lead} attained the requested goal {target} of the time and the other {other}: a swap "
        f"contrast of {points(swap.difference or 0)} points{voids} "
        f"({phrases.interval(swap.interval, alpha, points)}; {test}; "
        f"{count(reading.scenes, 'distinct scene')})."
    )


def _standing(claim: Claim | None, alpha: float) -> str:
    if claim is None:
        return "secondary"
    return phrases.adjusted_p(claim, alpha) + ("" if claim.separated else ", not separated")


def _design_json(found: Instructions) -> Json:
    return {
        "horizons": found.horizons,
        "fixtures": found.fixtures,
        "scenes": found.scenes,
        "benchmark_fixtures": found.benchmark_fixtures,
        "donors": found.donors | {"overlapping": found.overlaps},
        "primary_tests": [_test_json(claim) for claim in found.claims.values()],
    }


def _test_json(claim: Claim) -> Json:
    data = claim_json(claim)
    kept = ("difference", "ci", "p_value", "p_adjusted", "separated", "method", "test", "pairs")
    return {"policy": claim.within, "claim": claim.b} | {key: data[key] for key in kept}


def _obedience_json(found: Instructions | None, policy: str) -> Json:
    if found is None or policy not in found.policies:
        return {"swap_contrast": None, "swap_contrast_ci": None}
    each = found.policies[policy]
    return _reading_json(each.main) | {
        "by_horizon": {str(horizon): _reading_json(at) for horizon, at in each.by_horizon.items()},
        "retained": _reading_json(each.retained) if each.retained else None,
        "without_overlaps": _reading_json(each.without_overlaps),
        "benchmark_only": _reading_json(each.benchmark_only),
        "native": estimates_json({"success": each.native}) if each.native else None,
    }


def _reading_json(reading: Reading) -> Json:
    return {
        **_figure_json("swap_contrast", reading.swap),
        **_figure_json("target_rate", reading.target),
        **_figure_json("other_rate", reading.other),
        "counts": asdict(reading.counts[REQUESTED]),
        "controls": {
            control: {
                **_figure_json("rate", gain.control),
                **_figure_json("gain", gain.total),
                **_figure_json("coverage", gain.coverage),
                **_figure_json("choice", reading.choice),
                "counts": dict(
                    zip(_CONTROL_COUNTS, asdict(reading.counts[control]).values(), strict=True)
                ),
            }
            for control, gain in reading.gains.items()
        },
        "fixtures": reading.fixtures,
        "fixtures_left_out": reading.left_out,
        "scenes": reading.scenes,
        "method": reading.swap.method,
    }


def _figure_json(name: str, figure: Estimate | Comparison) -> Json:
    value = figure.value if isinstance(figure, Estimate) else figure.difference
    return {name: value, f"{name}_ci": None if value is None else figure.interval}
