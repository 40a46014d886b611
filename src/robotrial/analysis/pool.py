"""The trials of one or more runs that can be analysed together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from pydantic import JsonValue

from robotrial.core.registry import BUILTINS
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.events import Connected
from robotrial.store.records import FAILURES, HostFacts, Marks
from robotrial.store.run import Run, Status
from robotrial.study.plan import Analysis, Plan, PlannedPolicy, Trial
from robotrial.study.tasks.task import Task

K = TypeVar("K", bound=Hashable)
_ATTAINED: dict[tuple[bool, ...], str] = {
    (True, False): "A",
    (False, True): "B",
    (True, True): "both",
    (False, False): "neither",
}


@dataclass(frozen=True)
class Units:
    """What the statistics take to be independent of one another."""

    noun: str
    counted_as: str
    """The noun for where they are counted."""
    method: str
    """The sentence of the methods that says so."""
    within_tasks: bool = True
    """Whether each lies in a single task."""


SCENES = Units("scene", "scene", "The scene was the unit of analysis, with tasks as strata.")


@dataclass(frozen=True)
class Further:
    """A rollout that a design ran after a trial. It counts in no policy's score."""

    attempt: Attempt
    name: str = ""
    """Empty for one that is void, or was retaken."""
    success: bool = False
    cause: str = ""
    """The words that led to it."""

    @property
    def outcome(self) -> str:
        return "success" if self.success else "failure"


@dataclass(frozen=True, slots=True)
class Row:
    """One planned trial and what became of it."""

    trial: Trial
    policy: str
    """Its name in the pool, which tells apart unlike policies that two runs gave one name."""
    scene: str | None
    """Equal for equal scenes of a task, across runs too. None if scenes are unknown."""
    scene_label: str
    run: int
    """The place, from 1, of its run among those given."""
    attempts: tuple[Attempt, ...]
    counted: Attempt | None
    marks: Marks | None
    status: Status
    spared: bool
    """Pending because the study stopped early."""
    stratum: str
    unit: str | None
    """With `stratum`, which of the pool's `units` it belongs to: its task and distinct start,
    unless a design says otherwise."""
    rivals: tuple[str, ...]
    """Goals A and B, if its task has two that are alternatives."""
    control: bool
    """Whether it asks for none of them, and so can neither succeed nor fail."""
    plan: Plan = field(compare=False, repr=False)
    """Its run's, where a feature finds its own keys."""
    further: tuple[Further, ...] = ()
    charged: tuple[Attempt, ...] = ()
    """The voids before its counted attempt that could flatter it, each a second chance."""
    idle_steps: int = 0
    """Those of its counted attempt's steps in which the policy gave no action."""

    @property
    def host_wording(self) -> str | None:
        """The host's own words for its scene, if they stood in for the plan's."""
        attempt = self.counted or next(reversed(self.attempts), None)
        return attempt.opening.instruction if attempt else None

    @property
    def instruction(self) -> str:
        """What the policy was told. Trials are grouped by the plan's wording, and never by this."""
        return self.trial.instruction if self.host_wording is None else self.host_wording

    @property
    def count_of(self) -> int | None:
        """The trials of the imported count that it is part of, in no known place."""
        return self.counted.opening.count_of if self.counted else None

    @property
    def task(self) -> str:
        return self.trial.task

    @property
    def success(self) -> bool | None:
        return self.marks.success if self.marks and not self.control else None

    @property
    def faulted(self) -> bool:
        return self.counted is not None and self.counted.end in FAILURES

    @property
    def attained(self) -> tuple[bool, ...]:
        """For each of `rivals`. A counted fault attains nothing."""
        met = self.marks.goals or () if self.marks and not self.faulted else ()
        return tuple(goal in met for goal in self.rivals)

    @property
    def attained_text(self) -> str | None:
        return _ATTAINED.get(self.attained)

    @property
    def retained(self) -> bool | None:
        """None if nothing was attained, or nobody saw whether it lasted."""
        attained = self.success or any(self.attained)
        return self.marks.retained if self.marks and attained else None


@dataclass(frozen=True)
class GivenRun:
    """A run that was given, and what was done with it."""

    number: int
    run: Run
    pooled: bool
    names: dict[str, str]
    """From its own names for policies to the pool's."""
    notes: tuple[str, ...] = ()
    """Sentences on whatever was left out or renamed."""
    compared_with: int | None = None
    """The number of an earlier run with which a design compares it, in place of pooling."""

    def servers(self) -> Iterator[tuple[str, dict[str, JsonValue]]]:
        """A policy's name in the pool and what its server said of itself, at each connection."""
        for each in self.run.logged(Connected):
            if name := self.names.get(each.policy):
                yield name, each.server


@dataclass(frozen=True)
class Pool:
    sources: tuple[GivenRun, ...]
    policies: dict[str, PlannedPolicy]
    tasks: dict[str, Task]
    rows: tuple[Row, ...]
    pairs: tuple[tuple[str, str], ...]
    """The declared family of comparisons."""
    order: tuple[tuple[str, str], ...] | None
    """Scenes in their planned order, if the figures must be anytime-valid."""
    units: Units = SCENES
    crossed: frozenset[str] = frozenset()
    """The tasks whose every scene meets every wording."""
    unfinished: dict[str, int] = field(default_factory=dict)
    """For how many scored trials something is still to come, by its plural noun."""
    fault_modes: dict[str, str] = field(default_factory=dict)
    """What a policy's fault is called as a failure mode, if it is not a crash."""

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        return tuple(source.run for source in self.sources if source.pooled)

    @property
    def host(self) -> HostFacts:
        return self.runs[0].manifest.host

    @property
    def analysis(self) -> Analysis:
        return self.runs[0].plan.analysis

    @cached_property
    def outcome(self) -> str:
        """The name of what decides. Only the earliest run chose it before there was any result."""
        return min(self.runs, key=lambda run: run.manifest.created_at).plan.analysis.outcome

    @property
    def imported(self) -> bool:
        return all(run.plan.imported for run in self.runs)

    @cached_property
    def from_counts(self) -> Counter[str]:
        """How many of each policy's trials are known only from counts."""
        return Counter(row.policy for row in self.rows if row.count_of)

    @property
    def complete(self) -> bool:
        scored = all(row.status == "scored" or row.spared for row in self.rows)
        return scored and not self.unfinished

    @property
    def unit(self) -> str:
        """Of analysis, as a noun."""
        return self.units.noun

    def person(self, row: Row) -> str:
        """Whose trial it is, if the units are people and not scenes."""
        return "" if self.unit == "scene" else row.unit or ""

    @cached_property
    def has_rivals(self) -> bool:
        return any(task.rivals for task in self.tasks.values())

    @property
    def unseeded(self) -> list[str]:
        """The policies for which a seed is only a repeat, since no protocol carries one."""
        return [name for name, policy in self.policies.items() if policy.kind == "server"]

    @cached_property
    def scripted(self) -> dict[str, str]:
        """The built-in behind each scripted policy, even if a model's preset reached it."""
        served = {
            name: str(server["policy"])
            for source in self.sources
            for name, server in source.servers()
            if server.get("server") == "robotrial serve" and str(server.get("policy")) in BUILTINS
        }
        return {
            name: served.get(name, policy.source)
            for name, policy in self.policies.items()
            if policy.kind == "scripted" or name in served
        }

    @cached_property
    def all_by_policy(self) -> dict[str, list[Row]]:
        found = grouped(self.rows, lambda row: row.policy)
        return {name: found.get(name, []) for name in self.policies}

    @cached_property
    def by_policy(self) -> dict[str, list[Row]]:
        """The rows that each policy's own scores rest on: all but those that a design set aside."""
        every = self.all_by_policy.items()
        return {name: [row for row in rows if not row.trial.aside] for name, rows in every}

    @cached_property
    def by_task(self) -> dict[str, dict[str, list[Row]]]:
        """By task and then policy, in the plan's order."""
        return self.split(self.tasks, lambda row: row.task)

    @cached_property
    def by_suite(self) -> dict[str, dict[str, list[Row]]]:
        suites = {name: task.suite for name, task in self.tasks.items()}
        return self.split(suites.values(), lambda row: suites[row.task])

    def split(
        self, first: Iterable[K], key: Callable[[Row], K], aside: bool = False
    ) -> dict[K, dict[str, list[Row]]]:
        """Rows by `key` and then policy, with the keys of `first` ahead. No part is empty.
        With `aside` they include those that a design set aside."""
        parts: dict[K, dict[str, list[Row]]] = {each: {} for each in first}
        for policy, rows in (self.all_by_policy if aside else self.by_policy).items():
            for each, part in grouped(rows, key).items():
                parts.setdefault(each, {})[policy] = part
        return {each: part for each, part in parts.items() if part}


def grouped(rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups: dict[K, list[Row]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def attempts_of(rows: Iterable[Row]) -> Iterator[tuple[Row, Attempt]]:
    return ((row, attempt) for row in rows for attempt in row.attempts)
