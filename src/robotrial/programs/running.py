"""Agents practise before the plan is frozen, and it then holds each one's library."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from robotrial.programs.keys import ProgramEntry, TaughtPolicy, Teaching
from robotrial.programs.plan import practice_budget
from robotrial.programs.teaching import skills
from robotrial.programs.teaching.log import budget_of, practised
from robotrial.running.operator import Operator
from robotrial.running.part import RunningPart, RunRequest
from robotrial.running.policies.building import as_planned
from robotrial.running.setup import StudySetup
from robotrial.store.run import MANIFEST, read_manifest
from robotrial.study.plan import Plan

_KEPT = (
    "{name} keeps the skills that this run froze, though {folder} now holds others. "
    "To score those, give a new --out."
)


class Agents(RunningPart):
    def before_freezing(
        self,
        setup: StudySetup,
        plan: Plan,
        request: RunRequest,
        operator: Callable[[], AbstractContextManager[Operator]],
    ) -> StudySetup:
        """With each library as it is to be frozen, or as the run has frozen it."""
        entries, beside, out = setup.study.file.policies, setup.study.document.folder, request.out
        folders = {
            n: f for n, e in entries.items() if (f := ProgramEntry.of(e).skills_folder(beside))
        }
        if not folders:
            return setup
        from robotrial.programs.teaching.practice import practise_all

        frozen = read_manifest(out).plan.policies if (out / MANIFEST).exists() else {}
        due = [name for name in folders if name not in frozen and practice_budget(entries[name])]
        practise_all(setup, plan, due, operator, request.author)
        policies = dict(setup.policies)
        for name, folder in folders.items():
            agent, before = policies[name], Teaching.of(frozen[name]) if name in frozen else None
            if teaching := Teaching.of(agent.planned):
                taught = TaughtPolicy(teaching=_taught(name, folder, teaching, before))
                policies[name] = as_planned(agent, taught.into(agent.planned))
        return replace(setup, policies=policies)


def _taught(name: str, folder: Path, teaching: Teaching, before: Teaching | None) -> Teaching:
    library = skills.read_library(folder)
    if before:
        if library != before.skills:
            print(_KEPT.format(name=name, folder=folder), file=sys.stderr)
        library, counts, budget = before.skills, before.practised, before.budget
    else:
        counts = practised(folder)
        # The budget is the library's, whatever this study would have allowed it.
        budget = max([budget_of(folder) or teaching.budget, *(c.rollouts for c in counts.values())])
    return teaching.with_library(library).model_copy(update={"practised": counts, "budget": budget})
