"""Where speed decides, someone must mark the moment of each success."""

from robotrial.core.errors import InputError
from robotrial.running.part import RunningPart, RunRequest
from robotrial.running.setup import StudySetup
from robotrial.study.plan import Plan, Trial


class Timed(RunningPart):
    def check_run(self, setup: StudySetup, plan: Plan, request: RunRequest) -> None:
        unjudged = [name for name, task in plan.tasks.items() if not task.has_predicates]
        if plan.analysis.outcome == "speed" and unjudged and not plan.attended:
            raise InputError(
                "'outcome: speed' needs the moment of each success, and the host cannot judge "
                f"{unjudged[0]}; add --console web, so that an operator stops each rollout then"
            )

    def duties(self, plan: Plan, trial: Trial) -> list[str]:
        timed = plan.analysis.outcome == "speed"
        return ["Speed decides: stop the rollout the moment it succeeds."] * timed
