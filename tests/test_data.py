import gzip
import hashlib
import struct

import mxnet as mx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlp_lib import ImageIter, confusion_matrix, evaluate_accuracy, load_mnist
from mlp_lib.data import MNIST_FOLDER, Images
from mlp_lib.plumbing.idx import DataError

PUBLISHED_MD5 = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}


def numbered(rows):
    labels = np.arange(rows, dtype=np.uint8)
    return Images(np.repeat(labels, 4).reshape(rows, 2, 2), labels)


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def write_folder(folder, packed):
    images = numbered(5)
    for name in PUBLISHED_MD5:
        data = idx(images.pixels if "images" in name else images.labels)
        (folder / (name + ".gz" * packed)).write_bytes(gzip.compress(data) if packed else data)


def order(iterator):
    return [int(label) for batch in iterator for label in batch.label[0].asnumpy()]


@pytest.mark.parametrize("name, md5", PUBLISHED_MD5.items())
def test_mnist_is_the_published_one(name, md5):
    assert (
        hashlib.md5(gzip.decompress((MNIST_FOLDER / f"{name}.gz").read_bytes())).hexdigest() == md5
    )


@pytest.mark.parametrize("packed", [False, True])
def test_another_folder(tmp_path, packed):
    write_folder(tmp_path, packed)
    np.testing.assert_array_equal(load_mnist(str(tmp_path))[1].pixels, numbered(5).pixels)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("damage", [lambda b: b[:-3], lambda b: b"", lambda b: b"<html>" + b])
def test_a_damaged_file_is_named(tmp_path, packed, damage):
    write_folder(tmp_path, packed)
    victim = next(tmp_path.glob("t10k-images*"))
    victim.write_bytes(damage(victim.read_bytes()))
    with pytest.raises(DataError, match="t10k-images.* is damaged"):
        load_mnist(tmp_path)


def test_missing_and_mismatched_files(tmp_path):
    with pytest.raises(DataError, match="has no train-images"):
        load_mnist(tmp_path)
    write_folder(tmp_path, packed=False)
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(idx(numbered(4).labels))
    with pytest.raises(DataError, match="5 train images but 4 labels"):
        load_mnist(tmp_path)


@given(st.integers(1, 60), st.integers(1, 70), st.booleans())
def test_every_row_comes_once_with_its_label(rows, batch_size, shuffle):
    iterator = ImageIter(numbered(rows), batch_size, shuffle)
    assert sorted(order(iterator)) == list(range(rows))
    iterator.reset()
    batches = list(iterator)
    assert len(batches) == len(iterator)
    for batch in batches:
        pixel = batch.data[0].asnumpy()[:, 0, 0, 0]
        np.testing.assert_allclose(pixel * 255, batch.label[0].asnumpy(), rtol=1e-6)


def test_the_seed_fixes_each_pass():
    def two_passes(seed):
        iterator = ImageIter(numbered(30), 7, shuffle=True, seed=seed)
        first = order(iterator)
        iterator.reset()
        return first, order(iterator)

    assert two_passes(1) == two_passes(1) != two_passes(2)
    assert len(set(map(tuple, two_passes(1)))) == 2


def test_accuracy_is_exact_with_either_iterator():
    def always_zero(X):
        return mx.nd.one_hot(mx.nd.zeros(len(X)), 10)

    images = numbered(10)
    padded = mx.io.NDArrayIter(*images.arrays(), batch_size=8)
    assert evaluate_accuracy(padded, always_zero) == 0.1
    assert evaluate_accuracy(ImageIter(images, 8, shuffle=True), always_zero) == 0.1
    assert evaluate_accuracy(padded, lambda X: always_zero(X) * np.nan) == 0


def test_confusion_has_a_row_for_each_true_class():
    outputs = np.array([[0, 1], [0, 1], [0, 1]])
    assert confusion_matrix(outputs, np.array([0, 0, 1])).tolist() == [[0, 2], [0, 1]]
