"""The executor whose one worker is this process. Only it can have an operator."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from robotrial.running.judging import judge, review
from robotrial.running.operator import Operator, Placing, Rescored
from robotrial.running.part import running_parts
from robotrial.running.policies.addresses import addresses_of
from robotrial.running.policies.warm_up import spares
from robotrial.running.scheduling.executor import Answer, Executor, Slot
from robotrial.running.scheduling.serving import Work, served
from robotrial.running.scheduling.worker import Job, Reply, Worker
from robotrial.running.setup import Setup
from robotrial.store import crash
from robotrial.store.attempts import light
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.events import Connected, RigFaulted
from robotrial.store.greetings import greetings
from robotrial.store.records import LEAVES_A_FAULT, End
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial


class ThisProcess(Executor):
    parallel = False

    def __init__(self, setup: Setup, writer: Writer, operator: Operator) -> None:
        super().__init__(setup, writer, operator)
        self._plan = writer.manifest.plan
        self._slot, self._stack = Slot("This process"), ExitStack()
        self._arrived = self._resumed = False
        self._camera = next(iter(writer.manifest.host.cameras), None)
        self._ghosts: dict[tuple[str, int], Path | None] = {}
        self._brightness: dict[str, float] = {}
        self._parts = running_parts()
        self._carry_out: Work[Attempt] = self._served
        for part in self._parts:
            self._carry_out = part.around(self._plan, operator, self._carry_out)
        self._follow_ups: list[Callable[[Trial, Attempt], None]] = []

    def resume(self) -> None:
        setup, writer, plan, run = self.setup, self.writer, self._plan, self.writer.run()
        met = greetings(run, setup.machine.may_change)
        addresses = addresses_of(setup.machine, setup.policies.values(), met)
        self._worker = worker = Worker(
            setup.runner(self.operator, plan.attended, plan),
            self._stack.enter_context(addresses),
            plan.tasks,
            spares(plan),
            plan.blind,
            self._connected,
        )
        self._stack.enter_context(crash.witnessed(writer.folder))
        self._follow_ups += filter(None, (p.follow_up(setup, writer, worker) for p in self._parts))

        # A fault that an earlier invocation left must be cleared before anything moves.
        if run.attempts and (last := run.attempts[-1]).end in LEAVES_A_FAULT:
            worker.runner.rig.fault = f"the last attempt ended with: {last.end.replace('_', ' ')}"
        for event in run.events:
            if isinstance(event.details, RigFaulted) and event.attempts == len(run.attempts):
                worker.runner.rig.fault = event.details.problem

        awaiting = {outcome.trial.id for outcome in run.awaiting()}
        for outcome in run.outcomes():
            if outcome.counted:
                self._judge_and_follow(outcome.trial, outcome.counted, outcome.trial.id in awaiting)
        trials = {trial.id: trial for trial in plan.trials}
        for attempt in writer.run().attempts:
            self._remember(trials[attempt.opening.trial], attempt)
        if writer.run().counts()["pending"] and not run.stopped_early:
            for part in self._parts:
                part.before_trials(setup, plan, worker.runner)
        self._resumed = True

    def arrivals(self, most: int) -> list[Slot]:
        before, self._arrived = self._arrived, True
        return [] if before else [self._slot]

    def open(self, slot: Slot) -> None:
        pass

    def send(self, slot: Slot, job: Job) -> None:
        pass

    def receive(self) -> Answer:
        """The work is done here, where the scheduler would wait for it."""
        if (job := self._slot.job) is None:
            return self._slot, Reply(), None
        return self._slot, *self._carry_out(job)

    def _served(self, job: Job) -> tuple[Reply, Attempt | None]:
        blind, retry = self._plan.blind, self.operator.retry
        reply, attempt = served(self.setup.servers, self._work, blind, job, retry)
        for note in reply.notes:
            self.notify(note)
        return reply, attempt

    def _work(self, job: Job) -> tuple[Reply, Attempt | None]:
        plan, trial = self._plan, job.trial
        recorder = self.writer.recorder(self.setup.machine.video)
        placing = Placing(
            code=recorder.folder.name.partition("-")[2],
            task=plan.tasks[trial.task],
            scene=job.scene,
            instruction=trial.instruction,
            policy=None if plan.blind else trial.policy,
            camera=self._camera,
            ghost=self._ghosts.get((plan.tasks[trial.task].scenes_of, trial.scene)),
            brightness=self._brightness.get(trial.setting),
            retention=plan.marks_retained,
            duties=tuple(line for part in self._parts for line in part.duties(plan, trial)),
        )
        return self._worker.work(job, placing, recorder)

    def enter(self, attempt: Attempt) -> Attempt:
        assert attempt.result
        self.operator.saved = None
        self.writer.keep(attempt)
        if attempt.end == End.RIG_FAULT:
            self.writer.log(RigFaulted(problem=attempt.result.detail))
        return attempt

    def review(self, trial: Trial, attempt: Attempt) -> Attempt:
        first, now = self._brightness.get(trial.setting), attempt.opening.brightness
        seen = self.writer.manifest.host.physical and attempt.end != End.RIG_FAULT
        if seen and first is not None and now is not None and (change := light.drift(first, now)):
            self.notify(f"The light has changed by {change:+.0%} since the start.")
        attempt = self._judge_and_follow(trial, attempt, awaiting=True)
        self._remember(trial, attempt)
        return attempt

    def close(self, discard: bool) -> None:
        self._stack.close()

    def _connected(self, name: str, said: Mapping[str, str]) -> None:
        self.writer.log(Connected(policy=name, server=dict(said)))

    def _judge_and_follow(self, trial: Trial, attempt: Attempt, awaiting: bool) -> Attempt:
        if awaiting and self._plan.attended:
            attempt = judge(self.writer, self.operator, trial, attempt, corrected=self._corrected)
        if self._follow_ups and self.operator.saved:
            # Whether anything follows an attempt tells whose it is, so its verdict is final first.
            review(self.operator, last=False)
            attempt = next(a for a in self.writer.run().attempts if a.number == attempt.number)
        for follow in self._follow_ups:
            follow(trial, attempt)
        return attempt

    def _corrected(self) -> None:
        """The scheduler must start again if its stopping rule has heard the verdict."""
        if self._plan.analysis.stop_early and self._resumed and not self._follow_ups:
            self._arrived = False
            raise Rescored

    def _remember(self, trial: Trial, attempt: Attempt) -> None:
        """The first start of a scene, and of each setting, are what later ones are held to."""
        # A retake may have been for a wrong placement, which must not become the model.
        if self._plan.attended and self._camera and attempt.end != End.RETAKE:
            scene = self._plan.tasks[trial.task].scenes_of, trial.scene
            self._ghosts[scene] = self._ghosts.get(scene) or attempt.start_image(self._camera)
        # Nor must a lamp that was left as it was, which is what a retake would be for.
        if attempt.opening.brightness is not None and not (trial.levels and attempt.void):
            self._brightness.setdefault(trial.setting, attempt.opening.brightness)
