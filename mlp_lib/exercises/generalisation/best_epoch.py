"""The student writes `best_epoch(losses, patience)`: the epoch that early stopping would keep.

Each list of losses is drawn from an outline that marks the right epoch, so the module never has to
work the answer out.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...checking.vocabulary import *
from . import LESSON

LATE = "a better loss long after patience has run out"
JUST_LATE = "a better loss one epoch after patience has run out"
EARLY = "a better loss well in time"
JUST_IN_TIME = "a better loss at the last chance"
STALLS = "several short stalls"
RECOVERY = "losses that fall again, but not below the best"
TIE = "a tie for the lowest loss"
PLATEAU = "ties until patience runs out"
DIVERGES = "a run that ends in NaN"
NAN_STALL = "a better loss after NaN has used up the patience"
SMALL_GAINS = "very small improvements"
LARGE = "very large losses"

# A curve is drawn from its outline, a letter for each epoch, so its answer is known beforehand:
# v a new low, * the new low that is the answer, = a tie with the low, n NaN,
# u up from the epoch before, d down from the epoch before but still above the low.
OUTLINES = {
    "lowest loss": [
        ("a fall and a rise", "vv*uu", 9),
        ("an early low", "v*uuuu", 9),
        ("a bumpy curve", "vuvudv*ud", 12),
        ("a loss that keeps falling", "vvv*", 9),
    ],
    "patience": [
        (LATE, "v*uuuuuv", 2),
        (EARLY, "vvu*uu", 4),
        (JUST_LATE, "vv*uuuvu", 3),
        (JUST_IN_TIME, "vvuu*u", 3),
        (STALLS, "vuuvuuvuu*u", 4),
        (RECOVERY, "v*uddddv", 3),
        ("a patience of 1", "vv*uvv", 1),
        ("a long run", "vvuvuudvvudvuud*uuduudvv", 5),
    ],
    "hard cases": [
        ("one epoch", "*", 3),
        ("a first epoch that is never beaten", "*uud", 9),
        (TIE, "v*u=u", 9),
        (PLATEAU, "v*=====v", 3),
        (DIVERGES, "vv*unn", 9),
        (NAN_STALL, "v*nnnv", 2),
    ],
}


def curve(rng: np.random.Generator, outline: str) -> list[float]:
    """Return losses that follow an outline. They are thousandths, so they tie exactly."""
    low = level = int(rng.integers(1500, 2300))
    levels: list[float] = []
    for letter in outline:
        step = int(rng.integers(40, 120))
        if letter in "v*":
            low -= step
        if letter == "u":
            level += step
        elif letter == "d":
            level = (level + low) // 2
        else:
            level = low
        levels.append(math.nan if letter == "n" else level)
    return [level / 1000 for level in levels]


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def case(
        part: str, about: str, outline: str, patience: int, scale: float = 1, shift: float = 0
    ) -> Case:
        extra_lows = int(rng.integers(3))  # so that the answer varies with the seed
        if outline.startswith("v"):
            outline = "v" * extra_lows + outline
        losses = [shift + scale * loss for loss in curve(rng, outline)]
        args = {"losses": losses, "patience": patience}
        return Case(part, about, args, Number(outline.index("*"), whole=True))

    for part, outlines in OUTLINES.items():
        yield from (case(part, *outline) for outline in outlines)
    yield case("hard cases", SMALL_GAINS, "vv*u", 9, scale=1e-9, shift=0.1)
    yield case("hard cases", LARGE, "vv*u", 9, scale=1e30)


def lowest(losses: Sequence[float], patience: int) -> int:
    """Return the epoch of the lowest loss, ignoring `patience`.

    That is enough of a stand-in for a `fit` that calls it, where patience only saves time.
    """
    return int(np.nanargmin(losses))


# The result is the epoch of the lowest loss in the whole list.
overlooks_stop = gives(lambda losses: np.argmin(losses))
# The result is an earlier epoch than the right one.
stops_short = when(lambda got, want: 0 <= got < want)
# The result is an index into the list.
an_epoch = when(lambda got, losses: 0 <= got < len(losses))

MISTAKES = [
    mistake("returns-loss", wrong_type & always(lambda losses: min(losses))).say(
        "You return the lowest loss itself. Return its position in the list."
    ),
    mistake("counts-from-one", always(lambda losses: np.argmin(losses) + 1)).say(
        "Your result is 1 too high. It is an index into the list, so the first epoch is 0."
    ),
    mistake("highest", always(lambda losses: np.argmax(losses))).say(
        "You pick the highest value. These are losses, so lower is better."
    ),
    mistake("last-epoch", always(lambda losses: len(losses) - 1)).say(
        "While patience lasts, you return the last epoch. Return the best one."
    ),
    slip("one-too-low", always(lambda losses: np.argmin(losses) - 1)).say(
        "Your result is 1 too low. It is an index into the whole list."
    ),
    misses("ignores-patience", always(lambda losses: np.argmin(losses))).say(
        "You pick the lowest loss in the whole list, though training would have stopped before it. "
        "Once patience runs out, the rest of the list does not count."
    ),
    partly("stopping-epoch", on(LATE) & gives(lambda want, patience: want + patience)).say(
        "You return the epoch at which patience runs out. Return the best one up to then."
    ),
    slip("waits-too-long", on(JUST_LATE) & overlooks_stop).say(
        "You wait too long. After `patience` epochs in a row with no improvement, training stops, "
        "and the next epoch is never seen."
    ),
    slip("stops-too-soon", on(JUST_IN_TIME) & stops_short).say(
        "You stop too soon. Training goes on until a full `patience` epochs in a row have failed "
        "to improve."
    ),
    slip("never-resets", on(STALLS) & stops_short).say(
        "You stop after several short stalls, though none lasts `patience` epochs. The count "
        "starts again at every new best."
    ),
    mistake("compares-with-previous", on(RECOVERY) & overlooks_stop).say(
        "You keep going while the loss falls from one epoch to the next. An improvement has to "
        "beat the best so far, not just the epoch before."
    ),
    mistake(
        "tie-improves",
        on(TIE) & an_epoch & when(lambda losses, got, want: losses[got] == losses[want]),
    ).say("Of two equal losses you pick the later. A tie is not an improvement."),
    mistake("tie-buys-time", on(PLATEAU) & overlooks_stop & passes("patience")).say(
        "You keep going through a run of ties. A tie is no improvement, so it uses up patience."
    ),
    mistake("nan-buys-time", on(NAN_STALL) & gives(lambda losses: np.nanargmin(losses))).say(
        "You keep going through a run of NaN. That is no improvement, so it uses up patience."
    ),
    mistake("small-gains", on(SMALL_GAINS) & passes("lowest loss") & stops_short).say(
        "You miss a very small improvement. Any lower loss counts, so use no tolerance, and do not "
        "round the losses or turn them into float32."
    ),
    mistake("picks-nan", an_epoch & when(lambda losses, got: math.isnan(losses[got]))).say(
        "You pick an epoch whose loss is NaN. Every comparison with NaN is false, so a NaN is not "
        "worse than anything, and not better either."
    ),
]

EXERCISE = Exercise(
    name="best_epoch",
    lesson=LESSON,
    parts={"lowest loss": 2, "patience": 2, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Go through the losses in order, as if training were under way and the rest unknown.",
        "What do you have to remember from one epoch to the next? From that, can you tell how long "
        "you have been waiting?",
        "Trace [5, 4, 6, 7, 3] by hand. With a patience of 2 the answer is 1, and with 3 it is 4. "
        "At which epoch does your code stop in each?",
    ],
    stand_in=lowest,
)
