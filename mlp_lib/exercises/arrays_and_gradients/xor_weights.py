"""The student writes `xor_weights()`, which returns hand-picked weights that compute XOR.

Many weights will do, so the module runs the network on the four corners of the unit square and
judges its scores. The parts ask for ever more: the classes apart, the right signs, and a margin.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._layers import dense
from . import LESSON

Params = Sequence[np.ndarray]

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
# The sign that each corner's score should have.
SIGNS = np.array([-1, 1, 1, -1])
SHAPES = {"W1": (2, 2), "b1": (2,), "W2": (2, 1), "b2": (1,)}
FORM = Group({name: finite(*shape) for name, shape in SHAPES.items()})
GOAL = "weights that score at least 1 on (0, 1) and (1, 0), and at most -1 on (0, 0) and (1, 1)"


class RoughForm:
    """A target like FORM that forgives a small mistake of shape or dtype.

    Such a mistake then costs only the last part.
    """

    def compare(self, got: Any, label: str) -> Difference | None:
        difference = FORM.compare(got, label)
        return None if difference and difference.slip else difference


def layer(X: nd.NDArray, weight: nd.NDArray, bias: nd.NDArray) -> nd.NDArray:
    """Apply a layer of two inputs, even if its arrays have an axis too many or too few."""
    return dense(X, weight.reshape((2, -1)), bias.reshape(-1))


def before_relu(params: Params) -> np.ndarray:
    """Return the hidden units' sums, with a row for each corner."""
    return evaluate(layer, CORNERS, *params[:2])


def scores(params: Params) -> np.ndarray:
    """Return the network's score at each corner."""
    return evaluate(layer, evaluate(nd.relu, before_relu(params)), *params[2:]).ravel()


def in_order(values: np.ndarray) -> bool:
    """Whether both corners of class 1 are above both of class 0, by more than rounding."""
    return values[SIGNS > 0].min() - values[SIGNS < 0].max() > 1e-9 * abs(values).max()


def separated(values: np.ndarray) -> bool:
    """Whether some threshold divides the two classes, whichever of them is on top."""
    return in_order(values) or in_order(-values)


def classified(values: np.ndarray) -> bool:
    """Whether the corners of class 1, and only those, score above 0."""
    return np.array_equal(values > 0, SIGNS > 0)


def clear_of_zero(values: np.ndarray) -> bool:
    """Whether every score has the right sign, and is at least 1 away from 0."""
    return bool((values * SIGNS >= 1 - 1e-3).all())


def scores_must_be(is_good: Callable[[np.ndarray], bool]) -> Callable[[Params], str | None]:
    """Return a test of the weights, which lists their scores unless `is_good` accepts them."""

    def flaw(params: Params) -> str | None:
        values = scores(params)
        listed = ", ".join(f"{value + 0.0:.4g}" for value in values)  # + 0.0 turns -0 into 0
        message = f"At (0, 0), (0, 1), (1, 0) and (1, 1), your network scores {listed}."
        return None if is_good(values) else message

    return flaw


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    about = "the four corners"
    yield Case("classes apart", about, {}, Property(GOAL, scores_must_be(separated), RoughForm()))
    signs = Property(GOAL, scores_must_be(classified), RoughForm())
    yield Case("signs", about, {}, signs, same_call=True)
    margin = Property(GOAL, scores_must_be(clear_of_zero), FORM)
    yield Case("margin and form", about, {}, margin, same_call=True)


def never_bends(got: Params) -> bool:
    """Whether no hidden unit's sum is below 0 at one corner and above 0 at another."""
    sums = before_relu(got)
    return not ((sums.min(axis=0) < 0) & (sums.max(axis=0) > 0)).any()


def one_unit_counts(got: Params) -> bool:
    """Whether the hidden units add no more to the scores than a single unit could."""
    return np.linalg.matrix_rank(evaluate(nd.relu, before_relu(got)) * got[2].ravel()) == 1


def works_transposed(got: Params) -> bool:
    """Whether the weights fail as they are, but would earn full marks with W1 transposed."""
    return not separated(scores(got)) and clear_of_zero(scores([got[0].T, *got[1:]]))


# Exactly three corners get the right class.
three_right = when(lambda got: ((scores(got) > 0) == (SIGNS > 0)).sum() == 3)
ONE_UNIT = (
    "In effect you have one hidden unit: the other is off, has no weight in W2, or is a "
    "multiple of the first. One unit can only draw a straight line."
)

MISTAKES = [
    mistake("out-of-order", flawed & when(lambda got: got[1].ndim == 2 and got[2].ndim == 1)).say(
        "Your second array is a matrix and your third a vector. The order is W1, b1, W2, b2."
    ),
    slip("transposed", flawed & when(works_transposed)).say(
        "These weights would work if W1 were transposed. A hidden unit's weights are a column of "
        "W1, not a row."
    ),
    slip("inverted", flawed & when(lambda got: in_order(-scores(got)))).say(
        "You have told the classes apart, but the wrong way round: (0, 1) and (1, 0) should get "
        "the higher scores."
    ),
    mistake("too-near-zero", flawed & when(lambda got: classified(scores(got)))).say(
        "All four corners get the right class, but some score lies between -1 and 1. The last "
        "layer can shift the scores, and stretch them."
    ),
    mistake("threshold", flawed & when(lambda got: in_order(scores(got)))).say(
        "The right corners get the higher scores, but 0 does not lie between the classes. Which "
        "parameter moves all four scores together?"
    ),
    mistake("all-units-off", flawed & when(lambda got: before_relu(got).max() <= 0)).say(
        "Both hidden units are 0 at every corner, so the score cannot depend on the input. A unit "
        "passes something on only where its sum is above 0."
    ),
    mistake("never-bends", flawed & when(never_bends)).say(
        "On these four corners your network is still linear. For relu to bend anything, some "
        "unit's sum must be below 0 at one corner and above 0 at another."
    ),
    partly("one-unit", flawed & when(one_unit_counts) & three_right).say(ONE_UNIT),
    mistake("one-unit", flawed & when(one_unit_counts)).say(ONE_UNIT),
    mistake("equal-scores", flawed & when(lambda got: np.ptp(scores(got)) == 0)).say(
        "Your hidden layer responds to the input, but W2 makes all four scores equal."
    ),
    partly("one-corner-wrong", flawed & three_right).say(
        "Three corners get the right class, which a straight line can do too. A hidden unit has to "
        "overrule the other at the corner that is left. Unlike a step, relu keeps growing."
    ),
    mistake("not-ndarrays", wrong_type & at(*SHAPES)).say(
        "Each of the four must be an NDArray, even b2 with its single number."
    ),
    mistake("wrong-shape", wrong_shape).say(
        lambda t: f"{t.difference.message} The order is W1, b1, W2, b2."
    ),
]

EXERCISE = Exercise(
    name="xor_weights",
    lesson=LESSON,
    parts={"classes apart": 3, "signs": 1, "margin and form": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Make a table with a row for each corner, and columns for the two hidden units and the "
        "score. Design the hidden units first.",
        "A linear layer can get three corners right. Can you make a hidden unit that is 0 at "
        "those three, and positive at the fourth? Its bias decides where it switches on.",
        "Let one unit do what a line can, and the other overrule it at the corner that is left. "
        "Once the classes are apart, stretch the scores with W2 and shift them with b2.",
    ],
)
