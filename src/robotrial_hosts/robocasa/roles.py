"""The role of each body in a built kitchen."""

from __future__ import annotations

from dataclasses import replace
from fnmatch import filter as matching
from operator import attrgetter
from typing import Any, Iterable

import mujoco

from robotrial_hosts.probe import Roles
from robotrial_hosts.robocasa.task_roles import TaskRoles
from robotrial_hosts.robocasa.tasks import ROLES
from robotrial_hosts.robosuite.arm import arm_of

_SUPPORT = "_container"
"""RoboCasa's ending for the plate or bowl that it puts under an object, in some scenes only."""


def roles_of(env: Any) -> Roles:
    """If the task defines none, or its kitchen lacks a thing that they name, they are unknown."""
    task, robot, loose = type(env).__name__, arm_of(env).roles, _loose(env)
    try:
        if task not in ROLES:
            raise LookupError("no roles are defined for it")
        return _in_kitchen(env, ROLES[task], robot, loose)
    except (LookupError, AttributeError) as error:
        return replace(robot, riders=loose, unknown=f"{task}: {error}")


def _loose(env: Any) -> dict[str, tuple[str]]:
    """Everything on a free joint: the task's objects, and such fixtures as a jar or a lid."""
    model = env.sim.model._model
    names = {thing.root_body: name for name, thing in {**env.fixtures, **env.objects}.items()}
    free = model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
    return {names.get(body, body): (body,) for body in (model.body(b).name for b in free)}


def _in_kitchen(env: Any, roles: TaskRoles, robot: Roles, loose: dict[str, tuple[str]]) -> Roles:
    worked, pressed = ([getattr(env, n) for n in names] for names in (roles.worked, roles.pressed))
    targets = _named(env, roles.targets, loose)
    places = _named(env, roles.destinations, loose) | {name + _SUPPORT for name in targets}
    places |= {fixture.name for fixture in worked + pressed}
    riders = _named(env, roles.riders, loose)

    unclaimed = dict(loose)

    def claim(names: Iterable[str]) -> dict[str, tuple[str]]:
        return {name: unclaimed.pop(name) for name in sorted(names) if name in unclaimed}

    fittings, free = _moving_parts(env, robot, loose, worked, pressed)
    return replace(
        robot,
        targets=claim(targets),
        destinations=claim(places),
        riders=claim(riders),
        bystanders=unclaimed,
        fittings=fittings,
        furniture=free,
    )


def _named(env: Any, patterns: Iterable[str], loose: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        names = (
            [attrgetter(pattern)(env).name] if "." in pattern else matching(env.objects, pattern)
        )
        if not names or not set(names).issubset(loose):
            raise LookupError(f"this kitchen has no loose {pattern}")
        found.update(names)
    return found


def _moving_parts(
    env: Any, robot: Roles, loose: dict[str, tuple[str]], worked: list[Any], pressed: list[Any]
) -> tuple[dict[str, tuple[str, str]], dict[str, tuple[str, str]]]:
    """The jointed bodies of the fixed fixtures: those that should stay put, and the rest."""
    model = env.sim.model._model
    others = {robot.robot, *(body for (body,) in loose.values())}
    fittings: dict[str, tuple[str, str]] = {}
    free: dict[str, tuple[str, str]] = {}
    for joint in map(model.joint, range(model.njnt)):
        body = model.body(joint.bodyid[0])
        root = model.body(body.rootid[0]).name
        if root in others:
            continue
        may_move = any(root == fixture.root_body for fixture in worked) or any(
            root == fixture.root_body and joint.name not in fixture.door_joint_names
            for fixture in pressed
        )
        # A cabinet's hinge is on a body with no mass, whose centre says nothing of the door's.
        heaviest = model.body(int((model.body_mass * (model.body_weldid == body.id)).argmax()))
        (free if may_move else fittings)[body.name] = (heaviest.name, body.name)
    return fittings, free
