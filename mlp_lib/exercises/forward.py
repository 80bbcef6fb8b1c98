from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Group, Mistake, Tensor, Trial, close, near
from ..checking.oracle import evaluate, gradient, sample

Activation = Callable[[nd.NDArray], nd.NDArray]


def dense(X: nd.NDArray, W: nd.NDArray, b: nd.NDArray) -> nd.NDArray:
    return nd.FullyConnected(X, W.T, b, num_hidden=b.size)


def builtin(params: list[nd.NDArray], X: nd.NDArray, between: Activation = nd.relu) -> nd.NDArray:
    below = params[:-2]
    return dense(between(builtin(below, X, between)) if below else X, *params[-2:])


def draw_params(rng: np.random.Generator, X: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """A wide layer's outputs have both signs, and none is so near 0 that rounding flips it."""
    params = []
    for rows, columns in pairwise(sizes):
        while True:
            W, b = sample(rng, rows, columns, scale=1.5), sample(rng, columns, scale=1.5)
            out = evaluate(dense, X, W, b)
            mixed = columns == 1 or out.min() < 0
            # Row by row: one that ReLU has emptied holds only the bias, however large the rest.
            clear = (abs(out).min(axis=1) > 2e-3 * abs(out).max(axis=1)).all()
            if mixed and clear and out.max() > 0:
                break
        params += [W, b]
        X = evaluate(nd.relu, out)
    return params


def roughly(value: np.ndarray) -> Tensor:
    """Rounding grows with the terms of a sum, for which the largest entry stands in."""
    return near(value, atol=2e-4 * max(1, abs(value).max()))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def both_ways(
        about: str, batch: int, sizes: list[int], part: str = "", scale: float = 3
    ) -> Iterator[Case]:
        X, head = sample(rng, batch, sizes[0], scale=scale), sample(rng, batch, sizes[-1])
        params = draw_params(rng, X, sizes)
        args, returns = {"params": params, "X": X}, roughly(evaluate(builtin, params, X))
        slopes = enumerate(gradient(builtin, head, params, X))
        group = Group({f"gradient of params[{i}]": roughly(slope) for i, slope in slopes})
        yield Case(part or "values", about, args, returns)
        recorded = f"{about}, inside record()"
        yield Case(part or "gradient", recorded, args, returns, head=head, gradient=group)

    yield from both_ways("two layers", 2, [3, 4, 5])
    yield from both_ways("three layers", 2, [3, 5, 4, 3])
    yield from both_ways("four square layers", 4, [4] * 5)
    yield from both_ways("one layer", 2, [3, 4], "hard cases")
    yield from both_ways("one row", 1, [3, 4, 2], "hard cases")
    yield from both_ways("one input and one output", 3, [1, 4, 1], "hard cases")
    yield from both_ways("large inputs", 2, [3, 4, 2], "hard cases", scale=3000)
    yield from both_ways("twelve layers", 2, [4] * 13, "hard cases")


def depth(case: Case) -> int:
    return len(case.args["params"]) // 2


def as_if(between: Activation) -> Callable[[Trial], bool]:
    return lambda t: close(t.got, evaluate(builtin, t.args["params"], t.args["X"], between))


def ignores_biases(t: Trial) -> bool:
    params = [array * (array.ndim == 2) for array in t.args["params"]]
    return close(t.got, evaluate(builtin, params, t.args["X"]))


def stops_early(t: Trial) -> bool:
    hidden = evaluate(builtin, t.args["params"][:-2], t.args["X"])
    return depth(t.case) == 2 and (close(t.got, hidden) or close(t.got, evaluate(nd.relu, hidden)))


def fixed_depth(t: Trial) -> bool:
    right = {depth(outcome.case) for outcome in t.outcomes if outcome.passed}
    return len(right) == 1 and not right & {1, depth(t.case)}


def needs_hidden_layer(t: Trial) -> bool:
    return depth(t.case) == 1 and t.passed(lambda case: case.part == "values")


MISTAKES = [
    Mistake(
        "relu-on-logits",
        Fault.VALUES,
        lambda t: close(t.got, evaluate(nd.relu, t.want)),
        "Your negative logits come out as 0. The last layer has no ReLU.",
    ),
    Mistake(
        "probabilities",
        Fault.VALUES,
        lambda t: close(t.got, evaluate(nd.softmax, t.want)),
        "These are probabilities. Return the logits: the loss applies softmax itself.",
    ),
    Mistake(
        "no-activation",
        Fault.VALUES,
        as_if(nd.identity),
        "This is the result with no ReLU between the layers, so they collapse into a linear one.",
    ),
    Mistake(
        "other-activation",
        Fault.VALUES,
        lambda t: as_if(nd.tanh)(t) or as_if(nd.sigmoid)(t),
        "Your hidden layers use tanh or the sigmoid. This network uses ReLU.",
    ),
    Mistake("no-biases", Fault.VALUES, ignores_biases, "This is the result with no biases added."),
    Mistake(
        "no-last-bias",
        Fault.VALUES,
        lambda t: close(t.got + t.args["params"][-1], t.want, atol=1e-4),
        "The last layer's bias is missing. That layer has no ReLU, but it does have a bias.",
    ),
    *(
        Mistake(
            "fixed-depth",
            fault,
            fixed_depth,
            "Your function works for one number of layers only. Read the depth off `params`.",
        )
        for fault in (Fault.ERROR, Fault.SHAPE, Fault.VALUES)
    ),
    Mistake(
        "stops-early",
        Fault.SHAPE,
        stops_early,
        "You return a hidden layer's values. The last layer has yet to be applied.",
    ),
    *(
        Mistake(
            "needs-hidden-layer",
            fault,
            needs_hidden_layer,
            "Deeper networks work, but a single layer does not. With no hidden layer, the last "
            "layer takes `X` itself.",
        )
        for fault in (Fault.ERROR, Fault.SHAPE, Fault.VALUES)
    ),
    Mistake(
        "product-shapes",
        Fault.ERROR,
        lambda t: t.raised("dot shape error"),
        "The shapes in a matrix product do not fit. Each layer takes the output of the one before, "
        "(batch, inputs), times its own matrix as it stands, (inputs, outputs).",
    ),
    Mistake(
        "returns-a-list",
        Fault.TYPE,
        lambda t: isinstance(t.got, list),
        "You return a list or tuple. Return one array: the last layer's logits.",
    ),
    Mistake(
        "shortens-params",
        Fault.SIDE_EFFECT,
        lambda t: t.label == "params" and len(t.got) < len(t.want),
        "You take arrays out of `params`, and the next batch will need them. Index or slice it.",
    ),
    Mistake(
        "some-layers-cut-off",
        Fault.GRADIENT,
        lambda t: not t.got.any() and any(slope.any() for slope in t.seen.gradient),
        "The values are right, but some parameters get no gradient, and would never learn. A trip "
        "through NumPy, or detach, cuts autograd off from all that came before.",
    ),
]

EXERCISE = Exercise(
    name="forward",
    lesson="05-going-deeper",
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Write it out for two layers, and then for three. Which line repeats, and which differs?",
        "Where in the list are the matrices, and where the biases? Slices and `range` take a step.",
        "Keep one variable for the current values, starting at `X`. If there is only one layer, "
        "how many times should ReLU run?",
    ],
    stand_in=builtin,
)
