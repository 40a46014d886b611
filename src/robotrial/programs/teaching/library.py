"""The record of a library's practice, which lies in `SKILLS/practice/` and in no run."""

import re
from collections.abc import Iterable
from pathlib import Path

from robotrial.programs.keys import Practised
from robotrial.programs.teaching.log import Correction, Judged, LogEntry, by_subject, read_log
from robotrial.store.run import PRACTICE as PRACTICE
from robotrial.study.plan import digest


def task_folder(skills: Path, task: str) -> Path:
    """The hash keeps apart two tasks whose names differ only in case or punctuation."""
    words = "-".join(re.findall(r"[a-z0-9_]+", task.lower()))[:60]
    return skills / PRACTICE / f"{words}-{digest(task)[:6]}".lstrip("-")


def used(entries: Iterable[LogEntry]) -> Practised:
    """A void rollout in which the arm moved uses the budget too: someone could learn from it."""
    rollouts = corrections = 0
    for entry in entries:
        rollouts += isinstance(entry, Judged) and (entry.success is not None or entry.steps > 0)
        corrections += isinstance(entry, Correction)
    return Practised(rollouts=rollouts, corrections=corrections)


def practised(skills: Path) -> dict[str, Practised]:
    """By task, whichever study or command it was for."""
    counts = {task: used(each) for task, each in by_subject(read_log(skills / PRACTICE)).items()}
    return {task: count for task, count in sorted(counts.items()) if count != Practised()}


def budget_of(skills: Path) -> int:
    """The largest under which the library was practised, or 0 if its log names none."""
    entries = read_log(skills / PRACTICE)
    return max((each.budget or 0 for each in entries if isinstance(each, Judged)), default=0)
