"""The client against a scripted endpoint: what is retried, who is blamed, and what is kept."""

import threading

import numpy as np
import pytest

from robotrial.core.errors import InputError, Outage, PolicyFailure, Stopped
from robotrial.programs.model import chat, transport
from robotrial.programs.model.chat import Chat, Sampling
from robotrial.programs.model.completions import base_url
from robotrial.programs.replies import program_in
from robotrial.programs.transcript import Message
from robotrial.protocols.transport.endpoint import Endpoint
from tests.programs.endpoint import HANG_UP, Fault, Scripted, completion

HELLO = [Message(role="user", text="hello")]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(transport, "pause", lambda seconds, _: waited.append(seconds))
    return waited


def client(endpoint, model="scripted", key=None, timeout_s=20, url=None, **sampling):
    return Chat(
        Endpoint(url or endpoint.url, timeout_s, timeout_s, key), Sampling(model, **sampling)
    )


def ask(script, **settings):
    with Scripted(script) as endpoint:
        return client(endpoint, **settings).ask("write", HELLO, (), []), endpoint.requests


def test_a_rate_limit_waits_as_long_as_the_server_asks(waits):
    exchange, _ = ask([Fault(429, headers={"Retry-After": "17"}), Fault(503, headers={}), "hi"])
    assert (exchange.reply, exchange.tries, waits) == ("hi", 3, [17, 2])
    assert (exchange.prompt_tokens, exchange.completion_tokens) == (11, 7)


@pytest.mark.parametrize(
    ("answer", "tries", "words"),
    [
        (Fault(429, "slow down"), 4, "HTTP 429: slow down"),
        (Fault(500), 4, "HTTP 500"),
        (HANG_UP, 4, "the connection broke"),
        (b"<html>Gateway</html>", 4, "no completion"),
        ({"choices": []}, 4, "no completion"),
        (completion("half", "abort"), 4, "no completion"),
        (Fault(429, headers={"Retry-After": "3600"}), 1, "a wait of 3600 s"),
        (Fault(400, "context too long"), 1, "context too long"),
        (Fault(302, headers={"Location": "/v1/elsewhere"}), 1, "HTTP 302"),
        (b" " * (transport.MAX_BODY_BYTES + 1), 1, "larger than the limit"),
    ],
    ids=range(10),
)
def test_an_outage_is_retried_within_bounds_and_logged(answer, tries, words):
    log = []
    with Scripted([answer]) as endpoint, pytest.raises(Outage, match=words):
        client(endpoint).ask("write", HELLO, (), log)
    assert len(endpoint.requests) == log[0].tries == tries
    assert log[0].reply is None and words in log[0].error


def test_a_silent_server_meets_the_deadline_or_the_operators_stop():
    over = threading.Event()
    with Scripted(lambda _: over.wait(60) and "late") as endpoint:
        with pytest.raises(Outage, match="raise reply_timeout_s"):
            client(endpoint, timeout_s=0.1).ask("write", HELLO, (), [])
        patient, log = client(endpoint), []
        patient.stopped = lambda: True
        with pytest.raises(Stopped):
            patient.ask("write", HELLO, (), log)
        over.set()
    assert log[0].error == "interrupted"


def test_only_settings_that_were_given_are_sent():
    assert ask(["hi"])[1][0].body.keys() == {"model", "messages"}
    body = ask(["hi"], max_tokens=9, temperature=0)[1][0].body
    assert (body["max_tokens"], body["temperature"]) == (9, 0)


def test_the_token_limit_takes_the_name_that_the_server_wants():
    refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    _, requests = ask([Fault(400, refusal), "hi"], max_tokens=9)
    assert requests[1].body["max_completion_tokens"] == 9 and "max_tokens" not in requests[1].body


@pytest.mark.parametrize(
    ("body", "reply", "reasoning"),
    [
        (completion("<think>hm</think>\nyes"), "yes", "hm"),
        (completion("hm</think>yes"), "yes", "hm"),
        (completion("<think>hm"), "", "hm"),
        (completion("yes", reasoning_content="hm"), "yes", "hm"),
        (completion([{"type": "text", "text": "yes"}], usage=None), "yes", ""),
        (completion(None, refusal="I cannot"), "I cannot", ""),
        (completion("cut \ud83d"), "cut ?", ""),
    ],
    ids=range(7),
)
def test_thought_is_kept_apart_from_the_reply(body, reply, reasoning):
    exchange, _ = ask([body])
    assert (exchange.reply, exchange.reasoning) == (reply, reasoning)


def test_images_are_sent_and_only_counted():
    with Scripted(["a cup"]) as endpoint:
        exchange = client(endpoint).ask("perceive", HELLO, [np.zeros((8, 8, 3), np.uint8)] * 2, [])
    assert [url[:27] for url in endpoint.requests[0].images] == ["data:image/jpeg;base64,/9j/"] * 2
    assert exchange.messages == (Message(role="user", text="hello", images=2),)


@pytest.mark.parametrize(
    ("server", "settings", "words"),
    [
        ({"key": "right-key"}, {}, "name that in 'api_key_env'"),
        ({"key": "right-key"}, {"key": "wrong-key"}, "check the key"),
        ({}, {"model": "scriptd"}, "such as scripted"),
        ({"any_model": True}, {"model": "gpt-5"}, "serves 'scripted' alone"),
    ],
)
def test_the_greeting_names_the_setting_that_is_wrong(server, settings, words):
    with Scripted([], **server) as endpoint, pytest.raises(InputError, match=words) as raised:
        client(endpoint, **settings).greet(with_image=False)
    assert "wrong-key" not in str(raised.value)


NO_ROOM = Fault(
    400, "Could not finish the message because max_tokens or model output limit was reached."
)


@pytest.mark.parametrize("max_tokens", [None, 8000])
def test_the_greeting_gives_a_reasoning_model_the_trials_own_limit(max_tokens):
    with Scripted([]) as endpoint:
        assert client(endpoint, max_tokens=max_tokens).greet(with_image=True)
    assert [each.body.get("max_tokens") for each in endpoint.greetings] == [max_tokens] * 2


@pytest.mark.parametrize("answer", [NO_ROOM, completion("", "MAX_TOKENS")])
def test_a_limit_that_reasoning_used_up_is_a_cut_reply_and_no_outage(answer):
    assert ask([answer])[0].finish_reason == "length"


def test_the_greeting_waits_for_a_busy_server_and_not_for_one_that_is_away(waits):
    answers = iter([Fault(429, headers={"Retry-After": "17"}), "OK", HANG_UP])
    with Scripted([]) as endpoint:
        endpoint.greeting = lambda _: next(answers)
        assert client(endpoint).greet(with_image=False) == {"model": "scripted"}
        with pytest.raises(Outage, match="the connection broke"):
            client(endpoint).greet(with_image=False)
    assert waits == [17]


def test_a_model_without_vision_is_refused_where_images_will_be_sent():
    with Scripted([]) as endpoint:
        endpoint.greeting = lambda request: Fault(400, "no images") if request.images else "OK"
        assert client(endpoint).greet(with_image=False) == {"model": "scripted"}
        with pytest.raises(InputError, match="a model that takes images"):
            client(endpoint).greet(with_image=True)
    assert endpoint.greetings[0].text == chat.GREETING


@pytest.mark.parametrize("end", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
@pytest.mark.parametrize("start", ["", "http://"])
def test_a_url_as_people_copy_it(start, end):
    assert base_url(f"{start}127.0.0.1:8080{end}") == "http://127.0.0.1:8080/v1"


@pytest.mark.parametrize(
    "reply",
    [
        "```python\ngo_home()\n```",
        "Sure:\r\n```Python\r\ngo_home()\r\n```\r\nDone.",
        "```\ngo_home()\n```",
        "```py\nwait(1)\n```\nBetter:\n```py\ngo_home()\n```",
        "```python\ngo_home()\n```\nRun\n```bash\npython a.py\n```\nIt prints\n```\nok\n```",
        "1. Do this:\n   ```python\n   go_home()\n   ```",
        "Here it is: ```python\ngo_home()```",
        "```python\ngo_home()",
    ],
)
def test_the_program_is_found_as_models_write_it(reply):
    assert program_in(reply, "stop") == "go_home()\n"


@pytest.mark.parametrize(
    ("reply", "finish", "words"),
    [
        ("I would pick it up.", "stop", "no fenced Python block"),
        ("```python\n```", "stop", "no fenced Python block"),
        ("```python\nmove_by([0, 0, -0.1])", "length", "token limit"),
        ("```python\nwait(1)\n```\nNo, rather:\n```python\ngo_home()", "length", "token limit"),
        ("```python\nwait(1)\n```\nThat would drop it. Rather, we", "length", "token limit"),
        ("```python\nwait(1)\n```\nNo,", "content_filter", "content filter"),
        ("", "content_filter", "content filter"),
    ],
)
def test_a_reply_without_a_whole_program_is_the_policys_failure(reply, finish, words):
    with pytest.raises(PolicyFailure, match=words):
        program_in(reply, finish)
