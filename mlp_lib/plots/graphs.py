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
    """A node as it is drawn. One with no title is invisible, and only guides an arrow."""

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
    """Group the boxes into columns, from the root leftward. Each is left of all that use it."""
    depths, pending = {root: 0}, [root]
    for box in pending:
        for parent in (one for one in box.parents if depths.get(one, 0) <= depths[box]):
            depths[parent] = depths[box] + 1
            pending.append(parent)
    return [[b for b in depths if depths[b] == depth] for depth in range(max(depths.values()) + 1)]


def _layout(root: Box) -> tuple[dict[Box, tuple[int, float]], list[tuple[Box, Box]]]:
    """Return each box's (column, row), and the arrows between boxes.

    An arrow that skips a column goes through an invisible box there.
    """
    columns, places, edges = _columns(root), {}, []
    wanted_rows = defaultdict[Box, list[float]](list, {root: [0]})  # beside each box that uses it
    for depth, column in enumerate(columns):
        first_free_row = -np.inf
        for box in sorted(column, key=lambda box: np.mean(wanted_rows[box])):
            row = max(float(np.mean(wanted_rows[box])), first_free_row)
            places[box] = -depth, row
            first_free_row = row + 1
            parents = list(dict.fromkeys(box.parents))
            for index, parent in enumerate(parents):
                if parent not in columns[depth + 1]:
                    parent = Box("", "", "", [parent])
                    columns[depth + 1].append(parent)
                wanted_rows[parent].append(row + index - (len(parents) - 1) / 2)
                edges.append((parent, box))
    return places, edges


def _draw_box(ax: Axes, box: Box, place: tuple[int, float], is_lit: bool) -> Any:
    """Draw a box, and return its frame for arrows to end at. All frames are of one size."""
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
    """Draw the graph behind a node, which has `name`, `op`, `parents`, `value` and `grad`.

    >>> from types import SimpleNamespace
    >>> plots.graph(SimpleNamespace(name="a", op="", parents=(), value=2, grad=1))
    """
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
    """Return the gradient of each of a step's inputs. The last array is that of its output."""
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
    """Return each node's value, and its gradient by these two functions, as texts."""
    z = INPUT * w + b
    h = max(z, 0)
    values = {"x": INPUT, "w": w, "b": b, "m": INPUT * w, "z": z, "h": h, "L": (h - TARGET) ** 2}
    dh = 2 * (h - TARGET)
    dz = relu_backward(nd.array([[z]]), nd.array([[dh]]))
    dx, dw, db = dense_backward(nd.array([[INPUT]]), nd.array([[w]]), dz)
    gradients = {"L": 1, "h": dh, "z": dz, "m": dz, "x": dx, "w": dw, "b": db}
    return _texts(values), _texts(gradients)


def _texts(numbers: dict[str, Any]) -> Texts:
    return {name: _text(number) for name, number in numbers.items()}


def _story(value: Texts, grad: Texts) -> Texts:
    """Return a sentence for each step. Its key is the letters of the nodes that it reaches."""
    state, slope = ("on", 1) if float(value["z"]) > 0 else ("off", 0)
    return {
        "": f"Forward, from left to right: the loss comes to {value['L']}. Now move Step.",
        "L": "The loss grows exactly as fast as itself, so its gradient is 1.",
        "h": "A square's slope is twice what is squared: "
        f"h gets 2 × ({value['h']} − {TARGET}) = {grad['h']}.",
        "z": f"z is {value['z']}, so relu is {state}, with a slope of {slope}: "
        f"z gets {grad['h']} × {slope} = {grad['z']}.",
        "mb": "A sum hands its gradient to both parts as it is: "
        f"m gets {grad['m']}, and b gets {grad['b']}.",
        "xw": "In a product, each factor's slope is the other factor: "
        f"w gets {grad['m']} × {INPUT} = {grad['w']}, "
        f"and x gets {grad['m']} × {value['w']} = {grad['x']}.",
    }


def _frame(values: Texts, gradients: Texts, right: Texts, step: int) -> Frame:
    """Draw one step with the student's `gradients`, and name the first that is not `right`."""
    story = _story(values, right)
    known, now = "".join(list(story)[: step + 1]), list(story)[step]
    boxes: dict[str, Box] = {}
    for name, (title, parents) in UNIT.items():
        gradient = gradients[name] if name in known else "?"
        boxes[name] = Box(title, values[name], gradient, [boxes[parent] for parent in parents])
    text = story[now]
    wrong = next((name for name in known if gradients[name] != right[name]), None)
    if wrong:
        function = "relu_backward" if wrong == "z" else "dense_backward"
        text = f"{wrong} should get {right[wrong]}, but your {function} gave {gradients[wrong]}."
    return _draw(boxes["L"], [boxes[name] for name in now]), text


@widget_function
def backward_pass(
    dense_backward: Any = _dense_backward, relu_backward: Any = _relu_backward
) -> None:
    """Show a widget that steps through one unit's backward pass, with the student's functions.

    With none, MXNet's autograd does the work.

    >>> plots.backward_pass()
    """

    def frame(step: int, w: float, b: float) -> Frame:
        _, right = _one_unit(_dense_backward, _relu_backward, w, b)
        return _frame(*_one_unit(dense_backward, relu_backward, w, b), right, step)

    steps = [frame(step, 3, -4) for step in range(1, 6)]
    story = " ".join(dict.fromkeys(text for _, text in steps))
    show(steps[-1][0], f"A graph of one unit and its loss. {story}")
    sliders = slider("Step", 0, 0, 5), slider("w", 3, -2, 6, 0.5), slider("b", -4, -8, 4, 0.5)
    explore(frame, **dict(zip(("step", "w", "b"), sliders, strict=True)))
