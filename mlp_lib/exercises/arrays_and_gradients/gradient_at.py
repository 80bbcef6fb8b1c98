"""The student writes `gradient_at(f, x)`, which finds the gradient of any function by autograd.

The result is compared with MXNet's gradient in float64, and a backward pass must have run. The last
cases pass an `x` that already holds a gradient.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from . import LESSON

NO_BACKWARD = "No backward pass ran, so your result does not come from autograd."


# The functions that the cases pass as `f`. A student is shown their docstrings.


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
    """Return a complaint if the latest call ran no backward pass, or else None."""
    return None if "autograd" in observed[-1].operators else NO_BACKWARD


def case(part: str, about: str, f: Operator, x: np.ndarray | Parameter, calls: int = 1) -> Case:
    """Return a case that calls the answer `calls` times, and expects the gradient of `f` at `x`."""
    returns = near(gradient(f, np.ones_like(output(f, x)), values_of(x)), atol=1e-4)
    return Case(part, about, {"f": f, "x": x}, returns, times=calls, flaw=skips_autograd)


def output(f: Operator, x: np.ndarray | Parameter) -> np.ndarray:
    """Return f(x), worked out in float64."""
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
    about = "x holds an earlier gradient, from `x.attach_grad('add')`"
    yield replace(case("repeated calls", about, cubes, sample(rng, 3)), through=after_adding)


def after_adding(answer: Operator, _: object, f: Operator, x: nd.NDArray) -> nd.NDArray:
    """Call the answer with an x whose gradient each backward pass adds to."""
    x.attach_grad("add")
    x.grad[:] = 1
    return answer(f, x)


# A backward pass ran.
went_backward = ran("autograd")
# A backward pass ran, or the code at least mentions autograd.
tries_autograd = went_backward | when(lambda t: t.code.mentions("backward|autograd"))
# The right gradient is wrapped in a list of one.
in_a_list = when(lambda got, want: isinstance(got, list) and len(got) == 1 and close(got[0], want))
# The result is f(x), or its sum.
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
    partly("no-backward", ~went_backward & all_zero & ~ignores("f")).say(
        "Your result is all zeros, and no backward pass ran. A gradient stays 0 until one does."
    ),
    misses("no-autograd", (wrong_array | flawed | crashes) & on("values") & ~tries_autograd).say(
        f"{NO_BACKWARD} The exercise asks for that, since f can be any function."
    ),
    partly("zero-gradient", went_backward & all_zero).say(
        "A backward pass ran, but your result is all zeros. The gradient lands in the attached "
        "array that f was given, and attaching again resets it."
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
        "A backward pass ran, but your function returns None. `backward()` gives None, and so does "
        "the `.grad` of any array but the attached one."
    ),
    slip("returns-a-list", wrong_type & in_a_list).say(
        "The gradient is right, but it is wrapped in a list. Return the array itself."
    ),
    partly(
        "not-recorded", raises("not in a computational graph|no inputs in computation graph")
    ).say(
        "`backward` fails, because autograd did not see how that array was made from `x`. "
        "It needs the attaching done first, and every later step inside record()."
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
