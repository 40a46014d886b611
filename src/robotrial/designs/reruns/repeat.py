"""Repeating the frozen plan of a run or a bundle in a run of its own, joined to what only this
machine knows: its interpreter, addresses and cameras."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, JsonValue

from robotrial.audit.settings import plan_problems
from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.core.policy import Policy
from robotrial.core.registry import HOSTS
from robotrial.documents.document import Document, read_document
from robotrial.documents.model import Model, OneOrMore, Options
from robotrial.running.machine import Machine
from robotrial.running.part import Prepared, RunRequest
from robotrial.running.policies.building import as_planned, kind_of
from robotrial.running.policies.local import LocalPolicy, merged
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.python import given
from robotrial.running.setup import Setup, set_up_for
from robotrial.store.bundle.reading import as_folder
from robotrial.store.records import Manifest
from robotrial.store.run import MANIFEST, read_manifest, was_conducted
from robotrial.store.seal import same
from robotrial.study.amend import differences
from robotrial.study.keys import Name
from robotrial.study.patterns import with_matches
from robotrial.study.plan import Plan, PlannedHost, PlannedPolicy
from robotrial.study.privacy.identity import CONTENT, settings_of
from robotrial.study.privacy.withheld import is_withheld, withhold
from robotrial.study.settings import ServerCount
from robotrial.study.study import HostEntry


@contextmanager
def repeated(source: Path, request: RunRequest) -> Iterator[Prepared]:
    """The plan is the original's to the letter, so scenes, seeds and trial ids are too."""
    original = _frozen(source)
    plan, out = original.plan, request.out
    if source.resolve() in (out.resolve(), *out.resolve().parents):
        raise InputError(
            f"a rerun needs a folder of its own, outside {source}. To resume that run, give the "
            "command that started it"
        )
    if request.console and not plan.attended:
        raise InputError(f"{source} ran without an operator, so its rerun takes no --console")
    here = localise(plan, request.local, request.objects or {})
    with set_up_for(plan, here.machine, here.policies, request.serving) as setup:
        if setup.offer.physical != original.host.physical:
            raise InputError("of this host and the original's, one is a real rig and one is not")
        setup.check(plan)
        identity, unlike = setup.identity_of(here.real), partial(_unlike, original, setup)
        yield Prepared(setup, plan, identity, original.id, here.options, unlike)


def _frozen(source: Path) -> Manifest:
    with as_folder(source, wanted=lambda name: name == MANIFEST) as folder:
        manifest = read_manifest(folder)
    if not was_conducted(manifest.plan):
        raise InputError(f"{source} was imported or recorded, so it has no frozen plan to rerun")
    if problem := next(plan_problems(manifest.plan), None):
        raise InputError(f"the plan of {source} cannot be trusted: {problem}")
    return manifest


def _unlike(original: Manifest, setup: Setup, own: Manifest) -> Iterator[str]:
    """Allowed, since finding out whether it matters is what a rerun is for."""
    before, now = original.host.versions, setup.host_facts().versions
    for line in differences(before, now, "versions"):
        yield f"The host differs from the original's, in {line}"
    for place, value in own.fingerprints.items():
        was = original.fingerprints.get(place)
        if was and value.startswith(CONTENT) and not (alike := same(place, was, value)):
            how = "differ from" if alike is False else "cannot be compared with"
            yield f"The files given as {place.rpartition('.')[2]!r} {how} the original's."
    ours = setup.policy_facts()
    if any(ours[name] != facts for name, facts in original.policies.items()):
        yield "A policy's source or rows differ from the original's. The manifests say whose."


class _LocalFile(Model):
    host: Options = Field(default_factory=dict)
    policies: dict[Name, LocalPolicy] = Field(default_factory=dict)
    servers_at_once: ServerCount | None = None
    video: bool = True
    public: Annotated[tuple[Name, ...], OneOrMore] = ()
    may_change: Annotated[tuple[Name, ...], OneOrMore] = ()


@dataclass(frozen=True)
class Local:
    machine: Machine
    policies: dict[str, MatchedPolicy]
    options: dict[str, JsonValue]
    """Those that stand in for the plan's, to be recorded."""
    real: dict[str, PlannedPolicy]
    """The policies, with this machine's settings."""


def localise(plan: Plan, path: Path | None, objects: Mapping[str, Policy]) -> Local:
    """No server is contacted. A plan may be a stranger's, so only classes named here load."""
    document = read_document(path) if path else Document("--local FILE", Path.cwd(), {})
    file = document.validate(_LocalFile)
    if not (file.video or plan.attended or all(t.has_predicates for t in plan.tasks.values())):
        raise document.error(("video",), "a task is scored from its video, so it must stay on")
    entries = {}
    document, local = with_matches(document, file.policies)
    for name, entry in local.items():
        if name not in file.policies and name not in plan.policies:
            continue  # A pattern may match more checkpoints than the plan has.
        with document.at("policies", name):
            entries[pick(name, plan.policies, "policy")] = entry
    if strangers := [
        n for n in objects if n not in plan.policies or plan.policies[n].kind != "python"
    ]:
        raise InputError(f"{strangers[0]!r} is not one of the plan's Python policies")
    _ask_for_withheld(plan, file.host, entries, objects, document)
    host, stand_ins = _host(plan.host, file.host, document)
    options: dict[str, JsonValue] = {"host": stand_ins} if stand_ins else {}
    machine = Machine(
        document, host, file.video, file.public, file.may_change, file.servers_at_once
    )
    policies, real = {}, {}
    for name, planned in plan.policies.items():
        entry = entries.get(name, LocalPolicy())
        matched = (
            given(name, objects[name])
            if name in objects
            else kind_of(planned).for_rerun(machine, name, planned, entry)
        )
        if matched.planned.privileged != planned.privileged:
            raise InputError(f"{name} differs from the original in whether it is privileged")
        real[name] = matched.planned
        # The original's checkpoint may have been a path there, which no server here will name.
        checkpoint = None if is_withheld(planned.checkpoint) else planned.checkpoint
        policies[name] = replace(
            as_planned(matched, planned),
            planned=planned.model_copy(update={"checkpoint": checkpoint}),
        )
        if entry.model and is_withheld(planned.settings.model_dump().get("model")):
            options[f"policies.{name}.model"] = withhold(entry.model)
        options |= {f"policies.{name}": entry.options} if entry.options else {}
    return Local(machine, policies, options, real)


def _ask_for_withheld(
    plan: Plan,
    host: Mapping[str, JsonValue],
    entries: Mapping[str, LocalPolicy],
    objects: Mapping[str, Policy],
    document: Document,
) -> None:
    """Names all that is lacking at once, each by its place in the local file."""
    own = {name: entry.model_dump(exclude_none=True) for name, entry in entries.items()}
    missing = []
    for place, value in settings_of(plan.host, plan.policies).items():
        if place[0] == "policies":
            if place[1] in objects or place[2:] == ("checkpoint",):
                continue
            place = (*place[:2], "options" if place[2] == "constants" else place[2], *place[3:])
        found: Any = {"host": host, "policies": own}
        for key in place:
            spelt = {fold(k): v for k, v in found.items()} if isinstance(found, dict) else {}
            found = spelt.get(fold(key))
        if is_withheld(value) and (found is None or is_withheld(found)):
            missing.append(place)
    if missing:
        keys = ", ".join(repr(place[-1]) for place in missing)
        lines = "".join(f"\n  {'.'.join(place)}" for place in missing)
        raise document.error(
            missing[0][:2],
            f"{keys} belonged to the original's machine or author; give yours in the file "
            f"for --local, under:{lines}",
        )


def _host(
    planned: PlannedHost, keys: Mapping[str, JsonValue], document: Document
) -> tuple[HostEntry, dict[str, JsonValue]]:
    own = {fold(key): str(v) if fold(key).endswith("_camera") else v for key, v in keys.items()}
    kind, python = own.pop("type", None), own.pop("python", None)
    if kind is None and planned.type not in HOSTS:
        problem = (
            f"the plan's host is a class; to run that code, give 'host: {{type: {planned.type}}}'"
        )
        raise document.error(("host",), problem)
    if kind is not None and fold(str(kind)) != fold(planned.type):
        raise document.error(("host", "type"), f"the plan's host is {planned.type}")
    if not isinstance(python, str | None):
        raise document.error(("host", "python"), "'python' must be the path of an interpreter")
    env, again = planned.options.get("env"), own.get("env")
    if planned.type in ("gymnasium", "lerobot_env") and not _restates(again, env):
        # It can name a module to import, or a repository to fetch and run.
        problem = f"the plan's environment is code; to run it, give 'env: {json.dumps(env)}' here"
        raise document.error(("host",), problem)
    options = merged(planned.options, own, document, ("host",))
    with document.at("host", "type"):
        target = HOSTS.target(planned.type)
    return HostEntry(PlannedHost(type=planned.type, options=options), target, python), own


def _restates(given: JsonValue, frozen: JsonValue) -> bool:
    """Whether nothing is left out. That the values agree is checked as they are merged."""
    if isinstance(given, dict) and isinstance(frozen, dict):
        return frozen.keys() <= given.keys()
    return given is not None
