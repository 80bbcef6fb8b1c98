"""Mistakes of shape in any function that should give one loss for each row of `y`."""

from ..checking.vocabulary import *


def comes_to(*formulas: Formula) -> Symptom:
    return holds(*formulas, rtol=2e-3, atol=1e-4)


one_number = wrong_shape & when(lambda got: got.size == 1)
adds_up = when(lambda got, want, y: got.shape == y.shape and close(got.sum(axis=1), want))

as_index = writes("A.pick(B, y, *R)", "A.pick(y, *R)", "A[B, y]", "A[y]", "A.one_hot(y, *R)")
LABELS_AS_INDEX = partly("labels-as-indices", (crashes | wrong_array) & as_index).say(
    "You use `y` as if it held class numbers. It is one-hot, with a whole row for each example."
)

LOSS_SHAPES = [
    slip("batch-mean", one_number & comes_to(lambda want: want.mean())).say(
        "You return the mean over the batch. Return one loss for each row."
    ),
    slip("batch-sum", one_number & comes_to(lambda want: want.sum())).say(
        "You return one total for the batch: a sum with no axis adds up everything. Return one "
        "loss for each row."
    ),
    slip("per-class", wrong_shape & comes_to(lambda want, y: want @ y)).say(
        "You sum down the columns, which gives a loss for each class. Sum along each row."
    ),
    slip("not-summed", wrong_shape & adds_up).say(
        "You return a term for each class. Add them up within each row."
    ),
    slip("extra-axis", wrong_shape & comes_to(lambda want: want)).say(
        "The losses are right, but have an extra axis. The shape should be (batch,)."
    ),
]
