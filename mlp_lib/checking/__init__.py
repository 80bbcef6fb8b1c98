"""The checking engine: cases, observe, judge, show. It knows no exercise by name.

The names here are what an exercise is written with, along with the words in `symptoms` and those
in `oracle`, which is kept apart because it loads MXNet.
"""

from .calls import Parameter
from .exercise import Exercise
from .mistakes import Mistake, misses, mistake, partly, slip
from .targets import Described, Fault, Group, Number, Property, Tensor, close, finite, near, within
from .trial import Case, Trial

__all__ = [
    "Case",
    "Described",
    "Exercise",
    "Fault",
    "Group",
    "Mistake",
    "Number",
    "Parameter",
    "Property",
    "Tensor",
    "Trial",
    "close",
    "finite",
    "misses",
    "mistake",
    "near",
    "partly",
    "slip",
    "within",
]
