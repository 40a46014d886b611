"""The policy files of VLA_benchmarking, turned into the entries that a study would hold."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field

from robotrial.core.errors import InputError
from robotrial.core.names import fold, folded, pick
from robotrial.documents.document import Document, is_yaml, read_document
from robotrial.documents.model import Model
from robotrial.study.keys import Name
from robotrial.study.older_harness.tasks import kind_of

_CLIENTS = {
    "pi0": ("pi0_droid", "ws", "joint_velocity"),
    "pi05": ("pi05_droid", "ws", "joint_velocity"),
    "molmoact": ("molmoact2_droid", "http", "joint_position"),
    "gr00t": ("groot_n17_droid", "tcp", "joint_position"),
}
"""By `policy_name`, as the older harness chose its client: preset, scheme and action space."""
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0", "::1")


class _PolicyFile(Model):
    config_type: str
    policy_name: Name
    policy_checkpoint: Annotated[str, Field(max_length=1000)] | None
    default_remote_host: Name
    default_remote_port: Annotated[int, Field(ge=1, le=65535)]
    open_loop_horizon: Annotated[int, Field(ge=1, le=1000)]
    action_space: str
    gripper_space: str
    timeout_ms: Annotated[int, Field(ge=1, le=86_400_000)] | None = None


def with_older_policies(study: Document) -> Document:
    """A policy file stands as a whole entry, or as its `preset` beside keys that override it."""
    data = study.data if isinstance(study.data, dict) else {}
    section = next((key for key in data if fold(str(key)) == "policies"), None)
    if not isinstance(data.get(section), dict):
        return study
    policies, by_default = dict(data[section]), []
    for name, entry in policies.items():
        bare = isinstance(entry, str)
        given = folded(entry)
        word = entry if bare else given.pop("preset", None)
        if not isinstance(word, str) or not is_yaml(word):
            continue
        with study.at("policies", name, "preset"):
            document = read_document(study.folder / Path(word.strip()).expanduser())
            if (kind := kind_of(document)) == "policy":
                policies[name] = _entry(document) | given
                by_default += [] if "url" in given else [name]
            elif kind:
                raise InputError(f"{word} describes tasks; list it under 'tasks'")
            elif bare:
                raise InputError(
                    f"{word} has no 'config_type: policy'; "
                    f"a preset is given as {{preset: {word}, url: URL}}"
                )
    for name in by_default:
        with study.at("policies", name):
            _check_own_server(name, policies)
    return replace(study, data=data | {section: policies})


def _entry(document: Document) -> dict[str, Any]:
    file = document.validate(_PolicyFile)
    with document.at("policy_name"):
        client = pick(file.policy_name, _CLIENTS, "policy_name")
    preset, scheme, space = _CLIENTS[client]
    if scheme == "ws" and "jointpos" in fold(file.policy_checkpoint or "").replace("_", ""):
        preset, space = f"{preset}_jointpos", "joint_position"
    if fold(file.action_space) != space:
        raise document.error(
            ("action_space",),
            f"action_space is {file.action_space!r}, but {client} with this checkpoint is "
            f"{preset}, which gives {space}, and the arm would misread its actions; correct it, "
            "or name the right preset in the study in place of this file",
        )
    if fold(file.gripper_space) != "position":
        problem = f"gripper_space is {file.gripper_space!r}, but {preset} gives a 'position'"
        raise document.error(("gripper_space",), problem)
    entry: dict[str, Any] = {
        "preset": preset,
        "url": f"{scheme}://{file.default_remote_host.rpartition('://')[2]}:"
        f"{file.default_remote_port}",
        "rows": file.open_loop_horizon,
        "checkpoint": file.policy_checkpoint or None,
    }
    return entry | ({"timeout_s": file.timeout_ms / 1000} if file.timeout_ms else {})


def _check_own_server(name: str, policies: dict[str, Any]) -> None:
    """Its files all say port 8000, since it ran one policy at a time. Here they take turns, and
    one server would be scored under two names."""
    ours = policies[name]
    for other, entry in policies.items():
        theirs = folded(entry)
        unlike = any(theirs.get(key) != ours[key] for key in ("preset", "checkpoint"))
        if unlike and _address(theirs.get("url")) == _address(ours["url"]) is not None:
            raise InputError(
                f"{name} and {other} would both be asked at {ours['url']}. A study's policies "
                f"take turns, so each needs its own server: {name}: {{preset: FILE, url: URL}}"
            )


def _address(url: object) -> tuple[str | None, int | None] | None:
    if not isinstance(url, str):
        return None
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
        return "localhost" if parts.hostname in _LOOPBACK else parts.hostname, parts.port
    except ValueError:
        return None
