"""A study with its host opened, its tasks found and its policies matched. Nothing has moved."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain

from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.running.hosts.opening import SIMULATORS, describe_offline, open_host
from robotrial.running.hosts.rig import Rig
from robotrial.running.ignored import refuse_ignored
from robotrial.running.loop.attempt import Runner
from robotrial.running.machine import Machine
from robotrial.running.operator import Operator
from robotrial.running.own_code import depended_on, plugins
from robotrial.running.part import running_parts
from robotrial.running.policies.building import build_policies, kind_of, start_servers
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.started import StartedServers
from robotrial.store.records import HostFacts, Manifest, PolicyFacts
from robotrial.study.defaults import defaults_of, with_step_limits
from robotrial.study.design import designs
from robotrial.study.plan import Defaults, Plan, PlannedPolicy, PlanSettings
from robotrial.study.privacy.identity import Identity
from robotrial.study.schedule import freeze
from robotrial.study.study import Study
from robotrial.study.tasks.lookup import find_tasks
from robotrial.study.tasks.task import Task
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY
from robotrial_hosts.api import Host, NativeTask, Offer

_DROID_OFFLINE = Offer(
    ("scene", "wrist"),
    {**franka.STATE, **franka.CALIBRATIONS},
    (DROID_JOINT_VELOCITY, DROID_JOINT_POSITION),
    physical=True,
    torque_limit_nm=franka.TORQUE_LIMIT_NM,
)
_RECORDED_PACKAGES = ("robotrial", "numpy", "pillow", "av", "pyarrow")


@dataclass(frozen=True)
class Setup:
    """What carrying out a plan takes."""

    machine: Machine
    host: Host
    offer: Offer
    policies: Mapping[str, MatchedPolicy]
    servers: StartedServers

    def runner(
        self, operator: Operator, attended: bool, plan: PlanSettings | None = None
    ) -> Runner:
        """Without a plan, for rollouts that are no trials."""
        rig = Rig(self.host, operator, attended and not self.offer.physical, self.offer)
        return Runner(rig, operator, attended, plan)

    def check(self, plan: Plan) -> None:
        for part in running_parts():
            part.check(self, plan)

    def cautions(self) -> list[str]:
        """What is allowed but is seldom meant. No policy is named, as the study may be blinded."""
        own = (kind_of(each.planned).cautions(each) for each in self.policies.values())
        return list(dict.fromkeys(chain(self.offer.cautions, *own)))

    def identity_of(self, policies: Mapping[str, PlannedPolicy]) -> Identity:
        """With the real settings, where a frozen plan may have withheld them."""
        machine = self.machine
        unplanned = depended_on(machine, self.host, self.policies.values())
        identity = Identity(
            machine.host.planned, policies, machine.document.folder, machine.may_change, unplanned
        )
        identity.check_names(machine.document, machine.public)
        return identity

    def plugin_versions(self) -> dict[str, str]:
        used = plugins(self.machine.host, self.policies.values()).values()
        return {each.package: each.version for each in used}

    def policy_facts(self) -> dict[str, PolicyFacts]:
        return {name: matched.facts() for name, matched in self.policies.items()}

    def host_facts(self) -> HostFacts:
        actions = {}
        for meaning in self.offer.actions:
            # One whose limits cannot be enforced is refused if a policy asks for it.
            with suppress(InputError):
                actions[str(meaning)] = self.offer.guarded(meaning).to_data()
        return HostFacts(
            physical=self.offer.physical,
            rate_hz=self.offer.rate_hz,
            cameras=self.offer.cameras,
            signals=dict(self.offer.signals),
            versions=dict(self.offer.versions),
            actions=actions,
            torque_limit_nm=self.offer.torque_limit_nm,
            names=dict(self.offer.names),
        )


@dataclass(frozen=True)
class StudySetup(Setup):
    """One that comes from a study file, whose plan is yet to be made."""

    study: Study
    tasks: Mapping[str, Task]
    defaults: Defaults
    lacking: str = ""
    """Why the simulator could not be opened, if the study is set up offline."""

    @cached_property
    def identity(self) -> Identity:
        return self.identity_of({name: each.planned for name, each in self.policies.items()})

    def plan(self, attended: bool) -> Plan:
        attended = attended or self.offer.physical
        plan = freeze(self.study, self.identity.policies, self.tasks, attended, self.defaults)
        for part in running_parts():
            plan = part.complete(self, plan)
        self.check(plan)
        return plan


def software() -> dict[str, str]:
    """The versions of the packages that a run records, and that its workers must share."""
    return {name: version(name) for name in _RECORDED_PACKAGES}


@contextmanager
def set_up(
    study: Study,
    objects: Mapping[str, Policy] | None = None,
    planning: bool = False,
    serving: bool | None = None,
    defaults: Defaults | None = None,
    begun: Manifest | None = None,
) -> Iterator[StudySetup]:
    """With `planning`, a shipped host needs none of its software, so it works on any machine.

    `serving` says whether the study's own servers are started, as they are unless it is planning.
    `defaults` and `begun` are of the run that is resumed, if one is.
    """
    for design in () if begun else designs():
        design.check_new(study)
    machine, frozen = Machine.of(study), begun.plan if begun else None
    policies = build_policies(study, objects or {}, begun)
    planned = [each.planned for each in policies.values()]
    defaults = defaults or (frozen.defaults if frozen else defaults_of(study, planned))
    with ExitStack() as stack:
        servers = _start(machine, policies, not planning if serving is None else serving, stack)
        host, offer, natives, lacking = _open(machine, policies, defaults, planning, stack)
        try:
            tasks = find_tasks(study, with_step_limits(natives, defaults))
        except InputError as error:
            if not lacking:
                raise
            raise InputError(
                f"{error}\nThat may need the simulator itself, but {lacking}"
            ) from None
        if not offer.judges and not offer.physical:
            tasks = {n: t.model_copy(update={"has_predicates": False}) for n, t in tasks.items()}
        servers.wait()
        for part in running_parts():
            study = part.spelt(study, offer)
        refuse_ignored(study, None if planning else offer, policies, tasks, frozen)
        yield StudySetup(machine, host, offer, policies, servers, study, tasks, defaults, lacking)


@contextmanager
def set_up_for(
    plan: PlanSettings,
    machine: Machine,
    policies: Mapping[str, MatchedPolicy],
    serving: bool = True,
) -> Iterator[Setup]:
    """For a plan that is frozen already, which needs none of its study's files."""
    with ExitStack() as stack:
        servers = _start(machine, policies, serving, stack)
        host, offer, *_ = _open(machine, policies, plan.defaults, False, stack)
        servers.wait()
        yield Setup(machine, host, offer, policies, servers)


def _start(
    machine: Machine, policies: Mapping[str, MatchedPolicy], serving: bool, stack: ExitStack
) -> StartedServers:
    """Servers come first, as their imports take as long as a host's."""
    servers = start_servers(machine, policies.values() if serving else (), stack)
    for matched in policies.values():
        stack.callback(matched.close)
    return servers


def _open(
    machine: Machine,
    policies: Mapping[str, MatchedPolicy],
    defaults: Defaults,
    planning: bool,
    stack: ExitStack,
) -> tuple[Host, Offer, Sequence[NativeTask], str]:
    """The host, what it offers, its tasks, and why those are known only offline, if they are."""
    entry, kind, document, lacking = machine.host, machine.host.planned.type, machine.document, ""
    natives: Sequence[NativeTask] = ()

    def opened(python: str | None) -> Host:
        host = open_host(entry.target, python, entry.planned.options, document.folder)
        stack.callback(host.close)
        return host

    with document.at("host"):
        try:
            if planning and kind == "droid":
                host, offer = opened(None), _DROID_OFFLINE
            else:
                host = opened(entry.python)
                offer, natives = host.offer(), host.native_tasks()
        except InputError as error:
            if not planning or kind not in SIMULATORS:
                raise
            # A wrong setting is refused again here, where no simulator is needed.
            host, (offer, natives), lacking = opened(None), describe_offline(kind), str(error)
        if offer.lacks:
            raise InputError(offer.lacks)
    if offer.joint_limits and not defaults.own_joint_ranges:
        offer = replace(offer, joint_limits=replace(offer.joint_limits, own_range=False))
    for name, matched in policies.items():
        with document.at("policies", name):
            offer.guarded(matched.meaning(offer))
    return host, offer, natives, lacking
