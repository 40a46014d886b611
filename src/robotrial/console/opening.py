"""Opens the console that a command asked for."""

from contextlib import AbstractContextManager

from robotrial.console.unattended import Unattended
from robotrial.running.operator import ConsoleKind, Operator


def open_console(
    kind: ConsoleKind | None, title: str, port: int = 0
) -> AbstractContextManager[Operator]:
    """With no `kind`, a progress bar. `port` is the page's, on loopback; 0 takes any free one."""
    if kind is None:
        return Unattended()
    # Imported late, since the web server takes a while to load and the terminal needs POSIX.
    if kind == "web":
        from robotrial.console.web.server import web_console

        return web_console(title, port)
    from robotrial.console.terminal.operator import terminal_console

    return terminal_console(title)
