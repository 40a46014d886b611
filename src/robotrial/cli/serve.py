"""`robotrial serve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from robotrial.core.registry import PROTOCOLS


def serve(
    policy: Annotated[
        str,
        typer.Argument(
            help="A built-in policy, or module:Class. "
            "For lerobot, a checkpoint's folder or its name on the Hugging Face Hub."
        ),
    ],
    protocol: Annotated[
        str, typer.Option(help=f"{', '.join(PROTOCOLS)}, a plug-in's, or module:Class.")
    ],
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="By default the protocol's usual one. 0 picks a free one."
        ),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help="The preset to answer as, by name or file. By default the protocol's usual one."
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. The server asks for no password.")
    ] = "127.0.0.1",
    python: Annotated[
        str | None, typer.Option(help="For lerobot: the interpreter of LeRobot's environment.")
    ] = None,
) -> None:
    """Serve a policy over a stock model server's protocol, or a LeRobot checkpoint."""
    from robotrial.protocols.serving import listening

    def announce(url: str) -> None:
        print(f"Serving {policy} at {url}", flush=True)

    sys.path.append(str(Path.cwd()))
    listening.serve(policy, protocol, preset, host, port, announce, python)
