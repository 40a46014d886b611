"""Limits as people write them: `200`, `5 mm`, `80%`, `strongest`, or one for each joint."""

import math
import re
from collections.abc import Sequence

from robotrial.core.errors import InputError
from robotrial.measures.safety.profile import Limit
from robotrial.measures.safety.signals import UNITS
from robotrial.measures.safety.stl.syntax import Signal

_QUANTITY = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*([^0-9,.].*)?")
_SPELLING = str.maketrans({"²": "2", "³": "3"} | dict.fromkeys(" ^*·."))
_PER_UNIT = {
    "m": {"mm": 1000.0, "cm": 100.0},
    "m/s": {"mm/s": 1000.0, "cm/s": 100.0},
    "deg": {"°": 1.0, "degrees": 1.0, "rad": math.pi / 180},
}
"""How many of another unit make one of a signal's own."""
TORQUE = "joint_torque_nm"
_STRONGEST = "strongest"


def read_limit(written: Sequence[str], signal: Signal | None, rated_nm: Limit) -> Limit:
    """In the signal's own unit. With no signal, or one of a user's own, numbers carry no unit.

    `rated_nm` is the torque that each of the robot's joints is rated for, if that is known.
    """
    name = signal.name if signal else ""
    whole_vector = signal is not None and signal.index is None
    strongest = written[0].lower() == _STRONGEST
    relative = strongest or written[0].endswith("%")
    if len(written) == 1 and relative and name == TORQUE and whole_vector:
        if not rated_nm:
            raise InputError("the host does not say what its joints are rated for; give N m")
        if strongest:
            return (max(rated_nm),)
        percent = _quantity(written[0], "%")
        return tuple(percent * limit_nm / 100 for limit_nm in rated_nm)
    if len(written) > 1:
        widths = {TORQUE: len(rated_nm or written), "ee_position_m": 3}
        if not whole_vector or (name in UNITS and name not in widths):
            raise InputError("give one value here; a list is for a signal with one for each joint")
        if len(written) != widths.get(name, len(written)):
            raise InputError(f"{name} needs one value or {widths[name]}, not {len(written)}")
    return tuple(_quantity(text, UNITS.get(name)) for text in written)


def _quantity(text: str, unit: str | None) -> float:
    match = _QUANTITY.fullmatch(text)
    if not match or not 0 < float(match[1]) < 1e100:
        raise InputError(f"{text[:40]!r} must be a number above 0, with a point for decimals")
    value, given = float(match[1]), match[2]
    if given is None:
        # Lengths are stored in m and shown in mm, so a guess could be wrong a thousandfold.
        if unit == "m":
            raise InputError(f"give this length a unit: '{text} mm' or '{text} m'")
        return value
    if unit is None:
        raise InputError(f"leave out {given[:40]!r}: this number is in the signal's own unit")
    choices = {unit: 1.0} | _PER_UNIT.get(unit, {})
    for choice, per_unit in choices.items():
        if choice.lower().translate(_SPELLING) == given.lower().translate(_SPELLING):
            return value / per_unit
    raise InputError(f"the unit must be {' or '.join(choices)}, not {given[:40]!r}")
