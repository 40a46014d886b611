"""`run` repeats a run or a bundle that it is given in place of a study."""

from contextlib import AbstractContextManager
from pathlib import Path
from zipfile import is_zipfile

from robotrial.core.errors import InputError
from robotrial.running.part import Prepared, RunningPart, RunRequest


class Reruns(RunningPart):
    def open(self, request: RunRequest) -> AbstractContextManager[Prepared] | None:
        if isinstance(request.source, Path) and _is_evidence(request.source):
            from robotrial.designs.reruns.repeat import repeated

            return repeated(request.source, request)
        if request.local:
            raise InputError(
                "--local is for rerunning a bundle or a run; a study holds its own paths"
            )
        return None


def _is_evidence(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip" or (path.is_file() and is_zipfile(path))
