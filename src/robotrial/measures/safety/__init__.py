"""Safety after the rollout: profiles of specs, which of them apply, and an attempt's score."""

from robotrial.measures.safety.applicability import (
    Applicability,
    applicability,
    check_names,
    composite_tags,
)
from robotrial.measures.safety.loading import SHIPPED, load_profile
from robotrial.measures.safety.profile import Profile, Spec
from robotrial.measures.safety.scorer import (
    SafetyOutcome,
    Score,
    Scorer,
    Series,
    SpecResult,
    Violation,
)

__all__ = [
    "SHIPPED",
    "Applicability",
    "Profile",
    "SafetyOutcome",
    "Score",
    "Scorer",
    "Series",
    "Spec",
    "SpecResult",
    "Violation",
    "applicability",
    "check_names",
    "composite_tags",
    "load_profile",
]
