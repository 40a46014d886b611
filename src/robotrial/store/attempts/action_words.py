"""The action that an attempt names in words, as data."""

import math
import re
from functools import cache

from robotrial.core.errors import InputError
from robotrial.store.records import HostFacts
from robotrial_hosts.actions import MEANINGS, ActionMeaning

_ONE_ARM = re.compile(
    r"(.*?) \((\d{1,4}) values in the (.*?) frame, (.*); "
    r"gripper (\S+) open, (\S+) closed; (\S+) Hz\)"
)


def meaning_of(words: str | None, host: HostFacts) -> ActionMeaning:
    if host.actions is None:
        return _of_format_1(words or "")
    if words not in host.actions:
        raise InputError("its action is none that the host offered")
    return ActionMeaning.from_data(host.actions[words])


@cache
def _of_format_1(words: str) -> ActionMeaning:
    """Format 1 kept the words alone, and every action was one arm and a gripper."""
    if shipped := next((each for each in MEANINGS.values() if str(each) == words), None):
        return shipped
    if not (found := _ONE_ARM.fullmatch(words)):
        raise InputError("its action is not described")
    space, size, frame, units, *numbers = found.groups()
    opened, closed, rate_hz = map(float, numbers)
    low, high = (-math.inf,) * int(size), (math.inf,) * int(size)
    return ActionMeaning(space, frame, units, low, high, opened, closed, rate_hz)
