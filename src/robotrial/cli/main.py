"""The `robotrial` command. Each command imports what it needs only when it runs."""

import errno
import io
import os
import signal
import sys
from contextlib import suppress

import typer

from robotrial.cli import (
    arm,
    check,
    evidence,
    importing,
    plan,
    report,
    run,
    score,
    serve,
    start,
    status,
    tryout,
)
from robotrial.cli.exits import Exit
from robotrial.cli.preview import preview
from robotrial.cli.record import record
from robotrial.core.errors import InputError, RobotrialError, StoreError

app = typer.Typer(
    help="Evaluate robot policies the way a clinical trial evaluates a treatment.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(start.demo)
app.command()(start.init)
app.command()(check.check)
app.command()(plan.plan)
app.command()(preview)
app.command("try")(tryout.tryout)
app.command()(arm.pose)
app.command()(arm.release)
app.command()(run.run)
app.command()(status.status)
app.command()(score.score)
app.command()(score.unblind)
app.command()(report.report)
app.command()(report.gate)
app.command("import")(importing.import_results)
# With the -- forgotten, a script's own --policy or --out must still reach it.
app.command(context_settings={"allow_interspersed_args": False})(record)
app.command()(evidence.audit)
app.command()(evidence.bundle)
app.command()(evidence.export)
app.command()(serve.serve)


@app.callback(invoke_without_command=True)
def _options(
    version: bool = typer.Option(False, "--version", help="Show the version and exit."),
) -> None:
    if version:
        from importlib.metadata import version as version_of

        print("robotrial", version_of("robotrial"))
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    # A closed terminal or a scheduler's notice ends a rollout as Ctrl-C does: with the arm held.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        app(prog_name="robotrial")
    except RobotrialError as error:
        print(f"error: {error}", file=sys.stderr)
        if isinstance(error, StoreError) or _is_full_disk(error.__context__):
            sys.exit(Exit.INCOMPLETE)
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FAILED)
    except OSError as error:
        # As when the output goes to a file, or a library needs a temporary one.
        if not _is_full_disk(error):
            raise
        with suppress(OSError):
            print(f"error: {error}. Free some space and run it again.", file=sys.stderr, flush=True)
        # An ordinary exit would flush the output once more, fail, and change the status.
        os._exit(Exit.INCOMPLETE)


def _is_full_disk(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
