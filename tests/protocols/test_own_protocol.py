"""What someone else's protocol gets from `robotrial.Protocol`."""

import json
import time

import numpy as np
import pytest

import robotrial
from robotrial.protocols.client import Erred
from robotrial.protocols.serving.listening import serve
from tests.protocols import fakes
from tests.protocols.fakes import QUERY, client_of

ROWS = json.dumps({"actions": np.ones((15, 8)).tolist()}).encode()


class PlainJson(robotrial.Protocol):
    schemes = ("http", "https")
    default_port = 9000

    def greet(self, deadline):
        return json.loads(self.request("/about", deadline))

    def infer(self, query, deadline):
        fields = self.shown(query) | self.constants
        body = json.dumps(fields, default=lambda array: array.tolist())
        return json.loads(self.request("/predict", deadline, body.encode()))


class Unfinished(robotrial.Protocol):
    schemes = ("http",)
    greet = PlainJson.greet


def name_of(protocol):
    return f"{protocol.__module__}:{protocol.__name__}"


def ask(script, **changes):
    with (
        fakes.molmoact2(script) as port,
        client_of("molmoact2", port, protocol=name_of(PlainJson), **changes) as client,
    ):
        assert client.connect()["status"] == "ok"
        return client.act(QUERY)


def test_it_sends_what_its_preset_says():
    sent = []
    rows = ask(lambda body: sent.append(json.loads(body)) or ROWS, image_size=(2, 3))
    assert rows.shape == (15, 8) and np.shape(sent[0]["wrist_cam"]) == (2, 3, 3)


@pytest.mark.parametrize(
    ("reply", "blamed", "words"),
    [
        (b'{"actions": [[1, 2]]}', "PolicyFailure", "has shape"),
        ((500, b"out of memory"), "Erred", "out of memory"),
        ((503, b"busy"), "Outage", "503"),
        (b"<html>", "Outage", "the protocol raised JSONDecodeError"),
        (b"7", "Outage", "not a map of keys"),
    ],
)
def test_faults_are_blamed_as_on_a_shipped_protocol(reply, blamed, words):
    with pytest.raises(robotrial.RobotrialError, match=words) as caught:
        ask(lambda _: reply)
    assert type(caught.value).__name__ == blamed


class Unwrapping(PlainJson):
    def infer(self, query, deadline):
        return {"actions": np.array(super().infer(query, deadline)["actions"], float)}


@pytest.mark.parametrize("reply", [b"{}", b'{"actions": [[1], [1, 2]]}', b'{"actions": "no"}'])
def test_a_reply_that_trips_the_protocol_up_is_no_way_out_of_a_failure(reply):
    replies = iter([ROWS, reply, ROWS])
    with (
        fakes.molmoact2(lambda _: next(replies)) as port,
        client_of("molmoact2", port, protocol=name_of(Unwrapping)) as client,
    ):
        client.connect()
        client.warm_up(QUERY)
        with pytest.raises(Erred, match="the protocol raised"):
            client.act(QUERY)
        assert client.is_up(robotrial.DROID_JOINT_POSITION)


def test_a_late_reply_is_an_outage():
    with pytest.raises(robotrial.Outage, match="raise timeout_s"):
        ask(lambda _: time.sleep(0.5) or ROWS, timeout_s=0.05)


@pytest.mark.parametrize(
    ("protocol", "words"),
    [(PlainJson, "must define serve"), (Unfinished, "must define infer and default_port")],
)
def test_what_it_lacks_is_named(protocol, words):
    with pytest.raises(robotrial.InputError, match=words):
        serve("idle", name_of(protocol), None, "127.0.0.1", 0, pytest.fail)
