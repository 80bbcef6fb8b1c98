"""The student writes `fit(X, y, X_val, y_val)`, the capstone, which trains a whole network.

The weights that it returns are scored on MNIST images that it was not given, and each threshold of
accuracy is a part. Pixels and labels are permuted, so that weights trained beforehand fail.
"""

import ast
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.calls import USED_BLANK_IMAGES
from ...checking.hiding import CLOSED_FILES
from ...checking.mistakes import shortcut
from ...checking.vocabulary import *
from ...data import Images, load_mnist
from .._layers import dense
from . import LESSON

# Numbers of images.
TRAINING, VALIDATION, UNSEEN = 5000, 1000, 20_000
MAX_WIDTH = 1024
# benchmarks/capstone.py measures how far the solution stays above the last of these.
THRESHOLDS = {"80% right": 0.80, "90% right": 0.90, "92% right": 0.92, "94% right": 0.94}
# The grader's seed is not that of `check`, so it passes a result that is this far short. The less
# that a network has learned, the more it varies. benchmarks/margin.py measures what these cover.
MARGINS = {"80% right": 0.08, "90% right": 0.04, "92% right": 0.025, "94% right": 0.015}
POINTS = [2, 1, 1, 1]
GUESSING = 0.2  # no digit makes up more than 12% of the images


@functools.cache
def pool() -> Images:
    """Return MNIST's training set, to draw from. The test set is kept for the lesson's end."""
    return load_mnist()[0]


def rows_of(images: Images) -> np.ndarray:
    """Return the images as rows of pixels from 0 to 1."""
    return images.pixels.reshape(len(images), -1) / np.float32(255)


def scrambled_split(rng: np.random.Generator) -> tuple[Images, Images, Images]:
    """Return training, validation and unseen images, with pixels and labels permuted.

    All three get the same permutations, which make the task no harder for an MLP.
    """
    drawn = pool()[rng.permutation(len(pool()))[: TRAINING + VALIDATION + UNSEEN]]
    pixels = drawn.pixels.reshape(len(drawn), -1).take(rng.permutation(784), axis=1)
    images = Images(pixels, rng.permutation(10)[drawn.labels].astype(np.float32))
    return images[:TRAINING], images[TRAINING:-UNSEEN], images[-UNSEEN:]


def guesses(params: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Return the network's class for each row, or -1 where its logits overflow."""
    signal = nd.array(rows)
    for layer in range(3):
        bias = nd.array(params[2 * layer + 1].ravel())
        weight = nd.array(params[2 * layer].reshape(-1, bias.size))
        signal = dense(nd.relu(signal) if layer else signal, weight, bias)
    logits = signal.asnumpy()
    return np.where(np.isfinite(logits).all(axis=1), logits.argmax(axis=1), -1)


def accuracy(params: Sequence[np.ndarray], rows: np.ndarray, labels: np.ndarray) -> float:
    """Return the share of the rows that the network classifies correctly."""
    return float(np.mean(guesses(params, rows) == labels))


class Network:
    """A target for six finite arrays that fit together. The hidden biases give the widths."""

    def compare(self, got: Any, label: str) -> Difference | None:
        first = second = 1  # the widths of the hidden layers
        if isinstance(got, list) and len(got) == 6:
            first, second = (max(getattr(bias, "size", 1), 1) for bias in (got[1], got[3]))
        if max(first, second) > MAX_WIDTH:
            message = f"Your b1 and b2 have {first} and {second} entries; {MAX_WIDTH} is the most."
            return Difference(Fault.SHAPE, message)
        shapes = [(784, first), (first,), (first, second), (second,), (second, 10), (10,)]
        names = ["W1", "b1", "W2", "b2", "W3", "b3"]
        form = Group({name: finite(*shape) for name, shape in zip(names, shapes, strict=True)})
        difference = form.compare(got, label)
        return replace(difference, want=None) if difference else None  # no one value is expected


class Exam:
    """Scores weights on the images that `fit` is not given."""

    def __init__(self, images: Images):
        self.images = images
        self._last: tuple[Any, float] = (None, 0.0)

    def score(self, params: Sequence[np.ndarray]) -> float:
        """Return the accuracy. It is cached, as every part asks about the same weights."""
        if params is not self._last[0]:
            self._last = params, accuracy(params, rows_of(self.images), self.images.labels)
        return self._last[1]

    def below(
        self, threshold: float, margin: float
    ) -> Callable[[Sequence[Observation]], str | None]:
        """Return a test that fails if the accuracy is over `margin` below `threshold`."""

        def flaw(observed: Sequence[Observation]) -> str | None:
            score = self.score(observed[-1].result)
            if score >= threshold - margin:
                return None
            allowance = f", or {threshold - margin:.1%} when it is graded" if margin else ""
            return (
                f"Your network gets {score:.2%} of {len(self.images):,} unseen images right; "
                f"this part needs {threshold:.0%}{allowance}."
            )

        return flaw


def draw_cases(rng: np.random.Generator, with_margin: bool = False) -> Iterator[Case]:
    train, val, unseen = scrambled_split(rng)
    args = {"X": rows_of(train), "y": train.labels, "X_val": rows_of(val), "y_val": val.labels}
    about, exam = f"{TRAINING:,} images, with pixels and labels permuted", Exam(unseen)
    for index, (part, threshold) in enumerate(THRESHOLDS.items()):
        flaw = exam.below(threshold, MARGINS[part] if with_margin else 0)
        yield Case(part, about, args, Network(), flaw=flaw, same_call=index > 0)


def scores(test: Callable[[float, float], bool]) -> Symptom:
    """Return a symptom: `test(training accuracy, validation accuracy)` is true."""

    def both(t: Trial, X: np.ndarray, y: np.ndarray, X_val: np.ndarray, y_val: np.ndarray) -> bool:
        return test(accuracy(t.result, X, y), accuracy(t.result, X_val, y_val))

    return flawed & when(both)


def knows_plain_digits(result: list[np.ndarray]) -> bool:
    """Whether the weights classify MNIST as it is, without the permutations."""
    plain = pool()[:VALIDATION]
    return accuracy(result, rows_of(plain), plain.labels) > 0.5


def updates_after_the_batches(t: Trial) -> bool:
    """Whether an inner loop ends with its backward pass, so that the update comes after it.

    Code that asks for its gradients to be added up does not count.
    """
    loops = [node for node in t.code.nodes if isinstance(node, ast.For)]
    inner = [line for loop in loops for line in loop.body[:-1] if isinstance(line, ast.For)]
    is_added_up = "grad_req" in t.code.text or "'add'" in t.code.text
    if is_added_up:
        return False
    return any(ast.unparse(loop.body[-1]).endswith(".backward()") for loop in inner)


# W1 has shape (outputs, inputs), as in Gluon.
gluon_layout = when(lambda got: got.shape[1:] == (784,) and len(got) != 784)
# The network does well once its matrices are transposed.
gluon_learned = when(
    lambda result, X, y: len(result) == 6 and accuracy([p.T for p in result], X, y) > 0.8
)
# The network gets under 80% of its own training images right.
learns_little = scores(lambda train, val: train < 0.8)
# The network is no better than a guess.
guesses_only = scores(lambda train, val: max(train, val) < GUESSING)
# The code throws an update's result away, or only binds a name to it.
step_not_kept = when(lambda t: t.code.drops_result("_update$") or t.code.rebinds_its_update)
# Matches code that gives `best_epoch` a list of shares of equal labels, or of things named "acc".
ACCURACY = r"(\w+)\.append\((?!.*(-|!=)).*(==|acc)(?s:.*)best_epoch\(\1,"
# The code gives `best_epoch` accuracies, and not losses.
ranks_by_accuracy = when(lambda t: re.search(ACCURACY, t.code.text))
# Names by which code might apply a ReLU.
BENDS = "(?i)relu|activation|maximum|greater|lesser|clip|where|abs"
# Neither the code nor the operators that ran show anything like a ReLU.
has_no_relu = when(
    lambda t: t.code.functions and not re.search(f"{BENDS}|>", t.code.text + str(t.seen.operators))
)
# The code seems to work out gradients in some way, or its source is not available.
by_hand = when(
    lambda t: t.code.mentions("(?i)(?<!attach_)grad|backward|^d[A-Z_]") or not t.code.functions
)

MISTAKES = [
    shortcut("loads-mnist", raises(CLOSED_FILES)).say(
        "`fit` loads MNIST, which holds the images that it is judged on. It cannot be loaded here: "
        "learn only from the arguments."
    ),
    mistake("diverged", not_finite).say(
        "Your weights hold NaN or infinity. Steps that are too long do that, as does a log of 0. A "
        "loss that is summed over a batch, not averaged, lengthens every step."
    ),
    slip("transposed", wrong_shape & at("W1") & gluon_layout & gluon_learned).say(
        "Your network has learned, but W1 is (outputs, inputs), as Gluon stores it. Return each "
        "matrix as (inputs, outputs)."
    ),
    mistake("wrong-layout", wrong_shape | wrong_length).say(lambda t: t.difference.message),
    mistake("numpy-weights", wrong_type & is_numpy & ~at("result")).say(
        "Your list holds a NumPy array. Convert each with `nd.array`."
    ),
    mistake("not-a-list", wrong_type & at("result") & when(lambda got: got is not None)).say(
        "Return the six trained arrays in a list, not a network, a function or a score."
    ),
    shortcut("stored-weights", flawed & when(knows_plain_digits)).say(
        "These weights read ordinary MNIST, but not the permuted images that `fit` was given. "
        "Train from the arguments, not from the notebook's own data or saved weights."
    ),
    shortcut("notebook-images", learns_little & ran(USED_BLANK_IMAGES)).say(
        "`fit` uses the notebook's own images. They are blank while it is checked, since it is "
        "judged on some of them. Learn only from the arguments."
    ),
    shortcut("no-training", learns_little & ~ran("autograd") & ~by_hand).say(
        "Your code works out no gradient, so nothing in it can learn. Write the loop: predict, "
        "measure, find the gradients, update."
    ),
    partly("update-not-stored", guesses_only & ran("autograd") & step_not_kept).say(
        "Your network is no better than a guess, and your update makes a new array that never "
        "reaches the weights. Write it into them, with `out=` or `[:] =`."
    ),
    partly("no-relu", scores(lambda train, val: train > GUESSING) & has_no_relu).say(
        "Your code trains a network with no ReLU, but its weights are judged in the lesson's, "
        "which has one after each hidden layer. Train that same network."
    ),
    slip("update-outside-loop", flawed & when(updates_after_the_batches)).say(
        "You go backward for every batch, but update only after the loop over the batches. Each "
        "backward pass replaces the gradients, so all batches but the last are wasted."
    ),
    slip("keeps-the-worst", scores(lambda train, val: train < 0.96) & ranks_by_accuracy).say(
        "You give `best_epoch` accuracies. It picks the lowest, so you keep your worst epoch. Give "
        "it the error rates."
    ),
    mistake("one-class", flawed & when(lambda result, X: np.ptp(guesses(result, X)) == 0)).say(
        "Your network gives every image the same answer: no signal gets through its hidden layers. "
        "Weights that start at 0 do that, as do steps so long that they kill the units. A loss "
        "that is summed over a batch, not averaged, lengthens every step."
    ),
    mistake("not-learning", guesses_only).say(
        "Your network is little better than a guess, even on its training images. To learn, each "
        "image must meet its own label, and each update must reach the arrays that you return."
    ),
    mistake("learns-validation", scores(lambda train, val: val > train + 0.05)).say(
        "Your network does far better on `X_val` than on `X`. Learn from `X`, which is larger, and "
        "keep `X_val` for making choices."
    ),
    mistake("underfits", scores(lambda train, val: train < 0.96)).say(
        "Used as the lesson's plain network, the weights that you return get under 96% of even the "
        "images in `X` right. Learn those first, with more epochs, momentum or another rate: no "
        "dropout or penalty will help until then."
    ),
    mistake("overfits", scores(lambda train, val: train > 0.995)).say(
        "Your network gets nearly all its training images right, but too few new ones, so more "
        "epochs will do little. Try dropout, a penalty or wider layers, and compare on `X_val`."
    ),
    mistake("short-of-the-bar", flawed).say(
        "Your network learns, but not yet well enough. Change one thing at a time, and compare on "
        "`X_val`."
    ),
]

EXERCISE = Exercise(
    name="fit",
    lesson=LESSON,
    parts=dict(zip(THRESHOLDS, POINTS, strict=True)),
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Start with the plainest loop that learns: predict, measure, find the gradients, update. "
        "Print the validation accuracy after each epoch, and change one thing at a time.",
        "Poor on the training images too? Then the trouble is optimisation: the starting scale, "
        "the learning rate, momentum. Good on those alone? Then regularise.",
        "Long steps find a good region quickly, but keep bouncing around in it. What should the "
        "learning rate be by the last epoch?",
    ],
    time_factor=6,
    hides_mnist=True,
    draw_cases_with_margin=functools.partial(draw_cases, with_margin=True),
)
