from collections.abc import Iterator

import numpy as np
from mxnet import gluon, nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close, near
from ..checking.oracle import evaluate, gradient, sample
from ._losses import LOSS_SHAPES

LARGEST_EPSILON = 1e-6
COST_OF_ZERO = 13


def builtin(yhat: nd.NDArray, y: nd.NDArray) -> nd.NDArray:
    return gluon.loss.SoftmaxCELoss(from_logits=True)(yhat.log(), y.argmax(axis=1))


def both_ways(
    rng: np.random.Generator, about: str, yhat: np.ndarray, labels: np.ndarray, part: str = ""
) -> list[Case]:
    """The values, and then the gradient. By default each counts for the part of that name."""
    yhat, y = yhat.astype(np.float32), np.eye(yhat.shape[1], dtype=np.float32)[labels]
    truth = yhat[y == 1]
    # Only the hard cases are strict about the epsilon, so too large a one is a near miss.
    slack = 1e-4 + LARGEST_EPSILON / np.maximum(truth, 1e-3) if part else np.full(len(y), 2e-2)
    slack = 1.5 * slack
    head = sample(rng, len(y), scale=1.5)
    with np.errstate(invalid="ignore"):
        returns = near(evaluate(builtin, yhat, y), atol=slack).allowing(truth == 0, COST_OF_ZERO)
        exact = gradient(builtin, head, yhat, y)
        slope = near(exact, atol=1e-4 + abs(exact) * slack[:, None])
    slope = slope.allowing((yhat == 0) | np.isin(truth, (0, 1))[:, None])
    args = {"yhat": yhat, "y": y}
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


def predictions(rng: np.random.Generator, rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities that favour the true class in odd rows, and another in even ones."""
    labels = rng.integers(classes, size=rows)
    truth = rng.integers(10, 25, rows) / 100 + np.arange(rows) % 2 * 0.45
    others = rng.uniform(1, 2, (rows, classes))
    others[np.arange(rows), (labels + 1) % classes] = 2 * classes
    others[np.arange(rows), labels] = 0
    yhat = others / others.sum(axis=1, keepdims=True) * (1 - truth[:, None])
    yhat[np.arange(rows), labels] = truth
    return yhat, labels


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for shape in [(2, 3), (2, 3), (4, 4), (5, 10)]:
        yield from both_ways(rng, "ordinary predictions", *predictions(rng, *shape))
    hard = {
        "a 0 on a wrong class": ([[0.25, 0.75, 0], [0, 0.4, 0.6]], [0, 2]),
        "perfect predictions": ([[0, 1, 0], [1, 0, 0]], [1, 0]),
        f"a 0 on the true class, which costs at least {COST_OF_ZERO}": (
            [[0, 0.3, 0.7], [0.2, 0.5, 0.3]],
            [0, 1],
        ),
        "very unlikely and very likely true classes": (
            [[0.001, 0.6, 0.399], [0.003, 0.007, 0.99], [0.0005, 0.999, 0.0005]],
            [0, 1, 1],
        ),
        "one row": predictions(rng, 1, 4),
        "two classes": predictions(rng, 3, 2),
        "one class": ([[1], [1]], [0, 0]),
        "many rows": predictions(rng, 70, 3),
        "many classes": predictions(rng, 2, 40),
    }
    for about, (yhat, labels) in hard.items():
        yield from both_ways(rng, about, np.array(yhat), np.array(labels), "hard cases")


def true_class(t: Trial) -> np.ndarray:
    return t.args["yhat"][t.args["y"] == 1]


def is_about(t: Trial, values: np.ndarray | float) -> bool:
    """Whether an ordinary case gave these values, which are plainly not the right ones."""
    return t.case.part == "values" and close(t.got.ravel(), values, rtol=2e-3, atol=1e-4)


def has_binary_terms(t: Trial) -> bool:
    other_terms = np.log1p(-t.args["yhat"], where=t.args["y"] == 0, out=np.zeros_like(t.args["y"]))
    return is_about(t, t.want - other_terms.sum(axis=1))


def zero_is_cheap(t: Trial, low: float, high: float) -> bool:
    return not true_class(t)[t.wrong].any() and all(low <= cost < high for cost in t.got[t.wrong])


def epsilon_shows(t: Trial) -> bool:
    """The loss is too low by what one constant, added to each probability, would explain."""
    added = np.exp(-t.got) - true_class(t)
    return len(added) > 1 and 2e-6 < added[0] < 0.11 and close(added, added[0], 0.02, 2e-7)


LARGE_EPSILON = (
    "Your epsilon or floor is too large: it changes losses that matter. Use at most 1e-6."
)

MISTAKES = [
    Mistake(
        "sign",
        Fault.VALUES,
        lambda t: is_about(t, -t.want),
        "Your loss has the wrong sign. The log of a probability is negative; a loss is positive.",
    ),
    Mistake(
        "log-base",
        Fault.VALUES,
        lambda t: is_about(t, t.want / np.log(2)) or is_about(t, t.want / np.log(10)),
        "Your logs are to base 2 or 10. The loss uses natural logs.",
    ),
    Mistake(
        "mean-over-classes",
        Fault.VALUES,
        lambda t: is_about(t, t.want / t.args["y"].shape[1]),
        "Your loss is divided by the number of classes. Sum over the classes; do not average.",
    ),
    Mistake(
        "divided-by-batch",
        Fault.VALUES,
        lambda t: is_about(t, t.want / len(t.want)),
        "Your loss is too small by a factor of the batch size. Each row keeps its whole loss.",
    ),
    Mistake(
        "predicted-class",
        Fault.VALUES,
        lambda t: is_about(t, -np.log(t.args["yhat"].max(axis=1))),
        "You score the predicted class, not the true one. `y` says which probability counts.",
    ),
    Mistake(
        "no-log",
        Fault.VALUES,
        lambda t: any(is_about(t, v) for v in (true_class(t), -true_class(t), 1 - true_class(t))),
        "You pick out the true class's probability, but never take its log.",
    ),
    Mistake(
        "softmax-again",
        Fault.VALUES,
        lambda t: is_about(t, evaluate(builtin, evaluate(nd.softmax, t.args["yhat"]), t.args["y"])),
        "You apply softmax to `yhat`, which already holds probabilities.",
    ),
    Mistake(
        "binary-cross-entropy",
        Fault.VALUES,
        has_binary_terms,
        "You add a term for each wrong class: that is binary cross-entropy. Only the true class "
        "counts here.",
    ),
    Mistake(
        "ignores-labels",
        Fault.VALUES,
        lambda t: is_about(t, -np.log(t.args["yhat"]).sum(axis=1)),
        "Every class adds to your loss. Use `y` to keep only the true one.",
    ),
    Mistake(
        "swapped-arguments",
        Fault.VALUES,
        lambda t: (
            t.case.part == "values"
            and t.got.min() > 3
            and close(t.got / (1 - true_class(t)), t.got[0] / (1 - true_class(t)[0]))
        ),
        "You take the log of the labels. The log belongs on the prediction, `yhat`.",
    ),
    Mistake(
        "log-of-zero",
        Fault.VALUES,
        lambda t: not np.isfinite(t.got[t.wrong]).any() and (t.args["yhat"][t.wrong] == 0).any(),
        "A probability of 0 reaches the log. log(0) is -inf, and even 0 * -inf is NaN. Keep it "
        "away from 0 before the log is taken, not after.",
    ),
    Mistake(
        "zero-is-free",
        Fault.VALUES,
        lambda t: zero_is_cheap(t, -1e-3, 1e-3),
        "A probability of 0 on the true class costs nothing. It is the worst possible prediction, "
        f"and should cost at least {COST_OF_ZERO}.",
    ),
    Mistake(
        "large-epsilon", Fault.VALUES, lambda t: zero_is_cheap(t, 2, COST_OF_ZERO), LARGE_EPSILON
    ),
    Mistake("large-epsilon", Fault.VALUES, epsilon_shows, LARGE_EPSILON),
    *LOSS_SHAPES,
    Mistake(
        "nan-gradient",
        Fault.GRADIENT,
        lambda t: not np.isfinite(t.got).all() and (t.args["yhat"] == 0).any(),
        "The loss is finite, but its gradient is not where `yhat` is 0. The backward pass divides "
        "by whatever went into the log, so repairing the result afterwards is too late.",
    ),
    *(
        Mistake(
            "fixed-class-count",
            fault,
            lambda t: (
                t.case.part == "values"
                and t.passed(lambda case: case.args["y"].shape[1] == 10 and case.head is None)
            ),
            "Your function works for 10 classes, but not for this shape. Take the sizes from the "
            "input.",
        )
        for fault in (Fault.ERROR, Fault.SHAPE)
    ),
]

EXERCISE = Exercise(
    name="cross_entropy",
    lesson="02-mlp-scratch",
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Work one row by hand: `yhat = [0.2, 0.7, 0.1]` with `y = [0, 1, 0]` should cost 0.357.",
        "Multiplying by a one-hot row leaves one entry standing. Which axis then has to go, to "
        "leave one number for each example?",
        "What does your code do when `yhat` holds a 0? Whatever you do about it has to happen "
        "before the log, or the gradient will still be NaN.",
    ],
    builtins=["gluon.loss", "softmax_cross_entropy"],
    stand_in=builtin,
)
