"""The student writes `numerical_gradient(f, x, h)`, which estimates slopes by central differences.

The result is compared with autograd's gradient. Large steps tell the central difference from other
formulas, and a tiny step shows whether float64 is kept throughout.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from . import AUTOGRAD, HARD, LESSON, scaled_by

CENTRAL = "central difference"
TINY_STEP = "a tiny step"


# The functions that the cases pass as `f`. A student is shown their docstrings.


def cubes(x: nd.NDArray) -> nd.NDArray:
    """the sum of the cubes of x"""
    return nd.sum(x * x * x)


def squares(x: nd.NDArray) -> nd.NDArray:
    """the sum of the squares of x"""
    return nd.sum(x * x)


def waves(x: nd.NDArray) -> nd.NDArray:
    """the sum of the sines of x"""
    return nd.sum(nd.sin(x))


def row_totals(x: nd.NDArray) -> nd.NDArray:
    """add up x along its last axis, square, and add up the rest"""
    return nd.sum(nd.square(nd.sum(x, axis=-1)))


def exact(f: Operator, x: np.ndarray) -> np.ndarray:
    """Return autograd's gradient of `f` at `x`."""
    return gradient(f, np.ones(1), x)


def slope_case(part: str, about: str, f: Operator, x: np.ndarray, h: float) -> Case:
    """Return a case that expects the slopes of `f`. A hard one also expects `x` to be restored."""
    x = x.astype(np.float64)
    # By Taylor's theorem the formula is exact for a quadratic, and h² too high for a cube.
    slope = exact(f, x) + (h**2 if f is cubes else 0)
    tolerance = 1e-2 if part == "values" else 5e-4
    returns = near(slope, rtol=tolerance, atol=tolerance, dtype="float64")
    # Moving an entry of x and moving it back is fine, though rounding leaves a trace.
    kept = near(x, rtol=0, atol=1e-12, dtype="float64")
    afterwards = kept if part == HARD else finite(*x.shape, dtype="float64")
    return Case(part, about, {"f": f, "x": x, "h": h}, returns, updates={"x": afterwards})


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for f, size in [(cubes, 3), (squares, 4), (waves, 2), (cubes, 5)]:
        yield slope_case("values", "a vector", f, sample(rng, size), 1e-3)
    yield slope_case(CENTRAL, "a large step", squares, sample(rng, 3), 0.25)
    yield slope_case(CENTRAL, "a large step", cubes, sample(rng, 3), 0.5)
    yield slope_case(CENTRAL, "entries that interact", row_totals, sample(rng, 3), 0.25)
    yield slope_case(HARD, TINY_STEP, cubes, sample(rng, 4), 1e-8)
    yield slope_case(HARD, "a matrix", cubes, sample(rng, 2, 3), 1e-5)
    yield slope_case(HARD, "an f that needs the shape", row_totals, sample(rng, 3, 2), 1e-5)
    yield slope_case(HARD, "three axes", row_totals, sample(rng, 2, 1, 3), 1e-5)
    yield slope_case(HARD, "one entry", waves, sample(rng, 1), 1e-5)
    yield slope_case(HARD, "zeros", waves, np.zeros(2), 1e-5)


def moves_whole_rows(got: np.ndarray, want: np.ndarray) -> bool:
    """Whether each row of a matrix gets the sum of that row's slopes."""
    fits = want.ndim == 2 and got.size and not got.size % len(want)
    return bool(fits) and close(got.reshape(len(want), -1).mean(axis=1), want.sum(axis=1))


def piles_up(t: Trial) -> bool:
    """Whether the first slope is right, and large steps work where the entries do not interact."""
    others = t.passed(lambda case: case.part == CENTRAL and case.args["f"] is not row_totals)
    return others and not t.wrong[0]


def large_step_on(function: Operator) -> Symptom:
    """Return a symptom: the case takes a large step, with this function as `f`."""
    return on(CENTRAL) & when(lambda f: f is function)


# What is wrong is the result of an ordinary case.
ordinary = on("values") & at("result")
# Every slope is off by exactly h.
off_by_h = when(lambda got, want, h: close(abs(got - want), h))
# The result is the true gradient, with none of the error that a large step should bring.
is_exact = gives(lambda f, x: exact(f, x), rtol=0, atol=0.02)
# The result is the gradient of f on a flattened x.
of_flat_x = when(lambda x: x.ndim > 1) & holds(lambda f, x: exact(f, x.ravel()))

MISTAKES = [
    mistake("x-not-restored", at("x")).say(
        "`x` is different after the call. Work on a copy, or put back every entry that you move."
    ),
    slip("doubled", ordinary & scaled_by(2)).say(
        "Every slope is twice what it should be. How far apart are your two points?"
    ),
    slip("halved", ordinary & scaled_by(0.5)).say(
        "Every slope is half what it should be, as if your two points were only h apart, or you "
        "divided by too much."
    ),
    slip("negated", ordinary & scaled_by(-1)).say(
        "Every slope has the wrong sign. Which value do you subtract from which?"
    ),
    slip("times-h", ordinary & scaled_by(lambda h: h**2)).say(
        "Your slopes are multiplied by h, not divided by it. Note that Python reads `a / b * c` as "
        "`(a / b) * c`."
    ),
    partly("not-divided", ordinary & (scaled_by(lambda h: h) | scaled_by(lambda h: 2 * h))).say(
        "These are changes in f, not slopes. A slope is a change divided by a distance."
    ),
    partly("all-zero", ordinary & all_zero & ran("sum")).say(
        "Every slope is 0: either f sees the same point twice, or the differences never reach your "
        "result."
    ),
    misses("all-at-once", wrong_array & ordinary & gives(lambda want: want.sum(), rtol=0.01)).say(
        "You get the sum of all the slopes, which is what moving every entry at once measures. "
        "Move one entry at a time."
    ),
    mistake("one-sided", large_step_on(squares) & off_by_h).say(
        "Your error is in proportion to h, the mark of a one-sided difference. Step both ways."
    ),
    mistake("ignores-h", large_step_on(cubes) & is_exact).say(
        "This is close to the true gradient, but it is not the central difference for this `h`. "
        "Use the lesson's formula, with the step that you are given."
    ),
    mistake("steps-pile-up", large_step_on(row_totals) & when(piles_up)).say(
        "The first slope is right, but where entries interact the later ones are not. Each entry "
        "has to be back in its place before the next one moves."
    ),
    mistake("f-gets-one-entry", large_step_on(row_totals) & holds(lambda x: 2 * x)).say(
        "These are the slopes of f on one entry alone. Give f the whole array each time, with one "
        "entry moved: the others can matter too."
    ),
    mistake("rounding", on(TINY_STEP) & passes("values", CENTRAL)).say(
        "Larger steps work, but a tiny one does not. In float32 it is lost, and `nd.array` and "
        '`nd.zeros` make float32 unless you pass `dtype="float64"`.'
    ),
    mistake("whole-rows", wrong_array & when(moves_whole_rows)).say(
        "For a matrix you get the sum of each row's slopes. `x[i]` is a whole row there; visit "
        "every single entry."
    ),
    mistake("f-gets-flat-array", of_flat_x).say(
        "These are the slopes of f on a flattened x. Give f an array of the shape of x."
    ),
    mistake("float32-result", wrong_dtype & when(lambda got: got.dtype == np.float32)).say(
        "The result should be float64, like x. `nd.array` and `nd.zeros` make float32 unless you "
        'pass `dtype="float64"`.'
    ),
]

EXERCISE = Exercise(
    name="numerical_gradient",
    lesson=LESSON,
    parts={"values": 3, CENTRAL: 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Each entry of the result takes two calls of f. What is the only thing that differs "
        "between the two arrays you pass?",
        "Try it by hand for f(x) = x² at x = 3 with h = 1. You should get exactly 6.",
        "`np.ndindex` gives each position in turn, for any shape. At each one, start again from "
        "the true x, and keep every array in float64.",
    ],
    builtins=AUTOGRAD,
)
