"""What a value should be, and how one falls short."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .calls import Other

LARGEST = float(np.finfo(np.float32).max)


class Fault(Enum):
    ERROR = auto()  # the call, or its backward pass, raised
    TYPE = auto()
    LENGTH = auto()  # of a tuple or list
    SHAPE = auto()
    DTYPE = auto()
    VALUES = auto()
    PROPERTY = auto()
    GRADIENT = auto()
    SIDE_EFFECT = auto()
    EXIT = auto()  # the process did not survive the call


@dataclass(frozen=True)
class Difference:
    fault: Fault
    message: str
    label: str = ""
    got: Any = None
    want: Any = None
    wrong: np.ndarray | None = None  # which entries
    slip: bool = False  # the right numbers in the wrong form, which is a near miss


def gravest(differences: Iterable[Difference | None]) -> Difference | None:
    """The first difference that is more than a slip, or else the first slip."""
    return min(filter(None, differences), key=lambda difference: difference.slip, default=None)


class Target(Protocol):
    def compare(self, got: Any, label: str) -> Difference | None: ...


@dataclass(frozen=True)
class Tensor:
    """An NDArray with each entry from `low` to `high`. `value` is what the student is shown."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    dtype: str = "float32"

    def allowing(self, where: ArrayLike, low: Any = -LARGEST, high: Any = LARGEST) -> "Tensor":
        """With other bounds at some entries; by default, any finite number."""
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
    exact = np.asarray(value, dtype=np.float64)
    slack = atol + rtol * np.abs(exact)
    return Tensor(exact, exact - slack, exact + slack, dtype)


def within(rtol: float = 1e-4, atol: float | np.ndarray = 1e-5) -> Callable[[ArrayLike], Tensor]:
    """`near`, for a value that is yet to be worked out."""
    return lambda value: near(value, rtol, atol)


@dataclass(frozen=True)
class Number:
    """A Python or NumPy number. With `whole`, an int."""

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
    """A tuple or list, compared item by item so that the first wrong one is named."""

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
    """For a result with no single right value. `flaw` says what is wrong with one, or None.

    `form` is compared first, so `flaw` can rely on the types and shapes that it states.
    """

    description: str
    flaw: Callable[[Any], str | None]
    form: Target | None = None

    def compare(self, got: Any, label: str) -> Difference | None:
        if self.form and (difference := self.form.compare(got, label)):
            return replace(difference, want=self.description, slip=False)
        message = self.flaw(got)
        return (
            Difference(Fault.PROPERTY, message, label, got, self.description) if message else None
        )


@dataclass(frozen=True)
class Described:
    """A target that is shown in words, because no numbers are the expected ones."""

    description: str
    form: Target

    def compare(self, got: Any, label: str) -> Difference | None:
        difference = self.form.compare(got, label)
        return difference and replace(difference, want=self.description)


def finite(*shape: int, dtype: str = "float32") -> Tensor:
    """Any NDArray of this shape that has no NaN or infinity."""
    zeros, largest = np.broadcast_to(0.0, shape), np.broadcast_to(LARGEST, shape)
    return Tensor(zeros, np.broadcast_to(-LARGEST, shape), largest, dtype)


def kind_of(value: Any) -> str:
    if isinstance(value, Other):
        return value.kind
    names = {np.ndarray: "an NDArray", list: "a list or tuple", type(None): "None"}
    return names.get(type(value), f"a Python {type(value).__name__}")


def close(a: Any, b: Any, rtol: float = 1e-3, atol: float = 1e-5) -> bool:
    """For symptoms: whether `a` is about `b`, which may be a single number."""
    if np.asarray(a).dtype == object:  # such as None
        return False
    same_shape = np.ndim(b) == 0 or np.shape(a) == np.shape(b)
    return same_shape and bool(np.allclose(a, b, rtol=rtol, atol=atol))
