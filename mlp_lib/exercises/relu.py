from collections.abc import Iterator

import numpy as np
from mxnet import nd

from ..checking import Case, Exercise, Fault, Mistake, Trial, close, near
from ..checking.oracle import evaluate, gradient, sample


def value_case(part: str, about: str, X: np.ndarray) -> Case:
    atol = 0 if part == "hard cases" else 1e-4
    return Case(part, about, {"X": X}, near(evaluate(nd.relu, X), rtol=1e-5, atol=atol))


def gradient_case(part: str, about: str, X: np.ndarray, head: np.ndarray) -> Case:
    slope = near(gradient(nd.relu, head, X))
    slope = slope.allowing(X == 0, np.minimum(head, 0) - 1e-5, np.maximum(head, 0) + 1e-5)
    returns = value_case(part, about, X).returns
    return Case(part, f"{about}, inside record()", {"X": X}, returns, head=head, gradient=slope)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for shape in [(2, 3), (2, 3), (4, 4), (5, 8)]:
        yield value_case("values", "a matrix of both signs", sample(rng, *shape))
    for shape in [(2, 3), (5, 4)]:
        yield gradient_case("gradient", "a matrix", sample(rng, *shape), sample(rng, *shape))
    signs = np.array([[1, -1, 1], [-1, 1, 1]])
    hard = {
        "exact zeros": sample(rng, 2, 3) * [[0, 1, 1], [1, 0, 1]],
        "large values": abs(sample(rng, 2, 3)) * signs * [[20, 1e3, 1e4], [1e7, 1e9, 1e12]],
        "values up to 1e30": signs * np.array([[1e30, 1e30, 3e19], [1e22, 2.5, 1e25]]),
        "tiny values": abs(sample(rng, 2, 3)) * signs * [[1e-4, 1e-9, 1e-8], [1e-30, 1e-15, 1e-30]],
        "only negative values": -abs(sample(rng, 2, 2)),
        "only positive values": abs(sample(rng, 2, 2)),
        "a vector": sample(rng, 5),
        "a single value": sample(rng, 1),
        "one row": sample(rng, 1, 4),
        "one column": sample(rng, 4, 1),
        "three dimensions": sample(rng, 2, 3, 2),
        "four dimensions": sample(rng, 2, 1, 3, 2),
        "many rows": sample(rng, 70, 3),
    }
    for about, values in hard.items():
        X = values.astype(np.float32)
        yield value_case("hard cases", about, X)
        yield gradient_case("hard cases", about, X, sample(rng, *X.shape))


def is_capped(t: Trial) -> bool:
    X, got = t.args["X"][t.wrong], t.got[t.wrong]
    return bool(((got > 0) & (got < X)).all() and close(got, t.got.max()))


def leaks(t: Trial) -> bool:
    X = t.args["X"]
    return bool((X[t.wrong] < 0).all() and ((X < t.got) & (t.got < 0))[t.wrong].all())


def is_floored(t: Trial) -> bool:
    lifted = t.got[t.args["X"] < 0]
    return lifted.size > 1 and lifted[0] > 0 and close(lifted, lifted[0], atol=0)


MASK_AS_INDEX = Mistake(
    "mask-as-index",
    Fault.VALUES,
    lambda t: not t.got[:2].any() and "_scatter_set_nd" in t.seen.operators,
    "Whole rows became 0. MXNet has no boolean indexing: in `out[mask] = 0` it reads the "
    "mask's 0s and 1s as row numbers.",
)

MISTAKES = [
    MASK_AS_INDEX,
    Mistake(
        "step-function",
        Fault.VALUES,
        lambda t: close(t.got, t.args["X"] > 0),
        "You return 1 for each positive entry: that is the mask, or ReLU's slope. Positive "
        "entries should keep their value.",
    ),
    Mistake(
        "unchanged",
        Fault.VALUES,
        lambda t: close(t.got, t.args["X"], atol=0),
        "Your result is the input, unchanged. Negative entries should become 0.",
    ),
    Mistake(
        "absolute-value",
        Fault.VALUES,
        lambda t: close(t.got, abs(t.args["X"]), atol=0),
        "Negative entries come back positive: that is the absolute value. They should become 0.",
    ),
    Mistake(
        "wrong-side",
        Fault.VALUES,
        lambda t: close(t.got, t.args["X"] - t.want, atol=0) and t.got.any(),
        "You keep the negative entries and zero the positive ones. It should be the reverse.",
    ),
    Mistake(
        "doubled",
        Fault.VALUES,
        lambda t: close(t.got, 2 * t.want, atol=0),
        "Every positive entry comes back twice as large as it should be.",
    ),
    Mistake(
        "capped",
        Fault.VALUES,
        is_capped,
        "Large values are cut off at a ceiling. ReLU has a floor, but no upper limit.",
    ),
    Mistake("leaky", Fault.VALUES, leaks, "Negative entries shrink, but they should be exactly 0."),
    Mistake(
        "floor-above-zero",
        Fault.VALUES,
        is_floored,
        "Negative entries become a small positive constant. They should be exactly 0.",
    ),
    Mistake(
        "threshold",
        Fault.VALUES,
        lambda t: not t.got[t.wrong].any() and t.args["X"][t.wrong].max() < 1e-2,
        "Small positive values become 0. The threshold is exactly 0, however tiny the value.",
    ),
    Mistake(
        "overflow",
        Fault.VALUES,
        lambda t: not np.isfinite(t.got[t.wrong]).any() and abs(t.args["X"][t.wrong]).min() > 1e18,
        "Huge values overflow along the way. float32 ends at 3e38, so the square of 1e20 is inf.",
    ),
    Mistake(
        "nan-at-zero",
        Fault.VALUES,
        lambda t: np.isnan(t.got[t.wrong]).all() and not t.args["X"][t.wrong].any(),
        "An input of exactly 0 gives NaN. Look for a division by the input or its size.",
    ),
    Mistake(
        "nan-gradient-at-zero",
        Fault.GRADIENT,
        lambda t: not np.isfinite(t.got[t.wrong]).any() and not t.args["X"][t.wrong].any(),
        "The gradient at exactly 0 is not finite. A square root has an infinite slope there.",
    ),
    Mistake(
        "ignores-head-gradient",
        Fault.GRADIENT,
        lambda t: close(t.got, t.args["X"] > 0),
        "Your backward pass gives ReLU's own slope, but ignores the gradient from above.",
    ),
    Mistake(
        "reduces",
        Fault.SHAPE,
        lambda t: t.got.size < t.want.size and "max" in t.seen.operators,
        "`max` reduces an array to its largest values, and its second argument is an axis. You "
        "need an operation that compares entry by entry.",
    ),
    Mistake(
        "reshapes",
        Fault.SHAPE,
        lambda t: close(t.got.ravel(), t.want.ravel()),
        "The values are right, but flattened or reshaped. The result must keep the shape of X.",
    ),
    Mistake(
        "matrices-only",
        Fault.ERROR,
        lambda t: t.args["X"].ndim != 2 and t.passed(lambda case: case.args["X"].ndim == 2),
        "Your function assumes a matrix. It must work for any number of dimensions.",
    ),
]

EXERCISE = Exercise(
    name="relu",
    lesson="02-mlp-scratch",
    parts={"values": 3, "gradient": 1, "hard cases": 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Each entry of the result depends on one entry of X. What happens to -2, to 0, and to 3?",
        "You need no loop and no `if`: NDArray operations act on every entry at once.",
        "A comparison such as `X > 5` gives an array of 0s and 1s. `nd` also has operations that "
        "choose between two values, entry by entry. Either can get you there.",
    ],
    builtins=["relu", "Activation", "LeakyReLU"],
    stand_in=nd.relu,
)
