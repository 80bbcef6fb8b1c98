"""The exercises of lesson 04, on backward passes by hand, and the code that they share.

Autograd works out the expected gradients, and no answer may use it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mxnet import autograd, nd

from ...checking.targets import gravest
from ...checking.vocabulary import *

LESSON = "04-backprop"
# The operators that show that an answer used autograd.
AUTOGRAD = ["autograd", "_backward_*"]
HARD = "hard cases"


@dataclass(frozen=True)
class Gradients:
    """A target for a list of results, of which only the `judged` ones count, in that order.

    Up to `may_miss` of those may be wrong. Unlike with a Group, the order of judging can be that of
    the backward pass, so that the gradient that is reported is the first to go wrong.
    """

    items: Mapping[str, Tensor]  # in the order in which they are returned
    judged: Sequence[str]
    may_miss: int = 0

    def compare(self, got: Any, label: str) -> Difference | None:
        if not isinstance(got, list) or len(got) != len(self.items):
            return Group(self.items).compare(got, label)
        returned = dict(zip(self.items, got, strict=True))
        differences = [self.items[name].compare(returned[name], name) for name in self.judged]
        wrong_count = sum(not difference.slip for difference in filter(None, differences))
        return None if 0 < wrong_count <= self.may_miss else gravest(differences)


def by_autograd(
    forward: Callable[..., nd.NDArray], inputs: Sequence[nd.NDArray], head: nd.NDArray | None = None
) -> tuple[nd.NDArray, ...]:
    """Return the gradient of `forward` for each input, given `head`, the gradient of its output.

    This is for stand-ins. It works on copies, to leave the caller's arrays alone.
    """
    copies = [array.copy() for array in inputs]
    for copy in copies:
        copy.attach_grad()
    with autograd.record():
        output = forward(*copies)
    if head is not None and head.shape != output.shape:  # autograd would not always notice
        raise ValueError(f"A gradient of shape {head.shape} came for an output of {output.shape}.")
    output.backward(head)
    return tuple(copy.grad for copy in copies)


def mean_loss(logits: nd.NDArray, y: nd.NDArray) -> nd.NDArray:
    """Return the batch's mean cross-entropy, from logits and one-hot labels."""
    if logits.shape != y.shape:
        raise ValueError(f"The logits have shape {logits.shape}, but y has {y.shape}.")
    return -nd.pick(nd.log_softmax(logits), y.argmax(axis=1)).mean()


def draw_labels(rng: np.random.Generator, rows: int, classes: int) -> np.ndarray:
    """Return one-hot rows, with the classes as evenly spread as they can be."""
    chosen = np.resize(rng.permutation(classes), rows)
    return nd.one_hot(nd.array(chosen), classes).asnumpy()


def scaled_by(factor: float | Formula) -> Symptom:
    """Return a symptom: the gradient is the right one times this factor.

    It never fits a hard case, since with sizes of 1, or zeros, one factor looks like another.
    """
    return ~on(HARD) & times(factor, rtol=0.01)


def _all_somewhere(t: Trial) -> bool:
    """Whether every expected gradient is somewhere in the result."""
    assert isinstance(t.case.returns, Gradients)
    wanted = [target.value for target in t.case.returns.items.values()]
    return t.label not in t.args and all(any(close(i, want) for i in t.result) for want in wanted)


# The gradients are all right, but returned in the wrong order.
out_of_order = wrong_array & ~on(HARD) & when(_all_somewhere)
