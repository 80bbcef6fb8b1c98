"""The student writes `dense_backward(X, W, dZ)`, the backward pass of a dense layer.

Its three gradients are compared with autograd's. The first parts give points for getting any one,
any two and all three right.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._layers import dense
from . import (
    AUTOGRAD,
    HARD,
    LESSON,
    Gradients,
    by_autograd,
    out_of_order,
    scaled_by,
)

NAMES = ["dX", "dW", "db"]
# How many of the three gradients may be wrong, by part.
MAY_MISS = {"one of the three": 2, "two of the three": 1, "all three": 0}


def stand_in(X: nd.NDArray, W: nd.NDArray, dZ: nd.NDArray) -> tuple[nd.NDArray, ...]:
    return by_autograd(dense, [X, W, nd.zeros(W.shape[1], dtype=W.dtype)], dZ)


def exact(X: np.ndarray, W: np.ndarray, dZ: np.ndarray) -> dict[str, np.ndarray]:
    """Return autograd's gradients, by name."""
    gradients = gradient(lambda arrays: dense(*arrays), dZ, [X, W, np.zeros(W.shape[1])])
    return dict(zip(NAMES, gradients, strict=True))


def draw_layer(
    rng: np.random.Generator, rows: int, inputs: int, outputs: int, scale: float = 1.5
) -> dict[str, np.ndarray]:
    """Return the arguments for a layer of these sizes, with entries of dZ up to `scale`."""
    X, W = sample(rng, rows, inputs), sample(rng, inputs, outputs)
    return {"X": X, "W": W, "dZ": sample(rng, outputs, rows, scale=scale).T.copy()}


def layer_case(part: str, about: str, args: dict[str, np.ndarray]) -> Case:
    """Return a case that expects as many of autograd's gradients as this part asks for."""
    atol = 1e-4 * abs(args["dZ"]).max()  # rounding grows with the terms, not with their sum
    items = {name: near(value, atol=atol) for name, value in exact(**args).items()}
    return Case(part, about, args, Gradients(items, NAMES, MAY_MISS.get(part, 0)))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    layers = [draw_layer(rng, *sizes) for sizes in [(2, 3, 4), (5, 4, 3)]]
    for part in MAY_MISS:
        for args in layers:
            yield layer_case(part, "a small layer", args)
    hard = {
        "all sizes equal": draw_layer(rng, 3, 3, 3),
        "one row": draw_layer(rng, 1, 3, 2),
        "one input": draw_layer(rng, 3, 1, 2),
        "one output": draw_layer(rng, 3, 2, 1),
        "tiny gradients": draw_layer(rng, 2, 3, 4, scale=3e-9),
        "large gradients": draw_layer(rng, 2, 3, 4, scale=3e6),
        "many rows": draw_layer(rng, 70, 2, 2),
    }
    for about, args in hard.items():
        yield layer_case(HARD, about, args)


def without_incoming(X: np.ndarray, W: np.ndarray, dZ: np.ndarray, label: str) -> np.ndarray:
    """Return the gradient named `label` as it would be if dZ were all ones."""
    return exact(X, W, np.ones_like(dZ))[label]


def of_one_row(t: Trial, X: np.ndarray, W: np.ndarray, dZ: np.ndarray) -> bool:
    """Whether the wrong gradient is that of a single example."""
    return any(close(t.got, exact(X[[i]], W, dZ[[i]])[t.label]) for i in range(len(X)))


# The gradient db has the wrong shape.
misshapen_bias = wrong_shape & at("db")

MISTAKES = [
    slip("out-of-order", out_of_order).say(
        "All three gradients are right, but not in their places. Return dX, dW, db."
    ),
    slip("averaged", scaled_by(lambda X: 1 / len(X))).say(
        "This gradient is divided by the batch size. The rows' shares add up; if the loss is a "
        "mean, that factor is already in dZ."
    ),
    slip("negated", scaled_by(-1)).say(
        "This gradient has the wrong sign. It should point uphill; the minus belongs to SGD."
    ),
    mistake("ignores-dZ", gives(without_incoming) | (at("db") & gives(lambda: 1))).say(
        "This gradient takes no account of the values in dZ. The chain rule weights each term by "
        "dZ."
    ),
    slip("transposed", wrong_array & at("dX", "dW") & transposed).say(
        "This gradient is transposed. It should be laid out like the array it belongs to."
    ),
    slip("bias-keeps-axis", misshapen_bias & reshaped).say(
        "db has the right numbers, but an extra axis. Like the bias, it has shape (outputs,)."
    ),
    mistake("bias-not-summed", misshapen_bias & gives(lambda dZ: dZ)).say(
        "Your db has a row for each example. There is one bias, which all the rows share, so their "
        "shares must be combined."
    ),
    mistake("bias-wrong-axis", wrong_array & at("db") & gives(lambda dZ: dZ.sum(axis=1))).say(
        "Your db has one number for each example, not for each output: you sum along the "
        "wrong axis."
    ),
    mistake("bias-one-number", misshapen_bias & gives(lambda want: want.sum())).say(
        "Your db is a single total. Each output has a bias, and a gradient, of its own."
    ),
    partly("one-row-only", at("dW", "db") & ~on(HARD) & when(of_one_row)).say(
        "This gradient counts just one example. The parameter is shared by all the rows, so their "
        "shares add up."
    ),
]

EXERCISE = Exercise(
    name="dense_backward",
    lesson=LESSON,
    parts={"one of the three": 1, "two of the three": 2, "all three": 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Write down the shapes of X, W and dZ, and of the three results, with three different "
        "sizes for batch, inputs and outputs.",
        "A matrix product sums over the columns of its left factor and the rows of its right one. "
        "In each formula, which index is summed over, and where is it in each array?",
        "For dX and for dW, only one product of two of your arguments has the right shape, once "
        "a transpose is allowed. For db, which axis of dZ has to go?",
    ],
    builtins=AUTOGRAD,
    stand_in=stand_in,
)
