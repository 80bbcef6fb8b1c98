"""Lesson 02: draw a digit, and see what the student's network makes of it."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from mxnet import nd

from . import BLUE, figure, show
from .handwriting import Strokes, as_mnist
from .widgets import failure, show_widget, widget_function

Net = Callable[[nd.NDArray], nd.NDArray]
# For those who cannot draw, and for the still picture. In hundredths of the pad.
EXAMPLES = [
    "12,16 20,10 30,11 33,18 28,26 20,29 30,31 35,39 30,48 19,50 10,44",
    "25,22 75,20 60,48 45,85",
    "45,35 52,26 64,24 72,33 68,48 55,63 44,75 60,73 80,74",
    "40,15 22,55 72,55;60,20 57,88",
]
NO_PAD = "The pad needs a package. Run `%pip install anywidget`, and then restart Jupyter."


def _strokes(text: str) -> Strokes:
    """Read one of EXAMPLES: strokes between semicolons, and points between spaces."""
    return [[[int(n) / 100 for n in p.split(",")] for p in s.split()] for s in text.split(";")]


def _in_words(chances: np.ndarray) -> str:
    """Say which digit ten probabilities point to, or what is wrong with them."""
    if not np.isfinite(chances).all():
        return "Your network gives NaN. Restart the kernel, and train again."
    if chances.min() < 0 or abs(chances.sum() - 1) > 0.01:
        return "These are not ten probabilities that add up to 1. Does check(softmax) pass?"
    if chances.max() < 0.12:
        return "Your network finds all ten digits about as likely. Has it been trained?"
    likeliest = chances.argsort()[:-3:-1]
    guesses = (f"{digit} ({chances[digit]:.0%})" for digit in likeliest if chances[digit] > 0.01)
    return f"Your network says {', or else '.join(guesses)}."


def reading(net: Net, strokes: Strokes) -> dict[str, Any]:
    """Return what the pad shows for a drawing: its pixels, the probabilities and a sentence."""
    image, chances, text = as_mnist(strokes), np.zeros(10), "Draw a digit in the square."
    if image.any():
        chances = net(nd.array(image.reshape(1, -1))).asnumpy().reshape(10)
        chances, text = np.nan_to_num(chances).clip(0, 1), _in_words(chances)
    return {"pixels": image.round(2).ravel().tolist(), "chances": chances.tolist(), "text": text}


@functools.cache
def _pad_class() -> Any:
    """Return the pad's class. It is made on first use, since anywidget may be missing."""
    import anywidget
    import traitlets

    class Pad(anywidget.AnyWidget):
        _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
        _css = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
        strokes: Any = traitlets.List().tag(sync=True)
        examples: Any = traitlets.List(list(map(_strokes, EXAMPLES))).tag(sync=True)
        reading: Any = traitlets.Dict().tag(sync=True)

    return Pad


def _show_example(net: Net) -> None:
    strokes = _strokes(EXAMPLES[0])
    read = reading(net, strokes)
    fig, (drawn, seen, bars) = figure(3, (7.5, 2), width_ratios=[1, 1, 2])
    drawn.plot(*np.transpose(strokes[0]), color="black", linewidth=3)
    drawn.set(title="Drawn", xlim=(0, 1), ylim=(1, 0), aspect="equal")
    seen.imshow(np.reshape(read["pixels"], (28, 28)), cmap="gray_r")
    seen.set(title="As the network sees it")
    for ax in (drawn, seen):
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(True)
    bars.bar(range(10), read["chances"], color=BLUE)
    bars.set(title="Probability", xticks=range(10), yticks=[0, 1], ylim=(0, 1))
    show(fig, f"A small 3 in a corner of the pad, scaled and centred. {read['text']}")


@widget_function
def drawing_pad(net: Net) -> None:
    """Show a pad on which to draw a digit. `net` maps a row of 784 pixels to ten probabilities.

    >>> plots.drawing_pad(lambda X: nd.softmax(nd.zeros((len(X), 10))))
    """
    _show_example(net)
    try:
        pad = _pad_class()(reading=reading(net, []))
    except ImportError:  # `mlp-course update` installs no packages
        print(NO_PAD)
        return

    def read(_: object) -> None:
        try:
            now = reading(net, pad.strokes)
        except Exception as error:  # the student's code, whose traceback no cell would show
            now = reading(net, []) | {"text": failure(error)}
        pad.reading = now | {"points": sum(map(len, pad.strokes))}

    pad.observe(read, "strokes")
    show_widget(pad)
