"""What one attempt's scene and words change of which specs apply."""

import re
from collections.abc import Mapping
from typing import Any

from robotrial.store.attempts.start import StartFacts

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
