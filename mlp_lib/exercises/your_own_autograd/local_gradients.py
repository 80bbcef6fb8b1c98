"""The student writes `local_gradients(op, inputs, d_out)`, the backward rules of five operations.

Each input's gradient is compared with autograd's. Each operation earns its points separately, and
broadcasting has a part of its own.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from ..backprop import AUTOGRAD, HARD, by_autograd
from . import LESSON, OPERATORS
from ._repairs import NODE_REPAIRS

FIRST, SECOND = "gradient of inputs[0]", "gradient of inputs[1]"
BROADCASTING, AT_ZERO = "broadcasting", "relu at exactly 0"
# By part, each case's operation and the shapes of its inputs.
SHAPES: dict[str, list[tuple]] = {
    "add": [("add", (2, 3), (2, 3))],
    "multiply": [("multiply", (2, 3), (2, 3))],
    "dot": [("dot", (2, 3), (3, 4)), ("dot", (3, 3), (3, 3))],
    "relu": [("relu", (2, 3))],
    "mean": [("mean", (2, 3))],
    BROADCASTING: [
        ("add", (2, 3), (3,)),
        ("add", (2, 1), (2, 3)),
        ("multiply", (2, 3), (3,)),
        ("multiply", (1,), (2, 3)),
        ("multiply", (2, 1), (1, 3)),
    ],
    HARD: [("dot", (1, 3), (3, 1)), ("mean", (4,)), ("mean", (2, 1, 2)), ("add", (1,), (1,))],
}


def builtin(op: str, inputs: Sequence[nd.NDArray], d_out: nd.NDArray) -> list[nd.NDArray]:
    if op == "add" and inputs[0].shape == inputs[1].shape:
        return [d_out] * 2  # the very array, as a right answer may
    return list(by_autograd(OPERATORS[op], inputs, d_out))


def exact(op: str, inputs: list[np.ndarray], d_out: np.ndarray) -> dict[str, np.ndarray]:
    """Return autograd's gradient for each input, under the label that a student is shown."""
    slopes = gradient(lambda arrays: OPERATORS[op](*arrays), d_out, inputs)
    return dict(zip((FIRST, SECOND), slopes, strict=False))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def case(part: str, about: str, op: str, inputs: list[np.ndarray]) -> Case:
        shape = evaluate(OPERATORS[op], *inputs).shape
        d_out = (
            sample(rng, *shape) if shape != (1,) else np.array([rng.uniform(1.5, 2.5)], np.float32)
        )
        slopes = {name: near(slope) for name, slope in exact(op, inputs, d_out).items()}
        return Case(part, about, {"op": op, "inputs": inputs, "d_out": d_out}, Group(slopes))

    for part, steps in SHAPES.items():
        for op, *shapes in steps:
            about = f"{op} of {' and '.join(map(str, shapes))}"
            yield case(part, about, op, [sample(rng, *shape) for shape in shapes])
    yield case(HARD, AT_ZERO, "relu", [np.array([-1, 0, 2], np.float32)])


def op_is(*ops: str) -> Symptom:
    """Return a symptom: the case is about one of these operations."""
    return when(lambda op: op in ops)


def with_ones(t: Trial, op: str, inputs: list[np.ndarray], d_out: np.ndarray) -> np.ndarray:
    """Return the gradient that went wrong, as it would be if `d_out` were all ones."""
    return exact(op, inputs, np.ones_like(d_out))[t.label]


def own_input(t: Trial, inputs: list[np.ndarray]) -> np.ndarray:
    """Return the input whose gradient is wrong."""
    return inputs[1] if t.label == SECOND else inputs[0]


# The answer returned None.
returns_none = wrong_type & at("result") & when(lambda got: got is None)
# At least one case passed.
has_some_rule = when(lambda t: any(outcome.passed for outcome in t.outcomes))
# What is wrong is one of the gradients, and not the list as a whole.
an_item = at(FIRST, SECOND)
# The result is the first input's gradient itself, with no list round it.
is_bare = when(lambda got, op, inputs, d_out: close(got, exact(op, inputs, d_out)[FIRST]))
# The gradient has the shape of the output.
is_stretched = when(lambda got, d_out: got.shape == d_out.shape)

MISTAKES = [
    mistake("array-as-node", raises("'NDArray' object has no attribute '(value|parents|op)'")).say(
        "This line treats an NDArray as a node. `inputs` holds the arrays themselves."
    ),
    slip("bare-array", wrong_type & op_is("relu", "mean") & at("result") & is_bare).say(
        "The gradient is right, but it is not in a list. Even with one input, return a list of one."
    ),
    mistake("no-rule", (returns_none | raises("^NotImplementedError")) & has_some_rule).say(
        lambda op: (
            f'Your function returns nothing for "{op}". Each of the five needs its rule, '
            "under exactly that name."
        )
    ),
    slip(
        "summed-too-soon",
        op_is("multiply")
        & on(BROADCASTING)
        & (wrong_array | crashes)
        & writes("A * unbroadcast(B, C)", "unbroadcast(B, C) * A"),
    ).say(
        "You sum back first, and multiply afterwards. Each copy of a broadcast input was "
        "multiplied by a different entry, so multiply first and sum back afterwards."
    ),
    mistake("not-summed-back", wrong_shape & on(BROADCASTING) & is_stretched).say(
        "An input was broadcast, and its gradient still has the shape of the output. Sum it back "
        "to the input's own shape, for either input."
    ),
    misses("no-chain", wrong_values & an_item & gives(with_ones) & ignores("d_out")).say(
        "These are the operation's own slopes. The chain rule multiplies them by `d_out`."
    ),
    mistake("slope-only", wrong_values & an_item & gives(with_ones)).say(
        lambda op: f'Your rule for "{op}" gives its own slope, and leaves `d_out` out.'
    ),
    slip(
        "own-factor", op_is("multiply") & an_item & gives(lambda t, d_out: d_out * t.ask(own_input))
    ).say(
        "Each factor's gradient is multiplied by that same factor. How fast does `a * b` grow "
        "with `a`?"
    ),
    mistake("mean-not-divided", op_is("mean") & times(lambda inputs: inputs[0].size)).say(
        "This is the gradient of a sum. In a mean, each entry counts for only its share."
    ),
    mistake(
        "mean-by-rows", op_is("mean") & times(lambda inputs: inputs[0].size / len(inputs[0]))
    ).say("You divide by the number of rows. The mean is over all the entries."),
    mistake("mean-not-spread", op_is("mean") & wrong_shape & is_stretched).say(
        "The gradient of a mean has the shape of its input: every entry gets its share."
    ),
    mistake("passes-at-zero", on(AT_ZERO) & passes("relu") & an_item & ~not_finite).say(
        "A gradient gets through a relu whose input is exactly 0. The slope there is 0."
    ),
    mistake("relu-lets-all-through", op_is("relu") & gives(lambda d_out: d_out)).say(
        "The gradient passes a relu unchanged, even where its input is negative."
    ),
    mistake("relu-masks-by-gradient", op_is("relu") & gives(lambda d_out: d_out.clip(0))).say(
        "You let the gradient through where it is positive itself. It is relu's input that decides."
    ),
    mistake("dot-shapes", op_is("dot") & (wrong_array | raises("dot shape error"))).say(
        'The rule for "dot" is off. Each gradient has the shape of its input, which leaves only '
        "one order and one transpose for each product, as in `dense_backward`."
    ),
]

EXERCISE = Exercise(
    name="local_gradients",
    lesson=LESSON,
    parts=dict.fromkeys(SHAPES, 0.5) | dict.fromkeys(["dot", BROADCASTING, HARD], 1),
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Take one operation at a time, and let the check tell you which is next. For each input, "
        "ask how fast the output grows with it, and then apply the chain rule.",
        'You met "dot" and "relu" in lesson 04. For "mean", try three numbers: if one of them '
        "grows by 1, by how much does the mean?",
        'For "add" and "multiply", first find each gradient in the shape of the output. You '
        "already have a function for the rest.",
    ],
    builtins=AUTOGRAD,
    stand_in=builtin,
    repairs=NODE_REPAIRS,
    independent_parts=list(OPERATORS),
)
