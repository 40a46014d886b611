"""Writing an imported run: built aside, and renamed into place once it is whole."""

import gc
import os
import secrets
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from robotrial.core.errors import InputError
from robotrial.importers.copies import count_once
from robotrial.importers.planning import ImportedTrial, make_plan
from robotrial.importers.sources import read_sources
from robotrial.importers.spellings import unify
from robotrial.importers.table import NeedsOptions, Options, Table
from robotrial.importers.videos import copy_videos
from robotrial.store import checksums, files
from robotrial.store.attempts.attempt import OPENING, RESULT, VERDICTS, Attempt
from robotrial.store.bundle.layout import is_video
from robotrial.store.events import Event, ImportedFrom
from robotrial.store.records import (
    HostFacts,
    Listed,
    Manifest,
    Opening,
    Result,
    Verdict,
    alias,
    now,
)
from robotrial.store.run import ATTEMPTS, EVENTS, LISTED, MANIFEST, Run
from robotrial.store.writer import attempt_name

MOST_FOLDERS = 5_000
"""An import of more trials lists in one file the attempts that have no video."""
_OF_AN_OPENING = ("started_at", "count_of")
_OF_A_RESULT = ("end", "detail", "steps", "duration_s", "sum_reward", "max_reward")


class Imported(NamedTuple):
    run: Run
    notes: tuple[str, ...]
    """What was read, and whatever was decided on the way, in sentences."""


def import_run(paths: Sequence[Path], out: Path, options: Options | None = None) -> Imported:
    """Makes a new run in `out`, or raises and leaves nothing there."""
    options = options or Options()
    # The collector would search a large table's records for cycles, over and over.
    collecting = gc.isenabled()
    gc.disable()
    try:
        _check_new(out)
        tables = read_sources(paths, options)
        spelt = unify([each for table in tables for each in table.rollouts])
        count_once(tables, options)
        plan, trials = make_plan(tables, options)
        host = HostFacts(physical=all(table.physical for table in tables))
        manifest = Manifest(id=secrets.token_hex(8), created_at=now(), host=host, plan=plan)
        run = _write(out, manifest, trials, tables)
    except NeedsOptions as error:
        words = [*map(str, paths), *_words(options), *error.words, "--out", str(out)]
        raise InputError(f"{error}\nTry: robotrial import {shlex.join(words)}") from None
    except OSError as error:
        raise InputError(
            f"cannot make a run in {out}: {error.strerror or error}. Nothing was imported."
        ) from error
    finally:
        if collecting:
            gc.enable()
    read = [" ".join([f"{t}: {len(t.rollouts):,} rollout(s).", *t.notes]) for t in tables]
    return Imported(run, (*read, *spelt, *_remarks(run, trials)))


def _words(options: Options) -> Iterator[str]:
    for name, given in asdict(options).items():
        if given is True:
            yield f"--{name}"
        elif given:
            for value in [given] if isinstance(given, str) else given:
                yield from (f"--{name}", value)


def _check_new(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        what = "holds a run" if (out / MANIFEST).exists() else "exists"
        raise InputError(f"{out} already {what}, and is left as it was; choose a new --out")
    if out.resolve() == Path.cwd():
        raise InputError("--out cannot be the current folder; name a new one inside it")


def _write(out: Path, manifest: Manifest, trials: list[ImportedTrial], tables: list[Table]) -> Run:
    """Nothing is synced attempt by attempt, since the sources can always be imported again."""
    target = out.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".importing-", dir=target.parent) as aside:
        folder = Path(aside) / "run"
        (folder / ATTEMPTS).mkdir(parents=True)
        attempts = tuple(_write_attempts(folder, out, trials))
        events = tuple(_event(table, len(attempts), len(trials)) for table in tables)
        (folder / EVENTS).write_bytes(b"".join(map(files.as_line, events)))
        (folder / MANIFEST).write_bytes(files.as_line(manifest))
        checksums.enter_all(folder)
        # This replaces an empty folder, and fails on one that has been filled meanwhile.
        os.rename(folder, target)
    return Run(out, manifest, attempts, events)


def _write_attempts(aside: Path, out: Path, trials: list[ImportedTrial]) -> Iterator[Attempt]:
    """Equal results and verdicts are one object, since there may be very many."""
    result_of, verdict_of = cache(Result), cache(partial(Verdict, by="import", at=now()))
    under, made = out / ATTEMPTS, ((e, *pair) for e in trials for pair in e.rollouts)
    with (aside / LISTED).open("wb") as lines:
        for number, (imported, table, rollout) in enumerate(made, start=1):
            name = attempt_name(number)
            known = {key: value for key in _OF_AN_OPENING if (value := getattr(rollout, key))}
            opening = Opening(
                trial=imported.trial.id,
                scene_hash=imported.scene_hash,
                extra=rollout.extra,
                start_columns={},
                **known,
            )
            result = result_of(**{key: getattr(rollout, key) for key in _OF_A_RESULT})
            marks = rollout.marks
            verdicts = (verdict_of(author=table.name, marks=marks),) if marks else ()
            if listed := len(trials) > MOST_FOLDERS and not rollout.videos:
                line = Listed(name=name, opening=opening, result=result, verdicts=verdicts)
                lines.write(files.as_line(line))
            else:
                (folder := aside / ATTEMPTS / name).mkdir()
                (folder / OPENING).write_bytes(files.as_line(opening))
                kept = [folder / OPENING, *copy_videos(rollout, folder)]
                result = result.model_copy(
                    update={"sha256": {p.name: checksums.checksum(p) for p in kept}}
                )
                (folder / RESULT).write_bytes(files.as_line(result))
                for verdict in verdicts:
                    (folder / VERDICTS).write_bytes(files.as_line(verdict))
            yield Attempt(under / name, opening, result, verdicts, listed=listed)
        if not lines.tell():
            (aside / LISTED).unlink()


def _event(table: Table, attempts: int, trials: int) -> Event:
    return Event(
        kind="imported",
        at=now(),
        author=alias(),
        attempts=attempts,
        trials=trials,
        details=ImportedFrom(
            source=table.name,
            format=table.format,
            sha256=table.sha256,
            rollouts=len(table.rollouts),
            notes=list(table.notes),
        ),
    )


def _remarks(run: Run, trials: list[ImportedTrial]) -> Iterator[str]:
    if (unknown := sum(imported.scene_hash is None for imported in trials)) == len(trials):
        yield "No scenes are known, so each rollout counts as its own and nothing is paired."
    elif unknown:
        yield f"{unknown:,} rollout(s) name no scene, and pair with nothing."
    if listed := sum(
        len(rollout.videos) for imported in trials for _, rollout in imported.rollouts
    ):
        copied = sum(is_video(n) for a in run.attempts if a.result for n in a.result.sha256)
        rest = " The rest are absent, damaged or not of their rollout's length." * (copied < listed)
        yield f"{copied:,} of {listed:,} listed video(s) were carried over.{rest}"
