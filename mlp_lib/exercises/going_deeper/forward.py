"""The student writes `forward(params, X)`, which gives the logits of a network of any depth.

The logits, and every parameter's gradient, are compared with those of the same network as an MXNet
symbolic graph.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np
from mxnet import nd, sym

from ...checking.vocabulary import *
from .._layers import dense
from . import LESSON

Activation = Callable[[sym.Symbol], sym.Symbol]


def builtin(params: list[nd.NDArray], X: nd.NDArray, between: Activation = sym.relu) -> nd.NDArray:
    """Run the network as a symbolic graph, which an answer may not use."""
    arrays = {"X": X} | {f"p{i}": array for i, array in enumerate(params)}

    def graph(count: int) -> sym.Symbol:
        below = between(graph(count - 2)) if count > 2 else sym.var("X")
        weight, bias = sym.var(f"p{count - 2}"), sym.var(f"p{count - 1}")
        return sym.FullyConnected(
            below, sym.transpose(weight), bias, num_hidden=len(params[count - 1])
        )

    network = graph(len(params))
    return nd.CachedOp(network)(*(arrays[name] for name in network.list_inputs()))


def draw_params(rng: np.random.Generator, X: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """Return params for layers of these sizes, on which a missing or extra ReLU will show.

    On X, a layer of several units has outputs of both signs, and none is so near 0 that rounding
    could flip its sign.
    """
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
    """Return a target for this value, with a tolerance in proportion to its largest entry.

    Rounding grows with the terms of a sum, and the largest entry is a measure of those.
    """
    return near(value, atol=2e-4 * max(1, abs(value).max()))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def cases(about: str, batch: int, sizes: list[int], part: str = "", scale: float = 3) -> tuple:
        X, head = sample(rng, batch, sizes[0], scale=scale), sample(rng, batch, sizes[-1])
        args = {"params": draw_params(rng, X, sizes), "X": X}
        return both_ways(builtin, about, args, head, part, roughly, roughly)

    yield from cases("two layers", 2, [3, 4, 5])
    yield from cases("three layers", 2, [3, 5, 4, 3])
    yield from cases("four square layers", 4, [4] * 5)
    yield from cases("one layer", 2, [3, 4], "hard cases")
    yield from cases("one row", 1, [3, 4, 2], "hard cases")
    yield from cases("one input and one output", 3, [1, 4, 1], "hard cases")
    yield from cases("large inputs", 2, [3, 4, 2], "hard cases", scale=3000)
    yield from cases("twelve layers", 2, [4] * 13, "hard cases")


def depth(case: Case) -> int:
    """Return the number of layers in a case's network."""
    return len(case.args["params"]) // 2


def as_if(between: Activation) -> Symptom:
    """Return a symptom: the logits are those with this activation between the layers."""
    return gives(lambda params, X: evaluate(builtin, params, X, between))


def without_biases(params: list[np.ndarray], X: np.ndarray) -> np.ndarray:
    """Return the logits with every bias at 0."""
    return evaluate(builtin, [array * (array.ndim == 2) for array in params], X)


def with_relu_on_input(params: list[np.ndarray], X: np.ndarray) -> np.ndarray:
    """Return the logits with a ReLU applied to X first."""
    return evaluate(builtin, params, evaluate(nd.relu, X))


def skips_some_relu(got: np.ndarray, params: list[np.ndarray], X: np.ndarray) -> bool:
    """Whether the logits are those of the network with some of its ReLUs left out."""

    def network(bends: Iterator[Activation]) -> np.ndarray:
        return evaluate(builtin, params, X, lambda values: next(bends)(values))

    choices = product([sym.relu, sym.identity], repeat=len(params) // 2 - 1)
    return any(close(got, network(iter(bends))) for bends in choices)


def hidden(params: list[np.ndarray], X: np.ndarray) -> np.ndarray:
    """Return the last hidden layer's values, before its ReLU."""
    return evaluate(builtin, params[:-2], X)


def fixed_depth(t: Trial) -> bool:
    """Whether all cases that passed have the same depth, which is neither 1 nor this case's."""
    right = {depth(outcome.case) for outcome in t.outcomes if outcome.passed}
    return len(right) == 1 and not right & {1, depth(t.case)}


# The call crashes, or gives a wrong array.
fails = crashes | wrong_array
# The result is the last hidden layer's values, before or after its ReLU.
stops_early = gives(hidden, lambda t: evaluate(nd.relu, t.ask(hidden)))
# The list has lost items.
is_shorter = when(lambda got, want: len(got) < len(want))
# At least one parameter has a gradient that is not all 0.
some_get_a_gradient = when(lambda t: any(slope.any() for slope in t.seen.gradient))
# A case with a hidden layer passed.
works_at_some_depth = when(lambda t: any(o.passed and depth(o.case) > 1 for o in t.outcomes))

MISTAKES = [
    slip("relu-on-logits", gives(lambda want: evaluate(nd.relu, want))).say(
        "Your negative logits come out as 0, so the last layer gets a ReLU. It should have none."
    ),
    slip("relu-on-input", gives(with_relu_on_input)).say(
        "This is the result with a ReLU on `X` too. It belongs only between the layers."
    ),
    slip("probabilities", gives(lambda want: evaluate(nd.softmax, want))).say(
        "These are probabilities. Return the logits: the loss applies softmax itself."
    ),
    misses("no-activation", as_if(sym.identity) & ~works_at_some_depth).say(
        "This is the result with no ReLU between the layers, so they collapse into a linear one."
    ),
    slip("skips-a-relu", on("values") & when(skips_some_relu)).say(
        "In this case a hidden layer gets no ReLU. Every layer but the last should have one."
    ),
    partly("other-activation", as_if(sym.tanh) | as_if(sym.sigmoid)).say(
        "Your hidden layers use tanh or the sigmoid. This network uses ReLU."
    ),
    partly("no-biases", gives(without_biases)).say("This is the result with no biases added."),
    slip("no-last-bias", gives(lambda want, params: want - params[-1], atol=1e-4)).say(
        "The last layer's bias is missing. That layer has no ReLU, but it does have a bias."
    ),
    partly("fixed-depth", fails & when(fixed_depth)).say(
        "Your function works for one number of layers only. Read the depth off `params`."
    ),
    partly("only-so-deep", fails & on("values") & passes("two layers")).say(
        lambda t: (
            f"A network of two layers works, but one of {depth(t.case)} does not. Your code "
            "has to go through all of `params`, however many layers that holds."
        )
    ),
    partly("stops-early", wrong_shape & on("two layers") & stops_early).say(
        "You return a hidden layer's values. The last layer has yet to be applied."
    ),
    mistake("needs-hidden-layer", fails & on("one layer") & passes("values")).say(
        "Deeper networks work, but a single layer does not. With no hidden layer, the last layer "
        "takes `X` itself."
    ),
    mistake("shortens-params", side_effect & at("params") & is_shorter).say(
        "You take arrays out of `params`, and the next batch will need them. Index or slice it."
    ),
    mistake("some-layers-cut-off", wrong_gradient & all_zero & some_get_a_gradient).say(
        "The values are right, but some parameters get no gradient, and would never learn. A trip "
        "through NumPy, or detach, cuts autograd off from all that came before."
    ),
]

EXERCISE = Exercise(
    name="forward",
    lesson=LESSON,
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Write it out for two layers, and then for three. Which line repeats, and which differs?",
        "Where in the list are the matrices, and where the biases? Slices and `range` take a step.",
        "Keep one variable for the current values, starting at `X`. If there is only one layer, "
        "how many times should ReLU run?",
    ],
    builtins=["mx.sym"],
    stand_in=builtin,
)
