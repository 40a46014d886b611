"""What the coordinator and a worker say to each other. It travels as JSON."""

from robotrial.running.policies.addresses import Found
from robotrial.running.policies.building import Recipe
from robotrial.store.greetings import Greeting
from robotrial.store.records import HostFacts, PolicyFacts
from robotrial.study.plan import PlannedHost, PlannedScene, Trial
from robotrial.study.tasks.task import Frozen, Task


class Travelling(Frozen):
    """A policy, as far as a worker needs it."""

    recipe: Recipe
    facts: PolicyFacts


class Assignment(Frozen):
    """The study without its schedule or its files. A worker gets this first."""

    software: dict[str, str]
    source: str
    """The study file's name, for messages."""
    folder: str
    host: PlannedHost
    target: str
    python: str | None
    host_facts: HostFacts
    policies: dict[str, Travelling]
    met: dict[str, Greeting]
    """What their servers said of themselves in earlier invocations."""
    tasks: dict[str, Task]
    spares: tuple[tuple[str, PlannedScene], ...]
    """For warming up a server that errs on the first scene."""
    retention: bool
    video: bool
    blind: bool
    manifest: str
    """Its SHA-256."""
    reset_s: float
    step_s: float
    """How long the host may take over each, before its worker counts as hung."""


class Job(Frozen):
    trial: Trial
    scene: PlannedScene
    found: Found | None = None
    addresses: tuple[int, ...] = ()
    """Those of the trial's policy that may be used, in the order to try them."""
    survey: tuple[str, ...] = ()
    """Policies to reach and warm up, with a look at the trial's scene, in place of running it."""


class Reply(Frozen):
    """An attempt, if there was one, is in the job's folder."""

    notes: tuple[str, ...] = ()
    found: dict[str, Found] = {}
    connected: dict[str, dict[str, str]] = {}
    away: tuple[str, ...] = ()
    """The policies that it could not reach."""
    rig_fault: str | None = None
    """One that came before any attempt."""
    unstable: bool = False
    """Whether that fault is the scene's own: its physics diverged as it was built."""
    refusal: str | None = None
    """The words of an `InputError`."""
    lost: str | None = None
    """How its process ended, if it did."""
