"""How programs see: the interface, and its back ends by name."""

from collections.abc import Mapping
from typing import Any

from robotrial.core import registry as catalog
from robotrial.core.errors import InputError
from robotrial.programs.perception.interface import Ask, Detection, Perception, Point, ToolError

__all__ = ["BACK_ENDS", "Ask", "Detection", "Perception", "Point", "ToolError", "build"]

BACK_ENDS = {
    "pixel": "robotrial.programs.perception.pixel:Pixel",
    "privileged": "robotrial.programs.perception.privileged:Privileged",
    "vlm": "robotrial.programs.perception.vlm:Vlm",
}
_TABLE_M = 0.3


def build(name: str, options: Mapping[str, Any], ask: Ask) -> Perception:
    """A back end, or a user's `module:Class` from `sys.path`. Raises `InputError`."""
    target = catalog.find(name, BACK_ENDS, "perception")
    perception: Perception = catalog.build(target, Perception, options)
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
