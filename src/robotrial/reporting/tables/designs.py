"""Retention, the arms of a command-hold study, and a rerun beside its original."""

from dataclasses import replace

from robotrial.analysis.results import Results
from robotrial.designs.command_hold.analysis import Holds
from robotrial.designs.reruns.analysis import Rerun
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.designs import hold_caveat
from robotrial.reporting.tables import model
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.model import Entry, Table, words


def arms(results: Results, found: Holds) -> Table:
    rows, estimates, has_safety = [], [], scoring_of(results.trials).active
    for name in results.policies:
        cells = {label: by[name] for label, by in found.by_arm.items() if name in by}
        for at, (label, cell) in enumerate(cells.items()):
            safety = [cell["safety"]] if has_safety else []
            estimates += [cell.success, *safety]
            rows.append(
                [
                    Entry("") if at else model.plain_policy(results, name),
                    Entry(label),
                    replace(model.rate(cell.success, cell.tally), strong=True),
                    *map(model.rate, safety),
                ]
            )
    caption = f"{phrases.basis(estimates, results.alpha, 'row')} {hold_caveat(results)}"
    header = words("Policy", "Arm", "Success", *["Safety"][:has_safety])
    return Table("Success by command hold", caption.strip(), header, rows, labels=2)


def arm_differences(results: Results, found: Holds) -> Table:
    table = differences(results, found.claims, qualifier=" between arms")
    lead = "Matched on scene and seed. A trial whose partner has no score is missing."
    return replace(table, caption=f"{lead} {table.caption}")


def agreement(results: Results, rerun: Rerun) -> Table:
    runs = f"run {rerun.first.number}", f"run {rerun.second.number}"
    swaps = all(match.swap for match in rerun.policies.values())
    rows = [
        [
            Entry(name, caveat=f"{match.unmatched:,} unmatched" if match.unmatched else ""),
            *words(
                *(f"{k:,}/{match.trials:,}" for k in (match.starts_alike, match.outcomes_alike))
            ),
            *map(model.rate, match.success),
            *map(model.difference, match.swap if match.swap and swaps else ()),
        ]
        for name, match in rerun.policies.items()
    ]
    estimates = (each for match in rerun.policies.values() for each in match.success)
    physical = rerun.first.run.manifest.host.physical
    caption = (
        "Over the trials that have a score in both runs. Starts are alike if their hashes are"
        f"{', which on a real rig shows only the same planned placement' if physical else ''}. "
        f"{phrases.basis(estimates, results.alpha, 'cell')}"
    )
    header = words("Policy", "Starts alike", "Outcomes alike", *(f"Success, {r}" for r in runs))
    if swaps:
        header += words(*(f"Swap contrast, {run}" for run in runs))
        caption += " A swap contrast rests on its own run's complete fixtures."
    return Table(f"Run {rerun.second.number} beside {runs[0]}", caption, header, rows)


def machines(rerun: Rerun) -> Table:
    rows = [
        words(name, *(value or "not recorded" for value in pair))
        for name, pair in rerun.changes.items()
    ]
    header = words("What", *(f"Run {each.number}" for each in (rerun.first, rerun.second)))
    caption = "As far as the runs record it."
    return Table("What differed between the machines", caption, header, rows, labels=3)
