"""A declared measure is checked before the first trial, and frozen by name."""

import math
import sys

from robotrial.core.registry import MEASURES
from robotrial.measures.declared.keys import DeclaredAnalysis, DeclaredEntry
from robotrial.measures.declared.loading import bounds, declared, load
from robotrial.study.design import Design
from robotrial.study.plan import Plan, PlanSettings
from robotrial.study.study import Study


class DeclaredMeasures(Design):
    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        if not (words := DeclaredEntry.of(study.file.analysis).measures):
            return plan
        # Here, since other studies are planned without the libraries of analysis.
        from robotrial.measures.declared.columns import names_in_use

        if str(study.document.folder) not in sys.path:
            sys.path.append(str(study.document.folder))
        taken, references = names_in_use(plan), []
        for index, word in enumerate(words):
            with study.document.at("analysis", "measures", index):
                references.append(MEASURES.name(word))
                taken.add(load(word, taken).name)
        frozen = DeclaredAnalysis(measures=tuple(references))
        return plan.model_copy(update={"analysis": frozen.into(plan.analysis)})

    def outcomes(self, plan: PlanSettings) -> dict[str, str]:
        # An audit replays each stop, and runs none of a study's own code.
        reason = "a measure of your own cannot stop a study early" * plan.analysis.stop_early
        return {load(word, ()).name: reason for word in declared(plan)}

    def lacks_range(self, plan: Plan) -> bool:
        measures = (load(word, ()) for word in declared(plan))
        deciding = (each for each in measures if each.name == plan.analysis.outcome)
        return any(math.isinf(end) for each in deciding for end in bounds(each))
