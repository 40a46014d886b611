"""How the study went: failure modes, timing, drift, raters, and where every trial ended up."""

from collections import Counter
from dataclasses import replace

from robotrial.analysis.accounting import NO_MODE, OTHER_MODES, Tally
from robotrial.analysis.conduct import FIRST_JUDGES, Control
from robotrial.analysis.results import Results
from robotrial.reporting.part import remarked
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.policies import described
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, number, words
from robotrial.store.records import End

CAUSES = {
    End.OUTAGE: "server outage",
    End.RIG_FAULT: "rig fault",
    End.INTERRUPTED: "interrupted",
    End.KILLED: "killed",
    End.RETAKE: "retake",
}


def failure_modes(results: Results) -> Table | None:
    totals: Counter[str] = Counter()
    for each in results.policies.values():
        totals.update({mode: share.successes or 0 for mode, share in each.failure_modes.items()})
    if not totals:
        return None
    modes = sorted(totals, key=lambda mode: (mode in (NO_MODE, OTHER_MODES), -totals[mode], mode))
    shares = [[each.failure_modes[mode] for each in results.policies.values()] for mode in modes]
    rows = [
        [Entry(mode), *(replace(model.rate(share), shade=share.value) for share in row)]
        for mode, row in zip(modes, shares, strict=True)
    ]
    basis = phrases.basis((share for row in shares for share in row), results.alpha)
    aside = ", controls aside" if results.tally.controls else ""
    header = [Entry("Failure mode"), *model.policy_columns(results)]
    return Table(
        "Failures by mode", f"As a share of all scored trials{aside}. {basis}", header, rows
    )


def control(results: Results) -> Table | None:
    controls = {name: described(results, name).control for name in results.policies}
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


def _control(control: Control) -> list[Entry]:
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
    found = results.drift.halves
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

    rows = [
        [model.plain_policy(results, name), *counts(each.overall.tally)]
        for name, each in results.policies.items()
    ]
    if len(rows) > 1:
        rows.append([Entry("All", strong=True), *counts(results.tally)])
    header = words("Policy", "Planned", "Attempts", "Void", "Unscored", "Pending", "Counted")
    caption = "Attempts and voids are numbers of attempts, and the others of trials."
    return Table("Trials by policy", caption, header, rows)


def voids(results: Results) -> Table:
    rows = [
        [
            model.policy(results, name),
            Entry(CAUSES[end]),
            *map(number, (found.count, found.held_against)),
            Entry("unknown") if found.unsafe is None else number(found.unsafe),
        ]
        for name, each in results.policies.items()
        for end, found in each.voids.items()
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
            Entry(each.rater, detail=f"against {FIRST_JUDGES[each.against]}"),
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
