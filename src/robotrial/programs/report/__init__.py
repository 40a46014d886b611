"""Program policies in the report: what wrote them, and what help they had."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from robotrial.analysis.results import Results
from robotrial.programs.analysis import program_policies, programs, teachings
from robotrial.programs.keys import ProgramSettings
from robotrial.programs.report import prose, tables, transcripts
from robotrial.programs.report.prose import model_of, perception_of
from robotrial.programs.transcript import PROGRAM
from robotrial.reporting import palette
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.page.footage import Links
from robotrial.reporting.page.templating import rendered
from robotrial.reporting.part import Description, ReportPart
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.summary.figures import Json
from robotrial.reporting.tables.model import Table
from robotrial.store.attempts.attempt import Attempt


class ProgramReport(ReportPart):
    title, anchor, rank = "Programs", "programs", 210
    ranks = {"cautions": 1, "methods": 1, "tables": 160}
    remarks = {
        "latency": "For a program, queries are requests to its model, and latency is the one wait "
        "for the program to be written, before the arm moves."
    }

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self.planned, self.found = program_policies(self.pool), results.trials.shared(programs)
        self.teaching = results.trials.shared(teachings)
        self._cards = cache(partial(transcripts.cards, results))

    @property
    def present(self) -> bool:
        return bool(self.planned)

    def described(self, policy: str, usual: Description) -> Description:
        if policy not in self.planned:
            return usual
        usage, teaching = self.found.policies[policy], self.teaching.get(policy)
        # A program answers the loop at once, which beside a VLA's latency would mislead.
        timed_by_writing = replace(
            usual.control,
            queries=usage.requests,
            latency_median_s=usage.writing_median_s,
            latency_p95_s=usage.writing_p95_s,
            latency_max_s=usage.writing_max_s,
        )
        return replace(
            usual,
            control=timed_by_writing,
            kind="program",
            privilege="privileged perception",
            help=prose.taught(teaching) if teaching else "",
            model=model_of(self.planned[policy]),
            fault="a missing or faulty program",
        )

    def cautions(self) -> Iterator[str]:
        names = [f"{name} (by {model_of(each)})" for name, each in self.planned.items()]
        yield f"Programs written by a language model, and not VLAs: {listed(names, len(names))}."
        for name, teaching in self.teaching.items():
            practised = {task for task, each in teaching.practised.items() if each.rollouts}
            if shared := [task for task in self.pool.tasks if task in practised]:
                yield (
                    f"{name} practised on {listed(shared, 4)} beforehand, so its score there is "
                    "not that of a first try at a task."
                )
            if teaching.skills and not any(e.corrections for e in teaching.practised.values()):
                yield (
                    f"{name} has a library of {count(len(teaching.skills), 'skill')} that no "
                    "recorded practice explains. The work that went into it is unknown."
                )

    def methods(self) -> Iterator[str]:
        for name, planned in self.planned.items():
            perception = "privileged" if planned.privileged else perception_of(planned)
            poses = " (the true poses of objects)" * planned.privileged
            yield (
                f"For {name}, the language model {model_of(planned)} wrote one program for each "
                f"attempt, with {perception} perception{poses}."
            )
            if teaching := self.teaching.get(name):
                yield f"{prose.practice(teaching)} {prose.library(teaching)}"

    def tables(self) -> list[Table | None]:
        return [tables.teaching(self.results), tables.usage(self.results)]

    def blocks(self, page: Page) -> Blocks:
        yield from (prose.PROGRAMS_MEAN, *reversed(self.tables()))
        yield rendered(
            Path(__file__).with_name("programs.html"),
            cards=self._cards(page.links),
            libraries=self.teaching,
            colours=palette.colours(self.pool.policies),
        )

    def link(self, attempt: Attempt, links: Links) -> tuple[str, str] | None:
        """To its program: on the page if it is there, and otherwise to its file."""
        if attempt.folder not in self.found.spent:
            return None
        card = self._cards(links).shown.get(attempt.folder)
        return "program", f"#{card.anchor}" if card else links.file(attempt, PROGRAM)

    def policy_summary(self, policy: str) -> Json:
        found: Json = {"program": None, "teaching": None}
        if planned := self.planned.get(policy):
            settings = ProgramSettings.of(planned)
            named = {"model": settings.model, "perception": settings.perception}
            found["program"] = (
                {"type": planned.source} | named | asdict(self.found.policies[policy])
            )
        if teaching := self.teaching.get(policy):
            used = teaching.practised
            found["teaching"] = {
                "library_sha256": teaching.sha256,
                "skills": list(teaching.skills),
                "practice_budget": teaching.budget,
                "practice_rollouts": sum(each.rollouts for each in used.values()),
                "practice_corrections": sum(each.corrections for each in used.values()),
                "corrected_by": teaching.by,
                "tasks": {task: each.model_dump() for task, each in used.items()},
            }
        return found


class ProgramEvidence(ReportPart):
    """What weakens the evidence on programs. It follows any other breach of the blind."""

    rank = 3

    def cautions(self) -> Iterator[str]:
        if program_policies(self.pool) and any(run.plan.blind for run in self.pool.runs):
            yield (
                "The arm stands still while a program is written, and then moves unlike a VLA's. A "
                "blinded operator may have recognised that, above all one who corrected its "
                "practice."
            )
        if damaged := self.results.trials.shared(programs).unreadable:
            attempts = count(damaged, "attempt")
            yield f"The program's record is damaged in {attempts}, and is not shown."
