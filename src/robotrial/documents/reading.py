"""Reading a user's file without trusting its size."""

from pathlib import Path

from robotrial.core.errors import InputError


def read_up_to(path: Path, limit: int) -> bytes:
    """A file past the limit gives one byte more, by which the caller can refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
