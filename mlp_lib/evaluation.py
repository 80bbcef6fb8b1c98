"""Exact evaluation: every row counts once, and an iterator's padding never does."""

from collections.abc import Callable

import mxnet as mx
import numpy as np

from .data import ImageIter

Net = Callable[[mx.nd.NDArray], mx.nd.NDArray]
EVALUATION_BATCH = 1000


def predict(data_iterator: mx.io.DataIter, net: Net) -> tuple[np.ndarray, np.ndarray]:
    """Return the net's outputs and the true labels, as NumPy arrays.

    `net` is given the images as rows. For an ImageIter, the results are in the order of its images.

    >>> batches = ImageIter(load_mnist()[1], batch_size=100)
    >>> outputs, labels = predict(batches, lambda X: nd.zeros((len(X), 10)))
    >>> outputs.shape, labels.shape
    ((10000, 10), (10000,))
    """
    if isinstance(data_iterator, ImageIter):
        # A copy: large batches are faster, and the training order is left alone.
        data_iterator = ImageIter(data_iterator.images, EVALUATION_BATCH)
    data_iterator.reset()
    outputs, labels = [], []
    for batch in data_iterator:
        rows = len(batch.label[0]) - (batch.pad or 0)
        outputs.append(net(batch.data[0].reshape((0, -1))).asnumpy()[:rows])
        labels.append(batch.label[0].asnumpy()[:rows])
    return np.concatenate(outputs), np.concatenate(labels).astype(int)


def evaluate_accuracy(data_iterator: mx.io.DataIter, net: Net) -> float:
    """Return the share of rows whose largest output is the true class. A row with a NaN is wrong.

    >>> def always_one(X):
    ...     return nd.one_hot(nd.ones(len(X)), 10)
    >>> evaluate_accuracy(ImageIter(load_mnist()[1], batch_size=100), always_one)
    0.1135
    """
    outputs, labels = predict(data_iterator, net)
    return float(np.mean((outputs.argmax(axis=1) == labels) & ~np.isnan(outputs).any(axis=1)))


def confusion_matrix(outputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the counts, with a row for each true class and a column for each predicted one.

    >>> outputs = np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]])
    >>> confusion_matrix(outputs, np.array([0, 1, 1])).tolist()
    [[1, 0], [1, 1]]
    """
    classes = outputs.shape[1]
    counts = np.zeros((classes, classes), dtype=int)
    np.add.at(counts, (labels, outputs.argmax(axis=1)), 1)
    return counts
