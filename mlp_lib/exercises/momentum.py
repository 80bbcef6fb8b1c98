from collections.abc import Callable, Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Parameter, Trial, close, near
from ..checking.oracle import sample


def step_case(
    part: str, about: str, param: Parameter, start: np.ndarray, lr: float, mu: float, times: int = 1
) -> Case:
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
        param = Parameter(sample(rng, *shape, scale=size), sample(rng, *shape, scale=slope))
        return param, sample(rng, *shape, scale=size)

    def resting(*shape: int) -> tuple[Parameter, np.ndarray]:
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


def blends(t: Trial, result: np.ndarray, weights: tuple[float, float]) -> bool:
    """Whether `result` holds this much of the old velocity, and this much of the gradient."""
    ingredients = np.stack([t.args["velocity"], t.args["param"].grad], axis=-1)
    return t.case.part == "one step" and close(result, ingredients @ weights, atol=1e-4)


def velocity_is(rule: Callable[[float, float], tuple[float, float]]) -> Callable[[Trial], bool]:
    return lambda t: t.label == "velocity" and blends(t, t.got, rule(t.args["lr"], t.args["mu"]))


def move_is(rule: Callable[[Trial, np.ndarray], np.ndarray]) -> Callable[[Trial], bool]:
    """`rule` gives the parameter's move from the move that it should have made."""

    def symptom(t: Trial) -> bool:
        before = t.args["param"].value
        ordinary = t.label == "param" and t.case.part == "one step"
        return ordinary and close(t.got - before, rule(t, t.want - before), atol=1e-4)

    return symptom


def averages(t: Trial) -> bool:
    lr, mu = t.args["lr"], t.args["mu"]
    rates = (1, -1, lr, -lr)
    return t.label == "velocity" and any(blends(t, t.got, (mu, k * (1 - mu))) for k in rates)


MISTAKES = [
    Mistake(
        "nothing-moves",
        Fault.VALUES,
        lambda t: t.case.part == "one step" and not t.seen.changed,
        "Neither array changes. The caller sees only what you write into them, not what you "
        "return or assign to a name.",
    ),
    Mistake(
        "velocity-not-stored",
        Fault.VALUES,
        velocity_is(lambda lr, mu: (1, 0)),
        "The caller's `velocity` does not change, so the next step remembers nothing of this one. "
        "Assigning to the name makes a new array; write into the old one.",
    ),
    Mistake(
        "uphill",
        Fault.VALUES,
        velocity_is(lambda lr, mu: (mu, lr)),
        "Your velocity gains speed along the gradient. Here it is the step itself, so it should "
        "gain speed downhill.",
    ),
    Mistake(
        "no-rate-in-velocity",
        Fault.VALUES,
        lambda t: velocity_is(lambda lr, mu: (mu, 1))(t) or velocity_is(lambda lr, mu: (mu, -1))(t),
        "Your velocity takes in the gradient without `lr`. Some libraries do that, but in this "
        "lesson's rule the learning rate is inside the velocity.",
    ),
    Mistake(
        "averages",
        Fault.VALUES,
        averages,
        "You weight the gradient by `1 - mu`, as in a moving average. This rule does not.",
    ),
    Mistake(
        "no-friction",
        Fault.VALUES,
        velocity_is(lambda lr, mu: (1, -lr)),
        "All of the old velocity is kept, so old gradients never fade. Use `mu`.",
    ),
    Mistake(
        "no-memory",
        Fault.VALUES,
        velocity_is(lambda lr, mu: (0, -lr)),
        "None of the old velocity is kept, which makes this plain SGD.",
    ),
    Mistake(
        "friction-on-gradient",
        Fault.VALUES,
        velocity_is(lambda lr, mu: (mu, -lr * mu)),
        "`mu` shrinks the new gradient too. It applies only to the old velocity.",
    ),
    Mistake(
        "fixed-mu",
        Fault.VALUES,
        velocity_is(lambda lr, mu: (0.9, -lr)),
        "You keep 0.9 of the old velocity, though `mu` is something else. Use the argument.",
    ),
    Mistake(
        "param-not-moved",
        Fault.VALUES,
        move_is(lambda t, move: 0 * move),
        "The velocity is right, but the caller's `param` does not move. Change it in place.",
    ),
    Mistake(
        "old-velocity",
        Fault.VALUES,
        move_is(lambda t, move: t.args["velocity"]),
        "The parameter moves by the old velocity. Update the velocity first.",
    ),
    Mistake(
        "against-velocity",
        Fault.VALUES,
        move_is(lambda t, move: -move),
        "The parameter moves against the velocity, which already points the way to go.",
    ),
    Mistake(
        "rate-twice",
        Fault.VALUES,
        move_is(lambda t, move: t.args["lr"] * move),
        "The parameter moves by only `lr` times the velocity, which holds the rate already.",
    ),
    Mistake(
        "zero-replaced",
        Fault.VALUES,
        lambda t: t.args["mu"] == 0 and t.passed(lambda case: case.args["mu"] != 0),
        "Only `mu = 0` goes wrong. It needs no special treatment: the velocity is still updated, "
        "and keeps none of its old value.",
    ),
]

EXERCISE = Exercise(
    name="momentum",
    lesson="05-going-deeper",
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
