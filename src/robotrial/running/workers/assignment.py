"""Whether a study can be shared out among workers, and what they are told of it."""

from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.documents.model import Frozen
from robotrial.running.hosts.child_host import DEADLINES_S
from robotrial.running.part import running_parts
from robotrial.running.policies.building import Recipe
from robotrial.running.policies.warm_up import spares
from robotrial.running.setup import Setup, software
from robotrial.store.greetings import Greeting, greetings
from robotrial.store.records import HostFacts, PolicyFacts
from robotrial.store.writer import Writer
from robotrial.study.plan import Plan, PlannedScene, PlanSettings
from robotrial.study.study import HostEntry

RESET_S = DEADLINES_S["open"] + DEADLINES_S["reset"]
STEP_S = DEADLINES_S["observe"] + DEADLINES_S["hold"]
"""Longer than a host in its own Python is given, so that its fault is named as the rig's."""


class Assignment(Frozen):
    """The plan without its schedule, and what this machine knows. A worker gets it first."""

    software: dict[str, str]
    plugins: dict[str, str]
    plan: PlanSettings
    manifest: str
    """Its SHA-256."""
    source: str
    """The study file's name, for messages."""
    folder: Path
    host: HostEntry
    video: bool
    servers_at_once: int | None
    host_facts: HostFacts
    recipes: dict[str, Recipe]
    policy_facts: dict[str, PolicyFacts]
    met: dict[str, Greeting]
    """What the policies' servers said of themselves in earlier invocations."""
    spares: tuple[tuple[str, PlannedScene], ...]
    reset_s: float
    step_s: float
    """How long the host may take over each, before its worker counts as hung."""


def refuse_unshareable(setup: Setup, plan: Plan) -> None:
    if reason := _why_not(setup, plan):
        raise InputError(f"this study takes one worker and no scheduler: {reason}")


def _why_not(setup: Setup, plan: Plan) -> str | None:
    if setup.offer.physical:
        return "a real rig runs one trial at a time"
    for part in running_parts():
        if reason := part.why_one_worker(plan):
            return reason
    if plan.attended:
        return "it has a console, whose operator watches one trial at a time"
    classes = [setup.machine.host.target]
    for name, matched in setup.policies.items():
        if matched.entry is None:
            return (
                f"{name} is a Python object, which cannot be sent to another process. Name its "
                "class in the study instead, with 'builtin: module:Class' and 'options'"
            )
        classes += [each for _, each in matched.entry if isinstance(each, str)]
    if own := next((each for each in classes if each.startswith("__main__:")), None):
        return f"another process cannot import {own}; move that class to a module"
    return None


def assignment(setup: Setup, writer: Writer) -> Assignment:
    machine, plan = setup.machine, writer.manifest.plan
    return Assignment(
        software=software(),
        plugins=setup.plugin_versions(),
        plan=plan,
        manifest=writer.manifest_sha256,
        source=machine.document.name,
        folder=machine.document.folder,
        host=machine.host,
        video=machine.video,
        servers_at_once=machine.servers_at_once,
        host_facts=writer.manifest.host,
        recipes={name: Recipe.of(matched) for name, matched in setup.policies.items()},
        policy_facts=setup.policy_facts(),
        met=greetings(writer.run(), machine.may_change),
        spares=spares(plan),
        reset_s=RESET_S,
        step_s=STEP_S,
    )
