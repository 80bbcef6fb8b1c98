"""Read the files of one attempt: all of them, or none if they are over a limit or unreadable."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ...grading.hold import Hold
from ...grading.read.folder import MAX_FILES, NBGRADER_FILES, digest_of_files
from ...plumbing.errors import CourseError
from ..lms.archive import READ_ERRORS, unpack
from ..lms.download import Upload, is_notebook_or_zip

MAX_MB = 200
MAX_NAME_BYTES = 250
CELL_ID = re.compile(rb'"(?:grade_)?id":\s*"([^"]{1,100})"')
# The start of a feedback page or notebook, which Canvas names like the student's own file.
OWN_FEEDBACK = re.compile(rb'<title>Feedback on |"id":\s*"feedback-0"')


@dataclass
class UploadedFiles:
    """The contents of one attempt's files, and what was left out."""

    files: dict[tuple[str, ...], bytes] = field(default_factory=dict)  # by path
    saved: str = ""  # the date of the newest file
    skipped: dict[str, str] = field(default_factory=dict)  # why each was not needed, by name
    refused: dict[str, str] = field(default_factory=dict)  # why each was unsafe, by name
    problem: Hold | None = None  # why none of them can be taken

    @cached_property
    def digest(self) -> str:
        """The digest that their folder will have."""
        return digest_of_files(
            ("/".join(path), len(data), hashlib.sha256(data).digest())
            for path, data in sorted(self.files.items())
        )

    @property
    def notebooks(self) -> dict[str, bytes]:
        """The contents of the notebooks among the files, by path."""
        return {"/".join(p): data for p, data in self.files.items() if ".ipynb" in p[-1].lower()}

    def write(self, folder: Path) -> None:
        """Create a folder with these files in it."""
        folder.mkdir(parents=True)
        for path, data in self.files.items():
            if len(path) > 1:
                folder.joinpath(*path[:-1]).mkdir(parents=True, exist_ok=True)
            folder.joinpath(*path).write_bytes(data)


def read_files(uploads: list[Upload]) -> UploadedFiles:
    """Read the files of one attempt, with any zip of the student's own unpacked."""
    found = UploadedFiles(saved=max(upload.file.saved for upload in uploads))
    size = 0
    folders: set[tuple[str, ...]] = set()
    for upload in (inner for outer in uploads for inner in _unpacked(outer, found)):
        file, path = upload.file, tuple(map(_storable, upload.path))
        if not file.refusal:
            size += file.size
        if len(found.files) >= MAX_FILES or size > MAX_MB * 2**20:
            limits = {"most_files": MAX_FILES, "megabytes": MAX_MB}
            return UploadedFiles(problem=Hold("over-limit", details=limits))
        if file.refusal and is_notebook_or_zip(path[-1]):
            return UploadedFiles(
                problem=Hold("file-refused", {"file": file.name}, {"why": file.refusal})
            )
        if file.refusal:
            found.refused[file.name] = file.refusal
        elif path[-1] in NBGRADER_FILES:  # or a student could set their own time
            found.skipped[file.name] = (
                "nbgrader keeps that name for itself. To give a time, use `score --handed-in`"
            )
        else:
            path = _without_clash(path, found.files, folders)
            folders.update(path[:i] for i in range(len(path)))
            try:
                data = file.read()
            except READ_ERRORS as error:
                return UploadedFiles(
                    problem=Hold("file-unreadable", {"file": file.name}, {"why": str(error)})
                )
            if OWN_FEEDBACK.search(data[:1000]):
                found.skipped[file.name] = "it is this course's feedback, and nobody's work"
            else:
                found.files[path] = data
    return found


def _without_clash(
    path: tuple[str, ...], files: Collection[tuple[str, ...]], folders: set[tuple[str, ...]]
) -> tuple[str, ...]:
    """Return the path, moved into a new folder if it clashes with an earlier file or folder."""
    if path in folders or any(path[: i + 1] in files for i in range(len(path))):
        return (f"_{len(files)}_{path[0]}"[:60], *path)
    return path


def _storable(name: str) -> str:
    """Return a name that is short enough for the file system, and has no leading dot.

    A leading dot would hide the file from grading, or lead out of the folder.
    """
    name = f"_{name}" if name.startswith(".") else name
    return os.fsencode(name)[-MAX_NAME_BYTES:].decode(errors="ignore")


def _unpacked(upload: Upload, found: UploadedFiles) -> Iterator[Upload]:
    """Yield the files inside a student's zip, or the upload itself if it is no readable zip.

    Entries with unusable paths are noted in `found.refused`.
    """
    if upload.file.refusal or not upload.path[-1].lower().endswith(".zip"):
        yield upload
        return
    try:
        inner = unpack(upload.file.read())
    except (*READ_ERRORS, CourseError):
        yield upload  # kept as it is, for grading to flag
        return
    outer = upload.file.name
    found.refused |= {f"{outer}/{name}": why for name, why in inner.refused.items()}
    for file in inner.entries:
        yield replace(upload, file=replace(file, name=f"{outer}/{file.name}"), path=file.parts)
    if not inner.entries:
        yield upload


def other_lesson(notebooks: Mapping[str, bytes], lesson: str, cells: Mapping[str, set[str]]) -> str:
    """Return the lesson that these notebooks belong to, or "" if it is `lesson` or unknown.

    `cells` has the ids of each lesson's cells.
    """
    found = [_lesson_of(name, data, lesson, cells) for name, data in notebooks.items()]
    if lesson in found:
        return ""
    return next(filter(None, found), "")


def _lesson_of(name: str, data: bytes, lesson: str, cells: Mapping[str, set[str]]) -> str:
    """Return the lesson that a notebook belongs to, by its cells or else its name, or ""."""
    ids = {found.decode(errors="replace") for found in CELL_ID.findall(data)}
    best = max(cells, key=lambda one: (len(cells[one] & ids), one in name, one == lesson))
    return best if cells[best] & ids or best in name else ""
