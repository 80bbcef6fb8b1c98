"""The student writes `SGD(params, lr)`, which takes one step of gradient descent in place.

After the call, each array is compared with what MXNet's `sgd_update` makes of it. The answer may
not use that, and what it returns is ignored.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from . import LESSON

AGAIN = "the first case again, on new arrays"


def step_case(part: str, about: str, params: list[Parameter], lr: float, times: int = 1) -> Case:
    """Return a case that calls the answer `times` times, and judges where the arrays end up."""
    moved = {}
    for i, p in enumerate(params):
        value = evaluate(lambda w, g: nd.sgd_update(w, g, lr=lr * times), p.value, p.grad)
        # Rounding grows with the terms, not with their difference.
        atol = (abs(p.value) + abs(value - p.value)) * (4e-6 if part == "hard cases" else 1e-4)
        moved[f"params[{i}]"] = near(value, rtol=0, atol=atol)
    args = {"params": params, "lr": lr}
    return Case(part, about, args, updates={"params": Group(moved)}, times=times)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def parameters(
        *shapes: tuple[int, ...], size: float = 3, slope: float = 0.9
    ) -> list[Parameter]:
        """Return a parameter of each shape: values up to `size`, gradients up to `slope`."""
        return [
            Parameter(sample(rng, *s, scale=size), sample(rng, *s, scale=slope)) for s in shapes
        ]

    def with_gradient(*grad: float) -> Parameter:
        return Parameter(sample(rng, len(grad)), np.array(grad, np.float32))

    layer = (2, 3), (3,)
    first = parameters(*layer), int(rng.integers(21, 30)) / 100
    yield step_case("one step", "a weight and a bias", *first)
    yield step_case("one step", AGAIN, *first)
    yield step_case("one step", "a weight and a bias", parameters(*layer), 0.07)
    yield step_case("one step", "three layers", parameters(*layer, (3, 3), (3,), (3, 2), (2,)), 0.4)
    yield step_case("repeated steps", "two calls in a row", parameters(*layer), 0.3, times=2)
    yield step_case("repeated steps", "five calls in a row", parameters(*layer), 0.1, times=5)
    zero_first = [with_gradient(0, 0), with_gradient(1, 0)]
    hard = {
        "a learning rate of 0": (parameters(*layer), 0.0),
        "large gradients": (parameters(*layer, slope=3e3), 0.1),
        "huge gradients": (parameters(*layer, slope=3e25), 0.1),
        "tiny gradients": (parameters(*layer, size=3e-12, slope=3e-12), 0.5),
        "a gradient that sums to 0": ([with_gradient(1, -1), with_gradient(2, -0.5, -1.5)], 0.5),
        "a gradient of zeros": (zero_first, 0.9),
        "a large, whole learning rate": (parameters(*layer), 20),
        "a tiny learning rate": (parameters(*layer, size=3e-9), 1e-9),
        "one array": (parameters((3,)), 0.1),
        "three arrays": (parameters((1,), (2, 1, 2), (2, 2, 1, 2)), 0.1),
        "nine arrays of one shape": (parameters(*[(2,)] * 9), 0.1),
        "no arrays": ([], 0.1),
    }
    for about, (params, lr) in hard.items():
        yield step_case("hard cases", about, params, lr)


def wrong_parameter(t: Trial) -> Parameter:
    """Return the first parameter that ended up wrong, as it was before the call."""
    return t.args["params"][int(t.label.removeprefix("params[").removesuffix("]"))]


def rate(t: Trial) -> np.ndarray:
    """Return the learning rate that would explain each entry's move in the wrong parameter."""
    return (wrong_parameter(t).value - t.got) / wrong_parameter(t).grad


def at_rate(formula: Callable[[float], float]) -> Symptom:
    """Return a symptom: the step is the one for a learning rate of `formula(lr)`."""
    return on("one step") & when(lambda t, lr: close(rate(t), formula(lr), rtol=0.01))


def divides_step(t: Trial, lr: float) -> bool:
    """Whether the step is the right one divided by a whole number of 2 or more."""
    whole = np.round((lr / rate(t)).mean())
    return whole >= 2 and close(lr / rate(t), whole, rtol=2e-3)


def has_fixed_rate(t: Trial) -> bool:
    """Whether the step is the one for a common learning rate, such as 0.1."""
    return any(close(rate(t), fixed, atol=0) for fixed in (1, 0.5, 0.1, 0.01, 0.001))


def is_clipped(t: Trial, lr: float) -> bool:
    """Whether the gradient is large, and the wrong entries move the right way but too little."""
    return (
        abs(wrong_parameter(t).grad).max() > 100 and ((rate(t) > 0) & (rate(t) < lr))[t.wrong].all()
    )


def decays(t: Trial) -> bool:
    """Whether every entry also shrinks by the same small share of its value."""
    shrinkage = (t.want - t.got) / wrong_parameter(t).value
    return 0 < shrinkage.mean() < 0.2 and close(shrinkage, shrinkage.mean(), 0.05, 0)


def returns_moved(result: Any, want: np.ndarray) -> bool:
    """Whether the right new values are somewhere in what the answer returned."""
    return any(isinstance(item, np.ndarray) and close(item, want) for item in leaves(result))


# A single step changes none of the arguments.
nothing_moves = on("one step") & unchanged
# The wrong parameter still has its old values.
stood_still = when(lambda t: np.array_equal(t.got, wrong_parameter(t).value))
# The case calls the answer only once.
one_call = when(lambda t: t.case.times == 1)
# The parameter now holds its step, give or take the sign.
is_the_step = when(lambda t: close(abs(t.got), abs(t.want - wrong_parameter(t).value)))
# Every entry moves downhill by exactly `lr`.
moves_by_lr = when(lambda t, lr: close(rate(t) * abs(wrong_parameter(t).grad), lr))
# The entries of the wrong parameter's gradient sum to 0.
gradient_cancels = when(lambda t: wrong_parameter(t).grad.sum() == 0)
# The code mentions a gradient, or its source is not available.
uses_grad = when(lambda t: t.code.mentions("grad") or not t.code.functions)

MISTAKES = [
    partly("ignores-params", (crashes | wrong_values) & ignores("params") & uses_grad).say(
        "Your function never uses the list that it is given. It has to move those arrays, "
        "whichever they are, and not the notebook's own."
    ),
    misses("no-gradient", on("one step") & ~uses_grad).say(
        "Your code never reads `.grad`. Only the gradient says which way is downhill."
    ),
    mistake("attaches-first", nothing_moves & writes("A.attach_grad(*R)")).say(
        "Nothing moved, and you call `attach_grad`, which sets the gradient to 0. The arrays "
        "arrive attached, with their gradients ready."
    ),
    partly("returns-new-arrays", nothing_moves & when(returns_moved)).say(
        "You return the new values, but the parameters themselves did not move. The training loop "
        "ignores what SGD returns: change each array in place."
    ),
    mistake("never-runs", on("one step") & when(lambda t: not t.seen.operators)).say(
        "Nothing moved, because no array operation ran at all."
    ),
    mistake(
        "updates-numpy-copy", nothing_moves & when(lambda t: t.seen.operators == ["asnumpy"])
    ).say(
        "No parameter moved. `asnumpy` makes a copy, and changing that leaves the NDArray alone."
    ),
    slip("gradient-zeroed-first", nothing_moves & ran("_full") & writes("A.grad[:] = 0")).say(
        "Nothing moved: you clear the gradient before the step. A variable that holds `p.grad` is "
        "another name for it, not a copy."
    ),
    mistake("not-in-place", nothing_moves & when(lambda t: t.code.rebinds_its_update)).say(
        "No parameter moved. `p = ...` only points the name `p` at a new array; the new values "
        "have to be written into the existing one."
    ),
    mistake("nothing-moves", nothing_moves).say(
        "None of the arrays in the list moved. The new values have to be written into them."
    ),
    slip("ascent", at_rate(lambda lr: -lr)).say(
        "You step along the gradient, which is uphill. Descent goes against it."
    ),
    mistake("overwrites", on("one step") & is_the_step).say(
        "You replace each parameter with its step. The step should change the old value."
    ),
    slip("ignores-lr", on("one step") & when(has_fixed_rate)).say(
        "Your step does not use `lr`: its rate is a fixed number. Use the argument."
    ),
    slip("divides-step", on("one step") & when(divides_step)).say(
        "Your step is too small by a whole factor, as if divided by a batch size or a count. The "
        "step is the learning rate times the gradient, with no division."
    ),
    mistake("sign-only", on("one step") & moves_by_lr).say(
        "Every entry moves by the same distance. The step should grow with the gradient."
    ),
    partly(
        "wrong-rate", on("one step") & when(lambda t: close(rate(t), rate(t).mean())) & ~stood_still
    ).say(
        lambda t, lr: f"Your step is {rate(t).mean() / lr:.3g} times the one that `lr` asks for."
    ),
    mistake("moves-at-zero-lr", when(lambda lr: lr == 0)).say(
        "The parameters move when `lr` is 0, which is a rate like any other. Note that Python "
        "counts 0 as false."
    ),
    mistake("skips-zero-sum", on("hard cases") & stood_still & gradient_cancels).say(
        "You skip a gradient whose entries sum to 0. It is not empty: the entries only cancel."
    ),
    mistake(
        "skips-small", stood_still & when(lambda t: abs(wrong_parameter(t).grad).max() < 1e-9)
    ).say("Tiny gradients make no step. Every gradient counts, however small."),
    partly("skips-parameters", stood_still & one_call & when(lambda lr: 1e-3 < lr < 1)).say(
        "Some arrays in the list never move. Update every one, whatever their number and shapes."
    ),
    mistake("clips-gradient", when(is_clipped)).say(
        "Large gradients get too short a step, as if clipped. Plain SGD takes the whole step."
    ),
    mistake("weight-decay", one_call & when(decays)).say(
        "Your step also shrinks each parameter toward 0. That is weight decay, not plain SGD."
    ),
    mistake("remembers", on(AGAIN) | ~one_call).say(
        "One call is right, but a later call is not. Something that the first leaves behind "
        "changes the next."
    ),
]

EXERCISE = Exercise(
    name="SGD",
    lesson=LESSON,
    parts={"one step": 3, "repeated steps": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "After `backward()`, each array holds its own gradient in `.grad`. Which way is downhill?",
        "`net` reads W1, b1 and the rest directly, so those very arrays have to change.",
        "Try it with lists: after `a = [1]; b = a`, compare what `b = [2]` and `b[:] = [2]` do to "
        "`a`. NDArrays behave the same way.",
    ],
    builtins=["mx.optimizer", "*_update"],
)
