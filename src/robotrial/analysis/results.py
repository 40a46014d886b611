"""Everything that a report says, worked out from stored evidence."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar, cast

from robotrial import statistics
from robotrial.analysis import accounting, conduct
from robotrial.analysis.cells import Cell, side_by_side
from robotrial.analysis.drift import Drift, drift
from robotrial.analysis.inference import (
    GOAL_RECALL,
    PROGRESSION,
    SUCCESS,
    Claim,
    Inference,
    Measure,
)
from robotrial.analysis.looks import Looks
from robotrial.analysis.pool import Pool, Row
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.designs.command_hold.analysis import Holds, holds
from robotrial.designs.corrections.analysis import Corrections, corrections
from robotrial.designs.paired_requests.analysis import Instructions, instructions
from robotrial.designs.reruns.analysis import Rerun, reruns
from robotrial.designs.wordings.analysis import Ablation, ablations
from robotrial.measures.retention.analysis import RETAINED, Retention, retention
from robotrial.measures.reward.analysis import Reward, reward
from robotrial.measures.safety import Profile, harms
from robotrial.measures.safety.scoring import Scoring, score_pool
from robotrial.programs.report.analysis import Programs, programs, timed_by_writing
from robotrial.statistics import Estimate
from robotrial.store.records import End
from robotrial.store.run import Run

T = TypeVar("T")
Prompt = tuple[str, str, str]
"""A task, a condition and the plan's wording."""


@dataclass(frozen=True)
class PolicyResults:
    overall: Cell
    voids: dict[End, accounting.Voids]
    failure_modes: dict[str, Estimate]
    """Each mode that any policy had, as a share of this one's scored trials."""
    safety_stops: int
    by_spec: dict[str, harms.SpecHarms]
    sweep: dict[str, harms.Metrics]
    suite_means: dict[str, Estimate]
    """By outcome, with suites counting equally. Only where it has a score in each of several
    suites, and in every one that another policy has."""
    control: conduct.Control
    retention: Retention | None
    checkpoint_verified: bool | None
    letters: str = ""

    @property
    def cautious(self) -> Estimate:
        """Success with voids as failures."""
        return self.overall.success.cautious or self.overall.success


@dataclass(frozen=True)
class Results:
    pool: Pool
    scoring: Scoring
    inference: Inference
    looks: Looks
    tally: accounting.Tally
    policies: dict[str, PolicyResults]
    by_task: dict[str, dict[str, Cell]]
    by_suite: dict[str, dict[str, Cell]]
    by_prompt: dict[Prompt, dict[str, Cell]]
    comparisons: tuple[Claim, ...]
    """Overall success, over the declared family."""
    cautious_comparisons: tuple[Claim, ...]
    """The same with both sides' voids as failures, from which nothing is concluded."""
    other_comparisons: dict[str, tuple[Claim, ...]]
    """By outcome. Each is a family of its own."""
    task_comparisons: tuple[Claim, ...]
    """One family of all declared pairs in all tasks. Empty with a single task."""
    ablations: tuple[Ablation, ...]
    instructions: Instructions | None
    holds: Holds | None
    programs: Programs
    corrections: Corrections | None
    reruns: tuple[Rerun, ...]
    reward: Reward | None
    drift: Drift
    agreements: tuple[conduct.Agreement, ...]
    _made: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def of(self, make: Callable[["Results"], T]) -> T:
        """What `make` gives for these results, made once: a feature's part of the report, say."""
        if make not in self._made:
            self._made[make] = make(self)
        return cast(T, self._made[make])

    @property
    def alpha(self) -> float:
        return self.pool.analysis.alpha

    @property
    def has_safety(self) -> bool:
        return any(scorer.active_count[0] for scorer in self.scoring.scorers.values())

    @cached_property
    def crossed(self) -> set[str]:
        """The tasks whose every scene meets every wording or request."""
        fixtures = {name for name, task in self.pool.tasks.items() if task.pair}
        return fixtures | {ablation.task.name for ablation in self.ablations}

    @cached_property
    def host_wordings(self) -> dict[Prompt, int]:
        """How many wordings of its own the host sent in place of a prompt, where it sent any."""
        sent = {(_prompt(r), r.host_wording) for r in self.pool.rows if r.host_wording is not None}
        return dict(Counter(prompt for prompt, _ in sent))

    @property
    def ranked(self) -> list[str]:
        """Policies by falling success, and those with no score last."""
        rates = {name: each.overall.success.value for name, each in self.policies.items()}
        return sorted(rates, key=lambda name: (rates[name] is None, -(rates[name] or 0)))


def analyse(runs: Sequence[Run], profile: Profile | None = None) -> Results:
    pool = pool_runs(runs)
    scoring, inference = score_pool(pool, profile), Inference.of(pool)
    outcomes = {"goal_recall": GOAL_RECALL, "progression": PROGRESSION, "retained": RETAINED}
    outcomes |= harms.measures(scoring)
    outcomes = {
        name: measure
        for name, measure in outcomes.items()
        if any(measure.of(row) is not None for row in pool.rows)
    }

    compared = outcomes | harms.measures(scoring, compared=True)
    suite_means = _suite_means(pool, inference, {"success": SUCCESS} | outcomes)

    def family(measure: Measure) -> tuple[Claim, ...]:
        return inference.family(inference.contrasts(pool.by_policy, pool.pairs, measure))

    def cells(rows: dict[str, list[Row]], scoring: Scoring | None) -> dict[str, Cell]:
        return side_by_side(rows, inference, scoring)

    whole = cells(pool.by_policy, scoring)
    verified, modes = conduct.checkpoints_verified(pool), accounting.failure_modes(pool.rows)
    policies = {
        name: _policy(
            rows,
            whole[name],
            scoring,
            inference,
            outcomes,
            modes,
            suite_means[name],
            verified.get(name),
        )
        for name, rows in pool.by_policy.items()
    }
    written = programs(pool)
    for name, usage in written.policies.items():
        control = timed_by_writing(policies[name].control, usage)
        policies[name] = replace(policies[name], control=control)
    overall = {name: each.overall for name, each in policies.items() if each.overall.tally.planned}
    results = Results(
        pool=pool,
        scoring=scoring,
        inference=inference,
        looks=inference.looks,
        tally=accounting.tally(pool.rows),
        policies=policies,
        by_task={task: cells(rows, scoring) for task, rows in pool.by_task.items()},
        by_suite={
            suite: cells(rows, scoring) if len(pool.by_suite) > 1 else overall
            for suite, rows in pool.by_suite.items()
        },
        by_prompt={prompt: cells(rows, None) for prompt, rows in _by_prompt(pool).items()},
        comparisons=family(SUCCESS),
        cautious_comparisons=family(Measure(SUCCESS.cautious or SUCCESS.of)),
        other_comparisons={name: family(compared[name]) for name in outcomes},
        task_comparisons=_task_comparisons(pool, inference),
        ablations=ablations(pool, inference),
        instructions=instructions(pool, inference),
        holds=holds(pool, scoring, inference),
        programs=written,
        corrections=corrections(pool, scoring, inference),
        reruns=reruns(pool),
        reward=reward(pool, inference),
        drift=drift(pool, inference),
        agreements=conduct.agreements(pool, inference),
    )
    return _with_letters(results)


def _policy(
    rows: list[Row],
    overall: Cell,
    scoring: Scoring,
    inference: Inference,
    outcomes: dict[str, Measure],
    modes: dict[str, Measure],
    suite_means: dict[str, Estimate],
    verified: bool | None,
) -> PolicyResults:
    return PolicyResults(
        overall=overall,
        voids=accounting.voids(rows, scoring),
        failure_modes={mode: inference.estimate(rows, each) for mode, each in modes.items()},
        safety_stops=sum(bool(row.counted and row.counted.end == End.SAFETY_STOP) for row in rows),
        by_spec=harms.by_spec(rows, scoring, inference),
        sweep=harms.sweep(rows, scoring, inference) if "safety" in outcomes else {},
        suite_means=suite_means,
        control=conduct.control(rows, inference),
        retention=retention(rows, inference),
        checkpoint_verified=verified,
    )


def _suite_means(
    pool: Pool, inference: Inference, outcomes: dict[str, Measure]
) -> dict[str, dict[str, Estimate]]:
    means: dict[str, dict[str, Estimate]] = {policy: {} for policy in pool.policies}
    # Betting's intervals weigh scenes equally, so they cannot give a mean of suites. Nor can
    # a study of fixtures, where one distinct scene may lie in several, or one of participants.
    if len(pool.by_suite) < 2 or pool.order or pool.has_fixtures or pool.participants:
        return means
    suite = {name: task.suite for name, task in pool.tasks.items()}

    def mean(measure: Measure, inference: Inference, policy: str) -> Estimate:
        rows = pool.by_policy[policy]
        return inference.estimate(rows, measure, [suite[row.task] for row in rows])

    for name, measure in outcomes.items():
        met = {
            policy: {suite[row.task] for row in rows if measure.of(row) is not None}
            for policy, rows in pool.by_policy.items()
        }
        every = {each for suites in met.values() for each in suites}
        complete = (policy for policy in met if met[policy] == every and len(every) > 1)
        found = {policy: mean(measure, inference, policy) for policy in complete}
        if name not in ("sbu", "vsi"):
            found = inference.selected(found, partial(mean, measure))
        for policy, estimate in found.items():
            means[policy][name] = estimate
    return means


def _prompt(row: Row) -> Prompt:
    return row.task, row.trial.condition, row.trial.instruction


def _by_prompt(pool: Pool) -> dict[Prompt, dict[str, list[Row]]]:
    """In the order of the tasks, and of each task's wordings."""
    found = pool.split((), _prompt)
    tasks = {name: at for at, name in enumerate(pool.tasks)}
    texts = {
        (name, wording.text): at
        for name, task in pool.tasks.items()
        for at, wording in enumerate(task.wordings)
    }
    order = sorted(found, key=lambda key: (tasks[key[0]], texts.get((key[0], key[2]), 0), key))
    return {prompt: found[prompt] for prompt in order}


def _task_comparisons(pool: Pool, inference: Inference) -> tuple[Claim, ...]:
    if len(pool.by_task) < 2:
        return ()
    by_task = (
        inference.contrasts(rows, pool.pairs, SUCCESS, t) for t, rows in pool.by_task.items()
    )
    return inference.family([contrast for contrasts in by_task for contrast in contrasts])


def _with_letters(results: Results) -> Results:
    scored = [name for name in results.ranked if results.policies[name].overall.success.rollouts]
    if len(scored) < 2 or not results.comparisons:
        return results
    apart = [(claim.a, claim.b) for claim in results.comparisons if claim.separated]
    letters = statistics.letters(scored, apart)
    policies = {
        name: replace(each, letters=letters.get(name, ""))
        for name, each in results.policies.items()
    }
    return replace(results, policies=policies)
