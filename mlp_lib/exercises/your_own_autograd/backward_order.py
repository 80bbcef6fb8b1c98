"""The student writes `backward_order(root)`, which lists a graph's nodes for the backward pass.

Many orders will do. A driver reports the one that the answer returns, and the module checks that
each node is there once, and before its parents.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...checking.targets import kind_of
from ...checking.vocabulary import *
from ..backprop import AUTOGRAD, HARD
from . import LESSON, Graph, from_the_root, node_class, numbers, tangle
from ._repairs import NODE_REPAIRS

TWICE = "two calls on the same graph"
NAMELESS = "a tangle of nodes that have no names"
# What a driver reports in place of a node's position in the graph.
STRANGER = -1  # a node of another graph
NO_NODE = -2  # something that is not a node
NO_LIST = -3  # put first, if the nodes came in an iterator or a queue
MAX_ITEMS = 900  # no more of a result is read, as an iterator may be endless
# The graphs' texts, by part and description.
GRAPHS = {
    "no value used twice": {
        "one step": "c = a * b",
        "a chain": "c = relu(a); d = relu(c); e = relu(d)",
        "a tree": "c = a * b; d = relu(w); e = c + d",
    },
    "values used twice": {
        "a leaf used twice": "c = a * b; d = c + a",
        "a square": "c = relu(a); d = c * c",
    },
    "diamonds": {
        "a diamond, long side first": "c = relu(a); d = relu(c); e = relu(d); f = e + c",
        "a diamond, short side first": "c = relu(a); d = relu(c); e = relu(d); f = c + e",
        "an even diamond": "c = a * b; d = relu(c); e = c * w; f = d + e",
        "two diamonds": "c = a + b; d = c * a; e = b * d; f = c + e; g = f * d",
    },
    HARD: {
        TWICE: "c = a * b; d = c + a",
        "a node that is used twice in one step, long side first": (
            "c = relu(a); d = c * c; e = relu(c); f = relu(e); g = f + d"
        ),
        "a node that is used twice in one step, long side last": (
            "c = relu(a); d = c * c; e = relu(c); f = relu(e); g = d + f"
        ),
        "a long chain": "; ".join(["c0 = relu(a)", *(f"c{n + 1} = c{n} + b" for n in range(99))]),
    },
}


def positions(answer: Callable[..., Any], names: Mapping[str, Any], graph: Graph) -> Any:
    """Build the graph, call the answer, and return each listed node's position in `graph.names`."""
    return _as_positions(answer, list(graph.nodes(node_class(names)).values()))


def second_positions(answer: Callable[..., Any], names: Mapping[str, Any], graph: Graph) -> Any:
    """Return what `positions` does, but for a second call on the same nodes."""
    nodes = list(graph.nodes(node_class(names)).values())
    _as_positions(answer, nodes)
    return _as_positions(answer, nodes)


def _as_positions(answer: Callable[..., Any], nodes: list[Any]) -> Any:
    """Call the answer on the last node, and turn the nodes that it returns into positions.

    A result that is not a list, a tuple, a queue or an iterator is returned as it is.
    """
    result, places = answer(nodes[-1]), {id(node): place for place, node in enumerate(nodes)}
    if not isinstance(result, list | tuple | deque | Iterator):
        return result
    items = list(itertools.islice(result, MAX_ITEMS))
    order = [places.get(id(one), STRANGER if hasattr(one, "parents") else NO_NODE) for one in items]
    return order if isinstance(result, list | tuple) else [NO_LIST, *order]


@dataclass(frozen=True)
class Order:
    """A target that accepts any order with each of the graph's nodes once, before its parents."""

    graph: Graph

    def compare(self, got: Any, label: str) -> Difference | None:
        if not isinstance(got, list):
            message = f"Your {label} is {kind_of(got)}; it should be a list of nodes."
            return Difference(Fault.TYPE, message, label, got)
        known = dict(enumerate(self.graph.names)) | {STRANGER: "another node", NO_NODE: "no node"}
        order = [known.get(place, "no node") for place in got if place != NO_LIST]
        if flaw := next(self.flaws(order), None):
            want = "each node once, before its parents"
            return Difference(Fault.PROPERTY, flaw, label, order, want)
        if got[0] == NO_LIST:
            message = "The order is right, but it is in an iterator or a queue, not in a list."
            return Difference(Fault.TYPE, message, slip=True)
        return None

    def flaws(self, order: list[str]) -> Iterator[str]:
        """Yield a message for each thing that is wrong with this order of names.

        Take only the first: the later tests assume that no node is missing.
        """
        names = self.graph.names
        if any(name not in names for name in order):
            yield "An item is not one of this graph's nodes."
        for name in names:
            if name not in order:
                yield f"`{name}` is missing."
        for name in names:
            if order.count(name) > 1:
                yield f"`{name}` is there more than once."
        for name, (_, parents) in self.graph.steps.items():
            for parent in parents:
                if order.index(parent) < order.index(name):
                    yield f"`{parent}` comes before `{name}`, which was made from it."


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for part, shapes in GRAPHS.items():
        for about, text in shapes.items():
            graph = numbers(rng, text)
            through = second_positions if about == TWICE else positions
            yield Case(part, about, {"root": graph}, Order(graph), through=through)
    lone = Graph("", {"a": np.array([2], np.float32)})
    yield Case(HARD, "a root that is a leaf", {"root": lone}, Order(lone), through=positions)
    same = np.ones(1, np.float32)
    twins = Graph("c = a * b; d = a * b; e = c + d", {"a": same, "b": same})
    yield Case(
        HARD, "different nodes with equal values", {"root": twins}, Order(twins), through=positions
    )
    for steps in (4, 6, 9, 12, 15):
        graph = tangle(rng, steps)
        yield Case(HARD, NAMELESS, {"root": graph}, Order(graph), through=positions)


def lacks_just(missing: Callable[[Graph], Any]) -> Symptom:
    """Return a symptom: the nodes that are left out are exactly those of `missing(graph)`."""
    return flawed & when(lambda got, root: set(root.names) - set(got) == set(missing(root)))


# Every node is there once, so only the order is wrong.
has_each_once = flawed & when(lambda got, root: sorted(got) == sorted(root.names))
# The list would be right if it were reversed.
is_forward = flawed & when(lambda got, root: not any(Order(root).flaws(got[::-1])))

MISTAKES = [
    slip("other-graph", flawed & when(lambda got: set(got) == {"another node"})).say(
        "Your list holds only nodes of another graph, such as the notebook's own, and none of the "
        "one that you were given. Start from the argument, `root`."
    ),
    mistake("goes-by-name", flawed & on(NAMELESS) & when(lambda t: t.code.mentions("^name$"))).say(
        "You tell nodes apart by `.name`, but most nodes have none, so they all look alike. Keep "
        "track of the nodes themselves."
    ),
    slip(
        "remembers",
        flawed & (when(lambda got: "another node" in got) | on(TWICE) & passes("diamonds")),
    ).say(
        "Something is left over from an earlier call. A default such as `order=[]` is made only "
        "once, and a global or a mark on a node stays too. Start each call afresh."
    ),
    slip("returns-reverse", wrong_type & writes("return A.reverse()")).say(
        "A list's `.reverse()` turns it round where it is, and returns None."
    ),
    partly("not-nodes", flawed & when(lambda got: "no node" in got)).say(
        "Your list holds something other than nodes. Return the nodes themselves, in one flat list."
    ),
    slip("forward-order", is_forward).say(
        "This is an order for the forward pass, with the root last. Gradients flow the other way."
    ),
    slip("no-root", lacks_just(lambda root: root.names[-1:])).say(
        "Every node is there but the root, where the backward pass begins."
    ),
    slip("no-leaves", lacks_just(lambda root: root.leaves)).say(
        "The leaves, which have no parents, are missing. They belong in the list too."
    ),
    misses(
        "stops-short",
        flawed & on("no value used twice") & when(lambda got, root: set(got) < set(root.names)),
    ).say(
        "Some nodes are never reached. Go on to every parent, and to their parents in turn, all "
        "the way to the leaves."
    ),
    mistake("repeats", flawed & when(lambda got: len(set(got)) < len(got))).say(
        "A node that is used twice is listed twice, so it would pass its gradient on twice. Keep "
        "track of the nodes that you have met."
    ),
    mistake("too-early", has_each_once & passes("no value used twice")).say(
        "A node comes before one that was made from it, so it would pass its gradient on before "
        "all of it had arrived. Where two routes lead to a node, it has to wait for both."
    ),
    partly("out-of-order", has_each_once).say(
        "Every node is there once, but one comes before a node that was made from it."
    ),
]

EXERCISE = Exercise(
    name="backward_order",
    lesson=LESSON,
    parts={"no value used twice": 1, "values used twice": 1, "diamonds": 2, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "The opposite order is easier to find: every node after all of its parents. What turns "
        "the one into the other?",
        "Write a helper that visits one node, and calls itself for each parent. Should a node "
        "join the list before those calls, or after them?",
        "In a diamond, your helper reaches the same node twice. What should the second visit do?",
    ],
    builtins=AUTOGRAD,
    stand_in=from_the_root,
    repairs=NODE_REPAIRS,
)
