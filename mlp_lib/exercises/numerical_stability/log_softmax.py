"""The student writes `log_softmax(y_linear)`, which must stay right for extreme logits.

Values and gradients are compared with those of MXNet's `log_softmax`, which the answer may not use.
The logits come from this package's `draw_logits`.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from . import (
    LESSON,
    PARTS,
    SHARED_MISTAKES,
    cases,
    draw_logits,
    nothing_finite,
    ordinary,
    tops,
    wide_gaps,
)


def builtin(y_linear: nd.NDArray, axis: int = -1) -> nd.NDArray:
    return nd.log_softmax(y_linear, axis=axis)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for part, about, logits in draw_logits(rng):
        head = sample(rng, *logits.shape, scale=1.5)
        # A row of the head that summed to 0 would hide the gradient of the log of the sum.
        head += np.where(head.sum(axis=1, keepdims=True) < 0, -1, 1).astype(np.float32) / 2
        yield from cases(builtin, part, about, {"y_linear": logits}, head)


def off_by_row(amounts: Formula) -> Symptom:
    """Return a symptom: each row is off by a constant, and `amounts` gives those constants."""
    return gives(lambda t: t.want + t.ask(amounts)[:, None], atol=1e-4)


def sum_is_constant(y_linear: np.ndarray, got: np.ndarray, head: np.ndarray) -> bool:
    """Whether the gradient is as if autograd took each row's sum for a constant.

    Each row's largest logit is not compared, since an answer may use it a second time.
    """
    others = y_linear < tops(y_linear)[:, None]
    return close(got[others], head[others])


MISTAKES = [
    misses("probabilities", ordinary & gives(lambda want: np.exp(want))).say(
        "These are the probabilities. Return their logs, which are never above 0."
    ),
    slip("sign", times(-1)).say(
        "Every sign is reversed. The log of a probability is never above 0."
    ),
    slip("columns", ordinary & when(lambda got: close(np.exp(got).sum(axis=0), 1))).say(
        "The exponentials of your columns sum to 1; those of each row should. Work along axis 1."
    ),
    partly("whole-batch-sum", ordinary & when(lambda got: close(np.exp(got).sum(), 1))).say(
        "The exponentials of your whole batch sum to 1; those of each row should."
    ),
    slip("shift-on-one-side", off_by_row(tops) | off_by_row(lambda y_linear: -tops(y_linear))).say(
        "Each row is off by its largest logit, so the shift does not cancel. It has to be taken "
        "from the logits once outside the sum, and once inside it."
    ),
    mistake("not-normalised", ordinary & off_by_row(lambda got, want: (got - want)[:, 0])).say(
        "The gaps within each row are right, but the row as a whole is too high or too low: its "
        "exponentials do not sum to 1. The term that sees to that is missing, or is wrong."
    ),
    slip("log-base", times(1 / np.log(2)) | times(1 / np.log(10))).say(
        "These are logs to base 2 or 10. Use natural logs."
    ),
    *SHARED_MISTAKES,
    mistake("whole-row-lost", wide_gaps & nothing_finite).say(
        "A wide gap turns the whole row into inf or NaN, even at its likeliest class. Check that "
        "your shift leaves no exponent above 0."
    ),
    mistake("constant-sum", wrong_gradient & ordinary & when(sum_is_constant)).say(
        "The values are right, but autograd treats the log of the row's sum as a constant, as it "
        "does with anything that has been through NumPy, asscalar or detach."
    ),
]

EXERCISE = Exercise(
    name="log_softmax",
    lesson=LESSON,
    parts=PARTS,
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Work one row by hand: `[0, -200]` should give about `[0, -200]`. Which step of your code "
        "loses the -200?",
        "A tiny exp may underflow harmlessly inside a sum, if another term is not tiny. So only "
        "a sum should ever go into the log.",
        "Which constant, taken from a whole row, leaves no exponent above 0 and at least one equal "
        "to 0? Each row needs its own, with shape (batch, 1).",
    ],
    builtins=["log_softmax"],
    stand_in=builtin,
)
