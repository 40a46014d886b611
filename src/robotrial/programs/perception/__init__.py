"""How programs see: the interface, and its back ends by name."""

from collections.abc import Mapping
from typing import Any

from robotrial.core import registry
from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.programs.perception.interface import Ask, Detection, Perception, Point, ToolError

__all__ = ["BACK_ENDS", "Ask", "Detection", "Perception", "Point", "ToolError", "build"]

BACK_ENDS = {
    "pixel": "robotrial.programs.perception.pixel:Pixel",
    "privileged": "robotrial.programs.perception.privileged:Privileged",
    "vlm": "robotrial.programs.perception.vlm:Vlm",
}
_TABLE_M = 0.3


def named(word: str) -> str:
    """A back end's name, however it was given. A user's `module:Class` stands for itself."""
    names = {target: name for name, target in BACK_ENDS.items()}
    return names.get(word, word) if ":" in word else pick(word, BACK_ENDS, "perception")


def build(name: str, options: Mapping[str, Any], ask: Ask) -> Perception:
    """A back end, or a user's `module:Class` from `sys.path`. Raises `InputError`."""
    name = named(name)
    perception: Perception = registry.build(BACK_ENDS.get(name, name), Perception, options)
    # Every limit on the gripper's height is a comparison with it, which NaN would switch off.
    table_m: Any = perception.table_m
    is_number = isinstance(table_m, int | float) and not isinstance(table_m, bool)
    if not (is_number and abs(table_m) <= _TABLE_M):
        raise InputError(
            f"'table_m' is {table_m!r:.40}, but must be the height of the table's top above the "
            f"robot's base, in metres from {-_TABLE_M} to {_TABLE_M}"
        )
    perception.ask = ask
    return perception
