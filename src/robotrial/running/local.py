"""A frozen plan joined to what only this machine knows: its interpreter, addresses and cameras."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, JsonValue, ValidationError

from robotrial.core import registry as catalog
from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.documents.document import Document, Place, read_document
from robotrial.documents.model import Model, OneOrMore, Options
from robotrial.documents.names import fold, pick
from robotrial.protocols.preset import Preset
from robotrial.running.policies.building import built, given, programmed, served
from robotrial.running.policies.checkpoints import checkpointed
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.study.patterns import with_matches
from robotrial.study.plan import Plan, PlannedHost, PlannedPolicy
from robotrial.study.privacy.identity import settings_of
from robotrial.study.privacy.withheld import is_withheld, withhold
from robotrial.study.settings import (
    FROZEN_OF_A_CHECKPOINT,
    FROZEN_OF_A_PROGRAM,
    Name,
    PolicyEntry,
    Seconds,
    StudyFile,
)
from robotrial.study.study import HostEntry, Study

_OF_THE_MACHINE = re.compile(r"(^|_)(camera|serial|port|device)$")


class _LocalPolicy(Model):
    url: Annotated[tuple[str, ...], OneOrMore] | None = None
    api_key_env: Name | None = None
    warmup_s: Seconds | None = None
    timeout_s: Seconds | None = None
    lerobot: str | None = None
    python: str | None = None
    device: Name | None = None
    builtin: Name | None = None
    protocol: Name | None = None
    model: str | None = None
    perception: Name | None = None
    reply_timeout_s: Seconds | None = None
    options: Options = Field(default_factory=dict)


class _LocalFile(Model):
    host: Options = Field(default_factory=dict)
    policies: dict[Name, _LocalPolicy] = Field(default_factory=dict)
    video: bool = True
    public: Annotated[tuple[Name, ...], OneOrMore] = ()
    may_change: Annotated[tuple[Name, ...], OneOrMore] = ()


@dataclass(frozen=True)
class Local:
    study: Study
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
    settings = StudyFile(
        host={},
        tasks=tuple(plan.tasks),
        video=file.video,
        retention=plan.retention,
        public=file.public,
        may_change=file.may_change,
    )
    study, policies, real = Study(document, settings, plan.name, host), {}, {}
    for name, planned in plan.policies.items():
        entry = entries.get(name, _LocalPolicy())
        matched = (
            given(name, objects[name]) if name in objects else _matched(study, name, planned, entry)
        )
        if matched.planned.privileged != planned.privileged:
            raise InputError(f"{name} differs from the original in whether it is privileged")
        real[name] = matched.planned
        # The original's checkpoint may have been a path there, which no server here will name.
        checkpoint = None if is_withheld(planned.checkpoint) else planned.checkpoint
        policies[name] = replace(
            matched.as_planned(planned),
            planned=planned.model_copy(update={"checkpoint": checkpoint}),
        )
        if entry.model and is_withheld(planned.settings.get("model")):
            options[f"policies.{name}.model"] = withhold(entry.model)
        options |= {f"policies.{name}": entry.options} if entry.options else {}
    return Local(study, policies, options, real)


def _ask_for_withheld(
    plan: Plan,
    host: Mapping[str, JsonValue],
    entries: Mapping[str, _LocalPolicy],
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
    if kind is None and planned.type not in catalog.HOSTS:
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
    options = _merged(planned.options, own, document, ("host",))
    target = catalog.HOSTS.get(planned.type, planned.type)
    return HostEntry(PlannedHost(type=planned.type, options=options), target, python), own


def _restates(given: JsonValue, frozen: JsonValue) -> bool:
    """Whether nothing is left out. That the values agree is checked as they are merged."""
    if isinstance(given, dict) and isinstance(frozen, dict):
        return frozen.keys() <= given.keys()
    return given is not None


def _matched(study: Study, name: str, planned: PlannedPolicy, local: _LocalPolicy) -> MatchedPolicy:
    document, place = study.document, ("policies", name)
    keys: dict[str, Any] = local.model_dump(exclude_none=True, exclude={"options", "protocol"})
    if planned.kind == "program":
        return programmed(study, name, _program(planned, local, keys, document, place))
    if planned.kind == "lerobot":
        return _checkpoint(study, name, planned, local, keys)
    if planned.kind != "server":
        if planned.source in catalog.BUILTINS:
            keys["builtin"] = pick(local.builtin or planned.source, [planned.source], "built-in")
        elif not local.builtin:
            advice = f"'policies: {{{name}: {{builtin: {planned.source}}}}}'"
            raise document.error(place, f"{name} is a class; to run that code, give {advice}")
        elif local.builtin.rpartition(":")[2] != planned.source.rpartition(":")[2]:
            raise document.error((*place, "builtin"), f"the plan's {name} is {planned.source}")
        options = _merged(planned.settings, local.options, document, (*place, "options"))
        return built(study, name, _entry(keys | {"options": options}, document, place))
    try:
        preset = Preset.model_validate(planned.settings)
    except ValidationError as error:
        raise InputError(f"the plan's preset for {name} is damaged: {error}") from None
    if not local.url:
        advice = f"'policies: {{{name}: {{url: URL}}}}'"
        raise document.error(place, f"{name} needs the address of its server here; give {advice}")
    if ":" in preset.protocol and local.protocol != preset.protocol:
        problem = (
            f"{name} speaks through a class; to run that code, give 'protocol: {preset.protocol}'"
        )
        raise document.error(place, problem)
    constants = _merged(preset.constants, local.options, document, (*place, "options"))
    entry = _entry(keys | {"preset": planned.source}, document, place)
    return served(study, name, entry, preset.model_copy(update={"constants": constants}))


def _checkpoint(
    study: Study, name: str, planned: PlannedPolicy, local: _LocalPolicy, keys: dict[str, Any]
) -> MatchedPolicy:
    document, place, frozen = study.document, ("policies", name), dict(planned.settings)
    sha256, options = frozen.pop("sha256", None), frozen.pop("options", {})
    if not isinstance(options, dict) or not frozen.keys() <= FROZEN_OF_A_CHECKPOINT:
        raise InputError(f"the plan's settings for {name} are damaged")
    if not local.lerobot:
        advice = f"'policies: {{{name}: {{lerobot: FOLDER, python: PATH}}}}'"
        raise document.error(place, f"{name} needs its checkpoint here; give {advice}")
    # An option can name code or a model for LeRobot to fetch.
    if not options.keys() <= local.options.keys():
        problem = f"{name} changes its config; to allow that, give 'options: {options}'"
        raise document.error(place, problem)
    options = _merged(options, local.options, document, (*place, "options"))
    entry = _entry(keys | frozen | {"options": options}, document, place)
    matched = checkpointed(study, name, entry)
    if matched.planned.settings["sha256"] != sha256:
        problem = (
            f"this is {matched.planned.checkpoint}, and the plan's {name} is {planned.checkpoint}: "
            "its weights, config or processors differ. Give the original's checkpoint"
        )
        raise document.error((*place, "lerobot"), problem)
    return matched


def _program(
    planned: PlannedPolicy,
    local: _LocalPolicy,
    keys: dict[str, Any],
    document: Document,
    place: Place,
) -> PolicyEntry:
    """Its library comes from the plan, and from no folder."""
    name, frozen = place[-1], dict(planned.settings)
    options, seen_by = frozen.pop("options", {}), frozen.get("perception")
    if not isinstance(options, dict) or not frozen.keys() <= FROZEN_OF_A_PROGRAM:
        raise InputError(f"the plan's settings for {name} are damaged")
    if not local.url:
        advice = f"'policies: {{{name}: {{url: URL}}}}'"
        raise document.error(place, f"{name} needs the address of its model here; give {advice}")
    if ":" in str(seen_by) and local.perception != seen_by:
        problem = f"{name} sees through a class; to run that code, give 'perception: {seen_by}'"
        raise document.error(place, problem)
    own = {key: value for key, value in keys.items() if key in FROZEN_OF_A_PROGRAM}
    settings = _merged(frozen, own, document, place)
    options = _merged(options, local.options, document, (*place, "options"))
    return _entry(
        keys | settings | {"program": planned.source, "options": options}, document, place
    )


def _entry(keys: dict[str, Any], document: Document, place: Place) -> PolicyEntry:
    try:
        return PolicyEntry.model_validate(keys)
    except ValidationError as error:
        raise document.error(
            place, error.errors()[0]["msg"].removeprefix("Value error, ")
        ) from None


def _merged(
    frozen: Mapping[str, JsonValue], own: Mapping[str, JsonValue], document: Document, place: Place
) -> dict[str, JsonValue]:
    """What the run withheld must be given, and only what belongs to a machine may be."""
    spelt, merged = {fold(key): key for key in frozen}, dict(frozen)
    for word, value in own.items():
        key = spelt.get(fold(word), word)
        was = frozen.get(key)
        if isinstance(was, dict) and isinstance(value, dict):
            value = _merged(was, value, document, (*place, word))
        elif value != was and not (is_withheld(was) or _OF_THE_MACHINE.search(fold(key))):
            problem = f"{key!r} would change the frozen plan, which " + (
                f"has it as {was!r}" if key in frozen else "does not set it"
            )
            raise document.error((*place, word), problem)
        merged[key] = value
    if missing := [key for key, value in merged.items() if is_withheld(value)]:
        under = ".".join(map(str, place))
        problem = f"{missing[0]!r} belonged to the original's machine; give yours under {under!r}"
        raise document.error(place, problem)
    return merged
