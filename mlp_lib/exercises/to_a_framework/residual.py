"""The student writes the class `Residual`, a Gluon block of two layers with a shortcut round them.

A driver makes a block and gives it known weights. Its output and gradient are compared with those
of a symbolic graph. Another driver counts the parameters that the block registers.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from mxnet import autograd, gluon, nd

from ...checking.operators import as_answer
from ...checking.syntax.code import ANSWER
from ...checking.vocabulary import *
from ..going_deeper.forward import builtin as network
from ..going_deeper.forward import draw_params, roughly
from . import LAYER_MISTAKES, LESSON, describe
from ._repairs import BLOCK_REPAIRS, GLUON_REPAIRS, NOT_READY, NOT_SET_UP

REGISTERED = "registered parameters"
NO_BLOCK = "Residual is not a gluon.Block"
NO_FORWARD = "Residual has no method called forward"


def two_layers(weights: list[nd.NDArray], X: nd.NDArray) -> nd.NDArray:
    """Run layers whose weights have a row for each output, as Gluon's have."""
    return network([array.T for array in weights], X)


def sum_with_input(X: nd.NDArray, weights: list[nd.NDArray], *_: int) -> nd.NDArray:
    """Return the output that is expected of a block with these weights."""
    return nd.add_n(X, two_layers(weights, X))


def block_output(
    answer: Callable[..., Any],
    _: Mapping[str, Any],
    X: nd.NDArray,
    weights: list[nd.NDArray],
    width: int,
    hidden: int,
) -> Any:
    """Make a block, give it these weights, and return its output.

    The weights are told apart by their shapes, so the layers can have any names and any order. If
    the block has parameters of other shapes, return a list of those.
    """
    with autograd.pause():
        block = answer(width, hidden)
        if not isinstance(block, gluon.Block):
            raise TypeError(NO_BLOCK)
        if type(block).forward is gluon.Block.forward:
            raise TypeError(NO_FORWARD)
        register_loose_layers(block)
        block.initialize(force_reinit=True)
        as_answer(block, X.copy())  # a layer may learn its number of inputs only now
        parameters = list(block.collect_params().values())
        by_shape = {array.shape: array for array in weights}
        shapes = sorted(parameter.shape for parameter in parameters)
        if shapes != sorted(by_shape):
            return [list(shape) for shape in shapes]
        for parameter in parameters:
            parameter.set_data(by_shape[parameter.shape])
        answer(width, hidden)  # another block must not take this one's place in any way
    output = as_answer(block, X)
    return describe(output) if isinstance(output, list | tuple) else output


def register_loose_layers(block: gluon.Block) -> None:
    """Register the layers that lie in a list, so that their arithmetic can be judged too."""
    for name, value in list(vars(block).items()):
        if name != "_children" and isinstance(value, list | tuple | dict):
            items = value.values() if isinstance(value, dict) else value
            for layer in items:
                if isinstance(layer, gluon.Block):
                    block.register_child(layer)


def own_parameters(answer: Callable[..., Any], _: Mapping[str, Any], *sizes: int) -> int:
    """Make two blocks, and count the parameters that only the second one collects."""
    first, second = answer(*sizes), answer(*sizes)
    if not isinstance(first, gluon.Block):
        raise TypeError(NO_BLOCK)
    shared = set(map(id, first.collect_params().values()))
    return sum(id(one) not in shared for one in second.collect_params().values())


@dataclass(frozen=True)
class Output:
    """A target for what `block_output` returns: the output, or a list of unexpected shapes."""

    array: Tensor
    width: int
    hidden: int

    def compare(self, got: Any, label: str) -> Difference | None:
        if not isinstance(got, list):
            return self.array.compare(got, label)
        shapes = [tuple(shape) for shape in got if isinstance(shape, list)]
        found = (
            f"parameters of the shapes {', '.join(map(str, shapes))}" if got else "no parameters"
        )
        width, hidden = self.width, self.hidden
        wanted = f"({hidden}, {width}), ({hidden},), ({width}, {hidden}) and ({width},)"
        message = f"Your block has {found}. Its two layers should have {wanted}."
        return Difference(Fault.PROPERTY, message)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def cases(about: str, batch: int, width: int, hidden: int) -> Iterator[Case]:
        X = sample(rng, batch, width)
        weights = [array.T.copy() for array in draw_params(rng, X, [width, hidden, width])]
        while evaluate(sum_with_input, X, weights).min() > -0.1:  # or a ReLU there would not show
            weights = [array.T.copy() for array in draw_params(rng, X, [width, hidden, width])]
        args = {"X": X, "weights": weights, "width": width, "hidden": hidden}
        for case in both_ways(sum_with_input, about, args, rng, value=roughly, slope=roughly):
            assert isinstance(case.returns, Tensor)
            yield replace(case, returns=Output(case.returns, width, hidden), through=block_output)

    yield from cases("a wider hidden layer", 2, 3, 4)
    yield from cases("a narrower hidden layer", 3, 4, 2)
    yield from cases("one row", 1, 4, 5)
    sizes = {"width": 3, "hidden": 4}
    about = "the number of parameters that collect_params() finds"
    yield Case(REGISTERED, about, sizes, Number(4), through=own_parameters)


def branch(X: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    """Return the output of the layers alone, without the shortcut."""
    return evaluate(two_layers, weights, X)


def positive(array: np.ndarray) -> np.ndarray:
    """Return the array after a ReLU."""
    return evaluate(nd.relu, array)


def linear_branch(X: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    """Return the output of the two layers alone, with no ReLU between them."""
    return branch(branch(X, weights[:2]), weights[2:])


def makes_layers_when_called(t: Trial) -> bool:
    """Whether the method that gives the block's output mentions `Dense`."""
    method = t.code.functions.get(ANSWER)
    if method is None or "init" in method.name:
        return False
    return replace(t.code, functions={ANSWER: method}).mentions("^Dense$")


def stores_two_under_one_name(t: Trial) -> bool:
    """Whether two layers are assigned to the same attribute."""
    names = re.findall(r"self\.(\w+) = .*Dense\(", t.code.text)
    return len(set(names)) < len(names)


def output_is(formula: Formula) -> Symptom:
    """Return a symptom: the block's output is what the formula gives."""
    return on("values") & gives(formula)


# The block registers the wrong number of parameters.
miscounted = on(REGISTERED) & wrong_values
# In the first case, the block did give an array.
runs = when(lambda t: isinstance(t.outcomes[0].seen.result, np.ndarray))

MISTAKES = [
    *LAYER_MISTAKES,
    mistake("no-forward", raises(NO_FORWARD)).say(
        "Your class has no method called `forward`. Check the spelling, and that its `def` is "
        "indented exactly as far as `def __init__`."
    ),
    partly("no-init", raises("'int' object has no attribute 'prefix'")).say(
        "The two sizes go to Gluon's own set-up, which does not take them. Check that `__init__` "
        "has two underscores on each side, and that `super().__init__()` gets no arguments."
    ),
    partly("one-name", (crashes | flawed | miscounted) & when(stores_two_under_one_name)).say(
        "Both layers are stored under one name, so the second replaces the first. Give each a name "
        "of its own."
    ),
    mistake("shared-layers", raises(NOT_READY) & passes(REGISTERED)).say(
        "Once a second block is made, the first one uses that block's layers. `forward` has to "
        "reach them through `self`, and not through a global name."
    ),
    mistake("blank-method", raises("^NotImplementedError$") & writes("raise A")).say(
        lambda t: (
            f"Your `{t.seen.failed_in}` still has its `raise NotImplementedError()`. Each of the "
            "two methods needs your code in place of that line."
        )
    ),
    misses(
        "layers-in-forward", (crashes | flawed | miscounted) & when(makes_layers_when_called)
    ).say(
        "You make a layer in `forward`, so each call gets a new one, which no Trainer knows. Make "
        "the layers once, in `__init__`."
    ),
    mistake("no-block", raises(NO_BLOCK)).say(
        "Your class is not a `gluon.Block`, so Gluon cannot find its parameters. Restore the line "
        "`class Residual(gluon.Block):`."
    ),
    mistake("no-super", raises(NOT_SET_UP)).say(
        "Gluon has not set your block up. `__init__` has to start with `super().__init__()`."
    ),
    mistake("no-self", raises("'Residual' object has no attribute")).say(
        "Your block is asked for an attribute that it does not have. `__init__` has to store each "
        "layer in `self`, under the name that `forward` uses."
    ),
    mistake("unregistered", miscounted & runs).say(
        "`collect_params()` does not find both layers as this block's own, so a Trainer would miss "
        "them. Make each in `__init__`, and assign it directly to an attribute of `self`: Gluon "
        "does not look inside a list or a dict."
    ),
    mistake("other-layers", flawed).say(lambda t: t.difference.message),
    mistake("other-layers", miscounted).say(
        lambda got: f"`collect_params()` finds {got} parameters of your block's own, and not four."
    ),
    mistake("through-numpy", wrong_gradient & passes("values") & ran("asnumpy")).say(
        "The values are right, but part of the gradient is lost. Autograd cannot follow a trip "
        "through NumPy: use `nd` operations only."
    ),
    mistake("no-shortcut", output_is(branch)).say(
        "This is the output of the two layers alone. A residual block adds its input to that."
    ),
    slip("relu-after-sum", output_is(lambda want: positive(want))).say(
        "Your negative outputs come out as 0. This block has no ReLU after the sum."
    ),
    slip("relu-on-second", output_is(lambda X, weights: X + positive(branch(X, weights)))).say(
        "Your second layer has a ReLU too, so the block can only raise its input. It should have "
        "none."
    ),
    slip("no-activation", output_is(lambda X, weights: X + linear_branch(X, weights))).say(
        "This is the output with no ReLU between the two layers."
    ),
    slip(
        "relu-misplaced", output_is(lambda X, weights: X + positive(linear_branch(X, weights)))
    ).say("Your ReLU comes after the second layer. It belongs between the two."),
]

EXERCISE = Exercise(
    name="Residual",
    lesson=LESSON,
    parts={"values": 2, REGISTERED: 2, "gradient": 1},
    independent_parts=["values", REGISTERED],
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "`__init__` runs once, and `forward` at every call. In which should a layer be made?",
        "The sum needs two arrays of one shape. So how many outputs has the second layer?",
        "After `block = Residual(3, 4)`, `block.collect_params()` should list four parameters.",
    ],
    repairs=[*GLUON_REPAIRS, *BLOCK_REPAIRS],
)
