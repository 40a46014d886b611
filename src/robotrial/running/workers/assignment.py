"""Whether a study can be shared out among workers, and what they are told of it."""

from robotrial.core.errors import InputError
from robotrial.running.hosts.child_host import DEADLINES_S
from robotrial.running.policies.building import Recipe
from robotrial.running.policies.warm_up import spares
from robotrial.running.setup import Setup, software
from robotrial.running.workers.messages import Assignment, Travelling
from robotrial.store.greetings import greetings
from robotrial.store.writer import Writer

RESET_S = DEADLINES_S["open"] + DEADLINES_S["reset"]
STEP_S = DEADLINES_S["observe"] + DEADLINES_S["hold"]
"""Longer than a host in its own Python is given, so that its fault is named as the rig's."""


def refuse_unshareable(setup: Setup, attended: bool) -> None:
    if reason := _why_not(setup, attended):
        raise InputError(f"this study takes one worker and no scheduler: {reason}")


def _why_not(setup: Setup, attended: bool) -> str | None:
    if setup.offer.physical:
        return "a real rig runs one trial at a time"
    if setup.study.file.participants:
        return "participants watch and correct one trial at a time"
    if attended:
        return "it has a console, whose operator watches one trial at a time"
    classes = [setup.study.host.target]
    for name, matched in setup.policies.items():
        if matched.entry is None:
            return (
                f"{name} is a Python object, which cannot be sent to another process. Name its "
                "class in the study instead, with 'builtin: module:Class' and 'options'"
            )
        classes += [matched.entry.builtin or "", matched.entry.perception]
    if own := next((each for each in classes if each.startswith("__main__:")), None):
        return f"another process cannot import {own}; move that class to a module"
    return None


def assignment(setup: Setup, writer: Writer) -> Assignment:
    study, plan = setup.study, writer.manifest.plan
    policies = {
        name: Travelling(recipe=Recipe.of(matched), facts=matched.facts())
        for name, matched in setup.policies.items()
    }
    return Assignment(
        software=software(),
        source=study.document.name,
        folder=str(study.document.folder),
        host=study.host.planned,
        target=study.host.target,
        python=study.host.python,
        host_facts=writer.manifest.host,
        policies=policies,
        met=greetings(writer.run(), study.file.may_change),
        tasks=plan.tasks,
        spares=spares(plan),
        retention=study.file.retains,
        video=study.file.video,
        blind=plan.blind,
        manifest=writer.manifest_sha256,
        reset_s=RESET_S,
        step_s=STEP_S,
    )
