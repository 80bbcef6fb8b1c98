"""What goes to the process that runs a student's code, and what comes back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# "Closed code" is the modules that an answer may not use: those that hold what it is compared
# with, and those that record it.
CLOSED = r"mlp_lib\.(\w*exercises|checking\.(oracle|operators|exercise|assess|judge))\b"
# Flags, which are listed in `Observation.operators` along with the names of real operators.
USED_CLOSED_CODE, USED_BLANK_IMAGES = "closed code", "blank images"
OUT_OF_STEPS = "TooManySteps"  # the error of a variant that passes `max_lines`


@dataclass(frozen=True)
class Parameter:
    """An argument that reaches the answer as an NDArray with a gradient, as a weight would.

    The array holds `value`, and a real backward pass fills its `.grad` with `grad`.
    """

    value: np.ndarray
    grad: np.ndarray


@dataclass(frozen=True)
class Call:
    """The half of a case that the student's process sees. It holds no expected value."""

    args: Mapping[str, Any]
    head: np.ndarray | None  # the gradient that is sent backward from the result
    wrt: str | None  # "with respect to": the argument whose gradient is wanted
    times: int  # how often to call, with the same objects
    through: Callable[..., Any] | None = None  # the driver, if the case has one


@dataclass(frozen=True)
class Job:
    """A request to the student's process: make these calls, with this seed and these limits."""

    calls: list[Call]
    seed: int
    hides_mnist: bool = False
    replace: tuple[str, ...] = ()  # sibling exercises, for which stand-ins are called
    # If given, each variant makes the calls in the answer's place. One maps a function's name to
    # its new source.
    variants: tuple[Mapping[str, str], ...] = ()
    max_lines: float = math.inf  # how many of the notebook's lines each call may run
    max_seconds: float = math.inf  # of processor time, after which no more variants are begun
    already_judged: frozenset[str] = frozenset()  # fingerprints of answers that are not run again


@dataclass(frozen=True)
class Other:
    """The description of a value that is not sent back, such as a NumPy array or a string."""

    kind: str  # such as "a NumPy array"


@dataclass
class Observation:
    """What one call of the answer did, as plain data.

    Each np.ndarray here was an NDArray, and each list was a list or a tuple. Numbers and None are
    as they were, and any other value has become an `Other`.
    """

    result: Any = None
    gradient: Any = None  # of the first argument, if the case has a `head`
    changed: dict[str, Any] = field(default_factory=dict)  # arguments that differ afterwards
    replaced: bool = False  # a list argument no longer holds the same objects
    detached: bool = False  # a Parameter lost its gradient
    operators: list[str] = field(default_factory=list)  # the names of MXNet's that it ran
    error: str = ""  # such as "ValueError: ...", or empty if none was raised
    error_line: str = ""  # the last of the student's own lines in the traceback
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
    """Return the items of nested lists and tuples as one flat list.

    `leaves([a, (b, c)])` is `[a, b, c]`, and `leaves(a)` is `[a]`.
    """
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def size_of(seen: Observation) -> int:
    """Return how many bytes an observation's arrays take."""
    values = leaves([seen.result, seen.gradient, *seen.changed.values()])
    return sum(one.nbytes for one in values if isinstance(one, np.ndarray))


def values_of(argument: Any) -> Any:
    """Return a case's argument with each Parameter in it replaced by its `value` array."""
    return map_arrays(lambda item: item.value if isinstance(item, Parameter) else item, argument)
