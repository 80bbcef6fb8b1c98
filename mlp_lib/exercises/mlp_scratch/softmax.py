"""The student writes `softmax(y_linear)`, which turns each row of logits into probabilities.

Values and gradients are compared with those of MXNet's `softmax`, which the answer may not use. The
hard cases try extreme logits and other shapes.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._rows import EXP_RANGE, NO_KEEPDIMS
from . import LESSON


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def cases(about: str, logits: np.ndarray, part: str = "") -> tuple[Case, Case]:
        atol = 1e-3 if abs(logits).max() > 30 or not part else 1e-5
        args = {"y_linear": logits.astype(np.float32)}
        return both_ways(
            nd.softmax, about, args, rng, part, within(atol=atol), within(atol=5 * atol)
        )

    def shifted(*offsets: float) -> np.ndarray:
        """Return a row of three logits near each offset."""
        return sample(rng, len(offsets), 3, scale=1.5) + np.array(offsets)[:, None]

    for shape in [(2, 3), (2, 3), (4, 4), (5, 10)]:
        yield from cases("ordinary logits", sample(rng, *shape, scale=1.5))
    hard = {
        "large logits": shifted(200, 200),
        "very negative logits": shifted(-200, -200),
        "rows of very different sizes": shifted(0, 200),
        "a wide gap within each row": sample(rng, 2, 3) + [[-300, 300, 300], [300, -300, 0]],
        "logits near ±10,000": shifted(9990, -9990, 0),
        "the whole range in one row": np.array([[-1e4, 0, 1e4], [1e4, 9999, -1e4]]),
        "equal logits": np.array([[0, 0, 0], [7, 7, 7], [2, 2, -1]]),
        "moderate logits": sample(rng, 3, 4, scale=12),
        "moderately negative logits": shifted(-18, -25),
        "one row": sample(rng, 1, 4),
        "one class": sample(rng, 3, 1),
        "one row and one class": sample(rng, 1, 1),
        "many rows": sample(rng, 70, 2),
        "many classes": sample(rng, 2, 120),
    }
    for about, logits in hard.items():
        yield from cases(about, logits, "hard cases")


def low_rows_vanish(y_linear: np.ndarray, wrong: np.ndarray) -> bool:
    """Whether the wrong rows are just those that lie far below the batch's largest logit."""
    tops = y_linear.max(axis=1)
    return np.array_equal(wrong.any(axis=1), tops < tops.max() - EXP_RANGE)


def overflows(y_linear: np.ndarray, got: np.ndarray) -> bool:
    """Whether all the logits are very large, and every row of the result holds NaN."""
    return bool(np.isnan(got).any(axis=1).all() and y_linear.min() > EXP_RANGE)


def underflows(y_linear: np.ndarray, got: np.ndarray) -> bool:
    """Whether all the logits are very negative, and the result holds only 0 and NaN."""
    return y_linear.max() < -EXP_RANGE and not np.nan_to_num(got).any()


def has_temperature(y_linear: np.ndarray, got: np.ndarray) -> bool:
    """Whether the result is the softmax of the logits times some positive constant."""
    factors = np.diff(np.log(got)) / np.diff(y_linear)
    return factors[0, 0] > 0.01 and close(factors, factors[0, 0])


def sum_is_constant(t: Trial, y_linear: np.ndarray) -> bool:
    """Whether the gradient is as if autograd took each row's sum for a constant.

    Each row's largest logit is not compared, since an answer may use it a second time.
    """
    others = y_linear < y_linear.max(axis=1, keepdims=True)
    return close(t.got[others], (t.head * t.result)[others])


def sums_to_one(axis: int | None) -> Symptom:
    """Return a symptom: the result sums to 1 along this axis, or with None as a whole."""
    return when(lambda got: close(got.sum(axis), 1) and (axis == 1 or len(got) > 1))


def logits_are(test: Callable[[np.ndarray], Any]) -> Symptom:
    """Return a symptom: `test` is true of the case's logits."""
    return when(lambda y_linear: test(y_linear))


# Each row is right but for a factor.
in_proportion = when(lambda got, want: close(got / got.sum(axis=1)[:, None], want))
# Every row with a wrong entry is all NaN.
bad_rows_are_nan = when(lambda got, wrong: np.isnan(got[wrong.any(axis=1)]).all())
# Every row with a wrong entry is all 0.
bad_rows_are_zero = when(lambda got, wrong: close(got[wrong.any(axis=1)], 0))
# Every row with a wrong entry has logits further apart than float32's exp can span.
bad_rows_are_wide = when(lambda y_linear, wrong: np.ptp(y_linear[wrong.any(axis=1)], 1).min() > 88)
# The rows are far from each other, though the logits within each are close.
rows_lie_apart = logits_are(lambda x: np.ptp(x.max(axis=1)) > EXP_RANGE > np.ptp(x, 1).max())
# Every class gets the same probability.
all_ties = gives(lambda want: 1 / want.shape[1])
# The values are right wherever there are 10 classes, as in MNIST.
ten_classes_work = when(
    lambda t: t.passed(lambda c: c.args["y_linear"].shape[1] == 10 and c.head is None)
)

MISTAKES = [
    slip("columns", sums_to_one(axis=0)).say(
        "Your columns sum to 1; each row should. A row is one example, so work along axis 1."
    ),
    slip("whole-batch-sum", on("values") & sums_to_one(axis=None) & in_proportion).say(
        "Your whole batch sums to 1; each row should."
    ),
    partly("log-probabilities", when(lambda got, want: close(np.exp(got), want))).say(
        "These are the logs of the probabilities, not the probabilities themselves."
    ),
    slip("reversed", gives(lambda y_linear: evaluate(nd.softmax, -y_linear))).say(
        "The smallest logit gets the largest probability. A sign or a subtraction is reversed."
    ),
    misses("sigmoid", gives(lambda y_linear: evaluate(nd.sigmoid, y_linear))).say(
        "This is the sigmoid, which treats each entry alone. In softmax a row shares a total of 1."
    ),
    misses("no-exponential", on("values") & lacks("exp|pow") & ~not_finite).say(
        "Your code never takes the exponential of a logit, which is what softmax is made from."
    ),
    partly("not-normalised", on("values") & in_proportion).say(
        "Within each row the proportions are right, but the rows do not sum to 1. Each "
        "exponential has to be divided by the sum of those same exponentials in its row."
    ),
    partly("scaled-logits", sums_to_one(axis=1) & when(has_temperature)).say(
        "Your rows sum to 1, but are too flat or too sharp, as if the logits were multiplied by a "
        "constant or the base were not e."
    ),
    mistake("not-exponentials", on("values") & sums_to_one(axis=1)).say(
        "Your rows sum to 1, but their entries are not in proportion to the exponentials of the "
        "logits."
    ),
    mistake("overflow", when(overflows)).say(
        "Large logits give NaN: exp overflows to inf above 88, and inf / inf is NaN. Adding a "
        "constant to a row does not change its softmax, so use one that keeps exp small."
    ),
    mistake("global-max", when(low_rows_vanish) & bad_rows_are_nan).say(
        "Rows far below the batch's largest logit become 0 / 0. You shift the whole batch by one "
        "maximum; each row needs its own."
    ),
    mistake("global-max-hidden", when(low_rows_vanish) & bad_rows_are_zero).say(
        "Rows far below the batch's largest logit sum to 0. You shift the whole batch by one "
        "maximum, and an epsilon only hides the NaN; each row needs its own."
    ),
    mistake("shared-shift", has_nan & rows_lie_apart).say(
        "Rows of very different sizes give NaN, though each would be fine alone. They share one "
        "shift; each row needs its own."
    ),
    mistake("underflow", when(underflows)).say(
        "A row of very negative logits underflows: every exp is 0. The shift has to lift such a "
        "row, just as it lowers a large one."
    ),
    mistake("shift-is-not-the-max", has_nan & bad_rows_are_wide).say(
        "A wide gap within a row gives NaN: after your shift, some logit is still large enough to "
        "overflow. Which shift leaves none above 0?"
    ),
    mistake("clipped-logits", logits_are(lambda x: abs(x).min() > EXP_RANGE) & all_ties).say(
        "Extreme logits come out as ties. Clipping or squashing them stops the overflow, but loses "
        "the differences between them, which are all that softmax depends on."
    ),
    NO_KEEPDIMS,
    partly("fixed-class-count", crashes & on("values") & ten_classes_work).say(
        "Your function works for 10 classes, but not for this shape. Read the sizes off the input."
    ),
    mistake("constant-denominator", wrong_gradient & on("gradient") & when(sum_is_constant)).say(
        "The values are right, but autograd treats the row's sum as a constant, as it does with "
        "anything that has been through NumPy, asscalar or detach."
    ),
    mistake(
        "nan-gradient", wrong_gradient & has_nan & logits_are(lambda x: abs(x).max() > EXP_RANGE)
    ).say(
        "The values are right, but the gradient is NaN for extreme logits. A step in between "
        "overflows to inf, or takes log(0), and the backward pass has to go through it."
    ),
]

EXERCISE = Exercise(
    name="softmax",
    lesson=LESSON,
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Each row is one example. Get the formula right for small logits first, row by row.",
        "A reduction drops its axis unless you pass `keepdims=True`. Print the shapes as you go.",
        "exp(100) is inf in float32. Subtracting one number from a whole row changes nothing in "
        "its softmax. Which number leaves no exponent above 0, and at least one equal to 0?",
    ],
    builtins=["softmax", "log_softmax", "softmin", "SoftmaxActivation", "SoftmaxOutput"],
    stand_in=nd.softmax,
)
