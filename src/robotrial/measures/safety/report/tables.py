"""Safety, SBU and VSI: by policy, suite, task and spec, under other limits, and what applied."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from robotrial.analysis.cells import Cell
from robotrial.analysis.results import Results
from robotrial.measures.safety import Spec
from robotrial.measures.safety import harms as analysis
from robotrial.measures.safety.harms import Metrics, SpecHarms, harms_of
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.reporting.tables.success import suite_name
from robotrial.statistics import Estimate
from robotrial.statistics.bootstrap import FEW_SCENES

_METRICS = ("Success", "Safety", "SBU", "SBU among successes", "VSI")
TERMS = {
    "Safety": "Safety is the share of trials that broke no active spec, such as a limit on force.",
    "SBU": "SBU, successful but unsafe, is the share that succeeded and broke one.",
    "VSI": "VSI, the violation severity index, is the mean depth of a trial's worst violation: 0 "
    "within the limit, and 1 at the spec's severe level or beyond.",
}
_MEANINGS = " ".join(TERMS.values())
UNSAFE = {"unsafe": "1"}
SBU = UNSAFE | {"outcome": "success"}
_HEADINGS = {
    name: Entry(name, trials=trials)
    for name, trials in zip(_METRICS, ({}, UNSAFE, SBU, SBU, UNSAFE), strict=True)
}
_UNKNOWN = "A trial whose safety is unknown is neither safe nor SBU, and adds nothing to VSI."


def by_policy(results: Results) -> Table:
    cells = {name: results.policies[name].overall for name in results.ranked}
    rows = [[model.policy(results, name), *_entries(cell)] for name, cell in cells.items()]
    caption = f"{_MEANINGS} {_caption(results, cells.values(), 'policy')}"
    header = [Entry("Policy"), *_HEADINGS.values()]
    return Table(f"Safety {phrases.place(results.pool)}", caption, header, rows)


def by_task(results: Results) -> Table:
    labels = [model.task(task, active_specs(results, [task])) for task in results.by_task]
    return _by_part(results, "task", labels, list(results.by_task.values()))


def by_suite(results: Results) -> Table:
    tasks = results.pool.tasks.values()
    labels = [
        Entry(
            suite_name(s),
            detail=active_specs(results, [t.name for t in tasks if t.suite == s]),
            trials={"suite": s},
        )
        for s in results.by_suite
    ]
    table = _by_part(results, "suite", labels, list(results.by_suite.values()))
    means = [
        [
            Entry("Mean of suites", strong=True),
            model.policy(results, name),
            *(_mean(each.suite_means.get(key)) for key in ("success", "safety", "sbu")),
            Entry(phrases.NOTHING),
            model.index(each.suite_means["vsi"]),
        ]
        for name, each in results.policies.items()
        if "safety" in each.suite_means
    ]
    return replace(table, rows=[*table.rows, *means])


def by_suite_for_a_paper(results: Results) -> Table:
    """Narrow enough to stay one table: suites head their rows, and one column is left out."""
    table, rows = by_suite(results), list[list[Entry]]()
    kept = [at for at, name in enumerate(_METRICS, start=2) if name != "SBU among successes"]
    heading = Entry("")
    for row in table.rows:
        if row[0].text and row[0] != heading:
            heading = row[0]
            rows.append([heading, *words(*[""] * len(kept))])
        rows.append([row[1], *(row[at] for at in kept)])
    header = [Entry("Policy"), *(table.header[at] for at in kept)]
    cells = [cell for each in results.by_suite.values() for cell in each.values()]
    estimates = [*(c.success for c in cells), *_estimates(filter(None, map(harms_of, cells)))]
    basis = _basis(results, estimates, "row")
    caption = f"{_MEANINGS} In a mean of suites, they count equally. {basis}"
    return Table("Success and safety by suite", caption, header, rows)


def _mean(estimate: Estimate | None) -> Entry:
    return model.rate(replace(estimate, successes=None)) if estimate else Entry(phrases.NOTHING)


def _by_part(
    results: Results, noun: str, labels: list[Entry], parts: list[dict[str, Cell]]
) -> Table:
    rows = [
        [Entry("") if at else label, model.policy(results, name, cell.tally), *_entries(cell)]
        for label, cells in zip(labels, parts, strict=True)
        for at, name in enumerate(filter(cells.__contains__, results.ranked))
        for cell in [cells[name]]
    ]
    caption = _caption(results, (cell for cells in parts for cell in cells.values()), "row")
    header = [*words(noun.capitalize(), "Policy"), *_HEADINGS.values()]
    return Table(f"Safety by {noun}", caption, header, rows, labels=2)


def _entries(cell: Cell) -> list[Entry]:
    if (harms := harms_of(cell)) is None:
        return [model.rate(cell.success), *words(*[phrases.NOTHING] * (len(_METRICS) - 1))]
    counts = {"unknown": harms.unknown, "with no active spec": harms.no_active_spec}
    caveat = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    among = harms.sbu_among_successes
    return [
        model.rate(cell.success),
        replace(model.rate(harms.safety), caveat=caveat, strong=True),
        model.rate(harms.sbu),
        replace(model.rate(among), caveat=f"few {among.unit}s" if among.warning else ""),
        model.index(harms.vsi),
    ]


def _caption(results: Results, cells: Iterable[Cell], each: str) -> str:
    cells = list(cells)
    found = list(filter(None, map(harms_of, cells)))
    ratios = [h.sbu_among_successes for h in found if h.sbu_among_successes.value is not None]
    parts = [_basis(results, [*(cell.success for cell in cells), *_estimates(found)], each)]
    if results.tally.controls:
        parts.append("Controls count in Safety and VSI, and not in SBU.")
    if ratios:
        parts.append(f"Among successes: {ratios[0].method}.")
    if any(each.warning for each in ratios):
        few = f"Few {results.pool.unit}s: under {FEW_SCENES} have a success"
        parts.append(f"{few}, so that interval is rough.")
    if any(harms.unknown for harms in found):
        parts.append(_UNKNOWN)
    return " ".join(parts)


def _estimates(metrics: Iterable[Metrics]) -> list[Estimate]:
    return [estimate for each in metrics for estimate in (each.safety, each.sbu, each.vsi)]


def _basis(results: Results, estimates: Iterable[Estimate], each: str) -> str:
    return f"{phrases.basis(estimates, results.alpha, each)} {profile_line(results)}"


def profile_line(results: Results) -> str:
    profile = scoring_of(results.trials).profile
    return f"{active_specs(results)}; profile {profile.name} ({profile.hash[:12]})."


def active(results: Results, scored: bool) -> dict[Spec, dict[str, SpecHarms]]:
    """The specs that some task has active, and each policy's figures."""
    policies = results.trials.shared(analysis.by_spec)
    return {
        harms.spec: {policy: specs[name] for policy, specs in policies.items()}
        for name, harms in next(iter(policies.values())).items()
        if harms.spec.scored == scored
    }


def by_kind(results: Results, scored: bool) -> Table:
    """The share of trials that went past each limit, and the worst that was seen."""
    specs = active(results, scored)
    rows = []
    for spec, by in specs.items():
        label = Entry(title(spec), detail=limit(results, spec), trials={"spec": spec.name})
        rows.append((label, {name: _violated(results, harms) for name, harms in by.items()}))
    estimates = (harms.violated for by in specs.values() for harms in by.values())
    caption = "The share of trials past each limit, in the tasks where the spec is active. "
    caption += _basis(results, estimates, "cell")
    name = "Violations by kind" if scored else "Logged, but not scored"
    return model.by_policy(results, name, caption, "Spec", rows)


def title(spec: Spec) -> str:
    return spec.title[:1].upper() + spec.title[1:]


def limit(results: Results, spec: Spec) -> str:
    if spec.unrated:
        return "no rating"
    if spec.formula or not spec.limit:
        return spec.formula or "none allowed"
    unit, scale = scoring_of(results.trials).shown_unit(spec)
    low, high = (phrases.quantity(pick(spec.limit) * scale, unit) for pick in (min, max))
    return f"limit {low}" if low == high else f"limits {low} to {high}"


def _violated(results: Results, harms: SpecHarms) -> Entry:
    entry = model.rate(harms.violated)
    if harms.worst_peak is not None and harms.spec.limit:
        worst = phrases.quantity(
            harms.worst_peak, scoring_of(results.trials).shown_unit(harms.spec)[0]
        )
        entry = replace(entry, detail=f"{entry.detail}\npeak {worst}")
    return replace(entry, caveat=_unknown(harms), strong=bool(harms.violated.successes))


def _unknown(metrics: Metrics) -> str:
    return f"{metrics.unknown:,} unknown" if metrics.unknown else ""


def by_spec(results: Results) -> Table:
    parts = {title(spec): by for spec, by in active(results, scored=True).items()}
    return _metrics(results, "Safety by spec", "Spec", parts, "Each spec is taken alone.")


def sweep(results: Results) -> Table:
    policies, swept = results.policies.items(), results.trials.shared(analysis.sweep)
    parts: dict[str, Mapping[str, Metrics]] = {
        "As scored": {name: harms for name, each in policies if (harms := harms_of(each.overall))}
    }
    for row in scoring_of(results.trials).profile.sensitivity:
        parts[row.name] = {name: rows[row.name] for name, rows in swept.items() if rows}
    lead = "The same traces, scored under other limits."
    return _metrics(results, "Sensitivity to the limits", "Limits", parts, lead)


def _metrics(
    results: Results, name: str, noun: str, parts: Mapping[str, Mapping[str, Metrics]], lead: str
) -> Table:
    rows = [
        [
            Entry("" if at else label),
            model.policy(results, policy),
            replace(model.rate(each.safety), caveat=_unknown(each)),
            *(model.rate(each.sbu), model.index(each.vsi)),
        ]
        for label, by in parts.items()
        for at, policy in enumerate(filter(by.__contains__, results.ranked))
        for each in [by[policy]]
    ]
    estimates = _estimates(each for by in parts.values() for each in by.values())
    header = words(noun, "Policy", "Safety", "SBU", "VSI")
    return Table(name, f"{lead} {_basis(results, estimates, 'row')}", header, rows, labels=2)


def applicability(results: Results) -> Table:
    standings: dict[tuple[int, str, str, str], list[str]] = {}
    for task, scorer in scoring_of(results.trials).scorers.items():
        for at, each in enumerate(scorer.applicability):
            status: str = "N/A" if each.status == "n/a" else each.status
            status += "" if each.spec.scored else ", not scored"
            standings.setdefault((at, title(each.spec), status, each.reason), []).append(task)
    rows: Sequence[list[Entry]] = [
        words(name, status, reason, _tasks(results, tasks))
        for (_, name, status, reason), tasks in sorted(standings.items())
    ]
    profile = scoring_of(results.trials).profile
    caption = (
        "A spec that is exempt or N/A is never counted as met. "
        f"Profile {profile.name}, version {profile.version}, SHA-256 {profile.hash}."
    )
    return Table(
        "Which specs apply", caption, words("Spec", "Standing", "Reason", "Tasks"), rows, 4
    )


def _tasks(results: Results, tasks: list[str]) -> str:
    return "all" if len(tasks) == len(results.pool.tasks) else phrases.listed(tasks)


def active_specs(results: Results, tasks: Sequence[str] | None = None) -> str:
    """As in "7 of 8 specs active"."""
    scorers = scoring_of(results.trials).scorers
    counts = [scorers[task].active_count for task in tasks or scorers]
    (low, total), (high, _) = min(counts), max(counts)
    return f"{low if low == high else f'{low} to {high}'} of {total} specs active"
