"""The student writes `backpropagate(root)`, which fills in the gradient of every node of a graph.

A driver builds each graph and calls the answer. Every node's `.grad` is then compared with what
MXNet's autograd finds for the same graph.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from mxnet import nd

from ...checking.vocabulary import *
from ..backprop import AUTOGRAD, HARD, by_autograd
from . import (
    LESSON,
    NODE_AS_ARRAY,
    OPERATORS,
    Graph,
    from_the_root,
    layer,
    node_class,
    numbers,
    tangle,
)
from ._repairs import NODE_REPAIRS

PLAIN, TWICE, DIAMONDS = "no value used twice", "values used twice", "diamonds"
HELD = "a leaf that holds an earlier gradient"
# The graphs' texts, by part and description.
GRAPHS = {
    PLAIN: {"one step": "L = a * b", "a chain": "c = a * b; d = relu(c); L = d * w"},
    TWICE: {"a leaf used twice": "c = a * b; L = c + a", "a square": "L = a * a"},
    DIAMONDS: {
        "a diamond, long side first": "c = a * b; d = relu(c); e = d * w; L = e + c",
        "a diamond, short side first": "c = a * b; d = relu(c); e = d * w; L = c * e",
    },
}


def builtin(root: Any) -> None:
    """Do the exercise's job by replaying the graph in MXNet's autograd. This is the stand-in."""
    nodes = from_the_root(root)[::-1]

    def replay(*nudges: nd.NDArray) -> nd.NDArray:
        values: dict[Any, nd.NDArray] = {}
        for node, nudge in zip(nodes, nudges, strict=True):
            parents = [values[parent] for parent in node.parents]
            values[node] = (OPERATORS[node.op](*parents) if parents else node.value) + nudge
        return values[root]

    slopes = by_autograd(replay, [nd.zeros_like(node.value) for node in nodes])
    for node, slope in zip(nodes, slopes, strict=True):
        node.grad = node.grad + slope


def gradients(answer: Callable[..., Any], names: Mapping[str, Any], graph: Graph) -> list[Any]:
    """Build the graph, call the answer, and return every node's `.grad`.

    They run from the root to the leaves, so that the first wrong one shows where the mistake began.
    """
    nodes = list(graph.nodes(node_class(names)).values())[::-1]
    answer(nodes[0])
    return [node.grad for node in nodes]


def case(part: str, about: str, graph: Graph) -> Case:
    """Return a case that expects autograd's gradient at every node, plus any that it held."""
    slopes = graph.gradients()
    items = {f"{n}.grad": near(slopes[n] + graph.held.get(n, 0)) for n in graph.names[::-1]}
    return Case(part, about, {"root": graph}, Group(items), through=gradients)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    for part, shapes in GRAPHS.items():
        yield from (case(part, about, numbers(rng, text)) for about, text in shapes.items())
    text = "p = X @ W; z = p + b; h = relu(z); s = h * h; L = mean(s)"
    yield case(HARD, "a layer", layer(rng, text))
    text = "p = X @ W; z = p + b; s = z + p; t = s + z; L = mean(t)"
    yield case(HARD, "sums of sums", layer(rng, text))
    square = Graph("p = W @ W; L = mean(p)", {"W": sample(rng, 3, 3)})
    yield case(HARD, "a matrix that is both factors of a product", square)
    for steps in (5, 8):
        yield case(HARD, "a tangle of nodes that have no names", tangle(rng, steps))
    yield case(
        HARD, HELD, replace(numbers(rng, "L = a * b"), held={"a": np.array([10], np.float32)})
    )


def name_in(t: Trial) -> str:
    """Return the name of the node whose gradient is wrong."""
    return t.label.removesuffix(".grad")


def by_one_route(t: Trial, got: np.ndarray, root: Graph) -> bool:
    """Whether a node that has several uses got the gradient of only one of them."""
    flows = root.flows()[name_in(t)]
    return len(flows) > 1 and any(close(got, flow) for flow in flows)


def all_below_root_are_zero(result: list[Any]) -> bool:
    """Whether every gradient but the root's is 0."""
    return not any(np.any(slope) for slope in result[1:])


def rest_is_right(t: Trial) -> bool:
    """Whether all but the root have the right gradient, in each case of this part."""
    for outcome in t.outcomes:
        if outcome.case.part == t.case.part and not outcome.seen.error:
            graph = outcome.case.args["root"]
            pairs = zip(graph.names[-2::-1], outcome.seen.result[1:], strict=True)
            if not all(close(got, graph.gradients()[name]) for name, got in pairs):
                return False
    return True


def only_leaves_get_any(t: Trial) -> bool:
    """Whether, in the case of a chain, the leaves get a gradient and no other node does."""
    chain = next(outcome for outcome in t.outcomes if outcome.case.about == "a chain")
    graph, slopes = chain.case.args["root"], chain.seen.result or []
    return [np.any(slope) for slope in slopes] == [n in graph.leaves for n in graph.names[::-1]]


# Even in a simple graph, no gradient gets below the root.
nothing_flows = on(PLAIN) & when(all_below_root_are_zero)
# The code never mentions `local_gradients`.
ignores_rules = when(lambda t: not t.code.mentions("local_gradients"))
# The wrong gradient is a leaf's.
is_leaf = when(lambda t, root: name_in(t) in root.leaves)
# The wrong gradient is that of a parent of `c`, the node that a diamond uses twice.
is_below_a_fork = when(lambda t, root: name_in(t) in root.steps["c"][1])
# The code both assigns to a `.grad` and adds to something in place.
changes_in_place = writes("A += B") & writes("A.grad = B")
# The code has no condition by which it could pass over a node.
skips_nothing = when(lambda t: not re.search(r"\b(if|while|filter|try)\b", t.code.text))

MISTAKES = [
    NODE_AS_ARRAY,
    partly(
        "rule-for-a-leaf",
        raises("None|^IndexError|unpack") & skips_nothing & writes("local_gradients(A, B, C)"),
    ).say(
        "You ask for the rule of every node. A leaf has none: its `op` is None, and it has no "
        "parents to hand anything to."
    ),
    misses("nothing-flows", nothing_flows & when(lambda t: not t.code.mentions("parents"))).say(
        "No gradient reaches any node below the root. Each node has to hand its gradient on to "
        "its parents."
    ),
    slip("no-start", at("L.grad") & all_zero & nothing_flows).say(
        "Every gradient is still 0, the root's too. The sweep needs something to start from: how "
        "fast does the root grow with itself?"
    ),
    partly("not-stored", nothing_flows & ~at("L.grad")).say(
        "The root has its gradient, but its parents' `.grad` stay 0. What you work out for a "
        "parent has to be stored in that node."
    ),
    slip("starts-from-the-value", at("L.grad") & gives(lambda root: root.loss())).say(
        "You start from the root's value. The gradient of the root with respect to itself does "
        "not depend on that."
    ),
    partly("root-is-a-number", crashes & writes("A.grad = 1", "A.grad = 1.0")).say(
        "The root's `.grad` is set to a Python number. It has to stay an NDArray, as the rules "
        "expect."
    ),
    partly("only-leaves", at("L.grad") & when(only_leaves_get_any)).say(
        "Only the leaves get a gradient. Every node needs its own in `.grad`: the root, and the "
        "ones in between too."
    ),
    slip("root-not-set", (wrong_values | wrong_type) & at("L.grad") & when(rest_is_right)).say(
        "After the call, the root's own `.grad` should be an NDArray that holds 1."
    ),
    misses("no-chain-rule", on("one step") & ~at("L.grad") & gives(lambda: 1) & ignores_rules).say(
        "Each parent gets a copy of the node's gradient, whatever the operation. The chain rule "
        "also needs the operation's own slopes, which your `local_gradients` gives."
    ),
    partly("stops-short", on("a chain") & passes("one step") & all_zero).say(
        "The root's parents get their gradients, but some node further down gets none. Every node "
        "has to hand on what it has received, starting from the root."
    ),
    partly("keeps-one-gradient", wrong_values & on(TWICE) & when(by_one_route)).say(
        "A value that is used twice keeps the gradient of only one use. The chain rule adds up "
        "all the routes, so what arrives is added to what is there."
    ),
    mistake("wrong-order", on(DIAMONDS) & passes(TWICE) & is_leaf & is_below_a_fork).say(
        "Two routes lead to `c`, and its own gradient ends up right, but what it hands on is not. "
        "It must hand on once only, after both have arrived: that is what `backward_order` is for."
    ),
    mistake("shares-arrays", on("sums of sums") & passes(TWICE, DIAMONDS) & changes_in_place).say(
        "A sum may hand the very same array to both its parents. If that becomes a node's `.grad` "
        "and is then added to in place, other nodes' gradients change with it."
    ),
    mistake("clears-first", on(HELD) & gives(lambda root: root.gradients()["a"])).say(
        "A gradient that a leaf already held is lost. Add to it: clearing is the training "
        "loop's job."
    ),
]

EXERCISE = Exercise(
    name="backpropagate",
    lesson=LESSON,
    parts={PLAIN: 2, TWICE: 1, DIAMONDS: 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "One gradient is known before any work is done. Which, and what is it?",
        "Go through the nodes in your order. When you come to one, its own gradient is complete. "
        "What do you need from it and its parents in order to call your rules?",
        "A leaf has no rule. For any other node you get one array for each parent, and that "
        "parent may have heard from another node already.",
    ],
    builtins=AUTOGRAD,
    stand_in=builtin,
    repairs=NODE_REPAIRS,
)
