from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close, near
from ..checking.oracle import evaluate, gradient, sample
from ._backprop import (
    AUTOGRAD,
    HARD,
    LESSON,
    PRODUCT_SHAPES,
    Gradients,
    comes_out_of_order,
    draw_labels,
    mean_loss,
    scaled_by,
)
from .dense_backward import dense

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
    """Autograd's gradients. Symptoms vary the network with `bend` and `finish`."""

    def loss(p: list[nd.NDArray], rows: nd.NDArray, labels: nd.NDArray) -> nd.NDArray:
        hidden = bend(dense(bend(dense(rows, *p[:2])), *p[2:4]))
        return mean_loss(finish(dense(hidden, *p[4:])), labels)

    return dict(zip(NAMES, gradient(loss, np.ones(1), params, X, y), strict=True))


def forward_only(step: Step) -> Step:
    """`step`, with a backward pass that lets every gradient through."""
    return lambda values: values + nd.stop_gradient(step(values) - values)


def is_telling(X: np.ndarray, params: list[np.ndarray]) -> bool:
    """No hidden unit is within rounding of relu's corner, and every layer has both signs."""
    first = evaluate(dense, X, *params[:2])
    second = evaluate(lambda z, *layer: dense(nd.relu(z), *layer), first, *params[2:4])
    return all(abs(z).min() > 1e-3 and z.min() < -0.1 and z.max() > 0.1 for z in (first, second))


def draw_network(
    rng: np.random.Generator, rows: int, *sizes: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    while True:
        X, y = sample(rng, rows, sizes[0], scale=1.5), draw_labels(rng, rows, sizes[-1])
        shapes = [shape for pair in pairwise(sizes) for shape in (pair, pair[1:])]
        params = [sample(rng, *shape, scale=0.9) for shape in shapes]
        # A gradient near 0 everywhere would look right whatever was done to it.
        if is_telling(X, params) and all(abs(g).max() > 0.02 for g in exact(X, y, params).values()):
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


def as_if(t: Trial, **changes: Any) -> bool:
    """Whether the layer's weights get the gradient of a network that differs by `changes`."""
    other = exact(**{**t.args, **changes})
    return t.case.part != HARD and t.label.startswith("dW") and close(t.got, other[t.label])


def without_biases(t: Trial) -> bool:
    return as_if(t, params=[p if p.ndim == 2 else 0 * p for p in t.args["params"]])


def is_right(t: Trial, name: str) -> bool:
    got = t.seen.result[NAMES.index(name)]
    return close(got.ravel(), exact(**t.args)[name].ravel(), atol=1e-4)


def only_weights_wrong(t: Trial) -> bool:
    return t.case.part != HARD and t.label.startswith("dW") and is_right(t, f"db{t.label[-1]}")


def breaks_between_layers(t: Trial) -> bool:
    above = BACKWARD_ORDER[: BACKWARD_ORDER.index(t.label)]
    return t.case.part != HARD and t.label in ("dW1", "dW2") and all(is_right(t, n) for n in above)


MISTAKES = [
    *(
        Mistake(
            "out-of-order",
            fault,
            comes_out_of_order,
            "All six gradients are right, but not in their places. They are computed from the "
            "last layer to the first, but returned in the order of `params`.",
        )
        for fault in (Fault.SHAPE, Fault.VALUES)
    ),
    Mistake(
        "summed-loss",
        Fault.VALUES,
        lambda t: scaled_by(t, len(t.args["X"])),
        "This gradient is too large by a factor of the batch size. The loss is a mean, not a sum.",
    ),
    Mistake(
        "averaged-twice",
        Fault.VALUES,
        lambda t: scaled_by(t, 1 / len(t.args["X"])),
        "This gradient is too small by a factor of the batch size. The mean enters only once, in "
        "the gradient of the logits.",
    ),
    Mistake(
        "negated",
        Fault.VALUES,
        lambda t: scaled_by(t, -1),
        "This gradient has the wrong sign. It should point uphill; the minus belongs to SGD.",
    ),
    Mistake(
        "skips-relu-backward",
        Fault.VALUES,
        lambda t: as_if(t, bend=forward_only(nd.relu)),
        "On the way back, the gradient passes a relu unchanged, even through inactive units. "
        "Each forward step needs its backward step.",
    ),
    Mistake(
        "no-relu-forward",
        Fault.VALUES,
        lambda t: as_if(t, bend=nd.identity),
        "This is the gradient of a network with no relu. Look at your forward pass.",
    ),
    Mistake(
        "no-biases-forward",
        Fault.VALUES,
        without_biases,
        "This is the gradient of a network with no biases. Look at your forward pass.",
    ),
    Mistake(
        "softmax-twice",
        Fault.VALUES,
        lambda t: as_if(t, finish=forward_only(nd.softmax)),
        "Softmax is applied twice. `loss_backward` takes the logits, not probabilities.",
    ),
    Mistake(
        "relu-on-logits",
        Fault.VALUES,
        lambda t: any(as_if(t, finish=step) for step in (nd.relu, forward_only(nd.relu))),
        "Your logits go through a relu. Only the two hidden layers have one.",
    ),
    Mistake(
        "wrong-layer-input",
        Fault.VALUES,
        only_weights_wrong,
        "This layer's bias gradient is right, but its weight gradient is not. That one also needs "
        "the layer's input: the very array that was multiplied by the weights on the way forward.",
    ),
    Mistake(
        "between-layers",
        Fault.VALUES,
        breaks_between_layers,
        "The layers after this one are right, and this one is not. Look at how the gradient gets "
        "here: back through the next layer's weights, then through this layer's relu.",
    ),
    Mistake(
        "passes-at-zero",
        Fault.VALUES,
        lambda t: t.case.about == AT_ZERO and t.label == "db1" and np.isfinite(t.got).all(),
        "A gradient gets through a relu whose input is exactly 0. The slope there is 0.",
    ),
    PRODUCT_SHAPES,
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
