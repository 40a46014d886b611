"""Participants take turns at the console, and correct each failed trial before the next."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.programs.keys import Teaching
from robotrial.programs.teaching.corrector import turn
from robotrial.running.operator import Operator
from robotrial.running.part import RunningPart, RunRequest
from robotrial.running.scheduling.worker import Worker
from robotrial.running.setup import Setup, StudySetup
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.writer import Writer
from robotrial.study.plan import Plan, Trial


class Participants(RunningPart):
    def why_one_worker(self, plan: Plan) -> str | None:
        people = CorrectionsPlan.of(plan).participants
        return "participants watch and correct one trial at a time" if people else None

    def before_freezing(
        self,
        setup: StudySetup,
        plan: Plan,
        request: RunRequest,
        operator: Callable[[], AbstractContextManager[Operator]],
    ) -> StudySetup:
        by_model = any(
            (t := Teaching.of(each)) and t.by == "model" for each in plan.policies.values()
        )
        if CorrectionsPlan.of(plan).participants and by_model and not setup.machine.video:
            problem = "a model corrects a trial from its video, so 'video' must stay on"
            raise setup.machine.document.error(("video",), problem)
        return setup

    def follow_up(
        self, setup: Setup, writer: Writer, worker: Worker
    ) -> Callable[[Trial, Attempt], None] | None:
        if not CorrectionsPlan.of(writer.manifest.plan).participants:
            return None
        from robotrial.designs.corrections.rounds import FollowUps

        return FollowUps(setup, writer, worker).follow

    def duties(self, plan: Plan, trial: Trial) -> list[str]:
        participant = CorrectionsPlan.of(plan).participant(trial)
        return [turn(participant)] if participant else []
