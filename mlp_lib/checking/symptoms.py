"""Symptoms: tests of what a failed case looks like, by which a mistake is recognised.

They join with `&`, `|` and `~`, as in `on("values") & times(-1)`. A symptom is about wrong values,
unless it includes one that names another fault, such as `wrong_shape` or `crashes`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .calls import Other
from .targets import Difference, Fault, close
from .trial import Trial

Formula = Callable[..., Any]
"""A function that asks for what it needs by the names of its parameters.

Those can be the case's arguments, `got`, `want`, `wrong`, `result`, `head`, or `t` for the whole
Trial: for example, `lambda X, want: want - X`.
"""


@dataclass(frozen=True)
class Symptom:
    """A test of a failed case, which is true if the failure looks like a certain mistake.

    Make one with `when`, `gives`, `raises` and the like, and join them with `&`, `|` and `~`.
    """

    test: Callable[[Trial], Any]
    faults: frozenset[Fault] = frozenset()  # the kinds of failure that it applies to, if it says
    formulas: tuple[Formula, ...] = ()  # so that a misspelt parameter can be found beforehand

    def __call__(self, trial: Trial) -> bool:
        applies = not self.faults or trial.difference.fault in self.faults
        return applies and bool(self.test(trial))

    def __and__(self, other: "Symptom") -> "Symptom":
        return Symptom(
            lambda t: self(t) and other(t),
            self.faults or other.faults,
            self.formulas + other.formulas,
        )

    def __or__(self, other: "Symptom") -> "Symptom":
        faults = self.faults | other.faults
        if faults and not (self.faults and other.faults):  # one side is about wrong values
            faults |= {Fault.VALUES}
        return Symptom(lambda t: self(t) or other(t), faults, self.formulas + other.formulas)

    def __invert__(self) -> "Symptom":
        return Symptom(lambda t: not self(t), formulas=self.formulas)


def _fails(fault: Fault) -> Symptom:
    return Symptom(lambda _: True, frozenset([fault]))


crashes = _fails(Fault.ERROR)
"""Symptom: the call, or its backward pass, raised an error."""
wrong_type = _fails(Fault.TYPE)
"""Symptom: a value is of the wrong type, such as None in place of an NDArray."""
wrong_length = _fails(Fault.LENGTH)
"""Symptom: a tuple or list has the wrong number of items."""
wrong_shape = _fails(Fault.SHAPE)
"""Symptom: an array has the wrong shape."""
wrong_dtype = _fails(Fault.DTYPE)
"""Symptom: an array has the right values, but the wrong dtype."""
wrong_values = _fails(Fault.VALUES)
"""Symptom: a value has the right type and shape, but the wrong numbers."""
wrong_gradient = _fails(Fault.GRADIENT)
"""Symptom: the gradient of the first argument is wrong."""
flawed = _fails(Fault.PROPERTY)
"""Symptom: the `flaw` function of a Property or of the Case found something wrong."""
side_effect = _fails(Fault.SIDE_EFFECT)
"""Symptom: the call changed an argument that it should not, or detached a Parameter."""
wrong_array = wrong_shape | wrong_values
"""Symptom: an array has the wrong shape or the wrong numbers."""


def when(formula: Formula) -> Symptom:
    """Return a symptom: the formula is true, as in `when(lambda got: (got < 0).any())`."""
    return Symptom(lambda t: t.ask(formula), formulas=(formula,))


def on(*names: str) -> Symptom:
    """Return a symptom: the case is in one of these parts, or has one of these descriptions."""
    return Symptom(lambda t: t.case.part in names or t.case.about in names)


def at(*labels: str) -> Symptom:
    """Return a symptom: the wrong value is one of these: "result", a Group's item, an argument."""
    return Symptom(lambda t: t.label in labels)


def gives(*formulas: Formula, **tolerance: float) -> Symptom:
    """Return a symptom: the wrong value is about what one of these formulas works out.

    For example: `gives(lambda X: abs(X))`. `rtol=` and `atol=` are passed on to `close`.
    """
    return Symptom(
        lambda t: any(close(t.got, t.ask(f), **tolerance) for f in formulas), formulas=formulas
    )


def holds(*formulas: Formula, **tolerance: float) -> Symptom:
    """Return a symptom like `gives`, which compares the entries in order and ignores the shape."""

    def flat(values: Any) -> Any:
        return np.ravel(values) if np.ndim(values) else values

    return Symptom(
        lambda t: any(close(flat(t.got), flat(t.ask(f)), **tolerance) for f in formulas),
        formulas=formulas,
    )


def times(factor: float | Formula, rtol: float = 1e-3) -> Symptom:
    """Return a symptom: the wrong value is the right one times `factor`, a number or a formula."""
    formula = factor if callable(factor) else lambda: factor
    return Symptom(lambda t: close(t.got / t.ask(formula), t.want, rtol), formulas=(formula,))


def always(*formulas: Formula) -> Symptom:
    """Return a symptom like `gives`, for a formula that matches in every case of the part.

    Use it where the result is a single number, which could match in one case by chance.
    """

    def each_case(t: Trial) -> list[Trial]:
        return [
            replace(t, case=o.case, seen=o.seen, difference=whole(o.seen.result, o.case.returns))
            for o in t.outcomes
            if o.case.part == t.case.part
        ]

    def whole(result: Any, target: Any) -> Difference:
        return Difference(Fault.VALUES, "", "result", result, target.value)

    return Symptom(
        lambda t: any(all(map(gives(f), each_case(t))) for f in formulas), formulas=formulas
    )


def raises(pattern: str) -> Symptom:
    """Return a symptom: the call raised an error that matches this regular expression.

    The text that is searched starts with the error's type: `raises("^IndexError")`.
    """
    return crashes & Symptom(lambda t: t.raised(pattern))


def ran(operator: str) -> Symptom:
    """Return a symptom: the call ran MXNet's operator of this name, as in `ran("max")`."""
    return Symptom(lambda t: operator in t.seen.operators)


def lacks(pattern: str) -> Symptom:
    """Return a symptom: the call ran no operator whose name matches this regular expression.

    It is false of an answer that went through NumPy, whose operations cannot be seen.
    """
    return Symptom(lambda t: not re.search(f"{pattern}|asnumpy", " ".join(t.seen.operators)))


def passes(*names: str) -> Symptom:
    """Return a symptom: all the cases of these parts, or with these descriptions, passed."""
    return Symptom(lambda t: t.passed(lambda case: case.part in names or case.about in names))


def writes(*patterns: str) -> Symptom:
    """Return a symptom: the answer's text has one of these pieces of Python.

    A single capital stands for any expression, as in `writes("A += B")`.
    """
    return Symptom(lambda t: any(True for _ in t.code.find(*patterns)))


def ignores(argument: str) -> Symptom:
    """Return a symptom: the answer's text never reads the case's argument of this name.

    The argument is found by its position, so the student may have renamed it.
    """
    return Symptom(lambda t: t.code.never_reads(list(t.args).index(argument)))


reshaped = wrong_shape & holds(lambda want: want)
"""Symptom: an array has the right entries in the right order, but the wrong shape."""
transposed = gives(lambda want: want.T)
"""Symptom: the wrong array is the transpose of the right one.

Join it with `wrong_shape` or `wrong_array` unless the array is square.
"""
has_nan = when(lambda got: np.isnan(got).any())
"""Symptom: the wrong value has a NaN in it."""
not_finite = when(lambda got: not np.isfinite(got).all())
"""Symptom: the wrong value has a NaN or an infinity in it."""
all_zero = when(lambda got: not np.any(got))
"""Symptom: every entry of the wrong value is 0."""
unchanged = when(lambda t: not t.seen.changed)
"""Symptom: the call changed none of its arguments."""
is_numpy = when(lambda got: isinstance(got, Other) and got.kind == "a NumPy array")
"""Symptom: the wrong value is a NumPy array. Join it with `wrong_type`."""
