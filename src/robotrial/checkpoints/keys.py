"""The keys of a `lerobot:` policy, in a study and in its plan."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from robotrial.documents.model import AnyCase, at_key
from robotrial.protocols.preset import StateParts
from robotrial.study.keys import EntryKeys, Name, PolicySettings

if TYPE_CHECKING:
    from robotrial.study.settings import PolicyEntry

_Pixels = Annotated[int, Field(ge=1, le=4096)]
_Path = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]


class CheckpointEntry(EntryKeys):
    shares: ClassVar = ("rows", "warmup_s", "options")

    lerobot: _Path | None = None
    """A LeRobot checkpoint's folder, a pattern of such folders, or a name on the Hugging Face Hub,
    which is fetched into the Hub's cache."""
    python: _Path | None = None
    """The interpreter that has LeRobot and the policy's extra. By default it is the host's, or else
    robotrial's own."""
    device: Name | None = None
    """Such as `cuda:1` or `cpu`. By default it is the checkpoint's if this machine has that, or
    else the best there is."""
    images: dict[Name, Name] = Field(default_factory=dict)
    """The host's camera for each of a checkpoint's inputs, where their names differ."""
    state: dict[Name, StateParts] = Field(default_factory=dict)
    """The host's state fields that are joined for each of a checkpoint's inputs."""
    action: Name | None = None
    """Which of the host's actions a checkpoint gives, if several have its size."""
    image_size: tuple[_Pixels, _Pixels] | None = None
    """The height and width of the images that a checkpoint is sent."""
    batch: bool = False
    """Whether the queries of several workers are answered in one batch. That is faster, and moves
    the last digits of an action, so it is part of the plan."""
    allow_other: list[Annotated[Literal["fps", "units"], AnyCase]] = Field(default_factory=list)
    """Lets a checkpoint drive a real robot though its training data has another rate (`fps`), or
    other units or ranges (`units`)."""

    @classmethod
    def check(cls, entry: "PolicyEntry") -> None:
        if entry.checkpoint:
            raise at_key("checkpoint", "'lerobot' is known by its files; leave 'checkpoint' out")
        for key, own in (("device", "device"), ("n_action_steps", entry.rows and "rows")):
            if own and key in entry.options:
                raise at_key("options", f"give {key!r} as the policy's {own!r} alone")


class CheckpointSettings(PolicySettings):
    kinds: ClassVar = ("lerobot",)
    free: ClassVar = "options"

    sha256: str = ""
    """Of its files' content."""
    rows: int | None = None
    options: dict[str, JsonValue] = {}
    images: dict[str, str] = {}
    state: dict[str, list[str]] = {}
    action: str | None = None
    image_size: list[int] | None = None
    batch: bool = False
    allow_other: list[str] = []
