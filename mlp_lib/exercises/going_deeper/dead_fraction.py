"""The student writes `dead_fraction(H)`: the share of a layer's units that never fire.

Each case is built with a chosen number of dead units, so its answer is known beforehand.
"""

from collections.abc import Iterator

import numpy as np

from ...checking.vocabulary import *
from . import LESSON

BLANK_ROW = "one example excites no unit"
TINY = "tiny activations"


def activations(rng: np.random.Generator, batch: int, units: int, dead: int) -> np.ndarray:
    """Return a layer's activations, in which `dead` units never fire.

    One live unit fires for every example, and each of the others for just one.
    """
    fires = np.zeros((batch, units), bool)
    live = rng.permutation(units)[dead:]
    fires[rng.permutation(np.resize(np.arange(batch)[::-1], len(live))), live] = True
    fires[:, live[:1]] = True
    return abs(sample(rng, batch, units)) * fires


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def planted(part: str, about: str, batch: int, units: int, dead: int, scale: float = 1) -> Case:
        H = activations(rng, batch, units, dead) * np.float32(scale)
        if about == BLANK_ROW:
            H = np.insert(H, rng.integers(batch), 0, axis=0)
        return Case(part, about, {"H": H}, Number(dead / units))

    yield planted("values", "a small layer", 3, 5, 2)
    yield planted("values", BLANK_ROW, 3, 5, int(rng.choice([1, 3])))
    yield planted("values", "as many examples as units", 10, 10, int(rng.choice([2, 3, 4, 6, 7])))
    yield planted("hard cases", "no dead unit", 3, 4, 0)
    yield planted("hard cases", "only dead units", 3, 4, 4)
    yield planted("hard cases", "one example", 1, 7, int(rng.integers(1, 7)))
    yield planted("hard cases", "one live unit", 3, 1, 0)
    yield planted("hard cases", "one dead unit", 3, 1, 1)
    yield planted("hard cases", TINY, 3, 5, 2, scale=1e-30)
    yield planted("hard cases", "large activations", 3, 5, 1, scale=1e12)
    yield planted("hard cases", "units that fire once in 2,000 examples", 2000, 13, 3)


def share_of_blank_rows(t: Trial, H: np.ndarray) -> float:
    """Return the share of rows that are all 0, which is known from how the case was drawn."""
    return 1 / len(H) if t.case.about == BLANK_ROW else 0.0


def share_ever_zero(t: Trial, H: np.ndarray) -> float:
    """Return the share of units that are 0 for some example. At most one unit always fires."""
    return 1.0 if t.case.about == BLANK_ROW else 1 - 1 / H.shape[1]


MISTAKES = [
    misses("zero-entries", always(lambda H: 1 - np.count_nonzero(H) / H.size)).say(
        "This is the share of entries that are 0, which is about half even in a healthy layer. A "
        "unit is dead only if its whole column is 0."
    ),
    slip("rows", always(share_of_blank_rows)).say(
        "This is the share of rows that are all 0. A row is an example; a unit is a column."
    ),
    partly("ever-zero", always(share_ever_zero)).say(
        "You count a unit that is 0 for any example. A dead one is 0 for every example."
    ),
    slip("alive", always(lambda want: 1 - want)).say("This is the share of units that are alive."),
    slip("count", always(lambda H, want: want * H.shape[1])).say(
        "This is the number of dead units. Return their share of all the units."
    ),
    slip("percent", always(lambda want: 100 * want)).say(
        "This is a percentage. Return a fraction from 0 to 1."
    ),
    slip("divides-by-batch", always(lambda H, want: want * H.shape[1] / len(H))).say(
        "You divide the dead units by the number of examples, not by the number of units."
    ),
    slip("odds", on("values") & always(lambda want: want / (1 - want))).say(
        "You divide the dead units by the live ones. A share is out of all the units."
    ),
    mistake("threshold", on(TINY) & gives(lambda: 1)).say(
        "You count units with tiny activations as dead. They still pass a gradient: only an exact "
        "0 counts."
    ),
    mistake(
        "returns-ndarray", wrong_type & when(lambda got: np.ndim(got) and np.size(got) == 1)
    ).say("You return an NDArray, where a number is wanted. `.asscalar()` takes one out."),
]

EXERCISE = Exercise(
    name="dead_fraction",
    lesson=LESSON,
    parts={"values": 4, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Work out [[0, 2, 0], [0, 0, 1]] by hand. Four entries are 0, but how many units are dead?",
        "First get one number for each unit. Which axis has to disappear?",
        "No entry is negative. Which summary of a column is 0 only when all of it is? And what is "
        "the mean of an array of ones and zeros?",
    ],
)
