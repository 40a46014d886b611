"""LeRobot's driver of a robot, connected so that it neither powers the arm nor lets it go."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from contextlib import suppress
from typing import Any, Iterator, Mapping

from robotrial_hosts import lerobot_config
from robotrial_hosts.errors import InputError, RigFault
from robotrial_hosts.lerobot_robot.servos import Servos

_LETS_GO = "disable_torque_on_disconnect"


class Driver:
    """Building one touches no hardware."""

    def __init__(self, keys: Mapping[str, Any]) -> None:
        self.robot = robot = _build(keys)
        from lerobot.motors import SerialMotorsBus

        self.parts = list(_parts(robot))
        """The robot and the arms within it, each with the prefix of its keys."""
        self.servos = [
            Servos(bus, prefix, _is_lerobots(robot) and _is_lerobots(part))
            for prefix, part in self.parts
            for bus in vars(part).values()
            if isinstance(bus, SerialMotorsBus)
        ]
        # A two-armed robot's own `cameras` loses those that share a name.
        found = (c for _, part in self.parts for c in getattr(part, "cameras", {}).values())
        self._cameras = list({id(camera): camera for camera in found}.values())
        for camera in self._cameras:
            if type(camera).__name__ == "ZMQCamera":
                _close_after_its_reader(camera)
        told = [part.config for _, part in self.parts if hasattr(_config(part), _LETS_GO)]
        for config in told:
            setattr(config, _LETS_GO, False)
        self.keeps_torque = bool(self.servos or told)
        """Whether it is known to stay powered when it is disconnected."""
        # LeRobot disconnects a robot that is garbage, as after an uncaught exception.
        for _, part in self.parts if not self.keeps_torque else ():
            part.disconnect = lambda: None
        self.connected = False
        self._left_connected = False
        """Without a serial bus, connecting anew may take the torque off a raised arm, as OpenArm's
        and ReBot's drivers do. So after a fault only the cameras are opened again."""

    def connect(self) -> None:
        """Servos on a serial bus stay as they are. Any other driver may power its motors."""
        for servos in self.servos:
            servos.inspect()
        if not self.servos and _says_uncalibrated(self.robot):
            raise _uncalibrated()
        try:
            if self._left_connected:
                for camera in self._cameras:
                    camera.connect()
            else:
                # LeKiwi's client has no such argument.
                asks = inspect.signature(self.robot.connect).parameters
                self.robot.connect(**{"calibrate": False} if asks else {})
                self._left_connected = not self.servos
            if not self.robot.is_calibrated:
                raise _uncalibrated()
        except BaseException:
            self.disconnect()
            raise
        self.connected = True

    def disconnect(self, for_good: bool = False) -> None:
        """Leaves the motors as they are."""
        self.connected = False
        if for_good or not self._left_connected:
            with suppress(Exception):
                self.robot.disconnect()
        # With a camera that failed to open, LeRobot refuses to disconnect the rest.
        for servos in self.servos:
            servos.close()
        for camera in self._cameras:
            with suppress(Exception):
                camera.disconnect()

    def release(self) -> None:
        """Takes the torque off."""
        failures = list(filter(None, [servos.release() for servos in self.servos]))
        if failures:
            raise RigFault(f"some servos may still be powered: {'; '.join(failures)}")
        if self.servos:
            return
        if not self.connected:
            self.connect()
        for _, part in self.parts:
            vars(part).pop("disconnect", None)
            if hasattr(_config(part), _LETS_GO):
                setattr(part.config, _LETS_GO, True)
        self.connected = self._left_connected = False
        self.robot.disconnect()


def _build(keys: Mapping[str, Any]) -> Any:
    robots, cameras = (lerobot_config.module(name) for name in ("robots", "cameras"))
    # A type is known once its module is imported. Some need packages that others' robots do not.
    for package in (robots, cameras):
        for each in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            with suppress(Exception):
                importlib.import_module(each.name)
    config = lerobot_config.decode(robots.RobotConfig, keys, "robot", "robot")
    if keys["type"] == "sim":
        raise InputError("'sim' is no real robot; use the host lerobot_env")
    try:
        return robots.make_robot_from_config(config)
    except Exception as error:
        raise InputError(f"LeRobot cannot build this robot: {error}") from error


def _parts(robot: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    from lerobot.robots import Robot

    yield prefix, robot
    for name, part in vars(robot).items():
        if isinstance(part, Robot) and not prefix:
            yield from _parts(part, name.partition("_")[0] + "_")


def _close_after_its_reader(camera: Any) -> None:
    """LeRobot closes a stalled camera's socket while its thread still waits on it, which can abort
    the process or hang it. It gives the thread 2 s to end, so no read may take as long."""
    close = camera._cleanup

    def in_order() -> None:
        camera._stop_read_thread()
        close()

    camera._cleanup, camera.timeout_ms = in_order, min(camera.timeout_ms, 500)


def _config(part: Any) -> Any:
    return getattr(part, "config", None)


def _is_lerobots(robot: Any) -> bool:
    """Whether LeRobot's own code passes on its positions. A plug-in may change their units."""
    methods = (type(robot).send_action, type(robot).get_observation)
    return all(method.__module__.startswith("lerobot.") for method in methods)


def _says_uncalibrated(robot: Any) -> bool:
    """Some drivers can tell only once they are connected."""
    try:
        return not robot.is_calibrated
    except Exception:
        return False


def _uncalibrated() -> RigFault:
    return RigFault("LeRobot says that the robot is not calibrated; run lerobot-calibrate")
