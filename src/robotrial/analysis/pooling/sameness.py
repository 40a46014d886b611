"""Whether two runs' policies of one name are one model, and their hosts one host.

A plan shows only part of that. The rest is in fingerprints, and in what the servers said.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from robotrial.analysis.part import analysis_parts
from robotrial.analysis.pooling.vouching import ON_THEIR_WORD, vouched
from robotrial.protocols.description import WEIGHTS
from robotrial.store.greetings import Greeting, greetings
from robotrial.store.run import Run
from robotrial.store.seal import same
from robotrial.study.plan import RECORDED, PlannedPolicy
from robotrial.study.privacy.public import Place, changed_host, changed_policy
from robotrial.study.privacy.withheld import WITHHELD

HOST = "host"
_SOFTWARE = ("harness_version", "lerobot", "robotrial", "torch")


@dataclass(frozen=True)
class Model:
    """One run's policy."""

    run: Run
    name: str
    greeting: Greeting

    def plainly_unlike(self, other: "Model") -> str | None:
        """What the plans themselves show, as the end of "its policy has ..."."""
        ours, theirs = self._planned(other), other._planned(self)
        if ours == theirs:
            codes = {each._code for each in (self, other)} - {None}
            return "other settings or code" if len(codes) > 1 else None
        plainer = (part.difference(ours, theirs) for part in analysis_parts())
        words = ours.settings.unlike(theirs.settings) or next(filter(None, plainer), None)
        return words or "other settings or code"

    def maybe_unlike(self, other: "Model") -> str | None:
        """What only the user can overrule, as for a key that was renewed."""
        if self._unnamed and other._unnamed:
            return "only its folder's name, which says nothing of the model"
        places = _fingerprinted(self.run, self._own, other.run)
        return next(_hidden(self.run, other.run, places), None) or self._said_otherwise(other)

    @property
    def _own(self) -> str:
        """The start of its settings' places."""
        return f"policies.{self.name}."

    @property
    def _code(self) -> str | None:
        facts = self.run.manifest.policies.get(self.name)
        return facts.source_sha256 if facts else None

    @property
    def _unnamed(self) -> bool:
        """A recording takes its folder's name unless it is given one."""
        plan = self.run.plan
        by_default = self.name == plan.name and not self.run.manifest.named
        return plan.host.type == RECORDED and by_default

    def _planned(self, other: "Model") -> PlannedPolicy:
        hidden = _fingerprinted(self.run, self._own, other.run)
        return changed_policy(self.name, self.run.plan.policies[self.name], _Blank(hidden))

    def _said_otherwise(self, other: "Model") -> str | None:
        one, two = self.greeting, other.greeting
        if one.said is None or two.said is None:
            return None
        ours, theirs = one.heeded(one.said), two.heeded(two.said)
        keys = ours.keys() | theirs.keys()
        if not (one.whole and two.whole):
            keys = ours.keys() & theirs.keys()
        if WEIGHTS in ours and WEIGHTS in theirs:
            keys.discard("checkpoint")
        for key in sorted(keys - {*_SOFTWARE}):
            alike: bool | None = ours.get(key) == theirs.get(key)
            if key in one.fingerprints and key in two.fingerprints:
                alike = same(key, one.fingerprints[key], two.fingerprints[key])
            if not alike:
                how = "another" if alike is False else "a withheld"
                return f"a server that gave {how} {key!r}"
        return None


class Models:
    """The policies of a pool, so far."""

    def __init__(self) -> None:
        self.policies: dict[str, PlannedPolicy] = {}
        self._models: dict[str, list[Model]] = {}
        """Under each name in the pool, from each run that has it."""

    def names(self, number: int, run: Run, notes: list[str]) -> dict[str, str]:
        """From a further run's own names to the pool's."""
        met = greetings(run)
        return {n: self._name(number, Model(run, n, met[n]), notes) for n in run.plan.policies}

    def _name(self, number: int, model: Model, notes: list[str]) -> str:
        """Its name in the pool: that of the same model in an earlier run, if there is one."""
        name, apart = model.name, ""
        for known, models in self._models.items():
            if models[0].name != name:
                continue
            plainly = next(filter(None, map(model.plainly_unlike, models)), None)
            maybe = next(filter(None, map(model.maybe_unlike, models)), None)
            if not plainly and (not maybe or name in vouched(model.run).same):
                if maybe:
                    notes.append(f"Its policy {name} has {maybe}. {ON_THEIR_WORD}")
                models.append(model)
                return known
            remedy = "" if plainly else f" If it is the same model, add --same {name}."
            apart = (
                apart
                or f"Its policy {name} has {plainly or maybe}, and is kept apart as \0.{remedy}"
            )
        new = name
        while new in self.policies:
            new += f" (run {number})"
        if new != name:
            notes.append((apart or f"Its policy {name} is kept apart as \0.").replace("\0", new))
        self._models[new], self.policies[new] = [model], model.run.plan.policies[name]
        return new


def hosts(one: Run, other: Run) -> tuple[object, object, str | None]:
    """What each run holds of its host, blank wherever fingerprints decide, and what those show."""
    places = _fingerprinted(one, f"{HOST}.", other)
    ours, theirs = (
        changed_host(run.plan.host, _Blank(places)).model_dump(mode="json")
        | run.manifest.host.as_stored_by(beside.manifest.host).model_dump(mode="json")
        for run, beside in ((one, other), (other, one))
    )
    return ours, theirs, next(_hidden(one, other, places), None)


def _fingerprinted(one: Run, start: str, other: Run) -> set[str]:
    """A place that only one run has a fingerprint for is compared as the plans have it."""
    both = one.manifest.fingerprints.keys() & other.manifest.fingerprints.keys()
    others = [
        f"policies.{name}." for name in one.plan.policies if f"policies.{name}.".startswith(start)
    ]
    longer = tuple(each for each in others if each != start)
    return {place for place in both if place.startswith(start) and not place.startswith(longer)}


def _hidden(one: Run, other: Run, places: set[str]) -> Iterator[str]:
    ours, theirs = one.manifest.fingerprints, other.manifest.fingerprints
    for place in sorted(places):
        alike, key = same(place, ours[place], theirs[place]), place.rpartition(".")[2]
        if alike is None or (not alike and one.manifest.format != other.manifest.format):
            yield f"a withheld {key!r} that cannot be compared"
        elif not alike:
            yield f"another value or other files as its {key!r}"


@dataclass(frozen=True)
class _Blank:
    places: set[str]

    def __call__(self, place: Place, value: Any) -> Any:
        return WITHHELD if ".".join(place) in self.places else value
