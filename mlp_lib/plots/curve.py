"""Lesson 01: a curve, fitted by more and more hidden units."""

import functools
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from mxnet import nd

from . import BLUE, ORANGE, figure, show
from .widgets import Frame, explore, slider, widget_function

ACTIVATIONS = {"relu": nd.relu, "tanh": nd.tanh, "sigmoid": nd.sigmoid}
STEEPNESS = {"relu": 1, "tanh": 0.5, "sigmoid": 1}  # at the start, for each unit
MOST_UNITS, STEPS = 12, 150
X = np.linspace(-3, 3, 60, dtype="float32")
CURVE = np.sin(2 * X) + 0.3 * X
WORSE_THAN_FLAT = "Worse than a flat line!\nDoes check(gradient_at) pass?"
GradientAt = Callable[..., nd.NDArray]


def fitted(gradient_at: GradientAt, activation: str, units: int) -> tuple[np.ndarray, float]:
    """Fit a network to the curve. Return what each unit adds at each point, and the last bias."""
    inputs, targets = nd.array(X[:, None]), nd.array(CURVE)

    def hidden(theta: nd.NDArray) -> nd.NDArray:
        return ACTIVATIONS[activation](inputs * theta[:units] + theta[units : 2 * units])

    def loss(theta: nd.NDArray) -> nd.NDArray:
        return nd.mean((nd.dot(hidden(theta), theta[2 * units : -1]) + theta[-1] - targets) ** 2)

    # A good start saves most of the steps: the bends spread evenly, and the best weights for them.
    slopes = np.full(units, STEEPNESS[activation] * (1 if activation == "relu" else units))
    places = np.linspace(-3, 3, units + 1)[:-1] + (0 if activation == "relu" else 3 / units)
    first = np.concatenate([slopes, -slopes * places])
    rows = np.column_stack([hidden(nd.array(first)).asnumpy(), np.ones(len(X))])
    last = np.linalg.solve(rows.T @ rows + 0.01 * np.eye(units + 1), rows.T @ CURVE)
    theta = nd.array(np.concatenate([first, last]))
    mean, variance = nd.zeros_like(theta), nd.zeros_like(theta)
    for step in range(STEPS):
        rate = 0.02 * min(step / 20, 1) * (1 - step / STEPS)
        slope = gradient_at(loss, theta).astype("float32")
        theta = nd.adam_update(theta, slope, mean, variance, lr=rate, beta2=0.99)
    return (hidden(theta) * theta[2 * units : -1]).asnumpy(), float(theta[-1].asscalar())


def _draw(ax: Axes, shares: np.ndarray, bias: float, activation: str) -> str:
    """Plot the curve and the network's output, and return a description of the picture."""
    output, units = shares.sum(axis=1) + bias, shares.shape[1]
    ax.plot(X, CURVE, "o", color=ORANGE, markersize=4, label="the curve")
    ax.plot(X, output, "-", color=BLUE, linewidth=2, label="the network")
    loss = np.mean((output - CURVE) ** 2)
    noun = "unit" if units == 1 else "units"
    title = f"{units} {activation} {noun}: loss {loss:.3f}"
    ax.set(title=title, xlabel="input", ylim=(-2.2, 2.2))
    if not loss <= CURVE.var():
        ax.text(0, 1.8, WORSE_THAN_FLAT, ha="center")
        return f"{WORSE_THAN_FLAT} {title}"
    return title


@widget_function
def curve_fitting(gradient_at: GradientAt) -> None:
    """Show a widget in which hidden units fit a curve, trained with the student's `gradient_at`.

    >>> plots.curve_fitting(gradient_at)
    """
    import ipywidgets

    fit = functools.cache(functools.partial(fitted, gradient_at))

    def frame(units: int, activation: str) -> Frame:
        fig, (left, right) = figure(2, (9, 3))
        shares, bias = fit(activation, units)
        title = _draw(left, shares, bias, activation)
        left.legend(frameon=False)
        right.plot(X, shares, "-")
        right.set(title="What each unit adds", xlabel="input")
        return fig, f"{title}. The network is the sum of the curves on the right, plus a bias."

    fig, axes = figure(3, (9, 2.6), sharey=True)
    titles = [_draw(ax, *fit("relu", n), "relu") for ax, n in zip(axes, (1, 3, 8), strict=True)]
    show(fig, f"A wavy curve, fitted by ever more straight pieces. {'. '.join(titles)}.")
    activations = ipywidgets.ToggleButtons(options=list(ACTIVATIONS), style={"button_width": "6em"})
    explore(frame, units=slider("Hidden units", 1, 1, MOST_UNITS), activation=activations)
