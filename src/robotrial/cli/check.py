"""`robotrial check`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from robotrial.cli.arguments import Replace, StudyFile
from robotrial.cli.exits import Exit

_CONNECTING = (
    "No action is sent, but connecting may restart the robot's controllers, and its gripper may "
    "open and close."
)


def check(
    study: StudyFile,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            show_default="STUDY's name with -check",
            help="Where to save what each policy would see.",
        ),
    ] = None,
    no_robot: Annotated[
        bool, typer.Option("--no-robot", help="Leave a real rig alone, and send grey images.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Connect to a real rig unasked. Its gripper may move.")
    ] = False,
    replace: Replace = False,
) -> None:
    """Validate a study and query each policy once. No action is sent.

    It saves the images, state and text that each policy would be sent. Connecting to a real rig
    may move its gripper, so it asks first. With no terminal, a real rig needs --yes or --no-robot.
    """
    from robotrial.core.errors import InputError
    from robotrial.running.check import check as check_policies
    from robotrial.running.policies import sharing
    from robotrial.running.setup import set_up
    from robotrial.study.study import read_study

    out = out or Path(f"{study.stem}-check")
    passed = True
    with set_up(read_study(study), planning=no_robot, serving=True) as setup:
        if setup.lacking:
            raise InputError(setup.lacking)
        plan = setup.plan(attended=False)
        print(f"ok      {study}: {len(plan.trials):,} trials on {plan.host.type}", flush=True)
        for caution in (
            *setup.cautions(),
            *sharing.at_once(setup.policies.values(), setup.policies),
        ):
            print(f"caution {caution}")
        if setup.offer.physical and setup.offer.drives and not no_robot:
            print(_CONNECTING, flush=True)
            if not yes:
                if not (sys.stdin and sys.stdin.isatty()):
                    raise InputError(
                        "there is no terminal to ask in before connecting to the robot; give "
                        "--no-robot to leave it alone, or --yes if it is clear to move"
                    )
                typer.confirm("Connect to the robot?", abort=True)
        for finding in check_policies(setup, out, no_robot, replace):
            passed &= finding.passed
            word = "ok" if finding.passed else "FAILED"
            print(f"{word:<7} {finding.policy}: {finding.words}", flush=True)
    if setup.offer.drives:
        print(f"What each policy would see is in {out.absolute()}")
    elif setup.offer.cameras:
        print(f"The camera's view is in {out.absolute()}")
    if not passed:
        raise typer.Exit(Exit.FAILED)
