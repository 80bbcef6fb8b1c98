"""One sender's files, read whole or not at all, within limits of their own."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...grading.read.folder import MAX_FILES, NBGRADER_FILES, digest_of_files
from ...plumbing.errors import CourseError
from ..lms.archive import UNREADABLE, unpack
from ..lms.download import Placed, is_work

MAX_MB = 200
MAX_NAME_BYTES = 250
CELL_ID = re.compile(rb'"(?:grade_)?id":\s*"([^"]{1,100})"')


@dataclass
class Incoming:
    files: dict[tuple[str, ...], bytes] = field(default_factory=dict)
    saved: str = ""  # the date of the newest
    skipped: dict[str, str] = field(default_factory=dict)  # why, by name
    refused: dict[str, str] = field(default_factory=dict)
    problem: str = ""  # why none of it can be taken

    def digest(self) -> str:
        return digest_of_files(
            ("/".join(path), len(data), hashlib.sha256(data).digest())
            for path, data in sorted(self.files.items())
        )

    @property
    def notebooks(self) -> dict[str, bytes]:
        return {"/".join(p): data for p, data in self.files.items() if ".ipynb" in p[-1].lower()}

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        for path, data in self.files.items():
            folder.joinpath(*path[:-1]).mkdir(parents=True, exist_ok=True)
            folder.joinpath(*path).write_bytes(data)


def read_files(placed: list[Placed]) -> Incoming:
    incoming = Incoming(saved=max(file.entry.saved for file in placed))
    size = 0
    folders: set[tuple[str, ...]] = set()
    for file in (each for outer in placed for each in _unpacked(outer, incoming)):
        entry, path = file.entry, tuple(map(_storable, file.path))
        size += 0 if entry.refusal else entry.size
        if len(incoming.files) >= MAX_FILES or size > MAX_MB * 2**20:
            return Incoming(problem=f"It is over {MAX_FILES:,} files or {MAX_MB} MB.")
        if entry.refusal and is_work(path[-1]):
            return Incoming(problem=f"{entry.name} was refused: {entry.refusal}.")
        if entry.refusal:
            incoming.refused[entry.name] = entry.refusal
        elif path[-1] in NBGRADER_FILES:  # or a student could set their own time
            incoming.skipped[entry.name] = "nbgrader keeps that name for itself"
        else:
            if path in folders or any(path[: i + 1] in incoming.files for i in range(len(path))):
                path = (f"_{len(incoming.files)}_{path[0]}"[:60], *path)
            folders.update(path[:i] for i in range(len(path)))
            try:
                incoming.files[path] = entry.read()
            except UNREADABLE as error:
                return Incoming(problem=f"{entry.name} cannot be read: {error}.")
    return incoming


def _storable(name: str) -> str:
    """A leading dot would hide the file from grading, or lead out of the folder."""
    name = f"_{name}" if name.startswith(".") else name
    return os.fsencode(name)[-MAX_NAME_BYTES:].decode(errors="ignore")


def _unpacked(file: Placed, incoming: Incoming) -> Iterator[Placed]:
    if file.entry.refusal or not file.path[-1].lower().endswith(".zip"):
        yield file
        return
    try:
        inner = unpack(file.entry.read())
    except (*UNREADABLE, CourseError):
        yield file  # kept as it is, for grading to flag
        return
    outer = file.entry.name
    incoming.refused |= {f"{outer}/{name}": why for name, why in inner.refused.items()}
    for entry in inner.entries:
        yield replace(file, entry=replace(entry, name=f"{outer}/{entry.name}"), path=entry.parts)
    if not inner.entries:
        yield file


def other_lesson(notebooks: Mapping[str, bytes], lesson: str, cells: Mapping[str, set[str]]) -> str:
    """The lesson that all of these are of, if it is another. `cells` holds each lesson's ids."""
    found = [_lesson_of(name, data, lesson, cells) for name, data in notebooks.items()]
    return "" if lesson in found else next(filter(None, found), "")


def _lesson_of(name: str, data: bytes, lesson: str, cells: Mapping[str, set[str]]) -> str:
    """By its cells, or else by its name."""
    ids = {found.decode(errors="replace") for found in CELL_ID.findall(data)}
    best = max(cells, key=lambda one: (len(cells[one] & ids), one in name, one == lesson))
    return best if cells[best] & ids or best in name else ""
