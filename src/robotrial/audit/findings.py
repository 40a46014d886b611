"""What an audit finds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum


class Check(StrEnum):
    CHECKSUMS = "checksums"
    TRIALS = "trials"
    SETTINGS = "settings"
    TRACES = "traces"
    STARTS = "starts"
    PROTOCOL = "protocol"
    OUTCOMES = "outcomes"
    REPLACEMENT = "replacement"
    PROGRAMS = "programs"


STATEMENTS = {
    Check.CHECKSUMS: "every file is there, readable and unchanged",
    Check.TRIALS: "every planned trial is accounted for, and nothing else is there",
    Check.SETTINGS: "settings, checkpoints and source hashes match the manifest",
    Check.TRACES: "traces have no gaps",
    Check.STARTS: "paired trials began alike, and stored starts agree with traces",
    Check.PROTOCOL: "stopping, step limits, horizons, holds and retention were obeyed",
    Check.OUTCOMES: "stored outcomes follow from the traces",
    Check.REPLACEMENT: "no failed trial was replaced",
    Check.PROGRAMS: "any programs, libraries and corrections agree with the plan",
}


@dataclass(frozen=True)
class Failure:
    check: Check
    file: str
    """From the run's folder, so that it names the attempt too."""
    problem: str
    """Never names a policy, since the run may be blinded."""


@dataclass
class Findings:
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is allowed, but a reader should know."""

    def fail(self, check: Check, file: str, problem: str) -> None:
        self.failures.append(Failure(check, file, problem))

    @contextmanager
    def survived(self, check: Check, file: str) -> Iterator[None]:
        """A file can be malformed in any way. That fails it, and the audit goes on to the next."""
        try:
            yield
        except Exception as error:
            cause = error.__cause__ or error
            lacks = "it lacks " * isinstance(cause, KeyError)
            self.fail(check, file, f"is damaged ({lacks}{str(cause).strip()[:200]})")


@dataclass(frozen=True)
class Audit:
    checked: tuple[Check, ...]
    """Those for which this run holds evidence."""
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]
    limits: tuple[str, ...]
    """What a pass does not prove."""
    attempts: int
    files: int
    unfinished: tuple[str, ...]
    """A line for each pending or unscored trial that no early stop spared."""
