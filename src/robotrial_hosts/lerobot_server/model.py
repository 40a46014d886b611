"""A LeRobot policy between its own processors, with a memory and noise for each attempt."""

from __future__ import annotations

import copy
import gc
import random
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Mapping, NamedTuple

import lerobot.processor
import numpy as np
import torch

from robotrial_hosts.errors import InputError
from robotrial_hosts.lerobot_server.batching import batch_network
from robotrial_hosts.lerobot_server.files import NETWORKS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from robotrial_hosts.lerobot_server.files import Checkpoint
    from robotrial_hosts.lerobot_server.gathering import Gathering
    from robotrial_hosts.lerobot_server.real_time import RealTime

_TASK = "task"


class _Instance(NamedTuple):
    policy: Any
    before: Any
    after: Any

    def reset(self) -> None:
        for part in self:
            part.reset()


class Model:
    """One without memory answers any query with a whole chunk. One with memory is driven as
    `lerobot-eval` drives it, a step at a time, and each attempt under way has its own instance.
    So has each attempt of one that batches, as its queries are under way together."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        policy: Any,
        before: Any,
        after: Any,
        facts: Mapping[str, Any],
        batch: bool = False,
    ) -> None:
        self._inputs, self._config = checkpoint.inputs, policy.config
        self._first = _Instance(policy, before, after)
        self._free = [self._first]
        self._taken: dict[object, _Instance] = {}
        self._real_time: RealTime | None = None
        rows = None if checkpoint.remembers else _chunk_rows(self._first)
        self.remembers = rows is None
        self.facts = {**facts, "n_action_steps": rows or 1, "remembers": self.remembers}
        self._batcher = batch_network(policy, NETWORKS[checkpoint.policy]) if batch else None
        # From LeRobot 0.7, which holds the state that a chunk is relative to until it is used up.
        if self.remembers and hasattr(lerobot.processor, "bind_relative_anchor"):
            lerobot.processor.bind_relative_anchor(policy, before)

    def mismatch(self, observation: Mapping[str, Any]) -> str | None:
        """LeRobot would pass over a misnamed or missing camera, and pad a state that is short."""
        if not isinstance(observation.get(_TASK), str):
            return f"LeRobot takes the instruction as {_TASK!r}; set the preset's 'text' to that"
        arrays = {key: each for key, each in observation.items() if isinstance(each, np.ndarray)}
        known = {each.name: each for each in self._inputs}
        known.update({each.key: each for each in self._inputs})
        given = {known[key].name for key in arrays if key in known}
        problems = [f"has no input {key}" for key in arrays if key not in known]
        problems += [f"needs {x.name}" for x in self._inputs if x.needed and x.name not in given]
        if problems:
            return (
                f"the checkpoint {' and '.join(problems)}; use its names in the preset's 'images' "
                f"and 'state', which are: {', '.join(each.name for each in self._inputs)}"
            )
        for key, array in arrays.items():
            if known[key].camera:
                if array.dtype != np.uint8 or array.shape[2:] != (3,):
                    return f"{key} is a camera; put it under the preset's 'images'"
            elif array.shape != known[key].shape:
                return (
                    f"the checkpoint was trained on {key} of shape {known[key].shape}, not "
                    f"{array.shape}; correct the preset's 'state'"
                )
        return None

    def real_time(self) -> RealTime:
        """Switches real-time chunking on."""
        policy = self._first.policy
        if not hasattr(policy, "chunk_inference_spec"):
            raise InputError("real-time chunking needs LeRobot 0.7; give 'inference: async'")
        if self.remembers or not policy.supports_rtc():
            raise InputError(
                f"LeRobot has no real-time chunking for this {self._config.type} checkpoint; give "
                "'inference: async'"
            )
        if self._real_time is None:
            from robotrial_hosts.lerobot_server.real_time import RealTime

            self._real_time = RealTime(*self._first)
        return self._real_time

    def begin(self, attempt: object) -> None:
        if self.remembers or self._batcher:
            self.end(attempt)
            self._taken[attempt] = self._free.pop() if self._free else _copied(self._first)
            self._taken[attempt].reset()

    def end(self, attempt: object) -> None:
        if self._real_time:
            self._real_time.forget(attempt)
        if attempt in self._taken:
            self._free.append(self._taken.pop(attempt))

    def act(
        self,
        attempt: object,
        observation: Mapping[str, Any],
        seed: int,
        query: int,
        rtc: tuple[int, int] | None = None,
        gathering: Gathering | None = None,
    ) -> NDArray[np.float32]:
        """(rows, action size), in the units of the training data."""
        if self._batcher:
            assert gathering
            self._batcher.asker = gathering, attempt
            if attempt not in self._taken:
                self.begin(attempt)
        policy, before, after = instance = self._taken.get(attempt, self._first)
        if not self.remembers:
            instance.reset()
        device = torch.device(self._config.device).type
        _seed(int(np.random.SeedSequence([seed, query]).generate_state(1)[0]), device)
        with torch.no_grad(), torch.autocast(device) if self._config.use_amp else nullcontext():
            batch = before({key: _batched(value) for key, value in observation.items()})
            if rtc:
                return np.asarray(self.real_time().chunk(attempt, batch, *rtc).numpy())
            with torch.inference_mode():
                ask = policy.select_action if self.remembers else policy.predict_action_chunk
                output = ask(batch)
            # A `PolicyOutput` is a map that holds predictions beside the action.
            actions = after(output if isinstance(output, torch.Tensor) else output["action"])
        return np.asarray(actions.float().cpu().numpy().reshape(-1, actions.shape[-1]))

    def unload(self) -> None:
        del self._first, self._free, self._taken, self._real_time, self._batcher
        gc.collect()
        torch.cuda.empty_cache()


def _chunk_rows(instance: _Instance) -> int | None:
    """How many rows of a chunk LeRobot executes, or None unless a chunk surely depends on nothing
    but the present observation. Stepping is right for any policy, and only slower."""
    for step in (*instance.before.steps, *instance.after.steps):
        resets = type(step).reset is not lerobot.processor.ProcessorStep.reset
        # This one keeps only the state of the present query, for the postprocessor.
        if resets and type(step).__name__ != "RelativeActionsProcessorStep":
            return None
    config = instance.policy.config
    if not hasattr(instance.policy, "chunk_inference_spec"):  # Before LeRobot 0.7.
        plain = hasattr(config, "chunk_size") and config.observation_delta_indices in (None, [0])
        return getattr(config, "n_action_steps", None) if plain else None
    try:
        spec = instance.policy.chunk_inference_spec()
    except ValueError:
        return None
    return int(spec.execution_steps) if spec.current_observation_only else None


def _copied(instance: _Instance) -> _Instance:
    """LeRobot's policies keep their memory wherever they like, so all is copied but the weights."""
    shared = {id(parameter): parameter for parameter in instance.policy.parameters()}
    return copy.deepcopy(instance, shared)


def _seed(seed: int, device: str) -> None:
    random.seed(seed)
    np.random.seed(seed)
    # Seeding every kind of device takes as long as a small model's answer.
    (torch.default_generator if device == "cpu" else torch).manual_seed(seed)


def _batched(value: Any) -> Any:
    """A batch of one, as LeRobot's `preprocess_observation` makes it."""
    if not isinstance(value, np.ndarray):
        return [value]
    tensor = torch.from_numpy(value[None].copy())
    if value.dtype == np.uint8:
        return tensor.permute(0, 3, 1, 2).contiguous().float() / 255
    return tensor
