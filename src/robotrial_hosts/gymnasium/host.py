"""The Gymnasium host."""

from __future__ import annotations

import difflib
import sys
from dataclasses import dataclass, replace
from typing import Any, Mapping, Sequence

import numpy as np

from robotrial_hosts.action_groups import ActionGroup
from robotrial_hosts.api import Floats, NativeTask
from robotrial_hosts.errors import InputError, RigFault
from robotrial_hosts.gymnasium.environment import (
    SUCCESS_KEYS,
    Environment,
    Step,
    attribute,
    flattened,
    is_picture,
    layers,
)
from robotrial_hosts.gymnasium.episode_host import EpisodeHost, check_setting
from robotrial_hosts.gymnasium.simulators import known_groups, unbounded

_USUAL_RATE_HZ = 30.0
"""LeRobot's, for an environment that states none."""


@dataclass(frozen=True)
class _Settings:
    env: str
    options: Mapping[str, Any]
    instruction: str | None
    success_key: str | None
    success_reward: float | None
    clip_actions: bool
    rate_hz: float | None
    render: bool | None


class Gymnasium(EpisodeHost):
    """A registered environment, which is the host's one task."""

    def __init__(
        self,
        env: str,
        options: Mapping[str, Any] | None = None,
        instruction: str | None = None,
        success_key: str | None = None,
        success_reward: float | None = None,
        stop_at_success: bool = True,
        clip_actions: bool = False,
        rate_hz: float | None = None,
        render: bool | None = None,
    ) -> None:
        check_setting("env", env or 0, str, '"gym_pusht:gym_pusht/PushT-v0"')
        check_setting("options", options, Mapping, "{obs_type: state}")
        check_setting("instruction", instruction, str, "push the block")
        check_setting("success_key", success_key, str, "solved")
        check_setting("success_reward", success_reward, (int, float), "0.95")
        check_setting("stop_at_success", stop_at_success, bool, "false")
        check_setting("clip_actions", clip_actions, bool, "true")
        check_setting("rate_hz", rate_hz, (int, float), "20")
        check_setting("render", render, bool, "true")
        if success_key is not None and success_reward is not None:
            raise InputError("give either 'success_key' or 'success_reward', not both")
        self._name = env.strip().rpartition(":")[2]
        super().__init__(self._name, render)
        self._stop_at_success = stop_at_success is not False
        self._settings = _Settings(
            env.strip(),
            options or {},
            instruction,
            success_key,
            success_reward,
            clip_actions,
            rate_hz,
            render,
        )

    def _tasks(self) -> Sequence[NativeTask]:
        built = self._episode_of(self._name).environment
        task = NativeTask(self._name, built.instruction, built.max_steps, episodic=True)
        return [replace(task, stop_at_success=self._stop_at_success)]

    def _build(self, task: str) -> Environment:
        return _Registered(self._settings)


class _Registered(Environment):
    def __init__(self, settings: _Settings) -> None:
        self._settings, self._name = settings, settings.env.rpartition(":")[2]
        self.inner = _make(settings)
        self._space = self.inner.action_space
        self._info_keys: set[str] = set()
        self.sources = [type(layer) for layer in layers(self.inner)]
        limits = [vars(layer).get("_max_episode_steps") for layer in layers(self.inner)]
        self.max_steps = int(min(filter(None, limits), default=0))
        stated = settings.rate_hz
        stated = self.inner.metadata.get("render_fps") if stated is None else stated
        self.rate_hz = _USUAL_RATE_HZ if stated is None else float(stated)
        if stated is None:
            self.cautions = [
                f"{self._name} states no rate, so times assume {_USUAL_RATE_HZ:g} steps a second. "
                "The host's `rate_hz` sets it."
            ]
        self._read_instruction()

    def reset(self, seed: int, index: int) -> Mapping[str, Any]:
        from gymnasium.utils.seeding import np_random

        # What `Env.reset` does with a seed, for those that never pass it on, such as Meta-World.
        self.inner.unwrapped.np_random = np_random(seed)[0]
        observed, _ = self.inner.reset(seed=seed)
        self._read_instruction()
        return dict(flattened(observed))

    def step(self, action: Floats) -> Step:
        space, largest = self._space, np.finfo(self._space.dtype).max
        action = np.clip(action, -largest, largest).astype(space.dtype).reshape(space.shape)
        try:
            observed, reward, terminated, truncated, info = self.inner.step(action)
        except AssertionError as error:
            if space.contains(action):
                raise
            raise RigFault(
                f"{self._name} refused an action outside its Box ({error}). With "
                "`clip_actions: true` under `host:`, actions are brought within it"
            ) from error
        success = self._success(info, float(reward))
        return Step(
            dict(flattened(observed)), float(reward), bool(terminated or truncated), success
        )

    def groups(self, state: Mapping[str, int]) -> Sequence[ActionGroup]:
        low, high = self._space.low.ravel(), self._space.high.ravel()
        groups = known_groups(
            self.inner, state, "agent_pos" if "agent_pos" in state else "observation"
        )
        # Nothing says what holds an unknown robot still, so it gets the least that it can be sent.
        least = np.unique(np.clip(0, low, high))
        rest = float(least[0]) if len(least) == 1 else None
        groups = groups or [unbounded("action", "other", len(low), rest=rest)]
        if not self._settings.clip_actions:
            return groups
        ends = np.cumsum([group.size for group in groups])
        return [
            replace(group, low=low[end - group.size : end], high=high[end - group.size : end])
            for group, end in zip(groups, ends)
        ]

    def no_success(self) -> str:
        key = self._settings.success_key
        wanted = " or ".join(map(repr, SUCCESS_KEYS if key is None else [key]))
        return (
            f"{self._name} gives no success signal: no step of a whole episode had {wanted} in its "
            f"info, which holds {', '.join(sorted(self._info_keys)[:30]) or 'nothing'}. Under "
            "`host:`, name a key that is true or false with `success_key`, or the reward that a "
            "successful step reaches with `success_reward`"
        )

    def close(self) -> None:
        self.inner.close()

    def _read_instruction(self) -> None:
        own = attribute(self.inner, "task_description")
        self.instruction = self._settings.instruction or (str(own) if own else self._name)

    def _success(self, info: Mapping[str, Any], reward: float) -> bool | None:
        named, threshold = self._settings.success_key, self._settings.success_reward
        if threshold is not None:
            return reward >= threshold
        leaves = dict(flattened(info))
        self._info_keys.update(leaves)
        for key in SUCCESS_KEYS if named is None else [named]:
            if leaves.get(key) is not None:
                value = np.asarray(leaves[key])
                if value.size != 1 or value.item() not in (0, 1):
                    raise InputError(
                        f"{self._name} gives {key!r} as {str(leaves[key])[:40]}, which is neither "
                        "true nor false; name another `success_key`, or a `success_reward`"
                    )
                return bool(value.item())
        return None


def _make(settings: _Settings) -> Any:
    """The environment, able to render if its pictures may be wanted."""
    try:
        import gymnasium
    except ImportError as error:
        raise InputError(
            f"{sys.executable} cannot import gymnasium: {error}. Set the host's `python:` to an "
            "interpreter that has Gymnasium and the environment"
        ) from error
    options = {"disable_env_checker": True, **settings.options}
    try:
        env = gymnasium.make(settings.env, **options)
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        near = difflib.get_close_matches(settings.env.rpartition(":")[2], gymnasium.registry, n=1)
        raise InputError(
            f"unknown environment {settings.env!r}. "
            + (f"Did you mean {near[0]!r}? " if near else "")
            + "If a package registers it on import, put that first, as in "
            '"gym_pusht:gym_pusht/PushT-v0"'
        ) from error
    space = env.action_space
    if not (isinstance(space, gymnasium.spaces.Box) and space.dtype.kind == "f"):
        env.close()
        raise InputError(
            f"{settings.env} has the action space {space}, and robotrial sends continuous actions "
            "only, not discrete or nested ones. Choose its continuous version, or register a "
            "wrapper whose action space is a Box of floats"
        )
    observed = flattened(env.observation_space.sample()) if settings.render is None else ()
    wanted = settings.render is not False and not any(
        is_picture(np.asarray(v)) for _, v in observed
    )
    if wanted and env.render_mode is None and "rgb_array" in env.metadata.get("render_modes", ()):
        env.close()
        env = gymnasium.make(settings.env, **{**options, "render_mode": "rgb_array"})
    return env
