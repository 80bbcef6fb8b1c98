"""The student writes `init_params(sizes)`, which draws the starting parameters of a network.

The weights are random, so they are judged by their shapes and statistics: mean, variance and
distribution, and that no row, layer or call repeats another.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np

from ...checking.vocabulary import *
from . import LESSON

# Why a right answer fails less than once in a million. Divided by their intended standard
# deviation, a matrix's n weights are independent, and normal or uniform with mean 0, variance 1.
# Either way a statistic strays by more than t with probability at most 2 exp(-n t² / c):
#   mean          c = 2    Chernoff: both have E exp(sZ) <= exp(s² / 2)
#   mean square   c = 8    normal: the chi-squared tail, for t <= 1; uniform: Hoeffding, c = 4.5
#   distribution  c = 1/2  Dvoretzky-Kiefer-Wolfowitz, for the largest gap between the CDFs
# So t = sqrt(c EXPONENT / n) risks 2 exp(-21) = 1.5e-9, and by the union bound all 35 comparisons
# together risk 5.3e-8. Two rows of 4 float32 draws are equal with probability below 2^-80, so the
# search for copies adds nothing that shows. The sum is in test_init_params_bounds.py.
EXPONENT = 21
SPREADS = {"mean": 2, "mean square": 8, "distribution": 0.5}
ROUNDING = 1e-5  # on top of t: float32 only approximates these distributions
# Arrays with fewer entries than this could be equal by chance.
SHORTEST_COPY = 4

SCALE_SIZES = {
    "two wide layers": [400, 300, 100],
    "very few inputs, and very many": [2, 6000, 3],
    "ten layers": [80] * 11,
    "a narrow layer and a wide one": [10, 250, 12],
}
DISTRIBUTION_SIZES = [400, 300]

GRID = np.linspace(-3, 3, 61)
# The normal and the uniform distribution function, with variance 1, at the points of GRID.
ALLOWED_CDFS = [
    np.array([NormalDist().cdf(z) for z in GRID]),
    np.clip(0.5 + GRID / math.sqrt(12), 0, 1),
]
AGAIN = "the same sizes a second time"

# A test of the calls so far. It returns a message for the student, or None if all is well.
Flaw = Callable[[Sequence[Observation]], str | None]


def tolerance(statistic: str, count: int) -> float:
    """Return how far a statistic of `count` weights may be from its expected value."""
    return math.sqrt(SPREADS[statistic] * EXPONENT / count) + ROUNDING


def strays(statistic: str, deviation: float, count: int) -> bool:
    """Whether a statistic of `count` weights deviates by more than chance allows."""
    return abs(deviation) > tolerance(statistic, count)


def same(a: np.ndarray, b: Any) -> bool:
    """Whether two arrays are equal, and too long for that to be chance."""
    return a.size >= SHORTEST_COPY and np.array_equal(a, b)


def layout(sizes: list[int], zero_biases: bool) -> Group:
    """Return a target for the arrays' shapes, and with `zero_biases` for the biases' values too."""
    items: dict[str, Target] = {}
    for i, (rows, columns) in enumerate(pairwise(sizes), 1):
        items[f"W{i}"] = Described(f"random, of shape {(rows, columns)}", finite(rows, columns))
        any_bias = Described(f"zeros, of shape {(columns,)}", finite(columns))
        items[f"b{i}"] = near(np.zeros(columns), atol=0) if zero_biases else any_bias
    return Group(items)


def weights_in(seen: Observation) -> dict[str, np.ndarray]:
    """Return the weight matrices that a call returned, by name, in float64."""
    return {f"W{i}": W.astype(np.float64) for i, W in enumerate(seen.result[::2], 1)}


def standardised(W: np.ndarray) -> np.ndarray:
    """Return the weights in one row, divided by the standard deviation they should have."""
    return W.ravel() * math.sqrt(len(W) / 2)


def off_centre(W: np.ndarray) -> bool:
    """Whether the weights' mean is too far from 0."""
    return strays("mean", standardised(W).mean(), W.size)


def off_scale(W: np.ndarray) -> bool:
    """Whether the weights' mean square is too far from the variance that they should have."""
    return strays("mean square", np.mean(standardised(W) ** 2) - 1, W.size)


def has_twins(rows: np.ndarray) -> bool:
    """Whether any two rows are equal."""
    return any(same(row, other) for i, row in enumerate(rows) for other in rows[:i])


def copies_within(observed: Sequence[Observation]) -> str | None:
    """Complain if a matrix has equal rows or equal columns."""
    for name, W in weights_in(observed[-1]).items():
        if has_twins(W) or has_twins(W.T):
            return f"Your {name} has equal rows or equal columns."
    return None


def copied_layers(observed: Sequence[Observation]) -> str | None:
    """Complain if two neighbouring layers have the same weights."""
    for (first, A), (second, B) in pairwise(weights_in(observed[-1]).items()):
        if same(A, B):
            return f"Your {first} and {second} are equal."
    return None


def copied_call(observed: Sequence[Observation]) -> str | None:
    """Complain if the last two calls gave the same W1."""
    before, now = observed[-2].result, observed[-1].result
    repeats = isinstance(before, list) and any(same(now[0], item) for item in before[:1])
    return "Two calls gave the same W1." if repeats else None


def wrong_scale(observed: Sequence[Observation]) -> str | None:
    """Complain if a matrix has the wrong mean or variance."""
    for name, W in weights_in(observed[-1]).items():
        if off_centre(W) or off_scale(W):
            return (
                f"Your {name}, of shape {W.shape}, has mean {W.mean():.2g} and variance "
                f"{W.var():.3g}; they should be near 0 and {2 / len(W):.3g}."
            )
    return None


def wrong_distribution(observed: Sequence[Observation]) -> str | None:
    """Complain if W1 has the right scale, but is neither normal nor uniform."""
    if wrong_scale(observed):
        return None  # that has a part of its own, and should not cost twice
    values = np.sort(standardised(weights_in(observed[-1])["W1"]))
    below = np.searchsorted(values, GRID, side="right") / values.size
    gap = min(abs(below - cdf).max() for cdf in ALLOWED_CDFS)
    stray = strays("distribution", gap, values.size)
    return "Your W1 is neither normal nor uniform." if stray else None


def case_for(part: str, about: str, sizes: list[int], flaw: Flaw | None = None) -> Case:
    """Return a case for these sizes. Only the part "details" requires biases of 0."""
    return Case(part, about, {"sizes": sizes}, layout(sizes, part == "details"), flaw=flaw)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def small(count: int) -> list[int]:
        """Return `count` small layer sizes, all different."""
        return rng.choice(np.arange(SHORTEST_COPY, 10), count, replace=False).tolist()

    yield case_for("layers", "two layers", small(3))
    yield case_for("layers", "four layers", small(5))
    # Wide enough that not even coin flips give two equal rows.
    yield case_for("layers", "two wider layers", [30 + size for size in small(3)], copies_within)
    for about, sizes in SCALE_SIZES.items():
        yield case_for("scale", about, sizes, wrong_scale)
    detail, equal = partial(case_for, "details"), small(1) * 4
    yield detail("one layer", small(2))
    yield detail("layers of one size", equal, copied_layers)
    yield detail(AGAIN, equal, copied_call)
    yield detail("layers of one unit", [1, 1, 3, 1])
    yield detail("one wide layer", DISTRIBUTION_SIZES, wrong_distribution)


def found_by(flaw: Flaw) -> Symptom:
    """Return a symptom: it was this test that failed the case."""
    return flawed & when(lambda t: t.case.flaw is flaw)


def each_matrix(test: Callable[[np.ndarray], Any]) -> Symptom:
    """Return a symptom: `test` is true of every weight matrix."""
    return flawed & when(lambda t: all(map(test, weights_in(t.seen).values())))


def variance_is(rule: Callable[[int, int], float]) -> Symptom:
    """Return a symptom: every matrix has the variance `rule(inputs, outputs)`."""
    return found_by(wrong_scale) & each_matrix(lambda W: close(W.var(), rule(*W.shape), 0.06, 0))


def one_variance(t: Trial) -> bool:
    """Whether layers with different numbers of inputs all have about the same variance."""
    matrices = weights_in(t.seen).values()
    variances = [W.var() for W in matrices]
    return len({len(W) for W in matrices}) > 1 and close(variances, variances[0], 0.08, 0)


def axes_are(pattern: Callable[[int, int], list[int]]) -> Symptom:
    """Return a symptom: the returned arrays have the numbers of axes that `pattern` lists.

    `pattern` gets the number of layers, and the number of arrays that were returned.
    """

    def test(result: list, sizes: list[int]) -> bool:
        return bool(result) and list(map(np.ndim, result)) == pattern(len(sizes) - 1, len(result))

    return when(test)


# The result is a list of lists.
nested = when(lambda got: got and all(isinstance(item, list) for item in got))
# What is wrong is a bias.
a_bias = when(lambda label: label.startswith("b"))
# The first matrix has shape (outputs, inputs).
first_is_transposed = when(lambda got, sizes: got.shape == (sizes[1], sizes[0]))
# The weights look uniform: none lies as far out as a normal distribution's tails.
uniform = each_matrix(lambda W: abs(W).max() < 1.8 * W.std())

MISTAKES = [
    mistake("nested", wrong_length & nested).say(
        "Your list holds lists or tuples. It should be flat: W1, b1, W2, b2 and so on."
    ),
    partly("no-biases", wrong_length & axes_are(lambda layers, _: [2] * layers)).say(
        "You return only matrices. Each should be followed by its layer's bias."
    ),
    mistake("layer-count", wrong_length & axes_are(lambda _, items: [2, 1] * (items // 2))).say(
        "You make the wrong number of layers. There is one for each pair of neighbours in `sizes`."
    ),
    mistake("transposed", wrong_shape & at("W1") & first_is_transposed).say(
        "Your matrix is (outputs, inputs). In this course it is (inputs, outputs)."
    ),
    slip("weights-first", wrong_shape & at("b1") & axes_are(lambda n, _: [2] * n + [1] * n)).say(
        "All your matrices come before all your biases. They should alternate."
    ),
    mistake(
        "bias-per-input", wrong_shape & at("b1") & when(lambda got, sizes: got.shape == (sizes[0],))
    ).say("Your bias has an entry for each input. It needs one for each output."),
    mistake("bias-is-a-matrix", wrong_shape & a_bias & when(lambda t: t.difference.slip)).say(
        "Your bias has an extra axis. It should be a plain vector, of shape (outputs,)."
    ),
    mistake("bias-not-zero", a_bias).say(
        "Your biases are not 0. The random weights are enough to make the units differ."
    ),
    misses("repeated-weights", found_by(copies_within)).say(
        "Whole rows or columns of your matrix are the same. Every weight needs a random draw of "
        "its own: units that start alike have no reason to come apart."
    ),
    mistake("same-layers", found_by(copied_layers)).say(
        "Layers of one shape get the same weights. Each needs draws of its own."
    ),
    mistake("same-every-call", found_by(copied_call)).say(
        "A second call gives the same weights as the first. Leave seeding to the caller, and keep "
        "nothing from one call to the next."
    ),
    mistake("other-distribution", found_by(wrong_distribution)).say(
        "The mean and variance look right, but the weights are neither normal nor uniform. Only "
        "those two count here, with nothing clipped or cut off."
    ),
    mistake("off-centre", each_matrix(lambda W: abs(W.mean()) > 0.2 * W.std())).say(
        "Your weights are not centred on 0. Negative ones should be as likely as positive ones."
    ),
    slip("half-the-variance", variance_is(lambda inputs, _: 1 / inputs)).say(
        "Your variance is half of what it should be. That would suit a linear layer, but ReLU "
        "discards half of the mean square."
    ),
    slip("twice-the-variance", variance_is(lambda inputs, _: 4 / inputs)).say(
        "Your variance is twice what it should be."
    ),
    slip("scaled-by-outputs", variance_is(lambda _, outputs: 2 / outputs)).say(
        "Your variance follows the number of outputs. What matters is how many terms a unit sums."
    ),
    mistake("xavier", variance_is(lambda inputs, outputs: 2 / (inputs + outputs))).say(
        "Your variance follows inputs plus outputs, which is Xavier's rule. He's uses only inputs."
    ),
    slip("variance-as-deviation", variance_is(lambda inputs, _: 4 / inputs**2)).say(
        "Your standard deviation is what the variance should be. Multiplying draws by a number "
        "multiplies their variance by its square."
    ),
    slip("narrow-uniform", uniform & variance_is(lambda inputs, _: 2 / inputs / 3)).say(
        "Your weights have a third of the variance they need. A uniform draw from -a to a has "
        "variance a² / 3, so its limit is not its standard deviation."
    ),
    misses("one-scale", flawed & when(one_variance)).say(
        "All your layers have about the same variance. Each needs its own, from its own inputs."
    ),
    mistake("wrong-variance", found_by(wrong_scale)).say(
        "Your weights do not have the variance 2 / inputs, with each layer's own number of inputs."
    ),
]

EXERCISE = Exercise(
    name="init_params",
    lesson=LESSON,
    parts={"layers": 2, "scale": 2, "details": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Write down the four shapes for sizes [4, 3, 2]. Which two sizes does each layer need?",
        "The lesson gives a variance. The random functions want a standard deviation, or limits.",
        "Test it: for sizes [200, 500], the first array's `.asnumpy().var()` should be near 0.01.",
    ],
)
