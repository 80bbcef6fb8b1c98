"""The exercises of lesson 03, on overflow and underflow, and the cases and mistakes they share."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ...checking.vocabulary import *
from .._rows import EXP_RANGE, NO_KEEPDIMS

LESSON = "03-numerical-stability"
# Stability is the exercise, so the formula typed in as it stands earns only the first part.
PARTS = {"ordinary logits": 1, "wide gaps": 1, "large logits": 1, "gradient": 1, "hard cases": 1}


def draw_logits(rng: np.random.Generator) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield the part, the description and the logits of each case.

    The first cases have one kind of extreme each, so that the mistake behind a failure can be
    named.
    """

    def around(offsets: list[list[int]]) -> np.ndarray:
        return sample(rng, len(offsets), 3, scale=1.5) + np.array(offsets, np.float32)

    for shape in [(2, 3), (2, 3), (4, 4), (5, 10)]:
        yield "ordinary logits", "ordinary logits", sample(rng, *shape, scale=1.5)
    yield "wide gaps", "a wide gap in each row", around([[0, -120, 0], [-150, 0, 0]])
    yield "wide gaps", "a gap of 1,000 in each row", around([[0, 0, -1000], [0, -1000, 0]])
    yield "large logits", "large logits", around([[200], [200]])
    yield "large logits", "large logits, far apart", around([[500, -500, 500], [-500, 500, 500]])
    hard = {
        "very negative logits": around([[-200], [-200]]),
        "rows of very different sizes": around([[0], [200]]),
        "logits near 10,000": around([[9990], [9990]]),
        "logits near -10,000": around([[-9990], [-9990]]),
        "rows near 10,000, -10,000 and 0": around([[9990], [-9990], [0]]),
        "the whole range in one row": np.array([[-1e4, 1e4, 9998], [1e4, 9999, -1e4]], np.float32),
        "equal logits": np.array([[0, 0, 0], [7, 7, 7], [2, 2, -1]], np.float32),
        "moderate gaps": around([[0, -8, -16], [-12, 0, -30], [-60, -20, 0]]),
        "moderately negative logits": around([[-18], [-25], [-70]]),
        "moderately large logits": around([[30], [60], [87]]),
        "one row": sample(rng, 1, 4),
        "one class": sample(rng, 3, 1),
        "one row and one class": sample(rng, 1, 1),
        "many rows": sample(rng, 70, 2),
        "many classes": sample(rng, 2, 120),
    }
    for about, logits in hard.items():
        yield "hard cases", about, logits


def cases(
    builtin: Operator, part: str, about: str, args: dict[str, np.ndarray], head: np.ndarray
) -> tuple[Case, Case]:
    """Return a case for the values and one for the gradient, both compared with `builtin`'s.

    Values must be within 0.01, or within 0.001 in a hard case whose logits are small. `head` is
    the gradient that arrives at the result.
    """
    atol = 1e-3 if part == "hard cases" and abs(args["y_linear"]).max() <= 100 else 1e-2
    plain, recorded = both_ways(
        builtin, about, args, head, part, within(rtol=0, atol=atol), within(rtol=0, atol=5 * atol)
    )
    is_gentle = part in ("ordinary logits", "wide gaps")
    return plain, replace(recorded, part="gradient" if is_gentle else "hard cases")


def tops(y_linear: np.ndarray) -> np.ndarray:
    """Return each row's largest logit."""
    return y_linear.max(axis=1)


def breaks_rows(chosen: Callable[[np.ndarray], np.ndarray]) -> Symptom:
    """Return a symptom: certain rows of the result, and no others, hold nothing finite.

    `chosen` takes each row's largest logit, and returns a mask of those rows. The symptom never
    fits a case with wide gaps, where a row can break for another reason.
    """

    def test(y_linear: np.ndarray, got: np.ndarray) -> bool:
        rows = chosen(tops(y_linear))
        broken = ~np.isfinite(got).reshape(len(rows), -1).any(axis=1)
        return bool(rows.any()) and np.array_equal(broken, rows)

    return ~wide_gaps & when(test)


def levels_off(got: np.ndarray, want: np.ndarray, wrong: np.ndarray) -> bool:
    """Whether every wrong entry should be far from 0, and stops short of that."""
    return bool(((abs(got) < abs(want)) & (abs(want) > EXP_RANGE))[wrong].all())


# The case has ordinary logits.
ordinary = when(lambda t: t.case.about.startswith("ordinary logits"))
# Some row has logits further apart than float32's exp can span.
wide_gaps = when(lambda y_linear: np.ptp(y_linear, axis=1).max() > EXP_RANGE)
# Some logit is too far from 0 for float32's exp.
extreme = when(lambda y_linear: abs(y_linear).max() > EXP_RANGE)
# Every entry of the result is NaN or infinite.
nothing_finite = when(lambda got: not np.isfinite(got).any())
# Infinite just where the probability is tiny. An overflow would spoil the other entries.
underflows = when(lambda got, want: np.array_equal(np.isinf(got), abs(want) > EXP_RANGE))

SHARED_MISTAKES = [
    mistake("log-of-zero", wide_gaps & underflows).say(
        "The result is infinite where a logit is far below its row's largest: a probability "
        "underflows to 0 before the log is taken. Get to its log without forming the probability."
    ),
    mistake("levels-off", when(levels_off)).say(
        "Where a logit is far below its row's largest, your result stops short of the true value. "
        "An epsilon or a clip does that: it hides the infinity, but the answer is still wrong."
    ),
    mistake("overflow", breaks_rows(lambda top: top > EXP_RANGE)).say(
        "Rows of large logits give inf or NaN, because exp overflows. Each row needs a shift of "
        "its own that leaves no exponent above 0."
    ),
    mistake("low-rows", when(lambda y_linear: y_linear.max() < -EXP_RANGE) & nothing_finite).say(
        "Rows of very negative logits give inf or NaN: every exp is 0, and so is their sum. The "
        "shift has to lift such a row, just as it lowers a large one."
    ),
    mistake("global-max", breaks_rows(lambda top: top < top.max() - EXP_RANGE)).say(
        "Rows far below the batch's largest logit give inf or NaN. One shift for the whole batch "
        "makes every exp in them 0; each row needs its own."
    ),
    NO_KEEPDIMS,
    mistake("nan-gradient", wrong_gradient & has_nan & extreme).say(
        "The values are right, but the gradient is NaN for extreme logits. A step in between "
        "overflows or takes log(0), and the backward pass goes through it even if you discard it."
    ),
]
