"""A study from its file to its report."""

import platform
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from robotrial.console.opening import open_console
from robotrial.core.errors import InputError
from robotrial.running.operator import Operator, Quit
from robotrial.running.part import MAX_WORKERS, Prepared, RunRequest, running_parts
from robotrial.running.policies import sharing
from robotrial.running.policies.building import as_planned
from robotrial.running.scheduling.executor import MakeExecutor
from robotrial.running.scheduling.scheduler import schedule
from robotrial.running.scheduling.this_process import ThisProcess
from robotrial.running.setup import StudySetup, set_up, software
from robotrial.running.workers.assignment import refuse_unshareable
from robotrial.running.workers.this_machine import ThisMachine
from robotrial.store.access import start_run
from robotrial.store.events import Caution, Closed, Opened
from robotrial.store.records import Manifest
from robotrial.store.run import MANIFEST, REPORT, SERVER_LOGS, Run, read_manifest, read_run
from robotrial.store.writer import Writer, start_checksums
from robotrial.study.plan import Plan
from robotrial.study.study import read_study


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


class _Console(ExitStack):
    """A person's is opened when first needed and then kept, so that all prompts share one page."""

    def __init__(self, request: RunRequest) -> None:
        super().__init__()
        self.person: Operator | None = None
        self._request = request

    def operator(self, plan: Plan) -> AbstractContextManager[Operator]:
        kind = (self._request.console or "web") if plan.attended else None
        opened = partial(open_console, kind, plan.name, self._request.port)
        if not plan.attended:
            return opened()
        self.person = self.person or self.enter_context(opened())
        return nullcontext(self.person)


def conduct(
    request: RunRequest, then: Callable[[Run, Operator | None], None] = lambda run, person: None
) -> Run:
    """One invocation. Returns the run as it is stored, which is without paths and addresses.

    `then` is called once the host and the run are let go, while a person's console is still open.
    """
    with _Console(request) as console:
        run = _conduct(request, console)
        then(run, console.person)
    return run


def _conduct(request: RunRequest, console: _Console) -> Run:
    opening = next(filter(None, (part.open(request) for part in running_parts())), None)
    with (
        opening or _of_study(request) as prepared,
        _executor(prepared, request) as (where, make_executor),
    ):
        opened = partial(console.operator, prepared.plan)
        if isinstance(setup := prepared.setup, StudySetup):
            for part in running_parts():
                part.check_run(setup, prepared.plan, request)
            for part in running_parts():
                setup = part.before_freezing(setup, prepared.plan, request, opened)
            if setup is not prepared.setup:
                prepared = Prepared(setup, setup.plan(prepared.plan.attended), setup.identity)
        with start_run(
            request.out,
            prepared.plan,
            setup.host_facts(),
            setup.policy_facts(),
            prepared.rerun_of,
            prepared.local,
            request.author,
            prepared.identity,
        ) as writer:
            writer.public = setup.machine.public
            setup.servers.keep_logs(writer.folder / SERVER_LOGS, prepared.plan.blind)
            versions = {
                "python": platform.python_version(),
                **software(),
                **setup.plugin_versions(),
            }
            writer.log(Opened(software={**versions, **where}))
            if not writer.run().complete or (prepared.plan.attended and writer.run().awaiting()):
                with opened() as operator, suppress(Quit):
                    _run_trials(prepared, writer, operator, make_executor)
                # Its count of attempts is what shows an audit that the last of them is missing.
                writer.log(Closed())
            writer.unblind_if_complete()
            return read_run(writer.folder)


def conclude(run: Run) -> RunStatus:
    from robotrial.reporting.build import write_report

    start_checksums(run)
    written, counts = write_report([run], run.folder / REPORT), run.counts()
    return RunStatus(
        report=written.path,
        scored=counts["scored"],
        unscored=len(run.awaiting()),
        pending=counts["pending"],
        complete=run.complete and not run.awaiting(),
        findings=written.findings,
    )


@contextmanager
def _of_study(request: RunRequest) -> Iterator[Prepared]:
    """A real rig always has an operator. A simulator has one if the run began with a console."""
    study, begun = read_study(request.source), _as_begun(request.out)
    with set_up(study, request.objects, serving=request.serving, begun=begun) as setup:
        attended = bool(request.console or setup.offer.physical or (begun and begun.plan.attended))
        unjudged = [name for name, task in setup.tasks.items() if not task.has_predicates]
        if unjudged and study.file.analysis.stop_early and not (begun or attended):
            # With nobody to score it, one such trial would hold back the stopping rule for good.
            raise study.document.error(
                ("analysis", "stop_early"),
                f"only a person can score {unjudged[0]}, so this run could never stop early; "
                "give --console, or take 'stop_early' or 'goal' out",
            )
        yield Prepared(setup, setup.plan(attended), setup.identity)


def _as_begun(out: Path) -> Manifest | None:
    """That of the run in `out`, without its schedule, which is large."""
    if not (out / MANIFEST).exists():
        return None
    manifest = read_manifest(out)
    plan = manifest.plan.model_copy(update={"scenes": (), "trials": ()})
    return manifest.model_copy(update={"plan": plan})


@contextmanager
def _executor(
    prepared: Prepared, request: RunRequest
) -> Iterator[tuple[dict[str, str], MakeExecutor]]:
    """With what the run records of it. No worker is started yet, but a cluster must have some."""
    if request.scheduler is None and request.workers in (None, 1):
        yield {}, ThisProcess
        return
    refuse_unshareable(prepared.setup, prepared.plan)
    most = int(request.workers or MAX_WORKERS)
    if request.scheduler is None:
        yield {"workers": str(most)}, partial(ThisMachine, most)
        return
    try:
        from robotrial.running.workers.cluster import Cluster, connect
    except ImportError as error:
        raise InputError(
            f"a scheduler needs Dask ({error}); install it with: pip install 'robotrial[dask]'"
        ) from None
    with connect(request.scheduler) as client:
        yield {"workers": "dask"}, partial(Cluster, client, most)


def _run_trials(
    prepared: Prepared, writer: Writer, operator: Operator, make_executor: MakeExecutor
) -> None:
    def caution(*cautions: str) -> None:
        for text in cautions:
            operator.notify(text)
            writer.log(Caution(text=text))

    setup, frozen = prepared.setup, writer.manifest.plan.policies
    policies = {name: as_planned(each, frozen[name]) for name, each in setup.policies.items()}
    pending = {each.trial.policy for each in writer.run().outcomes() if not each.counted}
    caution(*prepared.cautions(writer.manifest), *setup.cautions())
    caution(*sharing.at_once(policies.values(), pending))
    if setup.machine.may_change and writer.run().attempts:
        # Only the settings' own names, since a policy's would break a blind.
        names = ", ".join(dict.fromkeys(n.rpartition(".")[2] for n in setup.machine.may_change))
        caution(f"The run was resumed without comparing these, which may change: {names}.")
    schedule(make_executor(replace(setup, policies=policies), writer, operator))
    caution(*sharing.in_turn(policies.values(), pending, writer.run()))
