"""A piece of a notebook to run, and how its process reports on it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...checking import capture, obstacles
from ...checking.transcript import Send

MAX_VALUE = 200


@dataclass(frozen=True)
class Step:
    """A cell or a statement to run. `time_factor` multiplies its time limit."""

    source: str
    time_factor: int = 1
    statements: int | None = None  # how many to run, if not all
    cell: int | None = None  # its index in the student's notebook


def report(index: int, step: Step, execute: Callable[[], object], send: Send) -> str:
    """Run a step by calling `execute`, which returns its last value. Return its error, if any."""
    send({"starting": index})
    error = value = obstacle = ""
    caught: list[str] = []
    with capture.printing() as printed:
        try:
            if obstacles.may_catch_errors(step.source):
                sys.settrace(obstacles.obstacle_tracer(caught))
            value = _as_text(execute())
        except BaseException as problem:
            error = "\nat: ".join(filter(None, capture.describe(problem)))
            obstacle = obstacles.obstacle_behind(problem)
        finally:
            sys.settrace(None)
    outcome = {"error": error, "printed": printed.text, "value": value}
    send({"ran": index, **outcome, "obstacle": obstacle or "".join(caught)})
    return error


def _as_text(value: object) -> str:
    # nbgrader would give full marks for NumPy 2's `np.float64(1.5)`, which is no number to it.
    text = str(value) if isinstance(value, np.number) else repr(value)
    return "" if value is None else text[:MAX_VALUE]
