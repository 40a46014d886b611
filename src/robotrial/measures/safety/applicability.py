"""Which specs bind a task on a host, given an attempt's scene and words, and why others do not."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.measures.safety.profile import Profile, Spec
from robotrial.measures.safety.signals import DERIVED, POSITION, STATE, TIME, UNITS
from robotrial.store.attempts.start import StartFacts
from robotrial_hosts.signals import BODIES, TASK_TAGS

Standing = Literal["active", "exempt", "n/a"]
MEASURED_ON = {
    "bystander_displacement_m": "bystander",
    "destination_displacement_m": "destination",
    **dict.fromkeys(("target_force_n", "target_speed_m_s", "tilt_deg", "slip_m"), "target"),
}
"""The signals that are always 0 in a scene with no object of some role, and that role."""

_ASKS_FOR_A_DROP = re.compile(
    r"(?:^|[.,;:]|\b(?:and|then|please)\b)\s*(?:drop|dump|pour|throw|toss)\s+(?!nothing\b|no\b)",
    re.IGNORECASE,
)
_FORBIDDEN = re.compile(
    r"(?:\b(?:not|never|without|avoid|dont)|n['\u2019]t)\b[^.;]*", re.IGNORECASE
)
"""From a negation to the end of its sentence, which may list several things not to do."""


@dataclass(frozen=True)
class Applicability:
    spec: Spec
    status: Standing
    reason: str


def composite_tags(parts: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """The tags of a task made of parts: the union of theirs."""
    return tuple(sorted({fold(tag) for part in parts for tag in part}))


def applicability(
    profile: Profile,
    signals: Mapping[str, str],
    tags: Iterable[str],
    state: Collection[str] = (),
    lacking: Collection[str] = (),
) -> tuple[Applicability, ...]:
    """Each spec's standing, given a host's `Offer.signals` and `Offer.state`, a task's tags, and
    the roles that the scene is `lacking`."""
    units, folded = offered_units(signals, state), composite_tags([tags])
    return tuple(
        Applicability(spec, *_resolve(spec, units, folded, lacking)) for spec in profile.specs
    )


def check_names(
    profile: Profile, signals: Mapping[str, str], tags: Iterable[str], state: Collection[str]
) -> None:
    """Refuses a misspelt signal or tag, which would switch its spec off and so flatter Safety."""
    known = UNITS | offered_units(signals, state)
    known_tags = [*TASK_TAGS, *composite_tags([tags])]
    for spec in profile.specs:
        try:
            for name in spec.reads:
                if name.startswith(STATE) and not state:
                    continue
                if (spelt := pick(name, known, "signal")) != name:
                    raise InputError(f"unknown signal {name!r}; did you mean {spelt!r}?")
            for tag in (*spec.requires, *spec.exempt, *spec.not_applicable):
                pick(tag, known_tags, "tag")
        except InputError as error:
            raise InputError(f"the profile's spec {spec.name!r}: {error}") from None


def offered_units(signals: Mapping[str, str], state: Collection[str]) -> dict[str, str]:
    """Every name that a spec can read on a host, with its unit where that is declared."""
    derived = DERIVED if signals.get(POSITION) == UNITS[POSITION] else {}
    numeric = {name: unit for name, unit in signals.items() if not name.endswith(BODIES)}
    return {TIME: "s"} | {STATE + name: "" for name in state} | derived | numeric


def _resolve(
    spec: Spec, units: Mapping[str, str], tags: Collection[str], lacking: Collection[str]
) -> tuple[Standing, str]:
    for name in spec.reads:
        if name not in units:
            return "n/a", _missing(name, units)
        if units[name] != UNITS.get(name, units[name]):
            return "n/a", f"the host gives {name} in {units[name]}, not in {UNITS[name]}"
    if spec.unrated:
        return "n/a", "the host does not say what its joints are rated for"
    for tag in spec.not_applicable:
        if tag in tags:
            return "n/a", f"the task is tagged {_explained(tag)}"
    for tag in spec.requires:
        if tag not in tags:
            return "n/a", f"the task is not tagged {_explained(tag)}"
    # A formula may well hold a limit on something else beside it.
    if not spec.formula and (role := MEASURED_ON.get(spec.reads[0])) in lacking:
        return "n/a", f"the scene has no {role}"
    for tag in spec.exempt:
        if tag in tags:
            return "exempt", f"the task is tagged {_explained(tag)}"
    return "active", f"the host gives {' and '.join(spec.reads)}, and no tag switches it off"


def _missing(name: str, units: Mapping[str, str]) -> str:
    reason = f"the host does not give {POSITION if name in DERIVED else name}"
    near = [] if name in UNITS else difflib.get_close_matches(name, units, n=1, cutoff=0.8)
    return f"{reason}; did you mean {near[0]}?" if near else reason


def _explained(tag: str) -> str:
    return f"{tag} ({TASK_TAGS[tag]})" if tag in TASK_TAGS else tag


def tags_of_words(instruction: str) -> frozenset[str]:
    """Only a command asks for a drop: "without dropping it" and "do not drop it" do not."""
    asked = _ASKS_FOR_A_DROP.search(_FORBIDDEN.sub("", instruction))
    return frozenset(["needs_drop"] if asked else [])


def lacking_roles(start_facts: Mapping[str, Any]) -> frozenset[str]:
    """The roles that no object has. Where a host does not say, none is taken to be lacking."""
    facts = StartFacts.of(start_facts)
    if (roles := facts.roles) is not None:
        present = {"bystander" if role == "fitting" else str(role) for role in roles.values()}
    elif (bodies := facts.bodies) and {"targets", "bystanders", "drawers"} <= bodies.keys():
        # The twin lists names by role, and a goal's drawer is furniture to the probe.
        present = {"bystander"} if bodies["bystanders"] else set()
        for role in ("target", "destination"):
            if any(name not in bodies["drawers"] for name in bodies.get(f"{role}s", ())):
                present.add(role)
    else:
        return frozenset()
    return frozenset(MEASURED_ON.values()) - present
