"""The student writes `train_epoch(net, loss_of, trainer, batches)`, a training loop in Gluon.

A driver gives it a network of one layer. The weights that it leaves, and the mean loss that it
returns, are compared with those from autograd and MXNet's update operator.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import mxnet as mx
import numpy as np
from mxnet import gluon, nd

from ...checking.vocabulary import *
from . import HARD, LESSON, Facts
from ._repairs import GLUON_REPAIRS, LOOP_REPAIRS, NOT_RECORDED, STALE

ONE, SEVERAL, LOSS = "one batch", "several batches", "the mean loss"
UNEQUAL = "batches of 4, 4 and 1"
COLUMN = "batches of 3 and 1, with y as a column"
LOSSES = {"cross-entropy": gluon.loss.SoftmaxCrossEntropyLoss, "squared error": gluon.loss.L2Loss}
Batch = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Layer:
    """The network of a case: a single Dense layer, with its weights as Gluon keeps them."""

    weight: np.ndarray
    bias: np.ndarray

    def __str__(self) -> str:
        return f"one Dense layer, from {self.weight.shape[1]} inputs to {len(self.bias)} outputs"


@dataclass(frozen=True)
class Optimiser:
    """The settings from which a driver makes a case's Trainer."""

    lr: float
    momentum: float = 0

    def __str__(self) -> str:
        return f"SGD, with a learning rate of {self.lr:g} and momentum {self.momentum:g}"


def run_epoch(
    answer: Callable[..., Any],
    _: Mapping[str, Any],
    layer: Layer,
    loss: str,
    optimiser: Optimiser,
    batches: list[Any],
) -> list[Any]:
    """Build the Gluon objects and call the answer. Return its result, the weight and the bias."""
    dense = gluon.nn.Dense(len(layer.bias), in_units=layer.weight.shape[1])
    dense.weight.initialize(mx.init.Constant(nd.array(layer.weight)))
    dense.bias.initialize(mx.init.Constant(nd.array(layer.bias)))
    net = gluon.nn.Sequential()
    net.add(dense)
    settings = {"learning_rate": optimiser.lr, "momentum": optimiser.momentum}
    trainer = gluon.Trainer(net.collect_params(), "sgd", settings)
    result = answer(net, LOSSES[loss](), trainer, batches)
    return [result, dense.weight.data(), dense.bias.data()]


@dataclass(frozen=True)
class Epoch:
    """The weights and the losses that an epoch should end with."""

    weights: dict[str, np.ndarray]
    losses: list[np.ndarray]  # of each example, by batch

    @classmethod
    def of(cls, args: Mapping[str, Any], divisor: Callable[[int], float] = float) -> "Epoch":
        """Work out the epoch for a case's arguments, by autograd and MXNet's update operator.

        To imitate a mistake, `divisor` says from a batch's size what its summed gradient is divided
        by.
        """

        def losses_of(weights: list[nd.NDArray], X: nd.NDArray, y: nd.NDArray) -> nd.NDArray:
            outputs = nd.FullyConnected(X, *weights, num_hidden=len(weights[1]))
            return LOSSES[args["loss_of"]]()(outputs, y)

        start, optimiser = [args["net"].weight, args["net"].bias], args["trainer"]
        weights = [nd.array(array, dtype="float64") for array in start]
        speeds, losses = [nd.zeros_like(array) for array in weights], []
        for X, y in args["batches"]:
            now = [array.asnumpy() for array in weights]
            losses.append(evaluate(losses_of, now, X, y))
            slopes = gradient(losses_of, np.full(len(X), 1 / divisor(len(X))), now, X, y)
            for array, slope, speed in zip(weights, slopes, speeds, strict=True):
                settings = {"lr": optimiser.lr, "momentum": optimiser.momentum, "out": array}
                nd.sgd_mom_update(array, nd.array(slope, dtype="float64"), speed, **settings)
        return cls({"weight": weights[0].asnumpy(), "bias": weights[1].asnumpy()}, losses)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def case(
        part: str,
        about: str,
        sizes: list[int],
        loss: str = "cross-entropy",
        momentum: float = 0,
        outputs: int = 4,
    ) -> Case:
        batches = []
        for size in sizes:
            y = np.resize(rng.permutation(outputs), size).astype(np.float32)
            if loss == "squared error":
                y = sample(rng, size, outputs)
            batches.append((sample(rng, size, 3, scale=1.5), y))
        layer = Layer(sample(rng, outputs, 3, scale=1.5), sample(rng, outputs, scale=1.5))
        trainer = Optimiser(0.3, momentum)
        args = {"net": layer, "loss_of": loss, "trainer": trainer, "batches": batches}

        epoch = Epoch.of(args)
        mean = float(np.concatenate(epoch.losses).mean())
        if part == LOSS and len(set(sizes)) > 1 and abs(mean_of_means(epoch.losses) - mean) < 0.02:
            return case(part, about, sizes, loss, momentum, outputs)
        items: dict[str, Target] = {"result": Number(mean, atol=1e-3)}
        items |= {name: near(value, atol=1e-4) for name, value in epoch.weights.items()}
        judged = ["weight", "bias"]
        if part in (LOSS, HARD):
            judged.append("result")
        return Case(part, about, args, Facts("a number", items, judged), through=run_epoch)

    yield case(ONE, "a batch of 5", [5])
    yield case(SEVERAL, "two batches of 2", [2, 2])
    yield case(SEVERAL, UNEQUAL, [4, 4, 1])
    yield case(LOSS, "three batches of 2", [2, 2, 2])
    yield case(LOSS, UNEQUAL, [4, 4, 1])
    yield case(LOSS, COLUMN, [3, 1], "squared error", outputs=1)
    yield case(HARD, "a trainer with momentum", [2, 2, 2], momentum=0.5)
    yield case(HARD, "another loss", [2, 2], loss="squared error")
    yield case(HARD, "a single example", [1])


def mean_of_means(losses: list[np.ndarray]) -> float:
    """Return the mean of the batches' mean losses, which is wrong if their sizes differ."""
    return float(np.mean([batch.mean() for batch in losses]))


def divides_by(divisor: Callable[[int], float]) -> Symptom:
    """Return a symptom: each batch's summed gradient is divided by `divisor(batch size)`."""

    def weights(t: Trial) -> np.ndarray:
        return Epoch.of(t.args, divisor).weights[t.label]

    return at("weight", "bias") & gives(weights, rtol=0, atol=2e-4)


def trains_on(chosen: slice) -> Symptom:
    """Return a symptom: the weights are those after training on only this slice of the batches."""

    def weights(t: Trial) -> np.ndarray:
        return Epoch.of({**t.args, "batches": t.args["batches"][chosen]}).weights[t.label]

    return at("weight", "bias") & gives(weights, rtol=0, atol=2e-4)


def returns(formula: Callable[[list[np.ndarray]], float]) -> Symptom:
    """Return a symptom: the result is what `formula` makes of the losses, listed by batch."""
    return at("result") & gives(lambda t: formula(Epoch.of(t.args).losses))


def total(losses: list[np.ndarray]) -> float:
    """Return the sum of all the examples' losses."""
    return float(np.concatenate(losses).sum())


# The code mentions neither the trainer's `step` nor its `update`.
no_step = when(lambda t: t.code.functions and not t.code.mentions("^(step|update)$"))

MISTAKES = [
    mistake("not-recorded", raises(NOT_RECORDED) & ~writes("A.record(*R)")).say(
        "Nothing was recorded, so there is nothing to go backward through. As before, the network "
        "and the loss have to run inside `with autograd.record():`."
    ),
    mistake("outside-record", raises(NOT_RECORDED)).say(
        "What you go backward from was not recorded. Every step from the network's input to that "
        "array, a `.mean()` too, has to be inside `with autograd.record():`."
    ),
    mistake("stale-gradient", raises(STALE)).say(
        "The trainer finds no new gradient for its step. Each step needs a backward pass of its "
        "own before it, with the network inside `autograd.record()`."
    ),
    mistake("step-without-size", raises("argument: 'batch_size'")).say(
        "Gluon's `step` needs the number to divide the gradients by."
    ),
    partly("nothing-moves", trains_on(slice(0))).say(
        "The weights do not move. A backward pass only fills in the gradients; the trainer's "
        "`step` uses them."
    ),
    slip("divides-twice", divides_by(lambda size: size**2)).say(
        "Your steps are too short, by a factor of the batch size. `step(n)` divides the gradient "
        "by n, and so does a mean over the batch. Do only one of the two."
    ),
    slip("never-divides", divides_by(lambda size: 1)).say(
        "Your steps are too long, by a factor of the batch size. `backward` sums over the "
        "examples, and nothing turns that into their mean."
    ),
    slip("fixed-batch-size", on(UNEQUAL) & divides_by(lambda size: 4)).say(
        "The short last batch is divided by the size of the others. Use each batch's own size."
    ),
    partly("only-last-batch", on(SEVERAL) & trains_on(slice(-1, None))).say(
        "Only the last batch moves the weights. Each backward pass overwrites the gradients, so "
        "each batch needs its own step, inside the loop."
    ),
    mistake("no-trainer", at("weight", "bias") & no_step).say(
        "Your code never calls the trainer's `step`, so its optimiser has no say in the update."
    ),
    mistake("mean-of-means", on(UNEQUAL, COLUMN) & returns(mean_of_means)).say(
        "You return the mean of the batches' means, in which the short batch counts as much as a "
        "full one. Every example should count once."
    ),
    mistake("sum-of-losses", returns(total)).say(
        "You return the sum of the losses. Divide it by the number of examples."
    ),
    mistake("per-batch", returns(lambda losses: total(losses) / len(losses))).say(
        "You divide the sum of the losses by the number of batches, and not of examples."
    ),
    mistake("last-loss", returns(lambda losses: losses[-1].mean())).say(
        "You return the mean loss of the last batch alone. The result is about all the examples."
    ),
]

EXERCISE = Exercise(
    name="train_epoch",
    lesson=LESSON,
    parts={ONE: 2, SEVERAL: 1, LOSS: 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "The loop is that of lesson 02: record, go backward, step. Only the last line is new.",
        "`loss_of` gives one loss for each example, and `backward` on that array goes back from "
        "their sum. Where does the division by the batch size happen?",
        "For the result, keep two running totals: of the losses, and of the examples.",
    ],
    repairs=[*GLUON_REPAIRS, *LOOP_REPAIRS],
)
