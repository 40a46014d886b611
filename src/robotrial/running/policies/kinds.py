"""The interface of a kind of policy, such as a preset's server or a LeRobot checkpoint."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from robotrial.documents.document import Document
from robotrial.running.machine import Machine
from robotrial.running.policies.local import LocalPolicy
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.started import Launch
from robotrial.store.records import Manifest
from robotrial.study.keys import PolicySettings
from robotrial.study.plan import PlannedPolicy
from robotrial.study.settings import PolicyEntry


class PolicyKind(ABC):
    """How a study's entry becomes a policy. No method contacts or starts a server.

    To add a kind, give its feature a `keys.py` with an `EntryKeys` for the study file and a
    `PolicySettings` for the plan, and a `building.py` with a subclass of this. That module is
    imported for every study, so it imports what is heavy inside its methods.
    """

    key: ClassVar[str]
    """The one that chooses it in a study's entry."""
    settings: ClassVar[type[PolicySettings]]
    unasked: ClassVar[str] = ""
    """What `check` says once it has connected, if it must not ask for actions."""

    @abstractmethod
    def build(self, machine: Machine, name: str, entry: PolicyEntry) -> MatchedPolicy:
        """With what the plan is to freeze of it."""

    @abstractmethod
    def for_rerun(
        self, machine: Machine, name: str, planned: PlannedPolicy, local: LocalPolicy
    ) -> MatchedPolicy:
        """The plan may be a stranger's, so no code runs that `local` does not name again."""

    def resume(
        self, machine: Machine, name: str, entry: PolicyEntry, begun: Manifest
    ) -> MatchedPolicy:
        """For a run whose plan has it already."""
        return self.build(machine, name, entry)

    def carried(self, matched: MatchedPolicy) -> dict[str, Any]:
        """What `rebuild` needs beside the entry, as JSON data."""
        return {}

    def rebuild(
        self, machine: Machine, name: str, entry: PolicyEntry, carried: dict[str, Any]
    ) -> MatchedPolicy:
        """Once more, on a worker or for a further address, without the study's other files."""
        return self.build(machine, name, entry)

    def as_planned(self, matched: MatchedPolicy, planned: PlannedPolicy) -> MatchedPolicy:
        """With what a plan froze for it that its entry does not give. The two share one policy."""
        return matched

    def launches(self, machine: Machine, policies: Sequence[MatchedPolicy]) -> Iterable[Launch]:
        """The servers of these, which are marked `started`, that no other process has started."""
        return ()

    def connecting_s(self, entry: PolicyEntry) -> float:
        """The longest that connecting and warming up may take, before a worker counts as hung."""
        return 2 * entry.warm_up_s

    def step_s(self, entry: PolicyEntry) -> float:
        """Likewise between two steps. A server may be asked to act, and to reset or if it is up."""
        return 2 * entry.timeout_s

    def urls(self, matched: MatchedPolicy) -> Sequence[str]:
        """Of the servers at which one model answers everyone, spelt out."""
        return ()

    def ignored(self, matched: MatchedPolicy) -> Iterable[tuple[str, str]]:
        """Each key of its entry that would change nothing, with the words to refuse it."""
        return ()

    def cautions(self, matched: MatchedPolicy) -> Iterable[str]:
        """Once it is matched to the host. They name no policy, as the study may be blinded."""
        return ()


def api_key(document: Document, name: str, entry: PolicyEntry) -> str | None:
    key = os.environ.get(entry.api_key_env) if entry.api_key_env else None
    if entry.api_key_env and not key:
        # The value is not repeated, in case it is the key itself.
        problem = "'api_key_env' must name an environment variable that is set"
        raise document.error(("policies", name, "api_key_env"), problem)
    return key


def import_beside(document: Document) -> None:
    if str(document.folder) not in sys.path:
        sys.path.append(str(document.folder))
