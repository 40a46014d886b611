"""Whether the manifest agrees with itself, and the attempts and servers with the manifest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise, product

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.store.attempts.attempt import OPENING
from robotrial.store.events import Connected
from robotrial.store.records import Manifest
from robotrial.store.run import EVENTS, MANIFEST, Run
from robotrial.study.design import Crossing, designs
from robotrial.study.plan import Plan, Trial
from robotrial.study.privacy.identity import trial_ids
from robotrial.study.privacy.withheld import is_withheld
from robotrial.study.schedule import scene_rank, scene_seed


def check_settings(run: Run, manifest_sha256: str, findings: Findings) -> None:
    for problem in (*plan_problems(run.plan), *_order_problems(run.manifest)):
        findings.fail(Check.SETTINGS, MANIFEST, problem)
    _check_attempts(run, manifest_sha256, findings)
    for line, event in enumerate(run.events, start=1):
        if not isinstance(met := event.details, Connected):
            continue
        if not ((policy := run.plan.policies.get(met.policy)) and policy.checkpoint):
            continue
        # A path of the original's machine cannot be expected of a rerun's.
        elsewhere = run.manifest.rerun_of and is_withheld(policy.checkpoint)
        if met.server.get("checkpoint") not in (None, policy.checkpoint) and not elsewhere:
            problem = f"line {line}: a server names another checkpoint than {MANIFEST} declares"
            findings.fail(Check.SETTINGS, EVENTS, problem)


def plan_problems(plan: Plan) -> Iterator[str]:
    """Works the scenes' seeds and the trials out again from the settings."""
    scenes = {(scene.task, scene.index): scene for scene in plan.scenes}
    a_task = max(Counter(scene.task for scene in plan.scenes).values(), default=0)
    if not plan.scenes or scenes.keys() != set(product(plan.tasks, range(a_task))):
        yield "its tasks do not all have the same scenes, numbered from 0"
        return
    for (name, index), scene in scenes.items():
        if scene.seed != scene_seed(plan.seed, plan.tasks[name], index, plan.first_seed):
            yield f"the seed of scene {index} of {name} does not follow from the study's"
    blocks: dict[tuple[str, int], list[Trial]] = defaultdict(list)
    for trial in plan.trials:
        blocks[trial.task, trial.scene].append(trial)
    if blocks.keys() - scenes.keys() or any(t.policy not in plan.policies for t in plan.trials):
        yield "it holds trials of a scene or policy that it does not define"
        return
    if changed := sum(t.id != due for t, due in zip(plan.trials, trial_ids(plan), strict=True)):
        yield (
            f"the ids of {changed:,} trial(s) do not follow from its host, policies, checkpoints "
            "and tasks, so these were changed after the plan was frozen"
        )
    if problems := [each for design in designs() for each in design.problems(plan)]:
        yield from problems
        return
    crossing = Crossing(plan)
    for name, index in scenes:
        levels = crossing.of(plan.tasks[name], index)
        planned = Counter((t.policy, t.seed, t.condition) for t in blocks[name, index])
        due = Counter(product(plan.policies, plan.seeds, (level.name for level in levels)))
        by_name = {level.name: level for level in levels}
        # Levels' values cannot be worked out from settings that are known to have changed.
        stored = (by_name[t.condition].is_of(t) for t in blocks[name, index])
        if planned != due or not (changed or all(stored)):
            yield f"scene {index} of {name} does not hold each policy, condition and seed once"


def _order_problems(manifest: Manifest) -> Iterator[str]:
    """A rerun takes its original's order, without the amendments that explain it."""
    plan = manifest.plan
    for first, last in pairwise([0, *(each.scenes_before for each in manifest.amendments), None]):
        ranks = [scene_rank(plan, s) for s in plan.scenes[first:last]]
        if ranks != sorted(ranks) and not manifest.rerun_of:
            yield "its scenes are not in their seeded order"


def _check_attempts(run: Run, manifest_sha256: str, findings: Findings) -> None:
    """Each attempt names the manifest that it ran under: the present one, or an amended one."""
    known = {manifest_sha256, *(each.manifest_before for each in run.manifest.amendments)} - {None}
    strangers = [attempt for attempt in run.attempts if attempt.opening.manifest not in known]
    if len(strangers) > 1 and len(strangers) == len(run.attempts):
        problem = f"is not the one that any of the {len(strangers):,} attempts ran under"
        findings.fail(Check.SETTINGS, MANIFEST, problem)
        return
    for attempt in strangers:
        problem = f"ran under another {MANIFEST}: with other settings, or in another run"
        findings.fail(Check.SETTINGS, where(attempt, OPENING), problem)
