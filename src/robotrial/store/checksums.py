"""The run's log of checksums: a line for each record as it is written, the latest standing.

A record goes to an unfinished file, then into the log, and only then takes its name. So after a
kill the log's checksum is that of the record or of its unfinished file, and never of neither.
"""

import hashlib
import os
import re
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from robotrial.store import files

CHECKSUMS = "checksums.log"
STAGING = ".underway"
"""Where workers' attempts lie until they are entered. One that has a number is being entered."""
_OF_AN_ATTEMPT = ("attempt.json", "result.json", "verdicts.jsonl")
_LINE = re.compile(r"([0-9a-f]{64})  ((?:attempts/[\w-]{1,40}/)?\w[\w.-]{0,80})")


def checksum(path: Path | str) -> str:
    """Most files are small, for which `hashlib.file_digest` spends longer on its buffer."""
    with open(path, "rb", buffering=0) as file:
        sha256 = hashlib.sha256()
        while block := file.read(1 << 16):
            sha256.update(block)
    return sha256.hexdigest()


def copy(source: IO[bytes], target: IO[bytes]) -> str:
    """Returns the checksum of what it copied."""
    sha256 = hashlib.sha256()
    while block := source.read(1 << 20):
        sha256.update(block)
        target.write(block)
    return sha256.hexdigest()


def write(run: Path | None, path: Path, content: bytes) -> None:
    """Replaces a record atomically. Practice belongs to no run, and so has no log."""
    if run is None:
        files.write_atomically(path, content)
        return
    line = f"{hashlib.sha256(content).hexdigest()}  {path.relative_to(run).as_posix()}\n"
    files.write_atomically(path, content, before_naming=lambda: _log(run, line))


def enter(run: Path, staged: Path) -> Path:
    """Logs the records of a whole attempt, and then moves it into the run. Returns its folder."""
    name, attempts = staged.name, run / "attempts"
    with files.writing(run):
        files.sync(staged.parent)
        records = sorted(path for path in staged.iterdir() if path.name in _OF_AN_ATTEMPT)
        _log(run, "".join(f"{checksum(path)}  attempts/{name}/{path.name}\n" for path in records))
        attempts.mkdir(exist_ok=True)
        staged.rename(attempts / name)
        files.sync(attempts)
    return attempts / name


def _being_entered(run: Path) -> list[Path]:
    return list((run / STAGING).glob("*-*"))


def _log(run: Path, lines: str) -> None:
    with (run / CHECKSUMS).open("ab") as log:
        log.write(lines.encode())
        log.flush()
        os.fsync(log.fileno())


def append(run: Path | None, path: Path, record: BaseModel) -> None:
    """Adds a line by rewriting the file, since a true append can be torn. These files are short."""
    write(run, path, (path.read_bytes() if path.exists() else b"") + files.as_line(record))


def read(run: Path) -> tuple[dict[str, str], list[int]]:
    """The checksum of each path, and the numbers of any lines that cannot be read."""
    entries, damaged = _entries(run)
    entering = tuple(f"attempts/{folder.name}/" for folder in _being_entered(run))
    named = entries[:-1] if _unnamed(run, entries) else entries
    return {name: sha256 for name, sha256 in named if not name.startswith(entering)}, damaged


def history(run: Path) -> list[str]:
    """The path of each record whenever it was written, in order. Times cannot give that order,
    since a clock can be set back."""
    return [name for name, _ in _entries(run)[0]] if (run / CHECKSUMS).exists() else []


def _unnamed(run: Path, entries: list[tuple[str, str]]) -> Path | None:
    """The unfinished file of the last line, if a kill came before it took its name."""
    for name, sha256 in entries[-1:]:
        unfinished = run / (name + files.UNFINISHED)
        if unfinished.is_file() and checksum(unfinished) == sha256:
            return unfinished
    return None


def _entries(run: Path) -> tuple[list[tuple[str, str]], list[int]]:
    # What follows the last line break was torn by a power cut, and its record never took its name.
    *lines, _ = (run / CHECKSUMS).read_text("ascii", "replace").split("\n")
    found = [_LINE.fullmatch(line) for line in lines]
    damaged = [number for number, match in enumerate(found, start=1) if not match]
    return [(match[2], match[1]) for match in found if match], damaged


def recover(run: Path) -> None:
    """Completes what a killed process had logged and not yet named."""
    log = run / CHECKSUMS
    if not log.exists():
        return
    with files.writing(run):
        if not (content := log.read_bytes()).endswith(b"\n"):
            os.truncate(log, content.rfind(b"\n") + 1)
        if unfinished := _unnamed(run, _entries(run)[0]):
            unfinished.replace(unfinished.with_suffix(""))
    for staged in _being_entered(run):
        enter(run, staged)


def enter_all(run: Path) -> None:
    """Starts the log of a run that was built whole, as an import is."""
    own = ("manifest.json", "events.jsonl", "attempts.jsonl")
    patterns = (*own, "attempts/*/*.json", "attempts/*/*.jsonl")
    records = [path for pattern in patterns for path in run.glob(pattern)]
    lines = (f"{checksum(path)}  {path.relative_to(run).as_posix()}\n" for path in sorted(records))
    files.write_atomically(run / CHECKSUMS, "".join(lines).encode())
