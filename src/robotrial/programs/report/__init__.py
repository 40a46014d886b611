"""Program policies in the report: what wrote them, and what help they had."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from robotrial.analysis.results import Results
from robotrial.programs.analysis import Usage, program_policies, programs, teachings
from robotrial.programs.keys import ProgramSettings, Teaching
from robotrial.programs.report import transcripts
from robotrial.programs.transcript import PROGRAM
from robotrial.reporting import palette
from robotrial.reporting.page.blocks import Blocks, Page, rendered
from robotrial.reporting.page.links import Links
from robotrial.reporting.part import Description, ReportPart
from robotrial.reporting.prose.phrases import NOTHING, count, listed
from robotrial.reporting.summary import Json
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, number, words
from robotrial.store.attempts.attempt import Attempt
from robotrial.study.plan import PlannedPolicy

_MEANING = (
    "A language model wrote a program for each attempt, which moved the robot through tools and "
    "under the same guard as any policy. Whatever the model wrote is shown as text, and never run "
    "here."
)
_CORRECTORS = {"operator": "an operator", "model": "a vision-language model", None: "nobody"}


class ProgramReport(ReportPart):
    title, anchor, rank = "Programs", "programs", 210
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
            help=_taught(teaching) if teaching else "",
            model=_model_of(self.planned[policy]),
            fault="a missing or faulty program",
        )

    def cautions(self) -> Iterator[str]:
        names = [f"{name} (by {_model_of(each)})" for name, each in self.planned.items()]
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
        if any(run.plan.blind for run in self.pool.runs):
            yield (
                "The arm stands still while a program is written, and then moves unlike a VLA's. A "
                "blinded operator may have recognised that, above all one who corrected its "
                "practice."
            )
        if damaged := self.found.unreadable:
            attempts = count(damaged, "attempt")
            yield f"The program's record is damaged in {attempts}, and is not shown."

    def methods(self) -> Iterator[str]:
        for name, planned in self.planned.items():
            perception = "privileged" if planned.privileged else _perception_of(planned)
            poses = " (the true poses of objects)" * planned.privileged
            yield (
                f"For {name}, the language model {_model_of(planned)} wrote one program for each "
                f"attempt, with {perception} perception{poses}."
            )
            if teaching := self.teaching.get(name):
                yield f"{_practice(teaching)} {_library(teaching)}"

    def tables(self) -> list[Table | None]:
        return [_teaching_table(self), _usage_table(self)]

    def blocks(self, page: Page) -> Blocks:
        yield from (_MEANING, *reversed(self.tables()))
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
        address = f"#{card.anchor}" if card else links.file(attempt, PROGRAM)
        return ("program", address) if address else None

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


def _usage_table(part: ProgramReport) -> Table:
    rows = [
        [
            model.plain_policy(part.results, name),
            Entry(_model_of(planned), detail=f"perception: {_perception_of(planned)}"),
            *_usage(part.found.policies[name]),
        ]
        for name, planned in part.planned.items()
    ]
    header = words("Policy", "Model", "Programs", "Time to write", "Tool calls", "Requests")
    header += words("Prompt tokens", "Reply tokens")
    caption = (
        "Over the counted attempts, without practice or corrected rollouts. The time to write is "
        "the median wait for a program, with any retries, before the arm first moves. Requests "
        "and tokens include perception's. Tokens are the endpoint's own counts."
    )
    return Table("Programs and their cost", caption, header, rows, labels=2)


def _usage(used: Usage) -> list[Entry]:
    lacking, none = used.attempts_without_counts, used.without_program
    uncounted = f"{count(lacking, 'attempt')} uncounted" if lacking else ""
    writing = Entry(NOTHING)
    if used.writing_median_s is not None:
        longest = f"longest {used.writing_max_s:,.1f} s"
        writing = Entry(f"{used.writing_median_s:,.1f} s", detail=longest)
    return [
        Entry(f"{used.attempts - none:,}", caveat=f"none in {none:,}" if none else ""),
        writing,
        *map(number, (used.calls, used.requests)),
        *(
            Entry(NOTHING if total is None else f"{total:,}", caveat=uncounted)
            for total in (used.prompt_tokens, used.completion_tokens)
        ),
    ]


def _teaching_table(part: ProgramReport) -> Table | None:
    rows = [
        [
            Entry(name),
            Entry(each.sha256[:12], detail=count(len(each.skills), "skill")),
            Entry(_CORRECTORS[each.by].split()[-1]),
            number(each.budget),
            number(sum(bool(used.rollouts) for used in each.practised.values())),
            number(sum(used.rollouts for used in each.practised.values())),
            number(sum(used.corrections for used in each.practised.values())),
        ]
        for name, each in part.teaching.items()
    ]
    header = words("Agent", "Library", "Corrected by", "Budget", "Tasks", "Rollouts", "Corrections")
    caption = (
        "Practice came before the scored trials, and counts in no score. The budget is in rollouts "
        "a task. The totals include any task outside this study. A library is named by the start "
        "of its SHA-256."
    )
    return Table("Practice and libraries", caption, header, rows, labels=3) if rows else None


def _model_of(planned: PlannedPolicy) -> str:
    return ProgramSettings.of(planned).model or "an unnamed model"


def _perception_of(planned: PlannedPolicy) -> str:
    return ProgramSettings.of(planned).perception or "not recorded"


def _taught(teaching: Teaching) -> str:
    """What stands beside every score of an agent."""
    used = count(sum(each.corrections for each in teaching.practised.values()), "correction")
    practice = f"practice budget {teaching.budget} a task, {used} used"
    practised = teaching.budget or teaching.practised
    library = f"library {teaching.sha256[:8]}" if teaching.skills else "no library"
    # Skills that were written or copied by hand may rest on any amount of practice.
    none = "no practice on record" if teaching.skills else "no practice"
    return f"{library}, {practice if practised else none}"


def _practice(teaching: Teaching) -> str:
    used = [each for each in teaching.practised.values() if each.rollouts]
    budget = f"a budget of {count(teaching.budget, 'rollout')} a task"
    if not used and teaching.skills:
        return "No practice is on record for its skills, which came from elsewhere."
    if not used:
        return f"It had no practice{f', under {budget}' if teaching.budget else ''}."
    corrections = count(sum(each.corrections for each in used), "correction")
    source = f" from {_CORRECTORS[teaching.by]}" if teaching.by else ""
    return (
        f"Before the scored trials it practised {count(len(used), 'task')} under {budget}, and "
        f"used {count(sum(each.rollouts for each in used), 'rollout')} and {corrections}{source}."
    )


def _library(teaching: Teaching) -> str:
    if not teaching.skills:
        return "It had no library of skills."
    return (
        f"Its library of {count(len(teaching.skills), 'skill')} was frozen for the scored trials "
        f"(SHA-256 {teaching.sha256[:12]})."
    )
