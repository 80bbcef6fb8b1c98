from collections.abc import Callable, Iterator

import numpy as np
from mxnet import gluon, nd

from ..checking import Case, Exercise, Fault, Group, Mistake, Trial, close, near
from ..checking.oracle import evaluate, gradient, sample


def builtin(params: list[nd.NDArray], strength: float) -> nd.NDArray:
    """Gluon's L2 loss against zero, which is a mean, scaled back up to a sum."""
    row = nd.concat(*(array.reshape((1, -1)) for array in params if array.ndim == 2), dim=1)
    return strength * row.size * gluon.loss.L2Loss()(row, nd.zeros_like(row))


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def layers(*sizes: int, scale: float = 3, biases: bool = False) -> list[np.ndarray]:
        """Biases are 0 unless asked for, so that counting them costs only the hard cases."""
        params = []
        for shape in zip(sizes, sizes[1:], strict=False):
            bias = sample(rng, shape[1]) if biases else np.zeros(shape[1], np.float32)
            params += [sample(rng, *shape, scale=scale), bias]
        return params

    def both_ways(about: str, params: list, strength: float, part: str = "") -> Iterator[Case]:
        args = {"params": params, "strength": strength}
        returns = near(evaluate(builtin, params, strength), rtol=1e-3, atol=1e-12)
        yield Case(part or "values", about, args, returns)
        head = rng.uniform(1.2, 1.8, 1).astype(np.float32)
        slopes = enumerate(gradient(builtin, head, params, strength))
        each = Group({f"gradient of params[{i}]": near(g, 1e-3, 1e-12) for i, g in slopes})
        about = f"{about}, inside record()"
        yield Case(part or "gradient", about, args, returns, head=head, gradient=each)

    yield from both_ways("one layer", layers(2, 3), 0.3)
    yield from both_ways("two layers", layers(2, 3, 2), 0.07)
    yield from both_ways("three layers", layers(4, 3, 3, 2), 0.6)
    hard = {
        "biases that are not 0": (layers(2, 3, 2, biases=True), 0.3),
        "layers of one unit": (layers(3, 1, 1, 2, biases=True), 0.3),
        "six layers": (layers(2, 3, 2, 3, 2, 3, 2, biases=True), 0.1),
        "a strength of 0": (layers(2, 3), 0.0),
        "a large, whole strength": (layers(2, 3), 20),
        "small weights and a small strength": (layers(20, 10, scale=0.03), 1e-4),
        "large weights": (layers(2, 3, scale=3e4), 0.1),
    }
    for about, (params, strength) in hard.items():
        yield from both_ways(about, params, strength, "hard cases")


def always(predicted: Callable[[list[np.ndarray], float], float]) -> Callable[[Trial], bool]:
    """One number can match by chance, so a symptom has to hold in all the gentle cases."""

    def symptom(t: Trial) -> bool:
        gentle = [outcome for outcome in t.outcomes if outcome.case.part == "values"]
        return all(close(o.seen.result, predicted(*o.case.args.values())) for o in gentle)

    return symptom


def penalty(params: list[np.ndarray], strength: float) -> float:
    return evaluate(builtin, params, strength).item()


def lengths(params: list[np.ndarray], order: int) -> np.ndarray:
    return np.array([np.linalg.norm(array.ravel(), order) for array in params])


def in_proportion_to(measure: Callable[[list[np.ndarray]], float]) -> Callable[[Trial], bool]:
    whole, half = always(lambda p, s: s * measure(p)), always(lambda p, s: s * measure(p) / 2)
    return lambda t: whole(t) or half(t)


def counts_biases(t: Trial) -> bool:
    as_matrices = [np.atleast_2d(array) for array in t.args["params"]]
    return close(t.got, penalty(as_matrices, t.args["strength"]), atol=0)


MISTAKES = [
    Mistake(
        "square-of-sum",
        Fault.VALUES,
        always(lambda params, strength: penalty([p.sum(keepdims=True) for p in params], strength)),
        "You square the sum of the weights, in which their signs cancel. Square each weight first.",
    ),
    Mistake(
        "no-half",
        Fault.VALUES,
        always(lambda params, strength: 2 * penalty(params, strength)),
        "Your penalty is twice what it should be. Look at the factor in front of the sum.",
    ),
    Mistake(
        "no-strength",
        Fault.VALUES,
        always(lambda params, _: penalty(params, 1)),
        "Your penalty is the same whatever `strength` is. It should grow in proportion to it.",
    ),
    Mistake(
        "mean",
        Fault.VALUES,
        always(lambda params, strength: sum(penalty([W], strength) / W.size for W in params[::2])),
        "Each matrix counts for its mean, so a large layer weighs no more than a small one. The "
        "penalty is a sum over all the weights.",
    ),
    Mistake(
        "absolute-values",
        Fault.VALUES,
        in_proportion_to(lambda params: lengths(params, 1).sum()),
        "This adds up the weights' absolute values, which is the L1 penalty. L2 uses squares.",
    ),
    Mistake(
        "norm-not-squared",
        Fault.VALUES,
        in_proportion_to(lambda params: lengths(params, 2).sum()),
        "This adds up the matrices' norms. A norm ends with a square root; the penalty has none.",
    ),
    Mistake(
        "first-layer-only",
        Fault.VALUES,
        always(lambda params, strength: penalty(params[:2], strength)),
        "Only the first layer counts. Is there a `return` inside your loop?",
    ),
    Mistake(
        "last-layer-only",
        Fault.VALUES,
        always(lambda params, strength: penalty(params[-2:], strength)),
        "Only the last layer counts. Does your loop replace the total instead of adding to it?",
    ),
    Mistake(
        "counts-biases",
        Fault.VALUES,
        counts_biases,
        "Your penalty includes the biases. Only the weight matrices should count.",
    ),
    Mistake(
        "plain-number",
        Fault.TYPE,
        lambda t: type(t.got) is float,
        "You return a plain number, which autograd cannot follow, so it would have no effect on "
        "training. Keep the total as an NDArray.",
    ),
]

EXERCISE = Exercise(
    name="l2_penalty",
    lesson="06-generalisation",
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Try it by hand: the one matrix [[3, 4]] at strength 0.1 costs 1.25, whatever its bias.",
        "Which positions in the list hold weights? How else does a weight differ from a bias?",
        "Reduce each matrix to an array of shape (1,), and add those up. Inside `record()`, MXNet "
        "refuses `+=` on an array, and `asscalar` loses the gradient.",
    ],
    builtins=["gluon.loss"],
    stand_in=builtin,
)
