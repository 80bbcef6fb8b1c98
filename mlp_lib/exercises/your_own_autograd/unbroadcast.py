"""The student writes `unbroadcast(grad, shape)`, the backward pass of broadcasting.

The result is compared with autograd's gradient of a broadcast sum. Missing axes and axes of size 1
earn their points separately.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from ..backprop import AUTOGRAD, HARD, by_autograd
from . import LESSON

MISSING, ONES, SAME = "missing axes", "axes of size 1", "nothing was broadcast"
SQUARE = "a bias, in a square"
# By part, each case's description, the shape of `grad`, and the shape to return.
SHAPES: dict[str, list[tuple]] = {
    MISSING: [("a bias", (2, 3), (3,)), (SQUARE, (3, 3), (3,))],
    ONES: [("a column", (2, 3), (2, 1)), ("a row", (3, 2), (1, 2)), ("one number", (3,), (1,))],
    HARD: [
        (SAME, (2, 3), (2, 3)),
        ("two missing axes", (2, 3, 2), (2,)),
        ("both kinds", (2, 3, 2), (3, 1)),
        ("one number, for a matrix", (2, 3), (1,)),
        ("two axes of size 1", (2, 3, 2), (1, 3, 1)),
        ("a batch of one row", (1, 3), (3,)),
        ("a size of 1 on both sides", (3, 1, 2), (1, 1)),
    ],
}


def builtin(grad: nd.NDArray, shape: tuple[int, ...]) -> nd.NDArray:
    zeros = nd.zeros_like(grad)
    return by_autograd(
        lambda x: nd.broadcast_add(x, zeros), [nd.zeros(shape, dtype=grad.dtype)], grad
    )[0]


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for part, shapes in SHAPES.items():
        for about, full, shape in shapes:
            yield like(builtin, part, about, {"grad": sample(rng, *full), "shape": shape})


def first_copy(grad: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the part of `grad` that belongs to the first copy of the broadcast array."""
    leading_zeros = (0,) * (grad.ndim - len(shape))
    return grad[leading_zeros + tuple(map(slice, shape))]


# The result is `grad` as it came.
untouched = wrong_shape & gives(lambda grad: grad)
# The result is the sum of all of `grad`, where several numbers are expected.
is_total = wrong_array & when(lambda got, grad, want: want.size > 1 and close(got, grad.sum()))

MISTAKES = [
    misses("not-summed", untouched & on(MISSING)).say(
        "You return the gradient in its broadcast shape. An entry that was used in several "
        "places gets the sum of what comes back from them."
    ),
    slip("averages", holds(lambda want, grad: want * want.size / grad.size) & wrong_values).say(
        "You take the mean over the copies. Each copy affects the loss, so their gradients add up."
    ),
    misses("one-copy", wrong_values & holds(first_copy)).say(
        "You keep the gradient of the first copy, and drop the others. They all count."
    ),
    slip(
        "empty-axes",
        (is_total | crashes & on(SAME)) & when(lambda t: t.code.mentions("(?i)axes|tuple|dims")),
    ).say(
        "MXNet takes an empty tuple of axes to mean every axis, so sum only where there is "
        "something to sum."
    ),
    mistake("sums-everything", is_total).say(
        "All entries were added into one. Only the axes that were stretched are summed."
    ),
    slip("drops-axis", reshaped).say(
        "The sums are right, but their shape is not `shape`. An axis that is missing there has to "
        "go, and one of size 1 has to stay: see `keepdims`."
    ),
    mistake("only-missing-axes", (wrong_array | crashes) & on(ONES) & passes(MISSING)).say(
        "The result is wrong where `shape` has an axis of size 1. Broadcasting stretched that "
        "axis too, so it has to be summed, and kept."
    ),
    slip("wrong-axis", wrong_array & on(MISSING) & holds(lambda grad: grad.sum(axis=-1))).say(
        "You sum along the last axis. Shapes line up from the right, so it is the first axes that "
        "a shorter shape lacks."
    ),
    partly("goes-by-size", (wrong_array | crashes) & on(SQUARE) & passes("a bias")).say(
        "A bias is handled, but not where two axes have the same size. An axis is told by its "
        "place, counted from the right."
    ),
    partly("only-size-one", (wrong_array | crashes) & on(MISSING) & passes(ONES)).say(
        "The result is wrong where `shape` lacks an axis of `grad`. Shapes line up from the "
        "right, so those are the first axes, and they have to be summed away."
    ),
    mistake("one-missing-axis", (wrong_array | crashes) & on("two missing axes")).say(
        "The result is wrong where `shape` lacks two axes. It can lack any number of them."
    ),
]

EXERCISE = Exercise(
    name="unbroadcast",
    lesson=LESSON,
    parts={MISSING: 2, ONES: 2, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Take a bias of shape (3,) that was added to a (2, 3) batch. Where did its first entry "
        "go, and so which entries of `grad` come back to it?",
        "Do it in two rounds. First deal with the axes that `shape` does not have at all. On "
        "which side are they?",
        "Once both have the same number of axes, compare their sizes one axis at a time.",
    ],
    builtins=AUTOGRAD,
    stand_in=builtin,
    independent_parts=[MISSING, ONES],
)
