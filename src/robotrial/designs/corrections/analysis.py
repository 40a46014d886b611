"""The study of corrections: how many each agent needed a trial, paired by participant.

A trial that was given up, or is still open, needed at least the corrections that it got. It is
charged the whole budget, and no comparison may depend on that.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from statistics import fmean

from robotrial.analysis.inference import SUCCESS, Claim, Inference, Variable
from robotrial.analysis.part import AnalysisPart
from robotrial.analysis.pool import Further, Pool, Row, Units, grouped
from robotrial.analysis.trials import Trials
from robotrial.analysis.voids import could_flatter, surviving
from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.designs.corrections.records import FollowUp, read_corrected
from robotrial.measures.safety.scoring import Scoring, scoring_of
from robotrial.programs.analysis import teachings
from robotrial.statistics import Comparison, Estimate
from robotrial.statistics.results import Interval, hull
from robotrial.store.attempts.attempt import read_attempt
from robotrial.study.plan import Plan

FATES = ("uncorrected", "corrected", "budget", "gave_up", "open")
SOLVED = Variable(lambda row: f.closed == "success" if (f := follow_up(row)) else None)
"""Success within the budget. A trial that is still open is not solved."""
PARTICIPANTS = Units(
    "participant", "participant", "The participant was the unit of analysis.", within_tasks=False
)


@dataclass(frozen=True)
class Share:
    """One participant's scored trials with one agent."""

    trials: int
    uncorrected: int
    corrections: float
    """A trial, as charged."""
    given_a_trial: float
    unsolved: int


@dataclass(frozen=True)
class Effort:
    corrections: Estimate
    """A trial, as charged, from 0 to the budget. With voids as failures, a trial that a void gave
    a further try is charged the budget."""
    given: int
    uncorrected: Estimate
    solved: Estimate
    fates: dict[str, int]
    """The scored trials, by FATES."""
    by_model: int
    """Of the corrections given."""
    rollouts: int
    """Of rewritten programs, the void ones too."""
    void: int
    unsafe: int
    by_participant: dict[str, Share]

    @property
    def given_a_trial(self) -> float | None:
        """The plain mean, with no trial charged."""
        trials = sum(self.fates.values())
        return self.given / trials if trials else None

    @property
    def cautious(self) -> float | None:
        return self.corrections.cautious.value if self.corrections.cautious else None


@dataclass(frozen=True)
class Corrections:
    budget: int
    participants: tuple[str, ...]
    policies: dict[str, Effort]
    claims: tuple[Claim, ...]
    """In corrections a trial, over the declared pairs of agents. They are one family."""
    came_first: dict[str, int]
    """On how many scenes each agent ran before the others."""


def fate(followed: FollowUp) -> str:
    if followed.closed == "success":
        return "uncorrected" if followed.uncorrected else "corrected"
    return followed.closed or "open"


def charged(followed: FollowUp, budget: int) -> int:
    return len(followed.rounds) if followed.closed == "success" else budget


class CorrectionAnalysis(AnalysisPart):
    def unlike(self, first: Plan, plan: Plan) -> str:
        ours, theirs = CorrectionsPlan.of(first), CorrectionsPlan.of(plan)
        if bool(ours.participants) != bool(theirs.participants):
            return "Only one of it and the first run has participants, so their units differ."
        if ours.max_corrections != theirs.max_corrections:
            return (
                f"It allows {theirs.max_corrections} corrections a trial, and the first run "
                f"{ours.max_corrections}."
            )
        return ""

    def arranged(self, pool: Pool) -> Pool:
        if not (pool.rows and CorrectionsPlan.of(pool.runs[0].plan).participants):
            return pool
        rows, unfinished = tuple(_by_participant(pool)), pool.unfinished
        if waiting := sum(each.closed is None for each in _follow_ups(rows)):
            unfinished = unfinished | {"Corrections": waiting}
        return replace(pool, rows=rows, units=PARTICIPANTS, unfinished=unfinished)


def _follow_ups(rows: Sequence[Row]) -> list[FollowUp]:
    return list(filter(None, map(follow_up, rows)))


def corrections(trials: Trials) -> Corrections:
    pool, inference, scoring = trials.pool, trials.inference, scoring_of(trials)
    plans = [CorrectionsPlan.of(run.plan) for run in pool.runs]
    budget, met = plans[0].max_corrections, {row.unit for row in pool.rows}
    people = dict.fromkeys(name for plan in plans for name in plan.participants if name in met)
    most = Variable(lambda r: charged(f, budget) / budget if (f := follow_up(r)) else None, True)
    most = _or_if_retried(most, 1.0, pool.runs[0].plan)
    solved = _or_if_retried(SOLVED, 0.0, pool.runs[0].plan)
    least = Variable(
        lambda r: min(len(f.rounds) / budget, 1) if (f := follow_up(r)) else None, True
    )
    agents = {name: pool.by_policy[name] for name in trials.shared(teachings)}
    contrasts = [
        (a, b, _compared(agents[a], agents[b], most, least, budget, inference), None)
        for a, b in pool.pairs
        if a in agents and b in agents
    ]
    return Corrections(
        budget,
        tuple(people),
        {
            name: _effort(rows, most, solved, budget, scoring, inference)
            for name, rows in agents.items()
        },
        inference.family(contrasts),
        _came_first(agents),
    )


def _came_first(agents: dict[str, list[Row]]) -> dict[str, int]:
    begun = sorted(
        ((row.run, row.task, row.scene or ""), row.counted.number, name)
        for name, rows in agents.items()
        for row in rows
        if row.counted
    )
    firsts = Counter({scene: name for scene, _, name in reversed(begun)}.values())
    return {name: firsts[name] for name in agents}


def _effort(
    rows: Sequence[Row],
    most: Variable,
    solved: Variable,
    budget: int,
    scoring: Scoring,
    inference: Inference,
) -> Effort:
    follow_ups = _follow_ups(rows)
    rounds = [each for followed in follow_ups for each in followed.rounds]
    rollouts = [each.attempt for row in rows for each in row.further]
    fates, mean = Counter(map(fate, follow_ups)), inference.estimate(rows, most)
    parts = grouped(filter(follow_up, rows), lambda row: row.unit or "")
    return Effort(
        corrections=_in_corrections(mean, budget),
        given=len(rounds),
        uncorrected=inference.estimate(rows, SUCCESS),
        solved=inference.estimate(rows, solved),
        fates={name: fates[name] for name in FATES},
        by_model=sum(each.by == "model" for each in rounds),
        rollouts=len(rollouts),
        void=sum(len(each.voids) for each in rounds),
        unsafe=sum(scoring.outcome(attempt).safe is False for attempt in rollouts),
        by_participant={name: _share(_follow_ups(part), budget) for name, part in parts.items()},
    )


def _second_chance(row: Row, plan: Plan) -> bool:
    """Whether a void gave the trial, or a corrected round, a further try at no correction."""
    rounds = followed.rounds if (followed := follow_up(row)) else ()
    # The log, and not the rollout's own folder, says that a round was retaken.
    logged = {folder for each in rounds for folder in each.voids}
    rollouts = (each.attempt for each in row.further)
    voids = (each for each in rollouts if each.void or each.folder in logged)
    return bool(row.charged) or any(could_flatter(void, plan) for void in voids)


def _or_if_retried(measure: Variable, value: float, plan: Plan) -> Variable:
    return replace(measure, cautious=lambda r: value if _second_chance(r, plan) else measure.of(r))


def _share(follow_ups: Sequence[FollowUp], budget: int) -> Share:
    return Share(
        trials=len(follow_ups),
        uncorrected=sum(each.uncorrected for each in follow_ups),
        corrections=fmean(charged(each, budget) for each in follow_ups),
        given_a_trial=fmean(len(each.rounds) for each in follow_ups),
        unsolved=sum(each.closed != "success" for each in follow_ups),
    )


def _compared(
    a: Sequence[Row],
    b: Sequence[Row],
    most: Variable,
    least: Variable,
    budget: int,
    inference: Inference,
) -> Comparison:
    """As charged. Its interval and p must also hold if one side alone is charged in full,
    and its voids too."""

    def under(of_a: Variable, of_b: Variable) -> Comparison:
        ours = a[0].policy if a else None
        mixed = Variable(lambda row: (of_a if row.policy == ours else of_b).of(row), graded=True)
        return inference.contrasts({"a": a, "b": b}, [("a", "b")], mixed)[0][2]

    found = under(most, most)
    if found.difference is None:
        return found
    lowest, highest = under(least, most), under(most, least)
    worst = highest if found.difference < 0 else lowest
    holds = (worst.difference or 0) * found.difference > 0
    interval = hull(found.interval, hull(lowest.interval, highest.interval))
    found = replace(
        found, interval=interval, p_value=max(found.p_value, worst.p_value) if holds else 1.0
    )
    voided = Variable(most.cautious or most.of)
    against_b, against_a = under(least, voided), under(voided, least)
    found = surviving(
        found,
        found if against_b == lowest else against_b,
        found if against_a == highest else against_a,
    )
    cautious = found.cautious_difference
    return replace(
        found,
        difference=budget * (found.difference or 0.0),
        interval=_scaled(found.interval, budget),
        cautious_difference=None if cautious is None else budget * cautious,
    )


def _in_corrections(share: Estimate, budget: int) -> Estimate:
    return replace(
        share,
        value=None if share.value is None else budget * share.value,
        interval=_scaled(share.interval, budget),
        cautious=share.cautious and _in_corrections(share.cautious, budget),
    )


def _scaled(interval: Interval, budget: int) -> Interval:
    return budget * interval[0], budget * interval[1]


@dataclass(frozen=True)
class Breach:
    """Corrections for which a person saw the program while the run was blinded."""

    corrections: int
    trials: int
    later_verdicts: int
    """An operator's verdicts that count, of the attempts that came after the first such trial."""


def breach(rows: Sequence[Row]) -> Breach | None:
    seen = [
        (row.run, row.counted.number, number)
        for row in rows
        if row.counted and (followed := follow_up(row))
        if (number := sum(each.blinded for each in followed.rounds))
    ]
    if not seen:
        return None
    first = {run: attempt for run, attempt, _ in sorted(seen, reverse=True)}
    later = sum(
        row.counted.verdict.by == "operator" and row.counted.number > first[row.run]
        for row in rows
        if row.run in first and row.counted and row.counted.verdict
    )
    return Breach(sum(number for _, _, number in seen), len(seen), later)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Followed(Row):
    follow_up: FollowUp | None


def follow_up(row: Row) -> FollowUp | None:
    """Of an agent's scored trial in a study of corrections."""
    return row.follow_up if isinstance(row, _Followed) else None


def _by_participant(pool: Pool) -> Iterator[Row]:
    """The rows, with what followed each. The participant is the unit, since one person's trials
    are alike. One name in two runs is one person."""
    runs = {
        source.number: (CorrectionsPlan.of(source.run.plan), read_corrected(source.run))
        for source in pool.sources
        if source.pooled
    }
    for row in pool.rows:
        plan, follow_ups = runs[row.run]
        followed = follow_ups.get(row.trial.id)
        values = {field.name: getattr(row, field.name) for field in fields(row)}
        values |= {"stratum": "participants", "unit": plan.participant(row.trial)}
        values["further"] = tuple(_rollouts(followed)) if followed else ()
        yield _Followed(**values, follow_up=followed)


def _rollouts(followed: FollowUp) -> Iterator[Further]:
    for number, each in enumerate(followed.rounds, start=1):
        told = f"correction {number}", bool(each.success), f"{each.author}: {each.correction}"
        for path in (*each.voids, each.folder):
            if path and path.is_dir() and (attempt := read_attempt(path)):
                yield Further(attempt, *told) if path == each.folder else Further(attempt)
