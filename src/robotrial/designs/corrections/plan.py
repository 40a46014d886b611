"""In a study of corrections, participants take the scenes in turn and correct every agent."""

import re
from collections.abc import Callable, Hashable

from robotrial.designs.command_hold.keys import HoldFile
from robotrial.designs.corrections.keys import CorrectionsDefaults, CorrectionsFile, CorrectionsPlan
from robotrial.designs.paired_requests.keys import PairedFile
from robotrial.documents.document import Document
from robotrial.programs.keys import ProgramEntry
from robotrial.study.design import Design
from robotrial.study.plan import Defaults, Plan, PlanSettings, Trial
from robotrial.study.settings import StudyFile
from robotrial.study.study import Study

_KEY = "participants"
_CODE = re.compile(r"[A-Z]|[A-Za-z]*[ _-]?\d{1,4}")


class Corrections(Design):
    public = (_KEY,)

    def read(self, document: Document, file: StudyFile) -> StudyFile:
        """Unless an agent says otherwise, participants correct it, and it has no practice."""
        names, given = CorrectionsFile.of(file).participants, file.model_fields_set
        if not (count := len(names)):
            if "max_corrections" in given:
                raise document.error(("max_corrections",), "'max_corrections' needs 'participants'")
            return file
        if len({name.casefold() for name in names}) < count:
            raise document.error((_KEY,), "a participant is listed twice")
        agents = {
            name: entry.model_copy(
                update={
                    "corrections": own.corrections or "operator",
                    "practice": own.practice or 0,
                }
            )
            for name, entry in file.policies.items()
            if (own := ProgramEntry.of(entry)).program == "agent"
        }
        if not agents:
            raise document.error((_KEY,), "participants need a 'program: agent' to correct")
        scenes = file.scenes if "scenes" in given else count
        if scenes % count:
            problem = f"{count} participants take the scenes in turn, so give a multiple of {count}"
            raise document.error(("scenes",), problem)
        others = PairedFile.of(file).pairs_requests or HoldFile.of(file).holds
        if others or file.analysis.stop_early:
            problem = "'participants' go with no other 'design', 'command_hold' or 'stop_early'"
            raise document.error((_KEY,), problem)
        return file.model_copy(update={"scenes": scenes, "policies": file.policies | agents})

    def check_new(self, study: Study) -> None:
        """Nothing can take a name out of a run's evidence afterwards."""
        for name in CorrectionsFile.of(study.file).participants:
            if not _CODE.fullmatch(name) and _KEY not in study.file.public:
                raise study.document.error(
                    (_KEY,),
                    f"{name!r} may be a person's name, and would be published with their results. "
                    f"Give codes such as P1, or add 'public: [{_KEY}]' if they have agreed",
                )

    def defaults(self, study: Study, defaults: Defaults) -> Defaults:
        return CorrectionsDefaults(blind_participants=True).into(defaults)

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        file, own = study.file, CorrectionsFile.of(study.file)
        if not own.participants:
            return plan
        by_people = any(
            ProgramEntry.of(each).corrections == "operator" for each in file.policies.values()
        )
        if file.blind and by_people and CorrectionsDefaults.of(plan.defaults).blind_participants:
            plan = plan.model_copy(update={"blind": True})
        keys = CorrectionsPlan(participants=own.participants, max_corrections=own.max_corrections)
        return keys.into(plan)

    def unit(self, plan: Plan) -> tuple[str, Callable[[Trial], Hashable]] | None:
        own = CorrectionsPlan.of(plan)
        return ("participant", own.participant) if own.participants else None

    def needs_people(self, plan: Plan) -> bool:
        return bool(CorrectionsPlan.of(plan).participants)
