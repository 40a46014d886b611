"""The key that has the robot kept still after a success, to see whether the success lasts."""

from robotrial.study.keys import PlanKeys, StudyKeys

RETENTION_STEPS = 10


class RetentionFile(StudyKeys):
    retention: bool | None = None
    """Left out, it is off unless the study's design turns it on."""


class RetentionPlan(PlanKeys):
    retention: bool = False
