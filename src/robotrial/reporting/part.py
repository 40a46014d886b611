"""The stage `report`: what a design, a measure or a kind of policy adds to a report."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from robotrial.analysis.accounting import CRASH
from robotrial.analysis.cells import Cell
from robotrial.analysis.conduct import Control
from robotrial.analysis.inference import Claim
from robotrial.analysis.pool import GivenRun
from robotrial.analysis.results import Results
from robotrial.core import registry
from robotrial.store.attempts.attempt import Attempt

if TYPE_CHECKING:
    from robotrial.reporting.figures.sheet import Picture
    from robotrial.reporting.page.blocks import Block, Page
    from robotrial.reporting.page.links import Links
    from robotrial.reporting.tables.model import Entry, Table

T = TypeVar("T")
_RANK_OF_SUCCESS = 100
_MOST_SENTENCES = 7


@dataclass(frozen=True)
class Description:
    """How the core's own sentences and tables present a policy."""

    control: Control
    """Its queries, latency and clipping."""
    kind: str = ""
    """Said wherever it is named, lest it be taken for a model that gives actions."""
    privilege: str = "privileged"
    """What it is called if it has the true poses of objects."""
    help: str = ""
    """What it was given beforehand, to stand beside each of its scores."""
    averaged_over: str = ""
    """The levels that its overall figures are a mean of, as in "3 levels"."""
    within: str = ""
    """The trials that they are confined to, as in "plain trials"."""
    model: str = ""
    succeeded: str = "succeeded"
    fault: str = CRASH


class ReportPart:
    """One feature's share of a report. Define a subclass in the feature's `report.py`.

    Give it a `title`, an `anchor`, a `rank` and `present`, and override whichever methods have
    something to say. Keep the analysis in a `cached_property`, so that it is done once, and only
    for a study that has the feature. A design that runs every scene at several levels derives from
    `reporting.levels.LevelsPart`, which does nearly all of this: see `designs/command_hold`.

    Lower ranks come first. Success and its differences have rank 100, the conduct of the study
    (voids, latency, drift) 200, and the section Methods 300. So a design whose answer should lead
    takes a rank below 100. Cautions and methods follow the core's own on the study's design.
    """

    title: ClassVar[str] = ""
    """Of its findings, and of its section of the page."""
    anchor: ClassVar[str] = ""
    rank: ClassVar[int]
    figure_names: ClassVar[tuple[str, ...]] = ()
    file_names: ClassVar[tuple[str, ...]] = ()
    """What it wrote in format 1, which kept no list of a report's files. A new part has none."""
    remarks: ClassVar[Mapping[str, str]] = {}
    """What it adds to the core's captions on "success" and "latency", and to "is left out" of a
    "compared run"."""
    terms: ClassVar[Mapping[str, str]] = {}
    """By a column's heading, the sentence that explains it under any table of the page."""
    leans_on_seeds = False
    """Whether it matches trials by seed, which a reader must know that some policies ignore."""

    def __init__(self, results: Results) -> None:
        self.results, self.pool, self.alpha = results, results.pool, results.alpha

    @property
    def present(self) -> bool:
        """If the study lacks the feature, only `summary` and `policy_summary` are called."""
        return True

    def findings(self) -> Iterable[str]:
        """All that it found, in sentences."""
        return ()

    def answer(self) -> Iterable[str]:
        """The few sentences for the top of the page and of the terminal. A part whose findings
        grow with the policies overrides this, lest a harm be among those that are left out."""
        return few(self.findings()) if self.rank < _RANK_OF_SUCCESS else ()

    def scores(self) -> Iterable[tuple["Entry", Mapping[str, "Entry"]]]:
        """Columns of the scoreboard: a heading, and an entry for every policy."""
        return ()

    def lone_rows(self) -> Iterable[tuple["Entry", Cell, Mapping[str, "Entry"]]]:
        """Rows for a scoreboard of one policy: a label, its trials, and entries by heading."""
        return ()

    def standings(self) -> Mapping[str, "Entry"]:
        """Only for a design that itself says who leads: each policy's standing, the best first."""
        return {}

    def cautions(self) -> Iterable[str]:
        """What a reader must know before quoting a figure."""
        return ()

    def methods(self) -> Iterable[str]:
        """Sentences of the methods paragraph."""
        return ()

    def tables(self) -> Iterable["Table | None"]:
        """For table.md and table.tex. Here and below, None is passed over."""
        return ()

    def figures(self) -> Iterable["Picture | None"]:
        """Called once some trial has a score. The page has them by name in `Page.pictures`."""
        return ()

    def blocks(self, page: "Page") -> Iterable["Block | None"]:
        """The paragraphs, tables and pictures of its section."""
        return ()

    def sections(self, page: "Page") -> Mapping[tuple[str, str], Iterable["Block | None"]]:
        """By anchor and title. Only a part with several sections overrides this."""
        return {(self.anchor, self.title): self.blocks(page)}

    def files(self) -> Mapping[str, str]:
        """The texts of further files, by name."""
        return {}

    def summary(self) -> Mapping[str, Any]:
        """Keys of summary.json, which are null if it is not `present`, so that a script always
        finds them. A mapping is merged into one that is already under its key."""
        return {}

    def policy_summary(self, policy: str) -> Mapping[str, Any]:
        """The same, under each policy."""
        return {}

    def described(self, policy: str, usual: Description) -> Description:
        return usual

    def primary_tests(self) -> Iterable[Claim]:
        """Its declared tests, whose level the report states along with that of success."""
        return ()

    def blinding(self, source: GivenRun, usual: str) -> str:
        """What the record of a run says of its blinding."""
        return usual

    def link(self, attempt: Attempt, links: "Links") -> tuple[str, str] | None:
        """The text and the address of a link to stand beside an attempt's video."""
        return None


def few(sentences: Iterable[str]) -> list[str]:
    said, kept = list(sentences), _MOST_SENTENCES - 2
    if len(said) > _MOST_SENTENCES:
        rest = len(said) - kept
        said[kept:] = [f"The page has {rest:,} more sentences on this, under “Every finding”."]
    return said


def kinds() -> tuple[type[ReportPart], ...]:
    return registry.parts("report", ReportPart)


def every_part(results: Results) -> list[ReportPart]:
    return [results.of(kind) for kind in kinds()]


def present_parts(results: Results) -> list[ReportPart]:
    return sorted((part for part in every_part(results) if part.present), key=lambda p: p.rank)


def remarked(results: Results, place: str, text: str) -> str:
    """The text, followed by the parts' remarks for that place."""
    parts = (part for part in present_parts(results) if place in part.remarks)
    return " ".join([text, *(part.remarks[place] for part in parts)])


def in_order(results: Results, of: Callable[[ReportPart], T], core: list[tuple[int, T]]) -> list[T]:
    """What the present parts give, among the core's own ranked pieces."""
    ranked = [*core, *((part.rank, of(part)) for part in present_parts(results))]
    return [piece for _, piece in sorted(ranked, key=lambda each: each[0])]


def _descriptions(results: Results) -> dict[str, Description]:
    found = {name: Description(each.control) for name, each in results.policies.items()}
    for part in present_parts(results):
        found = {name: part.described(name, usual) for name, usual in found.items()}
    return found


def described(results: Results, policy: str) -> Description:
    return results.of(_descriptions)[policy]


def mark(results: Results, policy: str, averaged: bool = True) -> str:
    """What a reader must know of it. `averaged` is false beside the figures of a single level."""
    pool, said = results.pool, described(results, policy)
    marks = [
        "scripted" if policy in pool.scripted else "",
        said.kind,
        said.privilege if pool.policies[policy].privileged else "",
        said.help,
        said.within if averaged else "",
        f"mean of {said.averaged_over}" if averaged and said.averaged_over else "",
    ]
    return ", ".join(filter(None, marks))


def beside(results: Results, policy: str) -> str:
    """Its name in a sentence that gives its score."""
    given = described(results, policy).help
    return f"{policy} ({given})" if given else policy


def help_caption(results: Results) -> str:
    """For a table whose rows have no room for it."""
    given = ((name, described(results, name).help) for name in results.policies)
    return " ".join(f"{name}: {text}." for name, text in given if text)
