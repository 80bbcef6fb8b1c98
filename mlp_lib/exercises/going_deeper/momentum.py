"""The student writes `momentum(param, velocity, lr, mu)`, one step of SGD with momentum.

After the call, both arrays are compared with what MXNet's `sgd_mom_update` makes of them. The
answer may not use that, and what it returns is ignored.
"""

from collections.abc import Callable, Iterator

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from . import LESSON


def step_case(
    part: str, about: str, param: Parameter, start: np.ndarray, lr: float, mu: float, times: int = 1
) -> Case:
    """Return a case that calls the answer `times` times, from the velocity `start`."""
    value, grad, state = (nd.array(a, dtype="float64") for a in (param.value, param.grad, start))
    for _ in range(times):
        nd.sgd_mom_update(value, grad, state, lr=lr, momentum=mu, out=value)
    # Rounding grows with the terms, not with their difference.
    slack = 1e-5 * times**2 * (abs(start) + lr * abs(param.grad))
    updates = {
        "velocity": near(state.asnumpy(), rtol=0, atol=slack),
        "param": near(value.asnumpy(), rtol=0, atol=slack + 1e-5 * abs(param.value)),
    }
    args = {"param": param, "velocity": start, "lr": lr, "mu": mu}
    return Case(part, about, args, updates=updates, times=times)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def moving(*shape: int, size: float = 3, slope: float = 3) -> tuple[Parameter, np.ndarray]:
        """Return a parameter and a velocity up to `size`, with gradients up to `slope`."""
        param = Parameter(sample(rng, *shape, scale=size), sample(rng, *shape, scale=slope))
        return param, sample(rng, *shape, scale=size)

    def resting(*shape: int) -> tuple[Parameter, np.ndarray]:
        """Return a parameter, and a velocity of 0."""
        return moving(*shape)[0], np.zeros(shape, np.float32)

    lr = int(rng.integers(21, 30)) / 100
    yield step_case("one step", "a matrix in motion", *moving(2, 3), lr, 0.6)
    yield step_case("one step", "a bias in motion", *moving(5), 0.07, 0.9)
    yield step_case("repeated steps", "two calls, from rest", *resting(2, 3), 0.1, 0.9, times=2)
    yield step_case("repeated steps", "five calls", *moving(2, 3), 0.3, 0.5, times=5)
    flat = Parameter(sample(rng, 4), np.zeros(4, np.float32)), sample(rng, 4)
    hard = {
        "no momentum": (moving(2, 3), 0.1, 0.0),
        "a learning rate of 0": (moving(2, 3), 0.0, 0.9),
        "a gradient of zeros": (flat, 0.1, 0.9),
        "large gradients": (moving(2, 3, slope=3e6), 0.1, 0.9),
        "tiny gradients": (moving(2, 3, size=3e-12, slope=3e-12), 0.5, 0.9),
        "a large rate and much momentum": (moving(2, 3), 20, 0.999),
        "one entry": (moving(1), 0.1, 0.9),
        "three axes": (moving(2, 1, 2), 0.1, 0.9),
    }
    for about, (arrays, lr, mu) in hard.items():
        yield step_case("hard cases", about, *arrays, lr, mu)


def velocity_is(*rules: Callable[[float, float], tuple[float, float]]) -> Symptom:
    """Return a symptom: the new velocity follows one of these wrong rules.

    A rule takes lr and mu, and returns the factors of the old velocity and of the gradient.
    """

    def test(t: Trial, param: Parameter, velocity: np.ndarray, lr: float, mu: float) -> bool:
        ingredients = np.stack([velocity, param.grad], axis=-1)
        return any(close(t.got, ingredients @ rule(lr, mu), atol=1e-4) for rule in rules)

    return at("velocity") & on("one step") & when(test)


def moves_by(formula: Formula) -> Symptom:
    """Return a symptom: in a single step, the parameter moves by what the formula gives."""
    moved = gives(lambda t, param: param.value + t.ask(formula), atol=1e-4)
    return at("param") & on("one step") & moved


# The gradient is weighted by 1 - mu, with either sign, and with or without lr.
averages = velocity_is(lambda lr, mu: (mu, 1 - mu), lambda lr, mu: (mu, mu - 1))
averages |= velocity_is(lambda lr, mu: (mu, lr * (1 - mu)), lambda lr, mu: (mu, lr * (mu - 1)))
# This case has mu = 0, and all cases with another mu passed.
only_zero_fails = when(lambda t, mu: mu == 0 and t.passed(lambda case: case.args["mu"] != 0))

MISTAKES = [
    misses("no-velocity", ignores("velocity") & on("one step")).say(
        "Your function never reads the `velocity` that it is given, so no step can build on the "
        "one before."
    ),
    misses(
        "no-gradient",
        on("one step") & when(lambda t: t.code.functions and not t.code.mentions("grad")),
    ).say("Your code never reads `param.grad`, so nothing pulls the velocity downhill."),
    mistake("nothing-moves", on("one step") & unchanged).say(
        "Neither array changes. The caller sees only what you write into them, not what you return "
        "or assign to a name."
    ),
    mistake("velocity-not-stored", velocity_is(lambda lr, mu: (1, 0))).say(
        "The caller's `velocity` does not change, so the next step remembers nothing of this one. "
        "The new values have to be written into that very array."
    ),
    slip("adds-to-velocity", velocity_is(lambda lr, mu: (1 + mu, -lr))).say(
        "You add the new velocity to the old one. It should take the old one's place."
    ),
    slip("uphill", velocity_is(lambda lr, mu: (mu, lr))).say(
        "Your velocity gains speed along the gradient. Here it is the step itself, so it should "
        "gain speed downhill."
    ),
    slip("no-rate-in-velocity", velocity_is(lambda lr, mu: (mu, 1), lambda lr, mu: (mu, -1))).say(
        "Your velocity takes in the gradient without `lr`. Some libraries do that, but in this "
        "lesson's rule the learning rate is inside the velocity."
    ),
    partly("averages", averages).say(
        "You weight the gradient by `1 - mu`, as in a moving average. This rule does not."
    ),
    partly("no-friction", velocity_is(lambda lr, mu: (1, -lr))).say(
        "All of the old velocity is kept, so old gradients never fade. Use `mu`."
    ),
    misses("no-memory", velocity_is(lambda lr, mu: (0, -lr))).say(
        "None of the old velocity is kept, which makes this plain SGD."
    ),
    slip("friction-on-gradient", velocity_is(lambda lr, mu: (mu, -lr * mu))).say(
        "`mu` shrinks the new gradient too. It applies only to the old velocity."
    ),
    slip("fixed-mu", velocity_is(lambda lr, mu: (0.9, -lr))).say(
        "You keep 0.9 of the old velocity, though `mu` is something else. Use the argument."
    ),
    partly("param-not-moved", moves_by(lambda: 0)).say(
        "The velocity is right, but the caller's `param` does not move. Change it in place."
    ),
    slip("old-velocity", moves_by(lambda velocity: velocity)).say(
        "The parameter moves by the old velocity. Update the velocity first."
    ),
    slip("against-velocity", moves_by(lambda param, want: param.value - want)).say(
        "The parameter moves against the velocity, which already points the way to go."
    ),
    slip("rate-twice", moves_by(lambda param, want, lr: lr * (want - param.value))).say(
        "The parameter moves by only `lr` times the velocity, which holds the rate already."
    ),
    mistake("zero-replaced", only_zero_fails).say(
        "Only `mu = 0` goes wrong. It needs no special treatment: the velocity is still updated, "
        "and keeps none of its old value."
    ),
]

EXERCISE = Exercise(
    name="momentum",
    lesson=LESSON,
    parts={"one step": 3, "repeated steps": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "There are two updates. Which of them needs the result of the other?",
        "The caller passes the same two arrays at every step. Would it see your change to each?",
        "Try it by hand: with gradient 1, `lr` 0.1 and `mu` 0.5, a parameter at rest at 0 should "
        "be at -0.1 after one call, and at -0.25 after two.",
    ],
    builtins=["mx.optimizer", "*_mom_update"],
)
