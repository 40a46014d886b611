"""The interface of a host: what is acted on, be it a real rig or a simulator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from robotrial_hosts.actions import ActionMeaning, JointLimits, guarded
from robotrial_hosts.arrays import Floats as Floats
from robotrial_hosts.arrays import Image as Image
from robotrial_hosts.arrays import Signal as Signal
from robotrial_hosts.errors import InputError
from robotrial_hosts.factors import Factor as Factor


@dataclass(frozen=True)
class Offer:
    """What a host provides. A policy's needs are checked against it before any motion."""

    cameras: tuple[str, ...]
    """`scene` and `wrist` where the host has such views."""
    state: Mapping[str, int]
    """The length of each state field."""
    actions: tuple[ActionMeaning, ...]
    """All at one rate."""
    physical: bool
    """True for a real rig: it runs in real time, and a person must confirm before it moves."""
    judges: bool = False
    """Whether observations carry a judgement, for tasks that have predicates."""
    world: bool = False
    """Whether observations carry the true poses of objects."""
    joint_limits: JointLimits | None = None
    signals: Mapping[str, str] = field(default_factory=dict)
    """The unit of each signal."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """Whatever, if it changed, could change an outcome. A run does not resume across a change."""
    torque_limit_nm: tuple[float, ...] = ()
    """What each joint of the signal `joint_torque_nm` is rated for. Safety's limits follow it."""
    image_sizes: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The height and width of each camera's images, where the host knows them beforehand."""
    cautions: tuple[str, ...] = ()
    """Sentences on what a user should know before the first trial."""
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The name of each value of a state field, or of `action`, where the robot has names."""
    factors: Mapping[str, Factor] = field(default_factory=dict)
    """What `reset` can change about a scene, by the name that a study gives under `factors`."""
    drives: bool = True
    """False if something else moves the robot, so that connecting and resetting move nothing."""
    rewards: bool = False
    """Whether its steps carry a reward, which a study that reward decides must know beforehand."""
    calibrated: Mapping[str, tuple[float, float, str]] = field(default_factory=dict)
    """The lowest and highest reading, and the unit, of each value in `names` that a calibration
    has measured. A checkpoint's training data is compared with them."""
    lacks: str = ""
    """Why no study can run yet, if the settings only do to look at the arm or release it."""

    @property
    def rate_hz(self) -> float:
        return self.actions[0].rate_hz

    def guarded(self, meaning: ActionMeaning) -> ActionMeaning:
        """One of its actions, with all its limits in the groups. Refuses one that cannot hold."""
        return guarded(meaning, self.joint_limits, self.state)


@dataclass(frozen=True)
class NativeTask:
    """A task that the host itself defines, such as `libero_spatial/5`."""

    name: str
    instruction: str
    max_steps: int
    """0 if it has no limit of its own, so that the study must give one."""
    goals: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    max_scenes: int | None = None
    """How many distinct scenes the task has, if that is fixed."""
    definition: Mapping[str, Any] = field(default_factory=dict)
    """Plain JSON data that is frozen in the plan and comes back in each scene. A task that is
    another with one thing changed says `"variant": {"of": TASK, "factor": NAME, "level": NAME}`,
    and is then paired with that one, and run only by a study that names it."""
    episodic: bool = False
    """Whether the host ends each episode itself, by `max_steps` at the latest."""
    stop_at_success: bool = True
    """If not, a rollout runs to its episode's end, and succeeds if any of its steps did."""


@dataclass(frozen=True)
class Scene:
    """One starting arrangement of a task. The start must depend on these fields alone."""

    task: str
    index: int
    seed: int
    """From the study's seed, the task and the index, or `first_seed` plus that; below 2**32."""
    placements: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """Each object's x and y in m and yaw in rad, in the frame of the robot's base."""
    definition: Mapping[str, Any] = field(default_factory=dict)
    """The task's objects and predicates, as plain JSON data."""
    levels: Mapping[str, Any] = field(default_factory=dict)
    """What the study's design has the host set for this trial, by name, as plain JSON data."""


@dataclass(frozen=True)
class Start:
    """How a scene really began."""

    arrays: Mapping[str, Floats] = field(default_factory=dict)
    """A simulator's whole state, which is stored and hashed. Empty on a real rig."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Plain JSON data to store with the attempt, such as physics parameters and bodies' roles."""


@dataclass(frozen=True)
class Judgement:
    """The host's predicates at one step."""

    success: bool
    """Ends the rollout when true, unless the task says otherwise."""
    goals: Mapping[str, bool] = field(default_factory=dict)
    """Whether each goal condition holds now."""
    stages: Mapping[str, bool] = field(default_factory=dict)
    """Whether each rubric stage has been completed at any step so far."""
    failure_mode: str | None = None
    """What went wrong, were the rollout to end here."""


@dataclass(frozen=True)
class Observation:
    """The host at one instant. Apart from `images`, its keys stay the same through an attempt."""

    time_s: float
    """The host's clock, from any origin."""
    images: Mapping[str, Image]
    """RGB, (height, width, 3). The host never writes to an array that it has handed over."""
    state: Mapping[str, Floats]
    world: Mapping[str, Floats] = field(default_factory=dict)
    """True object poses: stored as evidence, and shown to privileged policies only."""
    signals: Mapping[str, Signal] = field(default_factory=dict)
    """Safety signals over the step that has just ended."""
    judgement: Judgement | None = None
    reward: float | None = None
    """Of the step that has just ended, if the host gives one. The start's is ignored."""
    ended: bool | None = None
    """In an episodic task, whether the episode is over. The host is then not stepped again."""


class Host(ABC):
    """A real rig or a simulator.

    The constructor takes the study's `host:` settings as keywords. Only `reset` and `step` may
    start a motion. Faults are raised as the subclasses of `HostError`.
    """

    @abstractmethod
    def offer(self) -> Offer:
        """What this host provides. Touches no hardware."""

    def native_tasks(self) -> Sequence[NativeTask]:
        """The tasks that this host defines itself. Touches no hardware."""
        return ()

    @abstractmethod
    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        """Send the arm home and, in simulation, build the scene. Actions then carry `meaning`."""

    @abstractmethod
    def observe(self, cameras: Sequence[str]) -> Observation:
        """Look, with images from `cameras` only. A real rig can look before its first reset."""

    @abstractmethod
    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        """Carry out one action for one control period, and look. The host owns the clock."""

    def hold(self) -> None:  # noqa: B027
        """Keep the arm where it is, and the gripper as it is. Safe at any time, faults included.

        Raises a fault that no earlier call has raised, such as a collision since the last step.
        """

    def release(self) -> None:
        """Take the motors' torque off, for a person who is ready to catch the arm."""
        raise InputError("this host has no motors that robotrial can release")

    def close(self) -> None:  # noqa: B027
        """Release what the host holds, without moving."""
