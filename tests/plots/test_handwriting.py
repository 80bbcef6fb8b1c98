"""From strokes to an image like MNIST's."""

import numpy as np
import pytest
from drawings import DRAWINGS, PLACES, placed, read_rightly, trained_net
from hypothesis import given
from hypothesis import strategies as st
from mxnet import nd

from mlp_lib.plots.handwriting import as_mnist
from mlp_lib.plots.pad import reading


def test_handwriting_is_read_wherever_it_stands():
    net = trained_net(epochs=1)
    assert min(read_rightly(net, place) for place in PLACES) >= 0.8 * len(DRAWINGS)


POINT = st.lists(st.floats(0, 1), min_size=2, max_size=2)


@given(st.lists(st.lists(POINT, max_size=6), max_size=3))
def test_any_scribble_is_an_image_from_0_to_1(strokes):
    image = as_mnist(strokes)
    assert image.shape == (28, 28) and 0 <= image.min() <= image.max() <= 1


def test_it_is_boxed_and_centred_as_mnist_is():
    for drawing in DRAWINGS:
        image = as_mnist(placed(drawing, "off-centre"))
        centre = [image.sum(axis) @ np.arange(28) / image.sum() for axis in (0, 1)]
        assert centre == pytest.approx([14, 14], abs=0.5)
        assert 19 <= max((image > 0.3).any(axis).sum() for axis in (0, 1)) <= 21


def test_a_spoiled_network_is_told_so():
    assert "NaN" in reading(lambda X: nd.zeros(10) / 0, [[[0, 0], [1, 1]]])["text"]
