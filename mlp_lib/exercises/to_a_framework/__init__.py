"""The exercises of lesson 08, on Gluon, with shared targets and the meanings of Gluon's errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...checking.calls import Other
from ...checking.targets import gravest, kind_of
from ...checking.vocabulary import *

LESSON = "08-to-a-framework"
HARD = "hard cases"


def describe(value: Any) -> Other | None:
    """Return what a driver reports in place of an object of the wrong class."""
    if value is None:
        return None
    name = type(value).__name__
    return Other(f"an {name}" if name[0] in "AEIOU" or name == "NDArray" else f"a {name}")


@dataclass(frozen=True)
class Facts:
    """A target for the list of facts that a driver reports about what an answer made.

    Only the `judged` items count. If the driver reports anything but such a list, the answer made
    the wrong kind of object, and the student is told that it should be `wanted`.
    """

    wanted: str
    items: Mapping[str, Target]
    judged: Sequence[str]

    def compare(self, got: Any, label: str) -> Difference | None:
        if not isinstance(got, list) or len(got) != len(self.items):
            message = f"Your {label} is {kind_of(got)}; it should be {self.wanted}."
            return Difference(Fault.TYPE, message, label, got)
        found = dict(zip(self.items, got, strict=True))
        return gravest(self.items[name].compare(found[name], name) for name in self.judged)


# The errors from giving `Dense` two sizes in a row, as PyTorch's `Linear` takes them.
DENSE_SIZES_ERROR = r"for \+: 'int' and 'str'|multiple values for argument 'activation'"
# The errors from passing layers to the constructor of `Sequential`.
SEQUENTIAL_ERROR = r"Sequential' object has no attribute '_children'|Sequential\.__init__"

# For the exercises that build a network.
LAYER_MISTAKES = [
    mistake("pytorch-layer", raises("gluon.nn' has no attribute '(Linear|ReLU|Module)'")).say(
        "That layer is PyTorch's. Gluon has `Dense(outputs, in_units=inputs)`, and "
        "`Activation('relu')`."
    ),
    mistake("two-sizes", raises(DENSE_SIZES_ERROR) & writes("A.Dense(B, C, *R)")).say(
        "`Dense` is given two sizes in a row. Only the number of outputs comes first; the number "
        "of inputs goes by name, as `in_units=`."
    ),
    mistake("layers-in-constructor", raises(SEQUENTIAL_ERROR)).say(
        "Gluon's `Sequential` takes no layers when it is made. Give them to its `add`."
    ),
]
