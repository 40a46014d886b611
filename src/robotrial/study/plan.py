"""The frozen plan: everything that affects a study's outcomes, and nothing about this machine."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Literal

from pydantic import JsonValue

from robotrial.study.tasks.task import Frozen, Task
from robotrial_hosts.api import Scene

STANDARD = "standard"
"""The condition of a trial whose task has no labelled wordings."""
REQUESTS = ("request_a", "request_b")
CONTROLS = ("blank", "shuffled")
"""With REQUESTS, the conditions of a fixture's trials. A control asks for neither goal."""
RETENTION_STEPS = 10
SAFETY_VERSION = 2
"""Of the default safety profile."""
IMPORTED, RECORDED = "imported", "recorded"
"""The host's type in the plan of a run that our own loop did not conduct."""

Claim = Literal["swap", "blank", "shuffled"]
"""The swap contrast, or the gain over a control."""
CLAIMS: tuple[Claim, ...] = ("swap", "blank", "shuffled")


def digest(*parts: object) -> str:
    """A hash of JSON data that is the same on every platform and in every release."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    return int(digest(*parts)[:8], 16)


class PlannedHost(Frozen):
    type: str
    options: dict[str, JsonValue] = {}


def library_sha256(skills: Mapping[str, str]) -> str:
    """Of the files' names and texts, whatever their order and line endings."""
    files = sorted((name, re.sub(r"\r\n?", "\n", text)) for name, text in skills.items())
    return hashlib.sha256(json.dumps(files, separators=(",", ":")).encode()).hexdigest()


class Practised(Frozen):
    """What one task used of the practice budget."""

    rollouts: int = 0
    corrections: int = 0


class Teaching(Frozen):
    """What an agent was taught before its first scored trial."""

    skills: dict[str, str] = {}
    """The library: each file's text, by its name."""
    sha256: str = library_sha256({})
    budget: int = 0
    """Practice rollouts a task, at most."""
    by: Literal["operator", "model"] | None = None
    """Who gives corrections."""
    practised: dict[str, Practised] = {}
    """By task."""

    def with_library(self, skills: Mapping[str, str]) -> "Teaching":
        update = {"skills": dict(sorted(skills.items())), "sha256": library_sha256(skills)}
        return self.model_copy(update=update)


class PlannedPolicy(Frozen):
    """No address or server's deadline: they do not affect outcomes, and may change."""

    kind: Literal["server", "lerobot", "scripted", "python", "program", "imported"]
    source: str
    """The preset's or built-in's name, LeRobot's type, `module:Class`, `once` or `agent`."""
    settings: dict[str, JsonValue] = {}
    """The whole preset, the class's options, a program's model, perception and limits, or a
    checkpoint's `sha256` with what the study says of it."""
    checkpoint: str | None = None
    privileged: bool = False
    teaching: Teaching | None = None
    """Of an agent."""


class PlannedScene(Frozen):
    task: str
    index: int
    seed: int
    placements: dict[str, tuple[float, float, float]] = {}
    label: str | None = None
    """What an imported table called it."""

    def for_host(self, task: Task) -> Scene:
        return Scene(self.task, self.index, self.seed, self.placements, task.definition)


class Hold(Frozen):
    """An arm of a command-hold study."""

    steps: int = 1
    """How many host steps each command lasts."""
    same_query_time: bool = False
    """Whether fewer rows of each chunk are executed, so that queries come as often as with 1."""

    @property
    def label(self) -> str:
        return f"hold_{self.steps}" + ("_same_query_time" if self.same_query_time else "")

    def rows(self, usual: int) -> int:
        return usual // self.steps if self.same_query_time else usual


class Donor(Frozen):
    """The fixture whose request a shuffled trial gets, and how that bears on this scene."""

    task: str
    scene: int
    same_text: bool
    """As one of this fixture's own requests."""
    names_target: bool
    """Of goal A or B."""
    names_present: bool
    """Another object in the scene."""

    @property
    def overlaps(self) -> bool:
        return self.same_text or self.names_target


class Trial(Frozen):
    id: str
    policy: str
    task: str
    scene: int
    condition: str
    """A wording's label, one of REQUESTS or CONTROLS, a hold's label, or STANDARD."""
    instruction: str
    seed: int | None
    """Tells the repeats of a scene apart. Unknown only in imported runs."""
    hold: Hold = Hold()
    donor: Donor | None = None


class Analysis(Frozen):
    """What will be claimed, declared before the first trial."""

    alpha: float = 0.05
    compare: tuple[tuple[str, str], ...] | None = None
    """The family of comparisons. None stands for all pairs."""
    stop_early: bool = False
    interval: Literal["wilson", "clopper_pearson"] = "wilson"
    safety: dict[str, JsonValue] | None = None
    """The study's own safety profile, whole. None stands for the host's default."""
    horizons: tuple[int, ...] = ()
    """The steps by which a fixture's goals are judged. None declared means its step limit."""
    claims: tuple[Claim, ...] = CLAIMS
    """The primary tests of paired requests, for each policy, at the last horizon."""
    reward: Literal["max", "sum"] = "max"
    """Which of a trial's rewards is compared, if the host gives any: the largest, or their sum."""


class StepLimit(Frozen):
    steps: int
    of: tuple[str, ...]
    """The projects whose own evaluators allow that many."""


class Defaults(Frozen):
    """What the study file left unsaid, as it was settled when the run began. It holds for every
    resume, amendment and rerun. The values here are those of format 1."""

    safety_version: int = 1
    """Of the default safety profile."""
    step_limits: dict[str, StepLimit] = {}
    """By suite, in place of the host's."""
    all_wordings: dict[str, int] = {}
    """For a task with fewer scenes than it needs to give each wording one, how many scenes."""
    blind_participants: bool = False
    """Whether those who correct programs are blinded where no operator is."""
    own_joint_ranges: bool = False
    """Whether an arm's joint positions may use all of its range, where that passes a Panda's."""

    def wordings(self, task: Task, scene: int) -> tuple[str, ...]:
        """Those of a scene, for a task whose wordings take turns."""
        texts, scenes = tuple(w.text for w in task.wordings), self.all_wordings.get(task.name, 0)
        return texts[scene::scenes] if scene < scenes else (texts[scene % len(texts)],)


class Plan(Frozen):
    name: str
    seed: int
    first_seed: int | None = None
    """Scene i of every task has this seed plus i. Otherwise scenes' seeds derive from `seed`."""
    host: PlannedHost
    policies: dict[str, PlannedPolicy]
    tasks: dict[str, Task]
    seeds: tuple[int, ...] = ()
    order: Literal["by_task", "random"] = "by_task"
    design: Literal["standard", "paired_requests"] = "standard"
    retention: bool = False
    command_hold: tuple[Hold, ...] = ()
    participants: tuple[str, ...] = ()
    """Who corrects the programs in a study of corrections. They take a task's scenes in turn."""
    max_corrections: int = 0
    """Of one trial in a study of corrections."""
    attended: bool = False
    """Whether an operator runs and scores every attempt."""
    blind: bool = False
    paired: bool = True
    """False if scenes are unknown, as in an imported table that names none."""
    analysis: Analysis = Analysis()
    defaults: Defaults = Defaults()
    scenes: tuple[PlannedScene, ...]
    """In the seeded random order that anytime-valid tests take them. Amendments append."""
    trials: tuple[Trial, ...]
    """In the order that they run. Amendments append."""

    @property
    def imported(self) -> bool:
        """Whether it was written after the trials, for an import or a recording."""
        return all(policy.kind == "imported" for policy in self.policies.values())

    def participant(self, trial: Trial) -> str | None:
        return (
            self.participants[trial.scene % len(self.participants)] if self.participants else None
        )

    def pairs(self) -> tuple[tuple[str, str], ...]:
        """The declared family of comparisons."""
        if self.analysis.compare is not None:
            return self.analysis.compare
        names = list(self.policies)
        return tuple((a, b) for at, a in enumerate(names) for b in names[at + 1 :])
