"""From a study to its scenes and trials, in the order that they run."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from robotrial.designs.paired_requests.sides import laid_out
from robotrial.study.conditions import Conditions
from robotrial.study.defaults import defaults_of
from robotrial.study.plan import (
    Defaults,
    Plan,
    PlannedHost,
    PlannedPolicy,
    PlannedScene,
    Trial,
    derive_seed,
    digest,
)
from robotrial.study.privacy.public import changed_host, changed_policy, stored_at
from robotrial.study.study import Study
from robotrial.study.tasks.placement import place
from robotrial.study.tasks.task import Task

MAX_TRIALS = 250_000


class TrialIds:
    """A trial's id hashes what affects its outcome, so an audit can work it out again."""

    def __init__(
        self,
        host: PlannedHost,
        policies: Mapping[str, PlannedPolicy],
        tasks: Mapping[str, Task],
        retention: bool,
    ) -> None:
        self._policies = {
            name: digest(name, _identity(policy), host.model_dump(), retention)
            for name, policy in policies.items()
        }
        self._tasks = {name: digest(task.model_dump()) for name, task in tasks.items()}

    def of(
        self, policy: str, scene: PlannedScene, condition: str, instruction: str, seed: int | None
    ) -> str:
        setting = (self._tasks[scene.task], scene.index, scene.seed)
        return digest(self._policies[policy], setting, condition, instruction, seed)


def _identity(policy: PlannedPolicy) -> dict[str, object]:
    return policy.model_dump(exclude=None if policy.teaching else {"teaching"})


def freeze(
    study: Study,
    policies: Mapping[str, PlannedPolicy],
    tasks: Mapping[str, Task],
    attended: bool,
    defaults: Defaults | None = None,
) -> Plan:
    """Every policy meets every scene, and the trials of a scene run back to back."""
    file = study.file
    seeds = file.seeds or (file.seed,)
    defaults = defaults or defaults_of(study, policies.values())
    conditions = Conditions(study, tasks, defaults)
    _check_size(study, tasks, len(policies) * len(seeds) * conditions.count())
    with study.document.at("tasks"):
        scenes = [
            plan_scene(file.seed, task, index, study.host.first_seed)
            for task in tasks.values()
            for index in range(file.scenes)
        ]
    shuffled = sorted(
        scenes, key=lambda scene: scene_rank(file.seed, tasks[scene.task], scene.index)
    )
    order = file.order or ("random" if file.analysis.stop_early else "by_task")
    as_stored = partial(stored_at, public=file.public)
    host = changed_host(study.host.planned, as_stored)
    policies = {name: changed_policy(name, each, as_stored) for name, each in policies.items()}
    ids = TrialIds(host, policies, tasks, file.retains)
    trials = [
        trial
        for scene in (shuffled if order == "random" else scenes)
        for trial in _block(scene, policies, conditions, seeds, ids)
    ]

    by_operator = attended or not all(task.has_predicates for task in tasks.values())
    if by_operator and not attended and not file.video:
        problem = "a task without predicates is scored from its video, so 'video' must stay on"
        raise study.document.error(("video",), problem)
    correctors = {file.corrector(entry) for entry in file.policies.values()}
    corrected = bool(file.participants) and "operator" in correctors
    return Plan(
        name=study.name,
        seed=file.seed,
        first_seed=study.host.first_seed,
        host=host,
        policies=dict(policies),
        tasks=dict(tasks),
        seeds=seeds,
        order=order,
        design=file.design,
        retention=file.retains,
        command_hold=file.holds,
        participants=file.participants,
        max_corrections=file.max_corrections if file.participants else 0,
        attended=attended,
        blind=file.blind and (by_operator or (corrected and defaults.blind_participants)),
        analysis=study.analysis(policies),
        defaults=defaults,
        scenes=tuple(shuffled),
        trials=tuple(trials),
    )


def _block(
    scene: PlannedScene,
    policies: Iterable[str],
    conditions: Conditions,
    seeds: Sequence[int],
    ids: TrialIds,
) -> list[Trial]:
    """The trials of one scene, in an order that its seed decides."""
    crossed = conditions.of(scene)
    block = [
        Trial(
            id=ids.of(policy, scene, condition.name, condition.instruction, seed),
            policy=policy,
            task=scene.task,
            scene=scene.index,
            condition=condition.name,
            instruction=condition.instruction,
            seed=seed,
            hold=condition.hold,
            donor=condition.donor,
        )
        for policy in policies
        for condition in crossed
        for seed in seeds
    ]
    return sorted(block, key=lambda t: digest(scene.seed, t.policy, t.condition, t.seed))


def plan_scene(
    study_seed: int, task: Task, index: int, first_seed: int | None = None
) -> PlannedScene:
    seed = scene_seed(study_seed, task, index, first_seed)
    placements = place(laid_out(task, index), seed)
    return PlannedScene(task=task.name, index=index, seed=seed, placements=placements)


def scene_seed(study_seed: int, task: Task, index: int, first_seed: int | None = None) -> int:
    if first_seed is not None:
        return first_seed + index
    return derive_seed(study_seed, task.pair.scenes_of if task.pair else task.name, index)


def scene_rank(study_seed: int, task: Task, index: int) -> str:
    """Sorting by hash, rather than shuffling, keeps the order free of any library's generator."""
    return digest("order", scene_seed(study_seed, task, index), index)


def _check_size(study: Study, tasks: Mapping[str, Task], per_scene: int) -> None:
    scenes = study.file.scenes
    count = per_scene * scenes
    if count > MAX_TRIALS:
        problem = f"this makes {count:,} trials, and the limit is {MAX_TRIALS:,}; split the study"
        raise study.document.error(("scenes",), problem)
    for task in tasks.values():
        if task.max_scenes is not None and scenes > task.max_scenes:
            problem = f"{task.name} has only {task.max_scenes} scenes; use 'seeds' for repeats"
            raise study.document.error(("scenes",), problem)
