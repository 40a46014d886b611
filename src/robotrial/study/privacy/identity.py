"""Fingerprints of what a plan cannot show: withheld values, and the content of local files.

They stay in the run's folder, so that it resumes on any machine. A bundle holds them sealed.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError
from robotrial.core.names import pick, snake
from robotrial.documents.document import Document
from robotrial.study.design import designs
from robotrial.study.plan import Plan, PlannedHost, PlannedPolicy
from robotrial.study.privacy.public import (
    ERRORS,
    SERVER,
    Change,
    Place,
    changed_host,
    changed_policy,
    is_named,
    published_at,
)
from robotrial.study.privacy.withheld import withhold, without_machine
from robotrial.study.schedule import TrialIds

VALUE, CONTENT = "value:", "content:"
OPEN = "open:"
"""Of a value that hides no secret, so a bundle need not seal it and anyone can compare it."""
_OF_WEIGHTS = f"{CONTENT}weights:"
"""Of the weights alone, in a folder that holds the run or its study and changes with them."""
MAX_FILES = 20_000
MAX_BYTES = 256 << 30

_WRITTEN = re.compile(
    r"(^|_)(logs?|logdir|out|outputs?|cache|te?mp|save|dump|debug|results?|export|plots?"
    r"|record(ings?)?|traces?|videos?|frames)(_|$)"
)
"""A setting with such a name says where to write, and what lies there changes as trials run."""
_READ = re.compile(r"(^|_)(checkpoint|ckpt|weights|model|path|dir|folder|file)s?$")
_WEIGHTS = re.compile(r"checkpoint|ckpt|weights|model")
_WEIGHTS_FILE = re.compile(r"\.(pt|pth|ckpt|safetensors|onnx|gguf)$")


def names_weights(key: str, path: str) -> bool:
    return bool(_WEIGHTS.search(snake(key)) or _WEIGHTS_FILE.search(path) or path.endswith(".npz"))


def fingerprint(value: Any) -> str:
    return VALUE + _stretched(json.dumps(value, sort_keys=True))


@lru_cache(maxsize=4096)
def _stretched(text: str) -> str:
    """Slow, since run folders are passed around too. Without a salt of its own, so runs compare."""
    return hashlib.scrypt(text.encode(), salt=b"robotrial", n=1 << 12, r=8, p=1, dklen=16).hex()


def fingerprint_at(place: Place, value: Any) -> str:
    def moved(item: Any) -> Any:
        return without_machine(item, place[-1]) if isinstance(item, str) else item

    if place[2:] == ("checkpoint",):
        return fingerprint(value)
    return fingerprint(list(map(moved, value)) if isinstance(value, list) else moved(value))


def settings_of(host: PlannedHost, policies: Mapping[str, PlannedPolicy]) -> dict[Place, Any]:
    found: dict[Place, Any] = {}
    changed_host(host, found.setdefault)
    for name, policy in policies.items():
        changed_policy(name, policy, found.setdefault)
    return found


def changed_plan(plan: Plan, change: Change) -> Plan:
    """Its trials keep their ids."""
    policies = {name: changed_policy(name, each, change) for name, each in plan.policies.items()}
    return plan.model_copy(update={"host": changed_host(plan.host, change), "policies": policies})


def trial_ids(plan: Plan) -> list[str]:
    """Those that follow from its settings, for each of its trials."""
    ids = TrialIds(plan)
    scenes = {(scene.task, scene.index): scene for scene in plan.scenes}
    return [
        ids.of(t.policy, scenes[t.task, t.scene], t.condition, t.instruction, t.seed)
        for t in plan.trials
    ]


@dataclass(frozen=True)
class Identity:
    """The real settings of a study's host and policies, on this machine."""

    host: PlannedHost
    policies: Mapping[str, PlannedPolicy]
    folder: Path
    """The study's."""
    may_change: Collection[str] = ()
    unplanned: Mapping[Place, Any] = field(default_factory=dict)
    """What policies depend on besides, of which the plan holds nothing."""

    def check_names(self, document: Document, public: Collection[str]) -> None:
        with document.at("public"):
            self._check_names(public, to_change=False)
        with document.at("may_change"):
            self._check_names(self.may_change, to_change=True)

    def _check_names(self, names: Collection[str], to_change: bool) -> None:
        """Of `public` or `may_change`. What a server will say is not known yet."""
        settings = settings_of(self.host, self.policies) | dict(self.unplanned if to_change else {})
        others = {ERRORS, *(name for design in designs() for name in design.public)}
        for name in names:
            if SERVER in name.split(".") or (name in others and not to_change):
                continue
            named = [place for place in settings if is_named(place, [name])]
            if not named:
                pick(name, sorted({".".join(place[1:]) for place in settings}), "setting")
                raise InputError(f"no setting is spelt {name!r}")
            for place in named if to_change else ():
                if not self._is_hidden(place, settings[place]):
                    raise InputError(
                        f"{'.'.join(place)} is part of the plan, and cannot change within a run. "
                        "Only a withheld value, a local file or what a server says of itself may"
                    )

    def fingerprints(self, run: Path, frozen: Mapping[str, str]) -> dict[str, str]:
        """By each setting's dotted place. One that was no file when `frozen` is not read now."""
        found = {}
        for place, value in (settings_of(self.host, self.policies) | dict(self.unplanned)).items():
            name = ".".join(place)
            hidden = name in frozen or self._is_hidden(place, value)
            if not hidden or is_named(place, self.may_change):
                continue
            was = frozen.get(name, "")
            by_value = was.startswith((VALUE, OPEN))
            content = None if by_value else self._content(place, value, run, was)
            found[name] = content or fingerprint_at(place, value)
            if was.startswith(OPEN) or not (was or content or self._is_withheld(place, value)):
                found[name] = OPEN + found[name].removeprefix(VALUE)
        return found

    def as_frozen(self, wanted: Plan, frozen: Plan, checked: Collection[str], old: bool) -> Plan:
        """`wanted`, spelt as `frozen` is wherever that cannot show a change: in the settings
        whose fingerprints are `checked` instead, and in an `old` run, of format 1."""
        real, before = (settings_of(each.host, each.policies) for each in (self, frozen))

        def adopted(place: Place, value: Any) -> Any:
            if place not in before or place not in real:
                return value
            same = ".".join(place) in checked or is_named(place, self.may_change)
            same |= old and withhold(real[place], place[-1]) == before[place]
            return before[place] if same else value

        return changed_plan(wanted, adopted)

    def _is_hidden(self, place: Place, value: Any) -> bool:
        hidden = place in self.unplanned or self._is_withheld(place, value)
        return hidden or any(self._paths(place, value))

    def _is_withheld(self, place: Place, value: Any) -> bool:
        return bool(published_at(place, value, host=self.host.type) != value)

    def _paths(self, place: Place, value: Any) -> Iterator[Path | None]:
        """For each item of the value, the file or folder that it names."""
        key = snake(place[-1])
        for item in value if isinstance(value, list) else [value]:
            text = item if isinstance(item, str) else ""
            if not text or (_WRITTEN.search(key) and not _WEIGHTS_FILE.search(text)):
                yield None
                continue
            given = os.path.expanduser(item.removeprefix("file://"))
            # A bare word such as `fast` may be some folder's name by chance.
            folders_too = bool(_READ.search(key)) or "/" in item
            yield next(
                (
                    path
                    for path in (Path(given), self.folder / given)
                    if os.path.isfile(path) or (folders_too and os.path.isdir(path))
                ),
                None,
            )

    def _content(self, place: Place, value: Any, run: Path, was: str) -> str | None:
        items, paths = value if isinstance(value, list) else [value], [*self._paths(place, value)]
        ours = run.resolve(), self.folder.resolve()
        holds_us = any(each.is_relative_to(p.resolve()) for p in paths if p for each in ours)
        narrow = was.startswith(_OF_WEIGHTS) if was else holds_us
        if narrow and not _WEIGHTS.search(snake(place[-1])):
            return None
        try:
            parts = [_checksums(path, narrow) if path else [] for path in paths]
        except (OSError, InputError) as error:
            raise InputError(
                f"{'.'.join(place)} names files that cannot be fingerprinted ({error}). Name the "
                f"weights themselves, or add 'may_change: [{'.'.join(place[1:])}]' to the study"
            ) from None
        if not any(parts):
            return None
        whole = [part or item for part, item in zip(parts, items, strict=True)]
        return (_OF_WEIGHTS if narrow else CONTENT) + fingerprint(whole).removeprefix(VALUE)


def _checksums(top: Path, only_weights: bool) -> list[tuple[str, str]]:
    """Of each file that holds anything, by its path from `top`, so that `top` may move."""
    paths, size = [], 0
    for path in _files(top):
        # Orbax's files have no suffix, and lie under params.
        is_weights = _WEIGHTS_FILE.search(path.name) or "params" in path.relative_to(top).parts
        if only_weights and not is_weights:
            continue
        if length := path.stat().st_size:
            paths.append(path)
        size += length
        if len(paths) > MAX_FILES or size > MAX_BYTES:
            raise InputError(f"the limit is {MAX_FILES:,} files and {MAX_BYTES >> 30} GiB")
    found = []
    for path in sorted(paths):
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        found.append((path.relative_to(top).as_posix(), sha256))
    return found


def _files(top: Path) -> Iterator[Path]:
    """Links are followed, as the Hub's cache is made of them. Hidden files are tools' own, and
    so are runs, which are often put beside the weights that they test."""
    if top.is_file():
        yield top
    seen = set()
    for folder, below, names in os.walk(top, followlinks=True):
        is_run = {"manifest.json", "checksums.log"} <= {*names}
        if (real := os.path.realpath(folder)) in seen or is_run:
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(n for n in below if not n.startswith(".") and n != "__pycache__")
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, paths)
