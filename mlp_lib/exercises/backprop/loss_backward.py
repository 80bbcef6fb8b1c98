"""The student writes `loss_backward(logits, y)`, the gradient of the mean cross-entropy.

It is compared with autograd's: first for one example, then for a batch, and then for extreme
logits.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._losses import LABELS_AS_INDEX
from . import AUTOGRAD, HARD, LESSON, by_autograd, draw_labels, mean_loss, scaled_by

ONE, BATCH = "one example", "a batch"


def stand_in(logits: nd.NDArray, y: nd.NDArray) -> nd.NDArray:
    return by_autograd(lambda scores: mean_loss(scores, y), [logits])[0]


def exact(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return autograd's gradient for the logits."""
    return gradient(mean_loss, np.ones(1), logits, y)


def loss_case(part: str, about: str, logits: np.ndarray, y: np.ndarray) -> Case:
    """Return a case that expects autograd's gradient, less strictly if the logits are large."""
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


def probabilities(logits: np.ndarray) -> np.ndarray:
    return evaluate(nd.softmax, logits)


def in_place_of_probabilities(formula: Callable[[np.ndarray], Any]) -> Symptom:
    """Return a symptom: the answer uses `formula(logits)` where it needs probabilities."""
    return on(ONE) & gives(lambda logits, want: want - probabilities(logits) + formula(logits))


def only_labels_divided(logits: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Return the result of the mistake "brackets", in which one term is not averaged."""
    return want + probabilities(logits) * (1 - 1 / len(want))


# Some logit is beyond ±100.
extreme = when(lambda logits: abs(logits).max() > 100)
# The result is the loss itself.
is_the_loss = gives(lambda logits, y: evaluate(mean_loss, logits, y)[0])
# The result is the right one summed over the batch, or the mean of all its entries.
merged = holds(lambda want: want.sum(axis=0), lambda want: want.mean())

MISTAKES = [
    slip("brackets", gives(only_labels_divided)).say(
        "The labels are divided by the batch size, but the probabilities are not."
    ),
    slip("negated", scaled_by(-1)).say(
        "The sign is reversed. Raising the true class's logit lowers the loss, so that entry "
        "should be negative."
    ),
    slip("summed-loss", scaled_by(lambda want: len(want))).say(
        "This is the gradient of the sum of the losses. The loss here is their mean."
    ),
    slip("divided-by-classes", on(ONE) & scaled_by(lambda want: 1 / want.shape[1])).say(
        "Your gradient is divided by the number of classes. The mean is over the examples only."
    ),
    misses("no-softmax", in_place_of_probabilities(lambda x: x)).say(
        "You treat the logits as if they were probabilities already."
    ),
    partly("log-probabilities", in_place_of_probabilities(lambda x: np.log(probabilities(x)))).say(
        "You have the logs of the probabilities where the probabilities themselves belong."
    ),
    slip("softmax-of-columns", in_place_of_probabilities(lambda x: 1)).say(
        "With one row, every class gets probability 1, as in a softmax down the columns. It should "
        "run along each row."
    ),
    partly("ignores-labels", on(ONE) & gives(probabilities)).say(
        "This is the gradient of the log-of-a-sum term alone. The loss also has a term in y."
    ),
    mistake(
        "true-class-only", on(ONE) & ~all_zero & when(lambda got, y: not got[y == 0].any())
    ).say(
        "Only the true class gets a gradient. Raising any other logit takes probability away from "
        "it, so every logit affects the loss."
    ),
    misses("no-probabilities", on(ONE) & lacks("softmax|exp")).say(
        "Your code never works out the softmax's probabilities, which the gradient is made from."
    ),
    mistake("overflow", extreme & not_finite).say(
        "Extreme logits give NaN or inf. `nd.softmax` is safe and allowed, and you need not divide "
        "by a probability."
    ),
    mistake("vanishes-when-wrong", extreme & gives(lambda: 0)).say(
        "The gradient vanishes for extreme logits, though the prediction is poor. An epsilon or a "
        "clip can do that; the formula needs neither."
    ),
    misses("returns-the-loss", wrong_shape & is_the_loss).say(
        "This is the loss itself. Its gradient has one entry for each logit."
    ),
    partly("rows-merged", wrong_shape & merged).say(
        "The batch axis is summed or averaged away. Each example keeps its own row of gradients."
    ),
    LABELS_AS_INDEX,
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
