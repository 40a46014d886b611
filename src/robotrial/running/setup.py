"""A study with its host opened, its tasks found and its policies matched. Nothing has moved."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain

from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.running.hosts import offline
from robotrial.running.hosts.opening import open_host
from robotrial.running.ignored import refuse_ignored
from robotrial.running.loop import holding
from robotrial.running.machine import Machine
from robotrial.running.own_code import depended_on
from robotrial.running.policies.building import build_policies, kind_of, start_servers
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.store.records import HostFacts, Manifest, PolicyFacts
from robotrial.study.defaults import defaults_of, with_step_limits
from robotrial.study.design import designs
from robotrial.study.plan import Defaults, Plan, PlannedPolicy
from robotrial.study.privacy.identity import Identity
from robotrial.study.schedule import freeze
from robotrial.study.study import Study
from robotrial.study.tasks.lookup import find_tasks
from robotrial.study.tasks.task import Task
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY
from robotrial_hosts.api import Host, NativeTask, Offer

_DROID_ON_PAPER = Offer(
    ("scene", "wrist"),
    {**franka.STATE, **franka.CALIBRATIONS},
    (DROID_JOINT_VELOCITY, DROID_JOINT_POSITION),
    physical=True,
    torque_limit_nm=franka.TORQUE_LIMIT_NM,
)
_RECORDED_PACKAGES = ("robotrial", "numpy", "pillow", "av", "pyarrow")


@dataclass(frozen=True)
class Setup:
    study: Study
    host: Host
    offer: Offer
    policies: Mapping[str, MatchedPolicy]
    tasks: Mapping[str, Task]
    defaults: Defaults
    lacking: str = ""
    """Why the simulator could not be opened, if the study is set up offline."""

    def plan(self, attended: bool) -> Plan:
        policies = self.identity().policies
        attended = attended or self.offer.physical
        return freeze(self.study, policies, self.tasks, attended, self.defaults)

    def cautions(self) -> list[str]:
        """What is allowed but is seldom meant. No policy is named, as the study may be blinded."""
        own = (kind_of(each.planned).cautions(each) for each in self.policies.values())
        return list(dict.fromkeys(chain(self.offer.cautions, *own)))

    def identity(self, policies: Mapping[str, PlannedPolicy] | None = None) -> Identity:
        """A rerun gives its `policies`, as its own hold the original's withheld settings."""
        policies = policies or {name: each.planned for name, each in self.policies.items()}
        unplanned = depended_on(self.study, self.host, self.policies.values())
        return Identity.of(self.study, policies, unplanned)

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
        )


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
) -> Iterator[Setup]:
    """With `planning`, a shipped host needs none of its software, so it works at any desk.

    `serving` says whether the study's own servers are started, as they are unless it is planning.
    `defaults` and `begun` are of the run that is resumed, if one is.
    """
    for design in () if begun else designs():
        design.check_new(study)
    serving = not planning if serving is None else serving
    policies, frozen = build_policies(study, objects or {}, begun), begun.plan if begun else None
    with set_up_with(study, policies, None, planning, serving, defaults) as setup:
        refuse_ignored(study, None if planning else setup.offer, policies, setup.tasks, frozen)
        yield setup


@contextmanager
def set_up_with(
    study: Study,
    policies: Mapping[str, MatchedPolicy],
    frozen: Mapping[str, Task] | None,
    planning: bool = False,
    serving: bool = True,
    defaults: Defaults | None = None,
) -> Iterator[Setup]:
    """A rerun gives the tasks that its plan froze, and needs no files."""
    document = study.document
    defaults = defaults or defaults_of(study, [each.planned for each in policies.values()])
    with ExitStack() as stack:
        # First, as a server's imports take as long as a host's.
        wait_for_servers = start_servers(
            Machine.of(study), policies.values() if serving else (), stack
        )
        for matched in policies.values():
            stack.callback(matched.policy.close)
        with document.at("host"):
            host, offer, natives, lacking = _open(study, planning, stack)
        if offer.joint_limits and not defaults.own_joint_ranges:
            offer = replace(offer, joint_limits=replace(offer.joint_limits, own_range=False))
        for name, matched in policies.items():
            with document.at("policies", name):
                _check_holds(study, matched, offer)
        try:
            tasks = frozen or find_tasks(study, with_step_limits(natives, defaults))
        except InputError as error:
            if not lacking:
                raise
            raise InputError(
                f"{error}\nThat may need the simulator itself, but {lacking}"
            ) from None
        if not offer.judges and not offer.physical:
            tasks = {n: t.model_copy(update={"has_predicates": False}) for n, t in tasks.items()}
        wait_for_servers()
        for name, matched in policies.items():
            # Only the loaded policy knows for sure that it gives more than one row a query.
            if serving and matched.checkpoint and any(h.same_query_time for h in study.file.holds):
                with document.at("policies", name):
                    matched.policy.connect()
                    matched.rest()
                    _check_holds(study, matched, offer)
        yield Setup(study, host, offer, policies, tasks, defaults, lacking)


def _open(
    study: Study, planning: bool, stack: ExitStack
) -> tuple[Host, Offer, Sequence[NativeTask], str]:
    """The host, what it offers, its tasks, and why those are known only offline, if they are."""
    entry, kind = study.host, study.host.planned.type

    def opened(python: str | None) -> Host:
        host = open_host(entry.target, python, entry.planned.options, study.document.folder)
        stack.callback(host.close)
        return host

    if planning and kind == "droid":
        return opened(None), _DROID_ON_PAPER, (), ""
    try:
        host = opened(entry.python)
        return host, host.offer(), host.native_tasks(), ""
    except InputError as error:
        if not planning or kind not in offline.SIMULATORS:
            raise
        # A wrong setting is refused again here, where no simulator is needed.
        return opened(None), *offline.describe(kind), str(error)


def _check_holds(study: Study, matched: MatchedPolicy, offer: Offer) -> None:
    rows, meaning = matched.policy.needs().rows, offer.guarded(matched.meaning(offer))
    if study.file.retains:
        holding.check_retainable(meaning, offer.state)
    for hold in study.file.holds:
        if hold.steps > 1:
            holding.check_repeatable(meaning, offer.state)
        if hold.same_query_time and rows % hold.steps:
            raise InputError(
                f"'same_query_time' needs a multiple of {hold.steps} rows a chunk, and "
                f"{matched.name} has {rows}; set its 'rows'"
            )
