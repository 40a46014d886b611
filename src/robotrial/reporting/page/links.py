"""The page's addresses of a run's files."""

import os
from functools import cache
from pathlib import Path
from urllib.parse import quote

from robotrial.core.errors import InputError
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.run import ATTEMPTS
from robotrial.study.plan import digest


class Links:
    """Relative to the report, so that a run can move with its report inside.

    With `whole`, each video that is asked for is given a place inside the report instead.
    """

    def __init__(self, out: Path, whole: bool = False) -> None:
        self._route = cache(lambda folder: os.path.relpath(folder.resolve(), out.resolve()))
        self._whole = whole
        self.carried: dict[str, Path] = {}
        """The videos to copy into the report, by their names there."""
        self.outside = False
        """Whether any address leads out of the report."""
        self.probes: dict[Path, str] = {}
        """The address of one video of each run, by which the page sees if they are there."""

    def video(self, attempt: Attempt | None) -> str:
        if attempt is None or (video := attempt.video) is None:
            return ""
        if not (address := self.file(attempt, video.name)):
            # A stranger's run could otherwise have any file of this machine sent on.
            if video.is_symlink():
                raise InputError(f"{video} is a link, which no attempt holds; move it away")
            run = digest(os.fsencode(self._route(attempt.folder.parent)).hex())[:16]
            place = f"videos/{run}-{attempt.folder.name}{video.suffix}"
            self.carried[place], address = video, quote(place)
        # Each corrected trial has a folder of its own, and a browser loads only so many videos.
        if attempt.folder.parent.name == ATTEMPTS or not self.probes:
            self.probes.setdefault(attempt.folder.parent, address)
        return address

    def file(self, attempt: Attempt, name: str) -> str:
        """Empty if it is outside a whole report. A run's records are private, and stay behind."""
        route = self._route(attempt.folder.parent)
        if route.split("/")[0] == os.pardir:
            if self._whole:
                return ""
            self.outside = True
        return quote(os.fsencode(f"{route}/{attempt.folder.name}/{name}"))
