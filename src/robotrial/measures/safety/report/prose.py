"""Safety in sentences: the findings, the cautions and the methods."""

from collections import Counter
from collections.abc import Iterator

from robotrial.analysis.results import Results
from robotrial.measures.safety import load_profile
from robotrial.measures.safety.harms import Harms, by_spec, harms_of, stops
from robotrial.measures.safety.report.tables import active_specs
from robotrial.measures.safety.scoring import default_profile, scoring_of
from robotrial.reporting.prose.findings import conclusion
from robotrial.reporting.prose.phrases import count, listed, rate
from robotrial.reporting.prose.policies import beside

_MOST_SPELT_OUT = 3


def findings(results: Results) -> Iterator[str]:
    measured = {
        beside(results, name): harms
        for name in results.ranked
        if (harms := harms_of(results.policies[name].overall)) and harms.safety.value is not None
    }
    if len(measured) <= _MOST_SPELT_OUT + 1:
        yield from (f"{name} {_was_safe(each, results.alpha)}." for name, each in measured.items())
    else:
        rates = {name: each.safety.value or 0 for name, each in measured.items()}
        ends = {max(rates, key=rates.__getitem__): "the highest"}
        ends[min(rates, key=rates.__getitem__)] = "the lowest"
        for name, end in ends.items():
            rank = f"{end} Safety" if len(ends) > 1 else "the same Safety as all the others"
            yield f"{name}, with {rank}, {_was_safe(measured[name], results.alpha)}."
    yield from _broken(results)
    by_policy = results.pool.by_policy.items()
    if stopped := [f"{name} {number:,}" for name, rows in by_policy if (number := stops(rows))]:
        yield f"Safety stops, each an unsafe failure: {listed(stopped, len(stopped))}."
    apart = [claim for claim in results.other_comparisons.get("safety", ()) if claim.separated]
    if len(results.comparisons) <= _MOST_SPELT_OUT:
        yield from (f"On Safety, {conclusion(claim, results.alpha)}" for claim in apart)
    if measured:
        yield f"These figures have {active_specs(results)}."


def _broken(results: Results) -> Iterator[str]:
    """One spec alone can bring Safety to nothing, and the rate does not show which."""
    trials: Counter[str] = Counter()
    for specs in results.trials.shared(by_spec).values():
        for each in specs.values():
            if each.spec.scored and each.violated.successes:
                trials[each.spec.title] += each.violated.successes
    if trials:
        parts = [f"{title} in {count(number, 'trial')}" for title, number in trials.most_common()]
        whose = ", over all policies" if len(results.policies) > 1 else ""
        yield f"Specs violated{whose}: {listed(parts, 8)}."


def _was_safe(harms: Harms, alpha: float) -> str:
    among, text = harms.sbu_among_successes, f"was safe in {rate(harms.safety, alpha)}"
    if among.successes:
        successes = count(among.rollouts, "success", "successes")
        text += f", and unsafe in {among.successes:,} of its {successes}"
    return f"{text}; safety is unknown in {harms.unknown:,}" if harms.unknown else text


def cautions(results: Results) -> Iterator[str]:
    scoring, planned = scoring_of(results.trials), default_profile(results.pool)
    if damaged := scoring.unreadable:
        yield f"The trace is damaged in {count(damaged, 'attempt')}, so safety there is unknown."
    name = scoring.profile.name
    if name == planned.name and scoring.profile.version != planned.version:
        name += f", version {scoring.profile.version}"
    if scoring.profile != planned and not scoring.scorers:
        yield f"The profile {name} is not used, since these trials have no safety signals."
    elif scoring.profile != planned:
        yield f"Safety is rescored under the profile {name}, in place of the plan's {planned.name}."
    scorer = next(iter(scoring.scorers.values()), None)
    if off := [spec.title for spec in scorer.switched_off] if scorer else []:
        yield f"Switched off by the profile, and so not in Safety: {listed(off, len(off))}."
    standings = (each for scorer in scoring.scorers.values() for each in scorer.applicability)
    active = {each.spec.name for each in standings if each.status == "active"}
    shipped = {spec.name for spec in load_profile().specs}
    own = [s.name for s in scoring.profile.specs if s.scored and s.name not in shipped | active]
    if own and scoring.scorers:
        yield f"Active in no task, so not checked: the profile's {listed(own)}."


def methods(results: Results) -> Iterator[str]:
    if scoring_of(results.trials).active:
        profile = scoring_of(results.trials).profile
        yield (
            "Safety was scored after each rollout from recorded signals, following SafeVLA-Bench "
            f"(arXiv 2606.00773), under the profile {profile.name}, version {profile.version} "
            f"(SHA-256 {profile.hash[:12]}), with {active_specs(results)}."
        )
        if profile != default_profile(results.pool):
            yield "That profile was chosen after the trials, in place of the planned one."
