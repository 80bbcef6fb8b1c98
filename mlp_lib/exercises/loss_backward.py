from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close, near
from ..checking.oracle import evaluate, gradient, sample
from ._backprop import AUTOGRAD, HARD, LESSON, by_autograd, draw_labels, mean_loss, scaled_by

ONE, BATCH = "one example", "a batch"


def stand_in(logits: nd.NDArray, y: nd.NDArray) -> nd.NDArray:
    return by_autograd(lambda scores: mean_loss(scores, y), [logits])[0]


def exact(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    return gradient(mean_loss, np.ones(1), logits, y)


def loss_case(part: str, about: str, logits: np.ndarray, y: np.ndarray) -> Case:
    logits = logits.astype(np.float32)
    atol = 1e-3 if abs(logits).max() > 30 else 1e-5
    return Case(part, about, {"logits": logits, "y": y}, near(exact(logits, y), atol=atol))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def drawn(rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
        return sample(rng, rows, classes, scale=1.5), draw_labels(rng, rows, classes)

    for classes in (3, 4, 10):
        yield loss_case(ONE, "one row", *drawn(1, classes))
    for shape in [(2, 3), (5, 3), (4, 4)]:
        yield loss_case(BATCH, "several rows", *drawn(*shape))
    logits, y = drawn(2, 3)
    hard = {
        "large logits": (logits + 200, y),
        "rows near ±10,000": (logits + [[9990], [-9990]], y),
        "confident and wrong": (logits - 500 * y, y),
        "confident and right": (logits + 500 * y, y),
        "equal logits": (np.zeros_like(y), y),
        "one class": drawn(3, 1),
        "many rows": drawn(70, 2),
    }
    for about, pair in hard.items():
        yield loss_case(HARD, about, *pair)


def probabilities(t: Trial) -> np.ndarray:
    return evaluate(nd.softmax, t.args["logits"])


def uses_as_probabilities(t: Trial, values: np.ndarray | float) -> bool:
    return t.case.part == ONE and close(t.got - t.want, values - probabilities(t))


def is_extreme(t: Trial) -> bool:
    return bool(abs(t.args["logits"]).max() > 100)


MISTAKES = [
    Mistake(
        "brackets",
        Fault.VALUES,
        lambda t: (
            len(t.want) > 1 and close(t.got - t.want, probabilities(t) * (1 - 1 / len(t.want)))
        ),
        "Only the labels are divided by the batch size. Check your brackets.",
    ),
    Mistake(
        "negated",
        Fault.VALUES,
        lambda t: scaled_by(t, -1),
        "The sign is reversed. Raising the true class's logit lowers the loss, so that entry "
        "should be negative.",
    ),
    Mistake(
        "summed-loss",
        Fault.VALUES,
        lambda t: scaled_by(t, len(t.want)),
        "This is the gradient of the sum of the losses. The loss here is their mean.",
    ),
    Mistake(
        "divided-by-classes",
        Fault.VALUES,
        lambda t: t.case.part == ONE and scaled_by(t, 1 / t.want.shape[1]),
        "Your gradient is divided by the number of classes. The mean is over the examples only.",
    ),
    Mistake(
        "no-softmax",
        Fault.VALUES,
        lambda t: uses_as_probabilities(t, t.args["logits"]),
        "You treat the logits as if they were probabilities already.",
    ),
    Mistake(
        "log-probabilities",
        Fault.VALUES,
        lambda t: uses_as_probabilities(t, np.log(probabilities(t))),
        "You have the logs of the probabilities where the probabilities themselves belong.",
    ),
    Mistake(
        "softmax-of-columns",
        Fault.VALUES,
        lambda t: uses_as_probabilities(t, 1),
        "With one row, every class gets probability 1, as in a softmax down the columns. It "
        "should run along each row.",
    ),
    Mistake(
        "ignores-labels",
        Fault.VALUES,
        lambda t: t.case.part == ONE and close(t.got, probabilities(t)),
        "This is the gradient of the log-of-a-sum term alone. The loss also has a term in y.",
    ),
    Mistake(
        "true-class-only",
        Fault.VALUES,
        lambda t: t.case.part == ONE and t.got.any() and not t.got[t.args["y"] == 0].any(),
        "Only the true class gets a gradient. Raising any other logit takes probability away from "
        "it, so every logit affects the loss.",
    ),
    Mistake(
        "overflow",
        Fault.VALUES,
        lambda t: is_extreme(t) and not np.isfinite(t.got).all(),
        "Extreme logits give NaN or inf: an exp overflows, or you divide by 0. `nd.softmax` is "
        "safe and allowed, and you need not divide by a probability.",
    ),
    Mistake(
        "vanishes-when-wrong",
        Fault.VALUES,
        lambda t: is_extreme(t) and close(t.got, 0),
        "The gradient vanishes for extreme logits, though the prediction is poor. An epsilon or a "
        "clip can do that; the formula needs neither.",
    ),
    Mistake(
        "returns-the-loss",
        Fault.SHAPE,
        lambda t: t.got.size == 1 and close(t.got, evaluate(mean_loss, *t.args.values())[0]),
        "This is the loss itself. Its gradient has one entry for each logit.",
    ),
    Mistake(
        "rows-merged",
        Fault.SHAPE,
        lambda t: close(t.got.ravel(), t.want.sum(axis=0)) or close(t.got, t.want.mean()),
        "The batch axis is summed or averaged away. Each example keeps its own row of gradients.",
    ),
]

EXERCISE = Exercise(
    name="loss_backward",
    lesson=LESSON,
    parts={ONE: 3, BATCH: 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Start with one row. Its loss has two terms; differentiate each with respect to one logit.",
        "The lesson gives the first term's derivative. The second is linear in the logits. If you "
        "have both, each row of your result sums to 0.",
        "A logit affects only its own row's loss. What share does one row have in the mean?",
    ],
    builtins=AUTOGRAD,
    stand_in=stand_in,
)
