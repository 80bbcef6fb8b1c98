"""Lesson 05: gradient descent in a narrow valley."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from mxnet import autograd, nd

from . import BLUE, RED, figure, show
from .widgets import Frame, explore, slider, widget_function

START, STEPS = (-9, 2), 50
FAR = 1e3


def _loss(along: Any, across: Any) -> Any:
    """Return the loss, which is fifty times as curved across the valley as along it.

    Plain gradient descent is stable for rates below 0.4.
    """
    return 0.05 * along**2 + 2.5 * across**2


def trail(momentum: Callable[..., Any], lr: float, mu: float) -> np.ndarray:
    """Return the points that the student's `momentum` visits, until it flies off or ends."""
    point, velocity = nd.array(START), nd.zeros(2)
    point.attach_grad()
    points = [point.asnumpy()]
    while len(points) <= STEPS and abs(points[-1]).max() < FAR:
        with autograd.record():
            loss = _loss(point[0], point[1])
        loss.backward()
        momentum(point, velocity, lr, mu)
        points.append(point.asnumpy())
    return np.array(points)


def _draw(ax: Axes, points: np.ndarray, lr: float, mu: float) -> str:
    """Plot a path over the contours of the loss, and return a description."""
    along, across = np.meshgrid(np.linspace(-10, 6, 80), np.linspace(-3, 3, 60))
    ax.contour(
        along,
        across,
        _loss(along, across),
        np.geomspace(0.05, 25, 9),
        colors="#BBBBBB",
        linewidths=0.8,
    )
    ax.plot(*points.T, "o-", color=BLUE, markersize=3, linewidth=1)
    ax.plot(0, 0, "*", color=RED, markersize=13)
    ax.set(title=f"Rate {lr:g}, momentum {mu:g}", xlim=(-10, 6), ylim=(-3, 3))
    ax.set(xlabel="first parameter", ylabel="second parameter")
    if not points[1, 0] > points[0, 0]:
        return "The first step does not go down the valley. Does check(momentum) pass?"
    first, last = _loss(*points[0]), _loss(*points[-1])
    end = f"falls from {first:.1f} to {last:.2g} in {STEPS} steps"
    end = end if last < first else "does not fall: the steps overshoot"
    return f"At rate {lr:g} and momentum {mu:g}, the loss {end}."


@widget_function
def descent(momentum: Callable[..., Any]) -> None:
    """Show a widget in which the student's `momentum` descends a narrow valley.

    >>> plots.descent(momentum)
    """

    def frame(lr: float, mu: float) -> Frame:
        fig, (left, right) = figure(2, (9, 3), width_ratios=[2, 1])
        points = trail(momentum, lr, mu)
        right.semilogy(_loss(*points.T), color=BLUE)
        right.set(title="Loss", xlabel="step", xlim=(0, STEPS), ylim=(1e-6, 1e2))
        return fig, _draw(left, points, lr, mu)

    fig, axes = figure(2, (9, 2.6))
    texts = [
        _draw(ax, trail(momentum, 0.1, mu), 0.1, mu) for ax, mu in zip(axes, (0, 0.8), strict=True)
    ]
    show(
        fig,
        f"Two paths down a narrow valley, towards a star at its lowest point. {' '.join(texts)}",
    )
    explore(frame, lr=slider("Rate", 0.1, 0.01, 0.8, 0.01), mu=slider("Momentum", 0, 0, 0.98, 0.02))
