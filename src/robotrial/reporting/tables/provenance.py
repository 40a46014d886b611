"""What was run, and with what."""

from collections.abc import Iterator

from robotrial.analysis import conduct
from robotrial.analysis.pool import GivenRun
from robotrial.analysis.results import Results
from robotrial.reporting.part import present_parts
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.policies import described
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.store.events import Opened

_KINDS = {
    "server": "model server",
    "lerobot": "LeRobot checkpoint",
    "scripted": "scripted reference",
    "python": "Python object",
}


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
