"""The lessons' pictures. Each has alt text, and a white ground that suits either theme."""

import base64
import html
import importlib
import io
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from cycler import cycler
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..data import Images
from ..evaluation import confusion_matrix
from ..plumbing.errors import CourseError

# Okabe and Ito's palette, which colour-blind readers can tell apart. Lines differ in style too.
BLUE, ORANGE, GREEN, PINK, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#D55E00",
)
LINES = cycler(color=[BLUE, RED, GREEN, PINK], linestyle=["-", "--", "-.", ":"])
DPI = 90
# The label of a figure with small numbers. In a narrow window it scrolls, so they can be read.
NEVER_SHRUNK = "never shrunk"

if TYPE_CHECKING:
    from .curve import curve_fitting as curve_fitting
    from .graphs import backward_pass as backward_pass
    from .graphs import graph as graph
    from .pad import drawing_pad as drawing_pad
    from .spiral import boundary as boundary
    from .spiral import plane as plane
    from .surface import descent as descent
else:
    # Each of these is imported when it is first used.
    _MODULES = {
        "curve_fitting": "curve",
        "drawing_pad": "pad",
        "backward_pass": "graphs",
        "graph": "graphs",
        "descent": "surface",
        "boundary": "spiral",
        "plane": "spiral",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'mlp_lib.plots' has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})


def figure(
    columns: int = 1, size: tuple[float, float] = (9, 3.4), **options: Any
) -> tuple[Figure, Any]:
    """Return a figure in the course's style, and its axes: one, or an array of `columns`.

    >>> fig, (left, right) = plots.figure(2)
    """
    fig = Figure(figsize=size, layout="constrained", facecolor="white")
    axes = fig.subplots(1, columns, **options)
    for ax in fig.axes:
        ax.set_prop_cycle(LINES)
        ax.spines[["top", "right"]].set_visible(False)
    return fig, axes


def as_html(fig: Figure, alt: str) -> tuple[str, str]:
    """Return a figure as an <img> tag, and the PNG in that, in base64."""
    png = io.BytesIO()
    fig.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    data = base64.b64encode(png.getvalue()).decode()
    source = f"data:image/png;base64,{data}"
    style = "max-width:100%"
    if fig.get_label() == NEVER_SHRUNK:
        style += f";min-width:{fig.get_figwidth() * DPI * 0.9:.0f}px"
    return f'<img src="{source}" alt="{html.escape(alt)}" style="{style}">', data


def show(fig: Figure, alt: str) -> None:
    """Display a figure. `alt` says what it shows, for those who cannot see it.

    >>> fig, ax = plots.figure()
    >>> lines = ax.plot([3, 2, 1])
    >>> plots.show(fig, "A line that falls from 3 to 1.")
    """
    # JupyterLab shows alt text only in HTML. The PNG is for viewers that show no HTML.
    tag, data = as_html(fig, alt)
    bundle = {"text/html": tag, "image/png": data, "text/plain": "[a picture]"}
    display(bundle, raw=True, metadata={"image/png": {"alt": alt}})


def digits(images: Images, captions: Sequence[str] | None = None, title: str = "") -> None:
    """Show a row of images, each over its caption: by default, its label.

    >>> plots.digits(load_mnist()[0][:10])
    """
    captions = captions or [str(label) for label in images.labels]
    fig, ax = figure(size=(9, 1.9 if title else 1.4))
    width = images.pixels.shape[2]
    ax.imshow(np.hstack(list(images.pixels)), cmap="gray_r")
    ax.set_xticks((np.arange(len(images)) + 0.5) * width, captions)
    ax.set(title=title, yticks=[], frame_on=False)
    ax.tick_params(length=0)
    described = "; ".join(caption.replace("\n", ", ") for caption in captions)
    show(fig, f"{title or 'Sample images'}: {described}.")


def networks(layers: Mapping[str, Sequence[int]]) -> None:
    """Draw fully connected networks side by side. `layers` maps each title to its layers' sizes.

    >>> plots.networks({"Linear": [784, 10], "One hidden layer": [784, 256, 10]})
    """
    fig, _ = figure(len(layers), (9, 3), width_ratios=[len(sizes) for sizes in layers.values()])
    for ax, (title, sizes) in zip(fig.axes, layers.items(), strict=True):
        _draw_network(ax, sizes)
        ax.set_title(title)
    described = [
        f"{title}: layers of {', '.join(map(str, s))} units" for title, s in layers.items()
    ]
    show(fig, f"Diagrams of fully connected networks. {'. '.join(described)}.")


def _draw_network(ax: Axes, sizes: Sequence[int]) -> None:
    drawn = [max(1, int(np.log2(size))) for size in sizes]
    units = [[(x, y - (count - 1) / 2) for y in range(count)] for x, count in enumerate(drawn)]
    edges = [(a, b) for left, right in pairwise(units) for a in left for b in right]
    ax.add_collection(LineCollection(edges, colors="#BBBBBB", linewidths=0.5, zorder=1))
    roles = ["inputs", *["hidden"] * (len(sizes) - 2), "outputs"]
    for layer, role in zip(units, roles, strict=True):
        xs, ys = np.transpose(layer)
        ax.scatter(xs, ys, s=150, color=ORANGE if role == "hidden" else BLUE)
    ax.set_xticks(range(len(sizes)), [f"{n} {role}" for n, role in zip(sizes, roles, strict=True)])
    ax.set(yticks=[], frame_on=False, xlim=(-0.4, len(sizes) - 0.6))
    ax.tick_params(length=0)


def learning_curves(losses: Sequence[float], accuracies: Mapping[str, Sequence[float]]) -> None:
    """Plot the training loss, and each named accuracy, after every epoch.

    >>> plots.learning_curves([0.9, 0.4], {"training": [0.8, 0.9], "test": [0.8, 0.88]})
    """
    done = min(map(len, [losses, *accuracies.values()]))  # training may have been interrupted
    if not done:
        raise CourseError("No epoch has finished, so there is nothing to plot. Train again.")
    fig, (left, right) = figure(2)
    epochs = range(1, done + 1)
    left.plot(epochs, losses[:done], marker="o")
    left.set(title="Training loss", xlabel="epoch", ylabel="mean loss", xticks=epochs)
    left.set_ylim(bottom=0)
    for name, values in accuracies.items():
        right.plot(epochs, 100 * np.array(values[:done]), marker="o", label=name)
    right.set(title="Accuracy", xlabel="epoch", ylabel="% right", xticks=epochs)
    right.legend(frameon=False)
    ends = ", ".join(f"{name} {values[-1]:.1%}" for name, values in accuracies.items())
    alt = f"The loss goes from {losses[0]:.2f} to {losses[-1]:.2f}. Accuracy ends at: {ends}."
    show(fig, f"Learning curves. {alt}")


def confusion(outputs: np.ndarray, labels: np.ndarray) -> None:
    """Plot the confusion matrix. Only the errors are shaded, since the diagonal would drown them.

    >>> plots.confusion(np.array([[0.9, 0.1], [0.8, 0.2]]), np.array([0, 1]))
    """
    counts = confusion_matrix(outputs, labels)
    errors = counts - np.diag(np.diag(counts))
    fig, ax = figure(size=(5.4, 4.8))
    ax.imshow(errors, cmap="Blues", vmax=max(errors.max(), 1) * 1.6)
    for row, column in np.argwhere(counts):
        ax.text(column, row, counts[row, column], ha="center", va="center", size=8, in_layout=False)
    classes = range(len(counts))
    ax.set(
        title="Confusion matrix", xlabel="predicted", ylabel="true", xticks=classes, yticks=classes
    )
    true, predicted = np.unravel_index(errors.argmax(), errors.shape)
    worst = f"{true} taken for {predicted}, {errors.max()} times"
    show(fig, f"Confusion matrix with {errors.sum()} errors. The most common is {worst}.")


def confident_errors(images: Images, probabilities: np.ndarray, count: int = 10) -> None:
    """Show the wrongly classified images that the network was surest of.

    >>> plots.confident_errors(load_mnist()[1][:20], np.full((20, 10), 0.1))
    """
    guesses, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    wrong = np.flatnonzero(guesses != images.labels)
    rows = wrong[np.argsort(-confidence[wrong])[:count]]
    captions = [f"true {images.labels[i]}\nsaid {guesses[i]}\n{confidence[i]:.1%}" for i in rows]
    if captions:
        digits(images[rows], captions, "The most confident errors")
    else:
        print("There are no errors to show.")


def first_layer(W: Any, rows: int = 3, columns: int = 12) -> None:
    """Show the hidden units with the largest weights, each with its 784 weights as an image.

    >>> plots.first_layer(nd.random.normal(shape=(784, 256)))
    """
    weights = np.nan_to_num(W.asnumpy().T)
    chosen = weights[np.argsort(-np.linalg.norm(weights, axis=1))[: rows * columns]]
    tiles = np.full((rows * columns, 29, 29), np.nan)
    scaled = chosen / (abs(chosen).max(axis=1, keepdims=True) + 1e-30)
    tiles[: len(chosen), :28, :28] = scaled.reshape(-1, 28, 28)
    fig, ax = figure(size=(9, 2.6))
    ax.imshow(
        np.vstack([np.hstack(list(row)) for row in np.split(tiles, rows)]), "RdBu", vmin=-1, vmax=1
    )
    ax.set_title(
        "What the first layer looks for: ink on blue excites a unit, and ink on red holds it back"
    )
    ax.axis("off")
    show(
        fig,
        f"The weights of {len(chosen)} hidden units, as images: blobs and strokes.",
    )
