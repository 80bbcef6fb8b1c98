"""A case, what came of it, and the evidence that a symptom looks at."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .calls import Call, Observation, Parameter, map_arrays
from .syntax.code import Code
from .targets import Difference, Target

NUMPY_DTYPES = ("float64", "int64")  # what `np.array` makes of Python's numbers


@dataclass(frozen=True)
class Case:
    """One call of the answer, and what should come of it.

    For example: `Case("values", "both signs", {"X": X}, returns=near(abs(X)))`. The arguments are
    passed in order, and NumPy arrays among them reach the answer as NDArrays.
    """

    part: str  # the key in `Exercise.parts` that this case counts for
    about: str  # a few words, shown after "Smallest failing case:"
    args: Mapping[str, Any]
    returns: Target | None = None  # None leaves the return value free
    # What the arguments of these names should hold after the call. No other may change.
    updates: Mapping[str, Target] = field(default_factory=dict)
    head: np.ndarray | None = None  # if given: call inside record(), and go backward from this
    gradient: Target | None = None  # of the first argument
    times: int = 1  # how often to call, with the same objects
    # For what no single value shows, such as a gradient that must match a random result. It gets
    # the observations so far, this one last, once all else about the case is right.
    flaw: Callable[[Sequence[Observation]], str | None] | None = None
    same_call: bool = False  # reuse the previous case's call, because it is slow
    # The driver, for an answer that takes or returns objects: `through(answer, names, *args)` makes
    # them from the arguments, calls the answer, and returns plain data. `names` are the notebook's
    # globals.
    through: Callable[..., Any] | None = None

    @property
    def call(self) -> Call:
        """What is sent to the student's process: the case without its expected values."""
        wrt = None if self.head is None else next(iter(self.args))
        return Call(self.args, self.head, wrt, self.times, self.through)


def in_float32(case: Case) -> Case:
    """Return the case with its float64 and int64 arguments as float32, MXNet's usual dtype.

    A case that expects a float64 or int64 result is left as it is.
    """

    def cast(value: Any) -> Any:
        if isinstance(value, Parameter):
            return Parameter(cast(value.value), cast(value.grad))
        return value.astype(np.float32) if value.dtype.name in NUMPY_DTYPES else value

    if any(map(_expects_numpy_dtype, [case.returns, *case.updates.values()])):
        return case
    return replace(case, args={name: map_arrays(cast, one) for name, one in case.args.items()})


def _expects_numpy_dtype(target: Any) -> bool:
    inner = [getattr(target, "form", None), *getattr(target, "items", {}).values()]
    is_own = str(getattr(target, "dtype", "")) in NUMPY_DTYPES
    return is_own or any(_expects_numpy_dtype(one) for one in inner if one is not None)


@dataclass(frozen=True)
class CaseOutcome:
    """One case that ran: what the answer did on it, and whether that passed."""

    case: Case
    seen: Observation
    passed: bool


@dataclass(frozen=True)
class Trial:
    """One failed case, with all the evidence that a symptom can look at.

    A formula gets it as `t`.
    """

    case: Case
    seen: Observation  # what the answer did
    difference: Difference  # how that is wrong
    outcomes: Sequence[CaseOutcome]  # of every case that ran
    code: Code = field(default_factory=Code)  # the answer's text

    @property
    def args(self) -> Mapping[str, Any]:
        """The case's arguments, by name."""
        return self.case.args

    @property
    def got(self) -> Any:
        """The value that is wrong: the result, one item of it, a gradient or an argument."""
        return self.difference.got

    @property
    def want(self) -> Any:
        """What `got` should have been."""
        return self.difference.want

    @property
    def wrong(self) -> np.ndarray:
        """A mask that is True at each wrong entry of `got`, for an array with wrong values."""
        assert self.difference.wrong is not None
        return self.difference.wrong

    @property
    def label(self) -> str:
        """The name of the wrong value: "result", "gradient", a Group's item, or an argument."""
        return self.difference.label

    @property
    def result(self) -> Any:
        """All that the answer returned, whereas `got` may be only one item."""
        return self.seen.result

    @property
    def head(self) -> Any:
        """The gradient that was sent backward from the result, or None."""
        return self.case.head

    def raised(self, pattern: str) -> bool:
        """Whether the call raised an error that matches this regular expression."""
        return re.search(pattern, self.seen.error) is not None

    def passed(self, chosen: Callable[[Case], bool]) -> bool:
        """Whether `chosen` picks out any of the cases that ran, and all of those passed."""
        results = [outcome.passed for outcome in self.outcomes if chosen(outcome.case)]
        return bool(results) and all(results)

    def ask(self, formula: Callable[..., Any]) -> Any:
        """Call a formula with the values that its parameters name, and return its result.

        A name is one of the case's arguments, an attribute such as `got`, or `t` for this trial.
        """

        def value(name: str) -> Any:
            if name in self.args:
                return self.args[name]
            return self if name == "t" else getattr(self, name)

        return formula(*map(value, inspect.signature(formula).parameters))
