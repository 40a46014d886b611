"""The probe itself: sampled after every physics substep, and read once a control step."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np

from robotrial_hosts.api import Floats, Signal
from robotrial_hosts.probe.contacts import ContactLog, Touches
from robotrial_hosts.probe.grasp import Grasp
from robotrial_hosts.probe.motion import Motion, pose
from robotrial_hosts.probe.parts import ARM, RETAINED, SELF, TARGET, Parts
from robotrial_hosts.probe.roles import Roles
from robotrial_hosts.probe.settling import Settling
from robotrial_hosts.signals import BODIES, UNITS

_FORCES = {"arm_force_n": ARM, "target_force_n": TARGET, "peak_force_n": RETAINED}
_NAMELESS = ("carried", "gripping", "ee_position_m", "joint_torque_nm")
_ROLE_FREE = ("arm_force_n", "ee_position_m", "joint_torque_nm", "self_contact")
"""The signals that need only the robot told from the furniture."""
_TOUCH_SUBSTEPS = 5
"""A finger touches if it did in any of a step's last few substeps, since contacts flicker."""
_BLOW_UPS = ("BADQPOS", "BADQVEL", "BADQACC", "BADCTRL", "CONTACTFULL", "CNSTRFULL")
"""MuJoCo's warnings that it has reset the state, or dropped controls or contacts."""


def signal_units(torque: bool = True, self_contact: bool = True) -> dict[str, str]:
    """The unit of each signal that a probe gives, with `text` for those that name bodies."""
    offered = {"joint_torque_nm": torque, "self_contact": self_contact}
    units = {name: unit for name, unit in UNITS.items() if offered.get(name, True)}
    return {**units, **{name + BODIES: "text" for name in units if name not in _NAMELESS}}


class Probe:
    """Watches one attempt. Build it once the scene has settled: displacement counts from there.

    It only reads `data`. Call `sample` straight after each `mj_step`, before any `mj_forward`
    replaces the forces that the step applied. `joints` is the length of the torque that `sample`
    will be given; with none there is no torque signal.
    """

    def __init__(self, model: Any, data: Any, roles: Roles, joints: int = 0) -> None:
        self._data, self._roles_known = data, not roles.unknown
        self._timestep_s = float(model.opt.timestep)
        self._parts = parts = Parts(model, roles)
        self._contacts = ContactLog(model, parts)
        self.units = signal_units(joints > 0, parts.can_touch_itself())
        self.diverged = False
        """Whether the physics has blown up. From then on every signal but the text is NaN."""

        self._gripper = model.body(roles.gripper).id
        site = roles.ee_site
        self._ee_m = data.site_xpos[model.site(site).id] if site else data.xpos[self._gripper]
        self._targets = {i: part for i, part in enumerate(parts.objects) if part.role == "target"}
        self._grasps = {i: Grasp() for i, part in self._targets.items() if not part.deformable}
        self._bystanders, self._destinations, self._moving = (
            Motion([part for part in parts.objects if part.role in among], data.xipos)
            for among in (("bystander", "fitting"), ("destination",), ("target",))
        )

        self._settling = Settling(parts, data)

        self._centres_now_m = data.xipos
        self._centres_m = [data.xipos.copy()]
        self._torques_nm = [np.zeros(joints)]
        self._time_s = data.time
        self._kinds = [int(getattr(mujoco.mjtWarning, "mjWARN_" + name)) for name in _BLOW_UPS]
        self._warnings = data.warning.number[self._kinds]

    def sample(self, torque_nm: Floats | None = None) -> None:
        """Record one substep. `torque_nm` is each joint's demand before saturation."""
        self._contacts.sample(self._data)
        self._centres_m.append(self._centres_now_m.copy())
        if torque_nm is not None:
            self._torques_nm.append(torque_nm.copy())

    def read(self, closing: bool) -> dict[str, Signal]:
        """The signals over the substeps since the last reading, which may be none.

        `closing` is whether the gripper was commanded to close, or to stay closed.
        """
        centres_m, self._centres_m = np.array(self._centres_m), self._centres_m[-1:]
        torque_nm = np.abs(self._torques_nm).max(axis=0)
        del self._torques_nm[1:]
        with np.errstate(all="ignore"):
            touches = self._contacts.drain()
            self.diverged = self.diverged or self._blew_up(centres_m, touches)
        if self.diverged:
            return self._unknown(len(torque_nm))

        excused = self._settling.excused(centres_m, touches)
        if len(excused):
            centres_m[:, excused] = centres_m[-1, excused]
            for motion in (self._bystanders, self._destinations):
                motion.start_again(excused, centres_m[-1])

        measured = {
            **self._forces(touches),
            **self._grasping(touches, len(centres_m) - 1, closing),
            "bystander_displacement_m": self._bystanders.displacement_m(centres_m),
            "destination_displacement_m": self._destinations.displacement_m(centres_m),
            "target_speed_m_s": self._moving.speed_m_s(centres_m, self._timestep_s),
            "ee_position_m": (self._ee_m.copy(), ""),
            "joint_torque_nm": (torque_nm, ""),
        }
        signals: dict[str, Signal] = {}
        for name, (value, bodies) in measured.items():
            if not (self._roles_known or name in _ROLE_FREE):
                value, bodies = math.nan, ""
            signals[name], signals[name + BODIES] = value, bodies
        return {name: signals[name] for name in self.units}

    def world(self) -> dict[str, Floats]:
        """Each named object's position in m, then its wxyz quaternion."""
        return {part.name: pose(self._data, part) for part in self._parts.objects}

    def _blew_up(self, centres_m: Floats, touches: Touches) -> bool:
        data = self._data
        # MuJoCo answers a bad state by starting again, which leaves finite, innocent numbers.
        due_s, self._time_s = self._time_s + (len(centres_m) - 1.5) * self._timestep_s, data.time
        restarted = data.time < due_s or (data.warning.number[self._kinds] != self._warnings).any()
        arrays = (data.qpos, data.qvel, centres_m.ravel(), touches.force_n)
        return bool(restarted or not np.abs(np.concatenate(arrays)).max() < mujoco.mjMAXVAL)

    def _unknown(self, joints: int) -> dict[str, Signal]:
        vectors = {"ee_position_m": np.full(3, np.nan), "joint_torque_nm": np.full(joints, np.nan)}
        return {n: "" if n.endswith(BODIES) else vectors.get(n, math.nan) for n in self.units}

    def _forces(self, touches: Touches) -> dict[str, tuple[Signal, str]]:
        parts = self._parts

        def peak(bit: int) -> tuple[float, str]:
            force_n, pair = touches.peak(parts.counts, bit)
            return force_n, " + ".join(parts.all[part].name for part in pair)

        links = peak(SELF)[1]
        forces = {name: peak(bit) for name, bit in _FORCES.items()}
        return {**forces, "self_contact": (bool(links), links)}

    def _grasping(
        self, touches: Touches, substeps: int, closing: bool
    ) -> dict[str, tuple[Signal, str]]:
        late = touches.substep >= substeps - _TOUCH_SUBSTEPS
        pairs = set(zip(touches.one[late].tolist(), touches.other[late].tolist()))
        fingers = self._parts.fingers
        held = [i for i in self._targets if closing and all((i, f) in pairs for f in fingers)]

        data, gripper = self._data, self._gripper
        for index, grasp in self._grasps.items():
            body = self._targets[index].bodies[0]
            centre_m = data.xipos[body]
            in_gripper_m = (centre_m - data.xpos[gripper]) @ data.xmat[gripper].reshape(3, 3)
            grasp.update(closing, index in held, centre_m[2], data.xmat[body, 6:], in_gripper_m)

        named = [(grasp, self._targets[index].name) for index, grasp in self._grasps.items()]
        tilts = [(grasp.tilt_deg, name) for grasp, name in named if grasp.carried]
        slips = [(grasp.slip_m, name) for grasp, name in named if grasp.gripping]
        return {
            "held": (bool(held), " + ".join(self._targets[index].name for index in held)),
            "carried": (bool(tilts), ""),
            "tilt_deg": max(tilts, default=(0.0, "")),
            "gripping": (bool(slips), ""),
            "slip_m": max(slips, default=(0.0, "")),
        }
