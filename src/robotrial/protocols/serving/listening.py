"""Opening the port, and choosing the server of a protocol."""

import errno
import socket
from collections.abc import Callable
from pathlib import Path

from robotrial.core import registry
from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.protocols.client import protocol_named
from robotrial.protocols.preset import load_preset
from robotrial.protocols.protocol import CheckpointProtocol, Protocol
from robotrial.protocols.serving.served import Served


def serve(
    name: str,
    protocol: str,
    preset_name: str | None,
    host: str,
    port: int | None,
    announce: Callable[[str], None],
    python: str | None = None,
) -> None:
    """Serves a policy, or a checkpoint, until interrupted. `announce` is given the URL."""
    protocol = registry.PROTOCOLS.name(protocol)
    server = protocol_named(protocol)
    port, scheme = server.default_port if port is None else port, server.schemes[0]
    if issubclass(server, CheckpointProtocol):
        if preset_name:
            raise InputError(
                f"{server.server_name} takes no --preset; name the preset in the study"
            )
        with _listen(host, port) as listener:
            server.serve_checkpoint(name, python, listener, _url(scheme, listener))
    if python:
        raise InputError("--python is for --protocol lerobot; other policies run in this Python")
    if server.serve.__qualname__ == Protocol.serve.__qualname__:
        raise InputError(f"the protocol {protocol} has no server; its class must define serve")
    if not (preset_name := preset_name or server.usual_preset):
        raise InputError(f"the protocol {protocol} has no usual preset; give --preset")
    preset = load_preset(preset_name, Path())
    if preset.protocol != protocol:
        raise InputError(
            f"the preset {preset_name} speaks {preset.protocol}, not {protocol}; "
            "change --protocol or --preset"
        )
    policy: Policy = registry.BUILTINS.build(name, Policy, {})
    # Once glibc has freed a block this large, it keeps smaller ones instead of returning each
    # request's buffers to the system and faulting their pages in again.
    bytearray(16 * 2**20)
    try:
        policy.connect()
        served = Served(name, policy, preset, server.takes_history)
        served.reset()
        with _listen(host, port) as listener:
            announce(_url(scheme, listener))
            server.serve(served, listener)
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
