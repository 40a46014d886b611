"""The page's addresses of a run's files."""

import os
from functools import cache
from pathlib import Path
from urllib.parse import quote

from robotrial.store.attempts.attempt import Attempt
from robotrial.study.plan import digest


class Links:
    """Relative to the report, so that a run can move with its report inside.

    With `whole`, each file that is asked for is given a place inside the report instead.
    """

    def __init__(self, out: Path, whole: bool = False) -> None:
        self._route = cache(lambda folder: os.path.relpath(folder.resolve(), out.resolve()))
        self._whole = whole
        self.carried: dict[str, Path] = {}
        """The files to copy into the report, by their names there."""
        self.outside = False
        """Whether any address leads out of the report."""
        self.probes: dict[Path, str] = {}
        """The address of one video of each run, by which the page sees if they are there."""

    def video(self, attempt: Attempt | None) -> str:
        if attempt is None or (video := attempt.video) is None:
            return ""
        address = self.file(attempt, video.name)
        self.probes.setdefault(attempt.folder.parent, address)
        return address

    def file(self, attempt: Attempt, name: str) -> str:
        route = self._route(attempt.folder.parent)
        is_outside = route.split("/")[0] == os.pardir
        if is_outside and self._whole:
            place = f"videos/{digest(os.fsencode(route).hex())[:6]}-{attempt.folder.name}-{name}"
            if (attempt.folder / name).is_file():
                self.carried[place] = attempt.folder / name
            return quote(place)
        self.outside |= is_outside
        return quote(os.fsencode(f"{route}/{attempt.folder.name}/{name}"))
