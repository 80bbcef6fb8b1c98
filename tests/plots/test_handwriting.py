"""From strokes to an image like MNIST's. strokes.json is model-written, without sight of the code."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mxnet import nd
from support import cell, defined, reference

from mlp_lib.plots.handwriting import as_mnist
from mlp_lib.plots.pad import reading

DRAWINGS = json.loads(Path(__file__).with_name("strokes.json").read_text())
PLACES = {"large": (1.3, -0.15, -0.15), "small": (0.2, 0.4, 0.4), "off-centre": (0.45, 0.55, 0)}


def placed(strokes, scale, x, y):
    return [np.array(stroke) / 100 * scale + [x, y] for stroke in strokes]


@pytest.fixture(scope="module")
def net():
    """Lesson 02's own, after one of its epochs."""
    lesson = reference()
    sources = [
        c.source
        for c in lesson.cells
        if c.id in ("code-2", "code-4", "code-10", "code-12", "code-22")
    ]
    sources += [cell(lesson, name).source for name in ("relu", "softmax", "cross_entropy", "SGD")]
    loop = next(c.source for c in lesson.cells if c.id == "code-38")
    return defined("\n".join([*sources, loop.replace("epochs = 5", "epochs = 1")]))["net"]


@pytest.mark.parametrize("place", PLACES)
def test_handwriting_is_read_wherever_it_stands(net, place):
    said = [
        np.argmax(reading(net, placed(d["strokes"], *PLACES[place]))["chances"]) for d in DRAWINGS
    ]
    assert np.mean(np.equal(said, [d["digit"] for d in DRAWINGS])) >= 0.8


POINT = st.lists(st.floats(0, 1), min_size=2, max_size=2)


@given(st.lists(st.lists(POINT, max_size=6), max_size=3))
def test_any_scribble_is_an_image_from_0_to_1(strokes):
    image = as_mnist(strokes)
    assert image.shape == (28, 28) and 0 <= image.min() <= image.max() <= 1


def test_it_is_boxed_and_centred_as_mnist_is():
    for drawing in DRAWINGS:
        image = as_mnist(placed(drawing["strokes"], *PLACES["off-centre"]))
        centre = [image.sum(axis) @ np.arange(28) / image.sum() for axis in (0, 1)]
        assert centre == pytest.approx([14, 14], abs=0.5)
        assert 19 <= max((image > 0.3).any(axis).sum() for axis in (0, 1)) <= 21


def test_a_spoiled_network_is_told_so():
    assert "NaN" in reading(lambda X: nd.zeros(10) / 0, [[[0, 0], [1, 1]]])["text"]
