"""The keys of a study file."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from robotrial.designs.command_hold.keys import Hold, HoldEntry
from robotrial.documents.document import Document
from robotrial.documents.model import AnyCase, Model, OneOrMore, Options, at_key
from robotrial.documents.names import fold
from robotrial.protocols.preset import StateParts
from robotrial.study.keys import MAX_STEPS as MAX_STEPS
from robotrial.study.keys import AnalysisEntryKeys, StudyKeys, not_a_count, with_keys
from robotrial.study.keys import Name as Name
from robotrial.study.keys import Steps as Steps

MAX_POLICIES = 64
MAX_URLS = 1000
FROZEN_OF_A_PROGRAM = {"model", "max_tokens", "temperature", "perception", "timeout_s"}
"""With its perception's options, the keys that can change an outcome."""
FROZEN_OF_A_CHECKPOINT = {"rows", "options", "images", "state", "action", "image_size"}
"""With its files' content, the keys that can change an outcome."""

Seconds = Annotated[float, Field(gt=0, le=86_400)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
_Pixels = Annotated[int, Field(ge=1, le=4096)]
_Path = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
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
    program: Annotated[Literal["once", "agent"], AnyCase] | None = None
    model: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    reply_timeout_s: Seconds = 300.0
    """For one answer of the model. A program's `timeout_s` is its time between tool calls."""
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    perception: Name = "pixel"
    skills: Annotated[str, Field(min_length=1)] | None = None
    corrections: Annotated[Literal["operator", "model"], AnyCase] | None = None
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


@with_keys(AnalysisEntryKeys)
class AnalysisEntry(Model):
    alpha: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    compare: tuple[tuple[Name, Name], ...] | None = None
    stop_early: bool = False
    interval: Annotated[Literal["wilson", "clopper_pearson"], AnyCase] = "wilson"
    safety: str | None = None


@with_keys(StudyKeys)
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
    seeds: Annotated[tuple[Seed, ...], OneOrMore, not_a_count("[0, 1, 2]")] = ()
    max_steps: Steps | None = None
    if TYPE_CHECKING:
        retention: bool | None = None
        command_hold: tuple[HoldEntry, ...] = ()
        participants: tuple[Name, ...] = ()
        holds: tuple[Hold, ...] = ()
    video: bool = True
    blind: bool = True
    order: Annotated[Literal["by_task", "random"], AnyCase] | None = None
    analysis: AnalysisEntry = AnalysisEntry()
    public: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Settings that reports and bundles may show, though they are not known to be harmless."""
    may_change: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Withheld settings, files and words of a server that say nothing of the model."""

    @property
    def retains(self) -> bool:
        return bool(self.retention)

    def corrector(self, entry: PolicyEntry) -> Literal["operator", "model"] | None:
        return entry.corrections

    def budget(self, entry: PolicyEntry) -> int:
        from robotrial.programs.plan import practice_budget

        return practice_budget(entry)

    def refuse_stopping_early(self, document: Document) -> None:
        """For a design whose own tests are not valid if a run stops when policies separate."""
        if self.analysis.stop_early:
            problem = "'stop_early' is for comparing policies in a standard study"
            raise document.error(("analysis",), problem)

    @field_validator("host", mode="before")
    @classmethod
    def _host_keys(cls, host: Any) -> Any:
        if isinstance(host, str):
            return {"type": host}
        if isinstance(host, dict):
            return {fold(k) if fold(k) in ("type", "python") else k: v for k, v in host.items()}
        return host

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
        return self
