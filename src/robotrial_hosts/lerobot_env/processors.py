"""An environment's own two processors, applied as `lerobot-eval` applies them."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np
import torch
from lerobot.envs import prepare_canonical_observation

from robotrial_hosts.errors import InputError

_LEVEL = 1e-3
"""How far from a whole number of 255ths a pixel may be by float32 rounding."""


class Processors:
    """Most environments have none, and then nothing here touches torch."""

    def __init__(self, config: Any) -> None:
        self._before, self._after = config.get_env_processors()
        self.observations, self.actions = bool(self._before.steps), bool(self._after.steps)
        self.steps = [*self._before.steps, *self._after.steps]
        self.rounded: set[str] = set()
        """The pictures that lost something in becoming bytes again."""

    def reset(self) -> None:
        self._before.reset()
        self._after.reset()

    def observed(self, batch: Mapping[str, Any], task: str) -> tuple[dict[str, Any], str]:
        """The features and instruction that LeRobot would hand a policy, from a batch of one."""
        if not self.observations:
            return {name: values[0] for name, values in batch.items()}, task
        processed = self._before({**prepare_canonical_observation(batch), "task": [task]})
        features = {
            name: self._array(name, values[0])
            for name, values in processed.items()
            if name.startswith("observation.") and isinstance(values, torch.Tensor)
        }
        return features, processed.get("task", [task])[0]

    def action(self, batch: Any) -> Any:
        if not self.actions:
            return batch
        return self._after({"action": torch.from_numpy(batch)})["action"].cpu().numpy()

    def _array(self, name: str, tensor: Any) -> Any:
        array = tensor.cpu().numpy()
        if not name.startswith("observation.image") or array.ndim != 3 or len(array) != 3:
            return array
        levels = array.transpose(1, 2, 0) * 255
        if not -0.5 < levels.min() <= levels.max() < 255.5:
            raise InputError(
                f"the environment's preprocessor takes {name} outside 0 to 1, and policies get RGB "
                "bytes; leave normalising to the checkpoint's own preprocessor"
            )
        if np.abs(levels - levels.round()).max() > _LEVEL:
            self.rounded.add(name)
        return levels.round().astype(np.uint8)
