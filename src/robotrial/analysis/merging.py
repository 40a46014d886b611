"""Adding a run to those before it. A host, task or policy that is not the same is set apart."""

from itertools import islice

from robotrial.analysis.batches import same_mix
from robotrial.analysis.overlap import ADVICE, overlap_of_runs
from robotrial.analysis.participants import rollouts_of, unlike_design
from robotrial.analysis.pool import Row, Source
from robotrial.analysis.voids import charged_voids
from robotrial.store.corrected import read_corrected
from robotrial.store.run import Outcome, Run
from robotrial.study.amend import differences
from robotrial.study.plan import IMPORTED, Analysis, Plan, PlannedPolicy, PlannedScene
from robotrial.study.task import Task

_MOST_DIFFERENCES = 3


class Merger:
    def __init__(self, first: Run, sequential: Source | None = None) -> None:
        """With `sequential`, only runs with its mix of tasks are taken."""
        self.policies: dict[str, PlannedPolicy] = {}
        self.tasks: dict[str, Task] = {}
        self.rows: dict[tuple[str, str], Row] = {}
        self._first = first
        self._sequential = sequential
        self._code: dict[str, str] = {}
        """The hash of each policy's own source, where a run recorded it."""
        self._paired: Analysis | None = None
        self._names: dict[str, list[str]] = {}
        self._imports: dict[int, Run] = {}
        self._copies: set[str] = set()

    def add(self, number: int, run: Run) -> Source:
        plan, imported = run.plan, run.plan.host.type == IMPORTED
        if unlike := _differences(_host(self._first, run), _host(run, self._first)):
            return Source(number, run, False, {}, (f"Its host is not the same ({unlike}).",))
        if note := unlike_design(self._first.plan, plan):
            return Source(number, run, False, {}, (note,))
        if self._sequential and not same_mix(run, self._sequential.run):
            note = (
                f"Its tasks, or their shares of the scenes, are not those of run "
                f"{self._sequential.number}, whose anytime-valid test needs one mix of tasks "
                "throughout. Report on it separately."
            )
            return Source(number, run, False, {}, (note,))
        notes, tasks = [], set()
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
        names = {name: self._name(number, name, run) for name in plan.policies}
        notes += [
            f"Its policy {name} has {_unlike(self.policies[name], plan.policies[name])}, "
            f"and is kept apart as {new}."
            for name, new in names.items()
            if new != name
        ]
        if imported:
            notes += self._find_copies(number, run)
        if repeated := self._add_rows(number, run, names, tasks):
            notes.append(
                f"An earlier run also holds {repeated} of its trials. Each counts once, "
                "by its first attempt that is not void."
            )
        theirs = plan.analysis
        if _method(self._first.plan) != _method(plan):
            notes.append("It planned another alpha, interval or safety profile than the one used.")
        if plan.design == "paired_requests":
            self._paired = first = self._paired or theirs
            if (first.horizons, first.claims) != (theirs.horizons, theirs.claims):
                notes.append("It declared other horizons or claims than those used.")
        return Source(number, run, True, names, tuple(notes))

    def _find_copies(self, number: int, run: Run) -> list[str]:
        """A sheet that has grown is imported under new ids, so only its results show the copy."""
        notes = []
        for other, earlier in self._imports.items():
            found = overlap_of_runs(earlier, run)
            self._copies.update(found.same)
            if found.same:
                notes.append(
                    f"{len(found.same)} of its results repeat those of run {other}, row for row, "
                    f"and count once. {ADVICE}."
                )
            if found.suspect:
                notes.append(
                    f"{found.suspect} of its results match those of run {other}, row for row. Both "
                    "are counted; if one is a copy, report without it."
                )
        self._imports[number] = run
        return notes

    def _name(self, number: int, name: str, run: Run) -> str:
        policy, facts = run.plan.policies[name], run.manifest.policies.get(name)
        code = facts.source_sha256 if facts else None
        known = self._names.setdefault(name, [])
        for each in known:
            if self.policies[each] == policy and (
                not code or self._code.setdefault(each, code) == code
            ):
                return each
        new = name
        while new in self.policies:
            new += f" (run {number})"
        known.append(new)
        self.policies[new] = policy
        if code:
            self._code[new] = code
        return new

    def _add_rows(self, number: int, run: Run, names: dict[str, str], tasks: set[str]) -> int:
        """Returns how many of the trials were already there."""
        scenes = _known_scenes(run)
        stopped, repeated, follow_ups = run.stopped_early, 0, read_corrected(run)
        for outcome in run.outcomes():
            trial = outcome.trial
            if trial.task not in tasks or trial.id in self._copies:
                continue
            key, home = (names[trial.policy], trial.id), number
            participant, follow_up = run.plan.participant(trial), follow_ups.get(trial.id)
            charged = charged_voids(outcome.attempts, run.plan)
            if earlier := self.rows.get(key):
                repeated += 1
                home = earlier.run if earlier.counted or not outcome.counted else number
                outcome = Outcome(trial, earlier.attempts + outcome.attempts)
                charged = earlier.charged + (() if earlier.counted else charged)
                if home != number:
                    participant, follow_up = earlier.participant, earlier.follow_up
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
                rivals=task.goals if task.pair else (),
                retention=run.plan.retention,
                programmed=self.policies[key[0]].kind == "program",
                participant=participant,
                follow_up=follow_up,
                corrected=rollouts_of(follow_up) if follow_up else (),
                charged=charged,
            )
        return repeated


def _method(plan: Plan) -> tuple[object, ...]:
    safety = plan.analysis.safety or plan.defaults.safety_version
    return plan.analysis.alpha, plan.analysis.interval, safety


def _unlike(ours: PlannedPolicy, theirs: PlannedPolicy) -> str:
    if ours.kind == theirs.kind == "program" and (
        ours.settings.get("model") != theirs.settings.get("model")
    ):
        return "another model"
    if ours.teaching and theirs.teaching and ours.teaching != theirs.teaching:
        same = ours.teaching.sha256 == theirs.teaching.sha256
        return "another record of practice" if same else "another library"
    return "other settings or code"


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
    return run.plan.host.model_dump(mode="json") | facts.model_dump(mode="json")


def _differences(ours: object, theirs: object) -> str:
    return "; ".join(islice(differences(ours, theirs, ""), _MOST_DIFFERENCES))
