"""The student writes `standardize(X)`, which gives each row mean 0 and standard deviation 1.

The result is compared with that of MXNet's `LayerNorm`, which the answer may not use. Flat rows,
whose entries are all equal, have a part of their own.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._rows import lost_keepdims
from . import LESSON

NARROW = "rows with a small spread"
FAR = "rows that lie far from 0"


def builtin(X: nd.NDArray) -> nd.NDArray:
    ones = nd.ones(X.shape[1], dtype=X.dtype)
    return nd.LayerNorm(X, ones, nd.zeros_like(ones), eps=1e-12)


def case(part: str, about: str, X: np.ndarray) -> Case:
    """Return a case that expects what the built-in gives for X."""
    # Loose enough for the largest epsilon on the narrowest row that the contract allows.
    return like(builtin, part, about, {"X": X.astype(np.float32)}, within(1e-3, 1e-3))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def rows(count: int, length: int) -> np.ndarray:
        """Return rows whose means and spreads differ, and are far enough from 0 and 1 to matter."""
        spreads = np.resize([2, 5, 3], (count, 1))
        means = np.resize([4, -9, 1], (count, 1))
        return np.round(evaluate(builtin, sample(rng, count, length)) * spreads + means, 1)

    for shape in [(2, 4), (2, 3), (5, 8)]:
        yield case("values", "ordinary rows", rows(*shape))
    others = {
        "as many rows as columns": rows(3, 3),
        "one row": rows(1, 5),
        "two columns": rows(3, 2),
        "many rows": rows(70, 4),
        "long rows": rows(2, 784),
        NARROW: rows(2, 4) / 16,
        FAR: rows(3, 4) / 4.1 + 500,
        "rows with a large spread": rows(2, 4) * 1000,
    }
    for about, X in others.items():
        yield case("any size", about, X)
    # Small whole numbers, four to a row: the mean is exact however it is worked out.
    level = int(rng.integers(2, 9))
    flat = {
        "a flat row beside an ordinary one": np.vstack([np.full(4, level), rows(1, 4)]),
        "only flat rows": np.outer([0, -level], np.ones(4)),
        "one column": np.array([[level], [0], [-1]]),
    }
    for about, X in flat.items():
        yield case("flat rows", about, X)


def scaled_by(factor: Callable[[np.ndarray], Any]) -> Symptom:
    """Return a symptom: in an ordinary case, the result is the right one times `factor(X)`."""
    return on("values") & gives(lambda X, want: want * factor(X), atol=1e-3)


def is_standard(axis: int | None) -> Symptom:
    """Return a symptom: the result has mean 0 and standard deviation 1 along this axis."""
    return when(lambda got: close(got.mean(axis), 0, atol=1e-3) and close(got.std(axis), 1))


# Each row is right but for a positive factor.
only_scaled = when(lambda got, want: close(got / got.std(axis=1)[:, None], want, atol=1e-3))
# Each row is right but for an added constant.
only_shifted = when(lambda got, want: close(np.diff(got), np.diff(want), atol=1e-3))

MISTAKES = [
    mistake("cancellation", on(FAR) & passes("values")).say(
        "Rows near 0 are right, but not rows far from it. float32 keeps about 7 digits, so a "
        "difference of two large numbers, such as squares, is mostly rounding."
    ),
    slip("columns", on("values") & is_standard(axis=0)).say(
        "You standardize each column; it should be each row. Work along axis 1."
    ),
    partly("whole-batch", is_standard(axis=None) & ~is_standard(axis=1)).say(
        "The array as a whole has mean 0 and standard deviation 1, but its rows do not. Each row "
        "needs a mean and a variance of its own."
    ),
    slip("reversed", scaled_by(lambda X: -1)).say(
        "Every sign is flipped. An entry above its row's mean should come out positive."
    ),
    partly("only-centred", scaled_by(lambda X: X.std(axis=1)[:, None])).say(
        "Your rows have mean 0, but are as spread out as before. They need scaling too."
    ),
    slip("divides-by-variance", scaled_by(lambda X: 1 / X.std(axis=1)[:, None])).say(
        "You divide by the variance. The standard deviation is its square root."
    ),
    slip("n-minus-one", scaled_by(lambda X: np.sqrt(1 - 1 / X.shape[1]))).say(
        "Your variance divides by n - 1, as a statistician's estimate does. This one divides by n."
    ),
    slip("sum-of-squares", scaled_by(lambda X: 1 / np.sqrt(X.shape[1]))).say(
        "The squares in each of your rows add up to 1; they should average 1. The variance is a "
        "mean, not a sum."
    ),
    partly("not-centred", on("values") & only_shifted).say(
        "Your rows have the right spread, but their means are not 0."
    ),
    mistake("large-epsilon", on(NARROW) & only_scaled & when(lambda got: got.std() < 1)).say(
        "Rows with a small spread come out too small. An epsilon or floor above 1e-5 does that."
    ),
    partly("wrong-spread", only_scaled).say(
        "Your rows have mean 0, but their standard deviation is not 1. Compare what you divide by "
        "with the formula, one step at a time."
    ),
    mistake(
        "zero-over-zero", on("flat rows") & when(lambda got, wrong: np.isnan(got[wrong]).all())
    ).say(
        "A row of equal entries gives NaN. Its variance is 0, and 0 / 0 is not a number: keep the "
        "divisor away from 0."
    ),
    slip("no-keepdims", crashes & when(lost_keepdims)).say(
        "One number for each row has shape (rows,), which does not broadcast against (rows, "
        "columns). Keep it as a column: see `keepdims`."
    ),
    mistake(
        "not-standard",
        on("values") & ~not_finite & when(lambda got: not close(got.mean(axis=1), 0, atol=1e-2)),
    ).say(
        "Your rows do not have mean 0, and their spread is not right either. First take each row's "
        "own mean from it, and then divide by that row's standard deviation."
    ),
]

EXERCISE = Exercise(
    name="standardize",
    lesson=LESSON,
    parts={"values": 3, "any size": 1, "flat rows": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Start by giving each row a mean of 0. What shape must the means have, to stretch across "
        "the rows of X?",
        "The variance is a mean too. Of what? Try each step on a 2 × 3 array, and print its shape.",
        "Work the row [5, 5, 5] through by hand. Where does it go wrong, and what tiny change "
        "there would leave other rows all but untouched?",
    ],
    builtins=["LayerNorm", "InstanceNorm", "GroupNorm", "BatchNorm"],
    stand_in=builtin,
)
