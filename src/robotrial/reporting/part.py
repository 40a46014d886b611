"""The stage `report`: what a design, a measure or a kind of policy adds to a report."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from robotrial.analysis.results import Results
from robotrial.core import registry

if TYPE_CHECKING:
    from robotrial.reporting.figures.sheet import Picture
    from robotrial.reporting.page.blocks import Block, Page
    from robotrial.reporting.tables.model import Table

T = TypeVar("T")


class ReportPart:
    """One feature's share of a report. Define a subclass in the feature's `report.py`.

    Give it a `title`, an `anchor`, a `rank` and `present`, and override whichever methods have
    something to say. Keep the analysis in a `cached_property`, so that it is done once, and only
    for a study that has the feature. `designs/command_hold/report.py` is a short example.

    Lower ranks come first. The progress, the subjects and the basic methods have rank 0, success
    and its differences 100, the conduct of the study (voids, latency, videos) 200, and the section
    Methods 300. So a design whose answer should lead takes a rank below 100.
    """

    title: ClassVar[str]
    """Of its findings, and of its section of the page."""
    anchor: ClassVar[str]
    rank: ClassVar[int]
    ranks: ClassVar[Mapping[str, int]] = {}
    """Any other rank that its "findings", "cautions", "methods" or "tables" have."""
    figure_names: ClassVar[tuple[str, ...]] = ()
    file_names: ClassVar[tuple[str, ...]] = ()
    """What it wrote in format 1, which kept no list of a report's files. A new part has none."""

    def __init__(self, results: Results) -> None:
        self.results, self.pool, self.alpha = results, results.pool, results.alpha

    @property
    def present(self) -> bool:
        """If the study lacks the feature, only `summary` and `policy_summary` are called."""
        return True

    def findings(self) -> Iterable[str]:
        """Sentences for the top of the page, and for the terminal."""
        return ()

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


def kinds() -> tuple[type[ReportPart], ...]:
    return registry.parts("report", ReportPart)


def every_part(results: Results) -> list[ReportPart]:
    return [results.of(kind) for kind in kinds()]


def in_order(
    results: Results, what: str, of: Callable[[ReportPart], T], core: Iterable[tuple[int, T]] = ()
) -> list[T]:
    """What the present parts give, among the core's own ranked pieces."""
    present = (part for part in every_part(results) if part.present)
    ranked = [*core, *((part.ranks.get(what, part.rank), of(part)) for part in present)]
    return [piece for _, piece in sorted(ranked, key=lambda each: each[0])]
