"""The records that differ in a bundle from the run's own, because something in them is withheld.

A checksum or a trial's id that was right is made right for the new record, and one that was wrong
stays wrong. So a bundle passes its audit exactly if the run does.
"""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from robotrial.core.errors import InputError
from robotrial.store import checksums, files
from robotrial.store.attempts.attempt import OPENING, RESULT, VERDICTS
from robotrial.store.events import Event
from robotrial.store.publishing import Publisher, Rewrite, log_names, own_records
from robotrial.store.records import Listed, Manifest, Opening, Result, Verdict
from robotrial.store.run import EVENTS, LISTED, MANIFEST, Run
from robotrial.store.seal import sealed
from robotrial.study.privacy.public import is_named
from robotrial.study.privacy.withheld import PATH

M = TypeVar("M", bound=BaseModel)
_HASH = re.compile(rb'(?<=")(?:[\da-f]{64}|[\da-f]{16})(?=")')
_SERVER = re.compile(r"\b(?:(?:wss?|tcp|grpcs?)://[\w\[]|https?://[\w.-]+:\d)[^\s\"]*")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


class Redaction:
    def __init__(self, run: Run, members: Mapping[str, Path], public: Collection[str]) -> None:
        """`members` are the bundle's files, by their names in it."""
        self.records: dict[str, bytes] = {}
        self.publisher = publisher = Publisher(run, public)
        self._run, self._members, self._public = run, members, public
        self._renamed = {old.encode(): new.encode() for old, new in publisher.trial_ids().items()}
        """The new checksums and ids, by the old. The old would confirm a guess at a secret."""
        self._rewrite(MANIFEST, Manifest, self._manifest)
        if MANIFEST in self.records:
            now = hashlib.sha256(self.records[MANIFEST]).hexdigest().encode()
            earlier = (each.manifest_before for each in run.manifest.amendments)
            self._renamed |= {each.encode(): now for each in earlier if each}
        # Each kind of record holds the checksums of those before it.
        own = {k: v for each in own_records() for k, v in each.rewrites(publisher).items()}
        logs = {name: own.pop(name) for name in log_names() if name in own}
        rewrites: dict[str, Rewrite] = {
            EVENTS: (Event, self._event),
            OPENING: (Opening, publisher.opening),
            **own,
            VERDICTS: (Verdict, publisher.verdict),
            RESULT: (Result, publisher.result),
            LISTED: (Listed, self._listed),
            **logs,
        }
        for name, (model, change) in rewrites.items():
            self._rewrite(name, model, change)
        if self.records and checksums.CHECKSUMS in members:
            self.records[checksums.CHECKSUMS] = self._checksums()
        for name in public:
            if not any(is_named(place, [name]) for place in publisher.seen):
                raise InputError(f"--public {name} names no setting, column or error of this run")

    def notes(self) -> list[str]:
        """For its author."""
        names = sorted({".".join(p[p[0] == "policies" :]) for p in self.publisher.withheld})
        notes = [
            f"Withheld, as it is not known to be harmless: {', '.join(names)}. To publish one, "
            "add --public NAME."
        ] * bool(names)
        if any(trial.id.encode() in self._renamed for trial in self._run.plan.trials):
            notes.append("Its trials have other ids than the run's, which hash withheld settings.")
        return notes

    def _rewrite(self, kind: str, model: type[M], change: Callable[[M], M]) -> None:
        for name, path in self._members.items():
            if name.rpartition("/")[2] != kind:
                continue
            old = path.read_bytes()
            try:
                read = files.read_lines if kind.endswith("l") else lambda *at: (files.read(*at),)
                before = read(path, model)
            except InputError as error:
                raise InputError(f"what it holds cannot be checked for secrets: {error}") from None
            after = tuple(map(change, before))
            new = old if after == before else b"".join(map(files.as_line, after))
            new = _HASH.sub(lambda found: self._renamed.get(found[0], found[0]), new)
            if new != old:
                self.records[name] = new
                was, now = (hashlib.sha256(each).hexdigest().encode() for each in (old, new))
                self._renamed[was] = now

    def _manifest(self, _: Manifest) -> Manifest:
        manifest = self.publisher.manifest
        update: dict[str, object] = {"fingerprints": _sealed(manifest.fingerprints)}
        if self._public:
            update["public"] = (*manifest.public, *self._public)
        manifest = manifest.model_copy(update=update)
        if manifest == self._run.manifest:
            return manifest
        blank = (each.model_copy(update={"manifest_before": None}) for each in manifest.amendments)
        return manifest.model_copy(update={"amendments": tuple(blank)})

    def _event(self, event: Event) -> Event:
        event = self.publisher.event(event)
        return event.model_copy(update={"fingerprints": _sealed(event.fingerprints)})

    def _listed(self, line: Listed) -> Listed:
        public = self.publisher
        return Listed(
            name=line.name,
            opening=public.opening(line.opening),
            result=public.result(line.result),
            verdicts=tuple(map(public.verdict, line.verdicts)),
        )

    def _checksums(self) -> bytes:
        """A record's earlier checksums are of what it once held, and so go too."""
        lines = [
            line.partition(b"  ")
            for line in self._members[checksums.CHECKSUMS].read_bytes().split(b"\n")
        ]
        standing = {name: self._renamed.get(sha256, sha256) for sha256, _, name in lines}
        rewritten = {name.encode() for name in self.records}
        return b"\n".join(
            (standing[name] if name in rewritten else sha256) + gap + name
            for sha256, gap, name in lines
        )


def _sealed(fingerprints: Mapping[str, str]) -> dict[str, str]:
    return {place: sealed(place, each) for place, each in fingerprints.items()}


def check_public(path: Path, content: bytes) -> None:
    """The last look at a record, which must hold no local path or address. Records are written
    without these, except for what a task or a name was given to hold."""
    text = content.decode("utf-8", "replace")
    for each in own_records():
        text = each.checked_text(path.name, text)
    if found := [*filter(_is_local, _paths(text)), *_SERVER.findall(text)]:
        raise InputError(
            f"{path} holds {found[0]}, and a bundle holds no local path or address. Taking it out "
            "would break the checksums: keep it out of the study's names and tasks, and run again"
        )


def _paths(text: str) -> Iterator[str]:
    return (
        match[0].removeprefix("file://") for match in PATH.finditer(_ESCAPED_SPACE.sub(" ", text))
    )


def _is_local(path: str) -> bool:
    """A name such as /camera/left only looks like a path."""
    top = path.split("/")[1]
    return path.startswith("~") or top in ("home", "Users") or os.path.isdir(f"/{top}")
