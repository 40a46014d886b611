"""Reads a run without trusting it: each file is checksummed, and damage is noted and passed by."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from robotrial.audit.findings import Check, Findings
from robotrial.core.errors import InputError
from robotrial.store import checksums, files
from robotrial.store.attempts.attempt import IMAGES, OPENING, RESULT, RULINGS, VERDICTS, Attempt
from robotrial.store.bundle.layout import About, is_video, read_about, read_sums
from robotrial.store.events import Event
from robotrial.store.publishing import log_names, rollout_folders
from robotrial.store.records import Manifest, Opening, Result, Ruling, Verdict
from robotrial.store.run import (
    ATTEMPT_NAME,
    ATTEMPTS,
    EVENTS,
    LISTED,
    MANIFEST,
    REPORT,
    SUMS,
    listed_attempts,
    read_manifest,
)
from robotrial.study.plan import IMPORTED

M = TypeVar("M", bound=BaseModel)
_RECORDS = (OPENING, RESULT, VERDICTS, RULINGS)


def where(attempt: Attempt, name: str) -> str:
    """The path of one of its files from the run's folder. A further rollout lies one deeper."""
    parts = attempt.folder.parts
    return "/".join((*parts[-2 if parts[-2] == ATTEMPTS else -3 :], name))


class Evidence:
    def __init__(self, folder: Path, findings: Findings) -> None:
        self.folder, self._findings = folder, findings
        self._logs = (MANIFEST, EVENTS, LISTED, *log_names())
        self._own = (*self._logs, checksums.CHECKSUMS, ATTEMPTS, *rollout_folders())
        self.is_bundle = (folder / SUMS).exists()
        self.sha256 = dict(self._checksums(""))
        """Of every file that is there, by its path from the run's folder."""
        self.about = self._read_bundle() if self.is_bundle else None
        self.logged = self._read_checksums()
        self.manifest = self._read_manifest()
        self.events = self._lines(folder, EVENTS, Event) if EVENTS in self.sha256 else ()
        self.begun: list[str] = []
        """The names of the attempts in their order, with those too damaged to read."""
        self.attempts = tuple(self._read_attempts())

    def compare(self, expected: Mapping[str, str], source: str) -> None:
        for path, sha256 in expected.items():
            if path not in self.sha256:
                self._fail(path, f"is missing, though {source} lists it")
            elif self.sha256[path] != sha256:
                self._fail(path, f"differs from its checksum in {source}")

    def rollouts(self, under: str) -> dict[str, dict[str, Attempt | None]]:
        """The further rollouts in a folder, by their attempt's name and their own. None stands
        for one that is damaged."""
        return {
            subject: {
                name: self._read_attempt(f"{under}/{subject}/{name}/", names)
                for name, names in _by_folder(paths, "").items()
                if _began(names)
            }
            for subject, paths in _by_folder(self.sha256, f"{under}/").items()
        }

    def _checksums(self, under: str) -> Iterator[tuple[str, str]]:
        """Outside a bundle, a user's own files beside the manifest are no evidence."""
        with os.scandir(os.path.join(self.folder, under)) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            path = under + entry.name
            ours = under or entry.name in self._own
            if entry.name.startswith(".") or path == REPORT or not (ours or self.is_bundle):
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    yield from self._checksums(f"{path}/")
                elif entry.is_file():
                    yield path, checksums.checksum(entry.path)
                else:
                    self._fail(path, "is not a plain file or folder")
            except OSError as error:
                self._fail(path, f"cannot be read: {error.strerror}")

    def _read_bundle(self) -> About | None:
        try:
            listed = read_sums(self.folder)
            for path in sorted(self.sha256.keys() - listed.keys() - {SUMS}):
                self._fail(path, f"is not listed in {SUMS}")
            self.compare(listed, SUMS)
        except InputError as error:
            self.damaged(self.folder, SUMS, error)
        try:
            return read_about(self.folder)
        except InputError as error:
            self.damaged(self.folder, "bundle.json", error)
            return None

    def _read_checksums(self) -> dict[str, str] | None:
        if checksums.CHECKSUMS not in self.sha256:
            return None
        logged, damaged = checksums.read(self.folder)
        if damaged:
            self._fail(checksums.CHECKSUMS, f"line {damaged[0]} is damaged")
        self.compare(logged, checksums.CHECKSUMS)
        for path in self.sha256:
            is_record = path in self._logs or (
                path.startswith(f"{ATTEMPTS}/") and path.endswith(_RECORDS)
            )
            if is_record and path not in logged:
                self._fail(path, f"is not in {checksums.CHECKSUMS}, so the run did not write it")
        return logged

    def _read_manifest(self) -> Manifest | None:
        try:
            return read_manifest(self.folder)
        except InputError as error:
            self.damaged(self.folder, MANIFEST, error)
            return None

    def _read_attempts(self) -> Iterator[Attempt]:
        found = _by_folder(self.sha256, f"{ATTEMPTS}/")
        lines = self._read_listed()
        listed = {each.folder.name: each for each in lines}
        names = [*found, *(each.folder.name for each in lines)]
        for name in sorted(names, key=lambda name: (len(name.partition("-")[0]), name)):
            if name in listed:
                self.begun.append(name)
                yield listed[name]
            elif not ATTEMPT_NAME.fullmatch(name) or "" in found[name]:
                self._findings.fail(Check.TRIALS, f"{ATTEMPTS}/{name}", "is not an attempt")
            elif _began(found[name]):
                self.begun.append(name)
                if attempt := self._read_attempt(f"{ATTEMPTS}/{name}/", found[name]):
                    yield attempt

    def _read_listed(self) -> list[Attempt]:
        try:
            found = listed_attempts(self.folder)
        except InputError as error:
            self.damaged(self.folder, LISTED, error)
            return []
        if found and self.manifest and self.manifest.plan.host.type != IMPORTED:
            self._fail(LISTED, "lists attempts without traces, which only an import has")
        return found

    def _read_attempt(self, under: str, names: list[str]) -> Attempt | None:
        folder, before = self.folder / under, len(self._findings.failures)
        opening = self._record(folder, OPENING, Opening)
        result = self._record(folder, RESULT, Result) if RESULT in names else None
        verdicts = self._lines(folder, VERDICTS, Verdict) if VERDICTS in names else ()
        rulings = self._lines(folder, RULINGS, Ruling) if RULINGS in names else ()
        whole = len(self._findings.failures) == before
        if result:
            self._compare_attempt(under, names, result)
        return Attempt(folder, opening, result, verdicts, rulings) if opening and whole else None

    def _compare_attempt(self, under: str, names: list[str], result: Result) -> None:
        expected = {}
        for name, sha256 in result.sha256.items():
            if name not in names and self.is_bundle and name.endswith(".png"):
                expected[f"{IMAGES}/{sha256}.png"] = sha256
            elif name in names or not (is_video(name) and self.about and not self.about.video):
                expected[under + name] = sha256
        self.compare(expected, under + RESULT)
        for name in names:
            if name not in (*result.sha256, *_RECORDS) and not name.endswith(files.UNFINISHED):
                self._fail(under + name, f"has no checksum in {RESULT}, so it came later")

    def _record(self, folder: Path, name: str, model: type[M]) -> M | None:
        try:
            return files.read(folder / name, model)
        except InputError as error:
            self.damaged(folder, name, error)
            return None

    def _lines(self, folder: Path, name: str, model: type[M]) -> tuple[M, ...]:
        try:
            return files.read_lines(folder / name, model)
        except InputError as error:
            self.damaged(folder, name, error)
            return ()

    def damaged(self, folder: Path, name: str, error: InputError) -> None:
        path = folder / name
        problem = str(error).removeprefix(str(path)).lstrip(": ") if path.exists() else "is missing"
        self._fail(path.relative_to(self.folder).as_posix(), problem)

    def _fail(self, path: str, problem: str) -> None:
        self._findings.fail(Check.CHECKSUMS, path, problem)


def _by_folder(paths: Iterable[str], under: str) -> dict[str, list[str]]:
    """Each name directly under `under`, with the paths inside it."""
    found: dict[str, list[str]] = {}
    for path in paths:
        if path.startswith(under):
            name, _, rest = path.removeprefix(under).partition("/")
            found.setdefault(name, []).append(rest)
    return found


def _began(names: list[str]) -> bool:
    """False if it was killed while its start was being written."""
    return not all(each.startswith("start") or each.endswith(files.UNFINISHED) for each in names)
