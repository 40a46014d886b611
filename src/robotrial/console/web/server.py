"""Serves the page on loopback, from a thread, for the length of one invocation."""

import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from robotrial.console.web import screens
from robotrial.console.web.access import OwnPageOnly
from robotrial.console.web.board import Board
from robotrial.console.web.operator import WebOperator
from robotrial.console.web.routes import routes
from robotrial.core.errors import InputError

_SHUTDOWN_S = 1


@contextmanager
def web_console(title: str, port: int) -> Iterator[WebOperator]:
    board, token = Board(title), secrets.token_hex(16)
    config = uvicorn.Config(
        OwnPageOnly(routes(board), token),
        log_config=None,
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
    )
    server = uvicorn.Server(config)
    with _listen(port) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        thread = threading.Thread(target=server.run, args=([listener],), name="console")
        thread.daemon = True
        thread.start()
        operator = WebOperator(board, address)
        try:
            print(f"Console: {address}", flush=True)
            if _has_display() and sys.stdout.isatty():
                # Some browsers' launchers return only when their window closes.
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            yield operator
        finally:
            board.end(screens.over(operator.ending))
            server.should_exit = True
            thread.join(_SHUTDOWN_S)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"the console cannot listen on port {port}: {error}; choose another port"
        ) from None
    # Connections inherit it. Otherwise each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _has_display() -> bool:
    if sys.platform == "darwin":
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
