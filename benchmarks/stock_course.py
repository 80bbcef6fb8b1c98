"""The baseline: stock nbgrader on a straight port of the notebook that lesson 02 follows.

It has no data and no training, and one `allclose` test for each blank.
"""

from pathlib import Path

import nbformat
from measure import measure
from nbformat.v4 import new_code_cell, new_notebook
from sample_class import FILE, LESSON, ROOT

SET_UP = """\
import mxnet as mx
import numpy as np
from mxnet import autograd, nd

ctx = mx.cpu()
shapes = [(784, 256), 256, (256, 128), 128, (128, 10), 10]
params = [nd.random_normal(shape=shape) * 0.01 for shape in shapes]
for param in params:
    param.attach_grad()"""
TESTS = {
    "relu": "assert np.allclose(relu(nd.array([-1, 2])).asnumpy(), [0, 2])",
    "softmax": "assert np.allclose(softmax(nd.array([[3, 3]])).asnumpy(), 0.5)",
    "cross_entropy": (
        "loss = cross_entropy(nd.array([[0.5, 0.5]]), nd.array([[1, 0]]))\n"
        "assert np.allclose(loss.asnumpy(), np.log(2))"
    ),
    "SGD": (
        "w = nd.ones(2)\nw.attach_grad()\nwith autograd.record():\n    y = w * w\ny.backward()\n"
        "SGD([w], 0.1)\nassert np.allclose(w.asnumpy(), 0.8)"
    ),
}


def seconds_for_each(folder: Path, small: int, large: int) -> float:
    """Return stock nbgrader's seconds for each submission, without its start-up.

    That is the slope between the times for two class sizes.
    """
    seconds = [_time_class(folder / f"stock-{size}", size) for size in (small, large)]
    return (seconds[1] - seconds[0]) / (large - small)


def _time_class(course: Path, size: int) -> float:
    """Make a stock course with `size` right submissions, and return the seconds to grade it."""
    source = course / "source" / FILE
    source.parent.mkdir(parents=True)
    nbformat.write(_port(), source)
    measure(["nbgrader", "generate_assignment", LESSON], course)
    for number in range(size):
        path = course / "submitted" / f"s{number:04}" / FILE
        path.parent.mkdir(parents=True)
        path.write_bytes(source.read_bytes())
    return measure(["nbgrader", "autograde", LESSON], course).seconds


def _port() -> nbformat.NotebookNode:
    """Return lesson 02's answers as a plain nbgrader notebook, each followed by its test."""
    solution = nbformat.read(ROOT / "solutions" / FILE, 4)
    by_id = {cell.id: cell for cell in solution.cells}
    cells = [new_code_cell(SET_UP)]
    for name, test in TESTS.items():
        cells += [by_id[name], new_code_cell(test, metadata=by_id[f"{name}-check"].metadata)]
    return new_notebook(cells=cells, metadata={"kernelspec": solution.metadata.kernelspec})
