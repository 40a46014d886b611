"""Servers that robotrial starts: they end when it does, however it does, with their children."""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from robotrial.core.errors import InputError
from robotrial.running.policies.server_process import ServerProcess

# It ignores SIGTERM and forks, as a launcher may. Each of its processes holds the test's pipe open.
STUBBORN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
pipe = os.open(sys.argv[1], os.O_WRONLY)
if os.fork():
    os.write(pipe, b".")
time.sleep(600)
"""
OWNER = """
import os, pathlib, sys
from robotrial.running.policies.server_process import ServerProcess
server = ServerProcess([sys.executable, "-c", *sys.argv[1:]], pathlib.Path(), os.environ)
server.start()
sys.stdin.read()
server.close()
"""


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(*command):
            server = ServerProcess(command, tmp_path, os.environ)
            stack.callback(server.close)
            server.start()
            return server

        yield start


@pytest.mark.parametrize("killed", [False, True])
def test_nothing_of_a_server_outlives_its_owner(tmp_path, killed):
    os.mkfifo(path := tmp_path / "alive")
    command = [sys.executable, "-c", OWNER, STUBBORN, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as owner, path.open("rb", 0) as pipe:
        assert pipe.read(1) == b"."
        owner.send_signal(signal.SIGKILL) if killed else owner.stdin.close()
        assert select.select([pipe], [], [], 120)[0] and pipe.read(1) == b""


def test_a_server_that_fails_to_start_shows_the_end_of_its_log(start):
    server = start(sys.executable, "-c", "print('x' * 9000); raise SystemExit('no CUDA driver')")
    with pytest.raises(InputError, match=r"(?s)exit status 1.*no CUDA driver$") as raised:
        server.wait(120)
    assert len(str(raised.value)) < 2200


def test_a_command_that_does_not_exist_is_named(start):
    with pytest.raises(InputError, match="no-such-server"):
        start("no-such-server", "--port", "1")


def test_a_server_that_never_listens_is_ended_and_keeps_its_port(start):
    server = start("sleep", "600")
    with pytest.raises(
        InputError, match=rf"listen on 127.0.0.1:{server.port} within 0\.1 s.*warmup_s"
    ):
        server.wait(0.1)
    assert not server.running
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(("127.0.0.1", server.port))


def test_no_shell_reads_the_words(start):
    server = start("echo", "$HOME; `id` *", "--port={port}")
    with pytest.raises(InputError) as raised:
        server.wait(120)
    assert str(raised.value).endswith(f"\n$HOME; `id` * --port={server.port}")


def test_a_server_that_has_taken_the_port_is_not_taken_for_ours(start):
    server = start("sleep", "600")
    with socket.create_server(("127.0.0.1", server.port)):
        server.start()
        with pytest.raises(InputError, match="another program listens"):
            server.wait(120)
        assert not server.running
    server.start()
    assert server.running


def test_no_other_run_gets_the_port_of_a_server_that_is_loading(start, monkeypatch):
    loading, reserve = start("sleep", "600"), ServerProcess._reserve
    offered = [loading.port]
    monkeypatch.setattr(
        ServerProcess,
        "_reserve",
        lambda self, port: reserve(self, offered.pop() if offered else port),
    )
    assert start("sleep", "600").port != loading.port and not offered
