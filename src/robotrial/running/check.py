"""A dry run: each policy is asked once about a real observation, and nothing is sent on."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from robotrial.core.errors import InputError, Outage, PolicyFailure
from robotrial.protocols.client import Client
from robotrial.protocols.description import difference
from robotrial.running.hosts.rig import look_without_moving
from robotrial.running.loop.guard import Guard
from robotrial.running.policies.addresses import addresses_of
from robotrial.running.policies.building import kind_of
from robotrial.running.policies.connections import make_ready
from robotrial.running.policies.matched import MatchedPolicy, make_query
from robotrial.running.setup import StudySetup
from robotrial.store import files
from robotrial.store.outputs import Output, file_source, publish
from robotrial.study.schedule import plan_scene
from robotrial_hosts import franka
from robotrial_hosts.api import Observation, Offer, Scene


@dataclass(frozen=True)
class PolicyCheck:
    policy: str
    passed: bool
    words: str


def check(
    setup: StudySetup, out: Path, no_robot: bool, replace: bool = False
) -> Iterator[PolicyCheck]:
    task = next(iter(setup.tasks.values()))
    scene = plan_scene(setup.study.file.seed, task, 0, setup.study.host.first_seed).for_host(task)
    if no_robot and setup.offer.physical:
        observation = _made_up(setup.offer)
    else:
        observation = look_without_moving(setup.host, scene, setup.offer.actions[0])
    used: set[str] = set()
    saved: dict[str, dict[str, bytes]] = {}
    for name, matched in setup.policies.items():
        folder = _file_name(name)
        while folder.casefold() in used:
            folder += "_"
        used.add(folder.casefold())
        save = saved.setdefault(folder, {}).update
        ask = partial(_ask, setup.offer, scene, task.wordings[0].text, observation, save)
        with setup.servers.serving(name), addresses_of(setup.machine, [matched], {}) as addresses:
            yield from _at_each(addresses[name].policies, ask)
    output = Output("check", file_source(Path(setup.study.document.name), out), replace)
    with files.writing(out):
        publish(output, out, ((f"{f}/{n}", each) for f in saved for n, each in saved[f].items()))


def _at_each(
    policies: Sequence[MatchedPolicy], ask: Callable[[MatchedPolicy], tuple[dict[str, str], str]]
) -> Iterator[PolicyCheck]:
    """A finding for each address of one policy."""
    first: tuple[int, dict[str, str]] | None = None
    for number, matched in enumerate(policies, start=1):
        name = f"{matched.name}, address {number}" if policies[1:] else matched.name
        try:
            said, words = ask(matched)
        except (InputError, Outage, PolicyFailure) as error:
            yield PolicyCheck(name, False, str(error))
            continue
        first = first or (number, said)
        if unlike := difference(first[1], said):
            words = f"it is not the model at address {first[0]}: {unlike}"
        yield PolicyCheck(name, not unlike, words)


def _ask(
    offer: Offer,
    scene: Scene,
    instruction: str,
    now: Observation,
    save: Callable[[dict[str, bytes]], None],
    matched: MatchedPolicy,
) -> tuple[dict[str, str], str]:
    """What its server says of itself, and how it answered."""
    policy = matched.policy
    try:
        said = make_ready(matched, offer, instruction, now)
    finally:
        # What it would see is worth having even if its server is away.
        query = make_query(policy.needs(), instruction, now, [now.images])
        shown = {**query.images, **query.state, "instruction": instruction}
        save(_as_files(policy.shown(query) if isinstance(policy, Client) else shown))
    if words := kind_of(matched.planned).unasked:
        return said, words
    meaning = matched.meaning(offer)
    matched.brief(meaning, 0, scene)
    try:
        reply, latency_s = matched.ask(query)
    finally:
        matched.rest()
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
    sizes = {camera: offer.image_sizes.get(camera, (720, 1280)) for camera in offer.cameras}
    images = {camera: np.full((*size, 3), 128, np.uint8) for camera, size in sizes.items()}
    return Observation(0.0, images, state)


def _as_files(shown: Mapping[str, Any]) -> dict[str, bytes]:
    images, rest = {}, {}
    for key, value in shown.items():
        array = np.asarray(value)
        if array.dtype == np.uint8 and array.ndim >= 3:
            # A history of frames is laid side by side, oldest first.
            frames, png = array.reshape(-1, *array.shape[-3:]), io.BytesIO()
            Image.fromarray(np.hstack(list(frames))).save(png, "PNG")
            images[f"{_file_name(key)}.png"] = png.getvalue()
        else:
            rest[key] = array.tolist()
    return images | {"inputs.json": json.dumps(rest, indent=2, ensure_ascii=False).encode()}


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]|^\.", "_", name)[:60]
