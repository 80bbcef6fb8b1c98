"""The description of an exercise: its cases, the mistakes it can name, and its hints."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .calls import Call, Observation
from .targets import Difference, Fault, Target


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

    @property
    def call(self) -> Call:
        wrt = None if self.head is None else next(iter(self.args))
        return Call(self.args, self.head, wrt, self.times)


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

    def raised(self, pattern: str) -> bool:
        return re.search(pattern, self.seen.error) is not None

    def passed(self, chosen: Callable[[Case], bool]) -> bool:
        """Whether there were such cases, and all of them passed."""
        results = [outcome.passed for outcome in self.outcomes if chosen(outcome.case)]
        return bool(results) and all(results)


@dataclass(frozen=True)
class Mistake:
    """`message` is shown when a case fails with `fault`, and `symptom` holds of it."""

    name: str
    fault: Fault
    symptom: Callable[[Trial], Any]
    message: str


@dataclass(frozen=True, eq=False)
class Exercise:
    name: str
    lesson: str
    # Points by part. Nothing is earned without the first; a slip of form costs the last.
    parts: Mapping[str, float]
    draw_cases: Callable[[np.random.Generator], Iterable[Case]]  # within a part, smallest first
    mistakes: Sequence[Mistake]  # the first that fits is named
    hints: Sequence[str]
    builtins: Sequence[str] = ()  # operators that are the exercise; `*` is a wildcard
    # Built-ins that do the job, for when another answer calls this one and this one is wrong.
    stand_in: Callable[..., Any] | None = None
    time_factor: int = 1  # multiplies the time limits

    @property
    def points(self) -> float:
        return sum(self.parts.values())


@functools.lru_cache(maxsize=32)
def cases_of(exercise: Exercise, seed: int) -> list[Case]:
    order = list(exercise.parts)
    cases = exercise.draw_cases(np.random.default_rng(seed))
    return sorted(cases, key=lambda case: order.index(case.part))
