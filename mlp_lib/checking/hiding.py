"""Keep MNIST from an answer that is judged on images that it was not given."""

import contextlib
import functools
import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mxnet import nd

from .. import data
from ..plumbing.idx import MNIST_FOLDER

CLOSED_FILES = "MNIST cannot be loaded while this answer is checked"
MANY_IMAGES = 1100  # more rows than any layer has

_hiding: list[bool] = []  # not empty while MNIST is hidden


@contextlib.contextmanager
def mnist_hidden(namespace: dict[str, Any], names: Collection[str]) -> Iterator[bool]:
    """Refuse to open MNIST's files, and blank the images that the notebook holds under `names`.

    Yield whether any images were blanked. Those stay blank after the `with` block.
    """
    blanks = {name: _blank(namespace[name]) for name in names if name in namespace}
    blanks = {name: value for name, value in blanks.items() if value is not namespace[name]}
    namespace.update(blanks)
    data.forget_mnist()
    _add_hook()
    _hiding.append(True)
    try:
        yield bool(blanks)
    finally:
        _hiding.clear()


def _blank(value: Any, depth: int = 3) -> Any:
    """Return the value with its MNIST images set to 0, or the same object if it holds none."""
    if isinstance(value, data.Images):
        return data.Images(np.broadcast_to(np.uint8(0), value.pixels.shape), value.labels)
    if isinstance(value, data.ImageIter):
        return data.ImageIter(_blank(value.images), value.batch_size)
    if isinstance(value, np.ndarray | nd.NDArray) and value.ndim > 1 and len(value) >= MANY_IMAGES:
        return 0 * value if np.prod(value.shape[1:]) == 784 else value
    if type(value) in (list, tuple, dict) and depth:
        items = list(value.values() if isinstance(value, dict) else value)
        blanks = [_blank(item, depth - 1) for item in items]
        if any(new is not old for new, old in zip(blanks, items, strict=True)):
            if type(value) is dict:
                return dict(zip(value, blanks, strict=True))
            return type(value)(blanks)
    return value


@functools.cache
def _add_hook() -> None:
    """Install the audit hook, once: Python has no way to remove one."""
    sys.addaudithook(_refuse)


def _refuse(event: str, arguments: tuple[Any, ...]) -> None:
    is_file = _hiding and event == "open" and not isinstance(arguments[0], int)
    if is_file and Path(os.fsdecode(arguments[0])).resolve().parent == MNIST_FOLDER.resolve():
        raise RuntimeError(CLOSED_FILES)
