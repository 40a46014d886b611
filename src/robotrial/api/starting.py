"""What `run` is given: a study to conduct, or a run or bundle to repeat."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from robotrial.api.conduct import ConsoleKind, RunStatus, conduct
from robotrial.core.errors import InputError
from robotrial.core.policy import Policy
from robotrial.running.workers.crew import Staffing
from robotrial.study.study import read_study


def start(
    source: Path | Mapping[str, Any],
    out: Path,
    local: Path | None = None,
    objects: Mapping[str, Policy] | None = None,
    console: ConsoleKind | None = None,
    port: int = 0,
    author: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> RunStatus:
    staffing = Staffing(workers, scheduler)
    if isinstance(source, Path) and _is_evidence(source):
        from robotrial.designs.reruns.repeat import rerun

        return rerun(source, out, local, objects, console, port, author, staffing)
    if local:
        raise InputError("--local is for rerunning a bundle or a run; a study holds its own paths")
    return conduct(read_study(source), out, objects, console, port, author, staffing)


def _is_evidence(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip" or (path.is_file() and is_zipfile(path))
