"""How the study went: failure modes, timing, drift, raters, voids, and what was run with what."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from robotrial.analysis import accounting, conduct
from robotrial.analysis.accounting import NO_MODE, OTHER_MODES, Tally
from robotrial.analysis.pool import GivenRun
from robotrial.analysis.results import Results
from robotrial.reporting.part import described, present_parts, remarked
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, number, words
from robotrial.statistics import Estimate
from robotrial.store.events import Opened
from robotrial.store.records import End

CAUSES = {
    End.OUTAGE: "server outage",
    End.RIG_FAULT: "rig fault",
    End.INTERRUPTED: "interrupted",
    End.KILLED: "killed",
    End.RETAKE: "retake",
}
_KINDS = {
    "server": "model server",
    "lerobot": "LeRobot checkpoint",
    "scripted": "scripted reference",
    "python": "Python object",
    "by_hand": "started by hand",
}


def failure_modes(results: Results) -> Table | None:
    totals: Counter[str] = Counter()
    for each in results.policies.values():
        totals.update({mode: share.successes or 0 for mode, share in each.failure_modes.items()})
    if not totals:
        return None
    modes = sorted(totals, key=lambda mode: (mode in (NO_MODE, OTHER_MODES), -totals[mode], mode))
    rows, every = [], list[Estimate]()
    for mode in modes:
        shares = {name: each.failure_modes[mode] for name, each in results.policies.items()}
        entries = {name: replace(model.rate(s), shade=s.value) for name, s in shares.items()}
        rows.append((Entry(mode, trials={"mode": mode}), entries))
        every += shares.values()
    aside = ", controls aside" if results.tally.controls else ""
    caption = f"As a share of all scored trials{aside}. {phrases.basis(every, results.alpha)}"
    return model.by_policy(results, "Failures by mode", caption, "Failure mode", rows)


def control(results: Results) -> Table | None:
    controls = {name: described(results, name).control for name in results.ranked}
    if not any(each.queries or each.latency_median_s for each in controls.values()):
        return None
    caption = (
        "Latency is the time that a query took. The median and the 95th percentile are of the "
        "counted attempts' own medians. Clipped is the mean share of an attempt's steps at which "
        "the guard changed the action. Frozen is the share of chunks whose rows were all equal. "
    ) + phrases.basis((each.clipped for each in controls.values()), results.alpha)
    caption = remarked(results, "latency", caption)
    header = words("Policy", "Queries", "Median", "95th", "Longest")
    header += words("Clipped", "Frozen", "Dropped frames")
    rows = [[model.policy(results, name), *_control(each)] for name, each in controls.items()]
    return Table("Latency and clipping", caption, header, rows)


def _control(control: conduct.Control) -> list[Entry]:
    times_s = control.latency_median_s, control.latency_p95_s, control.latency_max_s
    clipped = model.rate(control.clipped)
    if control.steps:
        steps = f"{control.clipped_steps:,}/{control.steps:,} steps"
        clipped = replace(clipped, detail=f"{clipped.detail}\n{steps}")
    frozen = Entry(phrases.NOTHING)
    if control.frozen_share is not None:
        chunks = f"{control.frozen_chunks:,}/{control.chunks:,} chunks"
        frozen = Entry(phrases.percent(control.frozen_share), detail=chunks)
    return [
        number(control.queries),
        *words(*(phrases.NOTHING if t is None else f"{1000 * t:,.1f} ms" for t in times_s)),
        clipped,
        frozen,
        number(control.dropped_frames),
    ]


def halves(results: Results) -> Table:
    found = {n: results.drift.halves[n] for n in results.ranked if n in results.drift.halves}
    rows = [[model.policy(results, name), *map(model.rate, pair)] for name, pair in found.items()]
    basis = phrases.basis((half for pair in found.values() for half in pair), results.alpha, "cell")
    unit = results.pool.unit
    units = "each task's scenes" if unit == "scene" else f"the {unit}s"
    caption = f"Descriptive: {units}, split by when they ran. {basis}"
    header = words("Policy", "Earlier half", "Later half")
    return Table("Success, early and late", caption, header, rows)


def flow(results: Results) -> Table:
    def counts(tally: Tally) -> list[Entry]:
        spared = f"{tally.spared:,} by the early stop" if tally.spared else ""
        numbers = tally.planned, tally.attempts, tally.void, tally.unscored
        pending = replace(number(tally.pending), detail=spared)
        controls = phrases.count(tally.controls, "control") if tally.controls else ""
        counted = replace(number(tally.scored), detail=controls, strong=True)
        return [*map(number, numbers), pending, counted]

    planned = results.pool.all_by_policy
    rows = [
        [model.plain_policy(results, name), *counts(accounting.tally(planned[name]))]
        for name in results.ranked
    ]
    if len(rows) > 1:
        rows.append([Entry("All", strong=True, trials={}), *counts(results.tally)])
    header = words("Policy", "Planned", "Attempts")
    header += (
        Entry(fate, trials={"outcome": fate.lower(), "all": "1"})
        for fate in ("Void", "Unscored", "Pending")
    )
    header += words("Counted")
    caption = "Attempts and voids are numbers of attempts, and the others of trials."
    return Table("Trials by policy", caption, header, rows)


def voids(results: Results) -> Table:
    rows = [
        [
            model.policy(results, name),
            Entry(CAUSES[end]),
            replace(
                number(found.count),
                trials={"policy": name, "outcome": "void", "cause": CAUSES[end]},
            ),
            number(found.held_against),
            Entry("unknown") if found.unsafe is None else number(found.unsafe),
        ]
        for name in results.ranked
        for end, found in results.policies[name].voids.items()
    ]
    header = words("Policy", "Cause", "Void", "Charged", "With a violation")
    caption = (
        "Void attempts are kept, and their trials are run again. A charged one could have been "
        "caused by the policy, or by someone who saw how it was doing: its trial fails in every "
        "figure with voids as failures. A violation inside any void counts against Safety."
    )
    return Table("Voids by policy and cause", caption, header, rows, labels=2)


def agreement(results: Results) -> Table:
    rows = [
        [
            Entry(each.rater, detail=f"against {conduct.FIRST_JUDGES[each.against]}"),
            model.rate(each.share),
            Entry("undefined" if each.kappa is None else f"{each.kappa:.2f}"),
        ]
        for each in results.agreements
    ]
    judged = "a fixture's goals, or else success," if results.pool.has_rivals else "success"
    caption = (
        f"Agreement on {judged} between first verdicts, whatever was rescored since. Kappa is "
        "undefined if both gave one verdict throughout. "
    ) + phrases.basis((each.share for each in results.agreements), results.alpha, "rater")
    return Table("Second raters", caption, words("Rater", "Agreement", "Cohen's kappa"), rows)


def policies(results: Results) -> Table:
    rows = []
    for name, planned in results.pool.policies.items():
        verified = results.policies[name].checkpoint_verified
        checkpoint = Entry(
            planned.checkpoint or "not stated",
            detail="confirmed by the server" if verified else "",
            caveat="unverified" if verified is False else "",
        )
        named = model.plain_policy(results, name)
        kind = _KINDS.get(planned.kind, planned.kind)
        if planned.kind == "server" and name in results.pool.scripted:
            kind = f"the built-in {results.pool.scripted[name]}, served"
        source = Entry(planned.source, detail=described(results, name).model)
        rows.append([named, Entry(kind), source, checkpoint])
    return Table("Policies", "", words("Policy", "Kind", "Source", "Checkpoint"), rows, labels=4)


def record(results: Results, source: GivenRun) -> Table:
    facts = [words(name, text) for name, text in _facts(results, source) if text]
    title = f"Run {source.number}" if len(results.pool.sources) > 1 else "The run"
    fate = "compared" if source.compared_with else "left out"
    return Table(title if source.pooled else f"{title}, {fate}", "", (), facts, labels=2)


def _plain(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _facts(results: Results, source: GivenRun) -> Iterator[tuple[str, str]]:
    run, plan = source.run, source.run.plan
    host = run.manifest.host
    yield "Study", plan.name if results.pool.imported else f"{plan.name}, seed {plan.seed}"
    yield "Id", f"{run.manifest.id}, created {run.manifest.created_at:%Y-%m-%d %H:%M %z}"
    yield "Rerun of", run.manifest.rerun_of or ""
    yield "Note", " ".join(source.notes)
    rate = f", {host.rate_hz:g} Hz" if host.rate_hz else ""
    yield "Host", plan.host.type + rate
    yield "Host's versions", ", ".join(f"{name} {each}" for name, each in host.versions.items())
    opened = (each.software for each in run.logged(Opened))
    for versions in dict.fromkeys(", ".join(f"{k} {v}" for k, v in d.items()) for d in opened):
        yield "Software", versions
    if not results.pool.imported:
        blinding = "The operator was not told the policy." if plan.blind else "None."
        for part in present_parts(results):
            blinding = part.blinding(source, blinding)
        yield "Blinding", blinding
    for amendment in run.manifest.amendments:
        when = "after" if amendment.after_results else "before"
        changes = "; ".join(amendment.changes)
        yield "Amended", f"{amendment.at:%Y-%m-%d %H:%M}, {when} results could be seen: {changes}"
    for event in run.events:
        if event.kind in ("unblinded", "stopped_early", "imported"):
            when = f"{event.at:%Y-%m-%d %H:%M}"
            if event.kind != "imported":
                when += f", after {phrases.count(event.attempts, 'attempt')}"
            said = "".join(f"; {k}: {_plain(v)}" for k, v in event.details.stored().items() if v)
            yield event.kind.replace("_", " ").capitalize(), f"{when}, by {event.author}{said}"
    rows = [row for row in results.pool.rows if row.run == source.number]
    if late := conduct.judged_unblind(rows):
        yield "After unblinding", f"{phrases.count(late, 'verdict')} of those that count"
    if corrected := conduct.immediate_corrections(rows):
        yield "Corrected at once", phrases.corrected_immediately(corrected)
    if changed := conduct.reversals(rows):
        reasons = dict.fromkeys(f"“{each.reason}”" for each in changed if each.reason)
        yield "Rescored", f"{phrases.rescored(changed)} {phrases.listed(reasons)}".strip()
