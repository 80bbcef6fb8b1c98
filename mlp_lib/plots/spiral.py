"""Lesson 07: two spiral arms, and a boundary that bends round them."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from mxnet import nd

from . import BLUE, ORANGE, figure, show
from .widgets import Frame, explore, slider, widget_function

TICKS = np.linspace(-2.3, 2.3, 70)


def plane() -> nd.NDArray:
    """Return the grid of points at which `boundary` wants the network's scores.

    >>> plots.plane().shape
    (4900, 2)
    """
    return nd.array(np.dstack(np.meshgrid(TICKS, TICKS)).reshape(-1, 2))


def _draw(ax: Axes, points: np.ndarray, targets: np.ndarray, scores: np.ndarray, step: int) -> str:
    """Shade each side of the boundary, plot the points, and return a description."""
    grid = np.nan_to_num(scores).reshape(len(TICKS), -1)
    ax.contourf(TICKS, TICKS, np.tanh(grid), [-2, 0, 2], colors=[BLUE, ORANGE], alpha=0.25)
    for side, colour, marker in ((-1, BLUE, "o"), (1, ORANGE, "s")):
        ax.plot(*points[targets == side].T, marker, color=colour, markersize=3, linestyle="")
    columns, rows = np.abs(points.T[:, :, None] - TICKS).argmin(axis=2)
    right = np.mean(grid[rows, columns] * targets > 0)
    ax.set(title=f"After {step} steps", xticks=[], yticks=[], aspect="equal")
    return f"After {step} steps, about {right:.0%} of the points are on their own side."


@widget_function
def boundary(points: nd.NDArray, targets: nd.NDArray, scores: Mapping[int, nd.NDArray]) -> None:
    """Show a widget that plays back how a boundary between two classes was learned.

    `targets` are -1 or 1. `scores` maps a number of steps to the network's scores on `plane()`.

    >>> points, targets = nd.array([[-1, 0], [1, 0]]), nd.array([-1, 1])
    >>> plots.boundary(points, targets, {0: plots.plane()[:, 1], 10: plots.plane()[:, 0]})
    """
    import ipywidgets

    data, steps = (points.asnumpy(), targets.asnumpy().ravel()), sorted(scores)

    def draw(ax: Axes, index: int) -> str:
        return _draw(ax, *data, scores[steps[index]].asnumpy(), steps[index])

    def frame(index: int) -> Frame:
        fig, ax = figure(size=(3.8, 4))
        return fig, draw(ax, index)

    last = len(steps) - 1
    fig, axes = figure(4, (9, 2.7))
    texts = [draw(ax, at) for ax, at in zip(axes, (0, last // 8, last // 3, last), strict=True)]
    show(
        fig, f"The boundary between two spiral arms bends until it follows them. {' '.join(texts)}"
    )
    snapshot, player = slider("Snapshot", 0, 0, last), ipywidgets.Play(max=last, interval=250)
    ipywidgets.jslink((player, "value"), (snapshot, "value"))
    explore(frame, player, index=snapshot)
