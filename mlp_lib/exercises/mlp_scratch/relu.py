"""The student writes `relu(X)`, the activation function.

Values and gradients are compared with those of MXNet's `relu`, which the answer may not use. The
hard cases try extreme values and other shapes.
"""

from collections.abc import Callable, Iterator

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._rows import MASK_AS_INDEX
from . import LESSON


def cases(about: str, X: np.ndarray, head: np.ndarray, part: str = "") -> tuple[Case, Case]:
    """Return a case for the values and one for the gradient. At 0, any slope from 0 to 1 passes."""

    def slope(exact: np.ndarray) -> Tensor:
        return near(exact).allowing(X == 0, np.minimum(head, 0) - 1e-5, np.maximum(head, 0) + 1e-5)

    value = within(1e-5, 0 if part else 1e-4)
    return both_ways(nd.relu, about, {"X": X}, head, part, value, slope)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for shape in [(2, 3), (2, 3), (4, 4), (5, 8)]:
        X = sample(rng, *shape)
        yield like(nd.relu, "values", "a matrix of both signs", {"X": X}, within(1e-5, 1e-4))
    for shape in [(2, 3), (5, 4)]:
        yield cases("a matrix", sample(rng, *shape), sample(rng, *shape))[1]
    signs = np.array([[1, -1, 1], [-1, 1, 1]])
    hard = {
        "exact zeros": sample(rng, 2, 3) * [[0, 1, 1], [1, 0, 1]],
        "large values": abs(sample(rng, 2, 3)) * signs * [[20, 1e3, 1e4], [1e7, 1e9, 1e12]],
        "values up to 1e30": signs * np.array([[1e30, 1e30, 3e19], [1e22, 2.5, 1e25]]),
        "tiny values": abs(sample(rng, 2, 3)) * signs * [[1e-4, 1e-9, 1e-8], [1e-30, 1e-15, 1e-30]],
        "only negative values": -abs(sample(rng, 2, 2)),
        "only huge negative values": -np.array([[7e27, 3e28], [1e25, 1e30]]),
        "only positive values": abs(sample(rng, 2, 2)),
        "a vector": sample(rng, 5),
        "a single value": sample(rng, 1),
        "one row": sample(rng, 1, 4),
        "one column": sample(rng, 4, 1),
        "three dimensions": sample(rng, 2, 3, 2),
        "four dimensions": sample(rng, 2, 1, 3, 2),
        "many rows": sample(rng, 70, 3),
    }
    for about, X in hard.items():
        yield from cases(about, X.astype(np.float32), sample(rng, *X.shape), "hard cases")


def where_wrong(test: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Symptom:
    """Return a symptom: `test(input, output)` is true of every wrong entry."""
    return when(lambda X, got, wrong: test(X[wrong], got[wrong]).all())


def is_floored(X: np.ndarray, got: np.ndarray) -> bool:
    """Whether all negative inputs come out as the same positive number."""
    lifted = got[X < 0]
    return lifted.size > 1 and lifted[0] > 0 and close(lifted, lifted[0], atol=0)


# Every wrong entry equals the largest of the result.
at_the_top = when(lambda got, wrong: close(got[wrong], got.max()))
# The result has too few entries.
shrinks = when(lambda got, want: got.size < want.size)
# Every case whose input is a matrix passed.
matrices_work = when(lambda t: t.passed(lambda case: case.args["X"].ndim == 2))

MISTAKES = [
    MASK_AS_INDEX,
    misses("step-function", gives(lambda X: X > 0)).say(
        "You return 1 for each positive entry: that is the mask, or ReLU's slope. Positive entries "
        "should keep their value."
    ),
    misses("unchanged", gives(lambda X: X, atol=0)).say(
        "Your result is the input, unchanged. Negative entries should become 0."
    ),
    misses("absolute-value", gives(lambda X: abs(X), atol=0)).say(
        "Negative entries come back positive: that is the absolute value. They should become 0."
    ),
    slip("wrong-side", gives(lambda X, want: X - want, atol=0) & ~all_zero).say(
        "You keep the negative entries and zero the positive ones. It should be the reverse."
    ),
    slip("doubled", gives(lambda want: 2 * want, atol=0)).say(
        "Every positive entry comes back twice as large as it should be."
    ),
    mistake("capped", where_wrong(lambda x, y: (y > 0) & (y < x)) & at_the_top).say(
        "Large values are cut off at a ceiling. ReLU has a floor, but no upper limit."
    ),
    partly("leaky", where_wrong(lambda x, y: (x < y) & (y < 0))).say(
        "Negative entries shrink, but they should be exactly 0."
    ),
    partly("floor-above-zero", when(is_floored)).say(
        "Negative entries become a small positive constant. They should be exactly 0."
    ),
    mistake("threshold", where_wrong(lambda x, y: (y == 0) & (x < 1e-2))).say(
        "Small positive values become 0. The threshold is exactly 0, however tiny the value."
    ),
    mistake("overflow", where_wrong(lambda x, y: ~np.isfinite(y) & (abs(x) > 1e18))).say(
        "Huge values overflow along the way. float32 ends at 3e38, so the square of 1e20 is inf."
    ),
    mistake("nan-at-zero", where_wrong(lambda x, y: np.isnan(y) & (x == 0))).say(
        "An input of exactly 0 gives NaN. Look for a division by the input or its size."
    ),
    mistake("changes-positives", on("values") & when(lambda X, wrong: wrong[X > 0].any())).say(
        "Positive entries do not keep their value. Only the negative ones change, each by itself."
    ),
    mistake(
        "nan-gradient-at-zero",
        wrong_gradient & where_wrong(lambda x, y: ~np.isfinite(y) & (x == 0)),
    ).say("The gradient at exactly 0 is not finite. A square root has an infinite slope there."),
    mistake("ignores-head-gradient", wrong_gradient & gives(lambda X: X > 0)).say(
        "Your backward pass gives ReLU's own slope, but ignores the gradient from above."
    ),
    mistake("reduces", wrong_shape & shrinks & ran("max")).say(
        "`max` reduces an array to its largest values, and its second argument is an axis. You "
        "need an operation that compares entry by entry."
    ),
    mistake("matrices-only", crashes & when(lambda X: X.ndim != 2) & matrices_work).say(
        "Your function assumes a matrix. It must work for any number of dimensions."
    ),
]

EXERCISE = Exercise(
    name="relu",
    lesson=LESSON,
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Each entry of the result depends on one entry of X. What happens to -2, to 0, and to 3?",
        "You need no loop and no `if`: NDArray operations act on every entry at once.",
        "A comparison such as `X > 5` gives an array of 0s and 1s. `nd` also has operations that "
        "choose between two values, entry by entry. Either can get you there.",
    ],
    builtins=["relu", "Activation", "LeakyReLU"],
    stand_in=nd.relu,
)
