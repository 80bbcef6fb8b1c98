from collections.abc import Callable, Iterator, Sequence

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Parameter, Trial, close, near
from ..checking.calls import Observation, values_of
from ..checking.oracle import evaluate, gradient, sample

NO_BACKWARD = "No backward pass ran, so your result does not come from autograd."


def cubes(x: nd.NDArray) -> nd.NDArray:
    """f(x) = the sum of x ** 3"""
    return nd.sum(x * x * x)


def sines(x: nd.NDArray) -> nd.NDArray:
    """f(x) = the sum of sin(x)"""
    return nd.sum(nd.sin(x))


def squared_total(x: nd.NDArray) -> nd.NDArray:
    """f(x) = the square of the sum of x"""
    return nd.square(nd.sum(x))


def squares(x: nd.NDArray) -> nd.NDArray:
    """f(x) = x ** 2, entry by entry"""
    return nd.square(x)


def row_products(x: nd.NDArray) -> nd.NDArray:
    """f(x) = the product of each row of x"""
    return nd.prod(x, axis=1)


def skips_autograd(observed: Sequence[Observation]) -> str | None:
    return None if "autograd" in observed[-1].operators else NO_BACKWARD


def case(
    part: str,
    about: str,
    f: Callable[[nd.NDArray], nd.NDArray],
    x: np.ndarray | Parameter,
    times: int = 1,
) -> Case:
    point = values_of(x)
    slope = gradient(f, np.ones_like(evaluate(f, point)), point)
    returns = near(slope, atol=1e-4)
    return Case(part, about, {"f": f, "x": x}, returns, times=times, flaw=skips_autograd)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for f in (cubes, sines, squared_total):
        yield case("values", "a vector", f, sample(rng, 3))
    yield case("any shape", "one entry", cubes, sample(rng, 1))
    yield case("any shape", "a matrix", sines, sample(rng, 2, 3))
    yield case("any shape", "three axes", cubes, sample(rng, 2, 1, 2))
    yield case("any shape", "f returns several numbers", squares, sample(rng, 3))
    yield case("any shape", "f returns a number for each row", row_products, sample(rng, 2, 3))
    yield case("repeated calls", "two calls with the same x", cubes, sample(rng, 3), times=2)
    used = Parameter(sample(rng, 3), sample(rng, 3))
    yield case("repeated calls", "x holds an earlier gradient", sines, used)


def point(t: Trial) -> np.ndarray:
    return values_of(t.args["x"])


def output(t: Trial) -> np.ndarray:
    return evaluate(t.args["f"], point(t))


def went_backward(t: Trial) -> bool:
    return "autograd" in t.seen.operators


MISTAKES = [
    *(
        Mistake(
            "returns-the-value",
            fault,
            lambda t: close(np.ravel(t.got), output(t).ravel()),
            "You return f(x) itself. Its gradient is a separate array, with the shape of x.",
        )
        for fault in (Fault.SHAPE, Fault.TYPE)
    ),
    Mistake(
        "returns-x",
        Fault.VALUES,
        lambda t: close(t.got, point(t)),
        "You return x itself. Autograd leaves x as it is, and keeps the gradient in an attribute.",
    ),
    Mistake(
        "no-backward",
        Fault.VALUES,
        lambda t: not went_backward(t) and not t.got.any(),
        "Your result is all zeros, and no backward pass ran. A gradient stays 0 until "
        "`backward()` is called, with its brackets.",
    ),
    *(
        Mistake(
            "no-autograd",
            fault,
            lambda t: not went_backward(t) and t.case.part == "values",
            f"{NO_BACKWARD} You cannot know f in advance, and nudging x only gives an estimate.",
        )
        for fault in (Fault.VALUES, Fault.PROPERTY)
    ),
    Mistake(
        "zero-gradient",
        Fault.VALUES,
        lambda t: went_backward(t) and not t.got.any(),
        "A backward pass ran, but your result is all zeros. Do you read the gradient of the very "
        "array that f was given? Attaching again, afterwards, also resets it.",
    ),
    Mistake(
        "negated",
        Fault.VALUES,
        lambda t: close(-t.got, t.want),
        "Every sign is flipped. The gradient points uphill; it is the training step that turns "
        "it round.",
    ),
    Mistake(
        "averages",
        Fault.VALUES,
        lambda t: output(t).size > 1 and close(t.got * output(t).size, t.want),
        "When f returns several numbers, you give the gradient of their mean. It should be the "
        "gradient of their sum.",
    ),
    Mistake(
        "stale-gradient",
        Fault.VALUES,
        lambda t: t.case.part == "repeated calls" and t.passed(lambda case: case.part == "values"),
        "A fresh x works, but one that has been used before does not. Something carries over, "
        "such as its earlier gradient.",
    ),
    Mistake(
        "returns-none",
        Fault.TYPE,
        lambda t: t.got is None and went_backward(t),
        "A backward pass ran, but your function returns None. `backward()` returns nothing, and "
        "only an attached array has a `.grad`. Is the `return` there, and what does it name?",
    ),
    Mistake(
        "returns-a-list",
        Fault.TYPE,
        lambda t: isinstance(t.got, list) and len(t.got) == 1 and close(t.got[0], t.want),
        "The gradient is right, but it is wrapped in a list. Return the array itself.",
    ),
    Mistake(
        "not-recorded",
        Fault.ERROR,
        lambda t: t.raised("not in a computational graph|no inputs in computation graph"),
        "Autograd has no record that leads from an attached array to the one you go backward "
        "from. Attach first, and stay out of NumPy. Every step up to that array, a final sum "
        "too, must be inside record().",
    ),
    Mistake(
        "record-not-called",
        Fault.ERROR,
        lambda t: t.raised("'function' object.*context manager"),
        "Your `with` line names a function without calling it. `autograd.record()` needs brackets.",
    ),
    Mistake(
        "calls-grad",
        Fault.ERROR,
        lambda t: t.raised("'NDArray' object is not callable") and went_backward(t),
        "You call an NDArray as if it were a function. `.grad` is an attribute, not a method, so "
        "it takes no brackets.",
    ),
]

EXERCISE = Exercise(
    name="gradient_at",
    lesson="01-arrays-and-gradients",
    parts={"values": 3, "any shape": 1, "repeated calls": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "You need not know what f computes. It is an ordinary Python function, which you can call.",
        "Autograd sees only what happens while it records, and only for arrays that were attached "
        "before that. Which of your lines has to be watched?",
        "Going backward returns nothing. In the lesson's example, which array held the gradient "
        "afterwards: the input or the output?",
    ],
)
