"""A policy behind a preset: requests become queries, and its actions become the preset's rows."""

import logging
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robotrial.core.errors import InputError
from robotrial.core.policy import Briefing, Needs, Policy, Query
from robotrial.protocols.preset import Preset
from robotrial.protocols.state import fields_of, split
from robotrial.protocols.transport.arrays import as_numbers
from robotrial_hosts.actions import MEANINGS, ActionMeaning
from robotrial_hosts.api import Floats, Image

MAX_REQUEST_BYTES = 64 * 2**20

log = logging.getLogger("robotrial.serve")


class BadRequest(Exception):
    """A request lacks a field, or holds one of the wrong kind."""


class Served:
    """The policy that `robotrial serve` gives to `Protocol.serve`. It takes one call at a time."""

    def __init__(self, name: str, policy: Policy, preset: Preset, with_history: bool) -> None:
        self.preset = preset
        self.facts = {"server": "robotrial serve", "policy": name, "action": str(preset.action)}
        """What the server should say of itself, for `Protocol.greet` to return."""
        if type(policy).reset is not Policy.reset:
            # One instance answers every client, so a second would disturb what it remembers.
            self.facts["clients"] = "one"
        self._policy = policy
        self._needs = policy.needs()
        # The last part is open-ended, so that a row of the wrong width stays wrong.
        edges = [0, *accumulate(part.size for part in preset.parts[:-1]), None]
        self._columns = {part.key: slice(*edges[i : i + 2]) for i, part in enumerate(preset.parts)}
        if problem := _unmet(self._needs, preset, with_history):
            raise InputError(f"cannot serve {name}: {problem}")
        self.meaning = _meanings(self._needs, preset)[0]

    @property
    def rows(self) -> int:
        return max(self.preset.stock.rows or 0, self.preset.rows)

    def reset(self) -> None:
        """Begins an attempt. A constant seed keeps outcomes free of the trials' order."""
        self._policy.reset(Briefing(self.meaning, seed=0))

    def answer(
        self, fields: Mapping[str, Any], earlier: Mapping[int, Mapping[str, Any]] | None = None
    ) -> dict[str, NDArray[np.float32]]:
        """The reply to a request's `fields`, which are as `Protocol.shown` gives them. `earlier`
        has images by steps back."""
        actions = self._policy.act(self._query(fields, earlier or {}))
        try:
            chunk = np.array(actions, dtype=np.float64)
        except (ValueError, TypeError):
            chunk = np.empty((0, 0))
        if chunk.ndim == 2 and chunk.shape[1] == self.meaning.size and len(chunk):
            for group, span in self.meaning.spans:
                if group.open is not None and group.closed is not None:
                    chunk[:, span] = self._gripper(chunk[:, span], group.open, group.closed)
            chunk = self._to_length(chunk)[:, np.argsort(self.preset.columns(self.meaning.size))]
        else:
            # Sent on, so that the client's record says what was wrong with them.
            log.warning("the policy's actions are not (rows, %d)", self.meaning.size)
            chunk = np.atleast_1d(chunk)
        return {key: chunk[..., span].astype(np.float32) for key, span in self._columns.items()}

    def _query(self, fields: Mapping[str, Any], earlier: Mapping[int, Mapping[str, Any]]) -> Query:
        preset = self.preset
        for key in (*preset.images, *preset.state, preset.text):
            if key not in fields:
                raise BadRequest(f"missing required field: {key!r}")
        if not isinstance(fields[preset.text], str):
            raise ValueError(f"{preset.text} must be text")
        vectors = {key: np.asarray(fields[key], dtype=np.float64) for key in preset.state}
        return Query(
            instruction=fields[preset.text].removeprefix(preset.worded("")),
            images=self._images(fields),
            state=split(preset.state, vectors, preset.action in MEANINGS),
            earlier={back: self._images(earlier[back]) for back in self._needs.history},
        )

    def _images(self, fields: Mapping[str, Any]) -> dict[str, Image]:
        images = {}
        for key, camera in self.preset.images.items():
            if (image := as_numbers(fields[key])) is None:
                raise ValueError(f"{key} must be uint8 (height, width, 3), and holds no numbers")
            images[camera] = image
            if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
                raise ValueError(
                    f"{key} must be uint8 (height, width, 3), not {image.dtype} {image.shape}"
                )
        return images

    def _gripper(self, values: Floats, opened: float, shut: float) -> Floats:
        """From the policy's convention to the one that the preset's clients expect."""
        own, wire = self._needs.gripper, self.preset.gripper
        if own == wire:
            return values
        travel = shut - opened
        if own == "as_is":
            closed = (values - opened) / travel
        elif own == "open_from_tenth":
            closed = (values < 0.1).astype(np.float64)
        else:
            closed = ((values > 0.5) == (own == "close_above_half")).astype(np.float64)
        converted = {
            "as_is": opened + closed * travel,
            "close_above_half": closed,
            "open_above_half": 1.0 - closed,
            "open_from_tenth": (closed <= 0.5).astype(np.float64),
        }[wire]
        return np.where(np.isfinite(values), converted, values)

    def _to_length(self, chunk: Floats) -> Floats:
        """Stock clients count on a fixed length. Added rows keep the arm where it has got to."""
        if len(chunk) >= self.rows:
            return chunk[: self.rows]
        last = chunk[-1].copy()
        for group, span in self.meaning.spans:
            if group.kind != "gripper" and (still := group.still({})) is not None:
                last[span] = still
        return np.vstack([chunk, np.tile(last, (self.rows - len(chunk), 1))])


def _meanings(needs: Needs, preset: Preset) -> list[ActionMeaning]:
    """Those that suit both. The policy's own come first, as they say more than a preset's."""
    if needs.actions is None:
        return [preset.meaning] if preset.meaning else []
    return [own for own in needs.actions if not preset.meaning or preset.meaning.fits(own)]


def _unmet(needs: Needs, preset: Preset, with_history: bool) -> str | None:
    if needs.privileged:
        return "it needs true object poses, which no protocol carries; name it in the study instead"
    remedy = "choose another preset with --preset"
    if needs.actions is None and not preset.meaning:
        return "both it and the preset take the host's action, and no request says what that is"
    if needs.actions is not None and not _meanings(needs, preset):
        spaces = " or ".join(meaning.space for meaning in needs.actions)
        return f"it answers in {spaces}, and the preset in {preset.meaning}; {remedy}"
    carried: dict[str, tuple[tuple[Any, ...], tuple[Any, ...]]] = {
        "cameras": (needs.cameras, tuple(preset.images.values())),
        "state": (needs.state, fields_of(preset.state.values())),
        "images from steps back": (needs.history, preset.stock.history if with_history else ()),
    }
    for kind, (needed, given) in carried.items():
        if lacking := [str(item) for item in needed if item not in given]:
            return (
                f"it needs {kind} that the preset does not carry ({', '.join(lacking)}); {remedy}"
            )
    return None
