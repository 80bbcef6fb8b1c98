from collections.abc import Callable, Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Group, Mistake, Parameter, Trial, close, near
from ..checking.oracle import evaluate, sample

AGAIN = "the first case again, on new arrays"


def step_case(part: str, about: str, params: list[Parameter], lr: float, times: int = 1) -> Case:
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


def culprit(t: Trial) -> Parameter:
    """The first parameter that ended up wrong."""
    return t.args["params"][int(t.label.removeprefix("params[").removesuffix("]"))]


def rate(t: Trial) -> np.ndarray:
    """For each entry, the learning rate that would explain its move."""
    return (culprit(t).value - t.got) / culprit(t).grad


def at_rate(factor: float) -> Callable[[Trial], bool]:
    return lambda t: t.case.part == "one step" and close(rate(t), factor * t.args["lr"], rtol=0.01)


def stood_still(t: Trial) -> bool:
    return np.array_equal(t.got, culprit(t).value)


def divides_step(t: Trial) -> bool:
    divisor = t.args["lr"] / rate(t)
    whole = np.round(divisor.mean())
    return t.case.part == "one step" and whole >= 2 and close(divisor, whole, rtol=2e-3)


def decays(t: Trial) -> bool:
    shrinkage = (t.want - t.got) / culprit(t).value
    return (
        t.case.times == 1
        and 0 < shrinkage.mean() < 0.2
        and close(shrinkage, shrinkage.mean(), 0.05, 0)
    )


MISTAKES = [
    Mistake(
        "returns-new-arrays",
        Fault.VALUES,
        lambda t: t.case.part == "one step" and not t.seen.changed and t.seen.result is not None,
        "You return the new values, but the parameters themselves did not move. The training loop "
        "ignores what SGD returns: change each array in place.",
    ),
    Mistake(
        "never-runs",
        Fault.VALUES,
        lambda t: t.case.part == "one step" and not t.seen.operators,
        "Nothing moved, because no array operation ran. Is the update inside something that "
        "is never called or consumed, such as `map` or a generator?",
    ),
    Mistake(
        "updates-numpy-copy",
        Fault.VALUES,
        lambda t: (
            t.case.part == "one step" and t.seen.operators == ["asnumpy"] and not t.seen.changed
        ),
        "No parameter moved. `asnumpy` makes a copy, and changing that leaves the NDArray alone.",
    ),
    Mistake(
        "gradient-zeroed-first",
        Fault.VALUES,
        lambda t: t.case.part == "one step" and not t.seen.changed and "_full" in t.seen.operators,
        "Nothing moved, and you fill an array with a constant. If that clears the gradient before "
        "the step, the step is 0: `g = p.grad` is another name for it, not a copy.",
    ),
    Mistake(
        "not-in-place",
        Fault.VALUES,
        lambda t: t.case.part == "one step" and not t.seen.changed,
        "No parameter moved. `p = ...` only points the name `p` at a new array; the new values "
        "have to be written into the existing one.",
    ),
    Mistake(
        "ascent",
        Fault.VALUES,
        at_rate(-1),
        "You step along the gradient, which is uphill. Descent goes against it.",
    ),
    Mistake(
        "overwrites",
        Fault.VALUES,
        lambda t: t.case.part == "one step" and close(abs(t.got), abs(t.want - culprit(t).value)),
        "You replace each parameter with its step. The step should change the old value.",
    ),
    Mistake(
        "ignores-lr",
        Fault.VALUES,
        lambda t: (
            t.case.part == "one step"
            and any(close(rate(t), fixed, atol=0) for fixed in (1, 0.5, 0.1, 0.01, 0.001))
        ),
        "Your step does not use `lr`: its rate is a fixed number. Use the argument.",
    ),
    Mistake(
        "divides-step",
        Fault.VALUES,
        divides_step,
        "Your step is too small by a whole factor, as if divided by a batch size or a count. The "
        "step is the learning rate times the gradient, with no division.",
    ),
    Mistake(
        "sign-only",
        Fault.VALUES,
        lambda t: t.case.part == "one step" and close(rate(t) * abs(culprit(t).grad), t.args["lr"]),
        "Every entry moves by the same distance. The step should grow with the gradient.",
    ),
    Mistake(
        "moves-at-zero-lr",
        Fault.VALUES,
        lambda t: t.args["lr"] == 0,
        "The parameters move when `lr` is 0. Python counts 0 as false, so `lr or ...` and "
        "`if not lr` replace it.",
    ),
    Mistake(
        "skips-zero-sum",
        Fault.VALUES,
        lambda t: stood_still(t) and culprit(t).grad.sum() == 0 and t.case.part == "hard cases",
        "You skip a gradient whose entries sum to 0. It is not empty: the entries only cancel.",
    ),
    Mistake(
        "skips-small",
        Fault.VALUES,
        lambda t: stood_still(t) and abs(culprit(t).grad).max() < 1e-9,
        "Tiny gradients make no step. Every gradient counts, however small.",
    ),
    Mistake(
        "skips-parameters",
        Fault.VALUES,
        lambda t: stood_still(t) and t.case.times == 1 and 1e-3 < t.args["lr"] < 1,
        "Some arrays in the list never move. Update every one, whatever their number and shapes.",
    ),
    Mistake(
        "clips-gradient",
        Fault.VALUES,
        lambda t: (
            abs(culprit(t).grad).max() > 100
            and ((rate(t) > 0) & (rate(t) < t.args["lr"]))[t.wrong].all()
        ),
        "Large gradients get too short a step, as if clipped. Plain SGD takes the whole step.",
    ),
    Mistake(
        "weight-decay",
        Fault.VALUES,
        decays,
        "Your step also shrinks each parameter toward 0. That is weight decay, not plain SGD.",
    ),
    Mistake(
        "remembers",
        Fault.VALUES,
        lambda t: t.case.about == AGAIN or t.case.times > 1,
        "One call is right, but a later call is not. Something carries over, "
        "such as momentum or a saved gradient.",
    ),
    Mistake(
        "calls-grad",
        Fault.ERROR,
        lambda t: t.raised("'NDArray' object is not callable") and "grad(" in t.seen.error_line,
        "`.grad` is an attribute of an NDArray, not a method. Leave out the brackets.",
    ),
    Mistake(
        "pytorch-data",
        Fault.ERROR,
        lambda t: t.raised("'NDArray' object has no attribute '(data|sub_|add_|zero_)'"),
        "That attribute is PyTorch's. An NDArray is changed directly, with no `.data` or `sub_`.",
    ),
]

EXERCISE = Exercise(
    name="SGD",
    lesson="02-mlp-scratch",
    parts={"one step": 3, "repeated steps": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "After `backward()`, each array holds its own gradient in `.grad`. Which way is downhill?",
        "`net` reads W1, b1 and the rest directly, so those very arrays have to change.",
        "Try it with lists: after `a = [1]; b = a`, compare what `b = [2]` and `b[:] = [2]` do to "
        "`a`. NDArrays behave the same way.",
    ],
    builtins=["mx.optimizer", "*sgd*_update"],
)
