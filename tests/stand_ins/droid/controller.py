"""The control computer: an arm and a gripper that close on their targets, and their faults."""

import threading
import time

import numpy as np

from droid import bench

HOME_RAD = np.pi / 5 * np.array([0, -1, 0, -4, 0, 3, 0.0])
LAG_S = 0.12
RECOVERY_S = 1.0
STIFFNESS_NM_PER_RAD = np.array([40, 30, 50, 25, 35, 25, 10.0])


class LostRemote(Exception):
    pass


class Controller:
    def __init__(self):
        bench.log("launch")
        self.faults, self.readings = set(), 0
        self._thread = threading.get_ident()
        self.joints = np.array(bench.SETTINGS["start_rad"] or HOME_RAD + 0.25)
        self._target, self._speeds = self.joints.copy(), np.zeros(7)
        self._gripper = self._gripper_target = 0.0
        self._updated_s, self._frozen_until_s = time.monotonic(), 0.0
        self._running, self._steps = False, 0

    def state(self):
        self._advance()
        joints, stamp_ns = self.joints, int((self._updated_s + 1.7e9) * 1e9)
        torques = STIFFNESS_NM_PER_RAD * (self._target - joints)
        reach = 0.35 + 0.2 * np.sin(joints[1] - HOME_RAD[1])
        height = 0.5 + 0.2 * np.sin(joints[3] - HOME_RAD[3])
        position = [reach * np.cos(joints[0]), reach * np.sin(joints[0]), height]
        state = {
            "cartesian_position": np.array([*position, np.pi, 0, joints[0] - joints[6]]).tolist(),
            "gripper_position": self._gripper,
            "joint_positions": joints.tolist(),
            "joint_velocities": self._speeds.tolist(),
            "joint_torques_computed": torques.tolist(),
            "prev_joint_torques_computed": torques.tolist(),
            "prev_joint_torques_computed_safened": torques.tolist(),
            "motor_torques_measured": (torques + np.array([0, -9, 0, 18, 1, 2, 0])).tolist(),
            "prev_controller_latency_ms": 0.2,
            "prev_command_successful": True,
        }
        seconds, nanos = divmod(stamp_ns, 10**9)
        return state, {"robot_timestamp_seconds": seconds, "robot_timestamp_nanos": nanos}

    def command(self, row, space, gripper_space):
        assert space in ("joint_position", "joint_velocity"), "the stand-in has no kinematics"
        state, _ = self.state()
        target, gripper = np.array(row[:7]), row[7]
        if space == "joint_velocity":
            target = self.joints + 0.2 * target / max(1.0, np.abs(target).max())
        gripper_space = gripper_space or space.split("_")[1]
        assert gripper_space in ("position", "velocity")
        if gripper_space == "velocity":
            gripper = self._gripper + 0.25 * gripper
        self._gripper_target = float(np.clip(gripper, 0, 1))
        bench.log(
            "command",
            space=space,
            action=row,
            target_rad=target.tolist(),
            measured_rad=state["joint_positions"],
            gripper=self._gripper_target,
            readings=self.readings,
        )
        if self._listening():
            if not self._running:
                bench.log("controller_restart")
            self._running, self._target = True, target
        self._steps += 1
        self._advance()
        return {
            "robot_state": state,
            "joint_position": target.tolist(),
            "joint_velocity": ((target - self.joints) / 0.2).tolist(),
            "gripper_position": self._gripper_target,
        }

    def go_home(self):
        self._advance()
        bench.log("reset")
        time.sleep(bench.SETTINGS["reset_s"])
        self._gripper = self._gripper_target = 0.0
        self._steps = 0
        if self._listening() and "blocked" not in self.faults:
            self.joints, self._target, self._running = HOME_RAD.copy(), HOME_RAD.copy(), True

    def _listening(self):
        return time.monotonic() >= self._frozen_until_s and "deaf" not in self.faults

    def _advance(self):
        assert threading.get_ident() == self._thread, "This operation would block forever"
        for kind, struck_s in bench.due_faults(self._steps):
            self._move_until(struck_s)
            self.faults.add(kind)
            if kind in ("reflex", "speed_limit", "stop_button"):
                self._frozen_until_s = struck_s + (1e9 if kind == "stop_button" else RECOVERY_S)
                self._running, self._target = False, self.joints.copy()
            if kind == "speed_limit":
                self._speeds = np.array([0, 0, 2.2, 0, 0, 0, 0.0])
        if "hung" in self.faults:
            time.sleep(30)
            raise LostRemote("timeout after 30s")
        if "unreachable" in self.faults:
            raise LostRemote("Lost remote after 40s heartbeat")
        self._move_until(time.monotonic())

    def _move_until(self, now_s):
        if now_s < max(self._frozen_until_s, self._updated_s):
            return
        share = 1 - np.exp((self._updated_s - now_s) / LAG_S)
        if "blocked" not in self.faults:
            self.joints = self.joints + share * (self._target - self.joints)
            self._speeds = (self._target - self.joints) / LAG_S
        self._gripper += float(share) * (self._gripper_target - self._gripper)
        self._updated_s = now_s
