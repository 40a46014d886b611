"""What program policies asked of their models. Transcripts are read one at a time, and not kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from robotrial.analysis.part import AnalysisPart
from robotrial.analysis.pool import Pool, Row
from robotrial.analysis.trials import Trials
from robotrial.core.errors import InputError
from robotrial.programs.keys import Teaching
from robotrial.programs.transcript import Transcript, read_transcript
from robotrial.study.plan import PlannedPolicy


@dataclass(frozen=True, slots=True)
class Spent:
    """By one attempt."""

    requests: int
    prompt_tokens: int | None
    completion_tokens: int | None
    """Each is None unless the endpoint counted them for every answer."""
    writing_s: float | None
    """The wait for the program, with its retries. None if no answer came."""
    calls: int
    written: bool


@dataclass(frozen=True)
class Usage:
    """Over the counted attempts of one policy that have a transcript."""

    attempts: int
    requests: int
    prompt_tokens: int | None
    completion_tokens: int | None
    """Totals over the attempts that have both counts, and None if none has."""
    attempts_without_counts: int
    writing_median_s: float | None
    writing_p95_s: float | None
    writing_max_s: float | None
    calls: int
    without_program: int


@dataclass(frozen=True)
class Programs:
    spent: Mapping[Path, Spent]
    """By the attempt's folder, for void attempts and corrected rollouts too."""
    policies: dict[str, Usage]
    unreadable: int


class ProgramAnalysis(AnalysisPart):
    def difference(self, one: PlannedPolicy, other: PlannedPolicy) -> str:
        ours, theirs = Teaching.of(one), Teaching.of(other)
        if not (ours and theirs) or ours == theirs:
            return ""
        return "another record of practice" if ours.sha256 == theirs.sha256 else "another library"

    def arranged(self, pool: Pool) -> Pool:
        modes = dict.fromkeys(program_policies(pool), "no program, or a faulty one")
        return replace(pool, fault_modes=pool.fault_modes | modes)


def program_policies(pool: Pool) -> dict[str, PlannedPolicy]:
    return {name: each for name, each in pool.policies.items() if each.kind == "program"}


def teachings(trials: Trials) -> dict[str, Teaching]:
    """Of each agent. A library has one budget, though format 1 stored a lower for a reader."""
    planned = program_policies(trials.pool).items()
    taught = {
        name: Teaching.of(each) or Teaching() for name, each in planned if each.source == "agent"
    }

    def budget(own: Teaching) -> int:
        record = own.sha256, own.practised
        alike = (t for t in taught.values() if own.practised and (t.sha256, t.practised) == record)
        return max((each.budget for each in alike), default=own.budget)

    return {name: t.model_copy(update={"budget": budget(t)}) for name, t in taught.items()}


def programs(trials: Trials) -> Programs:
    found, unreadable = {}, 0
    rows = {name: trials.pool.by_policy[name] for name in program_policies(trials.pool)}
    for row in chain(*rows.values()):
        for attempt in (*row.attempts, *(each.attempt for each in row.further)):
            try:
                if transcript := read_transcript(attempt.folder):
                    found[attempt.folder] = spent(transcript)
            except InputError:
                unreadable += 1
    usage = {name: _usage(part, found) for name, part in rows.items()}
    return Programs(found, usage, unreadable)


def spent(transcript: Transcript) -> Spent:
    answered = [each for each in transcript.exchanges if each.reply is not None]
    waits_s = [each.latency_s for each in answered if each.purpose in ("write", "rewrite")]
    return Spent(
        requests=len(transcript.exchanges),
        prompt_tokens=_total([each.prompt_tokens for each in answered]),
        completion_tokens=_total([each.completion_tokens for each in answered]),
        writing_s=sum(waits_s) if waits_s else None,
        calls=len(transcript.calls),
        written=transcript.program is not None,
    )


def _total(counts: Sequence[int | None]) -> int | None:
    return sum(filter(None, counts)) if counts and None not in counts else None


def _usage(rows: Sequence[Row], found: Mapping[Path, Spent]) -> Usage:
    every = [each for row in rows if row.counted and (each := found.get(row.counted.folder))]
    counted = [each for each in every if None not in (each.prompt_tokens, each.completion_tokens)]
    waits_s = [each.writing_s for each in every if each.writing_s is not None]
    return Usage(
        attempts=len(every),
        requests=sum(each.requests for each in every),
        prompt_tokens=_total([each.prompt_tokens for each in counted]),
        completion_tokens=_total([each.completion_tokens for each in counted]),
        attempts_without_counts=len(every) - len(counted),
        writing_median_s=float(np.median(waits_s)) if waits_s else None,
        writing_p95_s=float(np.percentile(waits_s, 95)) if waits_s else None,
        writing_max_s=max(waits_s, default=None),
        calls=sum(each.calls for each in every),
        without_program=sum(not each.written for each in every),
    )
