"""One call of a policy's network for several queries, each with the noise that it has alone."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Callable, Hashable, Iterator, Sequence

import torch

if TYPE_CHECKING:
    from robotrial_hosts.lerobot_server.gathering import Gathering


class Batcher:
    """Stands in for a function without memory, whose tensors all have the batch first."""

    def __init__(self, network: Callable[..., Any], device: str) -> None:
        self._network, self._device = network, torch.device(device)
        self.asker: tuple[Gathering, object] | None = None
        """Where the next call waits, and whose attempt it is."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        assert self.asker
        gathering, attempt = asker = self.asker
        given, mixed = (args, kwargs), torch.is_autocast_enabled(self._device.type)

        def run(items: Sequence[Any]) -> list[Any]:
            with torch.inference_mode(), self._autocast(mixed):
                return self._run(items)

        try:
            # Other queries are served inside this call, and must not find its modes switched on.
            with torch.inference_mode(False), self._autocast(False):
                return gathering.call(attempt, (self, _kind(given)), (given, self._states()), run)
        finally:
            self.asker = asker

    def _autocast(self, enabled: bool) -> Any:
        return torch.autocast(self._device.type, enabled=enabled)

    def _run(self, items: Sequence[Any]) -> list[Any]:
        args, kwargs = _stacked([given for given, _ in items])
        if len(items) == 1:
            for generator, state in zip(self._generators(), items[0][1]):
                generator.set_state(state)
            return [self._network(*args, **kwargs)]
        generators = [torch.Generator(self._device) for _ in items]
        for generator, (_, states) in zip(generators, items):
            generator.set_state(states[-1])
        before = self._states()
        with _drawn_by_row(generators):
            output = self._network(*args, **kwargs)
        if not all(map(torch.equal, before, self._states())):
            raise RuntimeError("the policy draws noise that cannot be kept apart by query")
        return [_row(output, at) for at in range(len(items))]

    def _generators(self) -> list[Any]:
        """The global ones, with that of the device last."""
        if self._device.type == "cpu":
            return [torch.default_generator]
        index = torch.cuda.current_device() if self._device.index is None else self._device.index
        return [torch.default_generator, torch.cuda.default_generators[index]]

    def _states(self) -> list[Any]:
        return [generator.get_state() for generator in self._generators()]


def batch_network(policy: Any, where: str) -> Batcher:
    """Puts a `Batcher` in place of one method, such as `model.forward`, for every copy too."""
    part, method = where.split(".")
    module, kind = getattr(policy, part), policy.config.type
    batcher = Batcher(getattr(module, method), str(policy.config.device))

    def batched(*args: Any, **kwargs: Any) -> Any:
        if kind == "act":
            # It is also given the instruction, which it ignores.
            args = ({k: v for k, v in args[0].items() if k.startswith("observation.")},)
        elif kind == "smolvla":
            # Instructions of different lengths share a batch once padded, which the mask hides.
            padding = 0, max(policy.config.tokenizer_max_length - args[2].shape[1], 0)
            tokens, mask = (torch.nn.functional.pad(each, padding) for each in args[2:4])
            args = (*args[:2], tokens, mask, *args[4:])
        return batcher(*args, **kwargs)

    setattr(module, method, batched)
    return batcher


@contextmanager
def _drawn_by_row(generators: Sequence[Any]) -> Iterator[None]:
    """LeRobot's `noise` argument would not do, as a diffusion scheduler draws more at each step."""

    def by_row(draw: Callable[..., Any]) -> Callable[..., Any]:
        def drawn(*args: Any, **kwargs: Any) -> Any:
            named = "size" in kwargs
            size = kwargs["size"] if named else args[0] if len(args) == 1 else args
            is_batch = isinstance(size, (tuple, list)) and type(size[0]) is int
            if not is_batch or size[0] != len(generators) or kwargs.get("generator") is not None:
                return draw(*args, **kwargs)
            own = {**kwargs, "size": (1, *size[1:])}
            rows = [draw(*args * named, **{**own, "generator": each}) for each in generators]
            return torch.cat(rows)

        return drawn

    plain = torch.randn, torch.normal
    torch.randn, torch.normal = map(by_row, plain)
    try:
        yield
    finally:
        torch.randn, torch.normal = plain


def _kind(value: Any) -> Hashable:
    """Equal for arguments that can be stacked."""
    if isinstance(value, torch.Tensor):
        return (value.shape, value.dtype) if value.shape[:1] == (1,) else object()
    if isinstance(value, dict):
        return tuple((key, _kind(each)) for key, each in value.items())
    return tuple(map(_kind, value)) if isinstance(value, (tuple, list)) else repr(value)


def _stacked(values: Sequence[Any]) -> Any:
    first = values[0]
    if len(values) == 1:
        return first
    if isinstance(first, torch.Tensor):
        return torch.cat(list(values))
    if isinstance(first, dict):
        return {key: _stacked([each[key] for each in values]) for key in first}
    if isinstance(first, (tuple, list)):
        return type(first)(map(_stacked, zip(*values)))
    return first


def _row(output: Any, at: int) -> Any:
    if isinstance(output, tuple):
        return tuple(_row(each, at) for each in output)
    return None if output is None else output[at : at + 1]
