"""`robotrial demo` and `robotrial init`: the two ways to start."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from robotrial.cli.run import run
from robotrial.core.errors import InputError

_STUDIES = Path(__file__).parent / "studies"


def demo(
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder.")] = Path("runs/demo"),
) -> None:
    """Run a small study of scripted policies on the simulated rig.

    It compares oracle, reckless and pixel on the twin, and prints where the report is.
    """
    run(_STUDIES / "demo.yaml", out)


def init(
    study: Annotated[Path, typer.Argument(help="The file to write.")] = Path("study.yaml"),
    lerobot: Annotated[
        bool, typer.Option("--lerobot", help="Write one that compares LeRobot checkpoints.")
    ] = False,
) -> None:
    """Write a commented study to start from. It never overwrites a file."""
    try:
        with study.open("xb") as file:
            file.write((_STUDIES / ("lerobot.yaml" if lerobot else "starter.yaml")).read_bytes())
    except FileExistsError:
        raise InputError(f"{study} exists, and is left as it is; give another name") from None
    except OSError as error:
        with suppress(OSError):
            study.unlink()  # What a full disk left of it would refuse the next try.
        raise InputError(f"cannot write {study}: {error.strerror}") from error
    first = "set the lines that it marks, then " if lerobot else ""
    print(f"Wrote {study}. Next: {first}robotrial check {shlex.quote(str(study))}")
