"""Make cases: draw inputs from a seed, and get expected values from MXNet's own operators.

Expected values are worked out in float64.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from mxnet import autograd, nd

from .calls import leaves, map_arrays
from .targets import Group, Target, near
from .trial import Case

Operator = Callable[..., nd.NDArray]
"""A function of NDArrays that returns an NDArray, such as `nd.relu`."""
Tolerance = Callable[[np.ndarray], Target]
"""Turns an exact value into the target to compare with: `near`, or what `within` returns."""


def like(
    builtin: Operator, part: str, about: str, args: Mapping[str, Any], value: Tolerance = near
) -> Case:
    """Return a case in which the answer must return what `builtin` does for the same `args`.

    For example: `like(nd.relu, "values", "both signs", {"X": sample(rng, 2, 3)})`. For another
    tolerance, pass `value=within(rtol, atol)`.
    """
    return Case(part, about, args, value(evaluate(builtin, *args.values())))


def both_ways(
    builtin: Operator,
    about: str,
    args: Mapping[str, Any],
    head: np.ndarray | np.random.Generator,
    part: str = "",
    value: Tolerance = near,
    slope: Tolerance = near,
) -> tuple[Case, Case]:
    """Return two cases, which compare the answer's output and its gradient with `builtin`'s.

    The gradient is that of the first argument. The cases count for the parts "values" and
    "gradient", or both for `part` if it is given. `head` is the gradient that arrives at the
    result, or a generator to draw one from. `value` and `slope` are the tolerances for the output
    and for the gradient: see `within`.
    """
    exact = evaluate(builtin, *args.values())
    if isinstance(head, np.random.Generator):
        head = sample(head, *exact.shape, scale=1.5)
    slopes, first = gradient(builtin, head, *args.values()), next(iter(args))
    if isinstance(slopes, list):
        target: Target = Group(
            {f"gradient of {first}[{i}]": slope(s) for i, s in enumerate(slopes)}
        )
    else:
        target = slope(slopes)
    plain = Case(part or "values", about, args, value(exact))
    about = f"{about}, inside record()"
    return plain, replace(plain, part=part or "gradient", about=about, head=head, gradient=target)


def sample(rng: np.random.Generator, *shape: int, scale: float = 3) -> np.ndarray:
    """Return a random float32 array of this shape, with entries from `-scale` to `scale`.

    They have both signs and clearly different sizes, and none is near 0. So no seed lets a wrong
    answer through, or makes one mistake look like another. In an array of up to 12 entries they are
    multiples of `scale / 30`, which are easy to read.
    """
    size = int(np.prod(shape))
    if size <= 12:
        sizes = rng.choice(np.arange(5, 31), size, replace=False) / 30
    else:
        sizes = rng.permutation(np.linspace(0.15, 1, size) - rng.uniform(0, 0.4 / size, size))
    signs = rng.permutation(np.resize([1, -1], size))
    values = (signs * sizes).reshape(shape)
    cancels = size <= 12 and min(abs(values.sum()), abs(values.sum(axis=-1)).min()) < 1e-6
    if cancels:  # the array, or one of its rows, adds up to 0
        return sample(rng, *shape, scale=scale)
    return (scale * values).astype(np.float32)


def evaluate(operator: Operator, *args: Any) -> np.ndarray:
    """Return `operator(*args)` as a NumPy array, with NumPy arguments made float64 NDArrays."""
    with autograd.pause():
        return operator(*map_arrays(_float64, args)).asnumpy()


def gradient(operator: Operator, head: np.ndarray, *args: Any, wrt: int = 0) -> Any:
    """Return autograd's gradient of `operator(*args)` for argument number `wrt`, in float64.

    `head` is the gradient that arrives at the result. For a list argument, this returns a list.
    """
    inputs = map_arrays(_float64, args)
    sources = leaves(inputs[wrt])
    for source in sources:
        source.attach_grad()
    with autograd.record():
        output = operator(*inputs)
    output.backward(_float64(head))
    gradients = [source.grad.asnumpy() for source in sources]
    return gradients if isinstance(args[wrt], list) else gradients[0]


def _float64(values: np.ndarray) -> nd.NDArray:
    return nd.array(values, dtype="float64")
