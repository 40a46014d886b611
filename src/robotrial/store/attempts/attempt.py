"""One stored attempt, and the rules that say what it amounts to."""

import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from robotrial.core.errors import InputError
from robotrial.store import files
from robotrial.store.attempts.trace import read_trace
from robotrial.store.attempts.video import VIDEO
from robotrial.store.records import (
    FAILURES,
    VOIDS,
    End,
    HostFacts,
    Marks,
    Opening,
    Result,
    Ruling,
    Verdict,
)
from robotrial_hosts.actions import MEANINGS, ActionMeaning

OPENING = "attempt.json"
START_FACTS = "start.json"
START_ARRAYS = "start.npz"
RESULT = "result.json"
VERDICTS = "verdicts.jsonl"
RULINGS = "rulings.jsonl"
CANNOT_SUCCEED = FAILURES | {End.NOT_STARTED}
"""A script that was never ready had no time limit. Unlike the rest, it may be retaken."""
IMAGES = "images"
"""Where a bundle keeps each start image once, under its checksum."""
_ONE_ARM = re.compile(
    r"(.*?) \((\d{1,4}) values in the (.*?) frame, (.*); "
    r"gripper (\S+) open, (\S+) closed; (\S+) Hz\)"
)


@dataclass(frozen=True, slots=True)
class Attempt:
    folder: Path
    opening: Opening
    result: Result | None = None
    verdicts: tuple[Verdict, ...] = ()
    rulings: tuple[Ruling, ...] = ()
    listed: bool = False
    """Whether it is a line of attempts.jsonl, so that its folder is only a name."""

    @property
    def number(self) -> int:
        """Its place among the run's attempts, from 1."""
        return int(self.folder.name.partition("-")[0])

    @property
    def code(self) -> str:
        """The random name by which an operator knows it."""
        return self.folder.name.partition("-")[2]

    @property
    def end(self) -> End:
        if self.result is None:
            return End.KILLED
        return self.rulings[-1].end if self.rulings else self.result.end

    @property
    def void(self) -> bool:
        return self.end in VOIDS

    @property
    def vanished(self) -> bool:
        """Whether it was lost with a remote worker, and left no start or trace."""
        return self.end == End.KILLED and self.opening.scene_hash is None

    @property
    def verdict(self) -> Verdict | None:
        """The latest one, leaving second raters aside."""
        for verdict in reversed(self.verdicts):
            if verdict.by != "second_rater":
                return verdict
        return None

    @property
    def meant(self) -> list[Verdict]:
        """Its verdicts, without those that were corrected immediately."""
        following = zip_longest(self.verdicts, self.verdicts[1:])
        return [verdict for verdict, after in following if not (after and after.immediate)]

    def ratings(self) -> dict[str, tuple[Verdict, Verdict]]:
        """For each second rater, two first verdicts: that of whoever had scored the attempt last
        when they rated it, and their own. Later ones may have been swayed."""
        firsts: dict[str, Verdict] = {}
        for verdict in self.meant:
            firsts.setdefault(person(verdict.author), verdict)
        found: dict[str, tuple[Verdict, Verdict]] = {}
        standing = next((v for v in self.meant if v.by != "second_rater"), None)
        for verdict in self.meant:
            if verdict.by != "second_rater":
                standing = verdict
            elif standing and firsts[who := person(verdict.author)] is verdict:
                other = firsts[person(standing.author)]
                # Whoever rated it before scoring it has no verdict that is independent of theirs.
                found |= {} if other.by == "second_rater" else {who: (other, verdict)}
        return found

    def judges(self, by: str) -> set[str]:
        """The people who have scored it in this role."""
        return {person(verdict.author) for verdict in self.verdicts if verdict.by == by}

    @property
    def marks(self) -> Marks | None:
        """The scores that count. None if it is void or unscored."""
        if (end := self.end) in VOIDS or end == End.UNEXPLAINED_STOP:
            return None
        marks = verdict.marks if (verdict := self.verdict) else None
        if marks and end in CANNOT_SUCCEED:
            return marks.model_copy(update={"success": False})
        return Marks(success=False) if end in FAILURES else marks

    @property
    def video(self) -> Path | None:
        if self.listed:
            return None
        path = self.folder / VIDEO
        return path if path.exists() and path.stat().st_size else None

    def start_image(self, camera: str) -> Path | None:
        path = self.folder / start_image_name(camera)
        if not path.exists() and self.result and (sha256 := self.result.sha256.get(path.name)):
            # A corrected rollout lies one folder deeper.
            shared = (each / IMAGES / f"{sha256}.png" for each in self.folder.parents[1:3])
            path = next(filter(Path.exists, shared), path)
        return path if path.exists() else None

    def start_facts(self) -> dict[str, Any]:
        path = f"{self.folder}/{START_FACTS}"
        return dict(json.loads(files.content(path))) if os.path.exists(path) else {}

    def trace(self, columns: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
        return {} if self.listed else read_trace(self.folder, columns)


def person(author: str) -> str:
    """Equal for the ways in which one name is typed."""
    return " ".join(author.casefold().split())


def start_image_name(camera: str) -> str:
    return f"start-{camera.replace('/', '_')}.png"


def read_attempt(folder: Path) -> Attempt | None:
    """None if the process was killed before the attempt began."""
    names = set(os.listdir(folder))
    if not names & {OPENING, RESULT}:
        return None
    return Attempt(
        folder,
        files.read(folder / OPENING, Opening),
        files.read(folder / RESULT, Result) if RESULT in names else None,
        files.read_lines(folder / VERDICTS, Verdict) if VERDICTS in names else (),
        files.read_lines(folder / RULINGS, Ruling) if RULINGS in names else (),
    )


def meaning_of(words: str | None, host: HostFacts) -> ActionMeaning:
    if host.actions is None:
        return _of_format_1(words or "")
    if words not in host.actions:
        raise InputError("its action is none that the host offered")
    return ActionMeaning.from_data(host.actions[words])


@cache
def _of_format_1(words: str) -> ActionMeaning:
    """Format 1 kept the words alone, and every action was one arm and a gripper."""
    if shipped := next((each for each in MEANINGS.values() if str(each) == words), None):
        return shipped
    if not (found := _ONE_ARM.fullmatch(words)):
        raise InputError("its action is not described")
    space, size, frame, units, *numbers = found.groups()
    opened, closed, rate_hz = map(float, numbers)
    low, high = (-math.inf,) * int(size), (math.inf,) * int(size)
    return ActionMeaning(space, frame, units, low, high, opened, closed, rate_hz)
