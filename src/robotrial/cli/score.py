"""`robotrial score` and `robotrial unblind`."""

from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from robotrial.cli.arguments import Author, ConsoleKind, Port, RunFolder
from robotrial.cli.closing import report_on
from robotrial.cli.exits import Exit
from robotrial.core.errors import InputError


def score(
    run: RunFolder,
    console: Annotated[ConsoleKind, typer.Option(help="Where to score.")] = "web",
    again: Annotated[bool, typer.Option("--again", help="Rescore what is scored, too.")] = False,
    attempt: Annotated[
        str | None, typer.Option(metavar="CODE", help="Score or rescore this attempt only.")
    ] = None,
    second_rater: Annotated[
        bool, typer.Option("--second-rater", help="Measure agreement; change no result.")
    ] = False,
    author: Author = None,
    port: Port = 0,
) -> None:
    """Score unscored attempts from their videos, or rescore."""
    from robotrial.api.conduct import conclude
    from robotrial.console.opening import open_console
    from robotrial.running.judging import score_all, to_score
    from robotrial.running.operator import Ending, Quit
    from robotrial.store.access import open_run

    with ExitStack() as stack:
        operator = None
        with open_run(run, author) as writer:
            if outcomes := to_score(writer, again, second_rater, attempt):
                title = writer.manifest.plan.name + (" (second rater)" if second_rater else "")
                operator = stack.enter_context(open_console(console, title, port))
                with suppress(Quit):
                    score_all(writer, operator, outcomes, second_rater)
            elif not second_rater:
                print("Nothing is waiting to be scored from video. --again rescores what has one.")
            writer.unblind_if_complete()
            stored = writer.run()
            left = len(to_score(writer, False, True, None)) if second_rater else 0
        if not second_rater:
            report_on(stored, operator)
            return
        if left:
            words = f"{left:,} left to rate. The same command goes on; read no result until then."
        else:
            words = "Nothing is left to rate. `robotrial report` gives the agreement."
        if operator:
            operator.end(Ending(((words, ""),), None))
    # The findings would sway a rater who has only paused, or who comes back for added trials.
    complete = conclude(stored).complete
    if again or attempt:
        print("Agreement goes by your first verdict on each attempt.")
    print(words)
    if not complete:
        raise typer.Exit(Exit.INCOMPLETE)


def unblind(
    run: RunFolder,
    reason: Annotated[str, typer.Option(help="Why. The report shows it.")],
    author: Author = None,
) -> None:
    """Show policies' names before every trial is scored. This is logged."""
    from robotrial.store.access import open_run
    from robotrial.store.events import Unblinded

    if not reason.strip():
        raise InputError("unblinding takes a reason, which the report shows")
    with open_run(run, author) as writer:
        if writer.run().blinded:
            writer.log(Unblinded(reason=reason))
        else:
            print("This run is not blinded.")
        stored = writer.run()
    report_on(stored)
