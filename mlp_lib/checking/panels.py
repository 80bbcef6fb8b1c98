"""Lay out a failing case as small tables."""

from typing import Any

import numpy as np

from .calls import Other, Parameter, leaves
from .targets import Difference
from .trial import Case
from .verdict import Panel

MAX_ROWS, MAX_COLUMNS, MAX_PANELS = 6, 10, 8
MAX_UNMARKED = 10_000  # entries: a corner of a larger array, such as a set of images, says nothing


def input_panels(case: Case) -> list[Panel]:
    """Return the tables that show a case's arguments, and its head gradient if it has one."""
    panels = [panel for name, value in case.args.items() for panel in _panels(name, value)]
    if len(panels) > MAX_PANELS:  # keep both ends: a learning rate comes after a long list
        panels = [*panels[: MAX_PANELS - 3], Panel("", [["…"]]), *panels[-2:]]
    if case.head is not None:
        panels += _panels("gradient arriving at the result", case.head)
    return panels


def output_panels(difference: Difference) -> list[Panel]:
    """Return the tables that show the expected value and the student's, if a value is wrong."""
    if not difference.label:
        return []
    label, wrong = difference.label, difference.wrong
    expected = []
    if difference.want is not None:
        expected = _panels(f"expected {label}", difference.want, wrong)
    return [*expected, *_panels(f"your {label}", difference.got, wrong)[:MAX_PANELS]]


def _panels(title: str, value: Any, wrong: np.ndarray | None = None) -> list[Panel]:
    if isinstance(value, Parameter):
        return [_grid(title, value.value), _grid(f"{title}.grad", value.grad)]
    if isinstance(value, np.ndarray):
        return [_grid(title, value, wrong)]
    if isinstance(value, list | tuple) and any(
        isinstance(v, np.ndarray | Parameter) for v in leaves(value)
    ):
        return [panel for i, item in enumerate(value) for panel in _panels(f"{title}[{i}]", item)]
    return [Panel(title, [[_text(value)[:200]]])]


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, Other):
        return value.kind
    if callable(value):
        return value.__doc__ or "a function"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _grid(title: str, array: np.ndarray, wrong: np.ndarray | None = None) -> Panel:
    """Return a table of the array or, if it is large, of the piece with its first wrong entry."""
    title = f"{title}, shape {array.shape}"
    if array.size == 0:
        return Panel(title, [["empty"]])
    if wrong is None and array.size > MAX_UNMARKED:
        return Panel(title, [["…"]])
    table = array.reshape(-1, array.shape[-1] if array.ndim else 1)
    marks = np.zeros(table.shape, bool) if wrong is None else wrong.reshape(table.shape)
    row, column = np.unravel_index(marks.argmax(), marks.shape)
    top, left = row - row % MAX_ROWS, column - column % MAX_COLUMNS
    window = np.s_[top : top + MAX_ROWS, left : left + MAX_COLUMNS]
    if table[window].size < table.size:
        title += f", in part: from row {top}, column {left}"
    rows = [[f"{value + 0.0:.5g}" for value in line] for line in table[window].tolist()]
    return Panel(title, rows, np.argwhere(marks[window]).tolist())
