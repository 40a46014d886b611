"""Writing a bundle. The same run gives the same archive, with no time or owner of any file."""

import hashlib
import json
import os
import stat
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files as resources
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from robotrial.core.errors import InputError
from robotrial.store import checksums, files
from robotrial.store.attempts.attempt import IMAGES, OPENING, RESULT
from robotrial.store.bundle.layout import (
    ABOUT,
    PROFILE,
    README,
    About,
    check_size,
    is_video,
    refuse_inside_bundle,
)
from robotrial.store.bundle.redaction import Redaction, check_public
from robotrial.store.bundle.unpack import DAMAGE
from robotrial.store.outputs import Output
from robotrial.store.publishing import log_names, rollout_folders
from robotrial.store.records import Opening
from robotrial.store.run import ATTEMPTS, EVENTS, LISTED, MANIFEST, PRACTICE, SUMS, Run

_COMPRESSED = (".mp4", ".png", ".parquet")
_RECORDS = (MANIFEST, EVENTS, LISTED, checksums.CHECKSUMS)


def pack(
    run: Run,
    out: Path,
    profile: str,
    versions: Mapping[str, str],
    video: bool,
    practice: Sequence[Path],
    replace: bool = False,
    public: Sequence[str] = (),
) -> list[str]:
    """`out` is whole or as it was. `profile` is the safety profile as JSON.

    Returns sentences on what it withholds.
    """
    _check_out(out, Output("bundle", run.manifest.id, replace))
    practised, members = _practice(practice)
    members |= {path.name: path for path in _present(run.folder, [*_RECORDS, *log_names()])}
    rollouts = {
        f"{ATTEMPTS}/{each.folder.name}": each.folder for each in run.attempts if not each.listed
    }
    further = sorted(
        path.parent
        for name in rollout_folders()
        for path in run.folder.glob(f"{name}/*/*/{OPENING}")
    )
    rollouts |= {each.relative_to(run.folder).as_posix(): each for each in further}
    for name, folder in (rollouts | practised).items():
        members |= _members(folder, name, video, share_images=(folder / RESULT).exists())
    try:
        check_size([(name, path.stat().st_size) for name, path in members.items()])
    except InputError as error:
        raise InputError(f"{run.folder} cannot be bundled: {error}; try --no-video") from None
    redaction = Redaction(run, members, public)
    for name, path in members.items():
        if path.suffix in (".json", ".jsonl"):
            check_public(path, redaction.records.get(name) or path.read_bytes())
    members = {name: path for name, path in members.items() if name not in redaction.records}
    about = About(
        run=run.manifest.id, video=video, practice=len(practised), versions=dict(versions)
    )
    made = {
        README: resources(__package__).joinpath("verify.md").read_bytes(),
        ABOUT: about.model_dump_json(indent=1).encode() + b"\n",
        PROFILE: profile.encode() + b"\n",
        **redaction.records,
    }
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as aside:
            _write(unfinished := Path(aside, out.name), made, members)
            files.sync(unfinished)
            unfinished.replace(out)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror or error}") from error
    return redaction.notes()


def _check_out(out: Path, output: Output) -> None:
    """An earlier bundle says itself which run it is of, and holds its own checksums."""
    refuse_inside_bundle(out)
    if not os.path.lexists(out):
        return
    try:
        with ZipFile(out) as earlier:
            run = About.model_validate_json(earlier.read(ABOUT)).run
            sums = json.loads(earlier.read(SUMS))
            unchanged = run == output.source and sums == _checksums(earlier)
    except (OSError, KeyError, *DAMAGE):
        raise InputError(
            f"{out} exists and is not a bundle; give --out a new name, such as study.zip"
        ) from None
    output.check_replaceable(out, run, unchanged)


def _checksums(archive: ZipFile) -> dict[str, str]:
    sums = {}
    for name in set(archive.namelist()) - {SUMS}:
        with archive.open(name) as member:
            sums[name] = hashlib.file_digest(member, "sha256").hexdigest()  # type: ignore[call-overload]
    return sums


def _practice(folders: Sequence[Path]) -> tuple[dict[str, Path], dict[str, Path]]:
    """The rollouts and their logs, by their names in the bundle."""
    rollouts, logs = dict[str, Path](), dict[str, Path]()
    for number, given in enumerate(folders, start=1):
        under = f"{PRACTICE}/{number}" if len(folders) > 1 else PRACTICE
        folder = given / PRACTICE if _present(given / PRACTICE, log_names()) else given
        logged = _present(folder, log_names())
        logs |= {f"{under}/{path.name}": path for path in logged}
        # Rollouts that have a log lie in a folder for each task.
        found = sorted(path.parent for path in folder.glob(f"{'*/' * bool(logged)}*/{OPENING}"))
        if not found or any(files.read(f / OPENING, Opening).trial != PRACTICE for f in found):
            raise InputError(
                f"{given} must be a folder of practice, as `robotrial try --out` writes, or the "
                "skills folder of an agent that has practised"
            )
        rollouts |= {f"{under}/{each.relative_to(folder).as_posix()}": each for each in found}
    return rollouts, logs


def _present(folder: Path, names: Sequence[str]) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]


def _members(
    folder: Path, under: str, video: bool, share_images: bool
) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.iterdir()):
        name = path.name
        if (
            name.startswith(".")
            or name.endswith(files.UNFINISHED)
            or (is_video(name) and not video)
        ):
            continue
        if path.is_symlink() or not path.is_file():
            raise InputError(f"{path} is a link or a folder, which no attempt holds; move it away")
        if share_images and name.endswith(".png"):
            yield f"{IMAGES}/{checksums.checksum(path)}.png", path
        else:
            yield f"{under}/{name}", path


def _write(path: Path, made: Mapping[str, bytes], members: Mapping[str, Path]) -> None:
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in made.items()}
    with ZipFile(path, "w") as archive:
        for name, content in made.items():
            archive.writestr(_entry(name), content)
        for name, source in members.items():
            entry = _entry(name, source.stat().st_size)
            with source.open("rb") as file, archive.open(entry, "w") as packed:
                sums[name] = checksums.copy(file, packed)
        archive.writestr(_entry(SUMS), json.dumps(sums, indent=0, sort_keys=True) + "\n")


def _entry(name: str, size: int = 0) -> ZipInfo:
    entry = ZipInfo(name)
    entry.file_size, entry.external_attr = size, (stat.S_IFREG | 0o644) << 16
    entry.compress_type = ZIP_STORED if name.endswith(_COMPRESSED) else ZIP_DEFLATED
    return entry
