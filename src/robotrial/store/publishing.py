"""A run as others may see it. Reports and bundles are made from this, whatever its format.

Each value that is withheld leaves a fingerprint, so that two models never come to look alike.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from robotrial.core.registry import parts
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.events import Connected, Event, RigFaulted
from robotrial.store.records import Manifest, Opening, Result, Verdict
from robotrial.store.run import Run, was_conducted
from robotrial.study.privacy.identity import changed_plan, fingerprint, fingerprint_at, trial_ids
from robotrial.study.privacy.public import (
    COLUMNS,
    ERRORS,
    SERVER,
    Place,
    changed,
    local_place,
    published_at,
    published_error,
)
from robotrial.study.privacy.withheld import WITHHELD


def published(run: Run) -> Run:
    """For a report. It shows no imported column, so those stay, to tell rollouts apart."""
    public = Publisher(run)
    ids, plan = public.trial_ids(), public.manifest.plan

    def attempt(each: Attempt) -> Attempt:
        if new := ids.get(each.opening.trial):
            each = replace(each, opening=each.opening.model_copy(update={"trial": new}))
        detail = each.result and each.result.detail
        return replace(each, result=public.result(each.result)) if each.result and detail else each

    trials = tuple(
        t.model_copy(update={"id": ids[t.id]}) if t.id in ids else t for t in plan.trials
    )
    plan = plan.model_copy(update={"trials": trials})
    return replace(
        run,
        manifest=public.manifest.model_copy(update={"plan": plan}),
        attempts=tuple(map(attempt, run.attempts)),
        events=tuple(map(public.event, run.events)),
    )


class Publisher:
    """Gives each record of one run as it may be published."""

    def __init__(self, run: Run, public: Collection[str] = ()) -> None:
        self.stored = run.manifest
        opened = [event.public for event in run.events if event.kind == "opened"]
        self._public = (*run.manifest.public, *(opened[-1] if opened else ()), *public)
        self.seen: set[Place] = {(ERRORS,)}
        self.withheld: set[Place] = set()
        """Both are of the records given so far."""
        self.manifest = self._manifest()

    def trial_ids(self) -> dict[str, str]:
        """The new by the old, where the old hash a withheld setting and would confirm a guess."""
        before, after = self.stored.plan, self.manifest.plan
        if was_conducted(before) and (before.host, before.policies) != (after.host, after.policies):
            with suppress(KeyError):  # A plan that lacks a scene fails its audit either way.
                pairs = zip(trial_ids(before), trial_ids(after), strict=True)
                return {old: new for old, new in pairs if old != new}
        return {}

    def event(self, event: Event) -> Event:
        details, private = event.details, dict(event.fingerprints)
        if isinstance(details, RigFaulted):
            details = RigFaulted(problem=self.error(details.problem))
        elif isinstance(details, Connected):
            name, said = details.policy, details.server
            shown = {k: self.value(("policies", name, SERVER, k), v) for k, v in said.items()}
            private = {k: fingerprint(str(v)) for k, v in said.items() if shown[k] != v} | private
            if (planned := self.stored.plan.policies.get(name)) and "checkpoint" in said:
                declared = self.manifest.plan.policies[name].checkpoint
                if said["checkpoint"] == planned.checkpoint:
                    shown["checkpoint"] = declared
                elif shown["checkpoint"] == declared:
                    shown["checkpoint"] = f"{WITHHELD}, another"
            details = Connected(policy=name, server=shown)
        return event.model_copy(update={"details": details, "fingerprints": private})

    def opening(self, opening: Opening) -> Opening:
        extra = changed(opening.extra, (COLUMNS,), self.value)
        return opening.model_copy(update={"extra": extra})

    def result(self, result: Result) -> Result:
        return result.model_copy(update={"detail": self.error(result.detail)})

    def verdict(self, verdict: Verdict) -> Verdict:
        """A sheet's notes were written for the lab. An operator's are written for the record."""
        if verdict.by != "import":
            return verdict
        note = self.value((COLUMNS, "note"), verdict.marks.note)
        return verdict.model_copy(update={"marks": verdict.marks.model_copy(update={"note": note})})

    def error(self, text: str) -> str:
        if (shown := published_error(text, self._public)) != text:
            self.withheld.add((ERRORS,))
        return shown

    def value(self, place: Place, value: Any) -> Any:
        shown = published_at(place, value, self._public, self.stored.plan.host.type)
        self.seen.add(place)
        if shown == WITHHELD != value:
            self.withheld.add(place)
        return shown

    def _manifest(self) -> Manifest:
        private = dict(self.stored.fingerprints)

        def setting(place: Place, value: Any) -> Any:
            if (shown := self.value(place, value)) != value:
                private.setdefault(".".join(place), fingerprint_at(place, value))
            return shown

        plan = changed_plan(self.stored.plan, setting)
        local = {
            name: changed(value, local_place(name), self.value)
            for name, value in self.stored.local.items()
        }
        update = {"plan": plan, "local": local, "fingerprints": private}
        return self.stored.model_copy(update=update)


Rewrite = tuple[type[BaseModel], Callable[[Any], BaseModel]]
"""The model of a file's records, and what gives one of them as it may be published."""


class OwnRecords:
    """Files that a feature adds to a run. A subclass in `FEATURE/records.py` has them
    checksummed, audited for change and bundled."""

    logs: tuple[str, ...] = ()
    """The names of those atop a run or a folder of practice, written through `checksums`."""
    in_attempt: tuple[str, ...] = ()
    """The names of those in an attempt's folder, whose checksums its result then holds."""
    rollouts: tuple[str, ...] = ()
    """Folders of further rollouts, each laid out as an attempt in `FOLDER/ATTEMPT/NAME/`."""

    def rewrites(self, publisher: Publisher) -> Mapping[str, Rewrite]:
        """By the file's name."""
        return {}

    def checked_text(self, name: str, text: str) -> str:
        """What of any bundled record is searched for local paths and addresses."""
        return text


def own_records() -> list[OwnRecords]:
    return [each() for each in parts("records", OwnRecords)]


def rollout_folders() -> list[str]:
    return [name for each in own_records() for name in each.rollouts]


def log_names() -> list[str]:
    return [name for each in own_records() for name in each.logs]
