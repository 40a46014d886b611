"""What is known of PushT, ALOHA and Meta-World beyond what their spaces say.

None of the three keeps an action within its `Box`. PushT aims at any point, ALOHA's arms start
outside it, and Meta-World clips the hand's move but pays reward on the gripper's value as it was
given. So their actions are unbounded here, as they are in LeRobot.
"""

from __future__ import annotations

import math
from typing import Any, Callable, Mapping

import numpy as np

from robotrial_hosts.action_groups import ActionGroup
from robotrial_hosts.api import Image
from robotrial_hosts.gymnasium.environment import layers

_PUSHT, _ALOHA = "gym_pusht.envs.pusht.PushTEnv", "gym_aloha.env.AlohaEnv"
_LEROBOTS_METAWORLD = "lerobot.sim.integrations.metaworld.MetaworldEnv"
_METAWORLD = "metaworld.sawyer_xyz_env.SawyerXYZEnv"
_BLIND = tuple(f"gymnasium.wrappers.common.{name}" for name in ("TimeLimit", "OrderEnforcing"))
"""Wrappers that never look at an observation."""
_BLANK = np.zeros((1, 1, 3), np.uint8)


def unbounded(name: str, kind: str, size: int, **details: Any) -> ActionGroup:
    return ActionGroup(name, kind, (-math.inf,) * size, (math.inf,) * size, **details)


def known_groups(env: Any, state: Mapping[str, int], position: str) -> list[ActionGroup] | None:
    """Its action, if it is one of the three. `position` is the state field of `agent_pos`."""
    if env is None or env.action_space != env.unwrapped.action_space:
        return None
    kinds = set(map(_name, type(env.unwrapped).__mro__))

    def measured(start: int, stop: int) -> tuple[str, ...]:
        return (f"{position}[{start}:{stop}]",) if position in state else ()

    if _PUSHT in kinds:
        return [unbounded("agent", "pose", 2, units="pixels", state=measured(0, 2))]
    if _ALOHA in kinds:
        groups = []
        for side, at in (("left", 0), ("right", 7)):
            joints, fingers = measured(at, at + 6), measured(at + 6, at + 7)
            groups += [
                unbounded(f"{side}_arm", "joint_position", 6, units="rad", state=joints),
                unbounded(f"{side}_gripper", "gripper", 1, open=1.0, closed=0.0, state=fingers),
            ]
        return groups
    if kinds & {_METAWORLD, _LEROBOTS_METAWORLD}:
        return [
            unbounded("hand", "pose_change", 3, units="1 = 0.01 m a step", frame="world"),
            unbounded("gripper", "gripper", 1, open=-1.0, closed=1.0),
        ]
    return None


def forget_last_episode(env: Any) -> None:
    """PushT's `render` marks the latest action, which after a reset would be another policy's."""
    if env is not None and _name(type(env.unwrapped)) == _PUSHT:
        env.unwrapped._last_action = None


class Shutter:
    """Keeps an environment from drawing inside each step, and draws when someone looks.

    These three draw last of all in a step, and read nothing from the picture, so a picture drawn
    afterwards is the same one. That cannot be known of any other environment, or through a wrapper.
    """

    def __init__(self, owner: Any, method: str, draw: Callable[[], Image]) -> None:
        self._draw, self._open = draw, False
        real = getattr(owner, method)
        setattr(owner, method, lambda *a, **k: real(*a, **k) if self._open else _BLANK)

    @classmethod
    def fit(cls, env: Any, picture: Image) -> Shutter | None:
        """`picture` is the one that the environment has just given."""
        if env is None:
            return None
        *wrappers, own = layers(env)
        if not all(_name(type(wrapper)) in _BLIND for wrapper in wrappers):
            return None
        kind = _name(type(own))
        if kind == _LEROBOTS_METAWORLD:
            parts = own._env, "render", own.render
        elif kind == _ALOHA:
            physics = own._env.physics
            parts = physics, "render", lambda: physics.render(*picture.shape[:2], camera_id="top")
        elif kind == _PUSHT:
            parts = own, "_render", lambda: own._render()
        else:
            return None
        # Another release of the simulator may come by its picture in another way.
        return cls(*parts) if np.array_equal(parts[2](), picture) else None

    def picture(self, draw: Callable[[], Image] | None = None) -> Image:
        """The observation's, or whatever `draw` makes while drawing is allowed."""
        self._open = True
        try:
            return (draw or self._draw)()
        finally:
            self._open = False


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
