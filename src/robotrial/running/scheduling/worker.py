"""One host with the study's policies, making one attempt at a time.

Every trial, corrected round and practice rollout is made by one of these, in whichever process.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from robotrial.core.errors import Diverged, HostError
from robotrial.documents.model import Frozen
from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Placing
from robotrial.running.policies.addresses import Addresses, Found
from robotrial.running.policies.connections import Connections, make_ready
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.warm_up import Sample, Samples
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.records import End
from robotrial.study.plan import PlannedScene, Trial
from robotrial.study.tasks.task import Task


class Job(Frozen):
    trial: Trial
    scene: PlannedScene
    survey: tuple[str, ...] = ()
    """Policies to reach and warm up, with a look at the trial's scene, in place of running it.
    A wrong server is then refused. At any later time it is as good as none."""
    found: Found | None = None
    """What another worker found at the policy's addresses."""
    addresses: tuple[int, ...] = ()
    """Those of them that may be used, in the order to try them."""
    load: int | None = None
    """Of a started server, a number that changes whenever it loads the policy afresh."""
    warm_up: bool = False
    """Whether to reach and warm up the trial's policy afresh, in place of running it."""


class Reply(Frozen):
    """What became of a job, apart from its attempt."""

    away: tuple[str, ...] = ()
    """The policies that could not be reached."""
    outage: bool = False
    """Whether the attempt ended in one."""
    ready_s: float = 0.0
    """The longest that any policy took to get ready."""
    rig_fault: str | None = None
    """One that came before any attempt."""
    unstable: bool = False
    """Whether that fault is the scene's own: its physics diverged as it was built."""
    refusal: str | None = None
    """The words of an `InputError`."""
    notes: tuple[str, ...] = ()
    lost: str | None = None
    """How its process ended, if it did. Only another process has the fields from here on."""
    found: dict[str, Found] = {}
    connected: dict[str, dict[str, str]] = {}


class Worker:
    def __init__(
        self,
        runner: Runner,
        addresses: Mapping[str, Addresses],
        tasks: Mapping[str, Task],
        spares: Sequence[tuple[str, PlannedScene]] = (),
        blind: bool = False,
        connected: Callable[[str, Mapping[str, str]], None] = lambda name, said: None,
    ) -> None:
        """`spares` are for warming up a server that errs on the first scene."""
        self.runner, self.addresses, self.blind = runner, addresses, blind
        self._tasks, self._spares = tasks, spares
        self._samples: Samples | None = None
        self._loads: dict[str, int | None] = {}
        self._ready_s = 0.0
        self._connections = Connections(self._connect, connected, runner.operator, blind)

    def policy(self, name: str) -> MatchedPolicy:
        """At the address that is in use, which an outage may change."""
        return self.addresses[name].current

    def get_ready(self, job: Job) -> Reply:
        trial = job.trial
        try:
            self._samples = self._samples or self._look(job)
        except HostError as error:
            return self._rig_failed(error)
        if job.found and self.addresses[trial.policy].adopt(job.found, job.addresses):
            self._connections.moved(self.policy(trial.policy))
        self._connections.under_way = not job.survey
        names = job.survey or (trial.policy,)
        for name in names:
            if job.warm_up or job.load not in (None, self._loads.get(name)):
                self._connections.forget(self.policy(name))
                self._loads[name] = job.load
        self._ready_s = 0.0
        away = tuple(name for name in names if not self._connections.ready(self.policy(name)))
        return Reply(away=away, ready_s=self._ready_s)

    def work(
        self, job: Job, placing: Placing, recorder: Recorder, runner: Runner | None = None
    ) -> tuple[Reply, Attempt | None]:
        """A `runner` of the same rig may stand in for the study's."""
        reply = self.get_ready(job)
        if job.survey or job.warm_up or reply.away or reply.rig_fault:
            return reply, None
        matched = self.policy(job.trial.policy)
        self._about_to_attempt(matched)
        try:
            attempt = (runner or self.runner).attempt(job.trial, matched, placing, recorder)
        except HostError as error:
            return self._rig_failed(error), None
        if attempt.end == End.OUTAGE:
            self.lost(matched.name)
        elif attempt.end == End.RIG_FAULT:
            self.runner.rig.hold()
        else:
            self._connections.lasted(matched)
        return reply.model_copy(update={"outage": attempt.end == End.OUTAGE}), attempt

    def lost(self, name: str) -> None:
        """After an outage, so that it is reached and warmed up again, at its next address."""
        self._connections.lost(self.policy(name))
        self.addresses[name].move_on()

    def _look(self, job: Job) -> Samples:
        rig, trial, tasks = self.runner.rig, job.trial, self._tasks
        self._about_to_build()
        meaning = self.policy(trial.policy).meaning(rig.offer())
        first = trial.instruction, rig.first_look(job.scene.for_host(tasks[trial.task]), meaning)
        others = [(words, scene.for_host(tasks[scene.task])) for words, scene in self._spares]
        return Samples(rig, first, others, self._about_to_build)

    def _connect(self, matched: MatchedPolicy) -> dict[str, str]:
        mention = partial(self._connections.mention, matched)

        def ready(sample: Sample, there: MatchedPolicy) -> dict[str, str]:
            self._about_to_connect(there)
            began_s = time.monotonic()
            said = make_ready(there, self.runner.rig.offer(), *sample, mention)
            self._ready_s = max(self._ready_s, time.monotonic() - began_s)
            return said

        assert self._samples
        connect = self.addresses[matched.name].connect
        return self._samples.first_answered(
            matched, lambda sample: connect(partial(ready, sample), mention)
        )

    def _rig_failed(self, error: HostError) -> Reply:
        self.runner.rig.hold()
        words = str(error) or "no reason is given"
        return Reply(rig_fault=words, unstable=isinstance(error, Diverged))

    # A worker in another process says before each of these waits how long it may be silent.

    def _about_to_build(self) -> None: ...

    def _about_to_connect(self, matched: MatchedPolicy) -> None: ...

    def _about_to_attempt(self, matched: MatchedPolicy) -> None: ...
