from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Group, Mistake, Property, Trial, close, near
from ..checking.oracle import evaluate, sample
from ..checking.targets import Target

ANYTHING = Property("anything", lambda _: None)


def equivalent_layer(*params: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit one layer to the outputs of MXNet's own two. The fit is exact, as they are linear."""

    def network(X: nd.NDArray, *params: nd.NDArray) -> nd.NDArray:
        for weight, bias in (params[:2], params[2:]):
            X = nd.FullyConnected(X, weight.T, bias, num_hidden=bias.size)
        return X

    inputs = len(params[0])
    X = np.random.default_rng(0).normal(size=(2 * inputs + 2, inputs))
    design = np.column_stack([X, np.ones(len(X))])
    fitted = np.linalg.lstsq(design, evaluate(network, X, *params), rcond=None)[0]
    return fitted[:-1], fitted[-1]


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def case(part: str, about: str, inputs: int, hidden: int, outputs: int) -> Case:
        shapes = {"W1": (inputs, hidden), "b1": (hidden,), "W2": (hidden, outputs)}
        args = {name: sample(rng, *shape) for name, shape in {**shapes, "b2": (outputs,)}.items()}
        W, b = (near(value, atol=1e-3) for value in equivalent_layer(*args.values()))
        bias: Target = ANYTHING if part == "weights" else b
        return Case(part, about, args, Group({"W": W, "b": bias}))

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


def gives(t: Trial, label: str, **changed: np.ndarray) -> bool:
    """Whether the wrong item would be right for a network with these arrays changed."""
    if t.label != label or any(t.args[name].shape != new.shape for name, new in changed.items()):
        return False
    W, b = equivalent_layer(*{**t.args, **changed}.values())
    return close(t.got, {"W": W, "b": b}[label], atol=1e-3)


def swaps_results(t: Trial) -> bool:
    return t.label == "W" and close(t.seen.result[1], t.want, atol=1e-3)


MISTAKES = [
    Mistake(
        "entry-by-entry",
        Fault.VALUES,
        lambda t: t.label == "W" and close(t.got, t.args["W1"] * t.args["W2"]),
        "You multiply the weights entry by entry, which is what `*` does. A matrix product is "
        "`nd.dot`.",
    ),
    Mistake(
        "adds-weights",
        Fault.VALUES,
        lambda t: t.label == "W" and close(t.got, t.args["W1"] + t.args["W2"]),
        "You add the weights, as if the layers stood side by side. The second layer acts on the "
        "output of the first.",
    ),
    Mistake(
        "wrong-order",
        Fault.VALUES,
        lambda t: gives(t, "W", W1=t.args["W2"], W2=t.args["W1"]),
        "Your W applies the second layer first. Matrix products depend on their order, and here "
        "X comes in from the left.",
    ),
    Mistake(
        "transposed",
        Fault.VALUES,
        lambda t: t.label == "W" and close(t.got.T, t.want, atol=1e-3),
        "Your W is transposed. It needs a row for each input and a column for each output.",
    ),
    Mistake(
        "drops-first-bias",
        Fault.VALUES,
        lambda t: t.label == "b" and close(t.got, t.args["b2"]),
        "Your b is just b2. The first layer's bias reaches the output too.",
    ),
    Mistake(
        "drops-second-bias",
        Fault.VALUES,
        lambda t: gives(t, "b", b2=np.zeros_like(t.args["b2"])),
        "Your b accounts for the first layer's bias, but leaves out the second's.",
    ),
    Mistake(
        "adds-biases",
        Fault.VALUES,
        lambda t: t.label == "b" and close(t.got, t.args["b1"] + t.args["b2"]),
        "You add the biases as they are. But b1 is added before the second layer, which does "
        "something to it on the way.",
    ),
    Mistake(
        "bias-from-the-wrong-side",
        Fault.VALUES,
        lambda t: gives(t, "b", W2=t.args["W2"].T),
        "In your b, W2 acts as if it were transposed. A bias is a row, like each example in X, "
        "so it meets a matrix from the same side.",
    ),
    Mistake(
        "swapped-results",
        Fault.SHAPE,
        swaps_results,
        "You return the weights second. The order is W, then b.",
    ),
    Mistake(
        "bias-is-a-matrix",
        Fault.SHAPE,
        lambda t: t.label == "b" and t.got.ndim == 2,
        "Your b has two axes. It should be a vector, with one entry for each output.",
    ),
    Mistake(
        "only-weights",
        Fault.TYPE,
        lambda t: t.label == "result" and isinstance(t.got, np.ndarray),
        "You return one array. A layer is two: its weights and its bias.",
    ),
    Mistake(
        "inner-sizes",
        Fault.ERROR,
        lambda t: t.raised("dot shape error"),
        "In one of your matrix products, the last size on the left is not the first size on the "
        "right. Write the shape under each factor, and look at their order.",
    ),
    Mistake(
        "at-sign",
        Fault.ERROR,
        lambda t: t.raised("unsupported operand type.* for @"),
        "NDArrays have no `@`. Their matrix product is `nd.dot`.",
    ),
]

EXERCISE = Exercise(
    name="collapse",
    lesson="01-arrays-and-gradients",
    parts={"weights": 3, "bias": 1, "any size": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Start on paper, with plain numbers. Write 3 * (2 * x + 5) + 1 in the form w * x + b. "
        "Where did each of the four numbers go?",
        "Now multiply out the brackets with matrices, keeping each factor on its own side. Sort "
        "the terms into those with X and those without.",
        "To test your b, ask what the two layers give when X is all zeros. What does one give?",
    ],
)
