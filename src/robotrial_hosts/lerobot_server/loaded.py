"""Which of a server's checkpoints are in memory, and which attempts are using them."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING, Callable, Sequence

if TYPE_CHECKING:
    from robotrial_hosts.lerobot_server.model import Model


def how_many_fit(sizes: Sequence[int], room: int) -> int:
    """Whichever they are, and at least one."""
    return max(1, sum(total <= room for total in accumulate(sorted(sizes, reverse=True))))


class Loaded:
    """Checkpoints are known by their numbers. The `holds` that were taken last stay loaded."""

    def __init__(self, load: Callable[[int], Model], count: int, holds: int) -> None:
        self._load, self.holds = load, min(holds, count)
        self.models: dict[int, Model] = {}
        """The one that was taken last comes last."""
        self.users: dict[object, Model] = {}

    def fill(self) -> None:
        for number in range(self.holds):
            self.models[number] = self._load(number)

    def can_take(self, number: int) -> bool:
        """Loading takes long and draws random numbers, so it waits until no attempt is running."""
        return number in self.models or not self.users

    def take(self, number: int, user: object) -> None:
        if number not in self.models:
            if len(self.models) == self.holds:
                self.models.pop(next(iter(self.models))).unload()
            self.models[number] = self._load(number)
        self.users[user] = self.models[number] = self.models.pop(number)

    def beside(self, user: object) -> list[object]:
        """All that use its model."""
        return [each for each, model in self.users.items() if model is self.users[user]]

    def release(self, user: object) -> None:
        if user in self.users:
            self.users.pop(user).end(user)
