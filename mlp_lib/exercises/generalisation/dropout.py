"""The student writes `dropout(X, rate, training)`, which zeroes entries at random in training.

The result is random, so it is judged by statistics: the share of zeros, the scale of the other
entries, and whether the draws are independent. The gradient must match the same call's result.

A function whose name ends in `_flaw` returns a message for the student, or None if all is well.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from . import LESSON

# A right answer can be unlucky in four ways, and their chances add up to less than 1e-6.
# 1. By Hoeffding's inequality, the mean of n independent 0-or-1 draws is over t from its expected
#    value with chance at most 2 exp(-2 n t²). `plausible` allows t = sqrt(LENIENCY / n), so each
#    comparison fails with chance at most 2 exp(-2 LENIENCY) = 1.1e-8, and all of them 2.7e-7.
# 2. At rate 0, a float32 draw can land on the very end of its range: 4 entries * 2^-24 = 2.4e-7.
# 3. Every call on two entries drops exactly one: 2^-PAIR_CALLS = 1e-9.
# 4. The 3,000 entries of one sign all share a fate: 4 * 2^-3000.
LENIENCY = 9.5
MAX_COMPARISONS = 24
RATE_ZERO_SHAPE = (2, 2)
PAIR_CALLS = 30
SHAPE = (60, 100)

MODERATE, AGAIN = "a moderate rate", "the same call again"
PAIRS = f"two entries, {PAIR_CALLS} times over"


def builtin(X: nd.NDArray, rate: float, training: bool) -> nd.NDArray:
    return nd.Dropout(X, p=rate, mode="always") if training else X


def plausible(draws: np.ndarray, chance: float) -> bool:
    """Whether independent draws, each true with this chance, could well have come out so."""
    return abs(draws.mean() - chance) <= math.sqrt(LENIENCY / draws.size)


def unrelated(first: np.ndarray, second: np.ndarray, rate: float) -> bool:
    """Whether two masks agree about as often as independent ones would at this rate."""
    return plausible(first == second, rate**2 + (1 - rate) ** 2)


def factors(got: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return what each surviving entry was multiplied by. No input here has a 0 of its own."""
    return (got / X)[got != 0]


def masking_flaw(got: np.ndarray, X: np.ndarray) -> str | None:
    """Check that some entries of each sign are dropped, and that the rest are scaled alike."""
    for sign, chosen in [("positive", X > 0), ("negative", X < 0)]:
        if got[chosen].all() or not got[chosen].any():
            return f"About half of the {sign} entries should become 0, but all or none of yours do."
    scale = factors(got, X)
    if not (scale[0] > 0 and close(scale, scale[0])):
        return "The entries that survive should all be multiplied by the same positive number."
    return None


def training_flaw(got: np.ndarray, X: np.ndarray, rate: float) -> str | None:
    """Check the share of zeros, the survivors' scale, and that neighbours are independent."""
    dropped = got == 0
    if not plausible(dropped, rate):
        return f"You drop {dropped.mean():.0%} of the entries; it should be about {rate:.0%}."
    if not close(factors(got, X), 1 / (1 - rate)):
        return f"At rate {rate:g}, each survivor should be multiplied by {1 / (1 - rate):.4g}."
    for axis in range(dropped.ndim):
        lines = np.moveaxis(dropped, axis, 0)  # in pairs that share no entry, so are independent
        if not unrelated(lines[0::2], lines[1::2], rate):
            return f"Neighbours along axis {axis} are not dropped independently of each other."
    return None


def gradient_flaw(seen: Observation, X: np.ndarray, head: np.ndarray) -> str | None:
    """Check that the gradient went through the same mask and scale as the result."""
    if close(seen.gradient, head * seen.result / X):
        return None
    return "Each entry's gradient should be scaled just as the entry was: by 0 where it is dropped."


def masks_of(observed: Sequence[Observation]) -> list[np.ndarray]:
    """Return where each call's result is 0, for the arrays that are shaped like the last one."""
    arrays = [seen.result for seen in observed if isinstance(seen.result, np.ndarray)]
    return [array == 0 for array in arrays if array.shape == arrays[-1].shape]


def repeat_flaw(observed: Sequence[Observation], rate: float) -> str | None:
    """Check that the last two calls dropped entries independently of each other."""
    masks = masks_of(observed[-2:])
    if len(masks) < 2 or unrelated(masks[0], masks[1], rate):
        return None
    return "The entries that one call drops are related to those that the call before dropped."


def quota_flaw(observed: Sequence[Observation]) -> str | None:
    """Check that the calls on two entries did not all drop exactly one of them."""
    if [mask.sum() for mask in masks_of(observed[-PAIR_CALLS:])] != [1] * PAIR_CALLS:
        return None
    return f"In all {PAIR_CALLS} calls, exactly one of the two entries was dropped."


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def arguments(X: np.ndarray, rate: float, training: bool = True) -> dict:
        return {"X": X, "rate": rate, "training": training}

    def random_case(part: str, about: str, X: np.ndarray, rate: float, **more: Any) -> Case:
        wanted = f"about {rate:.0%} zeros, at random; the rest {1 / (1 - rate):.4g} times X"
        returns = Property(wanted, lambda got: training_flaw(got, X, rate), finite(*X.shape))
        return Case(part, about, arguments(X, rate), returns, **more)

    X = sample(rng, *SHAPE)
    masked = Property("about half zeros", lambda got: masking_flaw(got, X), finite(*SHAPE))
    yield Case("masking", "a rate of one half", arguments(X, 0.5), masked)
    yield random_case("rate and scale", "a low rate", X, 0.2)
    yield random_case("rate and scale", "a high rate", X, 0.92)

    rows, head = sample(rng, 20, 10), sample(rng, 20, 10)
    yield Case(
        "gradient",
        "inside record()",
        arguments(rows, 0.4),
        Property("X, with some entries dropped", lambda _: None, finite(*rows.shape)),
        head=head,
        gradient=finite(*rows.shape),
        flaw=lambda observed: gradient_flaw(observed[-1], rows, head),
    )

    for small, rate in [(sample(rng, 2, 3), 0.4), (rows, 0.7)]:
        args, slope = arguments(small, rate, training=False), sample(rng, *small.shape)
        yield Case("evaluation", "not training", args, near(small))
        about = "not training, inside record()"
        yield Case("evaluation", about, args, near(small), head=slope, gradient=near(slope))

    hard = "hard cases"
    yield random_case(hard, MODERATE, X, 0.35)
    yield random_case(hard, AGAIN, X, 0.35, flaw=lambda observed: repeat_flaw(observed, 0.35))
    yield random_case(hard, "inside record()", X, 0.6, head=sample(rng, *SHAPE))
    yield random_case(hard, "one axis", X.ravel(), 0.3)
    yield random_case(hard, "three axes", X.reshape(10, 20, -1), 0.3)
    few = sample(rng, *RATE_ZERO_SHAPE)
    yield Case(hard, "a rate of 0", arguments(few, 0.0), near(few))
    pair = arguments(sample(rng, 1, 2), 0.5)
    for call in range(1, PAIR_CALLS + 1):
        yield Case(hard, PAIRS, pair, finite(1, 2), flaw=quota_flaw if call == PAIR_CALLS else None)


def drops(test: Callable[[np.ndarray], Any]) -> Symptom:
    """Return a symptom: `test` is true of the mask of the entries that became 0."""
    return flawed & when(lambda result: test(result == 0))


def one_mask_along(axis: int) -> Symptom:
    """Return a symptom: all rows (axis 0), or all columns (axis 1), have the same mask."""
    alike = drops(lambda mask: mask.shape == SHAPE and (mask == mask.take([0], axis)).all())
    return alike & drops_some


def scaled_by(factor: Callable[[float], float]) -> Symptom:
    """Return a symptom: the surviving entries are multiplied by `factor(rate)`."""
    scale = when(lambda result, X, rate: close(factors(result, X), factor(rate)))
    return on("rate and scale") & drops(lambda mask: not mask.all()) & scale


def follows_values(result: np.ndarray, X: np.ndarray) -> bool:
    """Whether every dropped entry is lower than every entry that was kept."""
    return X.shape == SHAPE and X[result == 0].max() < X[result != 0].min()


def like_a_normal_draw(t: Trial) -> bool:
    """Whether the shares of zeros are those that normally distributed draws would give.

    At a rate of 0.2 the two usual comparisons drop 58% and 21%, and at 0.92, 82% and 47%.
    """
    shares = [(o.seen.result == 0).mean() for o in t.outcomes if o.case.part == "rate and scale"]
    return any(close(shares, usual, atol=0.03) for usual in ([0.579, 0.821], [0.212, 0.468]))


def always_alike(t: Trial) -> bool:
    """Whether two calls with the same arguments gave the very same result."""
    twice = [o.seen.result for o in t.outcomes if o.case.about in (MODERATE, AGAIN)]
    return len(twice) == 2 and isinstance(twice[0], np.ndarray) and np.array_equal(*twice)


def drops_in_evaluation(t: Trial) -> bool:
    """Whether some entry became 0 in a call where `training` was false."""
    return any(not np.all(o.seen.result) for o in t.outcomes if o.case.part == "evaluation")


# No entry became 0.
drops_none = drops(lambda mask: not mask.any())
# Some entries became 0, but not all.
drops_some = drops(lambda mask: 0 < mask.mean() < 1)
# The share of entries that are kept is about `rate`.
keeps_rate = when(lambda result, rate: plausible(result != 0, rate))
# A dropped entry gets a gradient.
reaches_dropped = when(lambda t, result: t.seen.gradient[result == 0].any())
# The code mentions no source of random numbers.
draws_nothing = when(lambda t: t.code.functions and not t.code.mentions("(?i)rand|rng|shuffle"))
# The share of entries that are dropped is about `rate`, as it should be.
drops_rate = when(lambda result, rate: plausible(result == 0, rate))

MISTAKES = [
    misses("follows-values", drops_some & when(follows_values)).say(
        "You drop exactly the lowest entries of X. Chance should decide, not an entry's value."
    ),
    misses("no-randomness", flawed & draws_nothing & when(always_alike)).say(
        "Your code draws no random numbers, and gives the same result every time. Dropout has to "
        "choose by chance, anew in each call."
    ),
    mistake("only-while-recording", drops_none & passes("inside record()")).say(
        "You drop entries inside autograd.record(), but not outside it. Only the argument "
        "`training` should decide."
    ),
    mistake("nothing-dropped", on("masking") & drops_none).say(
        "No entry becomes 0 in this call, though `training` is true. Each entry needs a chance of "
        "its own to be dropped."
    ),
    mistake("one-mask-for-all-rows", one_mask_along(0)).say(
        "Every row loses the same columns. Each entry needs a random draw of its own."
    ),
    mistake("whole-rows", one_mask_along(1)).say(
        "Each row is kept or dropped as a whole. Each entry needs a random draw of its own."
    ),
    slip("keeps-rate", flawed & on("rate and scale") & keeps_rate).say(
        "You keep the share of entries that you should drop. `rate` is the chance of becoming 0."
    ),
    mistake("normal-draws", flawed & on("rate and scale") & when(like_a_normal_draw)).say(
        "The shares that you drop are those that normally distributed draws would give. A draw "
        "falls below p with chance p only if it is uniform between 0 and 1."
    ),
    mistake("not-rescaled", scaled_by(lambda _: 1)).say(
        "The survivors keep their size, so the layer's output is smaller on average in training "
        "than in evaluation. Scale them up, to make up for the dropped ones."
    ),
    slip("scaled-down", scaled_by(lambda rate: 1 - rate)).say(
        "The survivors shrink. They have to grow, to make up for the entries that were dropped."
    ),
    slip("divides-by-rate", scaled_by(lambda rate: 1 / rate)).say(
        "You scale by the chance of being dropped. What matters is the chance of surviving."
    ),
    mistake("wrong-share", flawed & on("rate and scale") & ~drops_rate).say(
        "The share of entries that you drop is not `rate`."
    ),
    mistake("same-mask", flawed & on(AGAIN) & when(always_alike)).say(
        "Two calls drop the very same entries. Every call needs new draws."
    ),
    mistake("fixed-count", flawed & on(PAIRS)).say(
        "You always drop exactly the expected number of entries, so one entry's fate depends on "
        "the others'. With independent draws, that number varies from call to call."
    ),
    mistake("gradient-ignores-mask", flawed & on("gradient") & reaches_dropped).say(
        "Entries that you dropped still get a gradient. Backward has to go through the same mask "
        "as forward."
    ),
    mistake("drops-in-evaluation", on("evaluation") & when(drops_in_evaluation)).say(
        "You drop entries although `training` is false. A prediction should use every unit."
    ),
    mistake(
        "scales-in-evaluation", on("evaluation") & times(lambda got, want: np.mean(got / want))
    ).say(
        "You scale the entries although `training` is false. All the scaling belongs in training."
    ),
    mistake("two-axes-only", crashes & when(lambda X: X.ndim != 2) & passes(AGAIN)).say(
        "Your function works on a matrix, but not on this shape. X can have any number of axes."
    ),
]

EXERCISE = Exercise(
    name="dropout",
    lesson=LESSON,
    parts={"masking": 1, "rate and scale": 1, "gradient": 1, "evaluation": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "There are two situations. Deal first with the one in which there is nothing to do.",
        "A number drawn evenly from 0 to 1 is below 0.2 one time in five. Comparing an NDArray "
        "with a number gives an array of zeros and ones.",
        "Try a large array of ones at rate 0.2. A fifth of the result should be 0, and its mean "
        "should still be 1. What must the other entries be?",
    ],
    builtins=["Dropout", "dropout"],
    stand_in=builtin,
)
