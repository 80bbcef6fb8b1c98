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
    """One call and its right outcome. NumPy arrays in `args` reach the function as NDArrays."""

    part: str
    about: str
    args: Mapping[str, Any]
    returns: Target | None = None  # None leaves the return value free
    updates: Mapping[str, Target] = field(default_factory=dict)  # all other arguments must stay
    head: np.ndarray | None = None  # if given: call inside record(), and go backward from this
    gradient: Target | None = None  # of the first argument
    times: int = 1  # how often to call, with the same objects
    # For what no single value shows, such as a gradient that must match a random result. It gets
    # the observations so far, this one last, once all else about the case is right.
    flaw: Callable[[Sequence[Observation]], str | None] | None = None
    same_call: bool = False  # judge the call of the case before again: for one that is slow
    # For an answer that takes or returns objects: `through(answer, names, *args)` makes them from
    # the arguments, calls it, and returns plain data. `names` are the notebook's.
    through: Callable[..., Any] | None = None

    @property
    def call(self) -> Call:
        wrt = None if self.head is None else next(iter(self.args))
        return Call(self.args, self.head, wrt, self.times, self.through)


def in_float32(case: Case) -> Case:
    """Give the case's arrays MXNet's usual dtype in place of NumPy's, unless it expects that."""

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
class Outcome:
    case: Case
    seen: Observation
    passed: bool


@dataclass(frozen=True)
class Trial:
    """A failed case: the evidence that a symptom looks at."""

    case: Case
    seen: Observation
    difference: Difference
    outcomes: Sequence[Outcome]  # of every case that ran
    code: Code = field(default_factory=Code)

    @property
    def args(self) -> Mapping[str, Any]:
        return self.case.args

    @property
    def got(self) -> Any:
        return self.difference.got

    @property
    def want(self) -> Any:
        return self.difference.want

    @property
    def wrong(self) -> np.ndarray:
        assert self.difference.wrong is not None
        return self.difference.wrong

    @property
    def label(self) -> str:
        return self.difference.label

    @property
    def result(self) -> Any:
        """All of it, where `got` is only the item that is wrong."""
        return self.seen.result

    @property
    def head(self) -> Any:
        return self.case.head

    def raised(self, pattern: str) -> bool:
        return re.search(pattern, self.seen.error) is not None

    def passed(self, chosen: Callable[[Case], bool]) -> bool:
        """Whether there were such cases, and all of them passed."""
        results = [outcome.passed for outcome in self.outcomes if chosen(outcome.case)]
        return bool(results) and all(results)

    def ask(self, formula: Callable[..., Any]) -> Any:
        """Call it with what its parameters name: the case's arguments, `got`, `want`, or `t`."""

        def value(name: str) -> Any:
            if name in self.args:
                return self.args[name]
            return self if name == "t" else getattr(self, name)

        return formula(*map(value, inspect.signature(formula).parameters))
