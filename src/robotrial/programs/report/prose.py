"""Sentences on program policies: what wrote them, and what help they had."""

from robotrial.programs.keys import ProgramSettings, Teaching
from robotrial.reporting.prose.phrases import count
from robotrial.study.plan import PlannedPolicy

PROGRAMS_MEAN = (
    "A language model wrote a program for each attempt, which moved the robot through tools and "
    "under the same guard as any policy. Whatever the model wrote is shown as text, and never run "
    "here."
)
CORRECTORS = {"operator": "an operator", "model": "a vision-language model", None: "nobody"}


def model_of(planned: PlannedPolicy) -> str:
    return ProgramSettings.of(planned).model or "an unnamed model"


def perception_of(planned: PlannedPolicy) -> str:
    return ProgramSettings.of(planned).perception or "not recorded"


def taught(teaching: Teaching) -> str:
    """What stands beside every score of an agent."""
    used = count(sum(each.corrections for each in teaching.practised.values()), "correction")
    practice = f"practice budget {teaching.budget} a task, {used} used"
    practised = teaching.budget or teaching.practised
    library = f"library {teaching.sha256[:8]}" if teaching.skills else "no library"
    # Skills that were written or copied by hand may rest on any amount of practice.
    none = "no practice on record" if teaching.skills else "no practice"
    return f"{library}, {practice if practised else none}"


def practice(teaching: Teaching) -> str:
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


def library(teaching: Teaching) -> str:
    if not teaching.skills:
        return "It had no library of skills."
    return (
        f"Its library of {count(len(teaching.skills), 'skill')} was frozen for the scored trials "
        f"(SHA-256 {teaching.sha256[:12]})."
    )
