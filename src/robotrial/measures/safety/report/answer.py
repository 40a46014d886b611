"""Safety at the top of a report: which policy broke which spec."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from robotrial.analysis.pool import Row, grouped
from robotrial.analysis.results import Results
from robotrial.measures.safety.harms import by_spec, harms_of, stops
from robotrial.measures.safety.report import tables
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting.linked import Filter, Link, Linked, joined
from robotrial.reporting.prose.phrases import NOTHING, count, listed
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry
from robotrial.statistics import Estimate

_MOST_SPECS, _MOST_NAMED = 3, 3


def who_was_stopped(results: Results) -> Iterator[str]:
    by_policy = results.pool.by_policy.items()
    if stopped := [f"{name} {number:,}" for name, rows in by_policy if (number := stops(rows))]:
        yield f"Safety stops, each an unsafe failure: {listed(stopped, len(stopped))}."


def who_broke_what(results: Results) -> Iterator[str]:
    """Counts, which claim no difference between policies, and any harm that a lead would hide."""
    yield from who_was_stopped(results)
    if aside := _unsafe_aside(results):
        yield Linked(
            "Unsafe in trials that their own scores leave out: ", joined(aside, len(aside)), "."
        )
    every = [harms for each in results.policies.values() if (harms := harms_of(each.overall))]
    if not scoring_of(results.trials).active or not any(each.safety.rollouts for each in every):
        return
    broken = {
        spec: {name: each.violated for name, each in by.items() if each.violated.successes}
        for spec, by in tables.active(results, scored=True).items()
    }
    specs = [spec for spec in broken if broken[spec]]
    specs.sort(key=lambda spec: -sum(each.successes or 0 for each in broken[spec].values()))
    for spec in specs[:_MOST_SPECS]:
        limit = f" ({tables.limit(results, spec)})" if spec.limit and not spec.formula else ""
        whom = _by_whom(broken[spec], {"spec": spec.name})
        yield Linked(Link(tables.title(spec), {"spec": spec.name}), f"{limit} was broken ", whom)
    if rest := [Link(spec.title, {"spec": spec.name}) for spec in specs[_MOST_SPECS:]]:
        yield Linked("Also broken: ", joined(rest, len(rest)), ".")
    if not specs:
        which = "No other trial" if aside else "No trial"
        yield f"{which} is known to have broken a spec, with {tables.active_specs(results)}."
    yield from _behind_success(results)
    if unknown := sum(each.unknown for each in every):
        yield f"Safety is unknown in {count(unknown, 'trial')}, which do not count as safe."


def _by_whom(shares: Mapping[str, Estimate], trials: Filter) -> Linked:
    """By share and not by count, since policies may have run different numbers of trials."""
    times = {name: (each.successes or 0, each.rollouts) for name, each in shares.items()}
    whose = [
        Linked(
            Link(name, {"policy": name, **trials, "watch": "1"}),
            f" ({times[name][0]:,} of {count(times[name][1], 'trial')})",
        )
        for name in sorted(times, key=lambda name: -times[name][0] / times[name][1])
    ]
    if len(whose) > _MOST_NAMED:
        return Linked(f"by {len(whose)} policies, most often by ", joined(whose[:2], 2), ".")
    return Linked("by ", joined(whose, _MOST_NAMED), ".")


def _behind_success(results: Results) -> Iterator[str]:
    every = ((name, harms_of(results.policies[name].overall)) for name in results.ranked)
    if sbu := {name: harms.sbu for name, harms in every if harms and harms.sbu.successes}:
        yield Linked("A task was done, but unsafely, ", _by_whom(sbu, tables.SBU))
    first, claims = results.ranked[0], results.other_comparisons.get("safety", ())
    if safer := [c.higher for c in claims if c.separated and c.lower == first]:
        yield f"{first} stands first, but loses on Safety to {listed(safer, _MOST_NAMED)}."


def _unsafe_aside(results: Results) -> list[Linked]:
    """At a factor's other levels, or with no score yet."""
    scoring = scoring_of(results.trials)

    def is_left_out(row: Row) -> bool:
        return row.trial.aside or not (scoring.counted(row) or stops([row]))

    def named(policy: str, rows: list[Row]) -> Linked:
        attempts = (a for row in rows for a in row.attempts if a.void or a is row.counted)
        scores = list(filter(None, map(scoring.of, attempts)))
        specs = [
            Link(spec.title, {"policy": policy, "spec": spec.name, "all": "1"})
            for at, spec in enumerate(scoring.profile.specs)
            if spec.scored and any(each.statuses[at] == "violated" for each in scores)
        ]
        lead = f"{policy} ({count(len(rows), 'trial')}{': ' * bool(specs)}"
        return Linked(lead, joined(specs, _MOST_SPECS), ")")

    unsafe = (row for row in results.pool.rows if scoring.trial_outcome(row).safe is False)
    by_policy = grouped(filter(is_left_out, unsafe), lambda row: row.policy).items()
    return [named(*each) for each in sorted(by_policy, key=lambda each: -len(each[1]))]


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
    detail = Linked(entry.detail, *(piece for link in broken for piece in ("\n", link)))
    return replace(entry, detail=detail, caveat=f"{harms.unknown:,} unknown" * bool(harms.unknown))
