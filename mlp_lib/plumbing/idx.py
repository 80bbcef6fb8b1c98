"""Read IDX, the file format of MNIST."""

import gzip
import math
import struct
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from .errors import CourseError

MNIST_FOLDER = Path(__file__).parents[1] / "mnist"
MAX_BYTES = 2**30
UNSIGNED_BYTES = 0x08


class DataError(CourseError, ValueError):
    """A data file is missing or damaged."""


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the images and the labels of the split `train` or `t10k`."""
    pixels = read_idx(find_idx(folder, f"{split}-images", 3), 3)
    labels = read_idx(find_idx(folder, f"{split}-labels", 1), 1)
    if len(pixels) != len(labels):
        raise DataError(f"{folder} has {len(pixels)} {split} images but {len(labels)} labels.")
    return pixels, labels


def find_idx(folder: Path, stem: str, dimensions: int) -> Path:
    """Return the IDX file for a stem such as `train-images`, or raise DataError.

    Copies of MNIST spell `train-images-idx3-ubyte` with a dash or a dot, and may be gzipped.
    """
    names = [f"{stem}{mark}idx{dimensions}-ubyte{end}" for mark in "-." for end in ("", ".gz")]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise DataError(f"{folder} has no {names[0]} or {names[1]}. Name the folder of IDX files.")


def read_idx(path: Path, dimensions: int) -> np.ndarray:
    """Return the array of bytes in an IDX file, or raise DataError if it is damaged."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return _parse(file, dimensions)
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise DataError(f"{path} is damaged: {error}. Replace it with a fresh copy.") from None


def _parse(file: BufferedIOBase, dimensions: int) -> np.ndarray:
    header = file.read(4 + 4 * dimensions)
    if len(header) < 4 + 4 * dimensions or header[:4] != bytes([0, 0, UNSIGNED_BYTES, dimensions]):
        raise ValueError(f"it does not begin as an IDX file of bytes in {dimensions} dimensions")
    shape = struct.unpack(f">{dimensions}I", header[4:])
    size = math.prod(shape)
    if not 0 < size <= MAX_BYTES:
        raise ValueError(f"its header claims {size:,} bytes, and 1 byte to 1 GiB is allowed")
    data = file.read(size + 1)
    if len(data) != size:
        problem = "is cut short of" if len(data) < size else "runs on past"
        raise ValueError(f"it {problem} the {size:,} bytes that its header claims")
    return np.frombuffer(data, np.uint8).reshape(shape)
