"""The student writes `adam(param, m, v, t, lr, ...)`, one step of the Adam optimiser.

After the call, the three arrays are compared with what MXNet's own Adam makes of them. The two
averages and the step earn their points separately.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import mxnet as mx
import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from . import HARD, LESSON

AVERAGES, STEP = "the averages", "the step"
TINY, NO_GRADIENT = "tiny gradients", "a gradient of zeros"
STEPS = 4
T = "step t"  # what the cases call the argument `t`, since in a symptom `t` is the Trial


@dataclass(frozen=True)
class Either:
    """A target that accepts either of two results. A failure is reported against the first."""

    first: Target
    second: Target

    def compare(self, got: Any, label: str) -> Difference | None:
        if self.second.compare(got, label) is None:
            return None
        return self.first.compare(got, label)


class Anything:
    """A target that accepts every value: for an array that changes, but another part judges."""

    def compare(self, got: Any, label: str) -> None:
        return None


def by_mxnet(args: Mapping[str, Any], steps: int = 1, as_in_paper: bool = True) -> list[np.ndarray]:
    """Return param, m and v after MXNet's own Adam.

    That adds epsilon before the bias correction. Scaling epsilon gives the paper's rule.
    """
    arrays = (args["param"].value, args["param"].grad, args["m"], args["v"])
    value, grad, m, v = (nd.array(array, dtype="float64") for array in arrays)
    for t in range(args[T], args[T] + steps):
        scale = (1 - args["beta2"] ** t) ** 0.5 if as_in_paper else 1
        settings = args["lr"], args["beta1"], args["beta2"], args["eps"] * scale
        mx.optimizer.Adam(*settings, begin_num_update=t - 1).update(0, value, grad, (m, v))
    return [value.asnumpy(), m.asnumpy(), v.asnumpy()]


def several_steps(answer: Callable[..., Any], _: Mapping[str, Any], *args: Any) -> None:
    """Call the answer STEPS times on the same arrays, counting `t` up."""
    param, m, v, first, *settings = args
    for t in range(first, first + STEPS):
        answer(param, m, v, t, *settings)


def adam_case(part: str, about: str, args: Mapping[str, Any], steps: int = 1) -> Case:
    """Return a case that judges the arrays which this part is about, after `steps` steps.

    The parameter may follow the paper's rule or MXNet's, which differ in how epsilon counts.
    """
    start, grad = args["param"].value, args["param"].grad

    def moved_to(value: np.ndarray) -> Tensor:
        return near(value, rtol=0, atol=1e-3 * abs(value - start) + 2e-6 * steps)

    value, m, v = by_mxnet(args, steps)
    other_value = by_mxnet(args, steps, as_in_paper=False)[0]
    updates: dict[str, Target] = {
        "m": near(m, rtol=0, atol=1e-5 * (abs(args["m"]) + abs(grad))),
        "v": near(v, rtol=1e-3, atol=0),
        "param": Either(moved_to(value), moved_to(other_value)),
    }
    if part == AVERAGES:
        updates["param"] = Anything()
    elif part == STEP:
        updates |= {"m": Anything(), "v": Anything()}
    return Case(part, about, args, updates=updates, through=several_steps if steps > 1 else None)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def state(t: int, *shape: int, size: float = 3, **settings: float) -> dict[str, Any]:
        """Return the arguments for step `t`, with gradients of about this size."""
        param = Parameter(sample(rng, *shape), sample(rng, *shape, scale=size))
        m, root = sample(rng, *shape, scale=size / 2), sample(rng, *shape, scale=size / 2)
        if t == 1:
            m, root = np.zeros_like(m), np.zeros_like(m)
        usual = {"lr": 0.1, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
        return {"param": param, "m": m, "v": root**2, T: t} | usual | settings

    yield adam_case(AVERAGES, "the third step", state(3, 2, 3, beta1=0.6, beta2=0.8))
    yield adam_case(AVERAGES, "the first step", state(1, 4))
    yield adam_case(STEP, "the third step", state(3, 2, 3, lr=0.3, beta1=0.7, beta2=0.9))
    yield adam_case(STEP, "the first step", state(1, 4))

    flat = state(1, 4)
    flat["param"] = Parameter(flat["param"].value, np.zeros(4, np.float32))
    yield adam_case(HARD, f"{STEPS} steps, with t from 1", state(1, 2, 3), STEPS)
    yield adam_case(HARD, NO_GRADIENT, flat)
    yield adam_case(HARD, TINY, state(1, 4, size=3e-5))
    yield adam_case(HARD, "a large epsilon", state(2, 4, eps=0.5))
    yield adam_case(HARD, "large gradients", state(2, 4, size=3e6))
    yield adam_case(HARD, "step 500", state(500, 2, 1, 2))
    yield adam_case(HARD, "a learning rate of 0", state(2, 4, lr=0.0))
    yield adam_case(HARD, "betas of 0", state(2, 4, beta1=0.0, beta2=0.0))


def step_times(factor: Callable[[float, float], float]) -> Symptom:
    """Return a symptom: the parameter moves by a multiple of the right step.

    `factor` returns that multiple from the two bias corrections, that of `m` and that of `v`.
    """

    def test(t: Trial) -> bool:
        start, number = t.args["param"].value, t.args[T]
        corrections = 1 - t.args["beta1"] ** number, 1 - t.args["beta2"] ** number
        return close(t.got - start, factor(*corrections) * (t.want - start), rtol=2e-3)

    return at("param") & on(STEP) & when(test)


def step_as_at(number: Callable[[int], int]) -> Symptom:
    """Return a symptom: the parameter moves as it should in step `number(t)`, and not `t`."""

    def value(t: Trial) -> np.ndarray:
        return by_mxnet({**t.args, T: number(t.args[T])})[0]

    return at("param") & on(STEP) & gives(value, rtol=0, atol=1e-4)


def averages_are(**wrong: Formula) -> Symptom:
    """Return a symptom: in the first case, `m` or `v` is what its formula in `wrong` gives.

    An average with no formula must be right. The step is made from the averages, so this accounts
    for the later cases too.
    """

    def test(t: Trial) -> bool:
        first = t.outcomes[0]
        trial = replace(t, case=first.case)
        right = dict(zip("mv", by_mxnet(first.case.args)[1:], strict=True))
        expected = right | {name: trial.ask(formula) for name, formula in wrong.items()}
        after = {**first.case.args, **first.seen.changed}
        return all(close(after[name], values) for name, values in expected.items())

    return wrong_values & when(test)


def blend(old: np.ndarray, new: np.ndarray, kept: float) -> np.ndarray:
    """Return a weighted average, in which `old` has the share `kept`."""
    return new + kept * (old - new)


def corrected(name: str, beta: str) -> Formula:
    """Return a formula for the average `name` after its bias correction by the argument `beta`."""
    return lambda t: by_mxnet(t.args)[1 + "mv".index(name)] / (1 - t.args[beta] ** t.args[T])


def barely_moves(t: Trial) -> bool:
    """Whether every entry of the parameter moves less than half as far as it should."""
    start = t.args["param"].value
    return bool((abs(t.got - start) < 0.5 * abs(t.want - start)).all())


def m_by_beta2(param: Parameter, m: np.ndarray, beta2: float) -> np.ndarray:
    """Return `m` as it would be if it decayed by beta2."""
    return blend(m, param.grad, beta2)


def m_reversed(param: Parameter, m: np.ndarray, beta1: float) -> np.ndarray:
    """Return `m` as it would be if the old average and the gradient swapped their shares."""
    return blend(param.grad, m, beta1)


# The caller's `m` or `v` still has its old values.
not_stored = on(AVERAGES) & at("m", "v") & gives(lambda t: t.args[t.label])
# `m` and `v` hold the averages after their bias correction.
stores_corrected = averages_are(m=corrected("m", "beta1"), v=corrected("v", "beta2"))
# `m` decays by beta2, and `v` perhaps by beta1.
betas_swapped = averages_are(m=m_by_beta2) | averages_are(
    m=m_by_beta2, v=lambda param, v, beta1: blend(v, param.grad**2, beta1)
)
# The old and the new values have swapped shares in `m`, and perhaps in `v`.
weights_swapped = averages_are(m=m_reversed) | averages_are(
    m=m_reversed, v=lambda param, v, beta2: blend(param.grad**2, v, beta2)
)
# `m` takes in the whole gradient, as in plain momentum.
whole_gradient = averages_are(m=lambda param, m, beta1: beta1 * m + param.grad)
# `v` averages the gradient itself.
no_square = averages_are(v=lambda param, v, beta2: blend(v, param.grad, beta2))

MISTAKES = [
    misses("no-second-average", ignores("v") & wrong_values).say(
        "Your function never uses `v`. Scaling each step by that average is the idea of Adam."
    ),
    mistake("nothing-moves", on(AVERAGES) & unchanged).say(
        "None of the three arrays changes. The caller sees only what you write into them, not what "
        "you return or assign to a name."
    ),
    slip("average-not-stored", not_stored).say(
        lambda t: (
            f"The caller's `{t.label}` does not change, so the next step remembers nothing of "
            "this one. The new values have to be written into that very array."
        )
    ),
    slip("stores-corrected", stores_corrected).say(
        "You store the corrected averages in `m` and `v`, so the next step would correct them "
        "again. Keep the corrected ones in variables of their own."
    ),
    slip("betas-swapped", betas_swapped).say(
        "Your `m` decays by `beta2`. That one is for `v`, and `beta1` is for `m`."
    ),
    slip("weights-swapped", weights_swapped).say(
        "Your `m` takes `beta1` of the new gradient. That is the share of the old average to keep."
    ),
    slip("plain-momentum", whole_gradient).say(
        "Your `m` takes in the whole gradient. In an average, it gets the weight `1 - beta1`."
    ),
    slip("no-square", no_square).say("Your `v` averages the gradient, and not its square."),
    slip("param-not-moved", step_times(lambda first, second: 0)).say(
        "The caller's `param` does not move. Change it in place."
    ),
    slip("uphill", step_times(lambda first, second: -1)).say(
        "The parameter moves along the gradient, which makes the loss grow. Step against it."
    ),
    slip("no-bias-correction", step_times(lambda first, second: first / second**0.5)).say(
        "Your step is the one with no bias correction. Both averages start at 0, so they are too "
        "small at first."
    ),
    slip("m-not-corrected", step_times(lambda first, second: first)).say(
        "In your step, `v` gets its bias correction, but `m` does not."
    ),
    slip("v-not-corrected", step_times(lambda first, second: second**-0.5)).say(
        "In your step, `m` gets its bias correction, but `v` does not."
    ),
    slip("t-off-by-one", step_as_at(lambda number: number + 1)).say(
        "Your step is the one for `t + 1`. Here `t` counts this step already: it starts at 1."
    ),
    slip("no-power", step_as_at(lambda number: 1)).say(
        "Your bias correction is that of the first step, whatever `t` is. Each beta is raised to "
        "the power `t`."
    ),
    mistake("no-epsilon", on(NO_GRADIENT) & at("param") & has_nan & passes(STEP)).say(
        "Where the gradient has always been 0, your step is 0 / 0. `eps` is there to prevent that."
    ),
    mistake("epsilon-in-root", on(TINY) & at("param") & passes(STEP) & when(barely_moves)).say(
        "With tiny gradients your step is far too short, as it is when `eps` is inside the square "
        "root: the root of 1e-8 is 1e-4. Add `eps` after taking the root."
    ),
]

EXERCISE = Exercise(
    name="adam",
    lesson=LESSON,
    parts={AVERAGES: 2, STEP: 2, HARD: 1},
    independent_parts=[AVERAGES, STEP],
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Three arrays change in place, and two more exist only during the call. Which are which?",
        "`m = ...` only moves a name. How did `momentum` write into its `velocity`?",
        "Try it by hand: at t = 1, with `m` and `v` at 0, every entry should move by almost "
        "exactly `lr`, whether its gradient is 0.001 or 1000.",
    ],
    builtins=["mx.optimizer", "*adam*"],
)
