"""The student writes `collapse(W1, b1, W2, b2)`: one linear layer that does the job of two.

The expected layer is fitted by least squares to the outputs of MXNet's own two layers. The weights
and the bias earn their points separately.
"""

from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from .._layers import dense
from . import LESSON

# The target for an item that a part does not judge.
ANYTHING = Property("anything", lambda _: None)


def equivalent_layer(*params: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the W and b of one layer, fitted to the outputs of MXNet's own two.

    The fit is exact, as the layers are linear.
    """

    def network(X: nd.NDArray, *params: nd.NDArray) -> nd.NDArray:
        return dense(dense(X, *params[:2]), *params[2:])

    inputs = len(params[0])
    X = np.random.default_rng(0).normal(size=(2 * inputs + 2, inputs))
    design = np.column_stack([X, np.ones(len(X))])
    fitted = np.linalg.lstsq(design, evaluate(network, X, *params), rcond=None)[0]
    return fitted[:-1], fitted[-1]


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def case(part: str, about: str, inputs: int, hidden: int, outputs: int) -> Case:
        args = {
            "W1": sample(rng, inputs, hidden),
            "b1": sample(rng, hidden),
            "W2": sample(rng, hidden, outputs),
            "b2": sample(rng, outputs),
        }
        W, b = (near(value, atol=1e-3) for value in equivalent_layer(*args.values()))
        items: dict[str, Target] = {
            "W": ANYTHING if part == "bias" else W,
            "b": ANYTHING if part == "weights" else b,
        }
        return Case(part, about, args, Group(items))

    # Equal sizes come first: there a wrong formula gives numbers that show which one it is.
    for part in ("weights", "bias"):
        yield case(part, "layers of equal sizes", 3, 3, 3)
        yield case(part, "more inputs than outputs", 3, 2, 2)
    others = {
        "three different sizes": (2, 3, 4),
        "a narrow hidden layer": (4, 2, 3),
        "one output": (2, 3, 1),
        "one input": (1, 3, 2),
        "one hidden unit": (3, 1, 2),
        "one of each": (1, 1, 1),
        "larger layers": (12, 20, 10),
    }
    for about, sizes in others.items():
        yield case("any size", about, *sizes)


def as_if(t: Trial, **changed: np.ndarray) -> bool:
    """Whether the wrong item would be right for a network with these arrays changed."""
    if any(t.args[name].shape != new.shape for name, new in changed.items()):
        return False
    W, b = equivalent_layer(*{**t.args, **changed}.values())
    return close(t.got, {"W": W, "b": b}[t.label], atol=1e-3)


# The right W is the second item of the result.
weights_come_second = at("W") & when(lambda result, want: close(result[1], want, atol=1e-3))

MISTAKES = [
    mistake("entry-by-entry", at("W") & gives(lambda W1, W2: W1 * W2)).say(
        "You multiply the weights entry by entry, which is what `*` does. A matrix product is "
        "`nd.dot`."
    ),
    mistake("adds-weights", at("W") & gives(lambda W1, W2: W1 + W2)).say(
        "You add the weights, as if the layers stood side by side. The second layer acts on the "
        "output of the first."
    ),
    partly("wrong-order", at("W") & when(lambda t, W1, W2: as_if(t, W1=W2, W2=W1))).say(
        "Your W applies the second layer first. Matrix products depend on their order, and here X "
        "comes in from the left."
    ),
    mistake("drops-first-bias", at("b") & gives(lambda b2: b2)).say(
        "Your b is just b2. The first layer's bias reaches the output too."
    ),
    slip("drops-second-bias", at("b") & when(lambda t, b2: as_if(t, b2=0 * b2))).say(
        "Your b accounts for the first layer's bias, but leaves out the second's."
    ),
    mistake(
        "adds-biases", at("b") & on("layers of equal sizes") & gives(lambda b1, b2: b1 + b2)
    ).say(
        "You add the biases as they are. But b1 is added before the second layer, which does "
        "something to it on the way."
    ),
    slip("bias-from-the-wrong-side", at("b") & when(lambda t, W2: as_if(t, W2=W2.T))).say(
        "In your b, W2 acts as if it were transposed. A bias is a row, like each example in X, so "
        "it meets a matrix from the same side."
    ),
    mistake("no-product", at("W") & lacks("dot|gemm|FullyC|mul")).say(
        "Your W comes from no matrix product, though the second layer acts on the output of the "
        "first."
    ),
    slip("swapped-results", wrong_shape & weights_come_second).say(
        "You return the weights second. The order is W, then b."
    ),
    mistake("bias-is-a-matrix", wrong_shape & at("b") & when(lambda got: got.ndim == 2)).say(
        "Your b has two axes. It should be a vector, with one entry for each output."
    ),
    partly(
        "no-bias",
        wrong_type
        & at("result")
        & gives(lambda t: equivalent_layer(*t.args.values())[0], atol=1e-3),
    ).say(
        "Your W is right, but you return it alone. A layer is two arrays: its weights and its bias."
    ),
]

EXERCISE = Exercise(
    name="collapse",
    lesson=LESSON,
    parts={"weights": 2, "bias": 2, "any size": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Start on paper, with plain numbers. Write 3 * (2 * x + 5) + 1 in the form w * x + b. "
        "Where did each of the four numbers go?",
        "Now multiply out the brackets with matrices, keeping each factor on its own side. Sort "
        "the terms into those with X and those without.",
        "To test your b, ask what the two layers give when X is all zeros. What does one give?",
    ],
    independent_parts=["weights", "bias"],
)
