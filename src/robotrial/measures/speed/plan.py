"""Speed may decide a study."""

from robotrial.study.design import Design
from robotrial.study.plan import PlanSettings


class Speed(Design):
    def outcomes(self, plan: PlanSettings) -> dict[str, str]:
        return {"speed": ""}
