"""The student writes `softmax_cross_entropy(y_linear, y)`: each example's loss, from its logits.

Values and gradients are compared with those of Gluon's loss, which the answer may not use. The
logits come from this package's `draw_logits`.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import gluon, nd

from ...checking.vocabulary import *
from .._losses import LABELS_AS_INDEX, LOSS_SHAPES
from . import LESSON, PARTS, SHARED_MISTAKES, cases, draw_logits, ordinary, tops


def builtin(y_linear: nd.NDArray, y: nd.NDArray) -> nd.NDArray:
    return gluon.loss.SoftmaxCELoss(sparse_label=False)(y_linear, y)


def draw_labels(rng: np.random.Generator, logits: np.ndarray) -> np.ndarray:
    """Return one-hot labels: row 0's least likely class, row 1's likeliest, and then any."""
    rows, classes = logits.shape
    labels: np.ndarray = rng.integers(classes, size=(rows,))
    labels[:1], labels[1:2] = logits[:1].argmin(axis=1), logits[1:2].argmax(axis=1)
    return np.eye(classes, dtype=np.float32)[labels]


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for part, about, logits in draw_logits(rng):
        args = {"y_linear": logits, "y": draw_labels(rng, logits)}
        yield from cases(builtin, part, about, args, sample(rng, len(logits)))


def ordinary_case_gives(formula: Formula) -> Symptom:
    """Return a symptom: in an ordinary case, the losses are what the formula gives."""
    return ordinary & gives(formula, atol=1e-4)


def either_sign(formula: Formula) -> Symptom:
    """Return a symptom like `ordinary_case_gives`, which also fits the negated formula."""
    return ordinary_case_gives(formula) | ordinary_case_gives(lambda t: -t.ask(formula))


def softmax_twice(y_linear: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the losses that result if softmax is applied to the logits first."""
    return evaluate(builtin, evaluate(nd.softmax, y_linear), y)


def down_the_columns(y_linear: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the losses that result if softmax runs down the columns."""
    return -evaluate(lambda logits: nd.log_softmax(logits, axis=0), y_linear)[y == 1]


def sum_is_constant(y_linear: np.ndarray, y: np.ndarray, got: np.ndarray) -> bool:
    """Whether there is a gradient, but none for the wrong classes.

    Each row's largest logit is not compared, since an answer may use it a second time.
    """
    return bool(got.any()) and close(got[(y_linear < tops(y_linear)[:, None]) & (y == 0)], 0)


# Each loss is off by its row's largest logit, in either direction.
off_by_top = ordinary_case_gives(lambda want, y_linear: want + tops(y_linear))
off_by_top |= ordinary_case_gives(lambda want, y_linear: want - tops(y_linear))

MISTAKES = [
    slip("sign", ordinary_case_gives(lambda want: -want)).say(
        "Every sign is reversed. A log-probability is never above 0, and a loss never below it."
    ),
    slip("mean-over-classes", ordinary_case_gives(lambda want, y: want / y.shape[1])).say(
        "Your losses are divided by the number of classes. Sum along each row; do not average."
    ),
    slip("divided-by-batch", ordinary_case_gives(lambda want: want / len(want))).say(
        "Your losses are divided by the number of rows. Return each example's own loss."
    ),
    mistake("no-log", either_sign(lambda want: np.exp(-want))).say(
        "Apart from any sign, this is the true class's probability. The loss is made from its log."
    ),
    misses("raw-logit", either_sign(lambda y_linear, y: y_linear[y == 1])).say(
        "Apart from any sign, this is the true class's logit, which is not yet a log-probability."
    ),
    mistake("softmax-twice", ordinary_case_gives(softmax_twice)).say(
        "Softmax is applied twice. Log-softmax takes the logits themselves, not probabilities."
    ),
    slip("columns", ordinary_case_gives(down_the_columns)).say(
        "Your probabilities sum to 1 down each column. A row is one example, so work along axis 1."
    ),
    slip("shift-on-one-side", off_by_top).say(
        "Each loss is off by its row's largest logit, so the shift does not cancel. It has to be "
        "taken from the logits once outside the sum, and once inside it."
    ),
    misses(
        "returns-the-gradient",
        wrong_shape
        & ordinary
        & either_sign(lambda y_linear, y: evaluate(nd.softmax, y_linear) - y),
    ).say(
        "This is the gradient of the loss, with an entry for each logit. The loss itself is one "
        "number for each row."
    ),
    mistake("log-of-negative", ordinary & has_nan).say(
        "Even small logits give NaN, as the log of a negative number does. Logits can be negative, "
        "and so can log-probabilities."
    ),
    *SHARED_MISTAKES,
    *LOSS_SHAPES,
    LABELS_AS_INDEX,
    mistake("constant-sum", wrong_gradient & ordinary & when(sum_is_constant)).say(
        "The losses are right, but wrong classes get no gradient: autograd treats the log of the "
        "row's sum as a constant."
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
)
