"""Read Moodle's grading worksheet, in any language.

Where its headers are not English, its columns are told by their fixed order: identifier, name,
other ids, status, three dates if anyone has an override, group, grade, maximum, whether the grade
can change, the submission's time, the grade's time, and comments.
"""

import re
from dataclasses import dataclass
from datetime import timedelta

from ..text import counted, fold
from ..times import has_time, is_day_first
from .download import clock_in
from .sheet import (
    NEVER,
    AttemptState,
    Column,
    Grid,
    LmsStatus,
    RosterRow,
    Sheet,
    split_name,
    stated_maximum,
    wording_of,
)
from .table import Row, text_at

PARTICIPANT = re.compile(r"[^\d@]{1,60}(\d+)")
# How each status begins in English, German, French, Spanish, Portuguese, Dutch, Swedish, Italian.
STATES: dict[AttemptState, str] = {
    "submitted": (
        "submitted for|zur bewertung|remis pour|enviado para|opdracht ing|inlämnad för"
        "|consegnato per"
    ),
    "draft": "draft|entwurf|brouillon|borrador|rascunho|kladwerk|utkast|bozza",
    "reopened": "reopened|erneut geöffnet|rouvert|re-?abierto|reaberto|heropend|återöppnad|riapert",
    "none": (
        "no submission|keine abgabe|pas de travail|non remis|no entregado|nenhum envio|geen in"
        "|nessuna consegna"
    ),
}
LATE = r"\b(late|zu spät|en retard|te laat|in ritardo)\b"
UNITS = {
    "day|tag|jour|dag|giorn": timedelta(days=1),
    "hour|stunde|heure|uur|uren|or[ae]": timedelta(hours=1),
    "min": timedelta(minutes=1),
    "se[ck]": timedelta(seconds=1),
}
NO = {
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
}
YES = {"yes", "ja", "oui", "sí", "sì", "sim", "tak", "ano", "kyllä", "да", "是", "はい", "true"}
GROUP_TITLES = "group", "gruppe", "groupe", "grupo", "groep", "grupp", "gruppo"
# What an exported worksheet has after the time of a grade.
ZONE_SUFFIX = re.compile(r"(?<=\d\d:\d\d) ([A-Z][a-z]+/\S+|[+-]\d{4})$")


@dataclass(frozen=True)
class _Layout:
    """Which column holds what."""

    identifier: int
    name: int | None
    email: int | None
    status: list[int]  # every column that could be the status
    due: int | None
    group: int | None
    grade: int
    maximum: int | None
    can_change: int | None
    modified: int | None
    graded: int | None
    comments: set[int]


def state_in(status: str) -> AttemptState:
    """Return the state that a status text describes, or "" if its wording is not known."""
    folded = fold(status)
    for state, beginnings in STATES.items():
        if re.match(beginnings, folded):
            return state
    return ""


def lateness_in(status: str) -> tuple[timedelta, timedelta] | None:
    """Return the least and the most by which a status says that work is late, or None.

    Moodle leaves out the smaller units, so "1 day 2 hours late" means from 26 to 27 hours.
    """
    remark = next((part for part in fold(status).split(" - ") if re.search(LATE, part)), "")
    amounts = []
    for words, unit in UNITS.items():
        if found := re.search(rf"\b(\d{{1,3}}) (?:{words})", remark):
            amounts.append((int(found[1]), unit))
    if not amounts or len(amounts) != len(re.findall(r"\d+", remark)):
        return None
    least = sum((count * unit for count, unit in amounts), timedelta())
    return least, least + amounts[-1][1]


def read_worksheet(grid: Grid, lms: str) -> Sheet | None:
    """Read the grid as a grading worksheet, or return None if it is not one."""
    if grid.find("identifier") is None:
        grid = grid.with_rows([row for row in grid.rows if PARTICIPANT.fullmatch(row[0].text)])
    layout = _layout_by_titles(grid) or _layout_by_order(grid)
    if layout is None:
        return None
    with_times = *layout.status, layout.due, layout.modified, layout.graded
    day_first = is_day_first(cell for column in with_times for cell in grid.cells(column))
    rows = []
    for row in grid.rows:
        if participant := PARTICIPANT.fullmatch(text_at(row, layout.identifier)):
            rows.append(_read_row(grid, layout, row, participant[1], day_first))
    title = grid.headers[layout.grade]
    maximum = stated_maximum(grid.cells(layout.maximum))
    column = Column(layout.grade, title, title, maximum, takes_points=grid.find("scale") is None)
    kept = set(range(len(grid.headers))) - layout.comments
    notes = _notes(grid, layout, rows)
    return Sheet(lms, grid, rows, [column], kept, notes=notes, graded_column=layout.graded)


def _layout_by_titles(grid: Grid) -> _Layout | None:
    """Find the columns by their English headers. Return None if those are missing."""
    identifier, grade = grid.find("identifier"), grid.find("grade", "mark")
    if identifier is None or grade is None:
        return None
    graded = grid.find("last modified (grade)", "last modified (mark)")
    comments = grid.find_all("feedback comments")
    if graded is not None and graded > max(identifier, grade):  # other kinds of feedback follow
        comments |= set(range(graded + 1, len(grid.headers)))
    due = grid.find("due date")
    return _Layout(
        identifier=identifier,
        name=grid.find("full name"),
        email=grid.find("email address"),
        status=list(grid.find_all("status")),
        due=due if any(grid.cells(due)) else None,
        group=grid.find("group"),
        grade=grade,
        maximum=grid.find("maximum grade", "maximum mark"),
        can_change=grid.find("grade can be changed", "mark can be changed"),
        modified=grid.find("last modified (submission)"),
        graded=graded,
        comments=comments,
    )


def _layout_by_order(grid: Grid) -> _Layout | None:
    """Find the columns by their order and contents, or return None if it is no worksheet."""
    width = len(grid.headers)
    if width < 4 or not grid.rows or PARTICIPANT.fullmatch(grid.headers[0]):
        return None
    if grid.find("username", "orgdefinedid") == 0:
        return None
    times = grid.columns_where(_are_times_or_dashes, range(3, width))
    maxima = grid.columns_where(_are_one_number, range(2, times[-1] if times else width))
    if not maxima:
        return None
    maximum = maxima[-1]
    times_after_maximum = [column for column in times if column > maximum]
    modified, graded = _first(times_after_maximum), _first(times_after_maximum[1:])
    before_grade = range(1, maximum - 1)
    email = _first(grid.columns_where(_are_addresses, before_grade))
    status = _first(grid.columns_where(lambda cells: any(map(state_in, cells)), before_grade))
    if status is None:
        status = grid.find("status")
    dates = [
        c for c in grid.columns_where(_are_dates, before_grade) if status is None or c > status
    ]
    due = _due_among(grid, dates, status)
    # A blind worksheet goes straight from the identifier to the status.
    is_blind = 1 in (status, email) or len(before_grade) < 2 or {2, 3} <= set(dates)
    name = 1 if not is_blind and (email or _are_names(grid.cells(1))) else None
    group = grid.find(*GROUP_TITLES)
    first_unknown = (email or name or 0) + 1
    unknown = [c for c in range(first_unknown, maximum - 1) if c not in (*dates, group)]
    return _Layout(
        identifier=0,
        name=name,
        email=email,
        status=_possible_statuses(grid, unknown, due) if status is None else [status],
        due=due,
        group=group,
        grade=maximum - 1,
        maximum=maximum,
        can_change=modified - 1 if modified and modified - 1 > maximum else None,
        modified=modified,
        graded=graded,
        comments=set(range(graded + 1, width)) if graded else set(),
    )


def _possible_statuses(grid: Grid, unknown: list[int], due: int | None) -> list[int]:
    """Return the columns that could be the status, in a language whose words are not known."""
    if due is not None and due - 2 in unknown:
        return [due - 2]
    possible = []
    for column in unknown:
        wordings = set(map(wording_of, grid.cells(column)))
        are_words = all(re.search(r"[^\W\d_]", w) and not re.search(r"\d", w) for w in wordings)
        if are_words and len(wordings) <= len(STATES):
            possible.append(column)
    with_dash = [c for c in possible if any(" - " in cell for cell in grid.cells(c))]
    return with_dash or possible


def _first(columns: list[int]) -> int | None:
    return columns[0] if columns else None


def _is_dash(cell: str) -> bool:
    return cell.lstrip("'") == "-"


def _are_times_or_dashes(cells: list[str]) -> bool:
    return all(_is_dash(cell) or has_time(cell) for cell in cells)


def _are_one_number(cells: list[str]) -> bool:
    return len(set(cells)) == 1 and re.fullmatch(r"[\d.,]+", cells[0]) is not None


def _are_addresses(cells: list[str]) -> bool:
    return any(cells) and all(re.fullmatch(r"[^\s@]+@\S+", cell) for cell in cells if cell)


def _are_dates(cells: list[str]) -> bool:
    """Whether every cell is a date or blank.

    A status that mentions an extension has a dash before its date, and does not count.
    """
    return all(has_time(cell) and " - " not in cell for cell in cells if cell)


def _are_names(cells: list[str]) -> bool:
    """Whether the cells could be names: none is blank, and most are different."""
    return all(cells) and 2 * len(set(cells)) > len(cells)


def _due_among(grid: Grid, dates: list[int], status: int | None) -> int | None:
    """Return the column of the due date, or None if there is none.

    It is the middle one of three dates, between when submissions open and the cut-off.
    """
    for column in reversed(dates):
        is_middle = column - 1 in dates and column + 1 in dates and any(grid.cells(column))
        if is_middle and (status is None or column == status + 2):
            return column
    return None


def _status_text(row: Row, columns: list[int]) -> str:
    """Return a row's status. If several columns could hold it, their texts are joined."""
    texts = [text_at(row, column) for column in columns]
    remarks = [remark for text in texts for remark in text.split(" - ")[1:]]
    return " - ".join([" / ".join(map(wording_of, texts)), *remarks])


def _read_row(
    grid: Grid, layout: _Layout, row: Row, number: str, day_first: bool | None
) -> RosterRow:
    """Read the row of the participant with this number."""

    def clock(text: str) -> str:
        if not text or _is_dash(text):
            return ""
        return clock_in(ZONE_SUFFIX.sub("", text), day_first)

    text = _status_text(row, layout.status)
    modified = text_at(row, layout.modified)
    state = state_in(text)
    if not state and _is_dash(modified):
        state = "none"
    due = ""
    if layout.due is not None:
        due = clock(text_at(row, layout.due)) or NEVER
    status = LmsStatus(
        participant=number,
        text=text,
        state=state,
        modified=clock(modified),
        graded=clock(text_at(row, layout.graded)),
        extension=clock(next(filter(has_time, text.split(" - ")), "")),
        due=due,
        is_locked=fold(text_at(row, layout.can_change)) in NO,
        is_late=re.search(LATE, fold(text)) is not None,
    )
    email = text_at(row, layout.email)
    ids = grid.ids(row, "username", "id number")
    if email:
        ids.append(email)
    first_name, last_name = split_name(text_at(row, layout.name))
    group = text_at(row, layout.group)
    return RosterRow(row, ids, first_name, last_name, email, number, group, status)


def _notes(grid: Grid, layout: _Layout, rows: list[RosterRow]) -> list[str]:
    """Return notes for the instructor on what could not be read from the worksheet."""
    notes = []
    without_status = sum(not row.status.state and not row.status.text for row in rows)
    if without_status:
        notes.append(
            f"The worksheet has no status for {counted(without_status, 'row')}, so drafts and "
            "reopened attempts could not be told from work that was handed in. Its dates were used."
        )
    if set(map(fold, grid.cells(layout.can_change))) - {"", *YES, *NO}:
        notes.append("Whether a grade is locked could not be told from the worksheet's words.")
    return notes
