"""Adding a run to those before it. A host, task or policy that is not the same is set apart."""

from itertools import islice

from robotrial.analysis.part import analysis_parts
from robotrial.analysis.pool import GivenRun
from robotrial.analysis.pooling.batches import same_mix
from robotrial.analysis.pooling.imports import Imports
from robotrial.analysis.pooling.rows import Rows, add_rows
from robotrial.analysis.pooling.sameness import HOST, Models, hosts
from robotrial.analysis.pooling.vouching import ON_THEIR_WORD, vouched
from robotrial.store.run import Run
from robotrial.study.amend import differences
from robotrial.study.plan import IMPORTED, Plan
from robotrial.study.tasks.task import Task

_MOST_DIFFERENCES = 3


class Merger:
    def __init__(self, first: Run, sequential: GivenRun | None = None) -> None:
        """With `sequential`, only runs with its mix of tasks are taken."""
        self.models = Models()
        self.tasks: dict[str, Task] = {}
        self.rows: Rows = {}
        self._first, self._sequential = first, sequential
        self._plans: list[Plan] = []
        self._imports = Imports()

    def add(self, number: int, run: Run) -> GivenRun:
        plan, imported = run.plan, run.plan.host.type == IMPORTED
        ours, theirs, hidden = hosts(self._first, run)
        if unlike := _differences(ours, theirs):
            return GivenRun(number, run, False, {}, (f"Its host is not the same ({unlike}).",))
        for part in analysis_parts():
            if note := part.unlike(self._first.plan, plan):
                return GivenRun(number, run, False, {}, (note,))
        if self._sequential and not same_mix(run, self._sequential.run):
            note = (
                f"Its tasks, or their shares of the scenes, are not those of run "
                f"{self._sequential.number}, whose anytime-valid test needs one mix of tasks "
                "throughout. Report on it separately."
            )
            return GivenRun(number, run, False, {}, (note,))
        notes, tasks = [], set()
        if hidden:
            if HOST not in vouched(run).same:
                note = f"Its host has {hidden}. If it is the same host, add --same {HOST}."
                return GivenRun(number, run, False, {}, (note,))
            notes.append(f"Its host has {hidden}. {ON_THEIR_WORD}")
        for name, task in plan.tasks.items():
            known = self.tasks.setdefault(name, task)
            # An imported task's wordings are merely those that its table happened to hold.
            if known == task or (imported and known == _reworded(task, known)):
                tasks.add(name)
            else:
                unlike = _differences(known.model_dump(mode="json"), task.model_dump(mode="json"))
                notes.append(f"Its task {name} is defined otherwise ({unlike}), and is left out.")
        if plan.tasks and not tasks:
            return GivenRun(number, run, False, {}, tuple(notes))
        names = self.models.names(number, run, notes)
        copies = self._imports.copies(number, run, names, notes) if imported else set()
        outcomes = [o for o in run.outcomes() if o.trial.task in tasks and o.trial.id not in copies]
        notes += add_rows(self.rows, number, run, names, outcomes)
        if _method(self._first.plan) != _method(plan):
            notes.append("It planned another alpha, interval or safety profile than the one used.")
        notes += filter(None, (part.overruled(self._plans, plan) for part in analysis_parts()))
        self._plans.append(plan)
        return GivenRun(number, run, True, names, tuple(notes))


def _method(plan: Plan) -> tuple[object, ...]:
    safety = plan.analysis.safety or plan.defaults.safety_version
    return plan.analysis.alpha, plan.analysis.interval, safety


def _reworded(task: Task, like: Task) -> Task:
    return task.model_copy(update={"wordings": like.wordings})


def _differences(ours: object, theirs: object) -> str:
    return "; ".join(islice(differences(ours, theirs, ""), _MOST_DIFFERENCES))
