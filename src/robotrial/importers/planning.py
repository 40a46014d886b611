"""The plan that imported rollouts amount to: their policies, tasks, scenes and trials."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from robotrial.core.errors import InputError
from robotrial.importers.cells import folded, worded
from robotrial.importers.table import ImportedRollout, Options, SceneName, Table
from robotrial.store.records import VOIDS, End
from robotrial.study.plan import (
    IMPORTED,
    STANDARD,
    Plan,
    PlannedHost,
    PlannedPolicy,
    PlannedScene,
    Trial,
    derive_seed,
    digest,
)
from robotrial.study.settings import MAX_POLICIES
from robotrial.study.tasks.task import Task, Wording

_MOST_VOIDS = 10
"""Of one trial. Any further ones change no rate."""

_CONTROLS = (STANDARD, "plain", "control", "baseline", "original")

_RERUN = "Its episodes are an earlier source's again, so they are repeats and no new scenes."
_TRIAL_FIELDS = set(Trial.model_fields)
"""Shared, since pydantic's own set of the fields given is most of a trial's memory."""
_TRIAL_DEFAULTS = {
    name: each.get_default(call_default_factory=True)
    for name, each in Trial.model_fields.items()
    if not each.is_required()
}
"""Shared too, or each trial would get a deep copy of them."""


class ImportedTrial(NamedTuple):
    trial: Trial
    scene_hash: str | None
    rollouts: list[tuple[Table, ImportedRollout]]
    """Those that were run: the void ones, and then the one that counts."""


def make_plan(tables: Sequence[Table], options: Options) -> tuple[Plan, list[ImportedTrial]]:
    policies = _policies([each for table in tables for each in table.rollouts])
    groups = _by_trial(tables, named=bool(options.policy))
    leads = [group[-1][1] for group in groups]
    # From the results rather than the files' bytes: a table sorted or saved again gives the same
    # trials, and any other gives scenes that pair with none.
    contents = _contents(leads)
    origin = digest(sorted(contents))
    scenes, trials = _Scenes(leads, origin), []
    alike: Counter[str] = Counter()
    for lead, content, group in zip(leads, contents, groups, strict=True):
        assert lead.policy and lead.task
        scene, scene_hash = scenes.of(lead)
        what = lead.trial_id or content
        alike[what] += 1
        trial = Trial.model_construct(
            _TRIAL_FIELDS,
            id=what if lead.trial_id and alike[what] == 1 else digest(origin, what, alike[what]),
            policy=lead.policy,
            task=lead.task,
            scene=scene.index,
            condition=lead.condition,
            instruction=lead.instruction,
            seed=lead.seed,
            **_TRIAL_DEFAULTS,
        )
        trials.append(ImportedTrial(trial, scene_hash, [each for each in group if each[1].end]))
    first = tables[0]
    plan = Plan(
        name=first.name if first.path.is_dir() else first.name.rpartition(".")[0] or first.name,
        seed=0,
        host=PlannedHost(type=IMPORTED),
        policies=policies,
        tasks=_tasks(tables, leads),
        paired=any(lead.scene for lead in leads),
        scenes=tuple(scenes.planned.values()),
        trials=tuple(imported.trial for imported in trials),
    )
    return plan, trials


def _by_trial(tables: Sequence[Table], named: bool) -> list[list[tuple[Table, ImportedRollout]]]:
    """An episode that was void in one file and run again in another is one trial. One that was
    completed in both is two, on one scene."""
    episodes: dict[object, list[tuple[Table, ImportedRollout]]] = defaultdict(list)
    trials = []
    for table in tables:
        for each in table.rollouts:
            if each.episode:
                episodes[each.policy, each.task, each.scene, each.episode].append((table, each))
            else:
                trials.append([(table, rollout) for rollout in (*_voids_before(each), each)])
    for group in episodes.values():
        group.sort(key=lambda pair: (pair[1].end is not None, pair[1].end not in VOIDS))
        repeats = [pair for pair in group if pair[1].end and pair[1].end not in VOIDS][1:]
        if repeats and not named:
            raise InputError(
                f"{repeats[0][1].where} repeats {group[-len(repeats) - 1][1].where}, perhaps with "
                "another model. Give --policy NAME for each SOURCE, the same name for a rerun"
            )
        for table, _ in repeats:
            table.notes += [_RERUN] * (_RERUN not in table.notes)
        for _, each in group if repeats else ():
            each.scene = each.scene or SceneName(f"{each.policy}, {each.episode}")
        trials += [group[: len(group) - len(repeats)], *([pair] for pair in repeats)]
    return trials


def _voids_before(rollout: ImportedRollout) -> list[ImportedRollout]:
    """Those that our own trials.csv counts, without which a second chance would win."""
    count = str(rollout.extra.get("charged_voids", "")) if rollout.trial_id else ""
    if not count.isdecimal():
        return []
    void = ImportedRollout(rollout.where, end=End.OUTAGE, detail="a charged void in trials.csv")
    return [void] * min(int(count[:9]), _MOST_VOIDS)


def _contents(rollouts: Sequence[ImportedRollout]) -> list[str]:
    """The same whatever the order of the columns, and whichever spelling came first."""

    @cache
    def content(names: tuple[str | None, ...], *rest: object) -> str:
        return digest([worded(name or "") for name in names], rest)

    return [
        content(
            (each.policy, each.task, each.scene.label if each.scene else "", each.condition),
            *(each.seed, each.instruction, each.steps, each.duration_s, each.sum_reward),
            *((m.success, m.goal_recall, m.progression, m.note) if (m := each.marks) else ()),
            *sorted(map(repr, each.extra.values())),
        )
        for each in rollouts
    ]


class _Scenes:
    """Scenes keep their numbers where a task's are all distinct numbers."""

    def __init__(self, rollouts: Sequence[ImportedRollout], origin: str) -> None:
        self.planned: dict[tuple[str, str | int], PlannedScene] = {}
        self._origin = origin
        self._counts: Counter[str] = Counter()
        names: dict[str | None, set[SceneName | None]] = defaultdict(set)
        for rollout in rollouts:
            names[rollout.task].add(rollout.scene)
        self._numbered = {
            task
            for task, each in names.items()
            if len(set(map(_number, each)) - {None}) == len(each)
        }

    def of(self, rollout: ImportedRollout) -> tuple[PlannedScene, str | None]:
        """With its hash, if the source names it. Otherwise it is the rollout's own."""
        task, name = rollout.task, rollout.scene
        assert task
        scene_hash = (
            name.fingerprint or digest(self._origin, task, folded(name.label)) if name else None
        )
        key = task, scene_hash or self._counts[task]
        if key not in self.planned:
            number = _number(name) if task in self._numbered else None
            index = self._counts[task] if number is None else number
            self._counts[task] += 1
            seed = derive_seed(scene_hash or [self._origin, index], task)
            label: dict[str, Any] = {"label": name.label} if name else {}
            self.planned[key] = PlannedScene(
                task=task, index=index, seed=seed, placements={}, **label
            )
        return self.planned[key], scene_hash


def _number(name: SceneName | None) -> int | None:
    return int(name.label) if name and name.label.isdecimal() and len(name.label) < 10 else None


def _policies(rollouts: Sequence[ImportedRollout]) -> dict[str, PlannedPolicy]:
    found: dict[str, ImportedRollout] = {}
    for rollout in rollouts:
        assert rollout.policy
        first = found.setdefault(rollout.policy, rollout)
        if len(found) > MAX_POLICIES:
            raise InputError(f"{rollout.where}: more policies than the limit of {MAX_POLICIES}")
        if not first.checkpoint:
            found[rollout.policy] = rollout
        elif rollout.checkpoint not in (None, first.checkpoint):
            raise InputError(
                f"{rollout.where}: {rollout.policy} has the checkpoint {rollout.checkpoint!r} here "
                f"and {first.checkpoint!r} in {first.where}; give each folder as its own SOURCE, "
                "with a --policy NAME for each"
            )
    return {
        name: PlannedPolicy(kind="imported", source=IMPORTED, checkpoint=rollout.checkpoint)
        for name, rollout in found.items()
    }


def _tasks(tables: Sequence[Table], rollouts: Sequence[ImportedRollout]) -> dict[str, Task]:
    tasks = {name: task for table in reversed(tables) for name, task in table.tasks.items()}
    asked: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for each in rollouts:
        asked[each.task or ""].add((each.condition, each.instruction))
    for name, suite in {each.task or "": each.suite for each in rollouts}.items():
        task = Task(name=name, wordings=_wordings(asked[name]), max_steps=0)
        if suite and task.suite != suite:
            task = task.model_copy(update={"definition": {"imported_suite": suite}})
        tasks.setdefault(name, task)
    return {name: tasks[name] for name in asked}


def _wordings(asked: set[tuple[str, str]]) -> tuple[Wording, ...]:
    """Conditions are a wording ablation if each has its own words and one is the control."""
    texts = sorted({text for _, text in asked})
    ordered = sorted(asked, key=lambda each: (each[0].casefold() not in _CONTROLS, each))
    one_each = len(dict(asked)) == len(texts) == len(asked) > 1
    if one_each and ordered[0][0].casefold() in _CONTROLS:
        return tuple(Wording(text=text, label=label) for label, text in ordered)
    return tuple(Wording(text=text) for text in texts)
