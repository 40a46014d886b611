"""From a study's entries, and from policies given in Python, to matched policies."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from robotrial.core import registry as catalog
from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.protocols.client import Client, check_url, make_client
from robotrial.protocols.preset import Preset, load_preset
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.running.policies.checkpoints import checkpointed
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.store.records import Manifest
from robotrial.study.plan import PlannedPolicy
from robotrial.study.settings import PolicyEntry
from robotrial.study.study import Study


def build_policies(
    study: Study, objects: Mapping[str, Policy], begun: Manifest | None = None
) -> dict[str, MatchedPolicy]:
    """No server is contacted. `objects` are further policies, given in Python. `begun` is of the
    run that is resumed, if one is."""
    policies = {}
    for name, entry in study.file.policies.items():
        make = served if entry.preset else programmed if entry.program else built
        if entry.preset and begun and name in begun.plan.policies:
            policies[name] = _served_as_begun(study, name, entry, begun)
        else:
            policies[name] = (checkpointed if entry.lerobot else make)(study, name, entry)
    for name, policy in objects.items():
        if name in policies:
            raise InputError(f"the study already has a policy {name!r}; give this one another name")
        if not isinstance(policy, Policy):
            raise InputError(f"{name!r} must be an instance of a subclass of robotrial.Policy")
        policies[name] = given(name, policy)
    if not policies:
        raise study.document.error(("policies",), "name at least one policy under 'policies'")
    return policies


def given(name: str, policy: Policy) -> MatchedPolicy:
    source = f"{type(policy).__module__}:{type(policy).__qualname__}"
    planned = PlannedPolicy(kind="python", source=source, privileged=policy.needs().privileged)
    return MatchedPolicy(name, policy, planned, PolicyEntry(builtin=source).timeout_s)


def served(
    study: Study, name: str, entry: PolicyEntry, frozen: Preset | None = None
) -> MatchedPolicy:
    """A rerun gives the preset that its plan froze, and needs no file."""
    assert entry.preset and entry.url
    document = study.document
    with document.at("policies", name, "preset"):
        preset = frozen or load_preset(entry.preset, document.folder)
    preset = preset.model_copy(update={"rows": entry.rows or preset.rows})
    with document.at("policies", name, "url"):
        url, *_ = [check_url(preset, each) for each in entry.url]
    api_key = _api_key(study, name, entry)
    with document.at("policies", name, "preset"):
        client = make_client(preset, Endpoint(url, entry.timeout_s, entry.warm_up_s, api_key))
    planned = PlannedPolicy(
        kind="server",
        source=Path(entry.preset).stem.lower().replace("-", "_"),
        settings=preset.model_dump(mode="json"),
        checkpoint=entry.checkpoint,
    )
    return MatchedPolicy(name, client, planned, entry.timeout_s, entry)


def _served_as_begun(study: Study, name: str, entry: PolicyEntry, begun: Manifest) -> MatchedPolicy:
    """With the shipped preset that the run froze, and sending what its earlier trials were sent."""
    assert entry.preset
    matched = served(study, name, entry)
    earlier = served(study, name, entry, load_preset(entry.preset, study.document.folder, True))
    now, frozen = matched.planned.settings, begun.plan.policies[name].settings
    if all(value in (now[key], frozen.get(key)) for key, value in earlier.planned.settings.items()):
        matched = earlier
    client = matched.policy
    if begun.format == 1 and isinstance(client, Client):
        client.protocol._as_in_format_1()
    return matched


def programmed(study: Study, name: str, entry: PolicyEntry) -> MatchedPolicy:
    from robotrial.programs.building import build

    _import_beside(study)
    policy, planned = build(study, name, entry, _api_key(study, name, entry))
    # No reply is late: the program's limits and the model's deadline bound each wait.
    return MatchedPolicy(name, policy, planned, math.inf, entry)


def built(study: Study, name: str, entry: PolicyEntry) -> MatchedPolicy:
    assert entry.builtin
    _import_beside(study)
    with study.document.at("policies", name, "builtin"):
        target = catalog.find(entry.builtin, catalog.BUILTINS, "built-in policy")
        policy = catalog.build(target, Policy, entry.options)
    builtin = next((key for key, value in catalog.BUILTINS.items() if value == target), None)
    planned = PlannedPolicy(
        kind="scripted" if builtin else "python",
        source=builtin or target,
        settings=entry.options,
        checkpoint=entry.checkpoint,
        privileged=policy.needs().privileged,
    )
    return MatchedPolicy(name, policy, planned, entry.timeout_s, entry)


def _api_key(study: Study, name: str, entry: PolicyEntry) -> str | None:
    api_key = os.environ.get(entry.api_key_env) if entry.api_key_env else None
    if entry.api_key_env and not api_key:
        # The value is not repeated, in case it is the key itself.
        problem = "'api_key_env' must name an environment variable that is set"
        raise study.document.error(("policies", name, "api_key_env"), problem)
    return api_key


def _import_beside(study: Study) -> None:
    if str(study.document.folder) not in sys.path:
        sys.path.append(str(study.document.folder))
