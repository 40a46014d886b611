"""Which reward is compared is declared before the first trial."""

from robotrial.measures.reward.keys import RewardAnalysis, RewardAnalysisEntry
from robotrial.study.design import Design
from robotrial.study.plan import PlanSettings
from robotrial.study.study import Study


class Reward(Design):
    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        declared = RewardAnalysis(reward=RewardAnalysisEntry.of(study.file.analysis).reward)
        return plan.model_copy(update={"analysis": declared.into(plan.analysis)})
