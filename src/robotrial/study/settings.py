"""The keys of a study file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from robotrial.documents.model import Model, OneOrMore, Options, at_key
from robotrial.documents.names import fold
from robotrial.protocols.preset import StateParts
from robotrial.study.plan import CLAIMS, Claim, Hold

MAX_STEPS = 100_000
MAX_POLICIES = 64
MAX_URLS = 1000
PRACTICE_ROLLOUTS = 5
FROZEN_OF_A_PROGRAM = {"model", "max_tokens", "temperature", "perception", "timeout_s"}
"""With its perception's options, the keys that can change an outcome."""
FROZEN_OF_A_CHECKPOINT = {"rows", "options", "images", "state", "action", "image_size"}
"""With its files' content, the keys that can change an outcome."""

Name = Annotated[str, Field(min_length=1, max_length=200)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Steps = Annotated[int, Field(ge=1, le=MAX_STEPS)]
_Pixels = Annotated[int, Field(ge=1, le=4096)]
_Path = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
_AnyCase = BeforeValidator(lambda word: fold(word) if isinstance(word, str) else word)
_WARMUP_TIMEOUTS = 10
_OF_AN_AGENT = ("skills", "corrections", "practice")
_OF_A_MODEL = ("model", "url", "api_key_env", "reply_timeout_s", "max_tokens", "temperature")
_KEYS = {
    "preset": ("url", "api_key_env", "rows", "warmup_s"),
    "lerobot": ("python", "device", "warmup_s", *FROZEN_OF_A_CHECKPOINT),
    "builtin": ("options",),
    "program": (*_OF_A_MODEL, "perception", "options", *_OF_AN_AGENT),
}


class PolicyEntry(Model):
    preset: Name | None = None
    url: Annotated[tuple[str, ...], OneOrMore, Field(max_length=MAX_URLS)] = ()
    """Servers of one model. Workers share them out."""
    api_key_env: Name | None = None
    rows: Annotated[int, Field(ge=1, le=1000)] | None = None
    warmup_s: Seconds | None = None
    lerobot: _Path | None = None
    """A checkpoint's folder, a pattern of such folders, or a name on the Hugging Face Hub."""
    python: _Path | None = None
    device: Name | None = None
    images: dict[Name, Name] = Field(default_factory=dict)
    """The camera for each of a checkpoint's inputs, where their names differ."""
    state: dict[Name, StateParts] = Field(default_factory=dict)
    action: Name | None = None
    image_size: tuple[_Pixels, _Pixels] | None = None
    builtin: Name | None = None
    options: Options = Field(default_factory=dict)
    timeout_s: Seconds = 30.0
    checkpoint: Annotated[str, Field(max_length=1000)] | None = None
    program: Annotated[Literal["once", "agent"], _AnyCase] | None = None
    model: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    reply_timeout_s: Seconds = 300.0
    """For one answer of the model. A program's `timeout_s` is its time between tool calls."""
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    perception: Name = "pixel"
    skills: Annotated[str, Field(min_length=1)] | None = None
    corrections: Annotated[Literal["operator", "model"], _AnyCase] | None = None
    practice: Annotated[int, Field(ge=0, le=100)] | None = None

    @property
    def warm_up_s(self) -> float:
        return self.warmup_s or _WARMUP_TIMEOUTS * self.timeout_s

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        kinds = [kind for kind in _KEYS if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError(
                "a policy needs either 'preset' with 'url', 'lerobot', 'program', or 'builtin'"
            )
        kind = kinds[0]
        if self.preset and not self.url:
            raise at_key("preset", "a preset needs the 'url' of its server")
        for key in sorted(self.model_fields_set - {kind, "timeout_s", "checkpoint", *_KEYS[kind]}):
            raise at_key(key, f"{key!r} does not go with {kind!r}")
        if self.lerobot and self.checkpoint:
            raise at_key("checkpoint", "'lerobot' is known by its files; leave 'checkpoint' out")
        for key, own in (("device", "device"), ("n_action_steps", self.rows and "rows")):
            if self.lerobot and own and key in self.options:
                raise at_key("options", f"give {key!r} as the policy's {own!r} alone")
        if self.program and not (self.url and self.model):
            raise at_key("program", "a program needs the 'model' that writes it, and its 'url'")
        if self.program == "once":
            for key in sorted(self.model_fields_set & set(_OF_AN_AGENT)):
                raise at_key(key, f"{key!r} needs 'program: agent'; 'once' learns nothing")
        return self


class AnalysisEntry(Model):
    alpha: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    compare: tuple[tuple[Name, Name], ...] | None = None
    stop_early: bool = False
    interval: Annotated[Literal["wilson", "clopper_pearson"], _AnyCase] = "wilson"
    safety: str | None = None
    claims: Annotated[tuple[Annotated[Claim, _AnyCase], ...], OneOrMore, Field(min_length=1)] = (
        CLAIMS
    )
    reward: Annotated[Literal["max", "sum"], _AnyCase] = "max"


class HoldEntry(Model):
    steps: Annotated[int, Field(ge=1, le=100)]
    same_query_time: bool = False


def _bare_steps(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"steps": entry}


class StudyFile(Model):
    name: Name | None = None
    seed: Seed = 0
    host: Options
    policies: Annotated[dict[Name, PolicyEntry], Field(max_length=MAX_POLICIES)] = {}
    tasks: Annotated[
        tuple[Annotated[str, Field(min_length=1)], ...], OneOrMore, Field(min_length=1)
    ] = ()
    """Left out, all of the host's own."""
    scenes: Annotated[int, Field(ge=1)] = 10
    seeds: Annotated[tuple[Seed, ...], OneOrMore] = ()
    max_steps: Steps | None = None
    design: Annotated[Literal["standard", "paired_requests"], _AnyCase] = "standard"
    horizons: Annotated[tuple[Steps, ...], OneOrMore, Field(max_length=20)] = ()
    retention: bool | None = None
    command_hold: Annotated[
        tuple[Annotated[HoldEntry, BeforeValidator(_bare_steps)], ...], OneOrMore
    ] = ()
    participants: Annotated[tuple[Name, ...], OneOrMore, Field(max_length=1000)] = ()
    max_corrections: Annotated[int, Field(ge=1, le=100)] = 5
    video: bool = True
    blind: bool = True
    order: Annotated[Literal["by_task", "random"], _AnyCase] | None = None
    analysis: AnalysisEntry = AnalysisEntry()
    public: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Settings that reports and bundles may show, though they are not known to be harmless."""
    may_change: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Withheld settings, files and words of a server that say nothing of the model."""

    @property
    def retains(self) -> bool:
        return self.design == "paired_requests" if self.retention is None else self.retention

    @property
    def holds(self) -> tuple[Hold, ...]:
        return tuple(
            Hold(steps=arm.steps, same_query_time=arm.same_query_time and arm.steps > 1)
            for arm in self.command_hold
        )

    def corrector(self, entry: PolicyEntry) -> Literal["operator", "model"] | None:
        """Participants correct every agent that does not say otherwise."""
        by_default = self.participants and entry.program == "agent"
        return entry.corrections or ("operator" if by_default else None)

    def budget(self, entry: PolicyEntry) -> int:
        """An agent's practice rollouts a task, at most."""
        if entry.practice is not None:
            return entry.practice
        return PRACTICE_ROLLOUTS if entry.corrections and not self.participants else 0

    @field_validator("host", mode="before")
    @classmethod
    def _host_keys(cls, host: Any) -> Any:
        if isinstance(host, str):
            return {"type": host}
        if isinstance(host, dict):
            return {fold(k) if fold(k) in ("type", "python") else k: v for k, v in host.items()}
        return host

    @field_validator("seeds", "participants", mode="before")
    @classmethod
    def _no_count(cls, value: Any, info: ValidationInfo) -> Any:
        """A list of one may be written as its only item, unless that could be taken for a count."""
        text = str(value).strip() if isinstance(value, str | int) else ""
        if re.fullmatch(r"\+?0*([2-9]|[1-9][0-9]+)(\.0*)?", text):
            several = "[0, 1, 2]" if info.field_name == "seeds" else "[P1, P2, P3]"
            raise ValueError(
                f"'{info.field_name}: {text}' could be how many there are, or the only one. "
                f"List them, as in {several}, or write [{text}] for that one"
            )
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise at_key("seeds", "a seed is listed twice")
        if self.analysis.stop_early and self.order == "by_task":
            raise at_key(
                "order",
                "stopping early is valid only if scenes come in random order; "
                "set 'order: random', or turn 'stop_early' off",
            )
        if len(set(self.holds)) < len(self.holds):
            raise at_key("command_hold", "an arm is listed twice")
        paired = self.design == "paired_requests"
        if self.horizons and not paired:
            raise at_key("horizons", "'horizons' needs 'design: paired_requests'")
        if self.max_steps and max(self.horizons, default=0) > self.max_steps:
            raise at_key("horizons", "a horizon lies beyond 'max_steps'")
        if paired and self.command_hold:
            raise at_key("command_hold", "run 'command_hold' and paired requests as two studies")
        if self.analysis.stop_early and (paired or self.command_hold):
            raise at_key("analysis", "'stop_early' is for comparing policies in a standard study")
        return self

    @model_validator(mode="after")
    def _teachable(self) -> Self:
        for name, entry in self.policies.items():
            if self.budget(entry) and not self.corrector(entry):
                raise at_key(
                    "policies", f"{name} needs 'corrections: operator' or 'model' to practise"
                )
            if self.budget(entry) and not entry.skills:
                raise at_key(
                    "policies", f"{name} needs a 'skills' folder to keep what it learns in"
                )
        count = len(self.participants)
        if not count:
            if "max_corrections" in self.model_fields_set:
                raise at_key("max_corrections", "'max_corrections' needs 'participants'")
            return self
        if len({name.casefold() for name in self.participants}) < count:
            raise at_key("participants", "a participant is listed twice")
        if not any(entry.program == "agent" for entry in self.policies.values()):
            raise at_key("participants", "participants need a 'program: agent' to correct")
        if "scenes" in self.model_fields_set and self.scenes % count:
            problem = f"{count} participants take the scenes in turn, so give a multiple of {count}"
            raise at_key("scenes", problem)
        if self.design != "standard" or self.command_hold or self.analysis.stop_early:
            problem = "'participants' go with no other 'design', 'command_hold' or 'stop_early'"
            raise at_key("participants", problem)
        return self
