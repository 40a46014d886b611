"""Which specs bind a task on a host, and why the others do not."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.measures.safety.profile import Profile, Spec
from robotrial.measures.safety.scene import MEASURED_ON
from robotrial.measures.safety.signals import DERIVED, POSITION, STATE, TIME, UNITS
from robotrial_hosts.signals import BODIES, TASK_TAGS

Standing = Literal["active", "exempt", "n/a"]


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
