from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Property, Trial, finite
from ._stability import LESSON

LIMIT = 60
# Builds of MXNet differ in the gap at which softmax gives 0, from this one up to 104. What breaks
# it on any of them counts, so that a grade does not depend on the machine.
EARLIEST_GAP = 87


def lost_classes(logits: np.ndarray) -> np.ndarray:
    """For each class, whether log(softmax) is -inf there in float32."""
    row = logits.astype(np.float32).ravel()
    lost_here = np.isneginf(nd.array([row]).softmax().log().asnumpy()[0])
    return lost_here | (row.max() - row >= EARLIEST_GAP)


def is_row(got: Any, classes: int) -> bool:
    """Whether these are usable logits. A slip of shape or dtype is left for the last part."""
    difference = finite(1, classes).compare(got, "result")
    return difference is None or difference.slip


def breaks_nothing(got: Any, classes: int) -> str | None:
    if not is_row(got, classes):
        return f"Your result should be an NDArray of finite numbers, with shape (1, {classes})."
    return None if lost_classes(got).any() else "log(softmax(x)) is finite for every class."


def spares_label(got: Any, classes: int, label: int) -> str | None:
    if flaw := breaks_nothing(got, classes):
        return flaw
    return None if lost_classes(got)[label] else f"log(softmax(x)) is finite at class {label}."


def too_large(got: np.ndarray) -> str | None:
    largest = abs(got).max()
    return f"One of your logits is {largest:g} away from 0." if largest > LIMIT else None


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    many = int(rng.integers(100, 200))
    choices = [(3, 1), (2, 0), (2, 1), (3, 0), (3, 2), (10, int(rng.integers(3, 9)))]
    for classes, label in [*choices, (many, int(rng.integers(70, many)))]:
        targets = {
            "breaks it": Property(
                "finite logits whose log(softmax) holds -inf",
                partial(breaks_nothing, classes=classes),
            ),
            "at the label": Property(
                f"finite logits whose log(softmax) is -inf at class {label}",
                partial(spares_label, classes=classes, label=label),
            ),
            "small logits": Property(
                f"a float32 row of logits from -{LIMIT} to {LIMIT}", too_large, finite(1, classes)
            ),
        }
        for part, target in targets.items():
            yield Case(part, f"{classes} classes", {"classes": classes, "label": label}, target)


def harmless(t: Trial) -> bool:
    return is_row(t.got, t.args["classes"]) and not lost_classes(t.got).any()


def misses_label(t: Trial) -> bool:
    return t.case.part == "at the label" and is_row(t.got, t.args["classes"]) and not harmless(t)


MISTAKES = [
    Mistake(
        "not-an-ndarray",
        Fault.PROPERTY,
        lambda t: t.got is not None and not isinstance(t.got, np.ndarray),
        "Your result is not an NDArray. `nd.array` makes one from a list or a NumPy array.",
    ),
    Mistake(
        "no-return",
        Fault.PROPERTY,
        lambda t: t.got is None,
        "Your function returns None. Is a `return` missing?",
    ),
    Mistake(
        "wrong-size",
        Fault.PROPERTY,
        lambda t: t.got.size != t.args["classes"],
        "Your result does not hold one logit for each class. Take its size from `classes`.",
    ),
    Mistake(
        "not-finite",
        Fault.PROPERTY,
        lambda t: not np.isfinite(t.got).all(),
        "Your result already holds inf or NaN. Return finite logits, which only go wrong once "
        "log(softmax(x)) is applied to them.",
    ),
    Mistake(
        "equal-logits",
        Fault.PROPERTY,
        lambda t: harmless(t) and np.ptp(t.got) == 0,
        "Your logits are all equal, so every class is equally likely, whatever their size. Softmax "
        "depends only on the gaps between them.",
    ),
    Mistake(
        "gap-too-small",
        Fault.PROPERTY,
        harmless,
        "Your logits are too close together: float32 can still hold the smallest probability. "
        "What counts is the gap below the row's largest logit, not their size.",
    ),
    Mistake(
        "label-on-top",
        Fault.PROPERTY,
        lambda t: misses_label(t) and (t.got >= t.got.flat[t.args["label"]]).sum() == 1,
        "You make class `label` the likeliest, so it is others that underflow. It is the one whose "
        "probability should become 0.",
    ),
    Mistake(
        "other-class",
        Fault.PROPERTY,
        misses_label,
        "A probability underflows, but not that of class `label`. Classes count from 0, and "
        "`label` can be any of them.",
    ),
    Mistake(
        "beyond-the-limit",
        Fault.PROPERTY,
        lambda t: t.case.part == "small logits",
        f"Keep every logit from -{LIMIT} to {LIMIT}. Moving a whole row up or down changes nothing "
        "in its softmax, and that range has room for a wide enough gap.",
    ),
    Mistake(
        "not-a-row",
        Fault.SHAPE,
        lambda t: t.got.size == t.args["classes"],
        "You have one logit for each class, but not as a batch of one row, (1, classes).",
    ),
]

EXERCISE = Exercise(
    name="underflow_logits",
    lesson=LESSON,
    parts={"breaks it": 3, "at the label": 1, "small logits": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "The log is -inf when a probability is exactly 0. Experiment in a new cell, with two "
        "classes: what makes one of them unlikely?",
        "Compare the softmax of `[0, -5]` with that of `[50, 45]`. What do the rows share?",
        "The table of exponentials shows how negative an exponent must be to give 0. How far apart "
        "can two logits be, if both keep within the limits?",
    ],
)
