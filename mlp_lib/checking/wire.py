"""Messages from an untrusted process: one line of JSON each, arrays in base64, never a pickle."""

import base64
import json
from typing import Any

import numpy as np

from .calls import Other

DTYPES = {"bool", "int8", "uint8", "int32", "int64", "float16", "float32", "float64"}


def encode(message: dict[str, Any]) -> bytes:
    """Return a message as one line of JSON. It may hold NumPy arrays and `Other` values."""
    return json.dumps(message, default=_pack).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    """Return the message in a line. Raise ValueError if `encode` could not have written it."""
    try:
        message = json.loads(line, object_hook=_unpack)
    except (TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError("not a message") from error
    if not isinstance(message, dict):
        raise ValueError("not a message")
    return message


def _pack(value: np.ndarray | Other) -> dict[str, Any]:
    if isinstance(value, Other):
        return {"$other": value.kind}
    data = base64.b64encode(value.tobytes()).decode()
    return {"$array": data, "dtype": value.dtype.name, "shape": value.shape}


def _unpack(fields: dict[str, Any]) -> Any:
    if "$other" in fields:
        return Other(str(fields["$other"])[:100])
    if "$array" not in fields:
        return fields
    if fields["dtype"] not in DTYPES:
        raise ValueError("not a type of array that MXNet has")
    data = base64.b64decode(fields["$array"])
    return np.frombuffer(data, fields["dtype"]).reshape(fields["shape"])
