"""The keys of a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from robotrial.core.names import fold
from robotrial.core.registry import parts
from robotrial.documents.document import Document
from robotrial.documents.model import AnyCase, Model, OneOrMore, Options, at_key
from robotrial.study.keys import (
    AnalysisEntryKeys,
    EntryKeys,
    Name,
    Seconds,
    Steps,
    StudyKeys,
    not_a_count,
    with_keys,
)

MAX_POLICIES = 64
MAX_URLS = 1000

Seed = Annotated[int, Field(ge=0, lt=2**63)]
ServerCount = Annotated[int, Field(ge=1, le=MAX_POLICIES)]
_WARMUP_TIMEOUTS = 10
_KEYS = {
    "preset": ("url", "start", "api_key_env", "rows", "warmup_s"),
    "builtin": ("options",),
}


@with_keys(EntryKeys)
class PolicyEntry(Model):
    preset: Name | None = None
    """For a model server: a shipped preset, or a YAML file."""
    builtin: Name | None = None
    """A scripted policy's name, or `module:Class`. The module may lie beside the study."""
    url: Annotated[tuple[str, ...], OneOrMore, Field(max_length=MAX_URLS)] = ()
    """The server's address, or a list of addresses that serve one model. For a program, it is the
    base of an OpenAI-compatible API, and gets `/v1` unless it has a version or ends in
    `/chat/completions`."""
    start: Annotated[str, Field(min_length=1, max_length=10_000)] | None = None
    """In place of `url`, the command that starts a preset's server on `{port}`. It runs in the
    study's folder, and no shell reads it."""
    api_key_env: Name | None = None
    """The environment variable that holds the server's key."""
    rows: Annotated[int, Field(ge=1, le=1000)] | None = None
    """How many rows of each chunk are executed, in place of the preset's or of `n_action_steps`.
    With `inference: async`, how many are executed before the next query is sent, at most."""
    warmup_s: Seconds | None = None
    """The deadline of a busy server's greeting, of starting a server, of loading a checkpoint, and
    of the first inference, which comes before any trial. By default it is 10 times `timeout_s`."""
    options: Options = Field(default_factory=dict)
    """Keywords for a `builtin` or a `perception`, or settings of a checkpoint's config."""
    timeout_s: Seconds = 30.0
    """The deadline of each query. A Python object cannot be interrupted, but its late reply is
    dropped. For a program it limits the computing between two tool calls, and is frozen."""
    checkpoint: Annotated[str, Field(max_length=1000)] | None = None
    """Which model this is: a name, a link, or a local path that is then known by its content."""

    @property
    def warm_up_s(self) -> float:
        return self.warmup_s or _WARMUP_TIMEOUTS * self.timeout_s

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        every = parts("keys", EntryKeys)
        added = {next(iter(each.model_fields)): each for each in every if not each.goes_with}
        keys = _KEYS | {kind: (*each.shares, *each.model_fields) for kind, each in added.items()}
        kinds = [kind for kind in keys if getattr(self, kind)]
        if len(kinds) != 1:
            others = ", ".join(map(repr, added))
            raise ValueError(f"a policy needs either 'preset' with 'url', {others}, or 'builtin'")
        kind = kinds[0]
        if self.preset and not (self.url or self.start):
            raise at_key(
                "preset", "a preset needs the 'url' of its server, or a command to 'start'"
            )
        if self.url and self.start:
            raise at_key("url", "robotrial chooses the port for 'start'; leave 'url' out")
        allowed = {kind, "timeout_s", "checkpoint", *keys[kind]}
        allowed.update(*(each.model_fields for each in every if kind in each.goes_with))
        for key in sorted(self.model_fields_set - allowed):
            raise at_key(key, f"{key!r} does not go with {kind!r}")
        if kind in added:
            added[kind].check(self)
        return self


@with_keys(AnalysisEntryKeys)
class AnalysisEntry(Model):
    alpha: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    """The false-positive rate for a whole family of comparisons."""
    compare: tuple[tuple[Name, Name], ...] | None = None
    """The pairs of policies to test, as in `[[a, b], [a, c]]`. By default, all pairs are tested."""
    stop_early: bool = False
    """Whether to stop each policy once all its pairs are separated, or are unlikely to be. It
    implies `order: random`, and tasks that only a person can score then need a console."""
    interval: Annotated[Literal["wilson", "clopper_pearson"], AnyCase] = "wilson"
    """The interval of a plain rate: `wilson` or `clopper_pearson`."""
    safety: str | None = None
    """A safety profile, by its name or path. By default it is the host's."""


@with_keys(StudyKeys)
class StudyFile(Model):
    name: Name | None = None
    """The report's title. By default it is the file's name."""
    seed: Seed = 0
    """Decides the scenes and the order of the trials."""
    host: Options
    """The rig or simulator: its `type`, and its settings."""
    policies: Annotated[dict[Name, PolicyEntry], Field(max_length=MAX_POLICIES)] = {}
    """The policies, by names of your choice. Each needs `preset`, `lerobot`, `builtin` or
    `program`."""
    servers_at_once: ServerCount | None = None
    """The most policies with `start` or `lerobot` that are loaded at a time. The trials then run in
    blocks. With an operator, those are part of the plan."""
    tasks: Annotated[
        tuple[Annotated[str, Field(min_length=1)] | dict[str, Any], ...], Field(min_length=1)
    ] = ()
    """Tasks written out, as in `{name: cup, instruction: lift the cup}`, YAML files, shipped tasks,
    suites such as `tabletop`, or a host's own tasks such as `libero_spatial/5`. By default, the
    study takes all of the host's own."""
    scenes: Annotated[int, Field(ge=1)] = 10
    """How many scenes each task has. With `participants` it must be a multiple of their number, and
    is that number unless you give it."""
    seeds: Annotated[tuple[Seed, ...], OneOrMore, not_a_count("[0, 1, 2]")] = ()
    """Each scene is run once with each seed of a list such as `[0, 1, 2]`, or else with `seed`. A
    bare `3` could be a count, and is refused. A Python policy, a program's model and a LeRobot
    server receive the seed. With other servers it only marks a repeat."""
    max_steps: Steps | None = None
    """Replaces every task's step limit."""
    video: bool = True
    """Whether to make videos. Start images and traces are kept either way."""
    blind: bool = True
    """Whether to hide the policies' names from those who score or correct."""
    order: Annotated[Literal["by_task", "random"], AnyCase] | None = None
    """`by_task`, the default, finishes one task before the next, which saves changing props.
    `random` mixes the scenes of all tasks."""
    analysis: AnalysisEntry = AnalysisEntry()
    """How the results are analysed."""
    public: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Settings that reports and bundles may show, though they are not known to be harmless."""
    may_change: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Withheld settings, files and words of a server that may change when the run resumes."""

    def refuse_stopping_early(self, document: Document) -> None:
        """For a design whose own tests are not valid if a run stops when policies separate."""
        if self.analysis.stop_early:
            problem = "'stop_early' is for comparing policies in a standard study, as is a 'goal'"
            raise document.error(("analysis",), problem)

    @field_validator("tasks", mode="before")
    @classmethod
    def _one_task_or_more(cls, tasks: Any) -> Any:
        return [tasks] if isinstance(tasks, str | int | dict) else tasks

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
