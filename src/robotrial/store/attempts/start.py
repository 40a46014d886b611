"""What identifies the start of an attempt."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, ZipFile

import numpy as np

from robotrial.core.errors import InputError
from robotrial.study.plan import PlannedScene, digest
from robotrial_hosts.api import Floats, Observation, Scene, Start

_PLAIN_DOUBLES = b"{'descr': '<f8', 'fortran_order': False,"
_HEADER_AT = 10


@dataclass(frozen=True)
class StartFacts:
    """What robotrial reads of `Start.facts`. A user's own host may put anything there, so a value
    of another type counts as not given."""

    instruction: str | None = None
    """The host's own words for this episode."""
    physics: object = None
    """Parameters that must be alike in all attempts of a scene."""
    roles: Mapping[str, str] | None = None
    """Each object's role, by its name."""
    bodies: Mapping[str, Sequence[str]] | None = None
    """The twin's names of bodies, by role."""

    @classmethod
    def of(cls, facts: Mapping[str, Any]) -> StartFacts:
        kinds = {"instruction": str, "physics": object, "roles": dict, "bodies": dict}
        return cls(**{k: facts[k] for k in kinds if k in facts and isinstance(facts[k], kinds[k])})


def scene_hash(scene: Scene, start: Start) -> str:
    return arrays_hash(start.arrays) if start.arrays else placement_hash(scene)


def arrays_hash(arrays: Mapping[str, Floats]) -> str:
    return digest({name: _bytes(array).hex() for name, array in arrays.items()})


def placement_hash(scene: Scene | PlannedScene) -> str:
    return digest(scene.index, scene.seed, dict(scene.placements))


def start_columns(start: Start, first: Observation) -> dict[str, tuple[str, int]]:
    """Found by their values, since only the host knows how its arrays are laid out."""
    arrays = {name: _bytes(array) for name, array in start.arrays.items()}
    found: dict[str, tuple[str, int]] = {}
    for prefix, values in (("state", first.state), ("world", first.world)):
        for column, value in values.items():
            wanted = _bytes(value)
            for name, array in arrays.items():
                if any(wanted) and (at := array.find(wanted)) % 8 == 0:
                    found.setdefault(f"{prefix}.{column}", (name, at // 8))
    return found


def read_flat_arrays(path: Path) -> dict[str, Floats]:
    """The arrays of a start, each as one run of doubles."""
    with ZipFile(io.BytesIO(path.read_bytes())) as archive:
        if any(each.compress_type != ZIP_STORED for each in archive.infolist()):
            raise InputError("it is compressed, and robotrial writes it plain")
        return {name.removesuffix(".npy"): _flat(archive.read(name)) for name in archive.namelist()}


def _flat(npy: bytes) -> Floats:
    # numpy compiles each header as Python, which is a large share of an audit's cost.
    if npy.startswith(_PLAIN_DOUBLES, _HEADER_AT):
        return np.frombuffer(npy, "<f8", offset=npy.index(b"\n", _HEADER_AT) + 1)
    return np.asarray(np.load(io.BytesIO(npy)), "<f8").ravel()


def _bytes(array: Floats) -> bytes:
    return np.asarray(array, "<f8").tobytes()
