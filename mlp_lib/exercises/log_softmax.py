from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close
from ..checking.oracle import evaluate, gradient, sample
from ._stability import (
    LESSON,
    PARTS,
    SHARED_MISTAKES,
    both_ways,
    draw_logits,
    has_wide_gaps,
    is_ordinary,
    tops,
)


def builtin(y_linear: nd.NDArray, axis: int = -1) -> nd.NDArray:
    return nd.log_softmax(y_linear, axis=axis)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for part, about, logits in draw_logits(rng):
        head = sample(rng, *logits.shape, scale=1.5)
        # A row of the head that summed to 0 would hide the gradient of the log of the sum.
        head += np.where(head.sum(axis=1, keepdims=True) < 0, -1, 1).astype(np.float32) / 2
        value, slope = evaluate(builtin, logits), gradient(builtin, head, logits)
        yield from both_ways(part, about, {"y_linear": logits}, value, head, slope)


def off_by_row(t: Trial, amounts: np.ndarray) -> bool:
    """Whether an ordinary case is wrong by just this amount in each row."""
    return is_ordinary(t) and close(t.got - amounts[:, None], t.want, atol=1e-4)


def sum_is_constant(t: Trial) -> bool:
    """The head gradient passes straight through, except at the maximum, which the shift reaches."""
    others = t.args["y_linear"] < tops(t)[:, None]
    return is_ordinary(t) and close(t.got[others], np.asarray(t.case.head)[others])


MISTAKES = [
    Mistake(
        "probabilities",
        Fault.VALUES,
        lambda t: is_ordinary(t) and close(t.got, np.exp(t.want)),
        "These are the probabilities. Return their logs, which are never above 0.",
    ),
    Mistake(
        "sign",
        Fault.VALUES,
        lambda t: close(-t.got, t.want),
        "Every sign is reversed. The log of a probability is never above 0.",
    ),
    Mistake(
        "columns",
        Fault.VALUES,
        lambda t: is_ordinary(t) and close(np.exp(t.got).sum(axis=0), 1),
        "The exponentials of your columns sum to 1; those of each row should. Work along axis 1.",
    ),
    Mistake(
        "whole-batch-sum",
        Fault.VALUES,
        lambda t: is_ordinary(t) and close(np.exp(t.got).sum(), 1),
        "The exponentials of your whole batch sum to 1; those of each row should. A sum with no "
        "axis adds up every entry.",
    ),
    Mistake(
        "shift-on-one-side",
        Fault.VALUES,
        lambda t: off_by_row(t, tops(t)) or off_by_row(t, -tops(t)),
        "Each row is off by its largest logit, so the shift does not cancel. It has to be taken "
        "from the logits once outside the sum, and once inside it.",
    ),
    Mistake(
        "not-normalised",
        Fault.VALUES,
        lambda t: off_by_row(t, (t.got - t.want)[:, 0]),
        "The gaps within each row are right, but the row as a whole is too high or too low: its "
        "exponentials do not sum to 1. Look at the term that you subtract.",
    ),
    Mistake(
        "log-base",
        Fault.VALUES,
        lambda t: any(close(t.got * np.log(base), t.want) for base in (2, 10)),
        "These are logs to base 2 or 10. Use natural logs.",
    ),
    *SHARED_MISTAKES,
    Mistake(
        "whole-row-lost",
        Fault.VALUES,
        lambda t: has_wide_gaps(t) and not np.isfinite(t.got).any(),
        "A wide gap turns the whole row into inf or NaN, even at its likeliest class. Check that "
        "your shift leaves no exponent above 0.",
    ),
    Mistake(
        "squeezed",
        Fault.SHAPE,
        lambda t: close(t.got.ravel(), t.want.ravel()),
        "The values are right, but the shape is not. The result must keep the shape of the input.",
    ),
    Mistake(
        "constant-sum",
        Fault.GRADIENT,
        sum_is_constant,
        "The values are right, but autograd treats the log of the row's sum as a constant. Did it "
        "go through NumPy, asscalar or detach?",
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
