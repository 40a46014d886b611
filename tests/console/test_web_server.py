"""The web console's requests, without a browser."""

import io
import socket

import httpx
import PIL.Image
import pytest

from robotrial.console.opening import open_console
from robotrial.console.web import live
from robotrial.core.errors import InputError, RigFault
from robotrial.running.operator import Quit, Retake
from tests.console.prompts import FAULT, HOME, Call, grey, placing, scoring, until


class Client:
    def __init__(self, operator):
        self.operator = operator
        self.http = httpx.Client(base_url=operator.address, trust_env=False, timeout=60)

    def state(self):
        return self.http.get("state").json()

    def ask(self, kind, function, *arguments):
        call = Call(function, *arguments)
        until(lambda: self.state()["kind"] == kind)
        return call, self.state()["id"]

    def answer(self, prompt, act="confirm", headers=None, **fields):
        body = {"prompt": prompt, "act": act, **fields}
        return self.http.post("answer", json=body, headers=headers).status_code

    def stop(self, retake=False):
        self.http.post("stop", json={"retake": retake}).raise_for_status()


@pytest.fixture(scope="module")
def client():
    with open_console("web", "kitchen") as operator:
        client = Client(operator)
        yield client
        farewell = Call(until, lambda: client.state()["kind"] == "over")
    farewell.result()
    client.http.close()


def test_an_answer_confirms_its_own_prompt_and_never_the_next(client):
    first, first_id = client.ask("clear", client.operator.clear, HOME)
    assert client.answer(first_id) == 200
    first.result()
    second, second_id = client.ask("clear", client.operator.clear, HOME)
    assert client.answer(first_id) == 409
    assert client.answer(second_id, "later") == 422
    assert client.state()["id"] == second_id
    assert client.answer(second_id, "quit") == 200
    with pytest.raises(Quit):
        second.result()


def test_a_fault_is_cleared_only_by_the_word(client):
    call, prompt = client.ask("fault", client.operator.clear, FAULT)
    assert [client.answer(prompt, text=text) for text in ("", "yes", " Safe ")] == [422, 422, 200]
    call.result()


def test_a_stop_before_the_first_step_stops_that_rollout_and_no_other(client):
    for stop in (True, False):
        call, prompt = client.ask("place", client.operator.place, placing(), grey)
        client.answer(prompt)
        if stop:
            client.stop()
        call.result()
        assert client.operator.watch(0, grey()) is stop


def test_a_stop_that_overtakes_the_start_cancels_it(client):
    call, prompt = client.ask("place", client.operator.place, placing(), grey)
    client.stop()
    assert client.answer(prompt) == 409
    assert client.answer(client.state()["id"]) == 200
    call.result()
    assert not client.operator.watch(0, grey())


def test_a_retake_is_asked_for_only_of_the_attempt_that_was_stopped(client):
    call, prompt = client.ask("place", client.operator.place, placing(), grey)
    client.answer(prompt)
    client.stop(retake=True)
    client.stop()
    call.result()
    for asked in (True, False):
        call, prompt = client.ask("score", client.operator.score, scoring())
        assert client.state()["view"]["retake_asked"] is asked
        assert client.answer(prompt, "retake") == 422
        client.answer(prompt, "retake", text="cable")
        assert call.result() == Retake("cable")


def test_a_fault_while_placing_withdraws_the_start(client):
    faults = []

    def look():
        if faults:
            raise faults[0]
        return grey()

    call, prompt = client.ask("place", client.operator.place, placing(), look)
    faults.append(RigFault("lost"))
    with pytest.raises(RigFault):
        call.result()
    assert client.answer(prompt) == 409


def test_the_live_view_is_the_small_placing_camera_and_is_encoded_only_on_request(
    client, monkeypatch
):
    encoded, encode = [], live._encode
    monkeypatch.setattr(live, "_encode", lambda image: encoded.append(1) or encode(image))
    monkeypatch.setattr(live, "PERIOD_S", 3600)
    call, prompt = client.ask("place", client.operator.place, placing(), grey)
    client.answer(prompt)
    call.result()
    client.operator.watch(0, grey(200, (720, 1280)))
    assert not encoded
    frames = [PIL.Image.open(io.BytesIO(client.http.get("live").content)) for _ in range(3)]
    assert (frames[0].size, frames[0].getpixel((9, 9))) == ((640, 360), (200, 200, 200))
    assert len(encoded) == 1


def test_a_video_is_served_in_ranges_without_its_path(client, tmp_path):
    video = tmp_path / "video.mp4"
    video.write_bytes(bytes(range(100)))
    call, prompt = client.ask("score", client.operator.score, scoring(video=video))
    reply = client.http.get(f"file/{prompt}", headers={"Range": "bytes=10-12"})
    assert (reply.status_code, reply.content) == (206, bytes([10, 11, 12]))
    assert tmp_path.name not in f"{client.state()}{reply.headers}"
    client.answer(prompt, "later")
    assert call.result() is None
    assert client.http.get(f"file/{prompt}").status_code == 404


@pytest.mark.parametrize("token", ["", "/wrong", "/é"])
@pytest.mark.parametrize("route", ["", "main.js", "state", "live", "file/1", "answer", "stop"])
def test_every_route_needs_the_token(client, token, route):
    url = client.http.base_url.copy_with(path=f"{token}/{route}")
    assert client.http.get(url).status_code == client.http.post(url).status_code == 403


def test_only_its_own_page_may_answer_even_through_a_tunnel(client):
    call, prompt = client.ask("clear", client.operator.clear, HOME)
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
    ):
        assert client.answer(prompt, headers=headers) == 403
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.answer(prompt, headers=tunnel) == 200
    call.result()


def test_other_pages_may_neither_frame_it_nor_embed_its_camera(client):
    assert client.http.base_url.host == "127.0.0.1"
    assert "frame-ancestors 'none'" in client.http.get("").headers["Content-Security-Policy"]
    assert client.http.get("live").headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}"), open_console("web", "x", port):
            pass
