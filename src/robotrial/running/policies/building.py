"""From a study's entries, and from policies given in Python, to policies of each kind."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import Self

from pydantic import JsonValue

from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.core.registry import parts
from robotrial.documents.model import Frozen
from robotrial.running.machine import Machine
from robotrial.running.policies.kinds import PolicyKind
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.python import PythonKind, given
from robotrial.running.policies.served import ServedKind
from robotrial.running.policies.started import StartedServers
from robotrial.store.records import Manifest
from robotrial.study.plan import PlannedPolicy
from robotrial.study.settings import PolicyEntry
from robotrial.study.study import Study


@cache
def _kinds() -> tuple[PolicyKind, ...]:
    return ServedKind(), PythonKind(), *(each() for each in parts("building", PolicyKind))


def kind_of(planned: PlannedPolicy) -> PolicyKind:
    return next(each for each in _kinds() if isinstance(planned.settings, each.settings))


def as_planned(matched: MatchedPolicy, planned: PlannedPolicy) -> MatchedPolicy:
    return kind_of(matched.planned).as_planned(matched, planned)


def build_policies(
    study: Study, objects: Mapping[str, Policy], begun: Manifest | None = None
) -> dict[str, MatchedPolicy]:
    """No server is contacted. `objects` are further policies, given in Python. `begun` is of the
    run that is resumed, if one is."""
    machine, policies = Machine.of(study), {}
    for name, entry in study.file.policies.items():
        kind = next(each for each in _kinds() if getattr(entry, each.key))
        if begun and name in begun.plan.policies:
            policies[name] = kind.resume(machine, name, entry, begun)
        else:
            policies[name] = kind.build(machine, name, entry)
    for name, policy in objects.items():
        if name in policies:
            raise InputError(f"the study already has a policy {name!r}; give this one another name")
        if not isinstance(policy, Policy):
            raise InputError(f"{name!r} must be an instance of a subclass of robotrial.Policy")
        policies[name] = given(name, policy)
    if not policies:
        raise study.document.error(("policies",), "name at least one policy under 'policies'")
    return policies


def start_servers(
    machine: Machine, policies: Collection[MatchedPolicy], stack: ExitStack
) -> StartedServers:
    started = [each for each in policies if each.started]
    launches = [
        launch
        for kind in _kinds()
        for launch in kind.launches(machine, [x for x in started if kind_of(x.planned) is kind])
    ]
    if launches[1:] and len(started) > (machine.servers_at_once or len(started)):
        # A server of several could not give back the room of one to another server.
        launches = [x for each in started for x in kind_of(each.planned).launches(machine, [each])]
    return StartedServers(machine, launches, stack)


class Recipe(Frozen):
    """All from which a policy is built again, in any process. Its API key is only named."""

    entry: dict[str, JsonValue]
    planned: PlannedPolicy
    carried: dict[str, JsonValue]

    @classmethod
    def of(cls, matched: MatchedPolicy) -> Self:
        assert matched.entry
        entry = matched.entry.model_dump(mode="json", exclude_unset=True)
        carried = kind_of(matched.planned).carried(matched)
        return cls(entry=entry, planned=matched.planned, carried=carried)

    def build(self, machine: Machine, name: str, url: str | None = None) -> MatchedPolicy:
        entry = PolicyEntry.model_validate(self.entry | ({"url": url} if url else {}))
        matched = kind_of(self.planned).rebuild(machine, name, entry, self.carried)
        return replace(as_planned(matched, self.planned), planned=self.planned)
