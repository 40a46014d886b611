"""`robotrial pose` and `robotrial release`: a real arm, outside any study's trials."""

from __future__ import annotations

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robotrial.cli.arguments import StudyFile
from robotrial.core.errors import InputError

if TYPE_CHECKING:
    from robotrial_hosts.api import Host


def pose(study: StudyFile) -> None:
    """Print where the arm is now, as the 'home' to put under the study's host.

    An arm of serial servos is not powered for this, so you can place it by hand.
    """
    with closing(_open(study, homeless=True)) as host:
        names = dict(host.offer().names)
        moved = [key for key in names.pop("action", ()) if not key.endswith(".vel")]
        # Before the look, which on another rig may restart its controllers.
        if not moved:
            raise InputError("this host takes no 'home', so there is no pose to print")
        state = host.observe(()).state
    now = {k: v for field, keys in names.items() for k, v in zip(keys, state[field], strict=True)}
    home = {key.removesuffix(".pos"): round(float(now[key]), 3) for key in moved}
    print(f"home: {json.dumps(home)}")


def release(
    study: StudyFile,
    home: Annotated[bool, typer.Option("--home", help="Send the arm slowly home first.")] = False,
) -> None:
    """Take the torque off the arm, once you are ready to catch it."""
    from robotrial_hosts.api import Scene

    with closing(_open(study, homeless=not home)) as host:
        if not host.offer().names:
            raise InputError("robotrial does not power this host, so it has nothing to release")
        if home:
            if lacks := host.offer().lacks:
                raise InputError(lacks)
            for caution in host.offer().cautions:
                print(caution)
            typer.confirm("The arm moves slowly to its home pose. Is its way clear?", abort=True)
            host.reset(Scene("", 0, 0), host.offer().actions[0])
            host.hold()
        typer.confirm("The arm will go limp. Is it at rest, or in your hands?", abort=True)
        host.release()
    print("The torque is off.")


def _open(study: Path, homeless: bool) -> Host:
    """A wrong home must not keep the arm from being released."""
    from robotrial.running.hosts.opening import open_host
    from robotrial.study.study import read_study

    read = read_study(study)
    host, folder = read.host, read.document.folder
    with read.document.at("host"):
        try:
            return open_host(host.target, host.python, host.planned.options, folder)
        except InputError:
            options = {key: value for key, value in host.planned.options.items() if key != "home"}
            if not homeless or options == host.planned.options:
                raise
            return open_host(host.target, host.python, options, folder)
