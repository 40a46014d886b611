"""Importing LeRobot quickly. For a small policy, that is much of a short study's time."""

from __future__ import annotations

import gc
import sys
from contextlib import contextmanager
from typing import Iterator, Sequence

from robotrial_hosts.lerobot_server.files import Checkpoint

_EXTRAS = {"datasets", "diffusers", "peft", "transformers"}
"""LeRobot imports each of these if it is installed, and from 0.7 works without."""
_NEEDED = {"act": set(), "diffusion": {"diffusers"}}
_PLAIN_STEPS = {
    "absolute_actions_processor",
    "device_processor",
    "normalizer_processor",
    "relative_actions_processor",
    "rename_observations_processor",
    "to_batch_processor",
    "unnormalizer_processor",
}


def is_plain(checkpoint: Checkpoint) -> bool:
    """Whether it is known to need no plug-in, and which extras it needs."""
    return checkpoint.policy in _NEEDED and _PLAIN_STEPS.issuperset(checkpoint.steps)


def lerobot_version() -> tuple[int, ...]:
    import lerobot

    return tuple(int(part) for part in lerobot.__version__.split(".")[:2] if part.isdigit())


@contextmanager
def importing_for(checkpoints: Sequence[Checkpoint]) -> Iterator[None]:
    """LeRobot is made to look as it does when installed without the extras that none needs."""
    if lerobot_version() >= (0, 7) and checkpoints and all(map(is_plain, checkpoints)):
        for name in _EXTRAS.difference(*(_NEEDED[each.policy] for each in checkpoints)):
            sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    # Torch makes millions of objects that live for ever, and need not be searched for cycles.
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
