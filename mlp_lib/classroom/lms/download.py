"""The files of a download, whatever the LMS: who uploaded each, and which attempt counts."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from ..times import parse_clock
from .archive import ArchiveFile
from .sheet import UNREADABLE


@dataclass(frozen=True)
class Upload:
    """One file of a download, and what its name says about it."""

    file: ArchiveFile
    uploader: str  # the LMS's id for the student or group
    path: tuple[str, ...]  # within their submission
    is_lasting: bool = True  # whether `uploader` is the student's id in other assignments too
    name: str = ""  # the uploader's
    clock: str = ""  # when it was uploaded; see `clock_in`
    number: int = 0  # grows with time, as Canvas's attachment id does
    is_late: bool | None = None
    feedback_path: str = ""  # where the LMS takes feedback on it, in a zip
    feedback_name: str = ""  # the name under which it shows that feedback, if it is another


@dataclass(frozen=True)
class Clues:
    """What the course knows that helps to read an ambiguous file name."""

    lesson: str
    known_ids: Collection[str]  # as `text.fold` gives them


def files_matching(
    pattern: re.Pattern[str], files: list[ArchiveFile]
) -> list[tuple[ArchiveFile, re.Match[str]]]:
    """Return each file whose top-level name fits a pattern, with the match."""
    found = []
    for file in files:
        if match := pattern.fullmatch(file.parts[0]):
            found.append((file, match))
    return found


def path_within(file: ArchiveFile, rest_of_name: str | None) -> tuple[str, ...]:
    """Return a file's path in its submission.

    Files come flat, with the uploader as a prefix, or in a folder that is named for the uploader.
    """
    if rest_of_name:
        return (rest_of_name, *file.parts[1:])
    return file.parts[1:]


def clock_in(text: str, day_first: bool | None = None) -> str:
    """Return the date and time in a text as a clock, or UNREADABLE.

    A *clock* is a date and time with no zone, in ISO form: "2026-03-01T23:59:00".
    """
    clock = parse_clock(text, day_first)
    return clock.isoformat() if clock else UNREADABLE


def is_notebook_or_zip(name: str) -> bool:
    """Whether a file's name contains .ipynb or .zip, as "lab.ipynb.txt" also does."""
    return re.search(r"\.(ipynb|zip)", name, re.IGNORECASE) is not None


def latest_uploads(uploads: list[Upload]) -> dict[str, list[Upload]]:
    """Return the files of each uploader's latest attempt, preferring those with a notebook."""
    attempts: dict[str, dict[str, list[Upload]]] = defaultdict(lambda: defaultdict(list))
    for upload in uploads:
        if upload.path:
            attempts[upload.uploader][upload.clock].append(upload)
    latest = {}
    for uploader, by_clock in attempts.items():
        with_notebook = [
            clock
            for clock, files in by_clock.items()
            if any(is_notebook_or_zip(upload.path[-1]) for upload in files)
        ]
        latest[uploader] = by_clock[max(with_notebook or by_clock)]
    return latest
