"""Which reward is compared is declared before the first trial."""

from robotrial.measures.reward.keys import RewardAnalysis, RewardAnalysisEntry
from robotrial.study.design import Design
from robotrial.study.plan import Plan, PlanSettings
from robotrial.study.study import Study

_UNBOUNDED = (
    "a test that may stop early holds only on a range that is known beforehand; "
    "add 'reward_range: [lowest, highest]'"
)


class Reward(Design):
    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        entry = RewardAnalysisEntry.of(study.file.analysis)
        declared = RewardAnalysis(reward=entry.reward, reward_range=entry.reward_range)
        return plan.model_copy(update={"analysis": declared.into(plan.analysis)})

    def outcomes(self, plan: PlanSettings) -> dict[str, str]:
        bounded = RewardAnalysis.of(plan.analysis).reward_range
        return {"reward": _UNBOUNDED if plan.analysis.stop_early and not bounded else ""}

    def lacks_range(self, plan: Plan) -> bool:
        analysis = plan.analysis
        return analysis.outcome == "reward" and not RewardAnalysis.of(analysis).reward_range
