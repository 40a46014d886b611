"""Whatever a chat endpoint sends, the result is a reply that can be stored, or our own error."""

import gzip
import json
import random
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robotrial.core.errors import Outage, PolicyFailure
from robotrial.programs.model import transport
from robotrial.programs.model.chat import Chat, Sampling
from robotrial.programs.perception import pointing
from robotrial.programs.perception.interface import ToolError
from robotrial.programs.replies import correction_in, program_in, skill_in
from robotrial.programs.teaching.skills import MAX_SKILL_CHARACTERS
from robotrial.programs.transcript import Exchange, Message
from robotrial.protocols.transport.endpoint import Endpoint
from tests.mutation import ODD_VALUES, mangled, mutants
from tests.programs.endpoint import completion
from tests.protocols import fakes
from tests.protocols.test_rubbish import babble, drop, flood, hang, trickle

PIECES = [
    *("```", "```python", "```json", "~~~", "\n", "\r", " ", ": ", "# ", "x = 1", "é", "\0"),
    *("[", "]", "{", "}", ",", '{"name": "a", "height_cm": 1}', "NaN"),
    "## When it applies\n## What to do\n## What to watch for\n",
]


def ask(port=1, timeout_s=20):
    chat = Chat(Endpoint(f"127.0.0.1:{port}", timeout_s, timeout_s), Sampling("m"))
    return chat.ask("write", [Message(role="user", text="hello")], (), [])


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(transport, "pause", lambda *_: None)


@pytest.mark.parametrize("status", [200, 400])
def test_any_body_gives_an_exchange_that_can_be_stored_or_an_outage(monkeypatch, status):
    parts = [{"type": "text", "text": "<think>a</think>b"}]
    good = completion(parts, reasoning="r", refusal=None) | {"error": {"message": "m"}}
    rng, values = random.Random(4), (*ODD_VALUES, 10**400, "\ud83d")
    bodies = [json.dumps(each).encode() for each in mutants(good, values)]
    bodies += [mangled(json.dumps(good).encode(), rng) for _ in range(200)]
    bodies += [b"[" * depth + b"]" * depth for depth in range(900, 1010)]
    answered = 0
    for body in bodies:
        response = transport.Response(status, body, None)
        monkeypatch.setattr(transport, "request", lambda *_, response=response: response)
        with suppress(Outage):
            exchange = ask()
            assert Exchange.model_validate_json(exchange.model_dump_json()) == exchange
            assert max(exchange.prompt_tokens or 0, exchange.completion_tokens or 0) < 2**53
            answered += 1
    assert bool(answered) == (status == 200)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_a_program_points_and_a_skill_or_their_own_errors(text):
    with suppress(PolicyFailure):
        assert program_in(text, "stop").strip()
    with suppress(ToolError):
        assert all(each.name == "a" for each in pointing.read(text, pointing.Thing))
    exchange = Exchange(purpose="condense", model="m", messages=(), reply=text)
    assert "\n" not in correction_in(exchange)
    assert 0 < len(skill_in(exchange, "go slower", "lift").markdown) <= MAX_SKILL_CHARACTERS


@pytest.mark.parametrize("vice", [hang, drop, trickle, flood, babble])
def test_a_bad_line_is_an_outage(vice):
    with fakes.raw(vice) as port, pytest.raises(Outage):
        ask(port, timeout_s=0.3)


def test_a_small_answer_that_swells_takes_no_memory():
    body = gzip.compress(gzip.compress(b" " * 2**26, 1))
    head = f"HTTP/1.1 200 OK\r\nContent-Encoding: gzip, gzip\r\nContent-Length: {len(body)}\r\n\r\n"

    def swell(connection):
        connection.recv(2**16)
        connection.sendall(head.encode() + body)

    tracemalloc.start()
    try:
        with fakes.raw(swell) as port, pytest.raises(Outage):
            ask(port)
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()
