"""Reading and writing records, so that a crash leaves each file whole or absent."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from robotrial.core.errors import InputError, StoreError

UNFINISHED = ".tmp"
T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turns a failure to write into the error that says what to do about it."""
    try:
        yield
    except OSError as error:
        if not folder.exists() and isinstance(error.__cause__ or error, FileNotFoundError):
            raise moved(folder) from error
        raise StoreError(
            f"cannot write to {folder}: {error.strerror or error}. No finished attempt is lost; "
            "put that right and run the same command again."
        ) from error


def moved(folder: Path) -> StoreError:
    return StoreError(
        f"{folder} was moved or deleted while robotrial was writing to it. If it was moved, no "
        "finished attempt is lost; run the command again with the folder's new path."
    )


def sync(path: Path) -> None:
    """Forces a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(
    path: Path, content: bytes, before_naming: Callable[[], None] = lambda: None
) -> None:
    unfinished = path.with_name(path.name + UNFINISHED)
    with writing(path.parent):
        unfinished.write_bytes(content)
        sync(unfinished)
        before_naming()
        unfinished.replace(path)
        sync(path.parent)


def as_line(record: BaseModel) -> bytes:
    return record.model_dump_json().encode() + b"\n"


def content(path: Path | str) -> bytes:
    """A run has tens of thousands of small files, and `Path.read_bytes` makes a buffer for each."""
    with open(path, "rb", buffering=0) as file:
        return file.read()


def read(path: Path, model: type[M]) -> M:
    return _parsed(path, model.model_validate_json)


def read_lines(path: Path, model: type[M]) -> tuple[M, ...]:
    return _parsed(path, lambda text: tuple(map(model.model_validate_json, text.splitlines())))


def _parsed(path: Path, parse: Callable[[bytes], T]) -> T:
    try:
        return parse(content(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
        raise InputError(f"{path} is damaged ({problem}); restore it from a copy") from error
