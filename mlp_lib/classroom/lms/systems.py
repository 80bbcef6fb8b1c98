"""Tell which system a download, a sheet or a file of groups is from."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ...plumbing.errors import CourseError
from . import blackboard, brightspace, canvas, moodle, plain
from .archive import Entry
from .download import Context, Placed, is_work
from .sheet import Person, Sheet, grids_of
from .text import fold

SYSTEMS = {
    "moodle": moodle.place,
    "blackboard": blackboard.place,
    "brightspace": brightspace.place,
    "canvas": canvas.place,
    "plain": plain.place,
}
UPLOADS = {"moodle": moodle.UPLOAD, "brightspace": brightspace.UPLOAD, "canvas": canvas.UPLOAD}
NAMES = blackboard.NAME, moodle.NAME, brightspace.NAME, canvas.NAME


def place(entries: list[Entry], context: Context, system: str | None) -> tuple[str, list[Placed]]:
    """The system that the download came from, and the files that it accounts for."""
    entries = _unwrap(entries, context)
    if system:
        return system, SYSTEMS[system](entries, context)
    # Stray files say nothing of the system, so it has to account for most of the notebooks.
    telling = {entry.parts[0] for entry in entries if is_work(entry.parts[-1])}
    telling = telling or {entry.parts[0] for entry in entries}
    for name, recognise in SYSTEMS.items():
        placed = recognise(entries, context)
        if 2 * len(telling & {file.entry.parts[0] for file in placed}) >= max(len(telling), 1):
            return name, placed
    return "plain", placed


def _unwrap(entries: list[Entry], context: Context) -> list[Entry]:
    """Drop the folders around the whole class, but not the folder of a class of one."""
    shared = list(os.path.commonprefix([entry.parts[:-1] for entry in entries]))
    below = {entry.parts[len(shared)] for entry in entries if is_work(entry.parts[-1])}
    named = [i for i, name in enumerate(shared) if _is_sender(name, context)]
    lessons_own = {context.lesson, f"{context.lesson}.ipynb"}
    from_lms = any(pattern.search(name) for name in below for pattern in NAMES)
    if named:
        depth = named[0]
    elif from_lms or (len(below) > 1 and not below & lessons_own):
        depth = len(shared)
    else:  # one student, whose folder is the innermost that is not the lesson's
        depth = max(len(shared) - 1 - (shared[-1:] == [context.lesson]), 0)
    return [replace(entry, parts=entry.parts[depth:]) for entry in entries]


def _is_sender(folder: str, context: Context) -> bool:
    from_lms = moodle.NAME.fullmatch(folder) or brightspace.NAME.fullmatch(folder)
    return bool(from_lms) or fold(folder) in context.known_ids


def read_sheet(path: Path, encoding: str | None = None) -> Sheet:
    for grid in grids_of(path, encoding):
        for system in (canvas, brightspace, moodle, blackboard):
            if sheet := system.read_sheet(grid):
                people = _told_apart(sheet.people, path)
                return replace(sheet, people=people, notes=[*grid.table.notes, *sheet.notes])
    raise CourseError(
        f"{path} is not a grade sheet that I know. Its header needs Student and ID (Canvas), "
        "Identifier and Grade (Moodle), Username (Blackboard), or Username or OrgDefinedId and "
        "End-of-Line Indicator (Brightspace)."
    )


def _told_apart(people: list[Person], path: Path) -> list[Person]:
    """A row can come twice. Two of Moodle's can share an address, which then is neither's id."""
    if not people:
        raise CourseError(f"{path} has no row with a student's id.")
    firsts: dict[str, Person] = {}
    for person in people:
        first = firsts.setdefault(person.keys[0], person)
        if (first.keys, first.name) != (person.keys, person.name):
            raise CourseError(
                f"In {path}, {first.name} and {person.name} both have the id {person.keys[0]}. "
                "Export the sheet again."
            )
    uses = Counter(
        key for person in firsts.values() if person.participant for key in set(person.ids)
    )
    return [replace(p, ids=[key for key in p.ids if uses[key] < 2]) for p in people]


def read_groups(path: Path, encoding: str | None = None) -> tuple[list[Person], list[str]]:
    """The members, and what there is to say about the file."""
    for grid in grids_of(path, encoding):
        if members := canvas.read_groups(grid) or blackboard.read_groups(grid):
            return members, list(grid.table.notes)
    raise CourseError(
        f"{path} is not a file of groups that I know. It needs rows under canvas_user_id and "
        "group_name (Canvas), or Group Code and User Name (Blackboard)."
    )
