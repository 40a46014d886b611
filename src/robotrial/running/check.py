"""A dry run: each policy is asked once about a real observation, and nothing is sent on."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from robotrial.errors import InputError, Outage, PolicyFailure
from robotrial.policies.client import Client
from robotrial.policies.description import difference
from robotrial.running.addresses import addresses_of
from robotrial.running.connections import make_ready
from robotrial.running.entrant import Entrant, make_query
from robotrial.running.guard import Guard
from robotrial.running.rig import look_without_moving
from robotrial.running.setup import Setup
from robotrial.store import files
from robotrial.study.schedule import plan_scene
from robotrial_hosts import franka
from robotrial_hosts.api import Observation, Offer, Scene


@dataclass(frozen=True)
class Finding:
    policy: str
    passed: bool
    words: str


def check(setup: Setup, out: Path, no_robot: bool) -> Iterator[Finding]:
    task = next(iter(setup.tasks.values()))
    scene = plan_scene(setup.study.file.seed, task, 0).for_host(task)
    if no_robot and setup.offer.physical:
        observation = _made_up(setup.offer)
    else:
        observation = look_without_moving(setup.host, scene, setup.offer.actions[0])
    used: set[str] = set()
    for name, entrant in setup.entrants.items():
        folder = _file_name(name)
        while folder.casefold() in used:
            folder += "_"
        used.add(folder.casefold())
        ask = partial(_ask, setup.offer, scene, task.wordings[0].text, observation, out / folder)
        with addresses_of(setup.study, [entrant], {}) as addresses:
            yield from _at_each(addresses[name].entrants, ask)


def _at_each(
    entrants: Sequence[Entrant], ask: Callable[[Entrant], tuple[dict[str, str], str]]
) -> Iterator[Finding]:
    """A finding for each address of one policy."""
    first: tuple[int, dict[str, str]] | None = None
    for number, entrant in enumerate(entrants, start=1):
        name = f"{entrant.name}, address {number}" if entrants[1:] else entrant.name
        try:
            said, words = ask(entrant)
        except (InputError, Outage, PolicyFailure) as error:
            yield Finding(name, False, str(error))
            continue
        first = first or (number, said)
        if unlike := difference(first[1], said):
            words = f"it is not the model at address {first[0]}: {unlike}"
        yield Finding(name, not unlike, words)


def _ask(
    offer: Offer, scene: Scene, instruction: str, now: Observation, out: Path, entrant: Entrant
) -> tuple[dict[str, str], str]:
    """What its server says of itself, and how it answered."""
    policy = entrant.policy
    try:
        said = make_ready(entrant, offer, instruction, now)
    finally:
        # What it would see is worth having even if its server is away.
        query = make_query(policy.needs(), instruction, now, [now.images])
        shown = {**query.images, **query.state, "instruction": instruction}
        _save(policy.shown(query) if isinstance(policy, Client) else shown, out)
    if entrant.program:
        return said, "its model answered, and its interpreter starts; no program was asked for"
    meaning = entrant.meaning(offer)
    entrant.brief(meaning, 0, scene)
    reply, latency_s = entrant.ask(query)
    guard = Guard(offer.guarded(meaning), policy.needs())
    rows = guard.admit(reply)
    if why := guard.misread(rows, now.state):
        raise PolicyFailure(why)
    chunk = f"{len(rows)} rows of {meaning.space} a query"
    return said, f"answered in {latency_s * 1000:.0f} ms; {chunk}"


def _made_up(offer: Offer) -> Observation:
    """Grey images, and a Franka at home."""
    state = {name: np.zeros(size) for name, size in offer.state.items()}
    if offer.state.get("joint_position") == len(franka.HOME_RAD):
        state["joint_position"] = np.array(franka.HOME_RAD)
    images = {camera: np.full((720, 1280, 3), 128, np.uint8) for camera in offer.cameras}
    return Observation(0.0, images, state)


def _save(shown: Mapping[str, Any], out: Path) -> None:
    rest = {}
    with files.writing(out):
        out.mkdir(parents=True, exist_ok=True)
        for key, value in shown.items():
            array = np.asarray(value)
            if array.dtype == np.uint8 and array.ndim >= 3:
                # A history of frames is laid side by side, oldest first.
                frames = array.reshape(-1, *array.shape[-3:])
                Image.fromarray(np.hstack(list(frames))).save(out / f"{_file_name(key)}.png")
            else:
                rest[key] = array.tolist()
        (out / "inputs.json").write_bytes(json.dumps(rest, indent=2, ensure_ascii=False).encode())


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]|^\.", "_", name)[:60]
