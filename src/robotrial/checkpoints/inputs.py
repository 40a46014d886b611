"""Which of a host's cameras, state fields and actions a LeRobot checkpoint takes."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.protocols.state import fields_of, join
from robotrial_hosts.actions import MEANINGS, ActionMeaning
from robotrial_hosts.api import Offer
from robotrial_hosts.lerobot_server.files import Checkpoint, Input

_PREFIX = "observation."
_OWN_NAMES = {"agent_pos": "observation.state", "pixels": "observation.image"}


def feature_name(key: str, camera: bool) -> str:
    """What LeRobot calls a key of an environment's observation."""
    if key in _OWN_NAMES or key.startswith(_PREFIX):
        return _OWN_NAMES.get(key, key)
    return f"{_PREFIX}images.{key.removeprefix('pixels.')}" if camera else _PREFIX + key


def match(
    checkpoint: Checkpoint,
    offer: Offer,
    images: Mapping[str, str],
    state: Mapping[str, Sequence[str]],
    action: str | None,
) -> tuple[dict[str, str], dict[str, tuple[str, ...]], ActionMeaning]:
    """The camera and the state fields under each wire key, and the action. `images`, `state` and
    `action` are what the study says. Every difference is named at once."""
    cameras = [each for each in checkpoint.inputs if each.camera]
    vectors = [each for each in checkpoint.inputs if not each.camera]
    problems: list[str] = []
    seen, felt = {}, {}
    for each, parts in _sources(cameras, {k: (v,) for k, v in images.items()}, offer.cameras):
        if parts:
            seen[each.key] = pick(parts[0], offer.cameras, "camera")
        elif each.needed:
            problems.append(
                f"it needs the camera {each.key}, and the host has "
                f"{', '.join(offer.cameras) or 'none'}; if one of those is that view, "
                f"add 'images: {{{each.key}: CAMERA}}'"
            )
    fields = ", ".join(f"{name} ({size})" for name, size in offer.state.items()) or "none"
    for each, parts in _sources(vectors, state, offer.state):
        if not parts or (_size(parts, offer.state),) != each.shape:
            problems.append(
                f"it needs {each.key} of {' × '.join(map(str, each.shape))} values, and the host "
                f"has {fields}; if some of those make it up, add 'state: {{{each.key}: [FIELDS]}}'"
            )
        felt[each.key] = parts
    fitting = [each for each in offer.actions if each.size == checkpoint.action_size]
    if not fitting:
        sizes = " or ".join(dict.fromkeys(str(each.size) for each in offer.actions))
        problems.append(f"its actions have {checkpoint.action_size} values, and the host's {sizes}")
    trained, own = checkpoint.config.get("action_feature_names"), offer.names.get("action")
    if trained and own and list(trained) != list(own) and set(trained) & set(own):
        problems.append(
            f"its actions are {', '.join(map(str, trained))}, and the host's are {', '.join(own)}"
        )
    if problems:
        lines = "".join(f"\n  - {problem}" for problem in problems)
        raise InputError(
            f"the checkpoint differs from this host, and may be for another robot:{lines}"
        )
    return seen, felt, _action(fitting, action)


def _sources(
    inputs: Sequence[Input], given: Mapping[str, Sequence[str]], offered: Iterable[str]
) -> list[tuple[Input, tuple[str, ...]]]:
    """An input answers to its training data's name, and to its own unless that is renamed."""
    names = {each.name: each for each in inputs} | {each.key: each for each in inputs}
    found: dict[Input, tuple[str, ...]] = {}
    for word, parts in given.items():
        named = names[pick(word, names, "input of the checkpoint")]
        if named in found:
            raise InputError(f"{named.key} and {named.name} are one input; give it once")
        found[named] = tuple(parts)
    for key in offered:
        if each := names.get(feature_name(key, any(each.camera for each in inputs))):
            found.setdefault(each, (key,))
    return [(each, found.get(each, ())) for each in inputs]


def _size(parts: Sequence[str], sizes: Mapping[str, int]) -> int:
    for field in fields_of([parts]):
        if field not in sizes:
            raise InputError(f"the host has no state field {field!r}, only {', '.join(sizes)}")
    return len(join(parts, {name: np.zeros(size) for name, size in sizes.items()}))


def _action(fitting: Sequence[ActionMeaning], word: str | None) -> ActionMeaning:
    """A checkpoint does not record what its numbers mean, so a choice is never guessed."""
    names = {meaning.space: meaning for meaning in fitting}
    if word is None and not fitting[1:]:
        return fitting[0]
    if len(names) < len(fitting):
        raise InputError("the host's actions share a name, so none can be chosen; rename one")
    if word is None:
        raise InputError(
            f"the host has {len(fitting)} actions of {fitting[0].size} values, and a checkpoint "
            "does not say which it gives. One read as another would be an unsafe motion: add "
            f"'action: NAME' with the one that it was trained on, of {', '.join(names)}"
        )
    shipped = MEANINGS.get(fold(word))
    matching = [each for each in fitting if shipped and shipped.fits(each)]
    return matching[0] if len(matching) == 1 else names[pick(word, names, "action")]
