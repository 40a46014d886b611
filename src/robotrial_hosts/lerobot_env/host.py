"""The LeRobot environment host."""

from __future__ import annotations

from contextlib import closing
from typing import Any, Mapping, Sequence

import numpy as np

from robotrial_hosts import lerobot_config
from robotrial_hosts.action_groups import ActionGroup
from robotrial_hosts.api import Floats, NativeTask
from robotrial_hosts.errors import InputError
from robotrial_hosts.gymnasium.environment import SUCCESS_KEYS, Environment, Step, attribute
from robotrial_hosts.gymnasium.episode_host import EpisodeHost, check_setting
from robotrial_hosts.gymnasium.simulators import known_groups, unbounded

_STATE = "observation.state"
_LARGEST = float(np.finfo(np.float32).max)


class LerobotEnv(EpisodeHost):
    """Each task is one of LeRobot's vector environments, with a batch of one."""

    def __init__(self, env: Mapping[str, Any] | str, render: bool | None = None) -> None:
        self._env = {"type": env} if isinstance(env, str) else env
        if not (isinstance(self._env, Mapping) and isinstance(self._env.get("type"), str)):
            raise InputError("'env' needs LeRobot's name for it, as in `env: {type: pusht}`")
        check_setting("render", render, bool, "true")
        super().__init__(f"LeRobot's {self._env['type']}", render)
        self._ids: dict[str, tuple[str, int]] = {}
        self._listed: _Vector | None = None

    def _tasks(self) -> Sequence[NativeTask]:
        base = lerobot_config.module("envs").EnvConfig
        self._config = config = lerobot_config.decode(base, self._env, "env", "environment")
        suites = [suite.strip() for suite in (config.task or "").split(",") if suite.strip()]
        first = _Vector(config, suites[0] if suites else None, None)
        described = first.descriptor
        self._ids = {
            suite if described.tasks[suite] == [0] else f"{suite}/{number}": (suite, number)
            for suite in suites or described.tasks
            for number in described.tasks[suite]
        }
        if len(self._ids) == 1:
            self._listed = first
            return [first.native(*self._ids)]
        first.close()
        tasks = []
        for name, (suite, number) in self._ids.items():
            with closing(_Vector(config, suite, number)) as vector:
                described.check_suite(suite, vector.descriptor)
                tasks.append(vector.native(name))
        return tasks

    def _build(self, task: str) -> Environment:
        listed, self._listed = self._listed, None
        return listed or _Vector(self._config, *self._ids[task])


class _Vector(Environment):
    def __init__(self, config: Any, suite: str | None, number: int | None) -> None:
        from lerobot.envs import make_task_env

        from robotrial_hosts.lerobot_env.processors import Processors

        self._config, self._processors = config, Processors(config)
        self._vector = make_task_env(config, suite, number)
        self.max_steps = int(self._vector.call("_max_episode_steps")[0])
        self.descriptor = self._vector.descriptor
        self.rate_hz = float(self.descriptor.fps)
        self.processed = self._processors.observations
        self.sources = [type(config), *map(type, self._processors.steps)]
        # LeRobot offers no other way to the environment itself. A served one has none.
        (own,) = getattr(self._vector, "_envs", [None])
        self.inner = None if hasattr(own, "num_envs") else own
        self._info_keys: set[str] = set() if own else set(SUCCESS_KEYS)
        self._served = own is None
        if own is None:
            self.reset(0, 0)
        else:
            self._listen_to(own)
            self.instruction = str(
                getattr(own, "task_description", getattr(own, "task", self._vector.task_group))
            )

    @property
    def cautions(self) -> Sequence[str]:  # type: ignore[override]
        served = "A served environment that never speaks of success looks like one that failed."
        return [served] * self._served + [
            f"The environment's preprocessor blends the pixels of {name}, which are then rounded "
            "to bytes, so episodes may differ from lerobot-eval's."
            for name in sorted(self._processors.rounded)
        ]

    def native(self, name: str) -> NativeTask:
        starts = attribute(self.inner, "_init_states")
        return NativeTask(
            name,
            self.instruction,
            self.max_steps,
            max_scenes=None if starts is None else len(starts),
            episodic=True,
            stop_at_success=False,
        )

    def reset(self, seed: int, index: int) -> Mapping[str, Any]:
        if attribute(self.inner, "init_state_id") is not None:
            # LeRobot's LIBERO counts its resets, so that episode i has initial state i.
            self.inner.unwrapped.init_state_id = index
        self._processors.reset()
        batch, info = self._vector.reset(seed=[seed])
        observed, self.instruction = self._processors.observed(batch, info["task"][0])
        return observed

    def step(self, action: Floats) -> Step:
        actions = np.clip(action, -_LARGEST, _LARGEST).astype(np.float32)[None]
        batch, reward, terminated, truncated, info = self._vector.step(
            self._processors.action(actions)
        )
        said = not self._info_keys.isdisjoint(SUCCESS_KEYS)
        return Step(
            self._processors.observed(batch, info["task"][0])[0],
            float(reward[0]),
            bool(terminated[0] or truncated[0]),
            bool(info["is_success"][0]) if said else None,
        )

    def groups(self, state: Mapping[str, int]) -> Sequence[ActionGroup]:
        (size,), mode = self.descriptor.action_feature.shape, self.descriptor.control_mode
        if self._processors.actions:
            (size,) = getattr(self._config.features.get("action"), "shape", (size,))
        elif not self.processed:
            known = known_groups(self.inner, state, _STATE)
            if known:
                return known
            if mode == "position" and state.get(_STATE) == size:
                return [unbounded("action", "other", size, state=_STATE)]
        return [unbounded("action", "other", size, rest=0.0 if mode == "delta" else None)]

    def no_success(self) -> str:
        return (
            f"LeRobot's {self._config.type} gives no success signal: no step of a whole episode "
            "had 'is_success' or 'success' in its info, so every episode would count as a failure. "
            "Return one of them from its step, or use the gymnasium host, which can be told "
            "another key or a reward"
        )

    def close(self) -> None:
        self._vector.close()

    def _listen_to(self, own: Any) -> None:
        """LeRobot takes an `info` that says nothing of success to mean failure."""
        step = own.step

        def heard(action: Any) -> Any:
            result = step(action)
            self._info_keys.update(result[-1])
            return result

        own.step = heard
