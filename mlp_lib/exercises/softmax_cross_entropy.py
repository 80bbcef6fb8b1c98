from collections.abc import Iterator

import numpy as np
from mxnet import gluon, nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close
from ..checking.oracle import evaluate, gradient, sample
from ._losses import LOSS_SHAPES
from ._stability import (
    LESSON,
    PARTS,
    SHARED_MISTAKES,
    both_ways,
    draw_logits,
    is_ordinary,
    tops,
)


def builtin(y_linear: nd.NDArray, y: nd.NDArray) -> nd.NDArray:
    return gluon.loss.SoftmaxCELoss(sparse_label=False)(y_linear, y)


def draw_labels(rng: np.random.Generator, logits: np.ndarray) -> np.ndarray:
    """One-hot rows: the least likely class, then the likeliest, then any."""
    rows, classes = logits.shape
    labels: np.ndarray = rng.integers(classes, size=(rows,))
    labels[:1], labels[1:2] = logits[:1].argmin(axis=1), logits[1:2].argmax(axis=1)
    return np.eye(classes, dtype=np.float32)[labels]


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for part, about, logits in draw_logits(rng):
        y, head = draw_labels(rng, logits), sample(rng, len(logits), scale=3)
        value, slope = evaluate(builtin, logits, y), gradient(builtin, head, logits, y)
        yield from both_ways(part, about, {"y_linear": logits, "y": y}, value, head, slope)


def is_about(t: Trial, values: np.ndarray | float) -> bool:
    """Whether an ordinary case gave these values, which are plainly not the right ones."""
    return is_ordinary(t) and close(t.got.ravel(), values, atol=1e-4)


def true_logits(t: Trial) -> np.ndarray:
    return t.args["y_linear"][t.args["y"] == 1]


def softmax_twice(t: Trial) -> bool:
    return is_about(t, evaluate(builtin, evaluate(nd.softmax, t.args["y_linear"]), t.args["y"]))


def down_the_columns(t: Trial) -> bool:
    logs = evaluate(lambda logits: nd.log_softmax(logits, axis=0), t.args["y_linear"])
    return is_about(t, -logs[t.args["y"] == 1])


def sum_is_constant(t: Trial) -> bool:
    """No gradient for the wrong classes, except at the maximum, which the shift reaches."""
    others = (t.args["y_linear"] < tops(t)[:, None]) & (t.args["y"] == 0)
    return is_ordinary(t) and t.got.any() and close(t.got[others], 0)


MISTAKES = [
    Mistake(
        "sign",
        Fault.VALUES,
        lambda t: is_about(t, -t.want),
        "Every sign is reversed. A log-probability is never above 0, and a loss never below it.",
    ),
    Mistake(
        "mean-over-classes",
        Fault.VALUES,
        lambda t: is_about(t, t.want / t.args["y"].shape[1]),
        "Your losses are divided by the number of classes. Sum along each row; do not average.",
    ),
    Mistake(
        "divided-by-batch",
        Fault.VALUES,
        lambda t: is_about(t, t.want / len(t.want)),
        "Your losses are divided by the number of rows. Return each example's own loss.",
    ),
    Mistake(
        "no-log",
        Fault.VALUES,
        lambda t: is_about(t, np.exp(-t.want)) or is_about(t, -np.exp(-t.want)),
        "Apart from any sign, this is the true class's probability. The loss is made from its log.",
    ),
    Mistake(
        "raw-logit",
        Fault.VALUES,
        lambda t: is_about(t, true_logits(t)) or is_about(t, -true_logits(t)),
        "Apart from any sign, this is the true class's logit, which is not yet a log-probability.",
    ),
    Mistake(
        "softmax-twice",
        Fault.VALUES,
        softmax_twice,
        "Softmax is applied twice. Log-softmax takes the logits themselves, not probabilities.",
    ),
    Mistake(
        "columns",
        Fault.VALUES,
        down_the_columns,
        "Your probabilities sum to 1 down each column. A row is one example, so work along axis 1.",
    ),
    Mistake(
        "shift-on-one-side",
        Fault.VALUES,
        lambda t: is_about(t, t.want + tops(t)) or is_about(t, t.want - tops(t)),
        "Each loss is off by its row's largest logit, so the shift does not cancel. It has to be "
        "taken from the logits once outside the sum, and once inside it.",
    ),
    Mistake(
        "log-of-negative",
        Fault.VALUES,
        lambda t: is_ordinary(t) and np.isnan(t.got).any(),
        "Even small logits give NaN. Does a negative number reach a log? Logits can be negative, "
        "and so can log-probabilities.",
    ),
    *SHARED_MISTAKES,
    *LOSS_SHAPES,
    Mistake(
        "constant-sum",
        Fault.GRADIENT,
        sum_is_constant,
        "The losses are right, but wrong classes get no gradient: autograd treats the log of the "
        "row's sum as a constant. Did it go through NumPy, asscalar or detach?",
    ),
]

EXERCISE = Exercise(
    name="softmax_cross_entropy",
    lesson=LESSON,
    parts=PARTS,
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Work one row by hand: logits `[3, -197]` should cost about 200 with `y = [0, 1]`, and "
        "about 0 with `y = [1, 0]`.",
        "The loss needs only the logs of the probabilities. Which function gives you those without "
        "ever holding a probability?",
        "Multiplying by a one-hot row leaves one entry standing. Which axis then has to go, and "
        "which sign should a loss have?",
    ],
    builtins=["softmax_cross_entropy", "gluon.loss"],
    stand_in=builtin,
)
