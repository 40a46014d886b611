"""What a bundle holds beside the run's own files, and how large it may be."""

import os
from pathlib import Path

from pydantic import RootModel

from robotrial.core.errors import InputError
from robotrial.documents.model import Frozen
from robotrial.store import files
from robotrial.store.run import REPORT, SUMS

ABOUT = "bundle.json"
PROFILE = "safety-profile.json"
README = "README.md"

MAX_BYTES = 256 << 30
MAX_FILES = 2_000_000
MAX_RECORD_BYTES = 256 << 20
"""Of any file but a video, since those are read into memory."""
MAX_SWELLING = 100
"""How many times its own size an archive may unpack to, beyond `FREE_BYTES`."""
FREE_BYTES = 32 << 20


class About(Frozen):
    run: str
    """The run's id."""
    video: bool
    practice: int = 0
    """How many practice rollouts lie apart, uncounted."""
    versions: dict[str, str]
    """Of the software that made the bundle, with which its summary.json is the same."""


def is_video(name: str) -> bool:
    return name.endswith(".mp4")


def read_about(folder: Path) -> About:
    return files.read(folder / ABOUT, About)


def read_sums(folder: Path) -> dict[str, str]:
    return files.read(folder / SUMS, RootModel[dict[str, str]]).root


def refuse_inside_bundle(path: Path, but_report: bool = False) -> None:
    """Anything written there would fail the bundle's audit."""
    path = path.resolve()
    for folder in (path, *path.parents):
        is_bundle = os.path.isfile(folder / SUMS) and os.path.isfile(folder / ABOUT)
        if is_bundle and not (but_report and path.is_relative_to(folder / REPORT)):
            raise InputError(
                f"{folder} is an unpacked bundle, to which nothing can be added; "
                "give an --out outside it"
            )


def check_count(count: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"it holds more files than the limit of {MAX_FILES:,}")


def check_size(sizes: list[tuple[str, int]]) -> None:
    check_count(len(sizes))
    if sum(size for _, size in sizes) > MAX_BYTES:
        raise InputError(f"unpacked, it is larger than the limit of {MAX_BYTES >> 30} GiB")
    for name, size in sizes:
        if size > MAX_RECORD_BYTES and not is_video(name):
            raise InputError(f"{name!r} is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")
