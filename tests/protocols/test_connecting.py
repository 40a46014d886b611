"""Reaching a server: wrong ports, proxies, secrets, and what it says of itself."""

import http.client

import numpy as np
import pytest

from robotrial.core.errors import Outage
from robotrial.protocols import client as client_module
from robotrial.protocols import probe
from tests.protocols import fakes
from tests.protocols.fakes import QUERY, SERVERS, client_of, encode, reply_of
from tests.protocols.test_client import ROWS, ask, each_protocol


@pytest.mark.parametrize(
    ("protocol", "there"),
    [(ours, theirs) for ours in SERVERS for theirs in SERVERS if ours != theirs],
)
def test_a_server_of_another_protocol_is_named(protocol, there, monkeypatch):
    if protocol == "groot":
        monkeypatch.setattr(client_module, "GREETING_S", 0.2)
    with (
        SERVERS[there](None) as port,
        client_of(protocol, port, timeout_s=1e6) as client,
        pytest.raises(Outage, match=f"{port}: .*use an? {there} preset"),
    ):
        client.connect()


@each_protocol
def test_other_wrong_ports_are_named(protocol, monkeypatch):
    def complaint(server):
        with (
            server as port,
            client_of(protocol, port, timeout_s=1e6, warmup_s=2) as client,
            pytest.raises(Outage) as caught,
        ):
            client.connect()
        assert "'url'" in str(caught.value)
        return str(caught.value)

    assert "nothing is listening" in complaint(fakes.closed_port())
    monkeypatch.setattr(client_module, "GREETING_S", 0.2)
    assert "other HTTP server" in complaint(fakes.molmoact2(None, about=None))
    assert "other protocol" in complaint(fakes.raw(lambda line: line.sendall(b"SSH-2.0-x\r\n")))
    monkeypatch.setattr(probe, "_PROBE_S", 0.5)
    assert "stays silent" in complaint(fakes.raw())


@each_protocol
def test_proxy_settings_divert_nothing(protocol, monkeypatch):
    with fakes.closed_port() as proxy:
        for name in ("http_proxy", "ws_proxy", "https_proxy", "all_proxy", "socks_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy}")
        monkeypatch.setenv("no_proxy", "")
        np.testing.assert_array_equal(ask(protocol, reply_of(protocol, ROWS)), ROWS)


@each_protocol
def test_secrets_stay_out_of_messages_even_if_the_server_echoes_them(protocol):
    echo = encode(protocol, {"error": "key-secret pass-secret query-secret \x1b[2J" + "x" * 9999})
    with SERVERS[protocol](lambda _: echo) as port:
        url = f"me:pass-secret@127.0.0.1:{port}?token=query-secret"
        with client_of(protocol, port, api_key="key-secret", url=url) as client:
            client.connect()
            with pytest.raises(Outage, match=r"reports: \*\*\*") as caught:
                client.act(QUERY)
    message = f"{caught.value} {client.endpoint!r}"
    assert "secret" not in message
    assert message.isprintable()
    assert len(message) < 1000


def test_the_key_path_and_query_reach_an_http_server():
    headers = {}
    with fakes.molmoact2(lambda _: reply_of("molmoact2", ROWS), headers=headers) as port:
        url = f"http://localhost:{port}/models/act?v=2"
        with client_of("molmoact2", port, api_key="k", url=url) as client:
            client.act(QUERY)
    assert (headers["Authorization"], headers["path"]) == ("Api-Key k", "/models/act?v=2")


def test_what_a_server_says_of_itself_is_bounded_text():
    about = {"checkpoint": "run-7", "pose": ROWS, **{f"k{i}": "x" * 999 for i in range(99)}}
    with fakes.openpi(None, encode("openpi", about)) as port, client_of("openpi", port) as client:
        facts = client.connect()
    assert facts["checkpoint"] == "run-7"
    # Twenty keys, a digest beside each of the eighteen that are cut short, and one of the rest.
    assert len(facts) == 20 + 18 + 1 and "further_keys_digest" in facts
    assert all(isinstance(value, str) and len(value) < 310 for value in facts.values())


def test_a_wrong_server_leaves_no_half_made_response(monkeypatch):
    """From Python 3.13, collecting one prints a traceback beside our message."""
    unmade = []

    class Watched(http.client.HTTPResponse):
        def __init__(self, *arguments, **options):
            unmade.append(self)
            super().__init__(*arguments, **options)
            unmade.remove(self)

    monkeypatch.setattr(http.client.HTTPConnection, "response_class", Watched)
    with (
        SERVERS["groot"](None) as port,
        client_of("molmoact2", port) as client,
        pytest.raises(Outage, match="use a groot preset"),
    ):
        client.connect()
    assert not unmade
