"""Writing a log of corrections, and taking up the rollouts that a kill left outside it."""

import shutil
from dataclasses import replace
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.programs.teaching.log import LOG, Judged, LogEntry, by_subject, read_log
from robotrial.programs.transcript import Transcript, read_transcript
from robotrial.store import checksums, files
from robotrial.store.attempts.attempt import Attempt, read_attempt
from robotrial.store.attempts.recorder import conclude
from robotrial.store.records import End, Result


class LogWriter:
    """The log's one writer, who holds the lock of its folder."""

    def __init__(self, folder: Path, in_run: bool) -> None:
        self.in_run = in_run
        self._path, self._run = folder / LOG, folder if in_run else None
        self.entries = list(read_log(folder))
        self._by_subject = by_subject(self.entries)

    def of(self, subject: str) -> list[LogEntry]:
        return self._by_subject.setdefault(subject, [])

    def add(self, entry: LogEntry) -> None:
        checksums.append(self._run, self._path, entry)
        self.entries.append(entry)
        self.of(entry.subject).append(entry)

    def unjudged(self, subject: str, folder: Path) -> list[Attempt]:
        """The rollouts in `folder` that the log lacks. One that a kill left open is closed."""
        found, logged = [], self._logged(subject)
        for path in sorted(path for path in _rollouts(folder) if path.name not in logged):
            if (rollout := read_attempt(path)) is None:
                with files.writing(folder):
                    shutil.rmtree(path)
            elif rollout.result is None:
                found.append(replace(rollout, result=conclude(path, Result(end=End.KILLED))))
            else:
                found.append(rollout)
        return found

    def next_folder(self, subject: str, folder: Path) -> Path:
        """Never one that the log names, even if someone has deleted it."""
        names = self._logged(subject) | {path.name for path in _rollouts(folder)}
        numbers = (int(name) for name in names if name.isdecimal())
        return folder / f"{max(numbers, default=0) + 1:03d}"

    def _logged(self, subject: str) -> set[str]:
        return {entry.folder for entry in self.of(subject) if isinstance(entry, Judged)}


def read_rollout(folder: Path) -> tuple[Attempt, Transcript]:
    """One that is about to be corrected."""
    rollout, transcript = folder.is_dir() and read_attempt(folder), read_transcript(folder)
    if not (rollout and transcript):
        raise InputError(f"{folder} has lost the rollout that is to be corrected; restore it")
    return rollout, transcript


def _rollouts(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.name.isdecimal() and path.is_dir()]
