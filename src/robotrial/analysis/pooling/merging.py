"""Adding a run to those before it. A host, task or policy that is not the same is set apart."""

from collections import Counter, defaultdict
from itertools import count, islice

from robotrial.analysis.part import analysis_parts
from robotrial.analysis.pool import Row, Source
from robotrial.analysis.pooling.batches import same_mix
from robotrial.analysis.pooling.duplicates import imported_again, is_replay
from robotrial.analysis.pooling.sameness import HOST, Model, hosts
from robotrial.analysis.pooling.vouching import vouched
from robotrial.analysis.voids import charged_voids
from robotrial.core.errors import InputError
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.greetings import greetings
from robotrial.store.run import Outcome, Run, was_conducted
from robotrial.study.amend import differences
from robotrial.study.plan import IMPORTED, Plan, PlannedPolicy, PlannedScene
from robotrial.study.tasks.task import Task

_MOST_DIFFERENCES = 3
_VOUCHED = "It is pooled all the same, on the word of whoever made this report."


class Merger:
    def __init__(self, first: Run, sequential: Source | None = None) -> None:
        """With `sequential`, only runs with its mix of tasks are taken."""
        self.policies: dict[str, PlannedPolicy] = {}
        self.tasks: dict[str, Task] = {}
        self.rows: dict[tuple[str, str, int], Row] = {}
        """By policy, trial, and how many other rollouts of that trial count before it."""
        self._first = first
        self._sequential = sequential
        self._plans: list[Plan] = []
        self._models: dict[str, list[Model]] = {}
        """Under each name in the pool, from each run that has it."""
        self._imports: dict[int, tuple[Run, dict[str, str]]] = {}

    def add(self, number: int, run: Run) -> Source:
        plan, imported = run.plan, run.plan.host.type == IMPORTED
        if unlike := _differences(_host(self._first, run), _host(run, self._first)):
            return Source(number, run, False, {}, (f"Its host is not the same ({unlike}).",))
        for part in analysis_parts():
            if note := part.unlike(self._first.plan, plan):
                return Source(number, run, False, {}, (note,))
        if self._sequential and not same_mix(run, self._sequential.run):
            note = (
                f"Its tasks, or their shares of the scenes, are not those of run "
                f"{self._sequential.number}, whose anytime-valid test needs one mix of tasks "
                "throughout. Report on it separately."
            )
            return Source(number, run, False, {}, (note,))
        notes, tasks = [], set()
        if hidden := hosts(self._first, run)[2]:
            if HOST not in vouched(run).same:
                note = f"Its host has {hidden}. If it is the same host, add --same {HOST}."
                return Source(number, run, False, {}, (note,))
            notes.append(f"Its host has {hidden}. {_VOUCHED}")
        for name, task in plan.tasks.items():
            known = self.tasks.setdefault(name, task)
            # An imported task's wordings are merely those that its table happened to hold.
            if known == task or (imported and known == _reworded(task, known)):
                tasks.add(name)
            else:
                unlike = _differences(known.model_dump(mode="json"), task.model_dump(mode="json"))
                notes.append(f"Its task {name} is defined otherwise ({unlike}), and is left out.")
        if plan.tasks and not tasks:
            return Source(number, run, False, {}, tuple(notes))
        met = greetings(run)
        names = {
            name: self._name(number, Model(run, name, met[name]), notes) for name in plan.policies
        }
        copies = self._find_copies(number, run, names, notes) if imported else set()
        outcomes = [o for o in run.outcomes() if o.trial.task in tasks and o.trial.id not in copies]
        held = self._add_rows(number, run, names, outcomes)
        if held["once"]:
            notes.append(
                f"An earlier run also holds {held['once']} of its trials, with the same actions "
                "or no result in one of the two. Each counts once, by its first attempt that is "
                "not void."
            )
        if held["again"] and not imported:
            notes.append(
                f"It repeats {held['again']} trials of an earlier run. Both rollouts count, as "
                "repeats of one scene. If the model was another, give it another name."
            )
        if _method(self._first.plan) != _method(plan):
            notes.append("It planned another alpha, interval or safety profile than the one used.")
        notes += filter(None, (part.overruled(self._plans, plan) for part in analysis_parts()))
        self._plans.append(plan)
        return Source(number, run, True, names, tuple(notes))

    def _find_copies(
        self, number: int, run: Run, names: dict[str, str], notes: list[str]
    ) -> set[str]:
        """The trials of an import that an earlier one holds too."""
        copies: set[str] = set()
        for other, (earlier, its_names) in self._imports.items():
            shared = [name for name in names if its_names.get(name) == names[name]]
            found, word = imported_again(earlier, run, shared), vouched(run)
            same, doubtful = found.same, len(found.doubtful)
            if doubtful and not (word.distinct or (word.copies and not found.corrected)):
                if_same = "report on the corrected one alone" if found.corrected else "add --copies"
                raise InputError(
                    f"{doubtful:,} results of run {number} ({run.plan.name}) match those of run "
                    f"{other} ({earlier.plan.name}), and nothing shows whether they are the same "
                    f"rollouts. If they are, as in a sheet that has grown, {if_same}. If they are "
                    "not, add --distinct, or import both again with a column that tells them "
                    "apart, such as date"
                )
            if doubtful:
                notes.append(
                    f"{doubtful:,} of its results match those of run {other}. They count "
                    f"{'once' if word.copies else 'as other rollouts'}, on the word of whoever "
                    "made this report."
                )
                copies |= found.doubtful if word.copies else set()
            if same - copies:
                notes.append(
                    f"{len(same - copies):,} of its rollouts are those of run {other}, by their "
                    "times, videos or codes, and count once."
                )
            copies |= same
        self._imports[number] = run, names
        return copies

    def _name(self, number: int, model: Model, notes: list[str]) -> str:
        """Its name in the pool: that of the same model in an earlier run, if there is one."""
        name, apart = model.name, ""
        for known, models in self._models.items():
            if models[0].name != name:
                continue
            plainly = next(filter(None, map(model.plainly_unlike, models)), None)
            maybe = next(filter(None, map(model.maybe_unlike, models)), None)
            if not plainly and (not maybe or name in vouched(model.run).same):
                if maybe:
                    notes.append(f"Its policy {name} has {maybe}. {_VOUCHED}")
                models.append(model)
                return known
            remedy = "" if plainly else f" If it is the same model, add --same {name}."
            apart = (
                apart
                or f"Its policy {name} has {plainly or maybe}, and is kept apart as \0.{remedy}"
            )
        new = name
        while new in self.policies:
            new += f" (run {number})"
        if new != name:
            notes.append((apart or f"Its policy {name} is kept apart as \0.").replace("\0", new))
        self._models[new], self.policies[new] = [model], model.run.plan.policies[name]
        return new

    def _replayed(self, run: Run, names: dict[str, str], outcomes: list[Outcome]) -> set[str]:
        """The policies whose trials in earlier runs this one only plays again."""
        pairs: dict[str, list[tuple[Attempt, Attempt]]] = defaultdict(list)
        for outcome in outcomes if was_conducted(run.plan) else ():
            earlier = self.rows.get((names[outcome.trial.policy], outcome.trial.id, 0))
            if earlier and earlier.counted and outcome.counted:
                pairs[outcome.trial.policy].append((earlier.counted, outcome.counted))
        return {name for name, each in pairs.items() if is_replay(run, each)}

    def _add_rows(
        self, number: int, run: Run, names: dict[str, str], outcomes: list[Outcome]
    ) -> Counter[str]:
        """Returns how many of the trials were already there: to count `once`, or `again`."""
        scenes, replayed = _known_scenes(run), self._replayed(run, names, outcomes)
        stopped, held = run.stopped_early, Counter[str]()
        for outcome in outcomes:
            trial, home = outcome.trial, number
            key = names[trial.policy], trial.id, 0
            first = self.rows.get(key)
            if first and first.counted and outcome.counted and trial.policy not in replayed:
                key = next(each for n in count(1) if (each := (*key[:2], n)) not in self.rows)
                held["again"] += 1
            charged = charged_voids(outcome.attempts, run.plan)
            if earlier := self.rows.get(key):
                held["once"] += 1
                home = earlier.run if earlier.counted or not outcome.counted else number
                outcome = Outcome(trial, earlier.attempts + outcome.attempts)
                charged = earlier.charged + (() if earlier.counted else charged)
            scene = scenes.get((trial.task, trial.scene))
            status, task = outcome.status, self.tasks[trial.task]
            scene_key = key_of(scene) if scene else None
            self.rows[key] = Row(
                trial=trial,
                policy=key[0],
                scene=scene_key,
                scene_label=(scene.label or str(scene.index)) if scene else "",
                run=home,
                attempts=outcome.attempts,
                counted=outcome.counted,
                marks=outcome.marks,
                status=status,
                spared=status == "pending" and stopped and (not earlier or earlier.spared),
                stratum=trial.task,
                unit=scene_key,
                rivals=task.rivals,
                plan=run.plan,
                charged=charged,
            )
        return held


def _method(plan: Plan) -> tuple[object, ...]:
    safety = plan.analysis.safety or plan.defaults.safety_version
    return plan.analysis.alpha, plan.analysis.interval, safety


def _reworded(task: Task, like: Task) -> Task:
    return task.model_copy(update={"wordings": like.wordings})


def _known_scenes(run: Run) -> dict[tuple[str, int], PlannedScene]:
    """An import makes up a scene, without a label, for each rollout that names none."""
    plan = run.plan
    some_named = plan.host.type == IMPORTED and any(scene.label for scene in plan.scenes)
    known = (scene for scene in plan.scenes if plan.paired and (scene.label or not some_named))
    return {(scene.task, scene.index): scene for scene in known}


def key_of(scene: PlannedScene) -> str:
    return f"{scene.label or scene.index}:{scene.seed}"


def _host(run: Run, beside: Run) -> dict[str, object]:
    facts = run.manifest.host.as_stored_by(beside.manifest.host)
    return hosts(run, beside)[0].model_dump(mode="json") | facts.model_dump(mode="json")


def _differences(ours: object, theirs: object) -> str:
    return "; ".join(islice(differences(ours, theirs, ""), _MOST_DIFFERENCES))
