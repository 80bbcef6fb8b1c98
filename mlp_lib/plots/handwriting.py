"""Lesson 02: strokes of a pen, as an image like MNIST's."""

from collections.abc import Sequence

import numpy as np

Strokes = Sequence[Sequence[Sequence[float]]]  # each a list of [x, y], with y downward
SIZE, BOX = 28, 20
PEN = 2.6  # its width, in pixels of the image
MOST_POINTS = 4000
DOT = 0.03  # of the pad's width: a drawing smaller than this is no digit


def as_mnist(strokes: Strokes) -> np.ndarray:
    """Return a drawing as an image of 28 by 28, scaled and centred as MNIST's digits are.

    Those fit a box of 20 pixels, and have their centre of mass in the middle. The strokes are
    scaled before they are inked, so a small digit gets no thicker a pen.
    """
    lines = [np.array(stroke, float).reshape(-1, 2) for stroke in strokes if len(stroke)]
    if not lines or (extent := np.ptp(np.vstack(lines), axis=0).max()) < DOT:
        return np.zeros((SIZE, SIZE), "float32")
    starts = np.vstack(lines)[:MOST_POINTS]
    ends = np.vstack([np.vstack([line[1:], line[-1:]]) for line in lines])[:MOST_POINTS]
    middle, scale = (starts.min(axis=0) + starts.max(axis=0)) / 2, (BOX - PEN) / extent
    starts, ends = ((points - middle) * scale + SIZE / 2 for points in (starts, ends))
    ink = _inked(starts, ends)
    shift = SIZE / 2 - _pixels().T @ ink / ink.sum()
    return _inked(starts + shift, ends + shift).reshape(SIZE, SIZE).astype("float32")


def _pixels() -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(SIZE), np.arange(SIZE))).reshape(-1, 2)


def _inked(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return each pixel's darkness, from its distance to the nearest piece of line."""
    pieces, offsets = ends - starts, _pixels()[:, None] - starts
    along = (offsets * pieces).sum(axis=2) / ((pieces**2).sum(axis=1) + 1e-9)
    distances = np.linalg.norm(offsets - along.clip(0, 1)[:, :, None] * pieces, axis=2).min(axis=1)
    return (PEN / 2 + 0.5 - distances).clip(0, 1)
