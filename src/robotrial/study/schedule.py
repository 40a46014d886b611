"""From a study to its scenes and trials, in the order that they run."""

from collections.abc import Mapping
from functools import partial

from robotrial.core.errors import InputError
from robotrial.core.registry import parts
from robotrial.study.defaults import defaults_of
from robotrial.study.design import Crossing, designs
from robotrial.study.keys import PolicyKeys
from robotrial.study.plan import (
    Defaults,
    Plan,
    PlannedPolicy,
    PlannedScene,
    PlanSettings,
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

    def __init__(self, plan: PlanSettings) -> None:
        shared = plan.host.model_dump(), *(x for design in designs() for x in design.in_ids(plan))
        self._policies = {
            name: digest(name, _identity(policy), *shared) for name, policy in plan.policies.items()
        }
        self._tasks = {name: digest(task.model_dump()) for name, task in plan.tasks.items()}

    def of(
        self, policy: str, scene: PlannedScene, condition: str, instruction: str, seed: int | None
    ) -> str:
        setting = (self._tasks[scene.task], scene.index, scene.seed)
        return digest(self._policies[policy], setting, condition, instruction, seed)


def _identity(policy: PlannedPolicy) -> dict[str, object]:
    added = (key for each in parts("keys", PolicyKeys) for key in each.model_fields)
    return policy.model_dump(exclude={key for key in added if getattr(policy, key) is None})


def freeze(
    study: Study,
    policies: Mapping[str, PlannedPolicy],
    tasks: Mapping[str, Task],
    attended: bool,
    defaults: Defaults | None = None,
) -> Plan:
    """Every policy meets every scene, and the trials of a scene run back to back."""
    plan = _settings(study, policies, tasks, attended, defaults)
    with study.document.at("scenes"):
        crossing = Crossing(plan)
        _check_size(plan, study.file.scenes, crossing)
    scenes = plan_scenes(study, tasks)
    shuffled = sorted(scenes, key=lambda s: scene_rank(plan, s))
    ids, in_order = TrialIds(plan), shuffled if plan.order == "random" else scenes
    trials = (trial for scene in in_order for trial in _block(plan, scene, crossing, ids))
    return Plan(**dict(plan), scenes=tuple(shuffled), trials=tuple(trials))


def _settings(
    study: Study,
    policies: Mapping[str, PlannedPolicy],
    tasks: Mapping[str, Task],
    attended: bool,
    defaults: Defaults | None,
) -> PlanSettings:
    file = study.file
    by_operator = attended or not all(task.has_predicates for task in tasks.values())
    as_stored = partial(stored_at, public=file.public)
    plan = PlanSettings(
        name=study.name,
        seed=file.seed,
        first_seed=study.host.first_seed,
        host=changed_host(study.host.planned, as_stored),
        policies={name: changed_policy(name, each, as_stored) for name, each in policies.items()},
        tasks=dict(tasks),
        seeds=file.seeds or (file.seed,),
        order=file.order or ("random" if file.analysis.stop_early else "by_task"),
        attended=attended,
        blind=file.blind and by_operator,
        analysis=study.analysis(policies),
        defaults=defaults or defaults_of(study, policies.values()),
    )
    for design in designs():
        plan = design.freeze(study, plan)
    if by_operator and not attended and not file.video:
        problem = "a task without predicates is scored from its video, so 'video' must stay on"
        raise study.document.error(("video",), problem)
    return plan


def _block(
    plan: PlanSettings, scene: PlannedScene, crossing: Crossing, ids: TrialIds
) -> list[Trial]:
    """The trials of one scene, in an order that its seed decides."""
    levels = crossing.of(plan.tasks[scene.task], scene.index)
    block = [
        Trial(
            id=ids.of(policy, scene, level.name, level.instruction, seed),
            policy=policy,
            task=scene.task,
            scene=scene.index,
            condition=level.name,
            instruction=level.instruction,
            seed=seed,
            levels=dict(level.for_host) or None,
            **level.keys,
        )
        for policy in plan.policies
        for level in levels
        for seed in plan.seeds
    ]
    return sorted(block, key=lambda t: digest(scene.seed, t.policy, t.condition, t.seed))


def plan_scenes(study: Study, tasks: Mapping[str, Task]) -> list[PlannedScene]:
    with study.document.at("tasks"):
        return [
            plan_scene(study.file.seed, task, index, study.host.first_seed)
            for task in tasks.values()
            for index in range(study.file.scenes)
        ]


def plan_scene(
    study_seed: int, task: Task, index: int, first_seed: int | None = None
) -> PlannedScene:
    seed = scene_seed(study_seed, task, index, first_seed)
    for design in designs():
        task = design.laid_out(task, index)
    return PlannedScene(task=task.name, index=index, seed=seed, placements=place(task, seed))


def scene_seed(study_seed: int, task: Task, index: int, first_seed: int | None = None) -> int:
    if first_seed is not None:
        return first_seed + index
    return derive_seed(study_seed, task.scenes_of, index)


def scene_rank(plan: PlanSettings, scene: PlannedScene) -> tuple[bool, str]:
    """Sorting by hash, rather than shuffling, keeps the order free of any library's generator."""
    last = any(design.comes_last(plan, scene.index) for design in designs())
    seed = scene_seed(plan.seed, plan.tasks[scene.task], scene.index)
    return last, digest("order", seed, scene.index)


def _check_size(plan: PlanSettings, scenes: int, crossing: Crossing) -> None:
    levels = sum(len(crossing.of(task, 0)) for task in plan.tasks.values())
    if (count := len(plan.policies) * len(plan.seeds) * levels * scenes) > MAX_TRIALS:
        raise InputError(
            f"this makes {count:,} trials, and the limit is {MAX_TRIALS:,}; split the study"
        )
    for task in plan.tasks.values():
        if task.max_scenes is not None and scenes > task.max_scenes:
            raise InputError(
                f"{task.name} has only {task.max_scenes} scenes; use 'seeds' for repeats"
            )
