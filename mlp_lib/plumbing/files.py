"""Write files without losing any."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """Yield a file to write, which takes the place of `path` when the block ends.

    A reader, or a run after a crash, sees the old file or the new one, never half of one.
    """
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder; name a file", str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    with partial.open("wb") as file:
        yield file
    if mode is not None:
        partial.chmod(mode)
    os.replace(partial, path)


def write_atomically(
    path: Path, data: bytes, mode: int | None = None, durable: bool = False
) -> None:
    """Write a file in one step. `durable` makes it survive a power cut too, and is slow."""
    with replacing(path, mode) as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def copy_missing(source: Path, destination: Path) -> list[Path]:
    """Copy the files that `destination` lacks, leaving out hidden ones. Returns the new files."""
    added = []
    for path in sorted(source.rglob("*")):
        relative = path.relative_to(source)
        hidden = any(part.startswith((".", "__pycache__")) for part in relative.parts)
        target = destination / relative
        if path.is_file() and not hidden and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
            added.append(target)
    return added


def replace_files(
    folder: Path, files: Mapping[str, bytes], stale: Iterable[str], mode: int
) -> None:
    """Write `files`, and remove those of the `stale` names that they do not replace."""
    for name in set(stale) - files.keys():
        (folder / name).unlink(missing_ok=True)
    for name, data in files.items():
        write_atomically(folder / name, data, mode)
