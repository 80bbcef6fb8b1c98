"""Words for what a failing case looks like. They join with `&`, `|` and `~`.

A formula here asks for what it needs by the names of its parameters: see `Trial.ask`.
A symptom is about wrong values, unless one of its words names another fault.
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


@dataclass(frozen=True)
class Symptom:
    test: Callable[[Trial], Any]
    faults: frozenset[Fault] = frozenset()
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
        return Symptom(
            lambda t: self(t) or other(t),
            self.faults | other.faults,
            self.formulas + other.formulas,
        )

    def __invert__(self) -> "Symptom":
        return Symptom(lambda t: not self(t), formulas=self.formulas)


def _fails(fault: Fault) -> Symptom:
    return Symptom(lambda _: True, frozenset([fault]))


crashes = _fails(Fault.ERROR)
wrong_type = _fails(Fault.TYPE)
wrong_length = _fails(Fault.LENGTH)
wrong_shape = _fails(Fault.SHAPE)
wrong_dtype = _fails(Fault.DTYPE)
wrong_values = _fails(Fault.VALUES)
wrong_gradient = _fails(Fault.GRADIENT)
flawed = _fails(Fault.PROPERTY)
side_effect = _fails(Fault.SIDE_EFFECT)
wrong_array = wrong_shape | wrong_values


def when(formula: Formula) -> Symptom:
    return Symptom(lambda t: t.ask(formula), formulas=(formula,))


def on(*names: str) -> Symptom:
    """The case belongs to one of these parts, or has one of these descriptions."""
    return Symptom(lambda t: t.case.part in names or t.case.about in names)


def at(*labels: str) -> Symptom:
    """What is wrong is one of these: "result", an item of a Group, or an argument."""
    return Symptom(lambda t: t.label in labels)


def gives(*formulas: Formula, **tolerance: float) -> Symptom:
    """The wrong value is what one of these works out."""
    return Symptom(
        lambda t: any(close(t.got, t.ask(f), **tolerance) for f in formulas), formulas=formulas
    )


def holds(*formulas: Formula, **tolerance: float) -> Symptom:
    """As `gives`, in whatever shape."""

    def flat(values: Any) -> Any:
        return np.ravel(values) if np.ndim(values) else values

    return Symptom(
        lambda t: any(close(flat(t.got), flat(t.ask(f)), **tolerance) for f in formulas),
        formulas=formulas,
    )


def times(factor: float | Formula, rtol: float = 1e-3) -> Symptom:
    """The wrong value is the right one times this."""
    return Symptom(
        lambda t: close(t.got / (t.ask(factor) if callable(factor) else factor), t.want, rtol)
    )


def always(*formulas: Formula) -> Symptom:
    """As `gives`, in every case of the part: one number can match by chance."""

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
    return crashes & Symptom(lambda t: t.raised(pattern))


def ran(operator: str) -> Symptom:
    return Symptom(lambda t: operator in t.seen.operators)


def lacks(pattern: str) -> Symptom:
    """No operator with such a name ran, and nothing went through NumPy, where none is seen."""
    return Symptom(lambda t: not re.search(f"{pattern}|asnumpy", " ".join(t.seen.operators)))


def passes(*names: str) -> Symptom:
    """All cases of these parts, or with these descriptions, were right."""
    return Symptom(lambda t: t.passed(lambda case: case.part in names or case.about in names))


def writes(*patterns: str) -> Symptom:
    """The answer's text has one of these, in which a capital stands for anything: "A += B"."""
    return Symptom(lambda t: any(True for _ in t.code.find(*patterns)))


def ignores(argument: str) -> Symptom:
    """The answer's text never reads this argument, whatever it calls it."""
    return Symptom(lambda t: t.code.never_reads(list(t.args).index(argument)))


reshaped = wrong_shape & holds(lambda want: want)
transposed = gives(lambda want: want.T)
has_nan = when(lambda got: np.isnan(got).any())
not_finite = when(lambda got: not np.isfinite(got).all())
all_zero = when(lambda got: not np.any(got))
unchanged = when(lambda t: not t.seen.changed)
is_numpy = when(lambda got: isinstance(got, Other) and got.kind == "a NumPy array")
