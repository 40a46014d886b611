"""Participants take turns at the console, and correct each failed trial before the next."""

from collections.abc import Callable

from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.programs.keys import Teaching
from robotrial.programs.teaching.corrector import turn
from robotrial.running.part import RunningPart
from robotrial.running.scheduling.worker import Worker
from robotrial.running.setup import Setup
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.writer import Writer
from robotrial.study.plan import Plan, Trial


class Participants(RunningPart):
    def check(self, setup: Setup, plan: Plan) -> None:
        teachings = filter(None, map(Teaching.of, plan.policies.values()))
        by_model = any(each.by == "model" for each in teachings)
        if CorrectionsPlan.of(plan).participants and by_model and not setup.machine.video:
            problem = "a model corrects a trial from its video, so 'video' must stay on"
            raise setup.machine.document.error(("video",), problem)

    def why_one_worker(self, plan: Plan) -> str | None:
        people = CorrectionsPlan.of(plan).participants
        return "participants watch and correct one trial at a time" if people else None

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
