"""The rollouts that an export holds."""

from dataclasses import dataclass

from robotrial.analysis import listings
from robotrial.analysis.pool import Row
from robotrial.analysis.trials import Record, Trials, Value
from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.store.attempts.attempt import Attempt


@dataclass(frozen=True)
class Episode:
    row: Row
    attempt: Attempt
    """The trial's counted one."""
    steps: int
    """The policy's own. The trace also has the start, and any steps for which the arm was held."""
    facts: dict[str, Value]
    """Its row of trials.csv, with the verdicts."""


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
