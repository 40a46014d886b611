"""`preset:` policies: a model behind a server, at one address or several, or started here."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from robotrial.core.errors import InputError
from robotrial.core.registry import PROTOCOLS
from robotrial.protocols.client import Client, check_url, protocol_named
from robotrial.protocols.preset import Preset, load_preset
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.running.machine import Machine
from robotrial.running.policies.command_words import split
from robotrial.running.policies.kinds import PolicyKind, api_key, import_beside
from robotrial.running.policies.local import LocalPolicy
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.server_process import PORT
from robotrial.running.policies.started import Launch
from robotrial.store.records import Manifest
from robotrial.study.plan import PlannedPolicy, ServerSettings
from robotrial.study.settings import PolicyEntry


class ServedKind(PolicyKind):
    key = "preset"
    settings = ServerSettings

    def build(self, machine: Machine, name: str, entry: PolicyEntry) -> MatchedPolicy:
        return _served(machine, name, entry, _preset(machine, name, entry))

    def resume(
        self, machine: Machine, name: str, entry: PolicyEntry, begun: Manifest
    ) -> MatchedPolicy:
        """With the shipped preset that the run froze, and sending what it has sent so far."""
        matched = self.build(machine, name, entry)
        earlier = _served(machine, name, entry, _preset(machine, name, entry, earlier=True))
        now, then, frozen = (
            each.settings.model_dump()
            for each in (matched.planned, earlier.planned, begun.plan.policies[name])
        )
        if all(value in (now[key], frozen.get(key)) for key, value in then.items()):
            matched = earlier
        if begun.format == 1:
            _client(matched).protocol._as_in_format_1()
        return matched

    def carried(self, matched: MatchedPolicy) -> dict[str, Any]:
        preset = _client(matched).preset
        keys = preset.model_dump(mode="json") | {"stock": preset.stock.model_dump(mode="json")}
        # Without a URL, a worker starts a server of its own.
        url = _client(matched).endpoint.url if matched.started else ""
        return {"preset": keys, "own_text": preset.own_text, "url": url}

    def rebuild(
        self, machine: Machine, name: str, entry: PolicyEntry, carried: dict[str, Any]
    ) -> MatchedPolicy:
        preset = Preset.model_validate(carried["preset"])
        preset._own_text = carried["own_text"]
        matched = _served(machine, name, entry, preset)
        if carried["url"]:
            _direct(_client(matched), carried["url"])
        return matched

    def launches(self, machine: Machine, policies: Sequence[MatchedPolicy]) -> Iterator[Launch]:
        for matched in policies:
            entry, client = matched.entry, _client(matched)
            if entry and entry.start and not client.endpoint.url:
                direct = partial(_direct, client)
                yield Launch(
                    [matched.name],
                    split(entry.start, ["port"]),
                    os.environ,
                    entry.warm_up_s,
                    direct,
                )

    def for_rerun(
        self, machine: Machine, name: str, planned: PlannedPolicy, local: LocalPolicy
    ) -> MatchedPolicy:
        document, place = machine.document, ("policies", name)
        protocol = ServerSettings.of(planned).protocol
        if protocol and protocol not in PROTOCOLS and local.protocol != protocol:
            problem = (
                f"{name} speaks through a class; to run that code, give 'protocol: {protocol}'"
            )
            raise document.error(place, problem)
        with document.at(*place, "protocol"):
            PROTOCOLS.name(protocol)
        try:
            preset = Preset.model_validate(planned.settings.model_dump())
        except ValidationError as error:
            raise InputError(f"the plan's preset for {name} is damaged: {error}") from None
        if not (local.url or local.start):
            advice = f"'policies: {{{name}: {{url: URL}}}}'"
            problem = f"{name} needs the address of its server here; give {advice}, or 'start'"
            raise document.error(place, problem)
        constants = local.options_over(document, name, preset.constants)
        entry = local.entry(document, name, {"preset": planned.source})
        return _served(machine, name, entry, preset.model_copy(update={"constants": constants}))

    def urls(self, matched: MatchedPolicy) -> Sequence[str]:
        assert matched.entry
        return [check_url(_client(matched).preset, each) for each in matched.entry.url]

    def ignored(self, matched: MatchedPolicy) -> Iterator[tuple[str, str]]:
        assert matched.entry
        yield from (("preset", each) for each in _client(matched).protocol.ignored())
        for url in map(urlsplit, self.urls(matched)):
            if url.scheme == "tcp" and ("@" in url.netloc or url.path.strip("/") or url.query):
                problem = "ZeroMQ carries no user, path or query"
                yield "url", f"{problem}; give the key through 'api_key_env'"
            if "@" in url.netloc and matched.entry.api_key_env:
                problem = "the user in 'url' and 'api_key_env' go in one header"
                yield "url", f"{problem}; give one of them"


def _preset(machine: Machine, name: str, entry: PolicyEntry, earlier: bool = False) -> Preset:
    assert entry.preset
    with machine.document.at("policies", name, "preset"):
        return load_preset(entry.preset, machine.document.folder, earlier)


def _served(machine: Machine, name: str, entry: PolicyEntry, preset: Preset) -> MatchedPolicy:
    assert entry.preset
    document = machine.document
    preset = preset.model_copy(update={"rows": entry.rows or preset.rows})
    import_beside(document)
    with document.at("policies", name, "preset"):
        protocol_named(preset.protocol)
    with document.at("policies", name, "url"):
        urls = [check_url(preset, each) for each in entry.url]
    with document.at("policies", name, "start"):
        if entry.start and not any(PORT in word for word in split(entry.start, ["port"])):
            raise InputError(f"'start' must hold {PORT} where its server is told the port")
    key = api_key(document, name, entry)
    with document.at("policies", name, "preset"):
        endpoint = Endpoint(urls[0] if urls else "", entry.timeout_s, entry.warm_up_s, key)
        client = Client(protocol_named(preset.protocol)(preset, endpoint))
    planned = PlannedPolicy(
        kind="server",
        source=Path(entry.preset).stem.lower().replace("-", "_"),
        settings=ServerSettings.model_validate(preset.model_dump(mode="json")),
        checkpoint=entry.checkpoint,
    )
    return MatchedPolicy(name, client, planned, entry.timeout_s, entry, bool(entry.start))


def _direct(client: Client, address: str) -> None:
    client.protocol.endpoint = replace(client.endpoint, url=check_url(client.preset, address))


def _client(matched: MatchedPolicy) -> Client:
    assert isinstance(matched.policy, Client)
    return matched.policy
