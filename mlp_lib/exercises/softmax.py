from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close, near
from ..checking.oracle import evaluate, gradient, sample

EXP_RANGE = 80  # float32's exp is 0 or inf not far beyond this


def both_ways(
    rng: np.random.Generator, about: str, logits: np.ndarray, part: str = ""
) -> list[Case]:
    """The values, and then the gradient. By default each counts for the part of that name."""
    logits = logits.astype(np.float32)
    atol = 1e-3 if abs(logits).max() > 30 or not part else 1e-5
    args, returns = {"y_linear": logits}, near(evaluate(nd.softmax, logits), atol=atol)
    head = sample(rng, *logits.shape, scale=1.5)
    slope = near(gradient(nd.softmax, head, logits), atol=5 * atol)
    return [
        Case(part or "values", about, args, returns),
        Case(
            part or "gradient",
            f"{about}, inside record()",
            args,
            returns,
            head=head,
            gradient=slope,
        ),
    ]


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for shape in [(2, 3), (2, 3), (4, 4), (5, 10)]:
        yield from both_ways(rng, "ordinary logits", sample(rng, *shape, scale=1.5))

    def shifted(*offsets: float) -> np.ndarray:
        return sample(rng, len(offsets), 3, scale=1.5) + np.array(offsets)[:, None]

    hard = {
        "large logits": shifted(200, 200),
        "very negative logits": shifted(-200, -200),
        "rows of very different sizes": shifted(0, 200),
        "a wide gap within each row": sample(rng, 2, 3) + [[-300, 300, 300], [300, -300, 0]],
        "logits near ±10,000": shifted(9990, -9990, 0),
        "the whole range in one row": np.array([[-1e4, 0, 1e4], [1e4, 9999, -1e4]]),
        "equal logits": np.array([[0, 0, 0], [7, 7, 7], [2, 2, -1]]),
        "moderate logits": sample(rng, 3, 4, scale=12),
        "moderately negative logits": shifted(-18, -25),
        "one row": sample(rng, 1, 4),
        "one class": sample(rng, 3, 1),
        "one row and one class": sample(rng, 1, 1),
        "many rows": sample(rng, 70, 2),
        "many classes": sample(rng, 2, 120),
    }
    for about, logits in hard.items():
        yield from both_ways(rng, about, logits, "hard cases")


def bad_rows(t: Trial) -> np.ndarray:
    return t.wrong.any(axis=1)


def softmax_of(logits: np.ndarray) -> np.ndarray:
    return evaluate(nd.softmax, logits)


def low_rows_vanish(t: Trial) -> bool:
    tops = t.args["y_linear"].max(axis=1)
    return np.array_equal(bad_rows(t), tops < tops.max() - EXP_RANGE)


def overflows(t: Trial) -> bool:
    return bool(np.isnan(t.got).any(axis=1).all() and t.args["y_linear"].min() > EXP_RANGE)


def has_temperature(t: Trial) -> bool:
    """The gaps between log-probabilities are the gaps between logits, times one other factor."""
    factors = np.diff(np.log(t.got)) / np.diff(t.args["y_linear"])
    return close(t.got.sum(axis=1), 1) and factors[0, 0] > 0.01 and close(factors, factors[0, 0])


def sum_is_constant(t: Trial) -> bool:
    """The numerator's gradient alone, except at each row's maximum, which the shift reaches."""
    logits = t.args["y_linear"]
    others = logits < logits.max(axis=1, keepdims=True)
    return t.case.part == "gradient" and close(t.got[others], (t.case.head * t.seen.result)[others])


def lost_keepdims(t: Trial) -> bool:
    rows, classes = next(iter(t.args.values())).shape
    matrix, vector = rf"\[{rows},{classes}\]", rf"\[{rows}\]"
    return t.raised(f"broadcast together with shapes ({matrix} {vector}|{vector} {matrix})")


NO_KEEPDIMS = Mistake(
    "no-keepdims",
    Fault.ERROR,
    lost_keepdims,
    "A sum or maximum over each row has shape (batch,), which does not broadcast against "
    "(batch, classes). Keep it as a column: see `keepdims`.",
)

MISTAKES = [
    Mistake(
        "columns",
        Fault.VALUES,
        lambda t: close(t.got.sum(axis=0), 1) and len(t.got) > 1,
        "Your columns sum to 1; each row should. A row is one example, so work along axis 1.",
    ),
    Mistake(
        "whole-batch-sum",
        Fault.VALUES,
        lambda t: close(t.got.sum(), 1) and len(t.got) > 1 and t.case.part == "values",
        "Your whole batch sums to 1; each row should. A sum with no axis adds up every entry.",
    ),
    Mistake(
        "log-probabilities",
        Fault.VALUES,
        lambda t: close(np.exp(t.got), t.want),
        "These are the logs of the probabilities, not the probabilities themselves.",
    ),
    Mistake(
        "reversed",
        Fault.VALUES,
        lambda t: close(t.got, softmax_of(-t.args["y_linear"])),
        "The smallest logit gets the largest probability. A sign or a subtraction is reversed.",
    ),
    Mistake(
        "sigmoid",
        Fault.VALUES,
        lambda t: close(t.got, evaluate(nd.sigmoid, t.args["y_linear"])),
        "This is the sigmoid, which treats each entry alone. In softmax a row shares a total of 1.",
    ),
    Mistake(
        "no-exponential",
        Fault.VALUES,
        lambda t: t.case.part == "values" and close(t.got.sum(axis=1), 1) and t.got.min() <= 0,
        "Your rows sum to 1, but not every entry is positive. Softmax exponentiates first.",
    ),
    Mistake(
        "not-normalised",
        Fault.VALUES,
        lambda t: t.case.part == "values" and close(t.got / t.got.sum(axis=1)[:, None], t.want),
        "Within each row the proportions are right, but the rows do not sum to 1. Look at what "
        "you divide by.",
    ),
    Mistake(
        "scaled-logits",
        Fault.VALUES,
        has_temperature,
        "Your rows sum to 1, but are too flat or too sharp, as if the logits were multiplied by a "
        "constant or the base were not e.",
    ),
    Mistake(
        "overflow",
        Fault.VALUES,
        overflows,
        "Large logits give NaN: exp overflows to inf above 88, and inf / inf is NaN. Adding a "
        "constant to a row does not change its softmax, so use one that keeps exp small.",
    ),
    Mistake(
        "global-max",
        Fault.VALUES,
        lambda t: low_rows_vanish(t) and np.isnan(t.got[bad_rows(t)]).all(),
        "Rows far below the batch's largest logit become 0 / 0. You shift the whole batch by one "
        "maximum; each row needs its own.",
    ),
    Mistake(
        "global-max-hidden",
        Fault.VALUES,
        lambda t: low_rows_vanish(t) and close(t.got[bad_rows(t)], 0),
        "Rows far below the batch's largest logit sum to 0. You shift the whole batch by one "
        "maximum, and an epsilon only hides the NaN; each row needs its own.",
    ),
    Mistake(
        "shared-shift",
        Fault.VALUES,
        lambda t: (
            np.isnan(t.got).any()
            and np.ptp(t.args["y_linear"].max(axis=1))
            > EXP_RANGE
            > np.ptp(t.args["y_linear"], 1).max()
        ),
        "Rows of very different sizes give NaN, though each would be fine alone. They share one "
        "shift; each row needs its own.",
    ),
    Mistake(
        "underflow",
        Fault.VALUES,
        lambda t: t.args["y_linear"].max() < -EXP_RANGE and not np.nan_to_num(t.got).any(),
        "A row of very negative logits underflows: every exp is 0. The shift has to lift such a "
        "row, just as it lowers a large one.",
    ),
    Mistake(
        "shift-is-not-the-max",
        Fault.VALUES,
        lambda t: np.isnan(t.got).any() and np.ptp(t.args["y_linear"][bad_rows(t)], 1).min() > 88,
        "A wide gap within a row gives NaN: after your shift, some logit is still large enough "
        "to overflow. Which shift leaves none above 0?",
    ),
    Mistake(
        "clipped-logits",
        Fault.VALUES,
        lambda t: abs(t.args["y_linear"]).min() > EXP_RANGE and close(t.got, 1 / t.got.shape[1]),
        "Extreme logits come out as ties. Clipping or squashing them stops the overflow, but "
        "loses the differences between them, which are all that softmax depends on.",
    ),
    NO_KEEPDIMS,
    Mistake(
        "fixed-class-count",
        Fault.ERROR,
        lambda t: (
            t.passed(lambda case: case.args["y_linear"].shape[1] == 10 and case.head is None)
            and t.case.head is None
            and t.case.part == "values"
        ),
        "Your function works for 10 classes, but not for this shape. Read the sizes off the input.",
    ),
    Mistake(
        "squeezed",
        Fault.SHAPE,
        lambda t: close(t.got.ravel(), t.want.ravel()),
        "The values are right, but the shape is not. The result must keep the shape of the input.",
    ),
    Mistake(
        "constant-denominator",
        Fault.GRADIENT,
        sum_is_constant,
        "The values are right, but autograd treats the row's sum as a constant. Did it go through "
        "NumPy, asscalar or detach?",
    ),
    Mistake(
        "nan-gradient",
        Fault.GRADIENT,
        lambda t: np.isnan(t.got).any() and abs(t.args["y_linear"]).max() > EXP_RANGE,
        "The values are right, but the gradient is NaN for extreme logits. A step in between "
        "overflows to inf, or takes log(0), and the backward pass has to go through it.",
    ),
]

EXERCISE = Exercise(
    name="softmax",
    lesson="02-mlp-scratch",
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Each row is one example. Get the formula right for small logits first, row by row.",
        "A reduction drops its axis unless you pass `keepdims=True`. Print the shapes as you go.",
        "exp(100) is inf in float32. Subtracting one number from a whole row changes nothing in "
        "its softmax. Which number leaves no exponent above 0, and at least one equal to 0?",
    ],
    builtins=["softmax", "log_softmax", "softmin", "SoftmaxActivation", "SoftmaxOutput"],
    stand_in=nd.softmax,
)
