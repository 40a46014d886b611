"""The rollouts that an export holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robotrial.analysis import listings
from robotrial.analysis.pool import Row
from robotrial.analysis.trials import Record, Trials, Value
from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.store.attempts.attempt import Attempt, meaning_of
from robotrial.store.records import HostFacts


@dataclass(frozen=True)
class Episode:
    row: Row
    attempt: Attempt
    """The trial's counted one."""
    steps: int
    """The policy's own. The trace also has the start, and any steps for which the arm was held."""
    facts: dict[str, Value]
    """Its row of trials.csv, with the verdicts."""


def has_actions(attempt: Attempt, host: HostFacts) -> bool:
    """Not if it names no action, or one that has a single value and so only keeps the time."""
    if not (words := attempt.opening.action) or host.actions is None:
        return bool(words)
    meaning = meaning_of(words, host)
    return meaning.low != meaning.high


def episodes_of(
    trials: Trials, policy: str | None, successes: bool, controls: bool
) -> tuple[list[Episode], int]:
    """In the plan's order, and how many were left out for having no verdict or no step.
    A control has none, as it can neither succeed nor fail, and is kept only if `controls`."""
    rows = trials.pool.rows
    if policy is not None:
        rows = tuple(trials.pool.all_by_policy[pick(policy, trials.pool.policies, "policy")])
    columns = trials.shared(listings.columns_of)["trials"]
    found, left_out = [], 0
    for row in rows:
        if row.counted is None or (successes and row.marks and not row.success):
            continue
        judged = row.marks and (controls or not row.control)
        if not (judged and row.counted.result and (steps := row.counted.result.steps)):
            left_out += 1
            continue
        record = Record(trials, row, row.counted)
        facts = {name: column.of(record) for name, column in columns.items()}
        found.append(Episode(row, row.counted, steps, facts))
    if not found:
        which = "successful" if successes else "scored"
        raise InputError(f"there is no {which} rollout{f' of {policy}' * bool(policy)} to export")
    return found, left_out


def remarks(episodes: Sequence[Episode]) -> Iterator[str]:
    """On what should not be taken for a policy's usual conduct."""
    if changed := sum(episode.row.trial.aside for episode in episodes):
        yield (
            f"{changed:,} rollout(s) had something changed, which their `condition` names. "
            "Their videos have none of a factor's noise, blur or blanking."
        )
    if idle := sum(episode.row.idle_steps for episode in episodes):
        yield f"In {idle:,} step(s) no reply had come, so the action only holds the robot still."
