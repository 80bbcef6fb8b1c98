"""Moodle: `name_number_assignsubmission_file/`, and the assignment's grading worksheet.

The worksheet is translated. Where its headers are not English, its columns are told by their fixed
order: identifier, name, other ids, status, three dates if anyone has an override, group, grade,
maximum, whether the grade can change, the submission's time, the grade's time, and comments.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from ..record.facts import NEVER, Standing
from .archive import Entry
from .download import Context, Placed, clock_in, inside
from .sheet import Column, Grid, Person, Sheet, first_number, participant_key, split_name
from .table import Row, text_at
from .text import fold, squeeze
from .times import has_time, is_day_first

# The number is a participant's or a group's. Those in no group share a folder that has none.
NAME = re.compile(r"(.*?)(?:_(\d+))?_assignsubmission_[a-z]+(?:_(.*))?")
PARTICIPANT = re.compile(r"[^\d@]{1,60}(\d+)")
# How each status begins, in English, German, French, Spanish, Portuguese, Dutch and Swedish.
ATTEMPTS = {
    "submitted": "submitted for|zur bewertung|remis pour|enviado para|opdracht ing|inlämnad för",
    "draft": "draft|entwurf|brouillon|borrador|rascunho|kladwerk|utkast",
    "reopened": "reopened|erneut geöffnet|rouvert|re-?abierto|reaberto|heropend|återöppnad",
    "none": "no submission|keine abgabe|pas de travail|non remis|no entregado|nenhum envio|geen in",
}
LATE = r"\b(late|zu spät|en retard|te laat)\b"
NO = (
    "no",
    "nein",
    "non",
    "não",
    "nee",
    "nej",
    "nei",
    "nie",
    "ne",
    "ei",
    "нет",
    "否",
    "いいえ",
    "false",
)
YES = ("yes", "ja", "oui", "sí", "sì", "sim", "tak", "ano", "kyllä", "да", "是", "はい", "true")
GROUP = "group", "gruppe", "groupe", "grupo", "groep", "grupp", "gruppo"
NO_STATUS = (
    "The worksheet's status is empty or in unknown words for {}, so drafts and reopened attempts "
    "could not be told from work that was handed in. Its dates were used."
)
UPLOAD = (
    "Upload the grading worksheet first, and then this zip, with Upload multiple feedback files. "
    "In the other order, Moodle skips the grades."
)
NO_LOCKS = "Whether a grade is locked could not be told from the worksheet's words."


def place(entries: list[Entry], context: Context) -> list[Placed]:
    matches = [(entry, m) for entry in entries if (m := NAME.fullmatch(entry.parts[0]))]
    return [
        Placed(
            entry,
            participant_key(m[2] or m[1]),
            inside(entry, m[3]),
            lasting=False,
            name=m[1],
            reply_to=reply_path(m[1], m[2] or "", context.lesson),
        )
        for entry, m in matches
    ]


def reply_path(name: str, number: str, lesson: str) -> str:
    """Moodle reads the number after the first underscore. The default group has none."""
    who = re.sub(r"[_/\\]", " ", name).lstrip(".~") or "Participant"
    return f"{who}_{number}_assignsubmission_file/{lesson}.html" * number.isdigit()


@dataclass(frozen=True)
class _Layout:
    key: int
    name: int | None
    email: int | None
    status: int | None
    due: int | None
    group: int | None
    grade: int
    maximum: int | None
    can_change: int | None
    modified: int | None
    graded: int | None
    comments: set[int]


def read_sheet(grid: Grid) -> Sheet | None:
    if grid.find("identifier") is None:
        grid = grid.only([row for row in grid.rows if PARTICIPANT.fullmatch(row[0].text)])
    layout = _by_titles(grid) or _by_order(grid)
    if layout is None:
        return None
    times = layout.status, layout.due, layout.modified, layout.graded
    day_first = is_day_first(cell for column in times for cell in grid.cells(column))
    people = [
        _person(grid, layout, row, number[1], day_first)
        for row in grid.rows
        if (number := PARTICIPANT.fullmatch(text_at(row, layout.key)))
    ]
    title, maximum = grid.headers[layout.grade], first_number(grid.cells(layout.maximum))
    column = Column(layout.grade, title, title, maximum, takes_points=grid.find("scale") is None)
    kept = set(range(len(grid.headers))) - layout.comments
    return Sheet("moodle", grid, people, [column], kept, notes=_untold(grid, layout, people))


def _by_titles(grid: Grid) -> _Layout | None:
    key, grade = grid.find("identifier"), grid.find("grade", "mark")
    if key is None or grade is None:
        return None
    graded = grid.find("last modified (grade)", "last modified (mark)")
    comments = grid.find_all("feedback comments")
    if graded is not None and graded > max(key, grade):  # what follows is other kinds of feedback
        comments |= set(range(graded + 1, len(grid.headers)))
    due = grid.find("due date")
    return _Layout(
        key,
        grid.find("full name"),
        grid.find("email address"),
        grid.find("status"),
        due if any(grid.cells(due)) else None,
        grid.find("group"),
        grade,
        grid.find("maximum grade", "maximum mark"),
        grid.find("grade can be changed", "mark can be changed"),
        grid.find("last modified (submission)"),
        graded,
        comments,
    )


def _by_order(grid: Grid) -> _Layout | None:
    width = len(grid.headers)
    if width < 4 or not grid.rows or PARTICIPANT.fullmatch(grid.headers[0]):
        return None
    if grid.find("username", "orgdefinedid") == 0:
        return None
    times = grid.fitting(lambda cells: all(map(_is_time_or_dash, cells)), range(3, width))
    maxima = grid.fitting(_is_one_number, range(2, times[-1] if times else width))
    if not maxima:
        return None
    maximum = maxima[-1]
    modified, graded, *_ = *(column for column in times if column > maximum), None, None
    before = range(1, maximum - 1)
    email = _first(grid.fitting(_are_addresses, before))
    status = _first(grid.fitting(lambda cells: any(map(attempt_in, cells)), before))
    status = grid.find("status") if status is None else status
    dates = [c for c in grid.fitting(_are_dates, before) if status is None or c > status]
    due = _due_among(grid, dates, status)
    # A blind worksheet goes straight from the identifier to the status.
    is_named = 1 not in (status, email) and len(before) > 1 and not {2, 3} <= set(dates)
    return _Layout(
        0,
        1 if is_named and (email or _are_names(grid.cells(1))) else None,
        email,
        status,
        due,
        grid.find(*GROUP),
        maximum - 1,
        maximum,
        modified - 1 if modified and modified - 1 > maximum else None,
        modified,
        graded,
        set(range(graded + 1, width)) if graded else set(),
    )


def _first(columns: list[int]) -> int | None:
    return columns[0] if columns else None


def _is_time_or_dash(cell: str) -> bool:
    return cell.lstrip("'") == "-" or has_time(cell)


def _is_one_number(cells: list[str]) -> bool:
    return len(set(cells)) == 1 and re.fullmatch(r"[\d.,]+", cells[0]) is not None


def _are_addresses(cells: list[str]) -> bool:
    return any(cells) and all(re.fullmatch(r"[^\s@]+@\S+", cell) for cell in cells if cell)


def _are_dates(cells: list[str]) -> bool:
    """Or blanks. A status that tells of an extension has a dash before it."""
    return all(has_time(cell) and " - " not in cell for cell in cells if cell)


def _are_names(cells: list[str]) -> bool:
    return all(cells) and 2 * len(set(cells)) > len(cells)


def _due_among(grid: Grid, dates: list[int], status: int | None) -> int | None:
    """The middle of three: when submissions open, the due date, and the cut-off."""
    middles = [c for c in dates if {c - 1, c + 1} <= set(dates) and any(grid.cells(c))]
    return _first([c for c in middles if status is None or c == status + 2][-1:])


def attempt_in(status: str) -> Any:
    return next((name for name, start in ATTEMPTS.items() if re.match(start, fold(status))), "")


def _person(grid: Grid, layout: _Layout, row: Row, number: str, day_first: bool | None) -> Person:
    def clock(text: str) -> str:
        return "" if text.lstrip("'") in ("", "-") else clock_in(text, day_first)

    status, modified = text_at(row, layout.status), text_at(row, layout.modified)
    if layout.status is None:  # the one date that follows a dash, in any language
        status = next((c.text for c in row[: layout.grade] if " - " in c.text), "")
    has_no_time = layout.modified is not None and modified.lstrip("'") == "-"
    standing = Standing(
        participant=number,
        status=status,
        attempt=attempt_in(status) or ("none" if has_no_time else ""),
        modified=clock(modified),
        graded=clock(text_at(row, layout.graded)),
        extension=clock(next(filter(has_time, status.split(" - ")), "")),
        due="" if layout.due is None else clock(text_at(row, layout.due)) or NEVER,
        locked=fold(text_at(row, layout.can_change)) in NO,
        late=re.search(LATE, fold(status)) is not None,
    )
    address = text_at(row, layout.email)
    ids = grid.ids(row, "username", "id number") + [address] * bool(address)
    first, last = split_name(text_at(row, layout.name))
    return Person(row, ids, first, last, address, number, text_at(row, layout.group), standing)


def _untold(grid: Grid, layout: _Layout, people: list[Person]) -> list[str]:
    unknown = sum(not person.standing.attempt for person in people)
    notes = [NO_STATUS.format("1 row" if unknown == 1 else f"{unknown} rows")] * bool(unknown)
    answers = set(map(fold, grid.cells(layout.can_change))) - {"", *YES, *NO}
    return notes + [NO_LOCKS] * bool(answers)


def with_groups(sheet: Sheet, folders: Collection[str]) -> Sheet:
    """Where no header says so, the groups are in the column that names the download's folders."""
    if sheet.system != "moodle" or any(person.group for person in sheet.people):
        return sheet
    wanted = set(map(squeeze, folders)) - {squeeze(person.name) for person in sheet.people}
    found = Counter(
        column
        for column in range(2, sheet.columns[0].index)
        for _ in wanted & set(map(squeeze, sheet.grid.cells(column)))
    )
    for column, count in found.most_common(1):
        if 2 * count > len(folders):
            people = [replace(p, group=text_at(p.row, column)) for p in sheet.people]
            return replace(sheet, people=people)
    return sheet
