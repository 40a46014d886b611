"""What an agent was taught, beside each of its scores, and what each attempt spent."""

from collections.abc import Callable

from robotrial.analysis.trials import Column, Columns, Record, Value
from robotrial.programs.analysis import programs, teachings
from robotrial.programs.keys import Practised, Teaching


def _taught(
    name: str, kind: type, of: Callable[[Teaching, Practised], Value], after: str = ""
) -> Column:
    def value(at: Record) -> Value:
        teaching = at.trials.shared(teachings).get(at.row.policy)
        return of(teaching, teaching.practised.get(at.row.task, Practised())) if teaching else None

    return Column(name, kind, value, after)


def _spent(name: str, kind: type, after: str = "") -> Column:
    def value(at: Record) -> Value:
        spent = at.attempt and at.trials.shared(programs).spent.get(at.attempt.folder)
        return getattr(spent, name, None)

    return Column(name, kind, value, after)


_HELP = [
    _taught("practice_budget", int, lambda teaching, _: teaching.budget, after="privileged"),
    _taught("practice_rollouts", int, lambda _, used: used.rollouts),
    _taught("practice_corrections", int, lambda _, used: used.corrections),
    _taught("library_sha256", str, lambda teaching, _: teaching.sha256),
]


class Help(Columns):
    listings = {
        "trials": _HELP,
        "by_task": _HELP,
        "by_prompt": _HELP,
        "attempts": [
            _spent("prompt_tokens", int, after="severity"),
            _spent("completion_tokens", int),
            _spent("writing_s", float),
        ],
    }
