"""MNIST, and an iterator over it. Images stay as bytes until a batch needs them."""

import functools
from dataclasses import dataclass
from pathlib import Path

import mxnet as mx
import numpy as np

from .plumbing.idx import MNIST_FOLDER, DataError, read_split

ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Images:
    """Images and their labels. Indexing takes the same rows of both.

    `pixels` has the shape (rows, height, width), from 0 to 255, and `labels` the shape (rows,).

    >>> train_images, _ = load_mnist()
    >>> train_images[:3].labels.tolist()
    [5, 0, 4]
    """

    pixels: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | np.ndarray) -> "Images":
        return Images(self.pixels[rows], self.labels[rows])

    def arrays(self) -> tuple[mx.nd.NDArray, mx.nd.NDArray]:
        """Return the images as float32 rows from 0 to 1, and their labels, as NDArrays.

        >>> X, y = load_mnist()[0][:100].arrays()
        >>> X.shape, y.shape
        ((100, 784), (100,))
        """
        rows = self.pixels.reshape(len(self), -1) / np.float32(255)
        return mx.nd.array(rows), mx.nd.array(self.labels)


def load_mnist(folder: str | Path = MNIST_FOLDER) -> tuple[Images, Images]:
    """Return the training and the test images: of MNIST, or of another folder of IDX files.

    >>> train_images, test_images = load_mnist()
    >>> len(train_images), len(test_images)
    (60000, 10000)
    """
    folder = Path(folder).expanduser()
    return _own_mnist() if folder == MNIST_FOLDER else _read(folder)


@functools.cache  # the arrays are read-only
def _own_mnist() -> tuple[Images, Images]:
    return _read(MNIST_FOLDER)


def forget_mnist() -> None:
    """Make the next `load_mnist` read the files again."""
    _own_mnist.cache_clear()


def _read(folder: Path) -> tuple[Images, Images]:
    train, test = (Images(*read_split(folder, split)) for split in ("train", "t10k"))
    if train.pixels.shape[1:] != test.pixels.shape[1:]:
        raise DataError(f"The training and test images in {folder} differ in size.")
    return train, test


class ImageIter(mx.io.DataIter):
    """An iterator over batches of shape (rows, 1, height, width), with each image once in a pass.

    The last batch is short rather than padded. Call `reset` before each further pass. With
    `shuffle`, that draws a new order, and `seed` alone decides all the orders.

    >>> batches = ImageIter(load_mnist()[0][:250], batch_size=100)
    >>> [batch.data[0].shape for batch in batches]
    [(100, 1, 28, 28), (100, 1, 28, 28), (50, 1, 28, 28)]
    """

    def __init__(self, images: Images, batch_size: int, shuffle: bool = False, seed: int = 0):
        if batch_size < 1:
            raise DataError(f"batch_size must be at least 1, not {batch_size}.")
        super().__init__(batch_size)
        self.images = images
        self.shuffle = shuffle
        self.provide_data = [mx.io.DataDesc("data", (batch_size, 1, *images.pixels.shape[1:]))]
        self.provide_label = [mx.io.DataDesc("softmax_label", (batch_size,))]
        self._random = np.random.default_rng(seed)
        self.reset()

    def __len__(self) -> int:
        return -(-len(self.images) // self.batch_size)

    def reset(self) -> None:
        rows = len(self.images)
        self._order = self._random.permutation(rows) if self.shuffle else np.arange(rows)
        self._start = -self.batch_size
        self._loaded = range(0)

    def iter_next(self) -> bool:
        self._start += self.batch_size
        if self._start >= len(self.images):
            return False
        if self._start not in self._loaded:
            self._load_ahead()
        return True

    def _load_ahead(self) -> None:
        """Copy the next few batches into MXNet at once.

        Each copy waits for all of MXNet's queued work, so one for each batch would be slow.
        """
        size = self.batch_size * max(1, ROWS_AT_ONCE // self.batch_size)
        ahead = self.images[self._order[self._start : self._start + size]]
        self._loaded = range(self._start, self._start + len(ahead))
        rows, self._labels = ahead.arrays()
        self._data = rows.reshape((-1, 1, *ahead.pixels.shape[1:]))

    def _batch_of(self, loaded: mx.nd.NDArray) -> list[mx.nd.NDArray]:
        first = self._start - self._loaded.start
        return [loaded[first : min(first + self.batch_size, len(self._loaded))]]

    # MXNet's DataIter makes each batch from these four.

    def getindex(self) -> np.ndarray:
        return self._order[self._start : self._start + self.batch_size]

    def getdata(self) -> list[mx.nd.NDArray]:
        return self._batch_of(self._data)

    def getlabel(self) -> list[mx.nd.NDArray]:
        return self._batch_of(self._labels)

    def getpad(self) -> int:
        return 0
