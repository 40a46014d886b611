"""`RobotEnv` with a deadline on each call. DROID's own client waits 30 s for every answer."""

from __future__ import annotations

from typing import Any

from robotrial_hosts.own_thread import OwnThread

ANSWER_S = 2.0
"""A reading or a command takes milliseconds."""
LOOK_S = 3.0
HOME_S = 15.0
"""The gripper opens at 0.05 m/s, and DROID then gives the move home at most 4 s."""

_ADVICE = "The arm may still hold its last target: keep clear, and check"


class TimedEnv:
    def __init__(self, env: Any, thread: OwnThread) -> None:
        self._env, self._thread = env, thread
        self.camera_reader = env.camera_reader
        self._constant: dict[str, Any] = {}

    def get_state(self) -> Any:
        with self._within(ANSWER_S):
            return self._env.get_state()

    def update_robot(self, *arguments: Any, **options: Any) -> None:
        with self._within(ANSWER_S):
            self._env.update_robot(*arguments, **options)

    def reset(self) -> None:
        with self._within(HOME_S):
            self._env.reset()

    def look(self) -> Any:
        """The cameras' part of an observation. Only the first asks the control computer too."""
        with self._within(LOOK_S, "the control computer or a camera"):
            if self._constant:
                images, stamps = self._env.read_cameras()
                return {**images, **self._constant, "timestamp": {"cameras": stamps}}
            whole = self._env.get_observation()
            self._constant = {key: whole[key] for key in ("camera_type", "camera_intrinsics")}
            return whole

    def _within(self, seconds: float, what: str = "the control computer") -> Any:
        problem = f"{what} did not answer within {seconds:g} s. {_ADVICE} its cable and server"
        return self._thread.within(seconds, problem)
