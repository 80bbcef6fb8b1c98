"""Mistakes shared by the exercises that work on a matrix row by row."""

from ..checking.vocabulary import *

EXP_RANGE = 80  # float32's exp is 0 or inf not far beyond this


def lost_keepdims(t: Trial) -> bool:
    """Whether the error is that a vector, with an entry for each row, failed to broadcast."""
    rows, columns = next(iter(t.args.values())).shape
    matrix, vector = rf"\[{rows},{columns}\]", rf"\[{rows}\]"
    return t.raised(f"broadcast together with shapes ({matrix} {vector}|{vector} {matrix})")


NO_KEEPDIMS = slip("no-keepdims", crashes & when(lost_keepdims)).say(
    "A sum or maximum over each row has shape (batch,), which does not broadcast against "
    "(batch, classes). Keep it as a column: see `keepdims`."
)
MASK_AS_INDEX = mistake(
    "mask-as-index", ran("_scatter_set_nd") & when(lambda got: not got[:2].any())
).say(
    "Whole rows became 0. MXNet has no boolean indexing: in `out[mask] = 0` it reads the "
    "mask's 0s and 1s as row numbers."
)
