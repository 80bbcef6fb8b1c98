"""What goes to the process that runs a student's code, and what comes back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# The modules that an answer may not use: what it is compared with, and what records it.
CLOSED = r"mlp_lib\.(\w*exercises|checking\.(oracle|operators|exercise|assess|judge))\b"
# These stand among an observation's operators.
USED_CLOSED_CODE, USED_BLANK_IMAGES = "closed code", "blank images"
OUT_OF_STEPS = "TooManySteps"  # the error of a variant that passes `max_lines`


@dataclass(frozen=True)
class Parameter:
    """An argument that arrives attached, with `grad` filled in by a real backward pass."""

    value: np.ndarray
    grad: np.ndarray


@dataclass(frozen=True)
class Call:
    """The half of a case that the student's process sees. It holds no expected value."""

    args: Mapping[str, Any]
    head: np.ndarray | None
    wrt: str | None
    times: int
    through: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Job:
    calls: list[Call]
    seed: int
    hides_mnist: bool = False
    replace: tuple[str, ...] = ()  # sibling exercises, for which stand-ins are called
    # If given, each of these makes the calls in the answer's place: new source, by function.
    variants: tuple[Mapping[str, str], ...] = ()
    max_lines: float = math.inf  # of the notebook's own that each call may run
    max_seconds: float = math.inf  # of processor time, after which no more variants are begun
    already_judged: frozenset[str] = frozenset()  # fingerprints of answers that are not run again


@dataclass(frozen=True)
class Other:
    """A value that is not plain data, such as a NumPy array or a string."""

    kind: str


@dataclass
class Observation:
    """One call, as plain data. Each np.ndarray here was an NDArray."""

    result: Any = None
    gradient: Any = None
    changed: dict[str, Any] = field(default_factory=dict)  # arguments that differ afterwards
    replaced: bool = False  # a list argument no longer holds the same objects
    detached: bool = False  # a Parameter lost its gradient
    operators: list[str] = field(default_factory=list)
    error: str = ""
    error_line: str = ""  # the last of the student's own
    error_trace: str = ""  # the student's lines that led to the error, each with its function
    failed_in: str = ""  # the last of those functions
    printed: str = ""
    obstacle: str = ""  # see obstacles.py


def map_arrays(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to each array or Parameter in a value made of lists and tuples."""
    if isinstance(value, list | tuple):
        return type(value)(map_arrays(function, item) for item in value)
    return function(value) if isinstance(value, np.ndarray | Parameter) else value


def leaves(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def size_of(seen: Observation) -> int:
    """Return how many bytes its arrays take."""
    values = leaves([seen.result, seen.gradient, *seen.changed.values()])
    return sum(one.nbytes for one in values if isinstance(one, np.ndarray))


def values_of(argument: Any) -> Any:
    """An argument with each Parameter reduced to its value."""
    return map_arrays(lambda item: item.value if isinstance(item, Parameter) else item, argument)
