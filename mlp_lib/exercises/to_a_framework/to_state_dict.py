"""The student writes `to_state_dict(net)`, which exports a Gluon network under PyTorch's names.

A driver builds the network from known arrays, and lists the entries of the dict that comes back.
The names and the values earn their points separately.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import mxnet as mx
import numpy as np
from mxnet import gluon, nd

from ...checking.calls import Other
from ...checking.targets import gravest, kind_of
from ...checking.vocabulary import *
from . import HARD, LESSON, describe
from ._repairs import GLUON_REPAIRS

NAMES, VALUES = "names", "values"
APART = "each ReLU a layer of its own"
# The most keys that a message lists.
MAX_SHOWN = 6


@dataclass(frozen=True, eq=False)
class SampleNetwork:
    """The network of a case, as plain data from which a driver builds the Gluon one."""

    arrays: list[np.ndarray]  # each layer's weight and bias, as Gluon keeps them
    relu_layers: tuple[int, ...]  # the Dense layers whose ReLU is a layer of its own

    def __str__(self) -> str:
        return ", ".join(text for text, _ in self._layers())

    def in_gluon(self) -> gluon.nn.Sequential:
        """Return a new Gluon network that holds these arrays."""
        net = gluon.nn.Sequential()
        net.add(*(layer for _, layer in self._layers()))
        for parameter, array in zip(net.collect_params().values(), self.arrays, strict=True):
            parameter.shape = array.shape
            parameter.initialize(mx.init.Constant(nd.array(array)))
        return net

    def _layers(self) -> Iterator[tuple[str, gluon.Block]]:
        """Yield each layer as a student is shown it, and as a new Gluon block."""
        *hidden, last = [len(bias) for bias in self.arrays[1::2]]
        for index, units in enumerate(hidden):
            if index in self.relu_layers:
                yield f"Dense({units})", dense(index, units)
                yield "Activation('relu')", gluon.nn.Activation("relu")
            else:
                yield f"Dense({units}, activation='relu')", dense(index, units, "relu")
        yield f"Dense({last})", dense(len(hidden), last)

    def names(self, start: int = 0, step: int = 2) -> list[str]:
        """Return PyTorch's name for each array. With other arguments, a wrong numbering."""
        numbers = [start + step * layer for layer in range(len(self.arrays) // 2)]
        return [f"{number}.{kind}" for number in numbers for kind in ("weight", "bias")]


def dense(index: int, units: int, activation: str | None = None) -> gluon.nn.Dense:
    """Return a layer with a fixed name. Gluon's own would depend on how many came before it."""
    return gluon.nn.Dense(units, activation, prefix=f"dense{index}_")


def entries(answer: Callable[..., Any], _: Mapping[str, Any], net: SampleNetwork) -> Any:
    """Call the answer, and return [key, array, class] for each entry of its dict.

    The class describes a value of the wrong type, and is otherwise None. If the answer returns no
    dict, return a description of what it did return.
    """
    state = answer(net.in_gluon())
    if not isinstance(state, Mapping):
        return describe(state)
    found = []
    for key, value in state.items():
        name = Other(key if isinstance(key, str) else f"{key} (not a string)")
        if isinstance(value, np.ndarray):
            is_double = value.dtype == np.float64
            found.append([name, nd.array(value), Other("a float64 array") if is_double else None])
        else:
            array = value if isinstance(value, nd.NDArray) else None
            found.append([name, array, describe(value) or Other("None")])
    return found


def keys_in(result: list[Any]) -> list[str]:
    """Return the keys in a result of `entries`, as strings."""
    return [kind_of(entry[0]) for entry in result]


def quoted(names: list[str]) -> str:
    """Return the first few names in backticks, for a message."""
    shown = [f"`{name}`" for name in names[:MAX_SHOWN]]
    if len(names) > MAX_SHOWN:
        shown.append("…")
    return ", ".join(shown) or "none"


@dataclass(frozen=True)
class StateDict:
    """A target for what `entries` returns. Under wrong names, arrays are judged by their order."""

    net: SampleNetwork
    part: str

    def compare(self, got: Any, label: str) -> Difference | None:
        if not isinstance(got, list) or any(type(e) is not list or len(e) != 3 for e in got):
            message = f"Your {label} is {kind_of(got)}; it should be a dict."
            return Difference(Fault.TYPE, message, label, got)
        keys, names = keys_in(got), self.net.names()
        has_right_keys = sorted(keys) == sorted(names)
        if not has_right_keys and (self.part != VALUES or len(keys) != len(names)):
            message = f"Your keys are {quoted(keys)}. They should be {quoted(names)}."
            if len(names) > MAX_SHOWN and set(names) - set(keys):
                message = f"Your dict lacks {quoted([n for n in names if n not in keys])}."
            return Difference(Fault.PROPERTY, message)
        if self.part == NAMES:
            return None
        if has_right_keys:
            got = [got[keys.index(name)] for name in names]
        return gravest(map(self._compare_entry, got, self.net.arrays))

    def _compare_entry(self, entry: list[Any], expected: np.ndarray) -> Difference | None:
        key, array, other_class = entry
        label = f"`{kind_of(key)}`"
        is_array = isinstance(array, np.ndarray)
        if is_array and (difference := near(expected).compare(array, label)):
            return difference
        if other_class or not is_array:
            message = f"Your {label} is {kind_of(other_class)}; it should be a float32 NumPy array."
            return Difference(Fault.TYPE, message, label, other_class, slip=is_array)
        return None


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    def case(part: str, about: str, sizes: list[int], relu_layers: tuple[int, ...] = ()) -> Case:
        arrays = []
        for inputs, outputs in pairwise(sizes):
            arrays += [sample(rng, outputs, inputs), sample(rng, outputs)]
        net = SampleNetwork(arrays, relu_layers)
        return Case(part, about, {"net": net}, StateDict(net, part), through=entries)

    for part in (NAMES, VALUES):
        yield case(part, "two layers", [3, 4, 2])
        yield case(part, "three layers", [3, 5, 4, 2])
    yield case(VALUES, "square layers", [3, 3, 3])
    yield case(HARD, APART, [3, 5, 4, 2], relu_layers=(0, 1))
    yield case(HARD, "ReLU in both ways", [3, 2, 4, 3, 2], relu_layers=(1,))
    yield case(HARD, "one layer", [3, 4])
    yield case(HARD, "one input and one output", [1, 4, 1])
    yield case(HARD, "twelve layers", [2] * 13)


def keys_are(formula: Callable[[SampleNetwork], list[str]]) -> Symptom:
    """Return a symptom: the dict's keys are those of `formula(net)`, in any order."""
    return flawed & when(lambda result, net: sorted(keys_in(result)) == sorted(formula(net)))


def value_is(kind: str) -> Symptom:
    """Return a symptom: a value in the dict is of this kind, such as "an NDArray"."""
    return wrong_type & ~at("result") & when(lambda got: kind_of(got) == kind)


# Some key is one of Gluon's own names, such as `dense0_weight`.
has_gluon_names = when(lambda result: any(key.startswith("dense") for key in keys_in(result)))

MISTAKES = [
    slip("relu-not-counted", keys_are(lambda net: net.names(step=1))).say(
        "You number the Dense layers 0, 1 and so on. In PyTorch, each ReLU between them takes a "
        "number too, though it has no parameters."
    ),
    slip("counts-from-one", keys_are(lambda net: net.names(start=1))).say(
        "Each of your numbers is one too high. PyTorch counts from 0."
    ),
    mistake("relu-counted-twice", on(APART) & keys_are(lambda net: net.names(step=4))).say(
        "Where each ReLU is a layer of its own, your numbers go up by 4. Count only the Dense "
        "layers, and work PyTorch's number out from that."
    ),
    partly("gluon-names", flawed & has_gluon_names).say(
        "These are Gluon's names, such as `dense0_weight`. PyTorch's are the layer's number, a "
        "full stop, and `weight` or `bias`."
    ),
    partly("no-biases", keys_are(lambda net: net.names()[::2])).say(
        "Your dict has the weights, but no biases."
    ),
    mistake("other-names", flawed & on(NAMES)).say(lambda t: t.difference.message),
    mistake("activation-has-no-weight", raises("'Activation' object has no attribute")).say(
        "This network has `Activation` layers, which have no parameters. Pass over every layer "
        "that is not a `Dense`."
    ),
    mistake("sorted-by-name", on("twelve layers") & writes("sorted(*R)", "A.sort(*R)")).say(
        "With twelve layers, your arrays come in the wrong order. Sorted as text, `dense10` comes "
        "before `dense2`. Go through the layers in the network's own order."
    ),
    slip("transposed-again", wrong_array & transposed).say(
        "Your weights are transposed. PyTorch keeps a row for each output, as Gluon does, so they "
        "go across as they are."
    ),
    mistake("ndarray-values", value_is("an NDArray")).say(
        "Your values are NDArrays, which PyTorch cannot read. `.asnumpy()` gives a NumPy array."
    ),
    partly("parameter-values", value_is("a Parameter")).say(
        "Your values are Gluon's parameters. Take the array out of each, with `data()`, and turn "
        "that into a NumPy array."
    ),
]

EXERCISE = Exercise(
    name="to_state_dict",
    lesson=LESSON,
    parts={NAMES: 2, VALUES: 2, HARD: 1},
    independent_parts=[NAMES, VALUES],
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "First make a list of only the Dense layers. `for layer in net` goes through all layers.",
        "In PyTorch the layers are Linear, ReLU, Linear, ReLU, Linear. Which indices are Linear?",
        "`layer.weight` is a parameter, and `layer.weight.data()` an NDArray. One more step makes "
        "that a NumPy array.",
    ],
    repairs=GLUON_REPAIRS,
)
