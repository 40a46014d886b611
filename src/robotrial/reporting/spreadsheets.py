"""The CSV files. Booleans are `true` and `false`, and unknown is empty."""

import csv
import io
import re
from collections.abc import Iterable

from robotrial.analysis import listings
from robotrial.analysis.cells import Cell
from robotrial.analysis.listings import Record, Value
from robotrial.analysis.results import Results
from robotrial.measures.reward import summary as reward
from robotrial.statistics import Estimate

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+")


def _with_interval(*names: str) -> list[str]:
    stems = ((name, name.removesuffix("_rate")) for name in names)
    return [each for name, stem in stems for each in (name, f"{stem}_low", f"{stem}_high")]


_SCORES = [
    *("planned", "trials", "unscored", "pending", "void_attempts", "scenes", "successes"),
    *_with_interval("success_rate"),
    "success_method",
    *_with_interval("goal_recall"),
    "goal_recall_trials",
    *_with_interval("progression"),
    "progression_trials",
]
_HARMS = [
    *("specs_active", "safety_trials", "safe", "safety_unknown"),
    *_with_interval("safety_rate", "sbu", "sbu_among_successes", "vsi"),
]
_CAUTIOUS = [f"{name}_voids_as_failures" for name in ("trials", "successes", "success_rate")]
_LENGTHS = ["mean_steps", "mean_duration_s"]
HEADERS = {
    "trials.csv": list(listings.TRIALS),
    "attempts.csv": list(listings.ATTEMPTS),
    "by_task.csv": [
        "policy",
        "task",
        *_SCORES,
        *_HARMS,
        "controls",
        *listings.HELP,
        *_CAUTIOUS,
        *reward.COLUMNS,
        *_LENGTHS,
    ],
    "by_prompt.csv": [
        *("policy", "task", "condition", "instruction", *_SCORES),
        *("reading", "host_wordings", *listings.HELP, *_CAUTIOUS, *_LENGTHS),
    ],
}


def spreadsheets(results: Results) -> dict[str, str]:
    pool, scoring = results.pool, results.scoring
    paired = results.crossed
    records: dict[str, Iterable[Record]] = {
        "trials.csv": listings.trials(pool, scoring),
        "attempts.csv": listings.attempts(pool, scoring, results.programs),
        "by_task.csv": (
            (
                *(policy, task, *_scores(cell), *_harms(cell, results, task), cell.tally.controls),
                *listings.help_given(pool, policy, task),
                *_cautious(cell),
                *reward.by_task(results, task, policy),
                *(cell.mean_steps, cell.mean_duration_s),
            )
            for task, cells in results.by_task.items()
            for policy, cell in cells.items()
        ),
        "by_prompt.csv": (
            (
                *(policy, *prompt, *_scores(cell)),
                "paired" if prompt[0] in paired else "descriptive",
                results.host_wordings.get(prompt, 0),
                *listings.help_given(pool, policy, prompt[0]),
                *_cautious(cell),
                *(cell.mean_steps, cell.mean_duration_s),
            )
            for prompt, cells in results.by_prompt.items()
            for policy, cell in cells.items()
        ),
    }
    texts = {name: as_csv(HEADERS[name], rows) for name, rows in records.items()}
    if results.has_safety:
        texts["violations.csv"] = as_csv(listings.VIOLATIONS, listings.violations(pool, scoring))
    if results.corrections:
        rounds = listings.corrections(pool, scoring, results.programs)
        texts["corrections.csv"] = as_csv(listings.CORRECTIONS, rounds)
    return texts


def as_csv(header: Iterable[str], records: Iterable[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(map(_field, record) for record in records)
    return text.getvalue()


def _field(value: Value) -> Value:
    if isinstance(value, bool):
        return "true" if value else "false"
    # A spreadsheet would run such text as a formula. The apostrophe tells it not to.
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + value
    return value


def _estimate(estimate: Estimate) -> Record:
    return (None, None, None) if estimate.value is None else (estimate.value, *estimate.interval)


def _scores(cell: Cell) -> Record:
    tally, success = cell.tally, cell.success
    return (
        *(tally.planned, tally.scored, tally.unscored, tally.pending, tally.void),
        success.scenes,
        None if tally.controls == tally.scored > 0 else success.successes,
        *_estimate(success),
        success.method if success.rollouts else None,
        *(*_estimate(cell.goal_recall), cell.goal_recall.rollouts),
        *(*_estimate(cell.progression), cell.progression.rollouts),
    )


def _cautious(cell: Cell) -> Record:
    success = cell.success.cautious or cell.success
    return success.rollouts, success.successes if success.rollouts else None, success.value


def _harms(cell: Cell, results: Results, task: str) -> Record:
    if (harms := cell.harms) is None:
        return (None,) * len(_HARMS)
    estimates = harms.safety, harms.sbu, harms.sbu_among_successes, harms.vsi
    return (
        results.scoring.scorers[task].active_count[0],
        *(harms.safety.rollouts, harms.safety.successes, harms.unknown),
        *(value for estimate in estimates for value in _estimate(estimate)),
    )
