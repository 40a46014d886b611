"""How an environment begins, as evidence."""

from __future__ import annotations

from typing import Any

import numpy as np

from robotrial_hosts.api import Start

_MODEL = ("body_pos", "body_quat", "body_mass", "geom_size", "geom_friction")
"""What resets draw that no state holds, such as a cabinet's place or the size of a cube."""


def start_of(env: Any) -> Start:
    """Equal for two episodes only if their physics begins alike, bit for bit."""
    model, data = env.sim.model._model, env.sim.data._data
    arrays = {"qpos": data.qpos, "qvel": data.qvel, **{n: getattr(model, n) for n in _MODEL}}
    return Start({name: np.array(array, dtype=float).ravel() for name, array in arrays.items()})
