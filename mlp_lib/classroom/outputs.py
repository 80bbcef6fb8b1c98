"""Keep `--out` from overwriting anything but an earlier file of the kind that it writes."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from ..plumbing.errors import CourseError
from .database.store import TERM, Database


def refuse_to_overwrite(out: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    """Raise CourseError if `out` is a file with content that `is_ours` does not recognise."""
    path = out.resolve()
    if path.is_file() and path.stat().st_size and not is_ours(path):
        raise CourseError(f"{out} will not be overwritten, since it is not an earlier {kind}.")


def opens_with(pattern: bytes) -> Callable[[Path], bool]:
    """Return a function that tells whether a file's first 4,000 bytes match a pattern."""

    def is_ours(path: Path) -> bool:
        with path.open("rb") as file:
            return re.search(pattern, file.read(4000)) is not None

    return is_ours


def digest_of_file(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class KnownSheets:
    """The record of which sheets were read (inputs) and written (outputs).

    Paths are stored relative to the course, so that it can be moved.
    """

    def __init__(self, database: Database):
        self._database = database

    def _key(self, path: Path) -> str:
        return os.path.relpath(path.resolve(), self._database.path.parent.resolve())

    def add_input(self, path: Path) -> None:
        self._database.sheets_read.put(TERM, {self._key(path): digest_of_file(path)})

    def add_output(self, path: Path) -> None:
        self._database.sheets_written.put(TERM, {self._key(path): True})

    def is_input(self, path: Path) -> bool:
        """Whether this sheet was read earlier, and has not changed since."""
        return self._database.sheets_read.get(TERM, self._key(path)) == digest_of_file(path)

    def is_output(self, path: Path) -> bool:
        """Whether a sheet was written to this path earlier."""
        return bool(self._database.sheets_written.get(TERM, self._key(path)))
