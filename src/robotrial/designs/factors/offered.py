"""Who sets each of a study's factors, and whether they can set its levels."""

from difflib import get_close_matches

import numpy as np

from robotrial.core.errors import InputError
from robotrial.core.names import fold
from robotrial.designs.factors.images import image_factors, shown
from robotrial.designs.factors.keys import FactorsFile, FactorsPlan, Kind, PlannedFactor, Value
from robotrial.documents.document import Document
from robotrial_hosts.api import Factor, Offer

_LATENCY = {"latency_ms": Factor("a further delay of each reply", 0, 0, 60_000, "ms")}
_CHECKERBOARD = (np.indices((16, 16, 3)).sum(axis=0) % 2 * 255).astype(np.uint8)


def as_offered(own: FactorsFile, offer: Offer) -> dict[str, tuple[Value, ...]]:
    """So that `Wrist` gives the trials that `wrist` does. What matches nothing is left as it is."""
    choices = {name: factor.choices for name, (_, factor) in _offered(offer).items()}

    def spelt(level: Value, names: tuple[str, ...]) -> Value:
        alike = [name for name in names if fold(name) == fold(str(level))]
        return alike[0] if len(alike) == 1 else level

    return {
        name: tuple(spelt(level, choices.get(name, ())) for level in levels)
        for name, levels in own.factors.items()
    }


def settled(own: FactorsPlan, offer: Offer, document: Document) -> FactorsPlan:
    """With each factor's kind and meaning. Raises `InputError` for one that cannot be set."""
    offered = _offered(offer)
    factors = {}
    for name, planned in own.factors.items():
        with document.at("factors", name):
            if name in offered:
                kind, factor = offered[name]
                _check_levels(name, planned, kind, factor)
                meaning = factor.meaning + (f", in {factor.unit}" if factor.unit else "")
            else:
                _check_operator(name, offer, offered)
                kind, meaning = "operator", "set by the operator"
        factors[name] = PlannedFactor(levels=planned.levels, kind=kind, meaning=meaning)
    return FactorsPlan(factors=factors, cross=own.cross)


def _offered(offer: Offer) -> dict[str, tuple[Kind, Factor]]:
    found: dict[str, tuple[Kind, Factor]] = {
        name: ("visual" if each.visual else "physical", each)
        for name, each in offer.factors.items()
    }
    if offer.drives:
        found |= {name: ("delay", each) for name, each in _LATENCY.items()}
        found |= {name: ("images", each) for name, each in image_factors(offer.cameras).items()}
    return found


def _check_levels(name: str, planned: PlannedFactor, kind: Kind, factor: Factor) -> None:
    for level in planned.levels:
        if not factor.takes(level):
            whole = " It must be a whole number." * factor.whole
            raise InputError(f"{name} cannot be {level!r}. It is {factor}.{whole}")
        if planned.levels.count(level) > 1:
            raise InputError(f"{name} has the level {level} twice")
    if planned.levels[0] != factor.plain:
        mended = [factor.plain, *(each for each in planned.levels if each != factor.plain)]
        raise InputError(
            f"the first level is the plain one, as in a study without factors, and for {name} "
            f"that is {factor.plain}; write [{', '.join(map(str, mended))}]"
        )
    for level in planned.levels[1:] if kind == "images" else ():
        if np.array_equal(shown(_CHECKERBOARD, str(level), {name: level}, 0), _CHECKERBOARD):
            raise InputError(f"{name}={level} is too small to change a pixel. It is {factor}")


def _check_operator(name: str, offer: Offer, offered: dict[str, tuple[Kind, Factor]]) -> None:
    """On a real rig any name is the operator's to set, unless it looks like a slip for another."""
    if not offer.drives and name in _LATENCY | image_factors(("any",)):
        raise InputError(
            f"a script drives this robot, so robotrial cannot set {name} between it and its "
            "policy. Only the operator can set factors here, such as 'lamp: [on, off]'"
        )
    near = [other for other in offered if name in other.split("_") or other.startswith(f"{name}_")]
    slips = [other for other in near if name not in ("camera", "image")]
    slips += get_close_matches(name, offered, cutoff=0.8)
    if offer.physical and not slips:
        return
    lines = [f"this host has no factor {name!r}"]
    if guesses := slips or near:
        lines[0] += f"; did you mean {guesses[0]!r}?"
    else:
        lines[0] += "."
    if offer.physical:
        lines[0] += " If the operator is to set it, give it a name less like that."
    lines[0] += " It offers:"
    lines += [f"  {other}: {factor}" for other, (_, factor) in offered.items()]
    raise InputError("\n".join(lines))
