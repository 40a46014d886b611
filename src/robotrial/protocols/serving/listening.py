"""Opening the port, and choosing the server of a protocol."""

import errno
import importlib
import socket
from collections.abc import Callable
from pathlib import Path

from robotrial.core import registry as catalog
from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.documents.names import pick
from robotrial.protocols.lerobot import server as lerobot
from robotrial.protocols.preset import PROTOCOLS, load_preset
from robotrial.protocols.serving.served import Served

USUAL_PRESETS = {
    "openpi": "pi05_droid",
    "groot": "groot_n17_droid",
    "molmoact2": "molmoact2_droid",
    "openvla": "openvla_libero",
    "vla_eval": "vla_eval_libero",
}
"""Each protocol here has a module of its name in this package, with `SCHEME` and `run`."""


def serve(
    name: str,
    protocol: str,
    preset_name: str | None,
    host: str,
    port: int | None,
    announce: Callable[[str], None],
    python: str | None = None,
) -> None:
    """Serves a built-in or `module:Class` until interrupted. `announce` is given the URL.

    For `lerobot`, the name is a checkpoint's, and the server announces itself.
    """
    protocol = pick(protocol, PROTOCOLS, "protocol")
    if port is None:
        port = 5555 if protocol == "groot" else 8000
    if protocol == "lerobot":
        if preset_name:
            raise InputError("a LeRobot checkpoint takes no --preset; name the preset in the study")
        python = lerobot.interpreter(python)
        with _listen(host, port) as listener:
            lerobot.become_server(python, name, listener, _url("http", listener))
    if python:
        raise InputError("--python is for --protocol lerobot; other policies run in this Python")
    preset = load_preset(preset_name or USUAL_PRESETS[protocol], Path())
    if preset.protocol != protocol:
        raise InputError(
            f"the preset {preset_name} speaks {preset.protocol}, not {protocol}; "
            "change --protocol or --preset"
        )
    server = importlib.import_module(f"robotrial.protocols.{protocol}.server")
    policy: Policy = catalog.build(catalog.find(name, catalog.BUILTINS, "policy"), Policy, {})
    # Once glibc has freed a block this large, it keeps smaller ones instead of returning each
    # request's buffers to the system and faulting their pages in again.
    bytearray(16 * 2**20)
    try:
        policy.connect()
        served = Served(name, policy, preset)
        served.reset()
        with _listen(host, port) as listener:
            announce(_url(server.SCHEME, listener))
            server.run(served, listener)
    finally:
        policy.close()


def _url(scheme: str, listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    return f"{scheme}://{f'[{address}]' if ':' in address else address}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(
                f"port {port} is already in use; stop what is there, or choose another --port"
            ) from None
        raise InputError(
            f"cannot listen on {host}:{port}: {error}; check --host and --port"
        ) from None
    # Accepted connections inherit this. Without it a small reply can wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
