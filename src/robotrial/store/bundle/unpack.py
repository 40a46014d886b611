"""Unpacking an archive from a stranger. Its whole list of files is checked before any is read."""

import errno
import shutil
import stat
import unicodedata
import zlib
from collections.abc import Callable
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from robotrial.core.errors import InputError
from robotrial.store import checksums
from robotrial.store.bundle.layout import (
    FREE_BYTES,
    MAX_SWELLING,
    check_count,
    check_size,
    read_sums,
)
from robotrial.store.run import REPORT, SUMS

_MOST_DEPTH = 8
_ENCRYPTED = 0x1
DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


def unpack(
    archive: Path, folder: Path, wanted: Callable[[str], bool] | None = None, verify: bool = True
) -> None:
    """Into the empty `folder`, which the caller removes if this raises.

    With `verify`, a file that differs from its checksum is refused. An audit reports it instead.
    """
    try:
        check_count(_declared_count(archive))
        with ZipFile(archive) as source:
            members = _members(source, archive.stat().st_size)
            if wanted:
                members = {n: m for n, m in members.items() if wanted(n) or n == SUMS}
            if (
                sum(member.file_size for member in members.values())
                > shutil.disk_usage(folder).free
            ):
                raise OSError(errno.ENOSPC, f"there is no room in {folder.parent}")
            found = {name: _extract(source, each, folder / name) for name, each in members.items()}
        if verify:
            _verify(found, folder, wanted)
    except InputError as error:
        problem = str(error).replace(f"{folder}/", "")
        raise InputError(f"{archive} is refused: {problem}") from None
    except DAMAGE as error:
        problem = f"is damaged, or is no ZIP archive ({error}); fetch it again"
        raise InputError(f"{archive} {problem}") from None
    except OSError as error:
        raise InputError(f"{archive} cannot be unpacked: {error.strerror or error}") from None


def verify_unpacked(folder: Path, wanted: Callable[[str], bool] | None = None) -> None:
    """Refuses an unpacked bundle as `unpack` would its archive. A run's own folder passes.

    Its report is left aside, since that is where `report` writes.
    """
    if not (folder / SUMS).exists():
        return
    try:
        found = {}
        for path in folder.rglob("*"):
            name = path.relative_to(folder).as_posix()
            if is_litter(name) or name.partition("/")[0] == REPORT or (wanted and not wanted(name)):
                continue
            if path.is_symlink() or not path.is_dir():
                found[name] = checksums.checksum(path) if path.is_file() else "no plain file"
        _verify(found, folder, wanted)
    except InputError as error:
        raise InputError(f"{folder} is refused: {error}") from None
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None


def _declared_count(archive: Path) -> int:
    """From the ZIP64 end record, which any archive of over 65,535 files has; otherwise 0.
    `ZipFile` would first read the whole list into memory."""
    with archive.open("rb") as file:
        # That record, its locator and the plain end record take 56, 20 and 22 bytes.
        file.seek(max(archive.stat().st_size - 98, 0))
        end = file.read()
    return int.from_bytes(end[32:40], "little") if end.startswith(b"PK\x06\x06") else 0


def _members(source: ZipFile, archive_bytes: int) -> dict[str, ZipInfo]:
    """The files by their paths from the bundle's top, which may be one folder down."""
    listed = source.infolist()
    check_size([(member.filename, member.file_size) for member in listed])
    if sum(member.file_size for member in listed) > FREE_BYTES + MAX_SWELLING * archive_bytes:
        raise InputError(f"it unpacks to more than the limit of {MAX_SWELLING} times its own size")
    seen = set()
    for member in listed:
        _check_member(member)
        # Some file systems take such names for one.
        name = unicodedata.normalize("NFC", member.filename).casefold().removesuffix("/")
        if name in seen:
            raise InputError(f"it holds {member.filename!r} twice")
        seen.add(name)
    named = {m.filename: m for m in listed if not m.is_dir() and not is_litter(m.filename)}
    tops = [n.removesuffix(SUMS) for n in named if n == SUMS or n.partition("/")[2] == SUMS]
    top = min(tops, key=len, default=None)
    if top is None or not all(name.startswith(top) for name in named):
        raise InputError(f"it has no {SUMS} at its top, so `robotrial bundle` did not make it")
    return {name.removeprefix(top): member for name, member in named.items()}


def _check_member(member: ZipInfo) -> None:
    name = member.orig_filename
    parts = name.removesuffix("/").split("/")
    plain = name.isprintable() and not {"\\", ":"} & set(name) and len(parts) <= _MOST_DEPTH
    if not plain or {"", ".", ".."} & set(parts):
        raise InputError(f"the path {name[:200]!r} could leave its folder")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise InputError(f"{name!r} is a link or a device, not a plain file")
    # Other methods are expanded without a bound, whatever size the archive declares.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or member.flag_bits & _ENCRYPTED:
        raise InputError(f"{name!r} is encrypted, or compressed by another method than deflate")


def is_litter(name: str) -> bool:
    """What a desktop adds when a folder is zipped again."""
    return any(part.startswith(".") or part == "__MACOSX" for part in name.split("/"))


def _extract(source: ZipFile, member: ZipInfo, path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    with source.open(member) as packed, path.open("xb") as file:
        return checksums.copy(packed, file)


def _verify(found: dict[str, str], folder: Path, wanted: Callable[[str], bool] | None) -> None:
    listed = {name: each for name, each in read_sums(folder).items() if not wanted or wanted(name)}
    for name in sorted((found.keys() | listed.keys()) - {SUMS}):
        if found.get(name) != listed.get(name):
            raise InputError(f"{name!r} does not match {SUMS}; `robotrial audit` says more")
