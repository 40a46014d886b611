"""An environment's one arm, which robosuite 1.4 and 1.5 keep in different places."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from robotrial_hosts.api import Floats
from robotrial_hosts.errors import InputError
from robotrial_hosts.probe import Roles


@dataclass(frozen=True)
class Arm:
    """Good until the next reset, which replaces the controller."""

    controller: Any
    gripper: Any
    gripper_column: int
    """Where the gripper stands in the environment's action."""
    gripper_joints: Any
    ee_site: int
    relative: bool
    """Whether zeros ask the arm for no motion."""
    roles: Roles
    """The robot's own, with no objects yet."""

    def gripper_last(self, action: Floats) -> Floats:
        """An action of the environment's, in the order in which robotrial stores every action."""
        return np.append(np.delete(action, self.gripper_column), action[self.gripper_column])


def arm_of(env: Any) -> Arm:
    model, robot = env.sim.model._model, env.robots[0]
    composite = getattr(robot, "composite_controller", None)
    sides: Any = getattr(robot, "arms", ())

    def own(held: Any) -> Any:
        return held[sides[0]] if composite is not None else held

    alone = len(env.robots) == 1 and (composite is None or len(sides) == 1)
    gripper = own(robot.gripper) if alone else None
    geoms = getattr(gripper, "important_geoms", {})
    pads = [geoms.get(side, []) for side in ("left_fingerpad", "right_fingerpad")]
    if gripper is None or not all(pads):
        raise InputError(f"{type(env).__name__}: the probe needs one arm with two fingers")

    if composite is None:
        controller, mount, column = robot.controller, robot.robot_model.mount, robot.action_dim - 1
        relative = getattr(controller, "use_delta", True)
    else:
        controller = own(robot.part_controllers)
        # A base that drives can run into things, so it is a part of the robot.
        mount = None if robot.is_mobile else robot.robot_model.base
        column = composite._action_split_indexes[robot.get_gripper_name(sides[0])][1] - 1
        relative = getattr(controller, "input_type", "delta") == "delta"
    left, right = (model.body(model.body_weldid[model.geom(p[0]).bodyid[0]]).name for p in pads)
    roles = Roles(
        robot=robot.robot_model.root_body,
        gripper=gripper.root_body,
        fingers=(left, right),
        ee_site=gripper.important_sites["grip_site"],
        mount=() if mount is None else (mount.root_body,),
    )
    joints, site = own(robot._ref_gripper_joint_pos_indexes), own(robot.eef_site_id)
    return Arm(controller, gripper, column, joints, site, bool(relative), roles)
