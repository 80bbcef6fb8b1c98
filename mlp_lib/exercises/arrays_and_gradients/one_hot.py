"""The student writes `one_hot(labels, num_classes)`, which turns each label into a one-hot row.

The result is compared with that of MXNet's `one_hot`, which the answer may not use.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import nd
from numpy.typing import ArrayLike

from ...checking.vocabulary import *
from . import LESSON


def builtin(labels: nd.NDArray, num_classes: int) -> nd.NDArray:
    return nd.one_hot(labels, num_classes)


def case(part: str, about: str, labels: ArrayLike, num_classes: int) -> Case:
    """Return a case that expects what the built-in gives for these labels."""
    args = {"labels": np.array(labels, np.float32), "num_classes": num_classes}
    return like(builtin, part, about, args)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def every_class(batch: int, classes: int) -> np.ndarray:
        """Return `batch` shuffled labels, among which every class occurs."""
        # The highest label comes first, so that no draw is in sorted order.
        others = np.resize(np.arange(classes), batch - 1)
        return np.append(classes - 1, rng.permutation(others))

    for batch, classes in [(4, 3), (6, 4), (12, 10)]:
        yield case("values", "every class occurs", every_class(batch, classes), classes)
    yield case("unused classes", "the last class does not occur", every_class(5, 3), 4)
    yield case("unused classes", "the first class does not occur", every_class(5, 3) + 1, 4)
    yield case("unused classes", "all labels are the same", np.full(3, rng.integers(1, 4)), 5)
    others: dict[str, tuple[ArrayLike, int]] = {
        "as many labels as classes": (np.roll(np.arange(4), rng.choice([1, 3])), 4),
        "two classes": (every_class(5, 2), 2),
        "one class": ([0, 0, 0], 1),
        "one label": ([3], 4),
        "one label and one class": ([0], 1),
        "many labels": (every_class(70, 3), 3),
        "many classes": ([299, *rng.integers(300, size=2)], 300),
    }
    for about, (labels, classes) in others.items():
        yield case("any size", about, labels, classes)


def shifted_by_one(got: np.ndarray, want: np.ndarray) -> bool:
    """Whether every 1 is one column to the left, or to the right, of its place.

    The column at the edge is not compared, since it may or may not have wrapped around.
    """
    return close(got[:, 1:], want[:, :-1]) or close(got[:, :-1], want[:, 1:])


def is_a_run(got: np.ndarray, want: np.ndarray) -> bool:
    """Whether each row is 1 all along one side of its label, with or without that column."""
    onward = want.cumsum(axis=1)
    return any(close(got, run) or close(1 - got, run) for run in (onward, onward - want))


def follows_labels(got: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the number of columns is that of the distinct labels, or the highest plus 1."""
    return got.shape in [(len(labels), n) for n in (len(np.unique(labels)), labels.max() + 1)]


def labels_lie_flat(t: Trial) -> bool:
    """Whether the error is that a row of labels and a row of classes failed to broadcast."""
    flat = rf"\[(1,)?{len(t.args['labels'])}\]"
    classes = rf"\[(\d+,)?{t.args['num_classes']}\]"
    return t.raised(f"broadcast together with shapes ({flat} {classes}|{classes} {flat})")


# The result is a matrix with the right number of rows.
has_the_rows = when(lambda got, want: got.ndim == 2 and len(got) == len(want))

MISTAKES = [
    slip("transposed", wrong_shape & on("values") & transposed).say(
        "You give each label a column. It should have a row, with a column for each class."
    ),
    mistake("counts-classes", wrong_shape & passes("values") & when(follows_labels)).say(
        "Your number of columns follows the labels that occur. A batch need not hold every class: "
        "the width is `num_classes`."
    ),
    mistake("wrong-width", wrong_shape & has_the_rows).say(
        "You have a row for each label, but the wrong number of columns. There should be "
        "`num_classes` of them, for the classes 0 to num_classes - 1."
    ),
    slip("inverted", on("values") & gives(lambda want: 1 - want)).say(
        "Your ones and zeros are swapped. The label's own column is the one that holds a 1."
    ),
    slip("off-by-one", on("values") & when(shifted_by_one)).say(
        "Each 1 is one column away from its place. Classes and columns both count from 0."
    ),
    partly("run-of-ones", on("values") & when(is_a_run)).say(
        "Your rows are 1 all along one side of the label, as `<` or `>` would make them. Only the "
        "label's own column should be."
    ),
    slip("stores-the-label", on("values") & gives(lambda want, labels: want * labels[:, None])).say(
        "The right places are marked, but with the label itself. The mark is always 1."
    ),
    partly("marks-every-row", on("values") & gives(lambda: 1) & ~ignores("labels")).say(
        "Every entry is 1: each label marks its column in all the rows, and not only in its own."
    ),
    partly("labels-lie-flat", crashes & when(labels_lie_flat)).say(
        "Your labels and your classes lie along the same axis, so their sizes clash. To pair every "
        "label with every class, one of them has to be a column."
    ),
    mistake(
        "label-is-not-an-int", raises("indices must be int|only integers, sl|be of integer")
    ).say(
        "You index with something that is not an integer. Labels arrive as float32, and one entry "
        "of an NDArray is still an NDArray."
    ),
    mistake("not-ones-and-zeros", when(lambda got: not np.isin(got, (0, 1)).all())).say(
        "Your result holds numbers other than 0 and 1. A label says where a row's 1 goes; it is "
        "not itself a value in the row."
    ),
    mistake("not-one-a-row", when(lambda got: (got.sum(axis=1) != 1).any())).say(
        "Some of your rows hold no 1, or several. Each holds exactly one, in its label's column."
    ),
]

EXERCISE = Exercise(
    name="one_hot",
    lesson=LESSON,
    parts={"values": 3, "unused classes": 1, "any size": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Write out the result for the labels 2 and 0, with 3 classes. Which yes-or-no question "
        "does the entry in row i and column k answer?",
        "A comparison gives 1 for yes and 0 for no, and it broadcasts just as `*` does.",
        "Look again at the times table in the lesson. What should run down the side of your "
        "table, and what along the top?",
    ],
    builtins=["one_hot", "_onehot_encode"],
    stand_in=builtin,
)
