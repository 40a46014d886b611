"""Where corrections enter a study: before its plan is frozen, and after a participant's trial."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from robotrial.programs.teaching.library import budget_of, practised
from robotrial.running.loop.attempt import Runner
from robotrial.running.setup import Setup
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.run import MANIFEST, read_manifest
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial

if TYPE_CHECKING:
    from robotrial.api.conduct import Console

Settled = Callable[[Trial, Attempt], bool]
_KEPT = (
    "{name} keeps the skills that this run froze, though {folder} now holds others. "
    "To score those, give a new --out."
)


def taught(setup: Setup, out: Path, console: Console, author: str | None) -> Setup:
    """With each agent's library as it is to be frozen, or as the run in `out` has frozen it."""
    agents = {name: each for name, each in setup.policies.items() if each.planned.teaching}
    if not agents:
        return setup
    from robotrial.programs.teaching.practising import practise_all
    from robotrial.programs.teaching.skills import read_library

    _check_filmed(setup)
    frozen = read_manifest(out).plan.policies if (out / MANIFEST).exists() else {}
    practise_all(setup, [name for name in agents if name not in frozen], console, author)
    for name, agent in agents.items():
        folder = setup.study.skills_folder(setup.study.file.policies[name])
        teaching, before = agent.planned.teaching, name in frozen and frozen[name].teaching
        if not (teaching and folder):
            continue
        counts = before.practised if before else practised(folder)
        # The budget is the library's, whatever this study would have allowed it.
        budget = max([budget_of(folder) or teaching.budget, *(c.rollouts for c in counts.values())])
        update = {"practised": counts, "budget": before.budget if before else budget}
        library = read_library(folder)
        if before and library != before.skills:
            print(_KEPT.format(name=name, folder=folder), file=sys.stderr)
        teaching = teaching.with_library(before.skills if before else library).model_copy(
            update=update
        )
        agents[name] = agent.as_planned(agent.planned.model_copy(update={"teaching": teaching}))
    return replace(setup, policies={**setup.policies, **agents})


def following(setup: Setup, writer: Writer, runner: Runner, settled: Settled) -> Settled:
    """`settled`, after the corrected rounds of a study with participants."""
    if not writer.manifest.plan.participants:
        return settled
    from robotrial.designs.corrections.rounds import FollowUps
    from robotrial.programs.teaching.practising import desk_for

    follow_ups = FollowUps(setup, writer, runner, desk_for(runner))

    def followed(trial: Trial, attempt: Attempt) -> bool:
        follow_ups.follow(trial, attempt)
        return settled(trial, attempt)

    return followed


def _check_filmed(setup: Setup) -> None:
    file = setup.study.file
    by_model = any(file.corrector(entry) == "model" for entry in file.policies.values())
    if file.participants and by_model and not file.video:
        problem = "a model corrects a trial from its video, so 'video' must stay on"
        raise setup.study.document.error(("video",), problem)
