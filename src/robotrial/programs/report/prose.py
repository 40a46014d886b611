"""Sentences on program policies: what wrote them, and what help they had."""

from collections.abc import Iterator

from robotrial.analysis.results import Results
from robotrial.designs.corrections.analysis import breach
from robotrial.reporting.prose.phrases import count, listed, taught
from robotrial.study.plan import PlannedPolicy, Teaching

PROGRAMS_MEAN = (
    "A language model wrote a program for each attempt, which moved the robot through tools and "
    "under the same guard as any policy. Whatever the model wrote is shown as text, and never run "
    "here."
)
CORRECTORS = {"operator": "an operator", "model": "a vision-language model", None: "nobody"}


def model_of(planned: PlannedPolicy) -> str:
    return str(planned.settings.get("model") or "an unnamed model")


def perception_of(planned: PlannedPolicy) -> str:
    return str(planned.settings.get("perception") or "not recorded")


def beside(results: Results, name: str) -> str:
    """A policy's name in a sentence that gives its score."""
    teaching = results.pool.teaching.get(name)
    return f"{name} ({taught(teaching)})" if teaching else name


def agents(results: Results) -> str:
    """For the caption of a table whose rows have no room for it."""
    return " ".join(f"{name}: {taught(each)}." for name, each in results.pool.teaching.items())


def cautions(results: Results) -> Iterator[str]:
    pool = results.pool
    if pool.programs:
        names = [f"{name} (by {model_of(each)})" for name, each in pool.programs.items()]
        yield f"Programs written by a language model, and not VLAs: {listed(names, len(names))}."
    for name, teaching in pool.teaching.items():
        if shared := [task for task in pool.tasks if _rollouts(teaching, task)]:
            yield (
                f"{name} practised on {listed(shared, 4)} beforehand, so its score there is not "
                "that of a first try at a task."
            )
        if teaching.skills and not any(each.corrections for each in teaching.practised.values()):
            yield (
                f"{name} has a library of {count(len(teaching.skills), 'skill')} that no recorded "
                "practice explains. The work that went into it is unknown."
            )
    if sentence := broken_blind(results):
        yield sentence
    if pool.programs and any(run.plan.blind for run in pool.runs):
        yield (
            "The arm stands still while a program is written, and then moves unlike a VLA's. A "
            "blinded operator may have recognised that, above all one who corrected its practice."
        )
    if damaged := results.programs.unreadable:
        yield f"The program's record is damaged in {count(damaged, 'attempt')}, and is not shown."


def _rollouts(teaching: Teaching, task: str) -> int:
    return teaching.practised[task].rollouts if task in teaching.practised else 0


def broken_blind(results: Results, run: int | None = None) -> str:
    """Nothing, unless a correction was given under the blind. `run` confines it to one run."""
    if not (found := breach([row for row in results.pool.rows if run in (None, row.run)])):
        return ""
    later = f", and {count(found.later_verdicts, 'verdict')} on later trials may not have been"
    return (
        f"Corrections broke the blinding: {count(found.corrections, 'correction')} in "
        f"{count(found.trials, 'trial')} showed a person the program, after that trial's "
        "uncorrected rollout had been scored. Corrected rollouts were therefore not judged blind"
        f"{later if found.later_verdicts else ''}."
    )


def methods(results: Results) -> Iterator[str]:
    for name, planned in results.pool.programs.items():
        perception = "privileged" if planned.privileged else perception_of(planned)
        poses = " (the true poses of objects)" * planned.privileged
        yield (
            f"For {name}, the language model {model_of(planned)} wrote one program for each "
            f"attempt, with {perception} perception{poses}."
        )
        if teaching := results.pool.teaching.get(name):
            yield f"{_practice(teaching)} {_library(teaching)}"
    if sentence := broken_blind(results):
        yield sentence


def _practice(teaching: Teaching) -> str:
    used = [each for each in teaching.practised.values() if each.rollouts]
    budget = f"a budget of {count(teaching.budget, 'rollout')} a task"
    if not used and teaching.skills:
        return "No practice is on record for its skills, which came from elsewhere."
    if not used:
        return f"It had no practice{f', under {budget}' if teaching.budget else ''}."
    corrections = count(sum(each.corrections for each in used), "correction")
    source = f" from {CORRECTORS[teaching.by]}" if teaching.by else ""
    return (
        f"Before the scored trials it practised {count(len(used), 'task')} under {budget}, and "
        f"used {count(sum(each.rollouts for each in used), 'rollout')} and {corrections}{source}."
    )


def _library(teaching: Teaching) -> str:
    if not teaching.skills:
        return "It had no library of skills."
    return (
        f"Its library of {count(len(teaching.skills), 'skill')} was frozen for the scored trials "
        f"(SHA-256 {teaching.sha256[:12]})."
    )
