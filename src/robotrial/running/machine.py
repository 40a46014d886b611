"""What running needs beside the frozen plan: all that only this machine knows."""

from dataclasses import dataclass
from typing import Self

from robotrial.documents.document import Document
from robotrial.study.study import HostEntry, Study


@dataclass(frozen=True)
class Machine:
    """It comes from a study file, from the file for `--local`, or from a worker's assignment."""

    document: Document
    """The file that says it. Errors point into it, and relative paths start beside it."""
    host: HostEntry
    video: bool = True
    public: tuple[str, ...] = ()
    may_change: tuple[str, ...] = ()
    servers_at_once: int | None = None

    @classmethod
    def of(cls, study: Study) -> Self:
        file = study.file
        return cls(
            study.document,
            study.host,
            file.video,
            file.public,
            file.may_change,
            file.servers_at_once,
        )
