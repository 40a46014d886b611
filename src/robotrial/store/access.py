"""Getting to be the one writer of a run folder: its lock, and whether it may be resumed."""

import secrets
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock
from pydantic import JsonValue

from robotrial.core.errors import InputError
from robotrial.store import checksums, files
from robotrial.store.bundle.layout import refuse_inside_bundle
from robotrial.store.records import HostFacts, Manifest, PolicyFacts, now
from robotrial.store.run import EVENTS, MANIFEST, SERVER_LOGS, SUMS, attempt_folders, read_manifest
from robotrial.store.writer import Writer
from robotrial.study.amend import conflicts, differences
from robotrial.study.plan import Plan
from robotrial.study.privacy.identity import CONTENT, Identity, trial_ids
from robotrial.study.privacy.public import Change, changed, local_place, published_at, stored_at
from robotrial.study.privacy.withheld import withhold

LOCK = ".lock"
_MOST_DIFFERENCES = 20


@contextmanager
def open_run(folder: Path, author: str | None = None) -> Iterator[Writer]:
    """Opens an existing run, to add verdicts or events."""
    read_manifest(folder)
    _refuse_bundle(folder)
    with locked(folder):
        yield Writer(folder, author)


@contextmanager
def start_run(
    folder: Path,
    plan: Plan,
    host: HostFacts,
    policies: Mapping[str, PolicyFacts] | None = None,
    rerun_of: str | None = None,
    local: Mapping[str, JsonValue] | None = None,
    author: str | None = None,
    identity: Identity | None = None,
) -> Iterator[Writer]:
    """Freezes the plan in a new run, or resumes the run that is there if the plan agrees."""
    _check_folder(folder)
    wanted = Manifest(
        id=secrets.token_hex(8),
        rerun_of=rerun_of,
        created_at=now(),
        host=host,
        policies=dict(policies or {}),
        local=_local(local or {}, stored_at),
        plan=plan,
    )
    with locked(folder):
        resumed = (folder / MANIFEST).exists()
        frozen = read_manifest(folder) if resumed else None
        if identity:
            wanted = _identified(folder, wanted, frozen, identity)
        if frozen:
            _check_agreement(folder, frozen, wanted, local or {})
        else:
            (folder / checksums.CHECKSUMS).unlink(missing_ok=True)
            checksums.write(folder, folder / MANIFEST, files.as_line(wanted))
        writer = Writer(folder, author, None if resumed else wanted)
        writer.amend(wanted.plan, wanted.policies, _of_added(wanted, frozen))
        try:
            yield writer
        except InputError:
            # A wrong camera serial shows only now, and must not be frozen into an empty run.
            if not resumed and not attempt_folders(folder):
                (folder / EVENTS).unlink(missing_ok=True)
                (folder / MANIFEST).unlink()
                (folder / checksums.CHECKSUMS).unlink()
            raise


def is_being_written(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    try:
        with filelock.FileLock(folder / LOCK, timeout=0):
            return False
    except filelock.Timeout:
        return True
    except OSError:
        return False


def _refuse_bundle(folder: Path) -> None:
    if (folder / SUMS).exists():
        raise InputError(
            f"{folder} is an unpacked bundle, to which nothing can be added. Work in the run that "
            "it was made from, or repeat the study with: "
            f"robotrial run {shlex.quote(str(folder))} --out NEW"
        )


def _check_folder(folder: Path) -> None:
    _refuse_bundle(folder)
    refuse_inside_bundle(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    except OSError as error:
        raise InputError(f"cannot make a run in {folder}: {error.strerror}") from error
    # A start that was killed leaves these, and always takes the lock first.
    leavings = {MANIFEST + files.UNFINISHED, checksums.CHECKSUMS, SERVER_LOGS}
    left = leavings if (folder / LOCK).exists() else set()
    if MANIFEST not in names and names - left:
        raise InputError(f"{folder} holds other files and is not a run; choose a new folder")


def _local(options: Mapping[str, JsonValue], change: Change) -> dict[str, JsonValue]:
    return {name: changed(value, local_place(name), change) for name, value in options.items()}


def _identified(
    folder: Path, wanted: Manifest, frozen: Manifest | None, identity: Identity
) -> Manifest:
    """With its fingerprints and, on resuming, with withheld settings spelt as they were frozen."""
    if frozen is None:
        return wanted.model_copy(update={"fingerprints": identity.fingerprints(folder, {})})
    plan = identity.as_frozen(wanted.plan, frozen.plan, frozen.fingerprints, frozen.format == 1)
    if (plan.host, plan.policies) != (wanted.plan.host, wanted.plan.policies):
        ids = zip(plan.trials, trial_ids(plan), strict=True)
        trials = tuple(trial.model_copy(update={"id": new}) for trial, new in ids)
        plan = plan.model_copy(update={"trials": trials})
    fingerprints = identity.fingerprints(folder, frozen.fingerprints)
    return wanted.model_copy(update={"plan": plan, "fingerprints": fingerprints})


def _of_added(wanted: Manifest, frozen: Manifest | None) -> dict[str, str]:
    """A fingerprint taken now says nothing of the trials that a policy has already run."""
    held = ("host.", *(f"policies.{name}." for name in frozen.plan.policies)) if frozen else ()
    added = tuple(
        f"policies.{name}." for name in wanted.plan.policies if f"policies.{name}." not in held
    )
    return {place: each for place, each in wanted.fingerprints.items() if place.startswith(added)}


def _hidden_changes(frozen: Manifest, wanted: Manifest) -> Iterator[str]:
    for place, was in frozen.fingerprints.items():
        if wanted.fingerprints.get(place, was) != was:
            what = (
                "its files differ, or are gone" if was.startswith(CONTENT) else "its value differs"
            )
            name = place.removeprefix("policies.")
            yield f"{place}: {what}. If the model is the same, add 'may_change: [{name}]'"


def _check_agreement(
    folder: Path, frozen: Manifest, wanted: Manifest, local: Mapping[str, JsonValue]
) -> None:
    if frozen.rerun_of != wanted.rerun_of:
        what = f"a rerun of {frozen.rerun_of}" if frozen.rerun_of else "an original run"
        raise InputError(
            f"{folder} holds {what}, and two records never mix. Resume it with the command that "
            "started it, or give a new --out."
        )
    wanted = wanted.model_copy(update={"host": wanted.host.as_stored_by(frozen.host)})
    parts = {"host": True, "policies": frozen.policies.keys() & wanted.policies}
    before, after = (each.model_dump(mode="json", include=parts) for each in (frozen, wanted))  # type: ignore[arg-type]
    for each, own in ((before, frozen.local), (after, withhold(dict(local)))):
        # Format 1 has no fingerprints, which otherwise speak for whatever is withheld.
        each["local"] = own if frozen.format == 1 else _local(own, published_at)
    found = [*conflicts(frozen.plan, wanted.plan), *differences(before, after, "")]
    found += _hidden_changes(frozen, wanted)
    if found:
        lines = "".join(f"\n  {line}" for line in found[:_MOST_DIFFERENCES])
        raise InputError(
            f"{folder} was frozen with other settings, and is left as it was:{lines}\n"
            "Undo the change to resume it, or start another run with a new --out."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock = filelock.FileLock(folder / LOCK)
    with files.writing(folder):
        try:
            # Long enough to outwait `status`, which holds the lock for an instant to test it.
            lock.acquire(timeout=0.5)
        except filelock.Timeout:
            raise InputError(f"another robotrial is writing to {folder}; let it finish") from None
    try:
        yield
    finally:
        lock.release()
