"""The key that has the robot kept still after a success, to see whether the success lasts."""

from robotrial.study.keys import PlanKeys, StudyKeys

RETENTION_STEPS = 10


class RetentionFile(StudyKeys):
    retention: bool | None = None
    """Whether to keep the arm still after a success, and record whether the goals still hold. By
    default it is off, unless the design is `paired_requests`."""


class RetentionPlan(PlanKeys):
    retention: bool = False

    @property
    def marks_retained(self) -> bool:
        return self.retention
