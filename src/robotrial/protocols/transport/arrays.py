"""The ways in which these servers encode an array. None of them is ever unpickled."""

import base64
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from robotrial.protocols.transport.connection import Mismatch, Reported, WireError

MAX_ARRAY_VALUES = 2**26
MAX_NESTING = 32
"""The decoders go deeper than Python can when it prints or compares what they made."""

Encoder = Callable[[NDArray[Any]], dict[Any, Any]]

_PLAIN_DTYPE = re.compile(r"[<>|=]?[biufSU][0-9]{1,6}|bool|u?int[0-9]{1,2}|float[0-9]{2}")
_PICKLED = "it holds pickled Python objects, which robotrial never loads; send arrays of numbers"


def _bytes(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def openpi_array(array: NDArray[Any]) -> dict[Any, Any]:
    dtype, shape = array.dtype.str, array.shape
    return {b"__ndarray__": True, b"data": _bytes(array), b"dtype": dtype, b"shape": shape}


def vla_eval_array(array: NDArray[Any]) -> dict[Any, Any]:
    dtype, shape = array.dtype.str, array.shape
    return {"__ndarray__": True, "data": _bytes(array), "dtype": dtype, "shape": shape}


def msgpack_numpy_array(array: NDArray[Any]) -> dict[Any, Any]:
    dtype, shape = array.dtype.str, array.shape
    return {b"nd": True, b"type": dtype, b"kind": b"", b"shape": shape, b"data": _bytes(array)}


def npy_array(array: NDArray[Any]) -> dict[Any, Any]:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return {"__ndarray_class__": True, "as_npy": file.getbuffer()}


def _json_array(array: NDArray[Any]) -> dict[Any, Any]:
    data = base64.b64encode(_bytes(array)).decode()
    return {"__numpy__": data, "dtype": array.dtype.str, "shape": array.shape}


def pack(message: Any, encoder: Encoder) -> bytes:
    packed: bytes = msgpack.packb(message, default=encoder)
    return packed


def pack_json(message: Any) -> bytes:
    return json.dumps(message, default=_json_array).encode()


def unpack(data: bytes, arrays: bool = True) -> Any:
    """A msgpack message, with its arrays in any of the encodings. They are read-only.

    Without `arrays` they stay maps, so that every value can be compared and tested for truth.
    """
    if data.startswith((b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
        raise WireError(f"the message cannot be decoded: {_PICKLED}")
    return _decoded("msgpack", msgpack.unpackb, data, arrays)


def unpack_json(data: bytes, arrays: bool = True) -> Any:
    return _decoded("JSON", json.loads, data, arrays)


def as_numbers(value: Any) -> NDArray[Any] | None:
    """None unless it holds only numbers. Raises ValueError if its rows differ in length.

    Not `np.asarray` alone, which would give every item the room of the longest text among them.
    """
    for level in () if isinstance(value, np.ndarray) else _levels(value):
        for item in level:
            numeric = isinstance(item, np.ndarray) and item.dtype.kind in "biuf"
            if not (numeric or isinstance(item, list | int | float)):
                return None
    array = np.asarray(value)
    return array if array.dtype.kind in "biuf" else None


def _levels(value: Any) -> Iterator[list[Any]]:
    level = [value]
    while level:
        yield level
        holders = [each for each in level if isinstance(each, (dict, list))]
        level = [x for each in holders for x in (each.values() if isinstance(each, dict) else each)]


def _decoded(language: str, load: Callable[..., Any], data: bytes, arrays: bool) -> Any:
    try:
        message = load(data, object_hook=_revive if arrays else None)
        if sum(1 for _ in _levels(message)) > MAX_NESTING:
            raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
        return message
    except Exception as error:  # Rubbish makes the parsers raise almost anything.
        reason = str(error) or type(error).__name__
        raise WireError(f"the message cannot be decoded as {language}: {reason}") from None


def _revive(item: dict[Any, Any]) -> Any:
    if b"__ndarray__" in item:
        return _array(item[b"data"], item[b"dtype"], item[b"shape"])
    if "__ndarray__" in item:
        return _array(item["data"], item["dtype"], item["shape"])
    if b"__npgeneric__" in item:
        return item[b"data"]
    if b"nd" in item:
        dtype = "O" if item.get(b"kind") == b"O" else item[b"type"]
        return _array(item[b"data"], dtype, item[b"shape"] if item[b"nd"] else ())
    if "__ndarray_class__" in item:
        return _from_npy(item["as_npy"])
    if "__numpy__" in item:
        data = base64.b64decode(item["__numpy__"], validate=True)
        return _array(data, item["dtype"], item["shape"])
    return item


def _from_npy(content: bytes) -> NDArray[Any]:
    """Not `np.load`, which would allocate whatever size the header declares."""
    file = io.BytesIO(content)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("an array is not in version 1.0 of the .npy format")
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    data = memoryview(content)[file.tell() :]
    return _array(data, dtype.str, shape[::-1]).T if fortran else _array(data, dtype.str, shape)


def _array(data: bytes | memoryview, dtype: Any, shape: Any) -> NDArray[Any]:
    if dtype in ("O", "|O", "object"):
        raise ValueError(_PICKLED)
    if not (isinstance(dtype, str) and _PLAIN_DTYPE.fullmatch(dtype)):
        raise ValueError("an array's dtype is not a plain number")
    if len(shape) > 8 or not all(type(side) is int and side >= 0 for side in shape):
        raise ValueError("an array's shape is not a few whole numbers")
    if math.prod(max(side, 1) for side in shape) > MAX_ARRAY_VALUES:
        raise ValueError(f"an array declares more values than the limit of {MAX_ARRAY_VALUES:,}")
    if math.prod(shape) * np.dtype(dtype).itemsize != len(data):
        raise ValueError(f"an array of shape {tuple(shape)} comes with {len(data)} bytes")
    return np.frombuffer(data, dtype).reshape(shape)


def reply_map(reply: Any) -> dict[Any, Any]:
    """The reply as keys and values, unless it reports an error."""
    if not isinstance(reply, dict):
        raise WireError(f"the reply is a {type(reply).__name__}, not a map of keys and values")
    if reply.get("error") is not None:
        raise Reported(f"the server reports: {reply['error']}")
    return reply


def as_chunk(actions: Any, rows: int) -> Any:
    """For servers that may answer with one bare action. Anything else is left as it is."""
    if isinstance(actions, list) and all(isinstance(each, int | float) for each in actions):
        actions = np.array(actions)
    if not isinstance(actions, np.ndarray) or actions.ndim != 1:
        return actions
    if rows > 1:
        raise Mismatch(
            f"the server gives one action a query, so {rows} cannot be executed; "
            "give the policy 'rows: 1'"
        )
    return actions[None]
