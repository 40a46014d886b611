"""Which task an environment holds, how it was set up, and what runs it."""

from __future__ import annotations

import hashlib
import re
import runpy
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import mujoco

from robotrial_hosts import franka
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, NativeTask
from robotrial_hosts.libero import roles as table_roles
from robotrial_hosts.libero.problem import Problem, in_words
from robotrial_hosts.probe import Roles
from robotrial_hosts.robocasa import protocol as kitchen
from robotrial_hosts.robocasa import roles as kitchen_roles
from robotrial_hosts.robocasa.tasks import SETS, native
from robotrial_hosts.robosuite.arm import arm_of

_UNKNOWN_LIMIT = 0
"""The step limit is in the script's loop."""


def is_libero(env: Any) -> bool:
    return hasattr(env, "bddl_file_name")


def is_robocasa(env: Any) -> bool:
    return any(kind.__module__.startswith("robocasa.") for kind in type(env).__mro__)


def is_still(env: Any, action: Floats) -> bool:
    """Whether it asks for no motion and does not close the gripper, as a settling step does."""
    if is_robocasa(env):
        # Its reset does the settling.
        return False
    arm = arm_of(env)
    row = arm.gripper_last(action)
    return bool(arm.relative and not row[:-1].any() and row[-1] <= 0)


def roles_of(env: Any) -> Roles:
    return kitchen_roles.roles_of(env) if is_robocasa(env) else table_roles.roles_of(env)


def facts_of(env: Any) -> dict[str, Any]:
    return kitchen.facts(env) if is_robocasa(env) else {}


def task_of(env: Any) -> NativeTask:
    if is_libero(env):
        return _libero_task(Path(env.bddl_file_name), env.parsed_problem["language_instruction"])
    name, robot = type(env).__name__, env.robots[0].name
    if is_robocasa(env):
        suite = next((suite for suite, tasks in SETS.items() if name in tasks), "robocasa")
        return native(suite, name, _UNKNOWN_LIMIT)
    loose = (env.sim.model._model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)).any()
    return NativeTask(
        name=f"robosuite/{name}" + ("" if robot == "Panda" else f"_{robot}"),
        instruction=name,
        max_steps=_UNKNOWN_LIMIT,
        tags=("carries_object",) if loose else (),
    )


def meaning_of(env: Any) -> ActionMeaning:
    arm = arm_of(env)
    low, high = (tuple(map(float, arm.gripper_last(bound)[:-1])) for bound in env.action_spec)
    space = arm.controller.name
    return ActionMeaning(space, "controller's", "unscaled", low, high, -1, 1, env.control_freq)


def torque_limit_nm(env: Any) -> tuple[float, ...]:
    """A Franka's published ratings, or else what the model's own motors can give."""
    robot = env.robots[0]
    if "Panda" in robot.name:
        return franka.TORQUE_LIMIT_NM
    return tuple(map(float, robot.torque_limits[1]))


def versions() -> dict[str, str]:
    """Those of the physics. Runs that differ in them are not pooled."""
    return {"robosuite": sys.modules["robosuite"].__version__, "mujoco": mujoco.__version__}


def _libero_task(file: Path, words: list[str]) -> NativeTask:
    problem, suite = Problem.read(str(file)), file.absolute().parent.name
    listed = _suites().get(suite, [])
    name, instruction = file.stem, " ".join(words)
    if name in listed:
        # LIBERO's suites word a task from its file's name, and not as the file itself does.
        instruction = re.sub(r"^[A-Z_]+SCENE\d+_", "", name).replace("_", " ")
        name = str(listed.index(name))
    return NativeTask(
        name=f"{suite}/{name}",
        instruction=instruction,
        max_steps=_UNKNOWN_LIMIT,
        goals=tuple(map(in_words, problem.goal)),
        tags=problem.tags,
        definition={"file": problem.name, "sha256": hashlib.sha256(file.read_bytes()).hexdigest()},
    )


@lru_cache(maxsize=None)
def _suites() -> dict[str, list[str]]:
    """Read from its file, since importing the package around it would load PyTorch."""
    package = getattr(sys.modules.get("libero.libero"), "__file__", None)
    file = Path(package or "").parent / "benchmark" / "libero_suite_task_map.py"
    return dict(runpy.run_path(str(file))["libero_task_map"]) if file.is_file() else {}
