"""Tell which LMS a download, a sheet or a file of groups is from."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ...plumbing.errors import CourseError
from ..text import fold
from .archive import ArchiveFile
from .base import Lms
from .blackboard import Blackboard
from .brightspace import Brightspace
from .canvas import Canvas, CanvasWeb
from .download import Clues, Upload, is_notebook_or_zip
from .moodle import Moodle, MoodleWeb
from .plain import PlainFolders
from .sheet import RosterRow, Sheet, grids_of

# The orders in which the systems are tried: those with the strictest patterns come first.
BY_FILE_NAMES = Moodle(), Blackboard(), Brightspace(), Canvas(), PlainFolders()
BY_HEADERS = Canvas(), Brightspace(), Moodle(), Blackboard()
_BY_NAME = {lms.name: lms for lms in (*BY_FILE_NAMES, CanvasWeb(), MoodleWeb())}


def lms_named(name: str) -> Lms:
    """Return the LMS with this stored name, or a plain `Lms` if there is no such system."""
    return _BY_NAME.get(name) or Lms()


def read_download(
    files: list[ArchiveFile], clues: Clues, name: str | None
) -> tuple[Lms, list[Upload]]:
    """Return the LMS that a download came from, and the uploads in it.

    The LMS is detected from the files' names, unless `name` gives it.
    """
    files = _without_outer_folders(files, clues)
    if name:
        return lms_named(name), lms_named(name).uploads_in(files, clues)
    # Stray files say nothing, so the LMS has to account for most of the notebooks.
    top_names = {file.parts[0] for file in files if is_notebook_or_zip(file.parts[-1])}
    top_names = top_names or {file.parts[0] for file in files}
    for lms in BY_FILE_NAMES:
        uploads = lms.uploads_in(files, clues)
        accounted_for = top_names & {upload.file.parts[0] for upload in uploads}
        if 2 * len(accounted_for) >= max(len(top_names), 1):
            break
    return lms, uploads


def _without_outer_folders(files: list[ArchiveFile], clues: Clues) -> list[ArchiveFile]:
    """Drop the folders around the whole class, but not the folder of a class of one."""
    shared = list(os.path.commonprefix([file.parts[:-1] for file in files]))
    below = {file.parts[len(shared)] for file in files if is_notebook_or_zip(file.parts[-1])}
    uploader_depths = [depth for depth, name in enumerate(shared) if _is_uploader(name, clues)]
    lesson_names = {clues.lesson, f"{clues.lesson}.ipynb"}
    is_from_lms = any(lms.is_upload_name(name) for name in below for lms in BY_FILE_NAMES)
    if uploader_depths:
        depth = uploader_depths[0]
    elif is_from_lms or (len(below) > 1 and not below & lesson_names):
        depth = len(shared)
    elif shared[-1:] == [clues.lesson]:  # one student, whose folder is around the lesson's
        depth = max(len(shared) - 2, 0)
    else:
        depth = max(len(shared) - 1, 0)
    if not depth:
        return files
    return [replace(file, parts=file.parts[depth:]) for file in files]


def _is_uploader(folder: str, clues: Clues) -> bool:
    """Whether a folder is named for one student or group."""
    is_from_lms = any(lms.is_uploader_folder(folder) for lms in BY_FILE_NAMES)
    return is_from_lms or fold(folder) in clues.known_ids


def read_sheet(path: Path, encoding: str | None = None) -> Sheet:
    """Read any LMS's grade sheet."""
    for grid in grids_of(path, encoding):
        for lms in BY_HEADERS:
            if sheet := lms.read_sheet(grid):
                rows = _with_unique_ids(sheet.rows, path)
                return replace(sheet, rows=rows, notes=[*grid.table.notes, *sheet.notes])
    raise CourseError(
        f"{path} is not a grade sheet that I know. Its header needs Student and ID (Canvas), "
        "Identifier and Grade (Moodle), Username (Blackboard), or Username or OrgDefinedId and "
        "End-of-Line Indicator (Brightspace)."
    )


def _with_unique_ids(rows: list[RosterRow], path: Path) -> list[RosterRow]:
    """Return the rows without any id that several participants share, such as an address.

    Raise if there is no row, or if different students have the same key. A repeated row is fine.
    """
    if not rows:
        raise CourseError(f"{path} has no row with a student's id.")
    by_key: dict[str, RosterRow] = {}
    for row in rows:
        first = by_key.setdefault(row.key, row)
        if (first.keys, first.name) != (row.keys, row.name):
            raise CourseError(
                f"In {path}, {first.name} and {row.name} both have the id {row.key}. "
                "Export the sheet again."
            )
    uses = Counter(key for row in by_key.values() if row.participant for key in set(row.ids))
    return [replace(row, ids=[key for key in row.ids if uses[key] < 2]) for row in rows]


def read_groups(path: Path, encoding: str | None = None) -> tuple[list[RosterRow], list[str]]:
    """Read any LMS's file of groups. Return the members, and any notes on the file."""
    for grid in grids_of(path, encoding):
        for lms in BY_HEADERS:
            if members := lms.read_groups(grid):
                return members, list(grid.table.notes)
    raise CourseError(
        f"{path} is not a file of groups that I know. It needs rows under canvas_user_id and "
        "group_name (Canvas), or Group Code and User Name (Blackboard)."
    )
