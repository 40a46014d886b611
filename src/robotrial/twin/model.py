"""The MuJoCo model of one scene: room, table, robot, cameras and objects."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from robotrial.study.tasks.definition import Definition, TaskObject
from robotrial.study.tasks.placement import Placement
from robotrial.study.tasks.props import PROPS, TABLE_X_M, TABLE_Y_M
from robotrial.twin import rig, robot
from robotrial.twin.cloth import add_cloth
from robotrial.twin.drawer import add_drawer, cabinet_of
from robotrial.twin.shapes import SHAPES, box
from robotrial_hosts import factors, franka, simulator
from robotrial_hosts.probe import Roles

MODEL_VERSION = "2"
"""Raise this with any change to the twin or the props that could change an outcome."""
SUBSTEPS = 32
TABLE = "table"

AMBIENT, HEADLIGHT, SUN = 0.42, 0.25, 0.42
"""Shares of a surface's colour. Both renderers light the scene with these."""
TO_SUN = np.array([0.36, -0.48, 0.8])
BACKDROP_RGB = (0.8, 0.82, 0.85)
# The room is nearly grey, so that only props have a hue.
_TABLE_RGBA, _FLOOR_RGBA = (0.8, 0.77, 0.72, 1), (0.5, 0.52, 0.55, 1)
_TABLE_HEIGHT_M = 0.75


@dataclass(frozen=True)
class Bodies:
    """The names of the model's bodies, by what they are to the task."""

    targets: tuple[str, ...]
    destinations: tuple[str, ...]
    bystanders: tuple[str, ...]
    drawers: tuple[str, ...] = ()
    """Each is a target or a bystander as well."""
    furniture: tuple[str, ...] = (TABLE, "world")
    fingers: tuple[str, ...] = robot.FINGERS
    hand: str = robot.HAND
    mount: str = robot.MOUNT
    robot: tuple[str, ...] = (*robot.LINKS, robot.HAND, *robot.FINGERS)

    @property
    def roles(self) -> Roles:
        """The same, as the probe takes it. A drawer counts as furniture for forces."""

        def among(names: tuple[str, ...], sliding: bool) -> dict[str, list[str]]:
            return {name: [name] for name in names if (name in self.drawers) == sliding}

        return Roles(
            robot=self.mount,
            gripper=self.hand,
            fingers=(self.fingers[0], self.fingers[1]),
            targets=among(self.targets, sliding=False),
            bystanders=among(self.bystanders, sliding=False),
            destinations=among(self.destinations, sliding=False),
            fittings=among(self.bystanders, sliding=True),
            furniture=among(self.targets, sliding=True),
        )


def bodies_of(definition: Definition) -> Bodies:
    """Each object's body, or a cloth's flex, has the object's name."""
    targets, destinations = definition.having("target"), definition.having("destination")
    bystanders = tuple(name for name in definition.props if name not in targets + destinations)
    drawers = tuple(name for name, prop in definition.props.items() if prop.sliding)
    furniture = (TABLE, "world", *map(cabinet_of, drawers))
    return Bodies(targets, destinations, bystanders, drawers, furniture)


def build_model(definition: Definition, placements: Mapping[str, Placement]) -> Any:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.memory = 16 * 2**20
    spec.option.timestep = 1 / (franka.RATE_HZ * SUBSTEPS)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # Together these keep a pinched object from creeping out of the grasp.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    spec.default.geom.solref = (0.008, 1)
    spec.default.geom.friction = (0.7, 0.005, 0.0001)
    robot.add_robot(spec)
    _add_room(spec)
    _add_cameras(spec)
    for item in definition.objects:
        _add_object(spec, item, placements[item.name], definition)
    return spec.compile()


def change_look(model: Any, levels: Mapping[str, Any]) -> None:
    """Only what is drawn."""
    simulator.scale_light(model, levels)
    simulator.move_camera(model, "scene", levels)
    model.tex_data[:] = np.minimum(model.tex_data * float(levels["light"]), 255)
    if rgb := factors.TABLE_RGB.get(levels["table"]):
        model.geom_rgba[model.body(TABLE).geomadr, :3] = rgb


def _add_object(spec: Any, item: TaskObject, placement: Placement, definition: Definition) -> None:
    prop = PROPS[item.prop]
    if prop.kind == "drawer":
        add_drawer(spec, item.name, prop, placement)
    elif prop.kind == "cloth":
        # It starts flat above what it covers, and drapes itself as the scene settles.
        covered = [PROPS[each.prop] for each in definition.objects if each.under == item.name]
        support_m = max((each.height_m for each in covered), default=0.0)
        add_cloth(spec, item.name, prop, placement, support_m)
    else:
        x_m, y_m, yaw = placement
        support_m = (definition.props[item.inside].wall_m or 0.0) if item.inside else 0.0
        body = spec.worldbody.add_body(
            name=item.name,
            pos=(x_m, y_m, support_m + prop.height_m / 2),
            quat=(math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)),
        )
        body.add_freejoint()
        robot.add_geoms(body, SHAPES[item.prop](prop), prop.footprint.rgba, prop.mass_kg)


def _add_room(spec: Any) -> None:
    floor = box((2.5, 2.5, 0.05), (0, 0, -_TABLE_HEIGHT_M - 0.05))
    robot.add_geoms(spec.worldbody, [floor], _FLOOR_RGBA)
    (x, a), (y, b) = (((lo + hi) / 2, (hi - lo) / 2) for lo, hi in (TABLE_X_M, TABLE_Y_M))
    top = box((a, b, 0.025), (x, y, -0.025))
    robot.add_geoms(spec.worldbody.add_body(name=TABLE), [top], _TABLE_RGBA)


def _add_cameras(spec: Any) -> None:
    for name, camera in rig.CAMERAS.items():
        quat = np.empty(4)
        mujoco.mju_mat2Quat(quat, camera.pose[:3, :3].flatten())
        body = spec.body(robot.HAND) if camera.on_flange else spec.worldbody
        body.add_camera(name=name, pos=camera.position_m, quat=quat, fovy=camera.fovy_deg)
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=-TO_SUN,
        diffuse=(SUN,) * 3,
        specular=(0, 0, 0),
        castshadow=False,
    )
    visual = spec.visual
    visual.headlight.ambient, visual.headlight.diffuse = (AMBIENT,) * 3, (HEADLIGHT,) * 3
    visual.headlight.specular = (0, 0, 0)
    visual.global_.offwidth, visual.global_.offheight = rig.IMAGE_WIDTH, rig.IMAGE_HEIGHT
    # Shadows and multisampling make software OpenGL about twenty times slower.
    visual.quality.shadowsize = visual.quality.offsamples = 0
    visual.quality.numslices, visual.quality.numstacks, visual.quality.numquads = 20, 8, 1
    spec.stat.extent = 1.0  # Clipping distances are multiples of it.
    visual.map.znear, visual.map.zfar = rig.NEAR_M, 10.0
    spec.add_texture(
        name="backdrop",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=BACKDROP_RGB,
        rgb2=BACKDROP_RGB,
        width=2,
        height=12,
    )
