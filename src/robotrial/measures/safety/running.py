"""The plan holds the study's own safety profile, checked against what the host offers."""

from robotrial.running.part import RunningPart
from robotrial.running.setup import StudySetup
from robotrial.study.plan import Plan


class OwnProfile(RunningPart):
    def complete(self, setup: StudySetup, plan: Plan) -> Plan:
        study, offer = setup.study, setup.offer
        if (path := study.file.analysis.safety) is None:
            return plan
        from robotrial.measures.safety.applicability import check_names
        from robotrial.measures.safety.loading import load_profile

        with study.document.at("analysis", "safety"):
            version = plan.defaults.safety_version
            profile = load_profile(path, study.document.folder, offer.torque_limit_nm, version)
            tags = [tag for task in plan.tasks.values() for tag in task.tags]
            check_names(profile, offer.signals, tags, offer.state)
        analysis = plan.analysis.model_copy(update={"safety": profile.model_dump(mode="json")})
        return plan.model_copy(update={"analysis": analysis})
