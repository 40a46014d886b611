"""Each policy's kind of inference and set latency are frozen with it."""

from collections.abc import Iterator

from robotrial.checkpoints.keys import CheckpointEntry
from robotrial.designs.overlap.keys import OverlapEntry, OverlapPolicy
from robotrial.documents.document import Document
from robotrial.study.design import Design
from robotrial.study.plan import Plan, PlanSettings
from robotrial.study.settings import StudyFile
from robotrial.study.study import Study

MIXED = (
    "Some policies pause for each reply and others do not, so whoever watches the robot may tell "
    "them apart though the names are hidden."
)


def mixed_though_blind(plan: PlanSettings) -> bool:
    overlaps = {bool(OverlapPolicy.of(each).inference) for each in plan.policies.values()}
    return plan.attended and plan.blind and len(overlaps) > 1


class Overlap(Design):
    def read(self, document: Document, file: StudyFile) -> StudyFile:
        for name, entry in file.policies.items():
            if OverlapEntry.of(entry).inference == "rtc" and not CheckpointEntry.of(entry).lerobot:
                problem = "real-time chunking is for 'lerobot' policies; give 'inference: async'"
                raise document.error(("policies", name, "inference"), problem)
            if OverlapEntry.of(entry).inference == "rtc" and CheckpointEntry.of(entry).batch:
                problem = "real-time chunking steers each query by itself; take 'batch' out"
                raise document.error(("policies", name, "batch"), problem)
        return file

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        policies = dict(plan.policies)
        for name in policies.keys() & study.file.policies.keys():
            own = OverlapEntry.of(study.file.policies[name])
            inference = None if own.inference == "blocking" else own.inference
            keys = OverlapPolicy(inference=inference, latency_ms=own.latency_ms or None)
            policies[name] = keys.into(policies[name])
        return plan.model_copy(update={"policies": policies})

    def on_schedule(self, plan: Plan) -> Iterator[str]:
        if mixed_though_blind(plan):
            yield MIXED
