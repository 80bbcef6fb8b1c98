"""The student writes `mlp_backward(X, y, params)`, the backward pass of a three-layer network.

Its six gradients are compared with autograd's. Each layer has a part of its own, starting from the
last, as the backward pass does.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._layers import dense
from . import (
    AUTOGRAD,
    HARD,
    LESSON,
    Gradients,
    draw_labels,
    mean_loss,
    out_of_order,
    scaled_by,
)

Step = Callable[[nd.NDArray], nd.NDArray]
NAMES = ["dW1", "db1", "dW2", "db2", "dW3", "db3"]
LAYERS = {"last layer": NAMES[4:], "middle layer": NAMES[2:4], "first layer": NAMES[:2]}
BACKWARD_ORDER = [name for names in LAYERS.values() for name in names]
AT_ZERO = "hidden inputs of exactly 0"


def exact(
    X: np.ndarray,
    y: np.ndarray,
    params: list[np.ndarray],
    bend: Step = nd.relu,
    finish: Step = nd.identity,
) -> dict[str, np.ndarray]:
    """Return autograd's gradients, by name.

    To imitate a mistake, a symptom can replace `bend`, the hidden layers' activation, or `finish`,
    which is applied to the logits.
    """

    def loss(p: list[nd.NDArray], rows: nd.NDArray, labels: nd.NDArray) -> nd.NDArray:
        hidden = bend(dense(bend(dense(rows, *p[:2])), *p[2:4]))
        return mean_loss(finish(dense(hidden, *p[4:])), labels)

    return dict(zip(NAMES, gradient(loss, np.ones(1), params, X, y), strict=True))


def forward_only(step: Step) -> Step:
    """Return a version of `step` whose backward pass lets every gradient through unchanged."""
    return lambda values: values + nd.stop_gradient(step(values) - values)


def can_show_mistakes(X: np.ndarray, params: list[np.ndarray]) -> bool:
    """Whether both hidden layers have sums of both signs, and none within rounding of 0."""
    first = evaluate(dense, X, *params[:2])
    second = evaluate(lambda z, *layer: dense(nd.relu(z), *layer), first, *params[2:4])
    return all(abs(z).min() > 1e-3 and z.min() < -0.1 and z.max() > 0.1 for z in (first, second))


def draw_network(
    rng: np.random.Generator, rows: int, *sizes: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Return X, y and params for a network of these layer sizes, on which mistakes will show."""
    while True:
        X, y = sample(rng, rows, sizes[0], scale=1.5), draw_labels(rng, rows, sizes[-1])
        shapes = [shape for pair in pairwise(sizes) for shape in (pair, pair[1:])]
        params = [sample(rng, *shape, scale=0.9) for shape in shapes]
        # A gradient near 0 everywhere would look right whatever was done to it.
        if can_show_mistakes(X, params) and all(
            abs(g).max() > 0.02 for g in exact(X, y, params).values()
        ):
            return X, y, params


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def cases(about: str, parts: dict[str, list[str]], network: tuple) -> Iterator[Case]:
        args = dict(zip(["X", "y", "params"], network, strict=True))
        atol = 1e-3 if abs(args["params"][-1]).max() > 100 else 2e-5
        items = {name: near(value, 1e-3, atol) for name, value in exact(*network).items()}
        for part, judged in parts.items():
            yield Case(part, about, args, Gradients(items, judged))

    for sizes in [(6, 2, 4, 5, 3), (7, 3, 6, 4, 5)]:
        yield from cases("a small network", LAYERS, draw_network(rng, *sizes))
    X, y, params = draw_network(rng, 2, 3, 4, 5, 3)
    unbiased = [p if p.ndim == 2 else np.zeros_like(p) for p in params[:2]] + params[2:]
    unbiased[3] = abs(unbiased[3])  # keeps the second layer active, so a gradient reaches the first
    hard = {
        "all sizes equal": draw_network(rng, 4, 4, 4, 4, 4),
        "one row": draw_network(rng, 1, 3, 4, 5, 2),
        "one input": draw_network(rng, 3, 1, 4, 3, 2),
        AT_ZERO: (np.zeros_like(X), y, unbiased),
        "large logits": (X, y, [*params[:-1], params[-1] + 200]),
    }
    for about, network in hard.items():
        yield from cases(about, {HARD: BACKWARD_ORDER}, network)


# What is wrong is a weight matrix's gradient, and the case is not a hard one.
at_weights = ~on(HARD) & at("dW1", "dW2", "dW3")


def as_if(**changes: Any) -> Symptom:
    """Return a symptom: a weight gradient is what `exact` gives with these keyword arguments."""
    return at_weights & gives(lambda t: exact(**t.args, **changes)[t.label])


def lacks_biases(t: Trial, X: np.ndarray, y: np.ndarray, params: list) -> bool:
    """Whether the wrong gradient is that of a network with some of its biases left out."""
    for left_out in ([1], [3], [5], [1, 3], [1, 3, 5]):  # positions in `params`
        changed = [0 * array if i in left_out else array for i, array in enumerate(params)]
        if close(t.got, exact(X, y, changed)[t.label]):
            return True
    return False


def is_right(t: Trial, name: str) -> bool:
    """Whether the gradient of this name has the right values, in whatever shape."""
    return close(np.ravel(t.result[NAMES.index(name)]), exact(**t.args)[name].ravel(), atol=1e-4)


def right_above(t: Trial) -> bool:
    """Whether all the gradients that come before the wrong one in the backward pass are right."""
    return all(is_right(t, name) for name in BACKWARD_ORDER[: BACKWARD_ORDER.index(t.label)])


MISTAKES = [
    slip("out-of-order", out_of_order).say(
        "All six gradients are right, but not in their places. Return them in the order of "
        "`params`."
    ),
    slip("summed-loss", scaled_by(lambda X: len(X))).say(
        "This gradient is too large by a factor of the batch size. The loss is a mean, not a sum."
    ),
    slip("averaged-twice", scaled_by(lambda X: 1 / len(X))).say(
        "This gradient is too small by a factor of the batch size. The mean enters only once, in "
        "the gradient of the logits."
    ),
    slip("negated", scaled_by(-1)).say(
        "This gradient has the wrong sign. It should point uphill; the minus belongs to SGD."
    ),
    misses("skips-relu-backward", as_if(bend=forward_only(nd.relu))).say(
        "On the way back, the gradient passes a relu unchanged, even through inactive units. Each "
        "forward step needs its backward step."
    ),
    misses("no-relu-forward", as_if(bend=nd.identity)).say(
        "This is the gradient of a network with no relu. Your forward pass needs one after each "
        "hidden layer."
    ),
    slip("no-biases-forward", at_weights & when(lacks_biases)).say(
        "This is the gradient of a network that leaves out a bias. Your forward pass has to add "
        "each layer's."
    ),
    slip("softmax-twice", as_if(finish=forward_only(nd.softmax))).say(
        "Softmax is applied twice. `loss_backward` takes the logits, not probabilities."
    ),
    slip("relu-on-logits", as_if(finish=nd.relu) | as_if(finish=forward_only(nd.relu))).say(
        "Your logits go through a relu. Only the two hidden layers have one."
    ),
    mistake("left-at-zero", at_weights & all_zero).say(
        "This layer's gradient is all zeros. The backward pass has to go on, from layer to layer, "
        "until it reaches the first."
    ),
    slip("wrong-layer-input", at_weights & when(lambda t: is_right(t, f"db{t.label[-1]}"))).say(
        "This layer's bias gradient is right, but its weight gradient is not. That one also needs "
        "the layer's input: the very array that was multiplied by the weights on the way forward."
    ),
    mistake("between-layers", at_weights & ~at("dW3") & when(right_above)).say(
        "The layers after this one are right, and this one is not. The gradient goes wrong on its "
        "way here, which is back through the next layer's weights, then through this layer's relu."
    ),
    mistake("passes-at-zero", on(AT_ZERO) & at("db1") & ~not_finite).say(
        "A gradient gets through a relu whose input is exactly 0. The slope there is 0."
    ),
]

EXERCISE = Exercise(
    name="mlp_backward",
    lesson=LESSON,
    parts={"last layer": 2, "middle layer": 1, "first layer": 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Write the forward pass first, one step to a line, and give every result a name.",
        "Now read those lines from the bottom up. Each has a backward function, which takes what "
        "went into that step and the gradient of what came out.",
        "Start from the loss. The first result of `dense_backward` is the gradient to carry on "
        "with, and the other two are for your list.",
    ],
    builtins=AUTOGRAD,
)
