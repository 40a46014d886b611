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
from robotrial.running.policies.server_process import MOST_RESTARTS, ServerProcess, passable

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
import os, sys, time
from robotrial.running.policies.server_process import ServerProcess
server = ServerProcess([sys.executable, "-c", *sys.argv[1:]], ".", os.environ)
sys.stdin.read()
server.end()
"""
ONE_ANSWER = """
import os, socket, sys
socket.socket(fileno=int(sys.argv[1])).accept()[0].sendall(str(os.getpid()).encode())
"""


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(*command, descriptors=()):
            server = ServerProcess(command, tmp_path, os.environ, descriptors)
            stack.callback(server.end)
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
        server.wait_until(lambda: False, 120)
    assert len(str(raised.value)) < 2200


def test_a_command_that_does_not_exist_is_named(start):
    with pytest.raises(InputError, match="no-such-server"):
        start("no-such-server", "--port", "1").wait_until(lambda: False, 120)


def test_a_server_that_is_never_ready_is_given_up(start):
    with pytest.raises(InputError, match=r"not ready within 0\.1 s.*warmup_s"):
        start("sleep", "600").wait_until(lambda: False, 0.1)


def test_a_server_that_dies_comes_back_on_its_port_a_few_times(start):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address, descriptor = listener.getsockname(), passable(listener.fileno())
    server = start(sys.executable, "-c", ONE_ANSWER, str(descriptor), descriptors=[descriptor])
    server.wait_until(lambda: True, 120)
    answers = set()
    with pytest.raises(ConnectionError):
        for _ in range(MOST_RESTARTS + 2):
            with socket.create_connection(address, 120) as connection:
                answers.add(connection.recv(20))
    assert len(answers) == MOST_RESTARTS + 1
