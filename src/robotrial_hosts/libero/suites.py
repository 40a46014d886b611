"""LIBERO's 130 tasks, under the step limits that openpi and OpenVLA evaluate with."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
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


@dataclass(frozen=True)
class SuiteTask:
    """One task of one of LIBERO's suites."""

    suite: Any
    index: int

    @property
    def file(self) -> str:
        return str(self.suite.get_task_bddl_file_path(self.index))

    def native(self) -> NativeTask:
        try:
            digest = hashlib.sha256(Path(self.file).read_bytes()).hexdigest()
        except OSError as error:
            raise InputError(f"LIBERO lacks a task file: {error}. {install.REMEDY}") from error
        problem = Problem.read(self.file)
        return NativeTask(
            name=f"{self.suite.name}/{self.index}",
            instruction=self.suite.get_task(self.index).language,
            max_steps=MAX_STEPS[self.suite.name],
            goals=tuple(in_words(condition) for condition in problem.goal),
            tags=problem.tags,
            max_scenes=SCENES,
            definition={"file": problem.name, "sha256": digest, "vocabulary": vocabulary(problem)},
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
        suites = {name: classes[name]() for name in MAX_STEPS}
    return {
        f"{name}/{index}": SuiteTask(suite, index)
        for name, suite in suites.items()
        for index in range(suite.n_tasks)
    }


def offline() -> list[NativeTask]:
    """Names and limits alone, for which LIBERO need not be installed."""
    limits = {f"{s}/{index}": MAX_STEPS[s] for s in MAX_STEPS for index in range(_TASKS[s])}
    return [NativeTask(name, name, steps, max_scenes=SCENES) for name, steps in limits.items()]
