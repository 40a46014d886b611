"""Which of a server's checkpoints are in memory, and which attempts are using them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, Sequence

if TYPE_CHECKING:
    from robotrial_hosts.lerobot_server.model import Model


class Loaded:
    """Checkpoints are known by their numbers. As many stay loaded as fit, and at least one."""

    def __init__(self, load: Callable[[int], Model], sizes: Sequence[int], room: int) -> None:
        self._load, self._sizes, self._room = load, sizes, room
        self.models: dict[int, Model] = {}
        """The one that was taken last comes last."""
        self.users: dict[object, Model] = {}

    def fill(self) -> None:
        for number in range(len(self._sizes)):
            if self._fits(number):
                self.models[number] = self._load(number)

    def can_take(self, number: int) -> bool:
        """Loading takes long and draws random numbers, so it waits until no attempt is running."""
        return number in self.models or not self.users

    def take(self, number: int, user: object) -> None:
        if number not in self.models:
            while not self._fits(number):
                # Policies take turns, so the one that ran last has the longest wait ahead.
                self.models.popitem()[1].unload()
            self.models[number] = self._load(number)
        self.users[user] = self.models[number] = self.models.pop(number)

    def release(self, user: object) -> None:
        if user in self.users:
            self.users.pop(user).end(user)

    def _fits(self, number: int) -> bool:
        return not self.models or sum(self._sizes[n] for n in (*self.models, number)) <= self._room
