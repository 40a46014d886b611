"""A fixture is run under each of its two requests, under none, and under another fixture's."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from robotrial.core.errors import InputError
from robotrial.designs.paired_requests.donors import MAX_FIXTURE_TASKS, Donors
from robotrial.designs.paired_requests.fixture_file import is_fixture, load_fixtures
from robotrial.designs.paired_requests.fixture_goals import exchanged
from robotrial.designs.paired_requests.keys import (
    CONTROLS,
    REQUESTS,
    Pair,
    PairedAnalysis,
    PairedAnalysisEntry,
    PairedFile,
    PairedPlan,
)
from robotrial.documents.document import Document
from robotrial.measures.retention.keys import RetentionFile
from robotrial.study.design import Design, Level
from robotrial.study.plan import Plan, PlanSettings, Trial
from robotrial.study.settings import StudyFile
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import NativeTask


class PairedRequests(Design):
    _donors: Donors | None = None

    def read(self, document: Document, file: StudyFile) -> StudyFile:
        own = PairedFile.of(file)
        if not own.pairs_requests:
            if own.horizons:
                raise document.error(("horizons",), "'horizons' needs 'design: paired_requests'")
            return file
        if file.max_steps and max(own.horizons, default=0) > file.max_steps:
            raise document.error(("horizons",), "a horizon lies beyond 'max_steps'")
        file.refuse_stopping_early(document)
        return RetentionFile(retention=RetentionFile.of(file).retention is not False).into(file)

    def check_new(self, study: Study) -> None:
        file = study.file
        if "claims" in file.analysis.model_fields_set and not PairedFile.of(file).pairs_requests:
            problem = "'claims' needs 'design: paired_requests'; take it out"
            raise study.document.error(("analysis", "claims"), problem)

    def tasks_in(
        self,
        document: Document,
        name: str,
        natives: Mapping[str, NativeTask],
        earlier: Mapping[str, Task],
    ) -> list[Task]:
        if not is_fixture(document):
            return []
        found = load_fixtures(document, name, natives)
        if not natives and any(task.scenes_of == name for task in _fixtures(earlier).values()):
            raise InputError(f"the fixture {name!r} is listed twice")
        return found

    def adapted(self, study: Study, task: Task, native: NativeTask | None) -> Task:
        horizons = PairedFile.of(study.file).horizons
        if horizons and Pair.of(task):
            return task.model_copy(update={"max_steps": max(horizons)})
        return task

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        own, fixtures = PairedFile.of(study.file), _fixtures(plan.tasks)
        error = study.document.error
        if fixtures and not own.pairs_requests:
            problem = f"{next(iter(fixtures))} has two goals; add 'design: paired_requests'"
            raise error(("tasks",), problem)
        if own.pairs_requests and not fixtures:
            problem = (
                "paired requests need a fixture with two goals under 'tasks', such as 'choice'"
            )
            raise error(("design",), problem)
        if len(fixtures) == study.file.scenes == 1:
            problem = "a shuffled request comes from another fixture, so two scenes at least"
            raise error(("scenes",), problem)
        analysis = PairedAnalysis(
            horizons=tuple(sorted(set(own.horizons))),
            claims=tuple(dict.fromkeys(PairedAnalysisEntry.of(study.file.analysis).claims)),
        ).into(plan.analysis)
        return PairedPlan(design=own.design).into(plan).model_copy(update={"analysis": analysis})

    def laid_out(self, task: Task, scene: int) -> Task:
        pair = Pair.of(task)
        return exchanged(task, pair.alternate) if pair and pair.alternate and scene % 2 else task

    def levels(
        self, plan: PlanSettings, task: Task, scene: int, instruction: str
    ) -> Sequence[Level]:
        if not Pair.of(task):
            return ()
        self._donors = self._donors or Donors(_fixtures(plan.tasks), plan.seed)
        donor, text = self._donors.of(task.name, scene)
        requests = [Level(name, w.text) for name, w in zip(REQUESTS, task.wordings, strict=True)]
        blank, shuffled = CONTROLS
        return [*requests, Level(blank, ""), Level(shuffled, text, keys={"donor": donor})]

    def problems(self, plan: Plan) -> Iterator[str]:
        fixtures = _fixtures(plan.tasks)
        horizon = max(PairedAnalysis.of(plan.analysis).horizons, default=0)
        if len(fixtures) > MAX_FIXTURE_TASKS:
            yield f"it holds more than {MAX_FIXTURE_TASKS:,} pairs of requests"
        for task in fixtures.values():
            if len(task.wordings) != len(REQUESTS):
                yield f"{task.name} does not have two requests"
            if task.max_steps < horizon:
                yield f"the horizon {horizon} lies beyond the step limit of {task.name}"

    def unit(self, plan: Plan) -> tuple[str, Callable[[Trial], Hashable]] | None:
        if not _fixtures(plan.tasks):
            return None
        return "scene", lambda trial: (plan.tasks[trial.task].scenes_of, trial.scene)

    def on_power(self, plan: Plan) -> Iterator[str]:
        """A policy that always attains one of the goals is the hardest case. Its swap contrast is
        then the difference between the rates of goal A under the two requests."""
        if not (fixtures := _fixtures(plan.tasks)):
            return
        from robotrial.statistics import Assumptions, detectable_difference

        scenes = {(fixtures[s.task].scenes_of, s.index) for s in plan.scenes if s.task in fixtures}
        family = len(plan.policies) * len(PairedAnalysis.of(plan.analysis).claims)
        assumed = Assumptions(None, len(plan.seeds), max(1, family), alpha=plan.analysis.alpha)
        basis = f"on {len(scenes):,} distinct scene(s), among {family} primary test(s)"
        if (least := detectable_difference(assumed, len(scenes))) is None:
            yield f"No swap contrast would be detected with a chance of 80%, {basis}."
        else:
            size = f"{100 * least:.0f} points"
            yield f"It detects a swap contrast of {size}, 80% of the time, {basis}."
        yield "What follows is for success between policies."


def _fixtures(tasks: Mapping[str, Task]) -> dict[str, Task]:
    return {name: task for name, task in tasks.items() if Pair.of(task)}
