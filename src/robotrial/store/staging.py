"""Where workers' attempts lie until the writer gives them a number and enters them.

Nothing here is part of the run yet. A folder is named for its trial, and says by being there that
the trial was handed out, so an attempt is not forgotten when its worker or the writer is killed.
"""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.store import files
from robotrial.store.attempts.attempt import OPENING, Attempt, read_attempt
from robotrial.store.attempts.recorder import conclude
from robotrial.store.records import End, Opening, Result


def reserve(folder: Path, opening: Opening) -> None:
    """For an attempt on another machine, of which nothing else may ever arrive."""
    with files.writing(folder):
        folder.mkdir()
        (folder / OPENING).write_bytes(files.as_line(opening))


def receive(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Puts the files that came back in place of what held it."""
    arriving = folder.with_name(folder.name + files.UNFINISHED)
    with files.writing(folder):
        arriving.mkdir()
        for name, content in contents.items():
            path = arriving / Path(name).name
            path.write_bytes(content)
            files.sync(path)
        files.sync(arriving)
        shutil.rmtree(folder)
        arriving.rename(folder)


def closed(folder: Path, detail: str = "") -> Attempt | None:
    """The attempt, ended as killed if it has no result. If none began, the folder is removed."""
    if not folder.exists():
        return None
    try:
        attempt = None if folder.suffix == files.UNFINISHED else read_attempt(folder)
    except InputError:
        attempt = None  # A power cut emptied what held its place.
    if attempt is None:
        discard(folder)
    elif attempt.result is None:
        return replace(attempt, result=conclude(folder, killed(attempt, detail)))
    return attempt


def killed(attempt: Attempt, detail: str = "") -> Result:
    trace = attempt.trace(["query", "clipped"])
    queries, clipped = (int(sum(trace.get(name, ()))) for name in ("query", "clipped"))
    return Result(end=End.KILLED, detail=detail, queries=queries, clipped_steps=clipped)


def discard(folder: Path) -> None:
    # Renamed first, so that a kill leaves no half of an attempt to be entered.
    with files.writing(folder):
        shutil.rmtree(folder.rename(folder.with_suffix(files.UNFINISHED)))
