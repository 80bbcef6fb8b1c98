"""The student writes `relu_backward(Z, dH)`, the backward pass of ReLU.

The result is compared with autograd's. Inputs of exactly 0 have a part of their own.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._rows import MASK_AS_INDEX
from . import AUTOGRAD, HARD, LESSON, by_autograd

AT_ZERO = "at zero"


def stand_in(Z: nd.NDArray, dH: nd.NDArray) -> nd.NDArray:
    return by_autograd(nd.relu, [Z], dH)[0]


def gate_case(part: str, about: str, Z: np.ndarray, dH: np.ndarray) -> Case:
    """Return a case that expects autograd's gradient for Z."""
    returns = near(gradient(nd.relu, dH, Z), atol=1e-5 * abs(dH).max())
    return Case(part, about, {"Z": Z, "dH": dH}, returns)


def draw_pair(rng: np.random.Generator, *shape: int) -> tuple[np.ndarray, np.ndarray]:
    """Return Z and dH of this shape.

    Given four entries or more, every pairing of signs occurs, so that no two mistakes look alike.
    """
    order = rng.permutation(np.prod(shape)).reshape(shape)
    Z, dH = abs(sample(rng, *shape)), abs(sample(rng, *shape, scale=0.93))
    return np.where(order % 2, -Z, Z), np.where(order // 2 % 2, -dH, dH)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for shape in [(2, 3), (2, 3), (4, 4), (5, 7)]:
        yield gate_case("values", "both signs", *draw_pair(rng, *shape))
    Z, dH = draw_pair(rng, 2, 3)
    yield gate_case(AT_ZERO, "inputs of exactly 0", Z * np.array([1, 0, 1], np.float32), dH)
    hard = {
        "a vector": draw_pair(rng, 5),
        "one row": draw_pair(rng, 1, 4),
        "three axes": draw_pair(rng, 2, 2, 3),
        "no positive input": (-abs(Z), dH),
        "no negative input": (abs(Z), dH),
        "tiny inputs": (Z * np.float32(1e-20), dH),
        "huge inputs": (Z * np.float32(1e20), dH),
        "tiny gradients": (Z, dH * np.float32(1e-9)),
        "large gradients": (Z, dH * np.float32(1e6)),
    }
    for about, pair in hard.items():
        yield gate_case(HARD, about, *pair)


def computes(formula: Formula) -> Symptom:
    """Return a symptom: in an ordinary case, the result is what the formula gives."""
    return on("values") & gives(formula)


# The result is wrong only where Z is 0.
only_at_zero = when(lambda Z, wrong: not Z[wrong].any())

MISTAKES = [
    MASK_AS_INDEX,
    misses("slope-only", computes(lambda Z: gradient(nd.relu, np.ones_like(Z), Z))).say(
        "This is relu's own slope. The chain rule has a second factor: the gradient coming in."
    ),
    misses("no-gate", computes(lambda dH: dH)).say(
        "All of dH gets through. Where relu is flat, a small change in Z has no effect."
    ),
    mistake("gates-on-gradient", computes(lambda dH: evaluate(nd.relu, dH))).say(
        "The sign of dH decides what gets through. It is the sign of Z that should."
    ),
    partly("drops-negative-gradients", computes(lambda want: evaluate(nd.relu, want))).say(
        "Negative gradients become 0. Where a unit is active, they pass just as positive ones do."
    ),
    slip("gate-reversed", computes(lambda dH, want: dH - want)).say(
        "The gradient passes exactly where it should be stopped. Turn the condition round."
    ),
    partly("value-for-slope", computes(lambda Z, want: want * Z)).say(
        "You multiply by relu's value, not its slope. How steep is relu at 2? And at 200?"
    ),
    misses("forward-pass", computes(lambda Z: evaluate(nd.relu, Z))).say(
        "This is relu(Z), the forward pass. The result should be made of the entries of dH."
    ),
    partly("negative-slope", computes(lambda Z, dH: gradient(nd.abs, dH, Z))).say(
        "Where Z is negative, you flip the gradient. Relu is flat there, not falling."
    ),
    mistake(
        "not-a-gate", on("values") & when(lambda got, dH: ((got != 0) & (got != dH)).any())
    ).say(
        "Some entries of your result are neither 0 nor the entry of dH. Relu's slope is only ever "
        "0 or 1, so a gradient is stopped or passes as it is."
    ),
    mistake("nan-at-zero", only_at_zero & has_nan).say(
        "An input of exactly 0 gives NaN, as 0 / 0 would. A comparison needs no division."
    ),
    mistake("passes-at-zero", only_at_zero).say(
        "A gradient gets through where Z is exactly 0. In this lesson the slope there is 0."
    ),
    mistake("threshold", when(lambda Z: 0 < abs(Z).max() < 1e-10) & passes("values")).say(
        "Tiny inputs get the wrong slope. Only the sign of Z matters, however small it is."
    ),
    mistake("matrix-product", raises("dot shape error")).say(
        "Relu treats each entry alone, so its backward pass needs no matrix product."
    ),
]

EXERCISE = Exercise(
    name="relu_backward",
    lesson=LESSON,
    parts={"values": 3, AT_ZERO: 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Sketch relu. What is its slope to the left of 0, and to the right?",
        "Each entry of Z affects one entry of H, so the chain rule is one product for each entry.",
        "A comparison gives an array of ones and zeros. Which one gives relu's slope everywhere?",
    ],
    builtins=AUTOGRAD,
    stand_in=stand_in,
)
