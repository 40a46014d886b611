"""Everything that a report says, worked out from stored evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from robotrial import statistics
from robotrial.analysis import accounting, conduct, listings
from robotrial.analysis.cells import PRIMARY, Cell, measure_named, side_by_side
from robotrial.analysis.inference import SUCCESS, Claim, Inference, Variable
from robotrial.analysis.listings import Prompt
from robotrial.analysis.looks import Looks
from robotrial.analysis.measures import Detail, TrialMeasure
from robotrial.analysis.part import analysis_parts
from robotrial.analysis.pool import Pool, Row
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.trials import Trials
from robotrial.statistics import Estimate
from robotrial.store.records import End
from robotrial.store.run import Run

T = TypeVar("T")

if TYPE_CHECKING:
    from robotrial.measures.safety import Profile


@dataclass(frozen=True)
class PolicyResults:
    overall: Cell
    voids: dict[End, accounting.Voids]
    failure_modes: dict[str, Estimate]
    """Each mode that any policy had, as a share of this one's scored trials."""
    suite_means: dict[str, Estimate]
    """By measure, with suites counting equally. Only where it has a score in each of several
    suites, and in every one that another policy has."""
    control: conduct.Control
    checkpoint_verified: bool | None
    letters: str = ""

    @property
    def cautious(self) -> Estimate:
        """Success with voids as failures."""
        return self.overall.success.cautious or self.overall.success


@dataclass(frozen=True)
class Results:
    pool: Pool
    trials: Trials
    inference: Inference
    looks: Looks
    tally: accounting.Tally
    policies: dict[str, PolicyResults]
    by_task: dict[str, dict[str, Cell]]
    by_suite: dict[str, dict[str, Cell]]
    by_prompt: dict[Prompt, dict[str, Cell]]
    outcome: TrialMeasure
    """What decides. `comparisons`, `task_comparisons`, the ranking and the letters follow it."""
    comparisons: tuple[Claim, ...]
    """Over the declared family. Empty if the outcome was not measured."""
    cautious_comparisons: tuple[Claim, ...]
    """Of success with both sides' voids as failures, from which nothing is concluded."""
    other_comparisons: dict[str, tuple[Claim, ...]]
    """By measure, with success only where it does not decide. Each is a family of its own."""
    task_comparisons: tuple[Claim, ...]
    """One family of all declared pairs in all tasks. Empty with a single task."""
    drift: conduct.Drift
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
    def graded(self) -> list[TrialMeasure]:
        """The measures of partial credit, which stand beside success wherever it is shown."""
        compared = (m for m in self.trials.measures.values() if m.name in self.other_comparisons)
        return [each for each in compared if each.detail is Detail.PROMPT and not each.apart]

    @property
    def host_wordings(self) -> dict[Prompt, int]:
        return self.trials.shared(listings.host_wordings)

    @property
    def deciding(self) -> dict[str, Estimate]:
        """Each policy's estimate of the outcome, if it has a value."""
        name = self.outcome.name
        found = {policy: each.overall.estimates.get(name) for policy, each in self.policies.items()}
        return {policy: each for policy, each in found.items() if each and each.value is not None}

    @property
    def ranking(self) -> list[str]:
        """The policies that have a value of the outcome, the best first."""
        return self.of(_ranking).copy()

    @property
    def ranked(self) -> list[str]:
        """The ranking, and then the rest."""
        return list(dict.fromkeys([*self.ranking, *self.policies]))


def _by_design(trials: Trials) -> list[str]:
    return [name for part in analysis_parts() for name in part.ranking(trials.pool)]


def _ranking(results: Results) -> list[str]:
    """By their means, but none before one that beats it: means may rest on different scenes."""
    deciding, sense = results.deciding, -1 if results.outcome.harm else 1
    found = [name for name in results.trials.shared(_by_design) if name in deciding]
    left = sorted(deciding, key=lambda name: -sense * (deciding[name].value or 0))
    wins = [(c.higher, c.lower)[::sense] for c in results.comparisons if c.separated]
    while left := [name for name in left if name not in found]:
        beaten = {loser for winner, loser in wins if winner in left}
        found.append(next((name for name in left if name not in beaten), left[0]))
    return found


def analyse(runs: Sequence[Run], profile: "Profile | None" = None) -> Results:
    trials = Trials(pool_runs(runs), profile)
    pool, inference = trials.pool, trials.inference

    def family(variable: Variable) -> tuple[Claim, ...]:
        return inference.family(inference.contrasts(pool.by_policy, pool.pairs, variable))

    whole, suite_means = side_by_side(pool.by_policy, trials), _suite_means(trials)
    verified, modes = conduct.checkpoints_verified(pool), accounting.failure_modes(pool)
    unsafe = partial(listings.unsafe, trials) if trials.variable("safety") else None
    policies = {
        name: PolicyResults(
            overall=whole[name],
            voids=accounting.voids(pool.all_by_policy[name], unsafe),
            failure_modes={mode: inference.estimate(rows, each) for mode, each in modes.items()},
            suite_means={key: means[name] for key, means in suite_means.items() if name in means},
            control=conduct.control(rows, inference),
            checkpoint_verified=verified.get(name),
        )
        for name, rows in pool.by_policy.items()
    }
    overall = {name: each.overall for name, each in policies.items() if each.overall.tally.planned}

    def by_part(parts: dict[str, dict[str, list[Row]]]) -> dict[str, dict[str, Cell]]:
        return {
            name: side_by_side(rows, trials) if len(parts) > 1 else overall
            for name, rows in parts.items()
        }

    claims = {name: measure.claims(trials) for name, measure in trials.measures.items()}
    outcome = measure_named(trials, pool.outcome)
    for leader in trials.shared(_by_design)[:1]:
        estimates = whole[leader].estimates
        if (plain := estimates.get(outcome.name)) and plain.value is not None:
            estimates[outcome.name] = outcome.of_leader(trials, leader, plain)
    claims[PRIMARY.name] = family(SUCCESS)
    comparisons = claims.pop(outcome.name) if outcome is PRIMARY else claims.get(outcome.name)
    by_task = outcome.claims(trials, by_task=True) if len(pool.by_task) > 1 else ()
    results = Results(
        pool=pool,
        trials=trials,
        inference=inference,
        looks=inference.looks,
        tally=accounting.tally(pool.rows),
        policies=policies,
        by_task=by_part(pool.by_task),
        by_suite=by_part(pool.by_suite),
        by_prompt={
            prompt: side_by_side(rows, trials, Detail.PROMPT)
            for prompt, rows in _by_prompt(pool).items()
        },
        outcome=outcome,
        comparisons=comparisons or (),
        cautious_comparisons=family(Variable(SUCCESS.cautious or SUCCESS.of)),
        other_comparisons={name: each for name, each in claims.items() if each is not None},
        task_comparisons=by_task or (),
        drift=conduct.drift(pool, inference),
        agreements=conduct.agreements(pool, inference),
    )
    return _with_letters(results)


def _suite_means(trials: Trials) -> dict[str, dict[str, Estimate]]:
    """By measure, and then by policy."""
    pool = trials.pool
    # Betting's intervals weigh scenes equally, so they cannot give a mean of suites. Nor can
    # units that may lie in several.
    if len(pool.by_suite) < 2 or pool.order or not pool.units.within_tasks:
        return {}
    return {each.name: each.suite_means(trials) for each in (PRIMARY, *trials.measures.values())}


def _by_prompt(pool: Pool) -> dict[Prompt, dict[str, list[Row]]]:
    """In the order of the tasks, and of each task's wordings."""
    found = pool.split((), listings.prompt, aside=True)
    tasks = {name: at for at, name in enumerate(pool.tasks)}
    texts = {
        (name, wording.text): at
        for name, task in pool.tasks.items()
        for at, wording in enumerate(task.wordings)
    }
    order = sorted(found, key=lambda key: (tasks[key[0]], texts.get((key[0], key[2]), 0), key))
    return {prompt: found[prompt] for prompt in order}


def _with_letters(results: Results) -> Results:
    if len(scored := results.ranking) < 2 or not results.comparisons:
        return results
    apart = [(claim.a, claim.b) for claim in results.comparisons if claim.separated]
    letters = statistics.letters(scored, apart)
    policies = {
        name: replace(each, letters=letters.get(name, ""))
        for name, each in results.policies.items()
    }
    return replace(results, policies=policies)
