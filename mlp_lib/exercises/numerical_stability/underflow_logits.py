"""The student writes `underflow_logits(classes, label)`: logits that make log(softmax) give -inf.

Many logits will do, so the module tries them out. The parts ask for -inf at any class, for -inf at
the given class, and for logits that stay within the limits.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from . import LESSON

# No logit may be further from 0 than this.
LIMIT = 60
BOTH = "at the label, within the limits"
# Builds of MXNet differ in the gap at which softmax gives 0, from this one up to 104. What breaks
# it on any of them counts, so that a grade does not depend on the machine.
EARLIEST_GAP = 87


def lost_classes(logits: np.ndarray) -> np.ndarray:
    """For each class, whether log(softmax) is -inf there in float32."""
    row = logits.astype(np.float32).ravel()
    lost_here = np.isneginf(nd.array([row]).softmax().log().asnumpy()[0])
    return lost_here | (row.max() - row >= EARLIEST_GAP)


def is_row(got: Any, classes: int) -> bool:
    """Whether these are usable logits, but for any small mistake of shape or dtype."""
    difference = finite(1, classes).compare(got, "result")
    return difference is None or difference.slip


def breaks_nothing(got: Any, classes: int) -> str | None:
    """Complain unless log(softmax) of these logits is -inf for some class."""
    if not is_row(got, classes):
        return f"Your result should be an NDArray of finite numbers, with shape (1, {classes})."
    return None if lost_classes(got).any() else "log(softmax(x)) is finite for every class."


def spares_label(got: Any, classes: int, label: int) -> str | None:
    """Complain unless log(softmax) of these logits is -inf for the class `label`."""
    if flaw := breaks_nothing(got, classes):
        return flaw
    return None if lost_classes(got)[label] else f"log(softmax(x)) is finite at class {label}."


def too_large(got: np.ndarray) -> str | None:
    """Complain if a logit is beyond the limit."""
    largest = abs(got).max()
    return f"One of your logits is {largest:g} away from 0." if largest > LIMIT else None


def fails_either(got: Any, classes: int, label: int) -> str | None:
    """Complain unless the logits give -inf at `label`, and also keep within the limit."""
    return spares_label(got, classes, label) or too_large(got)


def target_for(part: str, classes: int, label: int) -> Property:
    """Return what this part asks of the logits."""
    goal = "logits whose log(softmax) is -inf"
    if part == "breaks it":
        return Property(goal, partial(breaks_nothing, classes=classes))
    if part == "small logits":
        return Property(f"a float32 row from -{LIMIT} to {LIMIT}", too_large, finite(1, classes))
    flaw = fails_either if part == BOTH else spares_label
    return Property(f"{goal} at class {label}", partial(flaw, classes=classes, label=label))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def case(part: str, classes: int, label: int) -> Case:
        args = {"classes": classes, "label": label}
        return Case(part, f"{classes} classes", args, target_for(part, classes, label))

    # Pairs of (classes, label): `inner` has the label in the middle, and `outer` at either end.
    many = int(rng.integers(100, 200))
    inner = [(3, 1), (10, int(rng.integers(3, 9))), (many, int(rng.integers(70, many - 1)))]
    outer = [(2, 0), (2, 1), (3, 0), (3, 2)]
    parts = {"breaks it": inner, "at the label": inner, "any label": outer, BOTH: inner}
    for part, choices in {**parts, "small logits": inner + outer}.items():
        yield from (case(part, *choice) for choice in choices)


# The answer returned an NDArray, which reaches a symptom as a NumPy array.
an_array = when(lambda got: isinstance(got, np.ndarray))
# The result fails the case, but is a row of finite logits.
usable = flawed & when(lambda got, classes: is_row(got, classes))
# The logits are usable, but no class underflows.
harmless = usable & when(lambda got: not lost_classes(got).any())
# Some class underflows, but not the class `label`.
misses_label = usable & when(lambda got, label: not lost_classes(got)[label]) & ~harmless
# The class `label` alone has the largest logit.
label_on_top = when(lambda got, label: (got >= got.flat[label]).sum() == 1)
# The result has one entry for each class.
one_each = when(lambda got, classes: got.size == classes)
# No logit is below that of the class `label`.
label_at_bottom = when(lambda got, label: got.flat[label] == got.min())
TOO_CLOSE = (
    "Your logits are too close together: float32 can still hold the smallest probability. What "
    "counts is the gap below the row's largest logit, not their size."
)

MISTAKES = [
    mistake("not-an-ndarray", flawed & ~an_array).say("Your function does not return an NDArray."),
    mistake("wrong-size", flawed & ~one_each).say(
        "Your result does not hold one logit for each class. Take its size from `classes`."
    ),
    partly("not-finite", flawed & not_finite).say(
        "Your result already holds inf or NaN. Return finite logits, which only go wrong once "
        "log(softmax(x)) is applied to them."
    ),
    mistake("edge-label", (harmless | crashes) & on("any label") & passes("at the label")).say(
        "A label in the middle works, but the first or last class does not. Your code also uses a "
        "fixed entry, or the one beside the label, and that clashes with a label at either end."
    ),
    mistake("equal-logits", harmless & when(lambda got: np.ptp(got) == 0)).say(
        "In this case your logits are all equal, so every class is equally likely, whatever their "
        "size. Softmax depends only on the gaps between them."
    ),
    partly("gap-too-small", harmless & label_at_bottom).say(TOO_CLOSE),
    mistake("gap-too-small", harmless).say(TOO_CLOSE),
    slip("label-on-top", misses_label & label_on_top).say(
        "In this case class `label` is the likeliest, so it is others that underflow. It is the "
        "one whose probability should become 0."
    ),
    mistake("other-class", misses_label).say(
        "A probability underflows, but not that of class `label`. Classes count from 0, and "
        "`label` can be any of them."
    ),
    mistake("beyond-the-limit", flawed & on(BOTH, "small logits")).say(
        f"Keep every logit from -{LIMIT} to {LIMIT}. Moving a whole row up or down changes nothing "
        "in its softmax, and that range has room for a wide enough gap."
    ),
    mistake("not-a-row", wrong_shape & one_each).say(
        "You have one logit for each class, but not as a batch of one row, (1, classes)."
    ),
]

EXERCISE = Exercise(
    name="underflow_logits",
    lesson=LESSON,
    parts={"breaks it": 1, "at the label": 1, "any label": 1, BOTH: 1, "small logits": 1},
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
