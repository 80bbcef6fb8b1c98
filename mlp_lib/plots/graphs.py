"""Lessons 04 and 07: a computation's graph, with its values and gradients."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from mxnet import autograd, nd

from ..plumbing.errors import CourseError
from . import BLUE, NEVER_SHRUNK, RED, figure, show
from .widgets import Frame, explore, slider, widget_function

MOST_NODES = 30
INPUT, TARGET = 2, 5
UNIT = {name: (name, "") for name in "xwb"} | {  # each node's title, and its parents
    "m": ("m = x · w", "xw"),
    "z": ("z = m + b", "mb"),
    "h": ("h = relu(z)", "z"),
    "L": (f"L = (h − {TARGET})²", "h"),
}
Texts = dict[str, str]


@dataclass(eq=False)
class Box:
    title: str
    value: str
    grad: str
    parents: list["Box"]


def _text(array: Any) -> str:
    values = array.asnumpy() if isinstance(array, nd.NDArray) else np.asarray(array)
    if values.size > 3:
        return f"shape {values.shape}"
    return ", ".join(f"{value + 0.0:.4g}" for value in values.ravel())


def _columns(root: Box) -> list[list[Box]]:
    """From the root leftward. Each box stands left of all that use it."""
    depths, pending = {root: 0}, [root]
    for box in pending:
        for parent in (one for one in box.parents if depths.get(one, 0) <= depths[box]):
            depths[parent] = depths[box] + 1
            pending.append(parent)
    return [[b for b in depths if depths[b] == depth] for depth in range(max(depths.values()) + 1)]


def _layout(root: Box) -> tuple[dict[Box, tuple[int, float]], list[tuple[Box, Box]]]:
    """Places, and edges. One that skips a column goes through an empty box there."""
    columns, places, edges = _columns(root), {}, []
    wishes = defaultdict[Box, list[float]](list, {root: [0]})
    for depth, column in enumerate(columns):
        floor = -np.inf
        for box in sorted(column, key=lambda box: np.mean(wishes[box])):
            row = max(float(np.mean(wishes[box])), floor)
            places[box], floor = (-depth, row), row + 1
            parents = list(dict.fromkeys(box.parents))
            for index, parent in enumerate(parents):
                if parent not in columns[depth + 1]:
                    columns[depth + 1].append(parent := Box("", "", "", [parent]))
                wishes[parent].append(row + index - (len(parents) - 1) / 2)
                edges.append((parent, box))
    return places, edges


def _draw_box(ax: Axes, box: Box, place: tuple[int, float], is_lit: bool) -> Any:
    """Returns its frame, which is of one size for all."""
    edge = {"ec": RED, "lw": 2.5} if is_lit else {"ec": "#888888"}
    frame = {"boxstyle": "round", "fc": "white"} | edge
    blank = ax.text(*place, " " * 26 + "\n\n", ha="center", va="center", bbox=frame)
    lines = {box.title: "black", f"value {box.value}": BLUE, f"gradient {box.grad}": RED}
    for rise, (line, colour) in zip((13, 0, -13), lines.items(), strict=True):
        style: dict[str, Any] = {"ha": "center", "va": "center", "color": colour, "size": 9.5}
        ax.annotate(line, place, (0, rise), textcoords="offset points", **style)
    return blank.get_bbox_patch()


def _draw(root: Box, lit: Collection[Box] = ()) -> Figure:
    places, edges = _layout(root)
    xs, ys = np.transpose(list(places.values()))
    fig, ax = figure(size=(1.8 * (np.ptp(xs) + 1), 0.9 * (np.ptp(ys) + 1)))
    fig.set_label(NEVER_SHRUNK)
    frames = {box: _draw_box(ax, box, at, box in lit) for box, at in places.items() if box.title}
    for start, end in edges:
        arrow = {"arrowstyle": "-|>" if end.title else "-", "color": "#555555"}
        ends = {"patchA": frames.get(start), "patchB": frames.get(end), "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", places[end], places[start], arrowprops=arrow | ends)
    ax.set(xlim=(xs.min() - 0.5, 0.5), ylim=(ys.max() + 0.5, ys.min() - 0.5))
    ax.axis("off")
    return fig


def _described(root: Box) -> str:
    boxes = [box for column in reversed(_columns(root)) for box in column]
    return " ".join(f"{box.title}: value {box.value}, gradient {box.grad}." for box in boxes)


def graph(root: Any) -> None:
    """Of a node with `name`, `op`, `parents`, `value` and `grad`."""
    boxes: dict[int, Box] = {}

    def box_of(node: Any) -> Box:
        if id(node) not in boxes:
            if len(boxes) == MOST_NODES:
                raise CourseError(f"A graph of over {MOST_NODES} nodes is too large to draw.")
            title = ": ".join(filter(None, [node.name, node.op])) or "a leaf"
            boxes[id(node)] = box = Box(title, _text(node.value), _text(node.grad), [])
            box.parents += map(box_of, node.parents)
        return boxes[id(node)]

    top = box_of(root)
    show(_draw(top), f"A graph, from its leaves to its root. {_described(top)}")


def _by_autograd(step: Callable[..., nd.NDArray], *arrays: nd.NDArray) -> list[nd.NDArray]:
    """The last array is the gradient that arrives."""
    inputs = [array.copy() for array in arrays[:-1]]
    for array in inputs:
        array.attach_grad()
    with autograd.record():
        output = step(*inputs)
    output.backward(arrays[-1])
    return [array.grad for array in inputs]


def _dense_backward(X: nd.NDArray, W: nd.NDArray, dZ: nd.NDArray) -> list[nd.NDArray]:
    return _by_autograd(lambda X, W, b: nd.dot(X, W) + b, X, W, nd.zeros(1), dZ)


def _relu_backward(Z: nd.NDArray, dH: nd.NDArray) -> nd.NDArray:
    return _by_autograd(nd.relu, Z, dH)[0]


def _one_unit(dense_backward: Any, relu_backward: Any, w: float, b: float) -> tuple[Texts, Texts]:
    """Each node's value, and its gradient."""
    values = {"x": INPUT, "w": w, "b": b, "m": INPUT * w, "z": (z := INPUT * w + b)}
    values |= {"h": (h := max(z, 0)), "L": (h - TARGET) ** 2}
    slopes = {"L": 1, "h": (dh := 2 * (h - TARGET))}
    slopes["z"] = slopes["m"] = relu_backward(nd.array([[z]]), nd.array([[dh]]))
    back = dense_backward(nd.array([[INPUT]]), nd.array([[w]]), slopes["z"])
    slopes |= dict(zip("xwb", back, strict=True))
    v, d = ({name: _text(one) for name, one in each.items()} for each in (values, slopes))
    return v, d


def _story(v: Texts, d: Texts) -> Texts:
    """What happens at each step, by the nodes that get their gradient in it."""
    z = float(v["z"])
    return {
        "": f"Forward, from left to right: the loss comes to {v['L']}. Now move Step.",
        "L": "The loss grows exactly as fast as itself, so its gradient is 1.",
        "h": "A square's slope is twice what is squared: "
        f"h gets 2 × ({v['h']} − {TARGET}) = {d['h']}.",
        "z": f"z is {v['z']}, so relu is {'on' if z > 0 else 'off'}, with a slope of {int(z > 0)}: "
        f"z gets {d['h']} × {int(z > 0)} = {d['z']}.",
        "mb": "A sum hands its gradient to both parts as it is: "
        f"m gets {d['m']}, and b gets {d['b']}.",
        "xw": f"In a product, each factor's slope is the other factor: w gets {d['m']} × {INPUT} = "
        f"{d['w']}, and x gets {d['m']} × {v['w']} = {d['x']}.",
    }


def _frame(v: Texts, d: Texts, right: Texts, step: int) -> Frame:
    story = _story(v, right)
    known, now = "".join(list(story)[: step + 1]), list(story)[step]
    boxes: dict[str, Box] = {}
    for name, (title, parents) in UNIT.items():
        slope = d[name] if name in known else "?"
        boxes[name] = Box(title, v[name], slope, [boxes[parent] for parent in parents])
    text = story[now]
    if wrong := next((name for name in known if d[name] != right[name]), None):
        function = "relu_backward" if wrong == "z" else "dense_backward"
        text = f"{wrong} should get {right[wrong]}, but your {function} gave {d[wrong]}."
    return _draw(boxes["L"], [boxes[name] for name in now]), text


@widget_function
def backward_pass(
    dense_backward: Any = _dense_backward, relu_backward: Any = _relu_backward
) -> None:
    """One unit's, step by step. With no functions, MXNet's autograd does the work."""

    def frame(step: int, w: float, b: float) -> Frame:
        _, right = _one_unit(_dense_backward, _relu_backward, w, b)
        return _frame(*_one_unit(dense_backward, relu_backward, w, b), right, step)

    steps = [frame(step, 3, -4) for step in range(1, 6)]
    story = " ".join(dict.fromkeys(text for _, text in steps))
    show(steps[-1][0], f"A graph of one unit and its loss. {story}")
    sliders = slider("Step", 0, 0, 5), slider("w", 3, -2, 6, 0.5), slider("b", -4, -8, 4, 0.5)
    explore(frame, **dict(zip(("step", "w", "b"), sliders, strict=True)))
