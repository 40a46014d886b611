"""What robotrial asks of its own kinds of policy, beyond what a user's policy must answer."""

from robotrial.core.policy import Policy
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Offer


class ManagedPolicy(Policy):
    """A policy with a server or a process behind it. Override what applies.

    These are no part of `Policy`, so a user's own method of the same name is never called.
    """

    reads_briefing = True
    """Whether it learns which meaning its actions get, and so may leave that to the host."""

    def fit(self, offer: Offer) -> None:
        """Adapts to the host before `needs` is read, or raises `InputError`."""

    def rows_at_most(self) -> int:
        """Of a chunk, whatever `connect` will find."""
        return self.needs().rows

    def rows_for_sure(self) -> int:
        """Of a chunk, before any trial. It may ask a server that robotrial has started."""
        return self.needs().rows

    def own_class(self) -> type:
        """The part of it that a user may have written, whose source a run fingerprints."""
        return type(self)

    def begin_attempt(self) -> None:
        """Before `reset`."""

    def end_attempt(self) -> None:
        """However the attempt ended."""

    def is_up(self, meaning: ActionMeaning) -> bool:
        """After its server has answered with an error: whether it still answers at all."""
        return False
