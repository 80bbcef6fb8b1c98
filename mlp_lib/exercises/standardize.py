from collections.abc import Callable, Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close, near
from ..checking.oracle import evaluate, sample
from .softmax import lost_keepdims

NARROW = "rows with a small spread"
FAR = "rows that lie far from 0"


def builtin(X: nd.NDArray) -> nd.NDArray:
    ones = nd.ones(X.shape[1], dtype=X.dtype)
    return nd.LayerNorm(X, ones, nd.zeros_like(ones), eps=1e-12)


def case(part: str, about: str, X: np.ndarray) -> Case:
    X = X.astype(np.float32)
    # Loose enough for the largest epsilon on the narrowest row that the contract allows.
    return Case(part, about, {"X": X}, near(evaluate(builtin, X), rtol=1e-3, atol=1e-3))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def rows(count: int, length: int) -> np.ndarray:
        """Each with a mean and a spread of its own, far enough from 0 and 1 to matter."""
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


def spreads(t: Trial) -> np.ndarray:
    return t.args["X"].std(axis=1, keepdims=True)


def scaled_by(factor: Callable[[Trial], np.ndarray | float]) -> Callable[[Trial], bool]:
    return lambda t: t.case.part == "values" and close(t.got, t.want * factor(t), atol=1e-3)


def right_but_for_scale(t: Trial) -> bool:
    return close(t.got / t.got.std(axis=1, keepdims=True), t.want, atol=1e-3)


def is_standard(values: np.ndarray, axis: int | None) -> bool:
    return close(values.mean(axis), 0, atol=1e-3) and close(values.std(axis), 1)


MISTAKES = [
    Mistake(
        "cancellation",
        Fault.VALUES,
        lambda t: t.case.about == FAR,
        "Rows near 0 are right, but not rows far from it. float32 keeps about 7 digits, so the "
        "difference of two large squares is mostly rounding. Subtract the mean before you square.",
    ),
    Mistake(
        "columns",
        Fault.VALUES,
        lambda t: t.case.part == "values" and is_standard(t.got, axis=0),
        "You standardize each column; it should be each row. Work along axis 1.",
    ),
    Mistake(
        "whole-batch",
        Fault.VALUES,
        lambda t: is_standard(t.got, axis=None) and not is_standard(t.got, axis=1),
        "The array as a whole has mean 0 and standard deviation 1, but its rows do not. A "
        "reduction with no axis takes in every entry.",
    ),
    Mistake(
        "reversed",
        Fault.VALUES,
        scaled_by(lambda t: -1),
        "Every sign is flipped. An entry above its row's mean should come out positive.",
    ),
    Mistake(
        "only-centred",
        Fault.VALUES,
        scaled_by(spreads),
        "Your rows have mean 0, but are as spread out as before. They need scaling too.",
    ),
    Mistake(
        "divides-by-variance",
        Fault.VALUES,
        scaled_by(lambda t: 1 / spreads(t)),
        "You divide by the variance. The standard deviation is its square root.",
    ),
    Mistake(
        "n-minus-one",
        Fault.VALUES,
        scaled_by(lambda t: np.sqrt(1 - 1 / t.want.shape[1])),
        "Your variance divides by n - 1, as a statistician's estimate does. This one divides by n.",
    ),
    Mistake(
        "sum-of-squares",
        Fault.VALUES,
        scaled_by(lambda t: 1 / np.sqrt(t.want.shape[1])),
        "The squares in each of your rows add up to 1; they should average 1. The variance is a "
        "mean, not a sum.",
    ),
    Mistake(
        "not-centred",
        Fault.VALUES,
        lambda t: t.case.part == "values" and close(np.diff(t.got), np.diff(t.want), atol=1e-3),
        "Your rows have the right spread, but their means are not 0. Look at what you subtract, "
        "and at your brackets.",
    ),
    Mistake(
        "large-epsilon",
        Fault.VALUES,
        lambda t: t.case.about == NARROW and right_but_for_scale(t) and t.got.std() < 1,
        "Rows with a small spread come out too small. An epsilon or floor above 1e-5 does that.",
    ),
    Mistake(
        "wrong-spread",
        Fault.VALUES,
        right_but_for_scale,
        "Your rows have mean 0, but their standard deviation is not 1. Compare what you divide "
        "by with the formula, one step at a time.",
    ),
    Mistake(
        "zero-over-zero",
        Fault.VALUES,
        lambda t: t.case.part == "flat rows" and np.isnan(t.got[t.wrong]).all(),
        "A row of equal entries gives NaN. Its variance is 0, and 0 / 0 is not a number: keep "
        "the divisor away from 0.",
    ),
    Mistake(
        "no-keepdims",
        Fault.ERROR,
        lost_keepdims,
        "One number for each row has shape (rows,), which does not broadcast against "
        "(rows, columns). Keep it as a column: see `keepdims`.",
    ),
    Mistake(
        "no-std",
        Fault.ERROR,
        lambda t: t.raised("('NDArray' object|'mxnet.ndarray') has no attribute '(std|var)'"),
        "`nd` has no `std` or `var`. Build the variance from the formula in the lesson.",
    ),
]

EXERCISE = Exercise(
    name="standardize",
    lesson="01-arrays-and-gradients",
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
