"""Presets: what a model is sent, and what its actions mean.

Those with a name lie in the folder `presets` beside the module of a protocol or a plug-in's host.
"""

import math
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.core.registry import HOSTS, PROTOCOLS, module_path
from robotrial.documents.document import read_document
from robotrial.documents.model import Model, OneOrMore, Options, at_key
from robotrial.protocols.state import STATE_PART
from robotrial_hosts.action_groups import KINDS, ActionGroup
from robotrial_hosts.actions import MEANINGS, ActionMeaning

MAX_HISTORY_STEPS = 64
HOSTS_ACTION = "host"

Gripper = Literal["as_is", "close_above_half", "open_above_half", "open_from_tenth"]
Resize = Literal["pad", "jpeg_lanczos"]
_Key = Annotated[str, Field(min_length=1, max_length=200)]
_Rows = Annotated[int, Field(ge=1, le=1000)]
_Pixels = Annotated[int, Field(ge=1, le=2048)]
_Word = Annotated[str, Field(max_length=200)]


class GroupEntry(Model):
    """A name, units or a frame that is left out is taken from the host."""

    kind: str
    """`joint_position`, `joint_velocity`, `pose`, `pose_change`, `gripper` or `other`."""
    size: Annotated[int, Field(ge=1, le=1000)] = 1
    """How many columns it has."""
    name: _Word = ""
    """Its name, which must be the host's if it is given."""
    units: _Word = ""
    """Its units, likewise."""
    frame: _Word = ""
    """Its frame, likewise."""
    open: float | None = None
    """A gripper's command when fully open."""
    closed: float | None = None
    """A gripper's command when closed."""

    @property
    def group(self) -> ActionGroup:
        low, high = -math.inf, math.inf
        if self.open is not None and self.closed is not None:
            low, high = sorted((self.open, self.closed))
        given = self.model_dump(exclude={"size"})
        return ActionGroup(low=(low,) * self.size, high=(high,) * self.size, **given)

    @field_validator("kind")
    @classmethod
    def _kind(cls, name: str) -> str:
        return spelt(name, KINDS, "kind")

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if [self.open, self.closed].count(None) != (0 if self.kind == "gripper" else 2):
            raise at_key("kind", "a gripper needs 'open' and 'closed', and nothing else has them")
        return self


class ActionEntry(Model):
    """An action that a preset describes itself. Its bounds and limits are the host's to give."""

    groups: Annotated[tuple[GroupEntry, ...], Field(min_length=1, max_length=100)]
    """The groups of columns, in order."""
    rate_hz: Annotated[float, Field(gt=0)]
    """How many actions there are in a second."""

    @property
    def meaning(self) -> ActionMeaning:
        return ActionMeaning.of((entry.group for entry in self.groups), self.rate_hz)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [entry.name for entry in self.groups if entry.name]
        if len(set(names)) < len(names):
            raise at_key("groups", "two groups have one name")
        return self

    def __str__(self) -> str:
        return str(self.meaning)


def spelt(word: str, names: Any, kind: str) -> str:
    try:
        return pick(word, names, kind)
    except InputError as error:
        raise ValueError(str(error)) from None


def _state_part(text: str) -> str:
    if not STATE_PART.fullmatch(text):
        raise ValueError(f"{text[:80]!r} must be a state field, or one value as in ee_position[0]")
    return text


StateParts = Annotated[
    tuple[Annotated[str, AfterValidator(_state_part)], ...], OneOrMore, Field(min_length=1)
]


class ReplyPart(Model):
    """Some columns of an action row, and the key of the reply that holds them."""

    key: _Key
    """The key of the reply that holds some columns."""
    size: int = Field(default=1, ge=1)
    """How many columns it holds."""


class Stock(Model):
    """How the model's own server answers. `serve` imitates it; no outcome depends on it."""

    rows: _Rows | None = None
    """How many rows a reply has."""
    history: tuple[Annotated[int, Field(ge=1, le=MAX_HISTORY_STEPS)], ...] = ()
    """For GR00T, its earlier frames, each as a number of steps back."""
    version: Literal["n15", "n16", "n17"] = "n17"
    """For GR00T: `n15`, `n16` or `n17`."""
    flat: bool = False
    """For GR00T, whether a client tries flat keys first."""


class Preset(Model):
    protocol: str
    """A shipped or installed protocol's name, or `module:Class`."""
    action: str | ActionEntry
    """A shipped action's name, `host` for the host's own, or a description."""
    rows: _Rows
    """How many rows of each chunk are executed."""
    gripper: Gripper = "as_is"
    """What is done to each gripper's value: `as_is`, `close_above_half`, `open_above_half`, or
    `open_from_tenth`, which opens at 0.1 or more."""
    gripper_column: int | None = Field(default=None, ge=0)
    """Where the gripper stands in a row of the reply, counting from 0, if not last."""
    images: dict[_Key, _Key] = Field(default_factory=dict)
    """The camera under each wire key, as in `{observation/image: scene}`."""
    image_size: tuple[_Pixels, _Pixels] | None = None
    """The height and width to send. Without it, images go as they are."""
    resize: Resize = "pad"
    """`pad` is bilinear, on black. `jpeg_lanczos` is a JPEG round trip, and then a Lanczos resize
    that does not keep the aspect."""
    crop_area: float = Field(default=1.0, gt=0, le=1)
    """The share of the resized image that is kept, about its centre, and enlarged again."""
    state: dict[_Key, StateParts] = Field(default_factory=dict)
    """Under each wire key, a state field, one value such as `ee_position[0]`, or a list to join.
    `eef_9d` is GR00T's form of `cartesian_position`."""
    text: _Key
    """The wire key of the instruction."""
    text_prefix: str = Field(default="", max_length=200)
    """Goes before every instruction, a blank one too, with a space between."""
    constants: Options = Field(default_factory=dict)
    """Fields that are sent with every query, as in `{num_steps: 10}`. GR00T N1.6 and N1.7 get them
    as `options`, and N1.5 takes none."""
    session_id: _Key | None = None
    """The wire key of an id that is new for each attempt. It goes where `constants` go."""
    reply: tuple[ReplyPart, ...] = ()
    """The reply's keys in column order, as in `[{key: joint_position, size: 7}, gripper_position]`.
    By default, the whole row is under `actions`. OpenVLA's reply has no keys."""
    accepts: Annotated[tuple[_Key, ...], OneOrMore] = ()
    """Keys of a greeting, and formats of a vla-eval server, that may differ from the preset."""
    stock: Stock = Field(default=Stock(), exclude=True)
    """How the model's own server answers, for `robotrial serve` to imitate."""
    _own_text: bool = False

    @property
    def own_text(self) -> bool:
        """Whether a user's file gave `text`. A shipped preset's may give way to its server's."""
        return self._own_text

    @property
    def meaning(self) -> ActionMeaning | None:
        """None if it takes the host's action."""
        return MEANINGS.get(self.action) if isinstance(self.action, str) else self.action.meaning

    @property
    def parts(self) -> tuple[ReplyPart, ...]:
        """A size of 0 leaves the width to the host's action, which the guard holds it against."""
        size = self.meaning.size if self.meaning else 0
        return self.reply or (ReplyPart.model_construct(key="actions", size=size),)

    def columns(self, size: int) -> list[int]:
        """For each value of an action row, the column of the reply that holds it."""
        columns = list(range(size))
        if self.gripper_column is not None:
            columns.append(columns.pop(self.gripper_column))
        return columns

    def worded(self, instruction: str) -> str:
        return f"{self.text_prefix} {instruction}" if self.text_prefix else instruction

    @model_serializer(mode="wrap")
    def _without_a_blank_session(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Trials' ids hash a preset, so one that sends no id is written as it always was."""
        return {k: v for k, v in dump(self).items() if k != "session_id" or v is not None}

    @field_validator("protocol")
    @classmethod
    def _protocol(cls, name: str) -> str:
        return name if ":" in name else spelt(name, PROTOCOLS.names(), "protocol")

    @field_validator("action", mode="before")
    @classmethod
    def _action(cls, action: Any) -> str | ActionEntry:
        if isinstance(action, dict | ActionEntry):
            return ActionEntry.model_validate(action)
        return spelt(str(action), (*MEANINGS, HOSTS_ACTION), "action")

    @field_validator("gripper", mode="before")
    @classmethod
    def _gripper(cls, name: Any) -> str:
        return spelt(str(name), get_args(Gripper), "gripper")

    @field_validator("resize", mode="before")
    @classmethod
    def _resize(cls, name: Any) -> str:
        return spelt(str(name), get_args(Resize), "resize")

    @field_validator("reply", mode="before")
    @classmethod
    def _bare_keys(cls, parts: Any) -> Any:
        parts = parts if isinstance(parts, list | tuple) else [parts]
        return [{"key": part} if isinstance(part, str) else part for part in parts]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        columns, meaning = sum(part.size for part in self.parts), self.meaning
        if meaning and columns != meaning.size:
            raise at_key(
                "reply",
                f"'reply' has {columns} column(s), but {self.action} has {meaning.size}; "
                "give each part its size, as in {key: joint_position, size: 7}",
            )
        kinds = [group.kind for group in meaning.groups] if meaning else []
        ends_in_gripper = kinds.count("gripper") == 1 and kinds[-1] == "gripper"
        if self.gripper_column is not None and not ends_in_gripper:
            raise at_key(
                "gripper_column", "'gripper_column' needs an 'action' with one gripper, at its end"
            )
        if self.gripper_column is not None and self.gripper_column >= columns:
            raise at_key(
                "gripper_column",
                f"'gripper_column' counts from 0, so it is at most {columns - 1} for {self.action}",
            )
        if self.resize != "pad" and not self.image_size:
            raise at_key("resize", "'resize' needs 'image_size', as in [224, 224]")
        keys = Counter([*self.images, *self.state, self.text, *self.constants])
        keys.update(filter(None, [self.session_id]))
        if twice := [key for key, count in keys.items() if count > 1]:
            raise ValueError(f"the wire key {twice[0]!r} is given twice")
        return self


def shipped_presets() -> dict[str, Path]:
    return dict(
        sorted((each.stem, each) for each in Path(__file__).parent.glob("*/presets/*.yaml"))
    )


def load_preset(name: str, folder: Path, earlier: bool = False) -> Preset:
    """A preset by name, or a user's YAML file by its path from `folder`.

    With `earlier`, shipped presets are as they were before they last changed.
    """
    is_path = name.lower().endswith((".yaml", ".yml")) or "/" in name
    path = folder / os.path.expanduser(name) if is_path else _named(name)
    preset, given = _read(path, earlier)
    preset._own_text = is_path and not earlier and "text" in given
    return preset


def _read(path: Path, earlier: bool, heirs: tuple[Path, ...] = ()) -> tuple[Preset, set[str]]:
    """With the keys that the file itself gives."""
    document = read_document(path)
    own = dict(document.data) if isinstance(document.data, dict) else {}
    given = {fold(key) for key in own}
    if earlier and path in shipped_presets().values():
        changes = path.parent / "earlier" / path.name
        own |= read_document(changes).data if changes.exists() else {}
    if key := next((key for key in own if fold(key) == "extends"), None):
        with document.at(key):
            if (parent := _named(str(own.pop(key)))) in (*heirs, path):
                raise InputError("a preset cannot extend itself")
            base, _ = _read(parent, earlier, (*heirs, path))
        own = {key: value for key, value in base if key not in given} | own
    return replace(document, data=own or document.data).validate(Preset), given


def _named(word: str) -> Path:
    owners = {name: {path: "robotrial"} for name, path in shipped_presets().items()}
    for plugin in (*PROTOCOLS.plugins(), *HOSTS.plugins()):
        module = module_path(plugin.target)
        for path in module.with_name("presets").glob("*.yaml") if module else ():
            owners.setdefault(fold(path.stem), {})[path] = str(plugin)
    *others, (path, owner) = owners[name := pick(word, owners, "preset")].items()
    if others:
        raise InputError(
            f"{others[0][1]} and {owner} each offer a preset named {name!r}; uninstall one, or "
            f"give the file, as in {path}"
        )
    return path
