"""What the exercises of lesson 04 share: autograd as the judge, and symptoms of scale."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mxnet import autograd, nd

from ...checking.targets import gravest
from ...checking.vocabulary import *

LESSON = "04-backprop"
AUTOGRAD = ["autograd", "_backward_*"]
HARD = "hard cases"


@dataclass(frozen=True)
class Gradients:
    """Like a Group, but judged in the order of the backward pass, and perhaps only in part."""

    items: Mapping[str, Tensor]  # in the order in which they are returned
    judged: Sequence[str]
    may_miss: int = 0

    def compare(self, got: Any, label: str) -> Difference | None:
        if not isinstance(got, list) or len(got) != len(self.items):
            return Group(self.items).compare(got, label)
        returned = dict(zip(self.items, got, strict=True))
        differences = [self.items[name].compare(returned[name], name) for name in self.judged]
        misses = sum(not difference.slip for difference in filter(None, differences))
        return None if 0 < misses <= self.may_miss else gravest(differences)


def by_autograd(
    forward: Callable[..., nd.NDArray], inputs: Sequence[nd.NDArray], head: nd.NDArray | None = None
) -> tuple[nd.NDArray, ...]:
    """For stand-ins: the gradient of each input. Works on copies, to leave the caller's alone."""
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
    if logits.shape != y.shape:
        raise ValueError(f"The logits have shape {logits.shape}, but y has {y.shape}.")
    return -nd.pick(nd.log_softmax(logits), y.argmax(axis=1)).mean()


def draw_labels(rng: np.random.Generator, rows: int, classes: int) -> np.ndarray:
    """One-hot rows, with the classes as evenly spread as they can be."""
    chosen = np.resize(rng.permutation(classes), rows)
    return nd.one_hot(nd.array(chosen), classes).asnumpy()


def scaled_by(factor: float | Formula) -> Symptom:
    """Hard cases are left out: with sizes of 1, or zeros, one factor looks like another."""
    return ~on(HARD) & times(factor, rtol=0.01)


def _all_somewhere(t: Trial) -> bool:
    assert isinstance(t.case.returns, Gradients)
    wanted = [target.value for target in t.case.returns.items.values()]
    return t.label not in t.args and all(any(close(i, want) for i in t.result) for want in wanted)


out_of_order = wrong_array & ~on(HARD) & when(_all_somewhere)
