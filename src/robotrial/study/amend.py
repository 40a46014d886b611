"""What may change between invocations of one run, and what may not."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from robotrial.study.design import designs
from robotrial.study.plan import Plan


def differences(before: Any, after: Any, where: str) -> Iterator[str]:
    """A line for each leaf at which two pieces of JSON data differ."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key), after.get(key), f"{where}.{key}".lstrip("."))
    elif isinstance(before, list) and isinstance(after, list) and _records(before, after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    else:
        yield f"{where}: {_shown(before)} -> {_shown(after)}"


def conflicts(frozen: Plan, wanted: Plan) -> list[str]:
    """The changes that would mix unlike trials in one run."""
    before, after = (
        plan.model_dump(mode="json", exclude={"name", "scenes", "trials"})
        for plan in (frozen, wanted)
    )
    for part in ("policies", "tasks"):
        after[part] = {name: item for name, item in after[part].items() if name in before[part]}
    if after["analysis"]["compare"] and before["analysis"]["compare"]:
        after["analysis"]["compare"] = [
            pair for pair in after["analysis"]["compare"] if set(pair) <= set(frozen.policies)
        ]
    found = [line for design in designs() for line in design.conflicts(before, after)]
    found += differences(before, after, "")
    if _scenes_a_task(wanted) < _scenes_a_task(frozen):
        found.append(f"scenes: {_scenes_a_task(frozen)} -> {_scenes_a_task(wanted)}")
    if frozen.analysis.stop_early and wanted.policies.keys() - frozen.policies.keys():
        found.append("policies: none can be added, since alpha is already split for early stopping")
    if frozen.stops_one_by_one and _scenes_a_task(wanted) > _scenes_a_task(frozen):
        found.append(
            "scenes: none can be added, since the stopping rule depends on their number; run more "
            "as a study with another seed, and report on both runs together"
        )
    if added := [name for name in wanted.tasks if name not in frozen.tasks]:
        # Its scenes would come in a block, and no anytime-valid test holds for blocks.
        found.append(f"tasks: {added[0]} cannot be added, as the tasks define the overall result")
    return found


def amended(frozen: Plan, wanted: Plan) -> tuple[Plan, list[str]]:
    """The frozen plan with the wanted plan's additions at its end, and those in words."""
    changes = [f"added policy {name}" for name in wanted.policies if name not in frozen.policies]
    if _scenes_a_task(wanted) > _scenes_a_task(frozen):
        changes.append(f"scenes a task: {_scenes_a_task(frozen)} -> {_scenes_a_task(wanted)}")
    if not changes:
        return frozen, []
    old_scenes = {(scene.task, scene.index) for scene in frozen.scenes}
    old_trials = {(t.policy, t.task, t.scene) for t in frozen.trials}
    scenes = (s for s in wanted.scenes if (s.task, s.index) not in old_scenes)
    plan = wanted.model_copy(update={"name": frozen.name, "scenes": (*frozen.scenes, *scenes)})
    trials = [t for t in wanted.trials if (t.policy, t.task, t.scene) not in old_trials]
    for design in designs():
        trials = list(design.ordered(plan, trials))
    return plan.model_copy(update={"trials": (*frozen.trials, *trials)}), changes


def _scenes_a_task(plan: Plan) -> int:
    return max(Counter(scene.task for scene in plan.scenes).values())


def _records(before: list[Any], after: list[Any]) -> bool:
    return len(before) == len(after) and all(isinstance(item, dict) for item in before)


def _shown(value: Any) -> str:
    text = "(none)" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else text[:117] + "..."
