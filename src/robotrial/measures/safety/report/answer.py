"""Safety at the top of a report: which policy broke which spec."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from robotrial.analysis.results import Results
from robotrial.measures.safety.harms import by_spec, harms_of, stops
from robotrial.measures.safety.report import tables
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting.linked import Link, Linked, joined
from robotrial.reporting.prose.phrases import NOTHING, count, listed
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry

_MOST_SPECS, _MOST_NAMED = 3, 3


def who_broke_what(results: Results) -> Iterator[str]:
    """Counts, which claim no difference between policies."""
    by_policy = results.pool.by_policy.items()
    if stopped := [f"{name} {number:,}" for name, rows in by_policy if (number := stops(rows))]:
        yield f"Safety stops, each an unsafe failure: {listed(stopped, len(stopped))}."
    if aside := _unsafe_aside(results):
        yield f"Unsafe in trials that their own scores leave out: {listed(aside, len(aside))}."
    every = [harms for each in results.policies.values() if (harms := harms_of(each.overall))]
    if not scoring_of(results.trials).active or not any(each.safety.rollouts for each in every):
        return
    broken = {
        spec: {name: times for name, each in by.items() if (times := each.violated.successes)}
        for spec, by in tables.active(results, scored=True).items()
    }
    specs = sorted(filter(broken.__getitem__, broken), key=lambda s: -sum(broken[s].values()))
    for spec in specs[:_MOST_SPECS]:
        trials, watch = broken[spec], {"spec": spec.name, "watch": "1"}
        whose = [
            Linked(Link(name, {"policy": name} | watch), f" ({count(trials[name], 'trial')})")
            for name in sorted(trials, key=lambda name: -trials[name])
        ]
        limit = f" ({tables.limit(results, spec)})" if spec.limit and not spec.formula else ""
        lead = f"{limit} was broken by "
        if len(whose) > _MOST_NAMED:
            lead, whose = f"{lead}{len(whose)} policies, most often by ", whose[:2]
        named = Link(tables.title(spec), {"spec": spec.name})
        yield Linked(named, lead, joined(whose, _MOST_NAMED), ".")
    if rest := [Link(spec.title, {"spec": spec.name}) for spec in specs[_MOST_SPECS:]]:
        yield Linked("Also broken: ", joined(rest, len(rest)), ".")
    if not specs:
        which = "No other trial" if aside else "No trial"
        yield f"{which} is known to have broken a spec, with {tables.active_specs(results)}."
    if unknown := sum(each.unknown for each in every):
        yield f"Safety is unknown in {count(unknown, 'trial')}, which do not count as safe."


def _unsafe_aside(results: Results) -> list[str]:
    outcome = scoring_of(results.trials).trial_outcome
    unsafe = Counter(
        row.policy
        for row in results.pool.rows
        if row.trial.aside and (stops([row]) or outcome(row).safe is False)
    )
    return [f"{name} ({count(trials, 'trial')})" for name, trials in unsafe.most_common()]


def score(results: Results, policy: str) -> Entry:
    """Its Safety, and the trials in which it broke each spec."""
    if (harms := harms_of(results.policies[policy].overall)) is None:
        return Entry(NOTHING)
    entry = model.rate(harms.safety)
    broken = [
        Link(f"{each.spec.title} in {trials:,}", {"policy": policy, "spec": name})
        for name, each in results.trials.shared(by_spec)[policy].items()
        if each.spec.scored and (trials := each.violated.successes)
    ]
    detail = entry.detail.replace("\n", ", ")
    if broken:
        detail = Linked(f"{detail}\n", joined(broken, len(broken), ", "))
    return replace(entry, detail=detail, caveat=f"{harms.unknown:,} unknown" * bool(harms.unknown))
