"""Reading a run wherever it lies: in its folder, in an unpacked bundle or in a ZIP."""

import filecmp
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.store import checksums, files
from robotrial.store.bundle.layout import is_video
from robotrial.store.bundle.unpack import is_litter, unpack, verify_unpacked
from robotrial.store.outputs import Output
from robotrial.store.run import REPORT, SUMS, Run, read_run

_PREFIX = "robotrial-bundle-"


@contextmanager
def as_folder(
    path: Path, wanted: Callable[[str], bool] | None = None, verify: bool = True
) -> Iterator[Path]:
    if not path.is_file():
        if verify:
            verify_unpacked(path, wanted)
        yield path
        return
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as folder:
        unpack(path, Path(folder), wanted, verify)
        yield Path(folder)


def read_anywhere(path: Path) -> Run:
    """A ZIP is unpacked without its videos, for as long as the run that is returned is in use."""
    if not path.is_file():
        verify_unpacked(path, _is_no_video)
        return read_run(path)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        unpack(path, folder, _is_no_video)
        run = read_run(folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
    return run


def _is_no_video(name: str) -> bool:
    return not is_video(name)


def report_folder(paths: Sequence[Path]) -> Path:
    """Where the report goes by default. That of several runs goes beside the first."""
    first, *rest = (Path(os.path.abspath(path)) for path in paths)
    if not rest and not first.is_file():
        return paths[0] / REPORT
    names = [path.stem if path.is_file() else path.name for path in (first, *rest)]
    if len(rest) > 1:
        names[1:] = [f"{len(rest)}-more"]
    return Path(os.path.normpath(paths[0] / os.pardir), f"{'-and-'.join(names)}-{REPORT}")


@contextmanager
def read_for_report(paths: Sequence[Path], out: Path, replace: bool) -> Iterator[list[Run]]:
    """What is unpacked for a report that is then refused is taken away again."""
    before, runs = set(out.glob("bundle-*")), []
    try:
        for path in paths:
            if path.is_file():
                path = unpack_for_report(path, out, replace)
            else:
                verify_unpacked(path)
            runs.append(read_run(path))
        yield runs
    except InputError:
        for folder in set(out.glob("bundle-*")).intersection(run.folder for run in runs) - before:
            shutil.rmtree(folder)
        raise


def unpack_for_report(archive: Path, out: Path, replace: bool = False) -> Path:
    """Unpacks inside the report's folder, so that links to the videos work wherever it is moved."""
    with files.writing(out):
        near = next(folder for folder in (out, *out.absolute().parents) if folder.is_dir())
        with tempfile.TemporaryDirectory(prefix=f".{_PREFIX}", dir=near) as aside:
            (fresh := Path(aside, "bundle")).mkdir()
            unpack(archive, fresh)
            folder = out / f"bundle-{checksums.checksum(fresh / SUMS)[:12]}"
            out.mkdir(parents=True, exist_ok=True)
            if folder.exists():
                _check_replaceable(folder, fresh, Output("report", folder.name, replace))
                folder.rename(Path(aside, "earlier"))
            fresh.rename(folder)
    return folder


def _check_replaceable(earlier: Path, fresh: Path, output: Output) -> None:
    """Each file of an earlier copy, which its user may have changed or added."""
    for path in earlier.rglob("*"):
        name = path.relative_to(earlier).as_posix()
        if path.is_file() and not is_litter(name):
            ours = (fresh / name).is_file()
            unchanged = ours and filecmp.cmp(path, fresh / name, shallow=False)
            output.check_replaceable(path, output.source if ours else None, unchanged)
