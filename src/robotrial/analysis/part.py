"""The stage `analysis`: what pooling and inference ask of a design."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from robotrial.analysis.pool import GivenRun, Pool
from robotrial.core import registry
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import HostFacts
from robotrial.store.run import Run
from robotrial.study.plan import Plan, PlannedPolicy, Trial
from robotrial_hosts.api import Image


class AnalysisPart:
    """Define a subclass in the feature's `analysis.py`, if a default here is wrong for it.

    Most designs need none: the scene is the unit, and two policies are compared only within one
    `trial.condition`. Each method is called for every study, so it must leave alone one that lacks
    the feature. The module must not import `reporting`.
    """

    plain_level: ClassVar[str] = ""
    """Its condition that is just like an ordinary trial, and may be compared with one."""

    outcomes: ClassVar[tuple[str, ...]] = ()
    """Those of its measures that may stop a study early, each of which has a `share`."""

    def share(self, plan: Plan, host: HostFacts, trial: Trial, attempt: Attempt) -> float | None:
        """A scored attempt's value of the plan's outcome, as the report has it, from 0 to 1."""
        return None

    def unlike(self, first: Plan, plan: Plan) -> str:
        """A sentence on why a run of `plan` cannot be pooled with the first."""
        return ""

    def overruled(self, earlier: Sequence[Plan], plan: Plan) -> str:
        """A sentence on what `plan` declared in vain, since an earlier run's choice is used."""
        return ""

    def difference(self, one: PlannedPolicy, other: PlannedPolicy) -> str:
        """How two runs' unlike policies of one name differ, as the end of "its policy has ..."."""
        return ""

    def kinship(self, run: Run, earlier: GivenRun) -> str:
        """A clause on why the two are to be compared, and never pooled."""
        return ""

    def arranged(self, pool: Pool) -> Pool:
        """The pool with what the design knows of it. This may replace the fields that have
        defaults, and give the rows other units and strata."""
        return pool

    def ranking(self, pool: Pool) -> Sequence[str]:
        """Only for a design that itself says who leads: its policies, the best first."""
        return ()

    def seen(self, plan: Plan, trial: Trial, step: int, camera: str, image: Image) -> Image:
        """The host's image as the feature changed it for the policy."""
        return image


def analysis_parts() -> Iterator[AnalysisPart]:
    return (kind() for kind in registry.parts("analysis", AnalysisPart))
