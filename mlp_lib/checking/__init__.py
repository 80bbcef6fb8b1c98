"""The checking engine, which judges an answer to any exercise. It knows no exercise by name.

A check draws the exercise's cases (exercise.py), calls the answer on them in another process
(observe.py), compares the results with what is expected (judge.py), looks for a small change that
repairs a wrong answer (search.py), and shows the verdict (show.py). assess.py puts the steps
together. These words are used throughout:

- An *answer* is the student's function or class. A *helper* is another function of theirs that it
  calls, and a *sibling* is their answer to another exercise of the same lesson.
- A *case* is one call of the answer, with what should come of it.
- A *part* is a named group of cases, worth some points, which are earned if all its cases pass.
- A *stand-in* is a working version of an exercise, built from MXNet's own operators. It is called
  in place of a wrong sibling, so that one mistake does not cost points twice.
- A *driver* is a function of the exercise's that runs in the student's process, for an answer that
  takes or returns objects. It builds them, calls the answer, and returns plain data.
- A *symptom* is a test of a failed case, which says whether it looks like a known mistake.
- A *variant* is a copy of a wrong answer with small changes, which are called *repairs*.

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
