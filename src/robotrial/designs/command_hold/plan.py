"""Each arm of a command-hold study is a level."""

from collections.abc import Sequence

from robotrial.designs.command_hold.keys import HoldFile, HoldPlan
from robotrial.designs.paired_requests.keys import PairedFile
from robotrial.documents.document import Document
from robotrial.programs.keys import ProgramEntry
from robotrial.study.design import Design, Level
from robotrial.study.plan import PlanSettings
from robotrial.study.settings import StudyFile
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task

_KEY = ("command_hold",)


class CommandHold(Design):
    def read(self, document: Document, file: StudyFile) -> StudyFile:
        if not (holds := HoldFile.of(file).holds):
            return file
        if len(set(holds)) < len(holds):
            raise document.error(_KEY, "an arm is listed twice")
        if PairedFile.of(file).pairs_requests:
            raise document.error(_KEY, "run 'command_hold' and paired requests as two studies")
        file.refuse_stopping_early(document)
        for name, entry in file.policies.items():
            if ProgramEntry.of(entry).program:
                problem = f"{name} is a program, whose tools time their own commands; leave it out"
                raise document.error(_KEY, problem)
        return file

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        holds = HoldFile.of(study.file).holds
        for task in plan.tasks.values():
            if holds and task.wordings[0].label:
                problem = f"{task.name} has labelled wordings; vary those in another study"
                raise study.document.error(_KEY, problem)
        return HoldPlan(command_hold=holds).into(plan)

    def levels(
        self, plan: PlanSettings, task: Task, scene: int, instruction: str
    ) -> Sequence[Level]:
        holds = HoldPlan.of(plan).command_hold
        return [Level(hold.label, instruction, keys={"hold": hold}) for hold in holds]
