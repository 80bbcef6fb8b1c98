"""The checking engine: cases, observe, judge, show. It knows no exercise by name.

The names here are what an exercise is written with, along with those in `oracle`, which
is kept apart because it loads MXNet.
"""

from .calls import Parameter
from .exercise import Case, Exercise, Mistake, Trial
from .targets import Described, Fault, Group, Number, Property, Tensor, close, finite, near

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
    "near",
]
