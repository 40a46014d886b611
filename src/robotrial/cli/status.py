"""`robotrial status`."""

from collections import Counter

import typer

from robotrial.cli.arguments import RunFolder
from robotrial.cli.exits import Exit


def status(run: RunFolder) -> None:
    """Show how far a run has got. Safe while it runs."""
    from robotrial.store.access import is_being_written
    from robotrial.store.bundle.reading import read_anywhere

    running = is_being_written(run)
    stored = read_anywhere(run)
    outcomes = stored.outcomes()
    state = "running" if running else "complete" if stored.complete else "incomplete"
    print(f"{stored.plan.name}: {state}" + (", stopped early" if stored.stopped_early else ""))

    # A count by policy would say whose attempt came last.
    groups = {"all": outcomes}
    if not stored.blinded:
        groups = {p: [o for o in outcomes if o.trial.policy == p] for p in stored.plan.policies}
    unwanted: set[str] = set()
    if stored.plan.analysis.stop_early:
        from robotrial.analysis.early_stop import spared

        unwanted = spared(stored)
    columns = ["scored", "unscored", "pending", *["spared"] * bool(unwanted)]
    width = max(6, *map(len, groups))
    print(f"{'policy':<{width}}", "planned", *columns, sep="  ")
    for name, group in groups.items():
        n = Counter("spared" if each.trial.id in unwanted else each.status for each in group)
        cells = (f"{n[column]:>{len(column)}}" for column in columns)
        print(f"{name:<{width}}", f"{len(group):>7}", *cells, sep="  ")

    ended = [attempt for attempt in stored.attempts if attempt.result or not running]
    if voids := Counter(attempt.end.replace("_", " ") for attempt in ended if attempt.void):
        print("Void attempts:", ", ".join(f"{count} {cause}" for cause, count in voids.items()))
    if stored.manifest.rerun_of:
        print(f"A rerun of run {stored.manifest.rerun_of}")
    for amendment in stored.manifest.amendments:
        changes = "" if stored.blinded else f": {'; '.join(amendment.changes)}"
        print(f"Amended on {amendment.at:%Y-%m-%d}{changes}")
    if graded_later := sum(outcome.status == "scored" for outcome in stored.awaiting()):
        print(f"Failed by a fault, with their progress still to score: {graded_later}")
    for work, count in stored.unfinished():
        print(f"{work.heading}: {count}")
    if stored.blinded:
        print("Blinded until every trial is scored, or until `robotrial unblind`.")
    if not stored.complete:
        raise typer.Exit(Exit.INCOMPLETE)
