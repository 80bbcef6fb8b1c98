"""The student writes `l2_penalty(params, strength)`, the penalty on a network's large weights.

Its value and gradient are compared with those from Gluon's L2 loss, which the answer may not use.
"""

from collections.abc import Callable, Iterator

import numpy as np
from mxnet import gluon, nd

from ...checking.vocabulary import *
from . import LESSON


def builtin(params: list[nd.NDArray], strength: float) -> nd.NDArray:
    """Return the expected penalty, by way of Gluon's L2 loss."""
    row = nd.concat(*(array.reshape((1, -1)) for array in params if array.ndim == 2), dim=1)
    return strength * row.size * gluon.loss.L2Loss()(row, nd.zeros_like(row))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def layers(*sizes: int, scale: float = 3, biases: bool = False) -> list[np.ndarray]:
        """Return the params of a network of these sizes.

        Biases are 0 unless asked for, so that counting them costs only the hard cases.
        """
        params = []
        for shape in zip(sizes, sizes[1:], strict=False):
            bias = sample(rng, shape[1]) if biases else np.zeros(shape[1], np.float32)
            params += [sample(rng, *shape, scale=scale), bias]
        return params

    def cases(about: str, params: list, strength: float, part: str = "") -> tuple[Case, Case]:
        args, head = {"params": params, "strength": strength}, rng.uniform(1.2, 1.8, 1)
        tight = within(1e-3, 1e-12)
        return both_ways(builtin, about, args, head.astype(np.float32), part, tight, tight)

    yield from cases("one layer", layers(2, 3), 0.3)
    yield from cases("two layers", layers(2, 3, 2), 0.07)
    yield from cases("three layers", layers(4, 3, 3, 2), 0.6)
    hard = {
        "biases that are not 0": (layers(2, 3, 2, biases=True), 0.3),
        "layers of one unit": (layers(3, 1, 1, 2, biases=True), 0.3),
        "six layers": (layers(2, 3, 2, 3, 2, 3, 2, biases=True), 0.1),
        "weights of 0": (layers(2, 3, 2, scale=0), 0.3),
        "a strength of 0": (layers(2, 3), 0.0),
        "a large, whole strength": (layers(2, 3), 20),
        "small weights and a small strength": (layers(20, 10, scale=0.03), 1e-4),
        "large weights": (layers(2, 3, scale=3e4), 0.1),
    }
    for about, (params, strength) in hard.items():
        yield from cases(about, params, strength, "hard cases")


def penalty(params: list[np.ndarray], strength: float) -> float:
    """Return the expected penalty as a plain number."""
    return evaluate(builtin, params, strength).item()


def counts(chosen: Callable[[list[np.ndarray]], list[np.ndarray]]) -> Symptom:
    """Return a symptom: the result is the penalty of the arrays `chosen(params)`."""
    return always(lambda params, strength: penalty(chosen(params), strength))


def adds_norms(order: int) -> Symptom:
    """Return a symptom: the result adds up the arrays' norms of this order, halved or not."""

    def total(params: list[np.ndarray], strength: float) -> float:
        return strength * sum(float(np.linalg.norm(array.ravel(), order)) for array in params)

    return always(total, lambda t: t.ask(total) / 2)


def with_biases(params: list[np.ndarray], strength: float) -> float:
    """Return the penalty as it would be if the biases counted too."""
    return penalty([np.atleast_2d(array) for array in params], strength)


MISTAKES = [
    partly("square-of-sum", counts(lambda params: [p.sum(keepdims=True) for p in params])).say(
        "You square the sum of the weights, in which their signs cancel. Square each weight first."
    ),
    slip("no-half", always(lambda want: 2 * want)).say(
        "Your penalty is twice what it should be. The formula has a factor of one half."
    ),
    slip("no-strength", always(lambda params: penalty(params, 1))).say(
        "Your penalty is the same whatever `strength` is. It should grow in proportion to it."
    ),
    slip("mean", counts(lambda params: [W / np.sqrt(W.size) for W in params])).say(
        "Each matrix counts for its mean, so a large layer weighs no more than a small one. The "
        "penalty is a sum over all the weights."
    ),
    misses("absolute-values", adds_norms(1)).say(
        "This adds up the weights' absolute values, which is the L1 penalty. L2 uses squares."
    ),
    partly("norm-not-squared", adds_norms(2)).say(
        "This adds up the matrices' norms. A norm ends with a square root; the penalty has none."
    ),
    partly("first-layer-only", on("values") & counts(lambda params: params[:2])).say(
        "Only the first layer counts. The penalty takes in every matrix."
    ),
    partly("last-layer-only", on("values") & counts(lambda params: params[-2:])).say(
        "Only the last layer counts. The penalty adds up every matrix."
    ),
    mistake("counts-biases", gives(with_biases, atol=0)).say(
        "Your penalty includes the biases. Only the weight matrices should count."
    ),
    mistake("nan-gradient", wrong_gradient & on("weights of 0, inside record()") & has_nan).say(
        "The gradient is NaN where a whole matrix is 0. A norm takes a square root, whose slope "
        "there is infinite, even if you square it again."
    ),
    partly("plain-number", wrong_type & when(lambda got: type(got) is float)).say(
        "You return a plain number, which autograd cannot follow, so it would have no effect on "
        "training. Keep the total as an NDArray."
    ),
]

EXERCISE = Exercise(
    name="l2_penalty",
    lesson=LESSON,
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Try it by hand: the one matrix [[3, 4]] at strength 0.1 costs 1.25, whatever its bias.",
        "Which positions in the list hold weights? How else does a weight differ from a bias?",
        "Reduce each matrix to an array of shape (1,), and add those up. Inside `record()`, MXNet "
        "refuses `+=` on an array, and `asscalar` loses the gradient.",
    ],
    builtins=["gluon.loss"],
    stand_in=builtin,
)
