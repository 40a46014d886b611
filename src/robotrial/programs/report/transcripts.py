"""Each program beside its video, with its trace, prompts and replies.

A model can write without end, and a study can have thousands of programs, so all of it is bounded.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path

from robotrial.analysis import listings
from robotrial.analysis.pool import Row, grouped
from robotrial.analysis.results import Results
from robotrial.core.errors import InputError
from robotrial.programs.analysis import program_policies, programs
from robotrial.programs.records import published_transcript
from robotrial.programs.transcript import (
    PROGRAM,
    Call,
    Exchange,
    Message,
    Transcript,
    as_python,
    read_transcript,
)
from robotrial.reporting.explorer.lines import fate
from robotrial.reporting.page.links import Links
from robotrial.reporting.prose import phrases
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.publishing import Publisher

MOST_CARDS = 200
MOST_CHARACTERS = 3_000_000
_LONGEST_TEXT, _LONGEST_STANDING, _LONGEST_VALUE = 8000, 40_000, 300
_MOST_CALLS, _MOST_EXCHANGES, _MOST_MESSAGES, _MOST_LINES = 120, 12, 6, 400
_MARKUP_A_LINE = 120


@dataclass(frozen=True)
class Step:
    """A call, in words."""

    time_s: float
    line: int | None
    call: str
    result: str
    failed: bool


@dataclass(frozen=True)
class Said:
    role: str
    text: str
    standing: int | None = None
    """The number of a system prompt. Many attempts share one, so it is shown once."""


@dataclass(frozen=True)
class Request:
    title: str
    messages: list[Said]


@dataclass(frozen=True)
class Chip:
    text: str
    kind: str
    video: str
    unsafe: bool


@dataclass(frozen=True)
class Card:
    anchor: str
    policy: str
    place: str
    outcome: Chip
    record: str
    instruction: str
    correction: str
    tokens: str
    lines: list[str]
    error: str
    steps: list[Step]
    calls: int
    printed: str
    requests: list[Request]
    exchanges: int

    @property
    def characters(self) -> int:
        parts = [self.instruction, self.correction, self.error, self.printed, *self.lines]
        parts += (step.call + step.result for step in self.steps)
        parts += (said.text for request in self.requests for said in request.messages)
        return sum(len(part) + _MARKUP_A_LINE for part in parts)


@dataclass
class Cards:
    total: int
    """How many rollouts could have had a card."""
    shown: dict[Path, Card] = field(default_factory=dict)
    """By the rollout's folder, in the plan's order."""
    standing: dict[str, int] = field(default_factory=dict)


def cards(results: Results, links: Links) -> Cards:
    """Takes a success and a failure of each policy on each task, and then a second of each."""
    written = program_policies(results.pool)
    rows = [row for row in results.pool.rows if row.policy in written and row.counted]
    order = [attempt.folder for row in rows for attempt, _, _, _ in _rollouts(row)]
    found = Cards(sum(folder in results.trials.shared(programs).spent for folder in order))
    kinds = grouped(rows, lambda row: (row.task, row.policy, row.success))
    room = MOST_CHARACTERS
    for row in filter(None, chain.from_iterable(zip_longest(*kinds.values()))):
        for rollout in _rollouts(row):
            if len(found.shown) < MOST_CARDS and room > 0:
                known = len(found.standing)
                if card := _card(results, links, found, row, *rollout):
                    found.shown[rollout[0].folder] = card
                    room -= card.characters + sum(map(len, list(found.standing)[known:]))
    found.shown = {folder: found.shown[folder] for folder in order if folder in found.shown}
    return found


def _rollouts(row: Row) -> Iterator[tuple[Attempt, tuple[str, str], str, str]]:
    """Each with its fate, and the name and the words of the correction that led to it."""
    assert row.counted
    yield row.counted, fate(row), "", ""
    for each in row.further:
        if each.name:
            yield each.attempt, (each.outcome, each.outcome), each.name, each.cause


def _card(
    results: Results,
    links: Links,
    found: Cards,
    row: Row,
    attempt: Attempt,
    outcome: tuple[str, str],
    name: str,
    correction: str,
) -> Card | None:
    try:
        transcript = read_transcript(attempt.folder)
    except InputError:
        return None  # The cautions count it.
    if (
        transcript is None
        or (spent := results.trials.shared(programs).spent.get(attempt.folder)) is None
    ):
        return None
    place = [row.task, f"scene {row.scene_label}", results.pool.person(row)]
    place += [f"run {row.run}"] * (len(results.pool.runs) > 1)
    place += [name]
    unsafe = listings.unsafe(results.trials, row, attempt)
    rate_hz = results.pool.host.rate_hz or 1.0
    run = next(source.run for source in results.pool.sources if source.number == row.run)
    transcript = published_transcript(Publisher(run), transcript)
    return Card(
        anchor=f"program-{len(found.shown) + 1}",
        policy=row.policy,
        place=", ".join(filter(None, place)),
        outcome=Chip(*outcome, links.video(attempt), unsafe),
        record=links.file(attempt, PROGRAM),
        instruction=row.instruction,
        correction=_clipped(correction),
        tokens=_tokens(spent.prompt_tokens, spent.completion_tokens),
        lines=_lines(transcript),
        error=_clipped(transcript.error or ""),
        steps=[_step(call, rate_hz) for call in _first_and_last(transcript.calls)],
        calls=len(transcript.calls),
        printed=_clipped(transcript.printed),
        requests=[_request(each, found) for each in transcript.exchanges[:_MOST_EXCHANGES]],
        exchanges=len(transcript.exchanges),
    )


def _clipped(text: str, most: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= most else f"{text[:most]}… [{len(text) - most:,} more characters]"


def _lines(transcript: Transcript) -> list[str]:
    """Split as Python numbers them, which is not at every character that `splitlines` takes."""
    lines = _clipped(transcript.program or "").rstrip("\n").split("\n")
    if (more := len(lines) - _MOST_LINES) > 0:
        lines[_MOST_LINES:] = [f"… [{more:,} more lines]"]
    return lines if transcript.program else []


def _first_and_last(calls: tuple[Call, ...]) -> tuple[Call, ...]:
    half = _MOST_CALLS // 2
    return calls if len(calls) <= _MOST_CALLS else calls[:half] + calls[-half:]


def _step(call: Call, rate_hz: float) -> Step:
    arguments = call.listed(as_python)
    result = call.error or ("" if call.result is None else as_python(call.result))
    return Step(
        call.step / rate_hz,
        call.line,
        _clipped(f"{call.tool}({arguments})", _LONGEST_VALUE),
        _clipped(result, _LONGEST_VALUE),
        call.error is not None,
    )


def _tokens(prompt: int | None, reply: int | None) -> str:
    if prompt is None or reply is None:
        return "tokens not counted"
    return f"{prompt:,} prompt and {phrases.count(reply, 'reply token')}"


def _request(exchange: Exchange, found: Cards) -> Request:
    facts = [exchange.model, _tokens(exchange.prompt_tokens, exchange.completion_tokens)]
    facts += [f"{exchange.latency_s:,.1f} s", *[f"{exchange.tries} tries"] * (exchange.tries > 1)]
    facts += ["cut short"] * (exchange.finish_reason == "length")
    said = [_said(message, found) for message in exchange.messages[:_MOST_MESSAGES]]
    answers = {"reasoning": exchange.reasoning, "reply": exchange.reply, "error": exchange.error}
    said += (Said(role, _clipped(text)) for role, text in answers.items() if text)
    return Request(_clipped(f"{exchange.purpose.capitalize()}: {', '.join(facts)}", 300), said)


def _said(message: Message, found: Cards) -> Said:
    if message.role == "system":
        text = _clipped(message.text, _LONGEST_STANDING)
        return Said("system", "", found.standing.setdefault(text, len(found.standing) + 1))
    images = f", with {phrases.count(message.images, 'image')}" if message.images else ""
    return Said(message.role + images, _clipped(message.text))
