"""Messages between two Pythons on one machine: JSON, then the bytes of each array.

A message is the length of its text (4 bytes, big-endian), the text, and its arrays in C order.
The text is `[[[dtype, shape], ...], value]`. Every JSON object in `value` has one key, which says
what it stands for. Only plain data and the records listed here can be built from a message.
"""

from __future__ import annotations

import dataclasses
import json
import os
import socket
import struct
import time
from typing import Any, Mapping

import numpy as np

from robotrial_hosts import actions, api

MAX_TEXT_BYTES = 16 << 20
MAX_ARRAY_BYTES = 256 << 20
"""For all the arrays of one message. Two 720p frames take 5.3 MiB."""

_LENGTH = struct.Struct(">I")
_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIqQefd"}
_RECORDS: dict[str, Any] = {
    record.__name__: record
    for record in (
        actions.ActionGroup,
        actions.ActionMeaning,
        actions.JointLimits,
        api.Factor,
        api.Judgement,
        api.NativeTask,
        api.Observation,
        api.Offer,
        api.Scene,
        api.Start,
    )
}


class WireError(Exception):
    """A value cannot be sent, or bytes are not a message."""


def now_s() -> float:
    """A clock that all processes share, which `time.monotonic` is not on every system."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


def encode(value: Any) -> list[Any]:
    """The buffers of one message. Contiguous arrays are not copied."""
    arrays: list[Any] = []
    try:
        tree = _flatten(value, arrays)
        text = json.dumps([[[array.dtype.str, array.shape] for array in arrays], tree]).encode()
    except RecursionError:
        raise WireError("the value is nested too deeply") from None
    _check_size(len(text), MAX_TEXT_BYTES, "text")
    _check_size(sum(array.nbytes for array in arrays), MAX_ARRAY_BYTES, "arrays")
    return [_LENGTH.pack(len(text)) + text, *(_bytes_of(array) for array in arrays)]


def send(link: socket.socket, buffers: list[Any]) -> None:
    for buffer in buffers:
        link.sendall(buffer)


def receive(link: socket.socket) -> Any:
    """The next value. Raises EOFError if the other side has closed, even in mid-message."""
    (length,) = _LENGTH.unpack(_fill(link, bytearray(_LENGTH.size)))
    _check_size(length, MAX_TEXT_BYTES, "text")
    text = _fill(link, bytearray(length))
    try:
        layouts, tree = json.loads(text)
        arrays, total = [], 0
        for dtype, shape in layouts:
            # Broadcasting checks the shape and counts its bytes without allocating them.
            total += np.broadcast_to(np.zeros((), _DTYPES[dtype]), shape).nbytes
            _check_size(total, MAX_ARRAY_BYTES, "arrays")
            arrays.append(np.empty(shape, _DTYPES[dtype]))
            _fill(link, _bytes_of(arrays[-1]))
        return _rebuild(tree, arrays)
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise WireError(f"malformed message: {type(error).__name__}: {error}") from None


def _flatten(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, (np.bool_, np.integer, np.floating)):
        return value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, np.ndarray):
        if value.dtype.str not in _DTYPES:
            raise WireError(f"an array of {value.dtype} cannot be sent, only numbers and booleans")
        arrays.append(np.asarray(value, order="C"))
        return {"array": len(arrays) - 1}
    if isinstance(value, list):
        return [_flatten(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [_flatten(item, arrays) for item in value]}
    if isinstance(value, Mapping):
        return {"map": [_flatten([key, item], arrays) for key, item in value.items()]}
    for name, record in _RECORDS.items():
        if isinstance(value, record):
            fields = dataclasses.fields(record)
            return {name: [_flatten(getattr(value, field.name), arrays) for field in fields]}
    raise WireError(f"a value of type {type(value).__name__} cannot be sent")


def _rebuild(tree: Any, arrays: list[Any]) -> Any:
    if isinstance(tree, list):
        return [_rebuild(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    ((kind, content),) = tree.items()
    if kind == "array":
        return arrays[content]
    items = [_rebuild(item, arrays) for item in content]
    if kind == "tuple":
        return tuple(items)
    if kind == "map":
        return dict(items)
    return _RECORDS[kind](*items)


def _bytes_of(array: Any) -> Any:
    return array.reshape(-1).view(np.uint8)


def _fill(link: socket.socket, buffer: Any) -> Any:
    rest = memoryview(buffer)
    while len(rest):
        # One system call a frame: each return has to win the interpreter's lock again.
        count = link.recv_into(rest, len(rest), socket.MSG_WAITALL)
        if not count:
            raise EOFError
        rest = rest[count:]
    return buffer


def _check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise WireError(f"{size} bytes of {what} in one message; the limit is {limit >> 20} MiB")
