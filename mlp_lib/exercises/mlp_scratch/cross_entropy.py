"""The student writes `cross_entropy(yhat, y)`: each example's loss, from its probabilities.

Values and gradients are compared with those of Gluon's loss, which the answer may not use. The
tolerances leave room for any epsilon that the lesson allows.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import gluon, nd

from ...checking.vocabulary import *
from .._losses import LABELS_AS_INDEX, LOSS_SHAPES, comes_to
from . import LESSON

LARGEST_EPSILON = 1e-6
# The least that a probability of 0 on the true class may cost.
COST_OF_ZERO = 13


def builtin(yhat: nd.NDArray, y: nd.NDArray) -> nd.NDArray:
    return gluon.loss.SoftmaxCELoss(from_logits=True)(yhat.log(), y.argmax(axis=1))


def cases(
    rng: np.random.Generator, about: str, yhat: np.ndarray, labels: np.ndarray, part: str = ""
) -> tuple[Case, Case]:
    """Return a case for the losses of these predictions, and one for their gradient."""
    yhat, y = yhat.astype(np.float32), np.eye(yhat.shape[1], dtype=np.float32)[labels]
    p_true = yhat[y == 1]
    # Only the hard cases are strict about the epsilon, so too large a one costs only that part.
    slack = 1e-4 + LARGEST_EPSILON / np.maximum(p_true, 1e-3) if part else np.full(len(y), 2e-2)
    slack = 1.5 * slack

    def value(exact: np.ndarray) -> Tensor:
        return near(exact, atol=slack).allowing(p_true == 0, COST_OF_ZERO)

    def slope(exact: np.ndarray) -> Tensor:
        free = (yhat == 0) | np.isin(p_true, (0, 1))[:, None]
        return near(exact, atol=1e-4 + abs(exact) * slack[:, None]).allowing(free)

    with np.errstate(invalid="ignore"):
        return both_ways(builtin, about, {"yhat": yhat, "y": y}, rng, part, value, slope)


def predictions(rng: np.random.Generator, rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return probabilities and labels. Odd rows favour the true class, and even rows another."""
    labels = rng.integers(classes, size=rows)
    p_true = rng.integers(10, 25, rows) / 100 + np.arange(rows) % 2 * 0.45
    others = rng.uniform(1, 2, (rows, classes))
    others[np.arange(rows), (labels + 1) % classes] = 2 * classes
    others[np.arange(rows), labels] = 0
    yhat = others / others.sum(axis=1, keepdims=True) * (1 - p_true[:, None])
    yhat[np.arange(rows), labels] = p_true
    return yhat, labels


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for shape in [(2, 3), (2, 3), (4, 4), (5, 10)]:
        yield from cases(rng, "ordinary predictions", *predictions(rng, *shape))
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
        yield from cases(rng, about, np.array(yhat), np.array(labels), "hard cases")


def ordinary_case_gives(*formulas: Formula) -> Symptom:
    """Return a symptom: in an ordinary case, the losses are what one of the formulas gives."""
    return on("values") & comes_to(*formulas)


def true_probability(t: Trial) -> np.ndarray:
    """Return the probability that each row gives to its true class."""
    return t.args["yhat"][t.args["y"] == 1]


def with_binary_terms(yhat: np.ndarray, y: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Return the losses with a term added for each wrong class, as in binary cross-entropy."""
    return want - np.log1p(-yhat, where=y == 0, out=np.zeros_like(y)).sum(axis=1)


def after_softmax(yhat: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the losses that result if softmax is applied to the probabilities first."""
    return evaluate(builtin, evaluate(nd.softmax, yhat), y)


def logs_the_labels(t: Trial) -> bool:
    """Whether the losses look as if `yhat` and `y` had changed places.

    They are then large, and in proportion to the probability of the wrong classes.
    """
    return t.got.min() > 3 and close(
        t.got / (1 - true_probability(t)), t.got[0] / (1 - true_probability(t)[0])
    )


def logs_a_zero(yhat: np.ndarray, got: np.ndarray, wrong: np.ndarray) -> bool:
    """Whether every wrong loss is NaN or infinite, and a probability in those rows is 0."""
    return not np.isfinite(got[wrong]).any() and (yhat[wrong] == 0).any()


def zero_costs(low: float, high: float) -> Symptom:
    """Return a symptom: only a 0 on the true class goes wrong, and costs from `low` to `high`."""
    is_zero = when(lambda t: not true_probability(t)[t.wrong].any())
    return is_zero & when(lambda got, wrong: all(low <= cost < high for cost in got[wrong]))


def epsilon_shows(t: Trial) -> bool:
    """Whether the losses are too low by what one constant, added to `yhat`, would explain."""
    added = np.exp(-t.got) - true_probability(t)
    return len(added) > 1 and 2e-6 < added[0] < 0.9 and close(added, added[0], 0.02, 2e-7)


# The logs are to base 2 or 10.
other_base = ordinary_case_gives(lambda want: want / np.log(2), lambda want: want / np.log(10))
# The values are right wherever there are 10 classes, as in MNIST.
ten_classes_work = when(lambda t: t.passed(lambda c: c.args["y"].shape[1] == 10 and c.head is None))

MISTAKES = [
    slip("sign", ordinary_case_gives(lambda want: -want)).say(
        "Your loss has the wrong sign. The log of a probability is negative; a loss is positive."
    ),
    slip("log-base", other_base).say("Your logs are to base 2 or 10. The loss uses natural logs."),
    slip("mean-over-classes", ordinary_case_gives(lambda want, y: want / y.shape[1])).say(
        "Your loss is divided by the number of classes. Sum over the classes; do not average."
    ),
    slip("divided-by-batch", ordinary_case_gives(lambda want: want / len(want))).say(
        "Your loss is too small by a factor of the batch size. Each row keeps its whole loss."
    ),
    misses("predicted-class", ordinary_case_gives(lambda yhat: -np.log(yhat.max(axis=1)))).say(
        "You score the predicted class, not the true one. `y` says which probability counts."
    ),
    mistake(
        "no-log",
        ordinary_case_gives(
            true_probability, lambda t: -true_probability(t), lambda t: 1 - true_probability(t)
        ),
    ).say("You pick out the true class's probability, but never take its log."),
    partly("softmax-again", ordinary_case_gives(after_softmax)).say(
        "You apply softmax to `yhat`, which already holds probabilities."
    ),
    partly("binary-cross-entropy", ordinary_case_gives(with_binary_terms)).say(
        "You add a term for each wrong class: that is binary cross-entropy. Only the true class "
        "counts here."
    ),
    misses("ignores-labels", ordinary_case_gives(lambda yhat: -np.log(yhat).sum(axis=1))).say(
        "Every class adds to your loss. Use `y` to keep only the true one."
    ),
    partly("swapped-arguments", on("values") & when(logs_the_labels)).say(
        "You take the log of the labels. The log belongs on the prediction, `yhat`."
    ),
    mistake("lacks-log", on("values") & lacks("log")).say(
        "Your code takes no log. The loss is made from the log of the true class's probability."
    ),
    mistake("log-of-zero", when(logs_a_zero)).say(
        "A probability of 0 reaches the log. log(0) is -inf, and even 0 * -inf is NaN. Keep it "
        "away from 0 before the log is taken, not after."
    ),
    mistake("zero-is-free", zero_costs(-1e-3, 1e-3)).say(
        "A probability of 0 on the true class costs nothing. It is the worst possible prediction, "
        f"and should cost at least {COST_OF_ZERO}."
    ),
    slip("large-epsilon", zero_costs(2, COST_OF_ZERO) | when(epsilon_shows)).say(
        "Your epsilon or floor is too large: it changes losses that matter. Use at most 1e-6."
    ),
    *LOSS_SHAPES,
    LABELS_AS_INDEX,
    mistake("nan-gradient", wrong_gradient & not_finite & when(lambda yhat: (yhat == 0).any())).say(
        "Where `yhat` is 0, your loss is finite, but its gradient is NaN or infinite. The backward "
        "pass divides by whatever went into the log, so it is too late to repair the result."
    ),
    partly("fixed-class-count", (crashes | wrong_shape) & on("values") & ten_classes_work).say(
        "Your function works for 10 classes, but not for this shape. Take the sizes from the input."
    ),
]

EXERCISE = Exercise(
    name="cross_entropy",
    lesson=LESSON,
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
