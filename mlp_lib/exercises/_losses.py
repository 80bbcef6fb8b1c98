"""Mistakes shared by the exercises that return one loss for each row of the labels `y`."""

from ..checking.vocabulary import *


def comes_to(*formulas: Formula) -> Symptom:
    """Return a symptom: the values, in whatever shape, are roughly what one formula gives."""
    return holds(*formulas, rtol=2e-3, atol=1e-4)


# The result is a single number.
one_number = wrong_shape & when(lambda got: got.size == 1)
# The result has a term for each class, and each row's terms add up to its loss.
adds_up = when(lambda got, want, y: got.shape == y.shape and close(got.sum(axis=1), want))

# The code uses `y` as an index.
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
