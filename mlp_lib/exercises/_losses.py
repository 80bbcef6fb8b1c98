"""Mistakes of shape in any function that should give one loss for each row of `y`."""

import numpy as np

from ..checking import Fault, Mistake, Trial, close


def is_flat(t: Trial, values: np.ndarray | float) -> bool:
    return close(t.got.ravel(), values, rtol=2e-3, atol=1e-4)


LOSS_SHAPES = [
    Mistake(
        "batch-mean",
        Fault.SHAPE,
        lambda t: t.got.size == 1 and is_flat(t, t.want.mean()),
        "You return the mean over the batch. Return one loss for each row.",
    ),
    Mistake(
        "batch-sum",
        Fault.SHAPE,
        lambda t: t.got.size == 1 and is_flat(t, t.want.sum()),
        "You return one total for the batch: a sum with no axis adds up everything. Return one "
        "loss for each row.",
    ),
    Mistake(
        "per-class",
        Fault.SHAPE,
        lambda t: is_flat(t, t.want @ t.args["y"]),
        "You sum down the columns, which gives a loss for each class. Sum along each row.",
    ),
    Mistake(
        "not-summed",
        Fault.SHAPE,
        lambda t: t.got.shape == t.args["y"].shape and close(t.got.sum(axis=1), t.want),
        "You return a term for each class. Add them up within each row.",
    ),
    Mistake(
        "extra-axis",
        Fault.SHAPE,
        lambda t: t.got.ndim > 1 and is_flat(t, t.want),
        "The losses are right, but have an extra axis. The shape should be (batch,).",
    ),
]
