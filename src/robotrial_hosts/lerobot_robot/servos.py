"""The servos of one serial bus: when they get power, how they are held, and what they report."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Mapping

from robotrial_hosts.errors import HostError, InputError, RigFault, SafetyStop

SIGNALS = {
    "joint_load_pct": ("Present_Load", 0.1),
    "joint_current_a": ("Present_Current", 0.0065),
    "joint_temperature_c": ("Present_Temperature", 1.0),
}
"""Each signal's register on Feetech's STS servos, and what one count of it is."""

DEGREES, HUNDREDS = "deg", "±100 of its range"

_TORQUE, _PRESENT, _GOAL = "Torque_Enable", "Present_Position", "Goal_Position"
_RETRIES = 2
_SLOW_S = 0.25
"""How often temperature and torque are read. Each read takes the bus a millisecond or two."""
_GRIP_DEG = 5.0
"""How far past its measured place a held gripper may aim, so that it keeps a light grip."""
_OUTSIDE_DEG = 5.0
"""How far outside its range a joint may be powered. The servo pulls it back in at full speed."""
_OVERLOAD = 32
_FLAGS = {
    "Status": {1: "voltage", 2: "encoder", 4: "temperature", 8: "current", _OVERLOAD: "load"},
    "Hardware_Error_Status": {
        1: "voltage",
        4: "temperature",
        8: "encoder",
        16: "circuit",
        _OVERLOAD: "load",
    },
}
"""The alarms of Feetech's servos, and of Dynamixel's."""


@dataclass(frozen=True)
class Range:
    """What a calibration says of a joint, in the units of its commands."""

    low: float
    high: float
    units: str
    per_degree: float
    measured: bool
    """False of an arm that was never moved to its stops, as an OMX is not: its ranges are all a
    whole turn, and its servos would push on past them."""


class Servos:
    """Takes charge of the bus's torque: LeRobot's driver can no longer switch it on or off."""

    def __init__(self, bus: Any, prefix: str, as_calibrated: bool) -> None:
        """`as_calibrated` says that the robot's positions are the bus's own."""
        import rustypot

        self.bus, self._prefix, self._as_calibrated = bus, prefix, as_calibrated
        self._models = {n: rustypot.find_model(m.model)[1] for n, m in bus.motors.items()}
        self.reports = all(motor.model.startswith("sts") for motor in bus.motors.values())
        self._powered: set[str] = set()
        self._wheels: set[str] = set()
        self._slow: dict[str, Mapping[str, int]] = {}
        self._slow_s = float("-inf")
        self._write = bus.write
        bus.write, bus.disable_torque = self._set, self._unlock
        bus.enable_torque = lambda *_, **__: None

    @property
    def names(self) -> list[str]:
        return [self._prefix + motor for motor in self.bus.motors]

    def ranges(self) -> dict[str, Range]:
        """By the key of each joint's position."""
        if set(self.bus.calibration) != set(self.bus.motors):
            raise InputError(
                f"LeRobot has no calibration for the arm on {self.bus.port} under this 'id' and "
                "'calibration_dir', so its ranges are unknown. Correct those, or run "
                "lerobot-calibrate"
            )
        motors = self.bus.motors if self._as_calibrated else ()
        return {f"{self._prefix}{motor}.pos": self._range(motor) for motor in motors}

    def inspect(self) -> None:
        """Refuses a miscalibrated arm, and notes which servos are powered. It writes nothing."""
        self.close()
        self.bus.connect()
        try:
            if not self.bus.is_calibrated:
                raise RigFault(
                    f"the servos on {self.bus.port} are not calibrated as the file says, so their "
                    "angles would be shifted. Check that the 'port' and 'id' are this arm's, or "
                    "run lerobot-calibrate"
                )
            self._powered = {motor for motor, on in self._read(_TORQUE).items() if on}
        finally:
            self.close()

    def power(self) -> None:
        """Switches the torque on with each goal where its joint is, so that nothing jumps."""
        modes = self._read_where("Operating_Mode").items()
        self._wheels = {
            n for n, mode in modes if mode == self._models[n].operating_modes["velocity"]
        }
        off = [motor for motor, on in self._read(_TORQUE).items() if not on]
        present = self._read(_PRESENT)
        goals = {motor: present[motor] for motor in off if motor not in self._wheels}
        for motor, count in goals.items():
            calibration = self.bus.calibration[motor]
            outside = max(calibration.range_min - count, count - calibration.range_max)
            if outside > self._counts(motor, _OUTSIDE_DEG):
                raise RigFault(
                    f"{self._prefix}{motor} is outside its calibrated range, and would jump if it "
                    "were powered; move it inside by hand"
                )
        for motor in off:
            register, goal = (_GOAL, goals[motor]) if motor in goals else ("Goal_Velocity", 0)
            self._write(register, motor, goal, normalize=False, num_retry=_RETRIES)
        type(self.bus).enable_torque(self.bus, off, num_retry=_RETRIES)
        self._powered, self._slow_s = set(self.bus.motors), float("-inf")

    def positions(self, goals: bool = False) -> dict[str, float]:
        """By key, of the joints that `ranges` has."""
        register = _GOAL if goals else _PRESENT
        read = self.bus.sync_read(register, num_retry=_RETRIES) if self._as_calibrated else {}
        return {f"{self._prefix}{motor}.pos": float(at) for motor, at in read.items()}

    def hold(self) -> None:
        """One by one, so that a silent servo does not keep the others from stopping."""
        for motor in self.bus.motors:
            with suppress(Exception):
                if motor in self._wheels:
                    self._write("Goal_Velocity", motor, 0, normalize=False, num_retry=_RETRIES)
                    continue
                goal = now = self.bus.read(_PRESENT, motor, normalize=False, num_retry=1)
                if is_gripper(motor):
                    most = self._counts(motor, _GRIP_DEG)
                    last = self.bus.read(_GOAL, motor, normalize=False, num_retry=1)
                    goal = min(max(last, now - most), now + most)
                self._write(_GOAL, motor, goal, normalize=False, num_retry=_RETRIES)

    def poll(self, powered: bool, alarms_only: bool = False) -> dict[str, list[float]]:
        """Each signal's value for each servo. Raises what a servo that should be `powered` flags.

        LeRobot reads positions as usual from a servo in alarm, and commands a silent one.
        """
        signalled = [register for register, _ in SIGNALS.values()] if self.reports else []
        if not alarms_only and time.monotonic() - self._slow_s > _SLOW_S:
            self._slow = {each: self._read(each) for each in (_TORQUE, *signalled[2:])}
            self._slow_s = time.monotonic()
        if powered:
            self._raise_alarm()
        if alarms_only:
            return {}
        read = {**self._slow, **{register: self._read(register) for register in signalled[:2]}}
        return {
            name: [count * scale for count in read[register].values()]
            for name, (register, scale) in SIGNALS.items()
            if self.reports
        }

    def release(self) -> str | None:
        """Takes the torque off, whatever the calibration. Says what kept it from that."""
        try:
            if not self.bus.is_connected:
                self.bus.connect(handshake=False)
            type(self.bus).disable_torque(self.bus, num_retry=5)
        except Exception as error:
            return " ".join(str(error).split())
        self._powered = set()
        return None

    def close(self) -> None:
        with suppress(Exception):
            self.bus.disconnect(False)

    def _raise_alarm(self) -> None:
        alarms: list[HostError] = []
        for register, flags in _FLAGS.items():
            for motor, status in self._read_where(register).items():
                # LeRobot sets a gripper's overload so low that any firm grasp reaches it.
                status &= ~_OVERLOAD if is_gripper(motor) else ~0
                name = self._prefix + motor
                alarms += [_alarm(name, cause) for bit, cause in flags.items() if status & bit]
        alarms += [
            RigFault(f"{self._prefix}{motor} has lost its torque; check the power supply")
            for motor, on in self._slow[_TORQUE].items()
            if not on
        ]
        if alarms:
            raise max(alarms, key=lambda alarm: isinstance(alarm, SafetyStop))

    def _set(self, register: str, motor: str, value: float, **options: Any) -> None:
        """In place of the bus's `write`. LeRobot takes the torque off to write its settings, and
        a raised arm would sag. So those of a powered servo must be right already."""
        if register.lower() == _TORQUE.lower():
            return
        if motor not in self._powered or register.lower().startswith("goal_"):
            self._write(register, motor, value, **options)
        elif self.bus.read(register, motor, normalize=False, num_retry=_RETRIES) != value:
            raise RigFault(
                f"{self._prefix}{motor} is powered, with another {register} than this study's. "
                "Rest the arm with `robotrial release`, and try again"
            )

    def _unlock(self, *_: Any, **__: Any) -> None:
        """In place of the bus's `disable_torque`, which also lets settings be written."""
        off = [motor for motor in self.bus.motors if motor not in self._powered]
        type(self.bus).disable_torque(self.bus, off, num_retry=_RETRIES)

    def _read(self, register: str, motors: list[str] | None = None) -> Mapping[str, int]:
        return dict(self.bus.sync_read(register, motors, normalize=False, num_retry=_RETRIES))

    def _read_where(self, register: str) -> Mapping[str, int]:
        having = [name for name, model in self._models.items() if model.register(register.lower())]
        return self._read(register, having) if having else {}

    def _counts(self, motor: str, degrees: float) -> int:
        return round(degrees * int(self._models[motor].resolution) / 360)

    def _range(self, motor: str) -> Range:
        calibration = self.bus.calibration[motor]
        counts = calibration.range_max - calibration.range_min
        if counts <= 0:
            raise InputError(f"the calibration gives {motor} no range; run lerobot-calibrate")
        degrees = counts * 360 / (self._models[motor].resolution - 1)
        low, high, units = {
            "degrees": (-degrees / 2, degrees / 2, DEGREES),
            "range_m100_100": (-100.0, 100.0, HUNDREDS),
            "range_0_100": (0.0, 100.0, "% of its range"),
        }[self.bus.motors[motor].norm_mode.value]
        turns = (
            (each.range_max - each.range_min + 1) / self._models[name].resolution
            for name, each in self.bus.calibration.items()
        )
        return Range(low, high, units, (high - low) / degrees, min(turns) < 1)


def is_gripper(name: str) -> bool:
    return "gripper" in name.lower()


def _alarm(servo: str, cause: str) -> HostError:
    if cause in ("load", "current"):
        return SafetyStop(
            f"the servo {servo} reports too much {cause}; free the arm if it is stuck"
        )
    # Heat builds up over many attempts, so no one policy is to blame for it.
    remedy = "let it cool" if cause == "temperature" else "check it and the power supply"
    return RigFault(f"the servo {servo} reports a fault of its {cause}; {remedy}")
