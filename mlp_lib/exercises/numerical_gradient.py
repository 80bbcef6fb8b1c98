from collections.abc import Callable, Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close, finite, near
from ..checking.oracle import gradient, sample
from ._backprop import AUTOGRAD, HARD, LESSON, scaled_by

Function = Callable[[nd.NDArray], nd.NDArray]
CENTRAL = "central difference"
TINY_STEP = "a tiny step"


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


def exact(f: Function, x: np.ndarray) -> np.ndarray:
    return gradient(f, np.ones(1), x)


def slope_case(part: str, about: str, f: Function, x: np.ndarray, h: float) -> Case:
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


def on_values(symptom: Callable[[Trial], bool]) -> Callable[[Trial], bool]:
    return lambda t: t.case.part == "values" and t.label == "result" and symptom(t)


def one_sided(t: Trial) -> bool:
    error, h = t.got - t.want, t.args["h"]
    return t.case.part == CENTRAL and t.args["f"] is squares and close(abs(error), h)


def rounding(t: Trial) -> bool:
    return t.case.about == TINY_STEP and t.passed(lambda case: case.part != HARD)


def moves_whole_rows(t: Trial) -> bool:
    totals = t.want.sum(axis=1)
    return t.want.ndim == 2 and close(t.got.reshape(len(totals), -1).mean(axis=1), totals)


MISTAKES = [
    Mistake(
        "x-not-restored",
        Fault.VALUES,
        lambda t: t.label == "x",
        "`x` is different after the call. Work on a copy, or put back every entry that you move.",
    ),
    Mistake(
        "doubled",
        Fault.VALUES,
        on_values(lambda t: scaled_by(t, 2)),
        "Every slope is twice what it should be. How far apart are your two points?",
    ),
    Mistake(
        "halved",
        Fault.VALUES,
        on_values(lambda t: scaled_by(t, 0.5)),
        "Every slope is half what it should be, as if your two points were only h apart. Do they "
        "lie on either side of x? Beware that `old = x[i]` is a view, which moves when x does.",
    ),
    Mistake(
        "negated",
        Fault.VALUES,
        on_values(lambda t: scaled_by(t, -1)),
        "Every slope has the wrong sign. Which value do you subtract from which?",
    ),
    Mistake(
        "times-h",
        Fault.VALUES,
        on_values(lambda t: scaled_by(t, t.args["h"] ** 2)),
        "Your slopes are multiplied by h, not divided by it. Python reads `a / b * c` as "
        "`(a / b) * c`.",
    ),
    Mistake(
        "not-divided",
        Fault.VALUES,
        on_values(lambda t: any(scaled_by(t, steps * t.args["h"]) for steps in (1, 2))),
        "These are changes in f, not slopes. A slope is a change divided by a distance.",
    ),
    Mistake(
        "all-zero",
        Fault.VALUES,
        on_values(lambda t: not t.got.any() and "sum" in t.seen.operators),
        "Every slope is 0. Does f see two different points, and is their result stored? `b = a` "
        "makes no copy, and a change to what `asnumpy` returns does not reach the NDArray.",
    ),
    *(
        Mistake(
            "all-at-once",
            fault,
            on_values(lambda t: close(t.got, t.want.sum(), rtol=0.01)),
            "You get the sum of all the slopes, which is what moving every entry at once "
            "measures. Move one entry at a time.",
        )
        for fault in (Fault.VALUES, Fault.SHAPE)
    ),
    Mistake(
        "one-sided",
        Fault.VALUES,
        one_sided,
        "Your error is in proportion to h, the mark of a one-sided difference. Step both ways.",
    ),
    Mistake(
        "ignores-h",
        Fault.VALUES,
        lambda t: (
            t.case.part == CENTRAL
            and t.args["f"] is cubes
            and close(t.got, exact(cubes, t.args["x"]), rtol=0, atol=0.02)
        ),
        "This is close to the true gradient, but it is not the central difference for this `h`. "
        "Use the lesson's formula, with the step that you are given.",
    ),
    Mistake(
        "steps-pile-up",
        Fault.VALUES,
        lambda t: (
            t.case.part == CENTRAL
            and t.args["f"] is row_totals
            and not t.wrong[0]
            and t.passed(lambda case: case.part == CENTRAL and case.args["f"] is not row_totals)
        ),
        "The first slope is right, but where entries interact the later ones are not. Is each "
        "entry back in its place before you move the next?",
    ),
    Mistake(
        "rounding",
        Fault.VALUES,
        rounding,
        "Larger steps work, but a tiny one is lost. Does something pass through float32? "
        '`nd.array` and `nd.zeros` make float32 unless you pass `dtype="float64"`.',
    ),
    *(
        Mistake(
            "whole-rows",
            fault,
            moves_whole_rows,
            "For a matrix you get the sum of each row's slopes. `x[i]` is a whole row there; "
            "visit every single entry.",
        )
        for fault in (Fault.VALUES, Fault.SHAPE)
    ),
    Mistake(
        "f-gets-flat-array",
        Fault.VALUES,
        lambda t: t.want.ndim > 1 and close(t.got.ravel(), exact(t.args["f"], t.args["x"].ravel())),
        "These are the slopes of f on a flattened x. Give f an array of the shape of x.",
    ),
    Mistake(
        "flat-result",
        Fault.SHAPE,
        lambda t: close(t.got.ravel(), t.want.ravel()),
        "The slopes are right, but their shape is not. A gradient has the shape of x.",
    ),
    Mistake(
        "float32-result",
        Fault.DTYPE,
        lambda t: t.got.dtype == np.float32,
        "The result should be float64, like x. `nd.array` and `nd.zeros` make float32 unless you "
        'pass `dtype="float64"`.',
    ),
    Mistake(
        "returns-numpy",
        Fault.TYPE,
        lambda t: t.got.kind == "a NumPy array",
        "You return a NumPy array. NumPy is fine along the way, but the result is an NDArray.",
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
