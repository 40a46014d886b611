"""`robotrial plan`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated

import typer

from robotrial.cli.arguments import StudyFile

if TYPE_CHECKING:
    from robotrial.analysis.early_stop import Stopping
    from robotrial.study.plan import Plan

HANDLING_S = 45.0
"""An allowance for each attempt on a real rig: going home, placing objects and scoring."""
_SCENES_SHOWN = 12


def plan(
    study: StudyFile,
    difference: Annotated[
        float | None,
        typer.Option(
            min=0.01, max=1, help="A difference in success rate to plan for, as a fraction: 0.2."
        ),
    ] = None,
    baseline: Annotated[
        float | None,
        typer.Option(min=0, max=0.99, help="The weaker policy's success rate, as a fraction."),
    ] = None,
    whole: Annotated[bool, typer.Option("--all", help="List the whole schedule.")] = False,
) -> None:
    """Show a study's schedule, its duration and the difference it can detect.

    It also gives the scenes and hours that a difference needs. It needs no server or robot's
    software, and no simulator for a benchmark's own tasks.
    """
    from robotrial.analysis.early_stop import stopping_of
    from robotrial.running.setup import set_up
    from robotrial.study.design import designs
    from robotrial.study.study import read_study

    with set_up(read_study(study), planning=True) as setup:
        frozen, rate_hz = setup.plan(attended=False), setup.offer.rate_hz
    if setup.lacking:
        print(f"Planned from the benchmark's published tasks. It cannot run yet: {setup.lacking}\n")
    rollouts_s = sum(frozen.tasks[trial.task].max_steps for trial in frozen.trials) / rate_hz
    trial_s = rollouts_s / len(frozen.trials) + frozen.attended * HANDLING_S
    stopping = stopping_of(frozen) if frozen.analysis.stop_early else None
    most = stopping.most_trials if stopping else len(frozen.trials)
    clock = "of robot time" if frozen.attended else "of simulated time"

    print(f"{frozen.name}: {'at most ' * bool(stopping)}{most:,} trials on {frozen.host.type}")
    print(f"Policies: {', '.join(frozen.policies)}")
    print(f"Scenes: {len(frozen.scenes):,}, over {len(frozen.tasks)} task(s)")
    for sentence in (each for design in designs() for each in design.on_schedule(frozen)):
        print(sentence)
    if frozen.attended and any(t.by_hand and not t.positions for t in frozen.tasks.values()):
        print("The operator arranges each new scene, and repeats it for the scene's other trials.")
    suites = {task.suite for task in frozen.tasks.values()}
    for suite, limit in frozen.defaults.step_limits.items():
        if suite in suites:
            print(f"Step limit on {suite}: {limit.steps}, as in {' and '.join(limit.of)}")
    # Whether a simulator will get a console is not known yet, unless the study asks for blinding.
    file = setup.study.file
    blind = frozen.blind or (file.blind and "blind" in file.model_fields_set)
    print("\nSchedule", *_schedule(frozen, whole, blind), sep="\n  ")
    print(
        f"\nDuration\n  {_span(most * trial_s)} {clock}, if every rollout runs to its step limit."
    )
    if frozen.attended:
        print(f"  That allows {HANDLING_S:g} s an attempt for placing and scoring.")
    waits = "Waiting for inference" if setup.offer.drives else "Each script's start-up"
    print(f"  {waits} adds to it, and successes shorten it.")
    if not (frozen.attended or any(design.needs_people(frozen) for design in designs())):
        print("  `run --workers N` divides it by up to N, if the cores and the servers keep up.")
    if stopping:
        expected = _expected(stopping, difference, baseline, trial_s)
        print("\nExpected, with early stopping", *expected, sep="\n  ")
    power = [sentence for design in designs() for sentence in design.on_power(frozen)]
    if not stopping or stopping.tests_pairs:
        scene_s = trial_s * len(frozen.trials) / len(frozen.scenes)
        power += _power(frozen, difference, baseline, scene_s, clock)
    print("\nPower", *power, sep="\n  ")


def _schedule(plan: Plan, whole: bool, blind: bool) -> Iterator[str]:
    width = max(map(len, plan.tasks))
    scenes: dict[tuple[str, int], list[str]] = {}
    for trial in plan.trials:
        scenes.setdefault((trial.task, trial.scene), []).append(trial.policy)
    for (task, scene), names in islice(scenes.items(), None if whole else _SCENES_SHOWN):
        hidden = blind or len(names) > 3 * len(plan.policies)
        order = f"{len(names)} trials in random order" if hidden else ", ".join(names)
        if position := plan.tasks[task].position(scene):
            order += f", at “{position}”"
        yield f"{task:<{width}}  scene {scene:<3}  {order}"
    if not whole and len(plan.scenes) > _SCENES_SHOWN:
        yield f"... and {len(plan.scenes) - _SCENES_SHOWN:,} more scenes (--all lists them)"
    if blind:
        yield "The study is blinded, so the order within a scene is not shown."


def _expected(
    stopping: Stopping, difference: float | None, baseline: float | None, trial_s: float
) -> Iterator[str]:
    from robotrial.statistics.planning import rates_apart

    for gain in (*_gains(difference, baseline), 0):
        trials, fate = stopping.outlook(*rates_apart(gain, baseline))
        cost = f"about {trials:,.0f} trials ({_span(trials * trial_s)})"
        if gain:
            yield f"If one policy is {100 * gain:g} points above the rest: {cost}, and it {fate}."
        else:
            yield f"If all are equal: {cost}."


def _gains(difference: float | None, baseline: float | None) -> list[float]:
    usual = [gain for gain in (0.4, 0.3, 0.2, 0.1) if gain + (baseline or 0) <= 1]
    return [difference] if difference else usual


def _power(
    plan: Plan, difference: float | None, baseline: float | None, scene_s: float, clock: str
) -> Iterator[str]:
    from robotrial.analysis.early_stop import is_binary
    from robotrial.statistics import Assumptions, detectable_difference, scenes_needed
    from robotrial.statistics.scale import LEAST_SCENES
    from robotrial.study.design import designs

    if not plan.pairs():
        yield "There is no pair of policies to compare."
        return
    units = (each for design in designs() if (each := design.unit(plan)))
    unit, unit_of = next(units, ("scene", attrgetter("task", "scene")))
    open_ended = any(design.lacks_range(plan) for design in designs())
    fewest = LEAST_SCENES if open_ended else 1
    # Some tasks have more conditions than others; the fewest errs on the safe side.
    asked = Counter(
        unit_of(trial)
        for trial in plan.trials
        if not (task := plan.tasks[trial.task]).rivals or task.asked(trial.condition)
        if not trial.aside
    )
    repeats = min(asked.values()) // len(plan.policies)
    analysis, pairs = plan.analysis, len(plan.pairs())
    assumed = Assumptions(
        baseline, repeats, pairs, analysis.stop_early, analysis.alpha, is_binary(plan), open_ended
    )
    what = analysis.outcome.replace("_", " ")
    if len(asked) < fewest or (least := detectable_difference(assumed, len(asked))) is None:
        yield f"This study is too small to detect any difference in {what} with a chance of 80%."
    else:
        yield f"It detects a difference of {100 * least:.0f} points in {what}, 80% of the time."
    for gain in _gains(difference, baseline):
        if (size := scenes_needed(assumed, gain)) is None:
            yield f"{100 * gain:g} points need over a million {unit}s."
            continue
        size = max(size, fewest)
        need, total = _need(plan, math.ceil(size * len(plan.scenes) / len(asked)))
        need = need if unit == "scene" else f"{size:,} {unit}s, with {need}"
        yield f"{100 * gain:g} points need {need}: {_span(total * scene_s)} {clock}."
    rates = "near 50%, the hardest case" if baseline is None else f"from {baseline:.0%} upward"
    yield f"By simulation, for rates {rates}, at alpha {analysis.alpha:g} over {pairs} pair(s)."
    if analysis.stop_early:
        yield "These are the scenes to plan. A policy stops once all its pairs are decided."


def _need(plan: Plan, scenes: int) -> tuple[str, int]:
    """How the study could come by that many scenes, and how many it would then have."""
    each = math.ceil(scenes / len(plan.tasks))
    limits = {name: task.max_scenes for name, task in plan.tasks.items() if task.max_scenes}
    if not limits or each <= (most := min(limits.values())):
        total = each * len(plan.tasks)
        return f"{each:,} scene{'s' * (each > 1)} a task ({total:,} in all)", total
    tasks = math.ceil(scenes / most)
    scarce = min(limits, key=limits.__getitem__)
    return f"{tasks:,} tasks, as {scarce} has only {most} scene{'s' * (most > 1)}", tasks * most


def _span(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds >= 3600 else f"{math.ceil(seconds / 60)} min"
