"""A simulator's packages: importing them quietly or with a remedy, and their versions."""

from __future__ import annotations

import importlib
import io
import logging
import sys
from contextlib import contextmanager, redirect_stdout
from typing import Any, Callable, Iterator
from unittest import mock

from robotrial_hosts.errors import InputError


def load(module: str, remedy: str, prepare: Callable[[], object] = lambda: None) -> Any:
    try:
        with quiet():
            prepare()
            return importlib.import_module(module)
    except Exception as error:
        raise InputError(
            f"{sys.executable} cannot import {module}: {type(error).__name__}: {error}. {remedy}"
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Drops a benchmark's printed notes, and robosuite's on its macro file."""
    with redirect_stdout(io.StringIO()), mock.patch.object(
        logging.getLogger("robosuite_logs"), "disabled", True
    ):
        yield


def version(distribution: str) -> str:
    """Empty if it is not installed as a distribution."""
    metadata: Any = importlib.import_module("importlib.metadata")
    try:
        return str(metadata.version(distribution))
    except metadata.PackageNotFoundError:
        return ""


def engine_versions() -> dict[str, str]:
    return {name: version(name) or "unknown" for name in ("robosuite", "mujoco", "numpy")}
