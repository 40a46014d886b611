"""LIBERO's factors, applied to a scene that has just been built."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from robotrial_hosts import factors, simulator
from robotrial_hosts.libero import protocol


def change_look(model: Any, levels: Mapping[str, Any]) -> None:
    """Each reset has its own copy of the model, so nothing reaches the next."""
    simulator.scale_light(model, levels)
    simulator.move_camera(model, protocol.CAMERAS["scene"], levels)
    if levels["table"] in factors.TABLE_RGB:
        surface = _surface(model)
        model.geom_matid[surface] = -1
        model.geom_rgba[surface] = (*factors.TABLE_RGB[levels["table"]], 1)


def move_arm(env: Any, degrees: float, seed: int) -> None:
    if degrees:
        robot = env.robots[0]
        joints = robot._ref_joint_pos_indexes
        env.sim.data.qpos[joints] += factors.joint_offsets_rad(degrees, seed, len(joints))
        # Otherwise the controller would turn the hand back while the scene settles.
        robot.controller.update_initial_joints(env.sim.data.qpos[joints].copy())


def _surface(model: Any) -> Any:
    """The drawn geoms of the table or, in the suite of objects on the floor, of the floor."""
    bodies = [model.body(body).name for body in model.geom_bodyid]
    drawn = (model.geom_group == 1) & (model.geom_rgba[:, 3] > 0)
    tables = drawn & np.array(["table" in name.split("_") for name in bodies])
    return np.flatnonzero(tables) if tables.any() else [model.geom("floor").id]
