"""What commands make for the user: reports, previews, checks and bundles.

One rule holds for them all. Unless it is told to, a command replaces only what it wrote, for the
same source, unchanged since.
"""

import fcntl
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from robotrial.core.errors import InputError
from robotrial.store.checksums import checksum
from robotrial.store.files import UNFINISHED
from robotrial.study.plan import digest


@dataclass(frozen=True)
class Output:
    kind: str
    """`report`, `preview`, `check` or `bundle`."""
    source: str
    """Equal for outputs that are made from the same thing."""
    replace: bool = False
    """Whether the user has asked for whatever is in the way to be replaced."""

    def check_replaceable(self, path: Path, source: str | None, unchanged: bool) -> None:
        """Refuses, unless the file at `path` may be replaced. It was written for `source`, which is
        None if nothing shows that robotrial wrote it."""
        if self.replace or (source == self.source and unchanged):
            return
        if source is None:
            why = "was not written by robotrial, or has no checksum to show that it is unchanged"
        elif source != self.source:
            why = f"belongs to the {self.kind} of something else"
        else:
            why = "has been changed since robotrial wrote it"
        raise InputError(
            f"{path} {why}, so nothing is replaced. Move it, or give `robotrial {self.kind}` "
            "another --out or --replace."
        )


class _Written(BaseModel):
    """A folder's record of its files."""

    source: str | None = None
    sha256: dict[str, list[str]] = {}
    """By name. While a file is being replaced, both its old and its new content are ours."""


def file_source(path: Path, out: Path) -> str:
    """Stays the same if a file and the folder made from it are moved together."""
    return digest(os.path.relpath(path.resolve(), out.resolve()))


def publish(
    output: Output, out: Path, contents: Iterable[tuple[str, bytes]], adopted: Collection[str] = ()
) -> list[Path]:
    """Puts files into the folder `out`, all of them or none, and removes ours that have gone stale.

    Args:
        adopted: Names that are ours whatever they hold, if the folder has no checksums yet.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give a folder for the {output.kind}")
    out.mkdir(parents=True, exist_ok=True)
    record = out / f".robotrial-{output.kind}"
    with _in_turn(out), _scratch(record.with_name(record.name + UNFINISHED)) as scratch:
        before, new = _read(record, output, adopted), {}
        for at, (name, content) in enumerate(contents):
            (file := scratch / str(at)).write_bytes(content)
            new[name] = checksum(file)
            if (found := _content(out / name)) not in (None, new[name]):
                known = before.sha256.get(name, [])
                output.check_replaceable(
                    out / name, before.source if known else None, found in known
                )
        # A stale file that the user has changed is theirs now, and stays.
        ours = {
            n: found for n, known in before.sha256.items() if (found := _content(out / n)) in known
        }
        stale = [out / name for name in ours if name not in new]
        for path in stale:
            output.check_replaceable(path, before.source, True)

        def note(*sums: dict[str, str]) -> None:
            names = sorted({name for each in sums for name in each})
            sha256 = {name: [each[name] for each in sums if name in each] for name in names}
            text = _Written(source=output.source, sha256=sha256).model_dump_json()
            (scratch / record.name).write_bytes(text.encode() + b"\n")
            (scratch / record.name).replace(record)

        note(ours, new)
        # Stale files go first: they may name policies that are now blinded again.
        for path in stale:
            path.unlink()
            if path.parent != out:
                with suppress(OSError):
                    path.parent.rmdir()
        for at, name in enumerate(new):
            (out / name).parent.mkdir(exist_ok=True)
            (scratch / str(at)).replace(out / name)
        note(new)
    return [out / name for name in new]


def _read(record: Path, output: Output, adopted: Collection[str]) -> _Written:
    try:
        written = _Written.model_validate_json(record.read_bytes())
    except (FileNotFoundError, ValidationError):
        sums = {name: [found] for name in adopted if (found := _content(record.parent / name))}
        return _Written(source=output.source, sha256=sums)
    # The record may have come with a stranger's folder, and must lead nowhere outside it.
    top = record.parent.resolve()
    inside = {n: s for n, s in written.sha256.items() if (top / n).resolve().is_relative_to(top)}
    return _Written(source=written.source, sha256=inside)


def _content(path: Path) -> str | None:
    """None if nothing is there."""
    if path.is_file():
        return checksum(path)
    return "no plain file" if os.path.lexists(path) else None


@contextmanager
def _in_turn(out: Path) -> Iterator[None]:
    """Two commands at once would leave some files of each. This lock adds no file."""
    descriptor = os.open(out, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Always of one name, so that what a kill leaves is cleared away the next time."""
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)
