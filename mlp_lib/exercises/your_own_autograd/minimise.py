"""The student writes `minimise(params, loss_of, steps, lr)`, a training loop on their own autograd.

A driver builds the leaves and `loss_of`. Where the parameters end up, and the losses that are
returned, are compared with those of the same descent by MXNet's autograd.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...checking.operators import as_stand_in
from ...checking.targets import kind_of
from ...checking.vocabulary import *
from ..backprop import AUTOGRAD, HARD, Gradients
from . import LESSON, NODE_AS_ARRAY, Graph, layer, node_class, numbers
from ._repairs import NODE_REPAIRS

ONE, MANY, LOSSES = "one step", "many steps", "the losses"
HELD = "parameters that hold an earlier gradient"
BOWL = "c = a * b; d = c + w; L = d * d"
CALLS = "calls of loss_of"


def run_answer(
    answer: Callable[..., Any], names: Mapping[str, Any], params: list[str], loss: Graph, *more: Any
) -> list[Any]:
    """Call the answer on new leaves, and return a list of what came of it.

    That is its result, how often it called `loss_of`, and then each parameter's final value.
    """
    kind, calls = node_class(names), 0
    leaves = loss.leaf_nodes(kind)

    def loss_of() -> Any:
        nonlocal calls
        calls += 1
        return as_stand_in(loss.nodes, kind, leaves)[loss.names[-1]]

    returned = answer([leaves[name] for name in params], loss_of, *more)
    return [returned, calls, *(leaves[name].value for name in params)]


def descent(
    given: Mapping[str, Any], kept_share: int = 0, extra_steps: int = 0, **changes: Any
) -> list[Graph]:
    """Return the graph before each step of gradient descent, and after the last.

    `given` holds a case's arguments. The others imitate mistakes: `changes` replaces arguments,
    `extra_steps` adds steps, and with a `kept_share` of 1 the gradients pile up from step to step.
    """
    args = {**given, **changes}
    graphs, slopes = [args["loss_of"]], dict.fromkeys(args["params"], 0)
    for _ in range(args["steps"] + extra_steps):
        now, fresh = graphs[-1], graphs[-1].gradients()
        slopes = {name: kept_share * slope + fresh[name] for name, slope in slopes.items()}
        moved = {name: now.leaves[name] - args["lr"] * slope for name, slope in slopes.items()}
        graphs.append(replace(now, leaves=now.leaves | moved))
    return graphs


def losses_on(graphs: list[Graph]) -> np.ndarray:
    """Return the loss of each graph."""
    return np.array([graph.loss() for graph in graphs])


@dataclass(frozen=True)
class Losses:
    """A target for a list of plain numbers that are close to `value`."""

    value: np.ndarray

    def compare(self, got: Any, label: str) -> Difference | None:
        wanted = "it should be a list of Python numbers."
        if not isinstance(got, list):
            return Difference(Fault.TYPE, f"Your {label} is {kind_of(got)}; {wanted}", label, got)
        for item in got:
            if type(item) is not float:
                message = f"Your {label} holds {kind_of(item)}; {wanted}"
                return Difference(Fault.TYPE, message, label, got)
        if len(got) != len(self.value):
            message = f"Your {label} holds {len(got)} losses; it should hold {len(self.value)}."
            return Difference(Fault.LENGTH, message, label, got)
        return near(self.value, 1e-3).compare(np.array(got, np.float32), label)


def case(part: str, about: str, params: str, loss: Graph, steps: int, lr: float) -> Case:
    """Return a case that trains the leaves named in `params`, such as "W b".

    The losses that the answer returns count only in the last two parts.
    """
    args = {"params": params.split(), "loss_of": loss, "steps": steps, "lr": lr}
    *before, last = descent(args)
    values = {f"{name}.value": near(last.leaves[name], atol=1e-4) for name in params.split()}
    items: dict[str, Any] = {"result": Losses(losses_on(before)), CALLS: None, **values}
    judged = list(values)
    if part in (LOSSES, HARD):
        judged.append("result")
    return Case(part, about, args, Gradients(items, judged), through=run_answer)


def draw_cases(rng: np.random.Generator) -> Iterator[Case]:
    bowl = numbers(rng, BOWL)
    net = layer(rng, "p = X @ W; z = p + b; s = z * z; L = mean(s)")
    yield case(ONE, "two numbers", "a b", bowl, 1, 0.02)
    yield case(ONE, "a layer", "W b", net, 1, 0.3)
    yield case(MANY, "two steps", "a b", bowl, 2, 0.02)
    yield case(MANY, "a layer, five steps", "W b", net, 5, 0.2)
    yield case(LOSSES, "three steps", "a b", bowl, 3, 0.02)
    yield case(HARD, HELD, "a b", replace(bowl, held={"a": np.array([10], np.float32)}), 2, 0.02)
    yield case(HARD, "a rate of 0", "a", bowl, 2, 0.0)
    yield case(HARD, "no steps", "a", bowl, 0, 0.02)


# A parameter ends up with the wrong values.
ends_wrong = wrong_values & ~at("result")


def ends_as(**changes: Callable[[Mapping[str, Any]], Any]) -> Symptom:
    """Return a symptom: a parameter ends where `descent` takes it with these keyword arguments.

    Each is given as a function of the case's arguments, as in `lr=lambda args: -args["lr"]`.
    """

    def value(t: Trial) -> np.ndarray:
        last = descent(t.args, **{name: change(t.args) for name, change in changes.items()})[-1]
        return last.leaves[t.label.removesuffix(".value")]

    return ends_wrong & gives(value, rtol=1e-4)


def graph_for_each_parameter(t: Trial, result: list[Any], params: list[str]) -> bool:
    """Whether the first parameter moved before the others' gradients were found."""
    first, *others = params
    after_first = descent(t.args, params=[first])[-1]
    last = descent(t.args, params=others, loss_of=after_first)[-1]
    return result[1] > 1 and close(t.got, last.leaves[t.label.removesuffix(".value")], rtol=1e-4)


def none_moves(result: list[Any], params: list[str], loss_of: Graph) -> bool:
    """Whether every parameter still has its starting value."""
    pairs = zip(result[2:], params, strict=True)
    return all(close(got, loss_of.leaves[name], 1e-6, 0) for got, name in pairs)


# After one step, the wrong parameter has not moved.
one_stays = ends_as(steps=lambda _: 0) & on(ONE)
# After one step, no parameter has moved.
stays = one_stays & when(none_moves)
# The code mentions a backward pass, or its source is not available.
goes_backward = when(
    lambda t: t.code.mentions("backpropagate|local_gradients") or not t.code.functions
)

MISTAKES = [
    mistake("node-backward", raises("'Node' object has no attribute 'backward'")).say(
        "A node has no `backward`. Your own `backpropagate` does that job."
    ),
    NODE_AS_ARRAY,
    misses("no-backward", stays & ~goes_backward).say(
        "No parameter moves, and your code never calls `backpropagate`, so every gradient is 0."
    ),
    misses(
        "no-gradient", ends_wrong & when(lambda t: t.code.functions and not t.code.mentions("grad"))
    ).say(
        "Your code never reads a parameter's `.grad`. Only the gradient says which way is downhill."
    ),
    partly("nothing-moves", stays).say(
        "No parameter moves. Its gradient must still be there when you take the step, and the new "
        "array must end up in the `.value` of the very node that you were given. And does your "
        "loop run `steps` times, also when that is 1?"
    ),
    partly("some-stay", one_stays).say(
        "Some parameters move, and some do not. Each step has to update every one in `params`."
    ),
    slip("uphill", ends_as(lr=lambda args: -args["lr"])).say(
        "The parameters move along the gradient, which makes the loss grow. Step against it."
    ),
    slip("no-rate", ends_as(lr=lambda _: 1)).say(
        "You step by the whole gradient. The learning rate says what share of it to take."
    ),
    partly(
        "one-graph",
        (ends_wrong | at("result")) & when(lambda result, steps: result[1] == 1 < steps),
    ).say(
        "`loss_of` is called only once. A graph keeps the values that it was built from, so each "
        "step needs a new one."
    ),
    partly("moves-too-soon", ends_wrong & on(ONE) & when(graph_for_each_parameter)).say(
        "The first parameter ends up right, but you build a new graph for the next. Find every "
        "gradient before any parameter moves."
    ),
    slip("never-cleared", ends_as(kept_share=lambda _: 1) & on(MANY)).say(
        "Each step uses the sum of all the gradients so far. `backpropagate` adds to `.grad`, so "
        "that has to be back at 0 before each backward pass."
    ),
    slip("one-step-more", ends_as(extra_steps=lambda _: 1)).say(
        "You take one step more than `steps`."
    ),
    mistake("cleared-too-late", ends_wrong & on(HELD) & passes(MANY)).say(
        "A gradient that a parameter held before the call gets into the first step. Clear before "
        "the backward pass, and not only after the step."
    ),
    mistake("loss-after-step", at("result") & gives(lambda t: losses_on(descent(t.args)[1:]))).say(
        "Each loss is the one after its step. Keep the one that you went backward from."
    ),
    mistake(
        "returns-nodes", wrong_type & at("result") & when(lambda t: "Node" in t.difference.message)
    ).say(
        "The training is right, but you return a list of nodes. Return the losses: one plain "
        "number for each step."
    ),
    mistake("not-numbers", wrong_type & at("result") & when(lambda got: isinstance(got, list))).say(
        "The training is right, but your list does not hold plain numbers. A node's `.value` is "
        "an NDArray, and `.asscalar()` takes the number out of that."
    ),
]

EXERCISE = Exercise(
    name="minimise",
    lesson=LESSON,
    parts={ONE: 2, MANY: 1, LOSSES: 1, HARD: 1},
    draw_cases=draw_cases,
    mistakes=MISTAKES,
    hints=[
        "Lesson 02's loop had four steps. `loss_of()` does the first two. What are the others?",
        "MXNet overwrote `.grad` at each backward pass. What does yours do, and so what is the "
        "fifth thing that this loop needs?",
        "Run two steps by hand on `a * a`, with a = 1 and a rate of 0.25. You should reach 0.5, "
        "and then 0.25.",
    ],
    builtins=AUTOGRAD,
    repairs=NODE_REPAIRS,
)
