"""The exercises of lesson 07, in which students build an autograd, and the graphs that test them.

A `Graph` is written as text. It is turned into nodes for the answer, and run through MXNet's
autograd for the expected gradients.
"""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from ..backprop import by_autograd

LESSON = "07-your-own-autograd"
OPERATORS: dict[str, Operator] = {
    "add": nd.broadcast_add,
    "multiply": nd.broadcast_mul,
    "dot": nd.dot,
    "relu": nd.relu,
    "mean": nd.mean,
}
SIGNS = {"+": "add", "*": "multiply", "@": "dot"}
Route = tuple[str, int]  # one use of a value: the node that uses it, and as which parent


NODE_AS_ARRAY = mistake("node-as-array", raises(r"\bNode\b|has no attribute 'value'")).say(
    "A node and something else are mixed up here. A node's arrays are its `.value` and its "
    "`.grad`: work with those."
)


@dataclass(eq=False, repr=False)  # a repr would run the checker's code for an answer that prints
class Node:
    """A node like the lesson's, for when the notebook's own `Node` class is not available."""

    value: nd.NDArray
    op: str | None = None
    parents: tuple["Node", ...] = ()
    name: str = ""

    def __post_init__(self) -> None:
        self.grad = nd.zeros_like(self.value)


@dataclass(frozen=True)
class Graph:
    """A computation as plain data: the values of its leaves, and the steps made from them.

    `text` is steps such as `c = a * b; d = relu(c)`. The last one is the root.
    """

    text: str
    leaves: Mapping[str, np.ndarray]
    held: Mapping[str, np.ndarray] = field(
        default_factory=dict
    )  # what leaves have in .grad already
    has_names: bool = True  # a node that a student makes usually has none

    def __str__(self) -> str:
        shown = [
            f"{name} = {value[0]:.3g}" if value.size == 1 else f"{name} is {value.shape}"
            for name, value in self.leaves.items()
        ]
        shown += [f"{name}.grad = {value.flat[0]:.3g}" for name, value in self.held.items()]
        return f"{self.text}, where {', '.join(shown)}"

    @property
    def steps(self) -> dict[str, tuple[str, list[str]]]:
        """The operation and the parents of each node that is not a leaf, by its name."""
        steps = {}
        for step in filter(None, self.text.split("; ")):
            name, *words = re.findall(r"\w+|[+*@]", step)
            if len(words) == 3:  # as in `c = a * b`
                left, sign, right = words
                steps[name] = SIGNS[sign], [left, right]
            else:  # as in `d = relu(c)`
                op, parent = words
                steps[name] = op, [parent]
        return steps

    @property
    def names(self) -> list[str]:
        """The names of all the nodes: the leaves first, and the root last."""
        return [*self.leaves, *self.steps]

    def routes_to(self, name: str) -> list[Route]:
        """Return each use of the named node as a parent."""
        return [
            (child, index)
            for child, (_, parents) in self.steps.items()
            for index, parent in enumerate(parents)
            if parent == name
        ]

    def nodes(self, kind: Any, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Build the graph from nodes of the class `kind`, and return them by name.

        `kind` is usually the notebook's class, to which a student may have added. `given` holds
        leaves to build on, in place of new ones.
        """
        nodes = dict(given or self.leaf_nodes(kind))
        for name, (op, names) in self.steps.items():
            parents = tuple(nodes[parent] for parent in names)
            nodes[name] = kind(OPERATORS[op](*(parent.value for parent in parents)), op, parents)
            nodes[name].name = name if self.has_names else ""
        return nodes

    def leaf_nodes(self, kind: Any) -> dict[str, Any]:
        """Return new leaves of the class `kind`, by name, with any gradients that they hold."""
        nodes = {name: kind(nd.array(value)) for name, value in self.leaves.items()}
        for name, node in nodes.items():
            node.name = name if self.has_names else ""
            if name in self.held:
                node.grad = nd.array(self.held[name])
        return nodes

    def values(self, nudge: Callable[[Route, nd.NDArray], nd.NDArray]) -> dict[str, nd.NDArray]:
        """Return each node's value in float64. Every use of a value goes through `nudge` first."""
        values = {name: nd.array(value, dtype="float64") for name, value in self.leaves.items()}
        for name, (op, parents) in self.steps.items():
            values[name] = OPERATORS[op](
                *(nudge((name, i), values[p]) for i, p in enumerate(parents))
            )
        return values

    def loss(self) -> float:
        """Return the value of the root."""
        return float(self.values(lambda _, value: value)[self.names[-1]].asscalar())

    def flows(self) -> dict[str, list[np.ndarray]]:
        """Return, for each node, the gradient that autograd sends it along each of its routes."""
        values = self.values(lambda _, value: value)
        routes = {route: name for name in self.names for route in self.routes_to(name)}

        def loss(nudges: list[nd.NDArray]) -> nd.NDArray:
            by_route = dict(zip(routes, nudges, strict=True))
            return self.values(lambda route, value: value + by_route[route])[self.names[-1]]

        zeros = [np.zeros(values[name].shape) for name in routes.values()]
        flows: dict[str, list[np.ndarray]] = {name: [] for name in self.names}
        for name, flow in zip(routes.values(), gradient(loss, np.ones(1), zeros), strict=True):
            flows[name].append(flow)
        return flows | {self.names[-1]: [np.ones(1)]}

    def gradients(self) -> dict[str, np.ndarray]:
        """Return the gradient of the root with respect to each node, by name."""
        return {name: np.sum(flows, axis=0) for name, flows in self.flows().items()}


def node_class(names: Mapping[str, Any]) -> Any:
    """Return the `Node` class among the notebook's names, or this module's if it has none."""
    return names["Node"] if isinstance(names.get("Node"), type) else Node


def numbers(rng: np.random.Generator, text: str) -> Graph:
    """Return the graph of `text`, with a single number for each of the leaves a, b and w.

    None is near 0 or 1, which would hide a route or a factor.
    """
    leaves = [name for name in "abw" if re.search(rf"\b{name}\b", text)]
    values = rng.choice(np.arange(13, 24), len(leaves), replace=False) / 10
    return Graph(
        text, {n: np.array([value], np.float32) for n, value in zip(leaves, values, strict=True)}
    )


def layer(rng: np.random.Generator, text: str) -> Graph:
    """Return the graph of a `text` that starts `p = X @ W; z = p + b`. No entry of z is near 0."""
    while True:
        shapes = {"X": (4, 3), "W": (3, 2), "b": (2,)}
        X, W, b = (sample(rng, *shape, scale=0.9) for shape in shapes.values())
        z = X @ W + b
        if abs(z).min() > 0.15 and (z > 0).any(axis=0).all() and z.min() < 0:
            return Graph(text, {"X": X, "W": W, "b": b})


def tangle(rng: np.random.Generator, steps: int) -> Graph:
    """Return a random graph of sums, whose nodes have no names and can be used anywhere."""
    names, lines = ["a", "b", "w"], []
    for step in range(steps):
        pair = rng.permutation([names[-1], rng.choice(names)])
        if step < 2:
            pair = np.array([names[-1], names[step]])  # so that every leaf is used
        lines.append(f"c{step} = {pair[0]} + {pair[1]}")
        if step >= 2 and rng.random() < 0.3:
            lines[-1] = f"c{step} = {names[-1]} + {names[-1]}"
        names.append(f"c{step}")
    return replace(numbers(rng, "; ".join(lines)), has_names=False)


def from_the_root(root: Any) -> list[Any]:
    """Return the nodes of root's graph, each before its parents. This is for stand-ins.

    Each leaf comes as early as it can, since no answer may count on its place.
    """
    places: dict[Any, int] = {}
    pending = [root]
    while pending:
        node = pending.pop()
        if node not in places:
            places[node] = len(places)
            pending += node.parents
    parents = tuple(tuple(places[parent] for parent in node.parents) for node in places)
    return sorted(places, key=lambda node: _influences(parents)[places[node]])


@functools.lru_cache(maxsize=64)
def _influences(parents: tuple[tuple[int, ...], ...]) -> list[float]:
    """Return a number for each node, which is larger than those of the nodes made from it.

    They are gradients, in a graph where each node is more than the sum of its parents. So this
    rests on autograd, which an answer may not use.
    """
    weights = np.zeros((len(parents), len(parents)))
    for node, its_parents in enumerate(parents):
        for parent in its_parents:
            weights[node, parent] = 2 if parents[parent] else 1.001
    matrix = nd.array(weights, dtype="float64")

    def root_value(starts: nd.NDArray) -> nd.NDArray:
        values = starts
        for _ in parents:
            values = starts + nd.dot(matrix, values)
        return values[0]

    return by_autograd(root_value, [nd.zeros(len(parents), dtype="float64")])[0].asnumpy().tolist()
