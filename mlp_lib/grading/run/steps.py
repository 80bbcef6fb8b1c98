"""A piece of a notebook to run, and how its process reports on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...checking import capture
from ...checking.processes.transcript import Send

MAX_VALUE = 200


@dataclass(frozen=True)
class Step:
    source: str
    time_factor: int = 1
    statements: int | None = None  # how many to run, if not all
    cell: int | None = None  # its index in the student's notebook


def report(index: int, execute: Callable[[], object], send: Send) -> str:
    """`execute` returns the step's last value. This returns its error, if there was one."""
    send({"starting": index})
    error = value = ""
    with capture.printing() as printed:
        try:
            value = _as_text(execute())
        except BaseException as problem:
            error = "\nat: ".join(filter(None, capture.describe(problem)))
    send({"ran": index, "error": error, "printed": printed.text, "value": value})
    return error


def _as_text(value: object) -> str:
    # nbgrader would give full marks for NumPy 2's `np.float64(1.5)`, which is no number to it.
    text = str(value) if isinstance(value, np.number) else repr(value)
    return "" if value is None else text[:MAX_VALUE]
