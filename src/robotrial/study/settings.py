"""The keys of a study file."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from robotrial.core.registry import parts
from robotrial.designs.command_hold.keys import Hold, HoldEntry
from robotrial.documents.document import Document
from robotrial.documents.model import AnyCase, Model, OneOrMore, Options, at_key
from robotrial.documents.names import fold
from robotrial.study.keys import MAX_STEPS as MAX_STEPS
from robotrial.study.keys import (
    AnalysisEntryKeys,
    EntryKeys,
    Seconds,
    StudyKeys,
    not_a_count,
    with_keys,
)
from robotrial.study.keys import Name as Name
from robotrial.study.keys import Steps as Steps

MAX_POLICIES = 64
MAX_URLS = 1000

Seed = Annotated[int, Field(ge=0, lt=2**63)]
_WARMUP_TIMEOUTS = 10
_KEYS = {
    "preset": ("url", "api_key_env", "rows", "warmup_s"),
    "builtin": ("options",),
}


@with_keys(EntryKeys)
class PolicyEntry(Model):
    preset: Name | None = None
    builtin: Name | None = None
    url: Annotated[tuple[str, ...], OneOrMore, Field(max_length=MAX_URLS)] = ()
    """Servers of one model. Workers share them out."""
    api_key_env: Name | None = None
    rows: Annotated[int, Field(ge=1, le=1000)] | None = None
    warmup_s: Seconds | None = None
    options: Options = Field(default_factory=dict)
    timeout_s: Seconds = 30.0
    checkpoint: Annotated[str, Field(max_length=1000)] | None = None

    @property
    def warm_up_s(self) -> float:
        return self.warmup_s or _WARMUP_TIMEOUTS * self.timeout_s

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        added = {next(iter(each.model_fields)): each for each in parts("keys", EntryKeys)}
        keys = _KEYS | {kind: (*each.shares, *each.model_fields) for kind, each in added.items()}
        kinds = [kind for kind in keys if getattr(self, kind)]
        if len(kinds) != 1:
            others = ", ".join(map(repr, added))
            raise ValueError(f"a policy needs either 'preset' with 'url', {others}, or 'builtin'")
        kind = kinds[0]
        if self.preset and not self.url:
            raise at_key("preset", "a preset needs the 'url' of its server")
        for key in sorted(self.model_fields_set - {kind, "timeout_s", "checkpoint", *keys[kind]}):
            raise at_key(key, f"{key!r} does not go with {kind!r}")
        if kind in added:
            added[kind].check(self)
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
