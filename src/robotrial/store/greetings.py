"""What each policy's server has said of itself in a run, and whether a server now says the same."""

from collections.abc import Collection, Mapping

from pydantic import JsonValue

from robotrial.documents.model import Frozen
from robotrial.protocols.description import of_the_model, telling
from robotrial.store.events import Connected
from robotrial.store.records import Manifest
from robotrial.store.run import Run
from robotrial.study.privacy.identity import fingerprint
from robotrial.study.privacy.public import SERVER, is_named
from robotrial.study.privacy.withheld import is_withheld, stored, withhold


class Greeting(Frozen):
    policy: str
    said: dict[str, str] | None = None
    """As it is stored. None if no attempt of the policy counts yet."""
    fingerprints: dict[str, str] = {}
    """Of the values that are not stored as they were said."""
    whole: bool = True
    """False in format 1, whose clients kept less of what they were told."""
    may_change: tuple[str, ...] = ()
    """The study's."""

    def heeded(self, said: Mapping[str, str]) -> dict[str, str]:
        """All of it that could tell one model from another."""
        return {
            key: value
            for key, value in of_the_model(said).items()
            if not is_named(("policies", self.policy, SERVER, key), self.may_change)
        }

    def change(self, said: Mapping[str, str]) -> tuple[str, str] | None:
        """The first key whose value is no longer the same, and that in words."""
        if self.said is None:
            return None
        before, now = self.heeded(self.said), self.heeded(said)
        for key in (key for key in telling(before, now) if self.whole or key in before):
            was, value = before.get(key), now.get(key)
            if value is not None and key in self.fingerprints:
                same = fingerprint(value) == self.fingerprints[key]
            else:
                same = was in (value, withhold(value, key))
            if not same:
                return key, f"{key!r} was {was!r} and is now {value!r}"
        return None


def to_store(
    manifest: Manifest, policy: str, said: Mapping[str, JsonValue]
) -> tuple[dict[str, JsonValue], dict[str, str]]:
    """What a server said as a run holds it, and the fingerprints of whatever that hides."""
    kept = {key: stored(value, (key,)) for key, value in said.items()}
    planned = manifest.plan.policies.get(policy)
    if planned and planned.checkpoint and "checkpoint" in said:
        # The real names were compared on connecting, unless a rerun was never given the real one.
        hidden = is_withheld(planned.checkpoint) and not manifest.rerun_of
        if hidden or said["checkpoint"] == planned.checkpoint:
            kept["checkpoint"] = planned.checkpoint
    hides = (key for key, value in said.items() if withhold(kept[key], key) != value)
    return kept, {key: fingerprint(str(said[key])) for key in hides}


def greetings(run: Run, may_change: Collection[str] = ()) -> dict[str, Greeting]:
    """What each policy's server had said when its last attempt that counts was made."""
    last: dict[str, int] = {}
    for outcome in run.outcomes():
        if outcome.counted:
            name = outcome.trial.policy
            last[name] = max(last.get(name, 0), outcome.counted.number)
    whole = run.manifest.format > 1
    found = {
        name: Greeting(policy=name, whole=whole, may_change=tuple(may_change))
        for name in run.plan.policies
    }
    for event in run.events:
        said = event.details
        if isinstance(said, Connected) and event.attempts < last.get(name := said.policy, 0):
            words = {key: str(value) for key, value in said.server.items()}
            update = {"said": words, "fingerprints": event.fingerprints}
            found[name] = found[name].model_copy(update=update)
    return found
