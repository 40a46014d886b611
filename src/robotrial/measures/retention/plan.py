"""Retention needs a host that goes on after a success, and it changes what a trial is."""

from robotrial.measures.retention.keys import RetentionFile, RetentionPlan
from robotrial.study.design import Design
from robotrial.study.plan import PlanSettings
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import NativeTask


class Retention(Design):
    def adapted(self, study: Study, task: Task, native: NativeTask | None) -> Task:
        ends_itself = native and (native.episodic or not native.stop_at_success)
        if ends_itself and RetentionFile.of(study.file).retention:
            raise study.document.error(
                ("retention" if ("retention",) in study.document.lines else "design",),
                f"{task.name} ends its own episodes, so the arm cannot be held after a success",
            )
        return task

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        return RetentionPlan(retention=bool(RetentionFile.of(study.file).retention)).into(plan)

    def in_ids(self, plan: PlanSettings) -> tuple[object, ...]:
        return (RetentionPlan.of(plan).retention,)
