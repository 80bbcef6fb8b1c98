"""The checking engine: cases, observe, judge, show. It knows no exercise by name.

An exercise is written with the names in `vocabulary`. Those here are the ones that need no MXNet.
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
