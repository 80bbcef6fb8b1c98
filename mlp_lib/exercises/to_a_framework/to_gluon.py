"""The student writes `to_gluon(params)`, which turns a list of arrays into a Gluon network.

A driver runs the network, and its logits are compared with those of lesson 05's symbolic graph. One
case takes a Trainer's step first, to show that the network can go on learning.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from mxnet import autograd, gluon, nd, sym

from ...checking.vocabulary import *
from ..going_deeper.forward import builtin, draw_params, roughly, skips_some_relu, without_biases
from . import HARD, LAYER_MISTAKES, LESSON, Facts, describe
from ._repairs import GLUON_REPAIRS, NETWORK_REPAIRS, NOT_INITIALISED

LOGITS, TRAINING = "output", "training"
SQUARE = "square layers"
COUNT, AFTER_STEP = "number of trainable parameters", "output after a step by a Trainer"
WANTED = "a `gluon.nn.Sequential`"
RATE = 0.002


def try_network(
    answer: Callable[..., Any], _: Mapping[str, Any], params: list[nd.NDArray], X: nd.NDArray
) -> Any:
    """Return the logits of the answer's network, and how many parameters it can train."""
    net = answer(params)
    if not isinstance(net, gluon.nn.Sequential | gluon.nn.HybridSequential):
        return describe(net)
    return [net(X), len(trainable(net))]


def try_training(
    answer: Callable[..., Any], _: Mapping[str, Any], params: list[nd.NDArray], X: nd.NDArray
) -> Any:
    """Return what `try_network` does, after one training step on the sum of the logits."""

    def trained(given: list[nd.NDArray]) -> Any:
        net = answer(given)
        if isinstance(net, gluon.Block) and trainable(net):
            with autograd.record():
                logits = net(X)
            logits.backward()
            gluon.Trainer(trainable(net), "sgd", {"learning_rate": RATE}).step(1)
        return net

    return try_network(trained, {}, params, X)


def trainable(net: gluon.Block) -> list[gluon.Parameter]:
    """Return the network's parameters that get a gradient."""
    return [one for one in net.collect_params().values() if one.grad_req != "null"]


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def draw_args(batch: int, sizes: list[int]) -> dict[str, Any]:
        X = sample(rng, batch, sizes[0])
        return {"params": draw_params(rng, X, sizes), "X": X}

    def logits_case(part: str, about: str, batch: int, sizes: list[int]) -> Case:
        args = draw_args(batch, sizes)
        logits = roughly(evaluate(builtin, *args.values()))
        items: dict[str, Target] = {LOGITS: logits, COUNT: Number(len(args["params"]))}
        return Case(part, about, args, Facts(WANTED, items, [LOGITS]), through=try_network)

    yield logits_case(LOGITS, "two layers", 2, [3, 4, 5])
    yield logits_case(LOGITS, SQUARE, 2, [3, 3, 3])
    yield logits_case(LOGITS, "three layers", 2, [3, 5, 4, 2])

    args = draw_args(2, [3, 4, 2])
    slopes = gradient(builtin, np.ones((2, 2)), *args.values())
    moved = [array - RATE * slope for array, slope in zip(args["params"], slopes, strict=True)]
    after = roughly(evaluate(builtin, moved, args["X"]))
    facts = Facts(WANTED, {AFTER_STEP: after, COUNT: Number(4)}, [COUNT, AFTER_STEP])
    yield Case(TRAINING, "two layers", args, facts, through=try_training)

    yield logits_case(HARD, "one layer", 2, [3, 4])
    yield logits_case(HARD, "one input and one output", 3, [1, 4, 1])
    yield logits_case(HARD, "one hidden unit", 3, [3, 1, 2])
    yield logits_case(HARD, "twelve layers", 2, [4] * 13)


def square_layers_act_as(change: Callable[[np.ndarray], np.ndarray]) -> Symptom:
    """Return a symptom: the network acts as if `change` had been applied to each array.

    It looks at the case with square layers, where no clash of shapes can hide the mistake.
    """

    def test(t: Trial) -> bool:
        for outcome in t.outcomes:
            if outcome.case.about == SQUARE and isinstance(outcome.seen.result, list):
                params, X = outcome.case.args.values()
                changed = [change(array) for array in params]
                return close(outcome.seen.result[0], evaluate(builtin, changed, X), atol=1e-3)
        return False

    return (crashes | wrong_array) & when(test)


# The code mentions no way of putting values into a parameter.
copies_nothing = when(lambda t: t.code.functions and not t.code.mentions("data|Constant|load|Load"))

MISTAKES = [
    *LAYER_MISTAKES,
    slip("reshapes", square_layers_act_as(np.transpose) & writes("A.reshape(*R)")).say(
        "Tried on square layers, your network uses each W the wrong way round. A reshape keeps the "
        "entries in their order, so it cannot turn rows into columns."
    ),
    slip("no-transpose", square_layers_act_as(np.transpose)).say(
        "Tried on square layers, your network uses each W the wrong way round. Your W has a row "
        "for each input, but a `Dense` layer keeps a row for each output."
    ),
    slip("sizes-swapped", raises("(?i)shape") & passes(SQUARE)).say(
        "Square layers are right, and with any others the shapes clash. `Dense` takes the number "
        "of outputs first, and the number of inputs as `in_units`."
    ),
    mistake("not-initialised", raises(NOT_INITIALISED)).say(
        "A parameter has no array yet. Call `initialize()` before `set_data`."
    ),
    mistake("size-unknown", raises("^DeferredInitializationError")).say(
        "A layer does not know its number of inputs yet, so it has no array. Give it `in_units`."
    ),
    mistake("assigns-to-data", crashes & writes("A.data = B")).say(
        "Assigning to `.data` is PyTorch's way. In Gluon that replaces a method: use `set_data`."
    ),
    misses("not-copied", wrong_values & at(LOGITS) & copies_nothing).say(
        "Your network keeps the weights that it started with. Nothing puts those of `params` in "
        "their place."
    ),
    slip("relu-on-logits", at(LOGITS) & gives(lambda want: evaluate(nd.relu, want))).say(
        "Your negative logits come out as 0, so the last layer has a ReLU. It should have none."
    ),
    partly("no-activation", gives(lambda t: evaluate(builtin, *t.args.values(), sym.identity))).say(
        "These are the logits with no ReLU between the layers. A `Dense` layer has none unless you "
        "ask for it."
    ),
    slip("skips-a-relu", at(LOGITS) & on(LOGITS) & when(skips_some_relu)).say(
        "In this case a hidden layer has no ReLU. Every layer but the last should have one."
    ),
    slip("no-biases", gives(without_biases)).say(
        "These are the logits with every bias at 0. The biases have to be copied too."
    ),
    partly(
        "no-biases-and-last-relu", gives(lambda t: evaluate(nd.relu, t.ask(without_biases)))
    ).say("The biases are not copied, and the last layer has a ReLU, which it should not have."),
    misses("nothing-to-train", at(COUNT) & when(lambda got: got == 0)).say(
        "Your network has no parameters of its own, so a Trainer could not train it. Make a "
        "`Dense` layer for each W and b."
    ),
    mistake("changes-list", side_effect & at("params") & writes("A.pop(*R)")).say(
        "`pop` takes the arrays out of the caller's list, which still needs them. Index it instead."
    ),
    mistake("list-of-layers", wrong_type & when(lambda got: got and got.kind == "a list")).say(
        "You return a list. Only a `Sequential` can be called, and can collect its parameters."
    ),
]

EXERCISE = Exercise(
    name="to_gluon",
    lesson=LESSON,
    parts={LOGITS: 3, TRAINING: 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Take `params` two at a time. What do the two numbers in `W.shape` say about the layer?",
        "For each pair: make the layer, initialise it, and only then set its two parameters.",
        "Print `layer.weight.shape` beside `W.shape`. And which layer gets no ReLU?",
    ],
    repairs=[*GLUON_REPAIRS, *NETWORK_REPAIRS],
)
