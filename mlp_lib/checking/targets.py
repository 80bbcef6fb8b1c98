"""Targets, which say what a value should be, and differences, which say how one is not."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .calls import Other

LARGEST = float(np.finfo(np.float32).max)


class Fault(Enum):
    """The kind of way in which a case failed."""

    ERROR = auto()  # the call, or its backward pass, raised
    TYPE = auto()
    LENGTH = auto()  # of a tuple or list
    SHAPE = auto()
    DTYPE = auto()
    VALUES = auto()
    PROPERTY = auto()  # a `flaw` function found something wrong
    GRADIENT = auto()
    SIDE_EFFECT = auto()  # an argument was changed that should not be
    EXIT = auto()  # the process did not survive the call


@dataclass(frozen=True)
class Difference:
    """How a call falls short of what its case expects. A target's `compare` returns one."""

    fault: Fault
    message: str  # for the student
    label: str = ""  # which value is wrong: "result", "gradient", a Group's item, or an argument
    got: Any = None  # the student's value
    want: Any = None  # the expected value, or a description of it
    wrong: np.ndarray | None = None  # True at each wrong entry
    slip: bool = False  # the right numbers in the wrong form, which is a near miss


def gravest(differences: Iterable[Difference | None]) -> Difference | None:
    """Return the first difference that is about more than form, or else the first of any."""
    return min(filter(None, differences), key=lambda difference: difference.slip, default=None)


class Target(Protocol):
    """What a value should be: any object with this method, such as a Tensor, Number or Group."""

    def compare(self, got: Any, label: str) -> Difference | None:
        """Return how `got` is wrong, or None if it is right. `label` names it in the message."""


@dataclass(frozen=True)
class Tensor:
    """A target: an NDArray of this dtype, with each entry from `low` to `high`.

    `value` gives the shape, and is shown to the student as expected. Make one with `near`.
    """

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    dtype: str = "float32"

    def allowing(self, where: ArrayLike, low: Any = -LARGEST, high: Any = LARGEST) -> "Tensor":
        """Return a copy with other bounds where `where` is true: by default, any finite number."""
        low, high = np.where(where, low, self.low), np.where(where, high, self.high)
        value = np.where(np.isfinite(self.value), self.value, np.where(low > -LARGEST, low, 0))
        return replace(self, value=value, low=low, high=high)

    def compare(self, got: Any, label: str) -> Difference | None:
        def difference(fault: Fault, problem: str, **more: Any) -> Difference:
            return Difference(fault, f"Your {label} {problem}.", label, got, self.value, **more)

        if not isinstance(got, np.ndarray):
            return difference(Fault.TYPE, f"is {kind_of(got)}; it should be an NDArray")
        shape = self.value.shape
        if got.shape != shape:
            alike = got.squeeze().shape == self.value.squeeze().shape
            slip = alike and not self._outside(got.reshape(shape)).any()
            return difference(
                Fault.SHAPE, f"has shape {got.shape}; it should be {shape}", slip=slip
            )
        if (wrong := self._outside(got)).any():
            problem = f"is wrong in {wrong.sum()} of {wrong.size} entries"
            if wrong.size == 1:
                problem = f"is {got.item():.6g}; it should be {self.value.item():.6g}"
            return difference(Fault.VALUES, problem, wrong=wrong)
        if got.dtype != self.dtype:
            return difference(Fault.DTYPE, f"is {got.dtype}; it should be {self.dtype}", slip=True)
        return None

    def _outside(self, got: np.ndarray) -> np.ndarray:
        return ~((self.low <= got) & (got <= self.high))


def near(
    value: ArrayLike, rtol: float = 1e-4, atol: float | np.ndarray = 1e-5, dtype: str = "float32"
) -> Tensor:
    """Return a target: an NDArray with each entry within `atol + rtol * abs(value)` of `value`."""
    exact = np.asarray(value, dtype=np.float64)
    slack = atol + rtol * np.abs(exact)
    return Tensor(exact, exact - slack, exact + slack, dtype)


def within(rtol: float = 1e-4, atol: float | np.ndarray = 1e-5) -> Callable[[ArrayLike], Tensor]:
    """Return `near` with these tolerances, for the `value=` or `slope=` of `both_ways`.

    For example: `like(nd.exp, "values", "large inputs", {"X": X}, value=within(rtol=1e-3))`.
    """
    return lambda value: near(value, rtol, atol)


@dataclass(frozen=True)
class Number:
    """A target: a Python or NumPy number within `atol` of `value`. With `whole`, an int."""

    value: float
    atol: float = 1e-6
    whole: bool = False

    def compare(self, got: Any, label: str) -> Difference | None:
        slip = False
        if type(got) not in ((int,) if self.whole else (int, float)):
            wanted = "a Python int" if self.whole else "a Python number"
            fault, problem = Fault.TYPE, f"is {kind_of(got)}; it should be {wanted}"
            # The right number, left inside an NDArray or as a float.
            alone = isinstance(got, np.ndarray | float) and np.size(got) == 1
            slip = alone and abs(np.ravel(got).item() - self.value) <= self.atol
        elif not abs(got - self.value) <= self.atol:
            fault, problem = Fault.VALUES, f"is {got:g}; it should be {self.value:g}"
        else:
            return None
        return Difference(fault, f"Your {label} {problem}.", label, got, self.value, slip=slip)


@dataclass(frozen=True)
class Group:
    """A target: a tuple or list, compared item by item so that the first wrong one is named.

    For example: `Group({"dW": near(dW), "db": near(db)})`.
    """

    items: Mapping[str, Target]

    def compare(self, got: Any, label: str) -> Difference | None:
        wanted = f"it should hold {len(self.items)}: {', '.join(self.items)}"
        if not isinstance(got, list):
            message = f"Your {label} is {kind_of(got)}, not a list or tuple; {wanted}."
            return Difference(Fault.TYPE, message, label, got)
        if len(got) != len(self.items):
            message = f"Your {label} holds {len(got)} items; {wanted}."
            return Difference(Fault.LENGTH, message, label, got)
        pairs = zip(self.items.items(), got, strict=True)
        return gravest(target.compare(item, name) for (name, target), item in pairs)


@dataclass(frozen=True)
class Property:
    """A target for a result that has no single right value, such as a random one.

    `flaw(got)` returns a sentence that says what is wrong, or None. `form` is compared first, so
    `flaw` can rely on the types and shapes that it states. The student is shown `description` as
    what was expected.
    """

    description: str
    flaw: Callable[[Any], str | None]
    form: Target | None = None

    def compare(self, got: Any, label: str) -> Difference | None:
        if self.form and (difference := self.form.compare(got, label)):
            return replace(difference, want=self.description, slip=False)
        message = self.flaw(got)
        if not message:
            return None
        return Difference(Fault.PROPERTY, message, label, got, self.description)


@dataclass(frozen=True)
class Described:
    """A target that compares as `form` does, but shows `description` in place of numbers.

    For example: `Described("any 2 by 3 array", finite(2, 3))`.
    """

    description: str
    form: Target

    def compare(self, got: Any, label: str) -> Difference | None:
        difference = self.form.compare(got, label)
        return replace(difference, want=self.description) if difference else None


def finite(*shape: int, dtype: str = "float32") -> Tensor:
    """Return a target: any NDArray of this shape that has no NaN or infinity."""
    zeros, largest = np.broadcast_to(0.0, shape), np.broadcast_to(LARGEST, shape)
    return Tensor(zeros, np.broadcast_to(-LARGEST, shape), largest, dtype)


def kind_of(value: Any) -> str:
    """Return the type of an observed value in words, such as "an NDArray" or "a Python int"."""
    if isinstance(value, Other):
        return value.kind
    names = {np.ndarray: "an NDArray", list: "a list or tuple", type(None): "None"}
    return names.get(type(value), f"a Python {type(value).__name__}")


def close(a: Any, b: Any, rtol: float = 1e-3, atol: float = 1e-5) -> bool:
    """Whether `a` is about `b`, which has the same shape or is one number. Use it in symptoms."""
    if np.asarray(a).dtype == object:  # such as None
        return False
    same_shape = np.ndim(b) == 0 or np.shape(a) == np.shape(b)
    return same_shape and bool(np.allclose(a, b, rtol=rtol, atol=atol))
