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
    clock: str = ""
    number: int = 0  # grows with time, as Canvas's attachment id does
    is_late: bool | None = None
    feedback_path: str = ""  # where the LMS takes feedback on it, in a zip
    feedback_name: str = ""  # the name under which it shows that feedback, if it is another


@dataclass(frozen=True)
class Clues:
    """What the course knows that helps to read an ambiguous file name."""

    lesson: str
    known_ids: Collection[str]  # folded


def path_within(file: ArchiveFile, rest_of_name: str | None) -> tuple[str, ...]:
    """Return a file's path in its submission.

    Files come flat, with the uploader as a prefix, or in a folder that is named for the uploader.
    """
    if rest_of_name:
        return (rest_of_name, *file.parts[1:])
    return file.parts[1:]


def clock_in(text: str, day_first: bool | None = None) -> str:
    """Return the date and time in a text as a clock, or UNREADABLE."""
    clock = parse_clock(text, day_first)
    return clock.isoformat() if clock else UNREADABLE


def is_notebook_or_zip(name: str) -> bool:
    return re.search(r"\.(ipynb|zip)", name, re.IGNORECASE) is not None


def latest_uploads(uploads: list[Upload]) -> dict[str, list[Upload]]:
    """Return each uploader's latest attempt. One with no notebook does not displace one with."""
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
