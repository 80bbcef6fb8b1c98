"""The logits that test a function's stability, and the ways in which they break it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..checking import Case, Fault, Mistake, Trial, near
from ..checking.oracle import sample
from .softmax import EXP_RANGE, NO_KEEPDIMS

LESSON = "03-numerical-stability"
# Stability is the exercise, so the formula typed in as it stands earns only the first part.
PARTS = {"ordinary logits": 1, "wide gaps": 1, "large logits": 1, "gradient": 1, "hard cases": 1}


def draw_logits(rng: np.random.Generator) -> Iterator[tuple[str, str, np.ndarray]]:
    """A part, a description and logits. One extreme at a time first, so that it can be named."""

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


def both_ways(
    part: str,
    about: str,
    args: dict[str, np.ndarray],
    value: np.ndarray,
    head: np.ndarray,
    slope: np.ndarray,
) -> list[Case]:
    """The values, and then the gradient. Only the hard cases hold small logits to 0.001."""
    strict = part == "hard cases" and abs(args["y_linear"]).max() <= 100
    atol = 1e-3 if strict else 1e-2
    plain = Case(part, about, args, near(value, rtol=0, atol=atol))
    recorded = replace(
        plain,
        part="gradient" if part in ("ordinary logits", "wide gaps") else "hard cases",
        about=f"{about}, inside record()",
        head=head,
        gradient=near(slope, rtol=0, atol=5 * atol),
    )
    return [plain, recorded]


def is_ordinary(t: Trial) -> bool:
    return t.case.about.startswith("ordinary logits")


def has_wide_gaps(t: Trial) -> bool:
    return bool(np.ptp(t.args["y_linear"], axis=1).max() > EXP_RANGE)


def far_below(t: Trial) -> np.ndarray:
    """The entries of the result that stand for a probability too small for float32."""
    return abs(t.want) > EXP_RANGE


def tops(t: Trial) -> np.ndarray:
    return t.args["y_linear"].max(axis=1)


def breaks_rows(t: Trial, rows: np.ndarray) -> bool:
    """Whether these rows, and no others, hold nothing finite."""
    broken = ~np.isfinite(t.got).reshape(len(rows), -1).any(axis=1)
    return bool(rows.any()) and np.array_equal(broken, rows)


def levels_off(t: Trial) -> bool:
    short = np.isfinite(t.got) & (abs(t.got) < abs(t.want))
    return bool((short & far_below(t))[t.wrong].all())


def underflows(t: Trial) -> bool:
    """Infinite just where the probability is tiny. An overflow would spoil the other entries."""
    return has_wide_gaps(t) and np.array_equal(np.isinf(t.got), far_below(t))


SHARED_MISTAKES = [
    Mistake(
        "log-of-zero",
        Fault.VALUES,
        underflows,
        "The result is infinite where a logit is far below its row's largest: a probability "
        "underflows to 0 before the log is taken. Get to its log without forming the probability.",
    ),
    Mistake(
        "levels-off",
        Fault.VALUES,
        levels_off,
        "Where a logit is far below its row's largest, your result stops short of the true value. "
        "An epsilon or a clip does that: it hides the infinity, but the answer is still wrong.",
    ),
    Mistake(
        "overflow",
        Fault.VALUES,
        lambda t: not has_wide_gaps(t) and breaks_rows(t, tops(t) > EXP_RANGE),
        "Rows of large logits give inf or NaN, because exp overflows. Shift each row before you "
        "exponentiate, so that no exponent is above 0.",
    ),
    Mistake(
        "low-rows",
        Fault.VALUES,
        lambda t: tops(t).max() < -EXP_RANGE and not np.isfinite(t.got).any(),
        "Rows of very negative logits give inf or NaN: every exp is 0, and so is their sum. The "
        "shift has to lift such a row, just as it lowers a large one.",
    ),
    Mistake(
        "global-max",
        Fault.VALUES,
        lambda t: not has_wide_gaps(t) and breaks_rows(t, tops(t) < tops(t).max() - EXP_RANGE),
        "Rows far below the batch's largest logit give inf or NaN. One shift for the whole batch "
        "makes every exp in them 0; each row needs its own.",
    ),
    NO_KEEPDIMS,
    Mistake(
        "nan-gradient",
        Fault.GRADIENT,
        lambda t: np.isnan(t.got).any() and abs(t.args["y_linear"]).max() > EXP_RANGE,
        "The values are right, but the gradient is NaN for extreme logits. A step in between "
        "overflows or takes log(0), and the backward pass goes through it even if you discard it.",
    ),
]
