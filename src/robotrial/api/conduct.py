"""A study from its file to its report."""

import platform
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from robotrial.core.policy import Policy
from robotrial.programs.teaching import teaching
from robotrial.running.hosts.rig import Rig
from robotrial.running.loop.attempt import Runner
from robotrial.running.machine import Machine
from robotrial.running.operator import Operator, Quit
from robotrial.running.policies import sharing
from robotrial.running.policies.addresses import addresses_of
from robotrial.running.setup import Setup, set_up, software
from robotrial.running.sitting import Sitting
from robotrial.running.unattended import Unattended
from robotrial.running.workers.assignment import refuse_unshareable
from robotrial.running.workers.coordinator import share_out
from robotrial.running.workers.crew import Crew, Staffing
from robotrial.store import crash
from robotrial.store.access import start_run
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.events import Caution, Closed, Opened
from robotrial.store.greetings import greetings
from robotrial.store.records import Manifest
from robotrial.store.run import MANIFEST, REPORT, Run, read_manifest, read_run
from robotrial.store.writer import Writer, start_ledger
from robotrial.study.plan import Plan, Trial
from robotrial.study.study import Study

ConsoleKind = Literal["web", "terminal"]


@dataclass(frozen=True)
class RunStatus:
    """Where a run stands, in trials, and where its report is."""

    report: Path
    scored: int
    unscored: int
    """With the failures by a fault whose partial progress an operator has yet to score."""
    pending: int
    complete: bool
    """Whether every trial is scored, apart from those that a planned early stop spared."""
    findings: str


class Console(ExitStack):
    """Opened when it is first needed and then kept, so that practice and trials share one page."""

    def __init__(self, kind: ConsoleKind | None, port: int) -> None:
        super().__init__()
        self.kind, self._port = kind, port
        self._person: Operator | None = None

    def operator(self, attended: bool, title: str) -> AbstractContextManager[Operator]:
        if not attended:
            return open_operator(None, title, self._port)
        if self._person is None:
            self._person = self.enter_context(open_operator(self.kind or "web", title, self._port))
        return nullcontext(self._person)


def conduct(
    study: Study,
    out: Path,
    objects: Mapping[str, Policy] | None = None,
    console: ConsoleKind | None = None,
    port: int = 0,
    author: str | None = None,
    staffing: Staffing | None = None,
) -> RunStatus:
    """A real rig always has an operator. A simulator has one if the run began with a console."""
    # A cluster's workers start their own servers.
    serving = not (staffing and staffing.scheduler)
    begun = _as_begun(out)
    was_attended, defaults = (begun.plan.attended, begun.plan.defaults) if begun else (False, None)
    with set_up(study, objects, serving=serving, defaults=defaults, begun=begun) as setup:
        attended = console is not None or was_attended
        if not (begun or attended or setup.offer.physical):
            _refuse_unstoppable(setup)
        with crew_for(setup, attended, staffing) as crew, Console(console, port) as shared:
            setup = teaching.taught(setup, out, shared, author)
            plan, facts = plan_of(setup, attended), (setup.host_facts(), setup.policy_facts())
            with start_run(out, plan, *facts, author=author, identity=setup.identity()) as writer:
                run = sit(setup, writer, shared, crew=crew)
    return conclude(run)


def _refuse_unstoppable(setup: Setup) -> None:
    """With nobody to score it, one such trial would hold back the stopping rule for good."""
    unjudged = [name for name, task in setup.tasks.items() if not task.has_predicates]
    if unjudged and setup.study.file.analysis.stop_early:
        raise setup.study.document.error(
            ("analysis", "stop_early"),
            f"only a person can score {unjudged[0]}, so this run could never stop early; "
            "give --console, or take 'stop_early' out",
        )


def _as_begun(out: Path) -> Manifest | None:
    """That of the run in `out`, without its schedule, which is large."""
    if not (out / MANIFEST).exists():
        return None
    manifest = read_manifest(out)
    plan = manifest.plan.model_copy(update={"scenes": (), "trials": ()})
    return manifest.model_copy(update={"plan": plan})


def crew_for(
    setup: Setup, attended: bool, staffing: Staffing | None
) -> AbstractContextManager[Crew | None]:
    """None if the trials run in this process."""
    if staffing is None or staffing.alone:
        return nullcontext()
    refuse_unshareable(setup, attended)
    return staffing.open()


def sit(
    setup: Setup,
    writer: Writer,
    console: Console,
    cautions: Sequence[str] = (),
    crew: Crew | None = None,
) -> Run:
    """One invocation. Returns the run as it is stored, which is without paths and addresses."""
    plan = writer.manifest.plan
    policies = {n: each.as_planned(plan.policies[n]) for n, each in setup.policies.items()}
    setup, workers = replace(setup, policies=policies), {"workers": crew.label} if crew else {}
    writer.public = setup.study.file.public
    writer.log(Opened(software={"python": platform.python_version(), **software(), **workers}))
    if not writer.run().complete or (plan.attended and writer.run().awaiting()):
        with console.operator(plan.attended, plan.name) as operator, suppress(Quit):
            pending = {o.trial.policy for o in writer.run().outcomes() if not o.counted}
            shared = sharing.at_once(policies.values(), pending)
            _caution(writer, operator, *cautions, *setup.cautions(), *shared)
            _caution(writer, operator, *_unchecked(setup, writer))
            if crew:
                share_out(setup, writer, crew, operator, _stop(plan))
            else:
                _sit_alone(setup, writer, operator)
            _caution(writer, operator, *sharing.in_turn(policies.values(), pending, writer.run()))
        # Its count of attempts is what shows an audit that the last of them is missing.
        writer.log(Closed())
    writer.unblind_if_complete()
    return read_run(writer.folder)


def _caution(writer: Writer, operator: Operator, *cautions: str) -> None:
    for caution in cautions:
        operator.notify(caution)
        writer.log(Caution(text=caution))


def _unchecked(setup: Setup, writer: Writer) -> list[str]:
    """Only the settings' own names, since a policy's would break a blind."""
    names = dict.fromkeys(name.rpartition(".")[2] for name in setup.study.file.may_change)
    caution = f"The run was resumed without comparing these, which may change: {', '.join(names)}."
    return [caution] if names and writer.run().attempts else []


def _sit_alone(setup: Setup, writer: Writer, operator: Operator) -> None:
    plan = writer.manifest.plan
    runner = runner_for(setup, operator, plan.attended)
    settled = teaching.following(setup, writer, runner, _stop(plan))
    met = greetings(writer.run(), setup.study.file.may_change)
    with (
        addresses_of(Machine.of(setup.study), setup.policies.values(), met) as addresses,
        crash.witnessed(writer.folder),
    ):
        Sitting(writer, runner, addresses, setup.study.file.video, settled).run()


def plan_of(setup: Setup, attended: bool) -> Plan:
    """The frozen plan, with the study's safety profile inside it."""
    plan, study = setup.plan(attended), setup.study
    if study.file.analysis.safety is None:
        return plan
    from robotrial.measures.safety import check_names, load_profile

    with study.document.at("analysis", "safety"):
        folder, rated_nm = study.document.folder, setup.offer.torque_limit_nm
        profile = load_profile(
            study.file.analysis.safety, folder, rated_nm, plan.defaults.safety_version
        )
        tags = [tag for task in plan.tasks.values() for tag in task.tags]
        check_names(profile, setup.offer.signals, tags, setup.offer.state)
    analysis = plan.analysis.model_copy(update={"safety": profile.model_dump(mode="json")})
    return plan.model_copy(update={"analysis": analysis})


def open_operator(
    kind: ConsoleKind | None, title: str, port: int
) -> AbstractContextManager[Operator]:
    if kind is None:
        return Unattended()
    from robotrial.console.opening import open_console

    return open_console(kind, title, port)


def runner_for(setup: Setup, operator: Operator, attended: bool) -> Runner:
    rig = Rig(setup.host, operator, attended and not setup.offer.physical, setup.offer)
    return Runner(rig, operator, attended, setup.study.file.retains)


def conclude(run: Run) -> RunStatus:
    from robotrial.reporting.build import write_report

    start_ledger(run)
    written, counts = write_report([run], run.folder / REPORT), run.counts()
    return RunStatus(
        report=written.path,
        scored=counts["scored"],
        unscored=len(run.awaiting()),
        pending=counts["pending"],
        complete=run.complete and not run.awaiting(),
        findings=written.findings,
    )


def _stop(plan: Plan) -> Callable[[Trial, Attempt], bool]:
    if not plan.analysis.stop_early:
        return lambda trial, attempt: False
    from robotrial.analysis.early_stop import EarlyStop

    return EarlyStop(plan).settled
