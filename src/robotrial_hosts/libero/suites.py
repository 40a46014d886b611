"""LIBERO's tasks and LIBERO-PRO's, under the step limits that openpi and OpenVLA evaluate with."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from robotrial_hosts.api import Floats, NativeTask
from robotrial_hosts.errors import InputError
from robotrial_hosts.libero import install
from robotrial_hosts.libero.problem import Problem, in_words
from robotrial_hosts.libero.vocabulary import vocabulary
from robotrial_hosts.packages import quiet

MAX_STEPS = {
    "libero_spatial": 220,
    "libero_object": 280,
    "libero_goal": 300,
    "libero_10": 520,
    "libero_90": 400,
}
SCENES = 50
_TASKS = {**dict.fromkeys(MAX_STEPS, 10), "libero_90": 90}
_PRO = {
    f"{suite}_{kind}": (suite, kind)
    for suite in ("libero_spatial", "libero_object", "libero_goal", "libero_10")
    for kind in ("lan", "object", "swap", "task")
}
"""Each suite's original, and what it changes: the words, the objects, their places or the goal."""


@dataclass(frozen=True)
class SuiteTask:
    """One task of one of LIBERO's suites."""

    suite: Any
    index: int
    original: SuiteTask | None = None

    @property
    def name(self) -> str:
        return f"{self.suite.name}/{self.index}"

    @property
    def instruction(self) -> str:
        """LIBERO's evaluators take the words from a file's name, and policies are trained on those.
        A variant keeps that name, so it has its file's own words wherever it has changed them."""
        if self.original is None:
            return str(self.suite.get_task(self.index).language)
        own = _language(self.file)
        return self.original.instruction if own == _language(self.original.file) else own

    @property
    def file(self) -> str:
        return str(self.suite.get_task_bddl_file_path(self.index))

    def native(self) -> NativeTask:
        try:
            digest = hashlib.sha256(Path(self.file).read_bytes()).hexdigest()
        except OSError as error:
            raise InputError(f"LIBERO lacks a task file: {error}. {install.REMEDY}") from error
        problem = Problem.read(self.file)
        definition = {"file": problem.name, "sha256": digest, "vocabulary": vocabulary(problem)}
        if self.original:
            definition.update(_variant(self.suite.name, self.original.index))
        if self.suite.name.endswith("_task"):
            # Some tags go by the file's name, which here tells of another goal.
            problem = replace(problem, name=self.instruction.lower().replace(" ", "_"))
        return NativeTask(
            name=self.name,
            instruction=self.instruction,
            max_steps=MAX_STEPS[(self.original or self).suite.name],
            goals=tuple(in_words(condition) for condition in problem.goal),
            tags=problem.tags,
            max_scenes=SCENES,
            definition=definition,
        )

    def initial_states(self) -> Floats:
        # Upstream reads these arrays with a bare `torch.load`, which refuses them from torch 2.6.
        with mock.patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"):
            return np.asarray(self.suite.get_task_init_states(self.index))


@lru_cache(maxsize=None)
def tasks() -> dict[str, SuiteTask]:
    """Every task by name, such as `libero_spatial/5`."""
    classes = install.load("libero.libero.benchmark").get_benchmark_dict()
    with quiet():
        suites = {name: classes[name]() for name in (*MAX_STEPS, *_PRO) if name in classes}
    _refuse_plus(suites)
    found = {
        name: [SuiteTask(s, index) for index in range(s.n_tasks)] for name, s in suites.items()
    }
    for name in set(_PRO).intersection(found):
        originals = {Path(task.file).name: task for task in found[_PRO[name][0]]}
        # LIBERO-PRO lists its suites before their files have been downloaded.
        there = (task for task in found[name] if Path(task.file).is_file())
        found[name] = [replace(task, original=originals[Path(task.file).name]) for task in there]
    return {task.name: task for suite in found.values() for task in suite}


def _refuse_plus(suites: dict[str, Any]) -> None:
    """LIBERO-Plus takes LIBERO's place, and lists thousands of tasks under its suites' names."""
    for name, count in _TASKS.items():
        if name in suites and suites[name].n_tasks > 100 * count:
            raise InputError(
                f"this Python has LIBERO-Plus, which is not supported: its {name} has "
                f"{suites[name].n_tasks:,} tasks in place of LIBERO's {count}. On LIBERO itself, "
                f"`factors` changes the light, the camera and the arm's start. {install.REMEDY}"
            )


def offline() -> list[NativeTask]:
    """Names and limits alone, for which LIBERO need not be installed."""
    originals = {**{suite: suite for suite in MAX_STEPS}, **{s: of for s, (of, _) in _PRO.items()}}
    return [
        NativeTask(
            f"{suite}/{index}",
            f"{suite}/{index}",
            MAX_STEPS[original],
            max_scenes=SCENES,
            definition=_variant(suite, index) if suite in _PRO else {},
        )
        for suite, original in originals.items()
        for index in range(_TASKS[original])
    ]


def _variant(suite: str, index: int) -> dict[str, Any]:
    original, kind = _PRO[suite]
    return {"variant": {"of": f"{original}/{index}", "factor": "libero_pro", "level": kind}}


def _language(file: str) -> str:
    words = re.search(r"\(:language\s([^)]*)\)", Path(file).read_text(encoding="utf-8"))
    if words is None:
        raise InputError(f"LIBERO's {Path(file).name} has no words. {install.REMEDY}")
    return " ".join(words[1].split())
