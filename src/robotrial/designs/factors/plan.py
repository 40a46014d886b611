"""Each change is a level. The plain trial has none, and so is that of a study without factors."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from robotrial.core.names import pick
from robotrial.designs.corrections.keys import CorrectionsFile
from robotrial.designs.factors.keys import (
    WORDINGS,
    Change,
    FactorsFile,
    FactorsPlan,
    PlannedFactor,
    label,
)
from robotrial.documents.document import Document
from robotrial.study.design import Design, Level
from robotrial.study.plan import Plan, PlanSettings
from robotrial.study.settings import StudyFile
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task

MAX_CHANGES = 400
_KEY = ("factors",)


def changes(own: FactorsPlan, reworded: bool = False) -> list[Change]:
    """The plain one is first. `reworded` is for any labelled wording but a task's first."""
    crossed = [
        [(), *(((name, level),) for level in factor.levels[1:])]
        for name, factor in own.factors.items()
        if name in own.cross and (WORDINGS in own.cross or not reworded)
    ]
    together: list[Change] = [sum(each, ()) for each in product(*crossed)]
    alone: list[Change] = [
        ((name, level),)
        for name, factor in own.factors.items()
        for level in factor.levels[1:]
        if not reworded
    ]
    return list(dict.fromkeys([(), *alone, *together]))


def frozen(file: StudyFile) -> FactorsPlan:
    own = FactorsFile.of(file)
    factors = {name: PlannedFactor(levels=levels) for name, levels in own.factors.items()}
    return FactorsPlan(factors=factors, cross=own.cross)


class Factors(Design):
    def read(self, document: Document, file: StudyFile) -> StudyFile:
        own = FactorsFile.of(file)
        if not own.factors:
            if own.cross:
                raise document.error(("cross",), "'cross' needs 'factors'")
            return file
        if file.analysis.stop_early:
            raise document.error(
                ("analysis",),
                "'stop_early' and 'goal' stop a policy by how it compares with the others, which "
                "would cut its factors' tests short; choose the policies first, in another study",
            )
        if CorrectionsFile.of(file).participants:
            raise document.error(_KEY, "run 'factors' and 'participants' as two studies")
        with document.at("cross"):
            named = {pick(word, [*own.factors, WORDINGS], "factor") for word in own.cross}
        if len(named) == 1:
            problem = f"'cross' needs two names or more, from {', '.join([*own.factors, WORDINGS])}"
            raise document.error(("cross",), problem)
        count = math.prod(len(levels) for name, levels in own.factors.items() if name in named)
        if count > MAX_CHANGES:
            problem = f"this makes {count:,} combinations, and the limit is {MAX_CHANGES}"
            raise document.error(("cross",), f"{problem}; cross fewer factors")
        return file.model_copy(update={"cross": tuple(sorted(named))})

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        own, tasks = frozen(study.file), plan.tasks.values()
        if own.factors and any(task.rivals for task in tasks):
            raise study.document.error(_KEY, "run 'factors' and paired requests as two studies")
        if WORDINGS in own.cross and not any(task.wordings[0].label for task in tasks):
            problem = f"no task has labelled wordings to cross; take {WORDINGS!r} out"
            raise study.document.error(("cross",), problem)
        return own.into(plan)

    def levels(
        self, plan: PlanSettings, task: Task, scene: int, instruction: str
    ) -> Sequence[Level]:
        if not (own := FactorsPlan.of(plan)).factors:
            return ()
        reworded = bool(task.wordings[0].label) and instruction != task.wordings[0].text
        return [
            Level(label(each), instruction, dict(each), {"aside": True} if each else {})
            for each in changes(own, reworded)
        ]

    def on_schedule(self, plan: Plan) -> Iterator[str]:
        if not (own := FactorsPlan.of(plan)).factors:
            return
        for name, factor in own.factors.items():
            plain, *others = map(str, factor.levels)
            yield f"Factor {name} ({factor.meaning}): {plain} is plain, against {', '.join(others)}"
        changed = sum(trial.aside for trial in plan.trials)
        how = f"with {' and '.join(own.cross)} crossed" if own.cross else "one at a time"
        yield (
            f"Factors change {how}, which adds {changed:,} trials to the "
            f"{len(plan.trials) - changed:,} plain ones."
        )
        if names := own.of_kind("operator"):
            settings = [(), *(own.change(trial.levels, "operator") for trial in plan.trials)]
            count = sum(before != after for before, after in pairwise(settings))
            yield f"The operator is asked {count:,} time(s) to change {' or '.join(names)}."

    def on_power(self, plan: Plan) -> Iterator[str]:
        if not (own := FactorsPlan.of(plan)).factors:
            return
        from robotrial.statistics import Assumptions, detectable_difference

        tests = len(plan.policies) * (len(changes(own)) - 1)
        assumed = Assumptions(repeats=len(plan.seeds), comparisons=tests, alpha=plan.analysis.alpha)
        least = detectable_difference(assumed, len(plan.scenes))
        family = f"80% of the time, for rates near 50% and over {tests:,} test(s)"
        yield (
            f"Factors: the study is too small to detect what any level costs a policy {family}."
            if least is None
            else f"Factors: it detects a level that costs a policy {100 * least:.0f} points of "
            f"{plan.analysis.outcome}, {family}."
        )
        if plan.pairs():
            yield (
                "To show that one policy loses that much more than another takes about twice the"
                " scenes. What follows is for comparing policies, on their plain trials."
            )
