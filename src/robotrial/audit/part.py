"""How a feature takes part in an audit: subclass either class in its `audit.py`.

State the feature's rules again here, and do not call its `loop.py`, so that they check that too.
No problem may name a policy, since the run may be blinded.
"""

from collections.abc import Iterable

from robotrial.audit.evidence import Evidence
from robotrial.audit.findings import Findings
from robotrial.audit.traced import Case, TracedAttempt
from robotrial.store.records import Marks
from robotrial.store.run import Run


class RunChecks:
    """Of a feature's own files and settings. One is made for every audit, of any kind of run.

    It reports with `findings.fail` and `findings.notes`.
    """

    def __init__(self, evidence: Evidence, findings: Findings) -> None:
        self.evidence, self.findings = evidence, findings
        self.further: list[Case] = []
        """Rollouts besides the attempts, which then get an attempt's checks."""
        self.unfinished: list[str] = []
        """A line for each thing that is still to be done."""

    def check(self, run: Run) -> None:
        """Once, if the manifest can be read."""

    def check_attempt(self, run: Run, case: Case) -> None:
        """For each attempt and further rollout, whether or not its trace can be read."""

    def limits(self, run: Run) -> Iterable[str]:
        """Sentences on what a pass does not prove, for a run that robotrial conducted."""
        return ()


class TraceChecks:
    """Of what a feature did in each rollout. Every method is asked about every attempt."""

    phases_afterwards: tuple[str, ...] = ()
    """The phases of the steps that it takes after a rollout's end."""

    def __init__(self, run: Run) -> None:
        self.plan = run.plan

    def columns(self, case: Case) -> tuple[str, ...]:
        """How the names begin of the trace's columns that it reads, beyond the usual ones."""
        return ()

    def action_breaches(self, traced: TracedAttempt) -> Iterable[str] | None:
        """If it was the source of the actions, what takes the place of `chunk_breaches`."""
        return None

    def breaches(self, traced: TracedAttempt) -> Iterable[str]:
        """How the trace breaks its rules, in words that follow the file's name."""
        return ()

    def result_problems(self, traced: TracedAttempt) -> Iterable[str]:
        """Where result.json differs from the trace. This alone is asked of a recording too."""
        return ()

    def steps_due_afterwards(self, traced: TracedAttempt) -> int:
        """Until these have been taken, a fault can still end the attempt."""
        return 0

    def impossible_end(self, traced: TracedAttempt) -> str | None:
        """Why the stored end cannot be, in words that follow "says success, "."""
        return None

    def marks(self, traced: TracedAttempt, marks: Marks) -> Marks:
        """The scores that the trace gives. Features are asked from the last to the first."""
        return marks

    def follows(self, traced: TracedAttempt, marks: Marks) -> bool:
        """Whether an operator's scores follow from the goals and stages that they marked."""
        return True

    def claims(self, marks: Marks, derived: Marks) -> Iterable[str]:
        """What an operator's marks claim against the trace's, in words that follow "counts as"."""
        return ()
