from collections.abc import Iterator, Sequence

import numpy as np
from mxnet import nd

from ...checking import Case, Exercise, Parameter, close, misses, mistake, near, partly, slip
from ...checking.calls import Observation, values_of
from ...checking.oracle import Operator, evaluate, gradient, sample
from ...checking.symptoms import (
    all_zero,
    flawed,
    gives,
    holds,
    on,
    passes,
    raises,
    ran,
    times,
    when,
    wrong_shape,
    wrong_type,
    wrong_values,
)
from . import LESSON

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


def case(part: str, about: str, f: Operator, x: np.ndarray | Parameter, calls: int = 1) -> Case:
    returns = near(gradient(f, np.ones_like(output(f, x)), values_of(x)), atol=1e-4)
    return Case(part, about, {"f": f, "x": x}, returns, times=calls, flaw=skips_autograd)


def output(f: Operator, x: np.ndarray | Parameter) -> np.ndarray:
    return evaluate(f, values_of(x))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for f in (cubes, sines, squared_total):
        yield case("values", "a vector", f, sample(rng, 3))
    yield case("any shape", "one entry", cubes, sample(rng, 1))
    yield case("any shape", "a matrix", sines, sample(rng, 2, 3))
    yield case("any shape", "three axes", cubes, sample(rng, 2, 1, 2))
    yield case("any shape", "f returns several numbers", squares, sample(rng, 3))
    yield case("any shape", "f returns a number for each row", row_products, sample(rng, 2, 3))
    yield case("repeated calls", "two calls with the same x", cubes, sample(rng, 3), calls=2)
    used = Parameter(sample(rng, 3), sample(rng, 3))
    yield case("repeated calls", "x holds an earlier gradient", sines, used)


went_backward = ran("autograd")
in_a_list = when(lambda got, want: isinstance(got, list) and len(got) == 1 and close(got[0], want))
returns_the_value = holds(lambda f, x: output(f, x).ravel()) | gives(
    lambda f, x: output(f, x).sum()
)

MISTAKES = [
    mistake("returns-the-value", (wrong_shape | wrong_type) & returns_the_value).say(
        "You return f(x) itself. Its gradient is a separate array, with the shape of x."
    ),
    mistake("returns-x", gives(lambda x: values_of(x))).say(
        "You return x itself. Autograd leaves x as it is, and keeps the gradient in an attribute."
    ),
    partly("no-backward", ~went_backward & all_zero).say(
        "Your result is all zeros, and no backward pass ran. A gradient stays 0 until `backward()` "
        "is called, with its brackets."
    ),
    misses("no-autograd", (wrong_values | flawed) & on("values") & ~went_backward).say(
        f"{NO_BACKWARD} You cannot know f in advance, and nudging x only gives an estimate."
    ),
    partly("zero-gradient", went_backward & all_zero).say(
        "A backward pass ran, but your result is all zeros. Do you read the gradient of the very "
        "array that f was given? Attaching again, afterwards, also resets it."
    ),
    slip("negated", times(-1)).say(
        "Every sign is flipped. The gradient points uphill; it is the training step that turns it "
        "round."
    ),
    slip("averages", times(lambda f, x: 1 / output(f, x).size)).say(
        "When f returns several numbers, you give the gradient of their mean. It should be the "
        "gradient of their sum."
    ),
    mistake("stale-gradient", on("repeated calls") & passes("values")).say(
        "A fresh x works, but one that has been used before does not. Something carries over, such "
        "as its earlier gradient."
    ),
    partly("returns-none", wrong_type & went_backward & when(lambda got: got is None)).say(
        "A backward pass ran, but your function returns None. `backward()` returns nothing, and "
        "only an attached array has a `.grad`. Is the `return` there, and what does it name?"
    ),
    slip("returns-a-list", wrong_type & in_a_list).say(
        "The gradient is right, but it is wrapped in a list. Return the array itself."
    ),
    partly(
        "not-recorded", raises("not in a computational graph|no inputs in computation graph")
    ).say(
        "Autograd has no record that leads from an attached array to the one you go backward from. "
        "Attach first, and stay out of NumPy. Every step up to that array, a final sum too, must "
        "be inside record()."
    ),
    mistake("record-not-called", raises("'function' object.*context manager")).say(
        "Your `with` line names a function without calling it. `autograd.record()` needs brackets."
    ),
    slip("calls-grad", raises("'NDArray' object is not callable") & went_backward).say(
        "You call an NDArray as if it were a function. `.grad` is an attribute, not a method, so "
        "it takes no brackets."
    ),
]

EXERCISE = Exercise(
    name="gradient_at",
    lesson=LESSON,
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
