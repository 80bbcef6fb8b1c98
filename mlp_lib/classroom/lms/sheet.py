"""A grade sheet, whatever the LMS: who is in each row, and which columns take grades."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from ..text import fold, parse_number
from .table import CsvTable, Row, check_size, readings_of, text_at

MAX_ROWS_ABOVE_HEADER = 20
EXCUSED = ("ex", "excused", "exempt")
NOT_ASSIGNED = "n/a"
ROUNDED_ID = r"\d[.,]\d+[eE]\+\d+"  # a long id that a spreadsheet has turned into 1.23E+11
UNREADABLE = "unreadable"  # in place of a clock
NEVER = "never"  # in place of a due date

# Empty if the sheet does not say, or says it in words that are not known.
AttemptState = Literal["", "submitted", "draft", "reopened", "none"]


@dataclass(frozen=True)
class LmsStatus:
    """What the LMS says about one student's work on one lesson."""

    participant: str = ""  # their number in this one assignment, as in Moodle
    group: str = ""
    text: str = ""  # the status, in the LMS's own words
    state: AttemptState = ""
    modified: str = ""  # this and the next three are clocks (times with no zone), or UNREADABLE
    graded: str = ""
    extension: str = ""
    due: str = ""  # or NEVER
    is_locked: bool = False
    is_late: bool = False
    # These come only from a web API, whose times are in UTC and not clocks.
    is_from_web: bool = False
    version: str = ""  # of the submission. It changes whenever its files or its time do.
    is_grade_outdated: bool = False  # the grade was given to an earlier attempt
    # If a teacher may have left feedback that cannot be read: a text that changes with each save.
    hidden_feedback: str = ""
    seconds_late: float | None = None  # if a teacher has set that in the LMS
    # Without `seconds_late`: the time that the LMS's own late policy goes by, or NEVER.
    late_policy_time: str = ""
    has_joined_later: bool = False  # they joined their group after it had handed in
    left_group: str = ""  # the group that they handed in with, if they are no longer in it
    own_copy: str = ""  # the version of their copy, if the LMS copies group work to each member
    own_copy_group: int = 0  # the id of the group for which that copy was handed in
    # The rest is filled in when a sheet is recorded, partly from the sheets before it.
    grade: str = ""  # the text of the lesson's cell
    grade_since: str = ""  # when the cell was first seen to have that text
    last_grade: str = ""  # the last text that it had, since reopening an attempt blanks it
    was_cleared: bool = False  # someone has deleted the grade in the LMS
    is_first_grade: bool = False  # before it, the cell had none and no export had filled it
    maximum: float | None = None
    lost_extension: str = ""  # an extension or override that only an earlier sheet showed
    sheets: list[str] = field(default_factory=list)  # those that have shown the row, in order

    @property
    def known_grade(self) -> str:
        """The grade in the LMS, even if reopening the attempt has hidden it from a worksheet."""
        if self.participant and not self.grade:
            return self.last_grade
        return self.grade


@dataclass(frozen=True)
class RosterRow:
    """One student's row in a sheet, or in a file of groups."""

    cells: Row
    ids: list[str]  # those that hold in every assignment, best first
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    participant: str = ""  # a number that belongs to one assignment only, as in Moodle
    group: str = ""
    status: LmsStatus = field(default_factory=LmsStatus)

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def keys(self) -> list[str]:
        """All the LMS's ids for this student. The first is unique within the sheet."""
        if self.participant:
            return [participant_key(self.participant), *self.ids]
        return self.ids

    @property
    def key(self) -> str:
        """The id that identifies this row within its sheet."""
        return self.keys[0]

    def cell(self, column: "Column") -> str:
        """Return the text of this row's cell in a column."""
        return text_at(self.cells, column.index)


@dataclass(frozen=True)
class Column:
    """A column that holds grades."""

    index: int
    header: str
    title: str
    maximum: str  # as written; empty if the sheet states none
    takes_points: bool = True


@dataclass(frozen=True)
class Sheet:
    """An LMS's grade sheet: a row for each student, and the columns that hold grades."""

    lms: str
    grid: "Grid"
    rows: list[RosterRow]
    columns: list[Column]
    kept_columns: set[int]  # the columns that an upload needs, or cannot change
    test_students: set[str] = field(default_factory=set)  # ids
    notes: list[str] = field(default_factory=list)  # for the instructor
    graded_column: int | None = None  # the one that says when each grade last changed


def participant_key(number: str) -> str:
    """Return the key for a number that identifies someone in one assignment only."""
    return f"participant {number}"


def is_participant_key(key: str) -> bool:
    """Whether a key was made by `participant_key`."""
    return key.startswith(participant_key(""))


def wording_of(status: str) -> str:
    """Return the part of a status that tells its state: "Draft" of "Draft - 2 days late"."""
    return status.partition(" - ")[0].strip()


def split_name(name: str) -> tuple[str, str]:
    """Return the first and last name, from `Last, First` or `First Last`."""
    if "," in name:
        last, _, first = name.partition(",")
    else:
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()


def is_grade(cell: str) -> bool:
    """Whether a cell has a number or a letter, as against a blank or "Needs Grading"."""
    return re.search(r"\d|^[A-F][+-]?$", cell) is not None


def points_in(cell: str) -> float | None:
    """Return a cell's number, or None if it is not clearly one."""
    try:
        return parse_number(cell)
    except ValueError:
        return None


def is_same_grade(one: str, other: str) -> bool:
    """Whether two cells are equal to two decimals, or have the same words."""
    first, second = points_in(one), points_in(other)
    if first is None or second is None:
        return fold(one) == fold(other)
    return abs(first - second) < 0.00501


class Grid:
    """A table, read with one of its rows as the header. Methods take titles in lower case."""

    def __init__(self, table: CsvTable, header: Row, rows: list[Row]):
        self.table = table
        self.rows = rows
        self.headers = [cell.text for cell in header]
        self._header = header
        self._columns: dict[str, int] = {}
        for index, text in enumerate(self.headers):
            self._columns.setdefault(fold(text.replace("_", " ")), index)

    def with_rows(self, rows: list[Row]) -> "Grid":
        """Return a grid with the same header and other rows."""
        return Grid(self.table, self._header, rows)

    def find(self, *titles: str) -> int | None:
        """Return the column with the first of these titles that the grid has."""
        return next((self._columns[title] for title in titles if title in self._columns), None)

    def find_all(self, *titles: str) -> set[int]:
        """Return the first column with each of these titles."""
        return {self._columns[title] for title in titles if title in self._columns}

    def get(self, row: Row, *titles: str) -> str:
        """Return a row's text under the first of these titles that the grid has, or ""."""
        return text_at(row, self.find(*titles))

    def cells(self, column: int | None) -> list[str]:
        """Return the texts of a column, from top to bottom."""
        return [text_at(row, column) for row in self.rows]

    def ids(self, row: Row, *titles: str) -> list[str]:
        """Return a row's ids under these titles, undoing what a spreadsheet does to them.

        "'123" and "123.0" become "123". An id that was rounded, such as "1.23E+11", is left out.
        """
        cells = (re.sub(r"^[#']+|(?<=\d)[.,]0+$", "", self.get(row, title)) for title in titles)
        return [c for c in cells if re.search(r"\w", c) and not re.fullmatch(ROUNDED_ID, c)]

    def columns_where(self, fits: Callable[[list[str]], object], among: range) -> list[int]:
        """Return the columns whose list of cells passes a test."""
        return [column for column in among if fits(self.cells(column))]

    def headers_matching(self, pattern: str) -> list[tuple[int, re.Match[str]]]:
        """Return the index and the match of each header that fits a pattern."""
        matches = (re.fullmatch(pattern, header[:500], re.IGNORECASE) for header in self.headers)
        return [(index, match) for index, match in enumerate(matches) if match]

    def roster_rows(self, *id_titles: str) -> list[RosterRow]:
        """Read the rows that have an id, in a sheet with the usual titles for names."""
        rows = []
        for row in self.rows:
            if ids := self.ids(row, *id_titles):
                first_name, last_name = self.get(row, "first name"), self.get(row, "last name")
                rows.append(RosterRow(row, ids, first_name, last_name, self.get(row, "email")))
        return rows


def stated_maximum(cells: list[str]) -> str:
    """Return the first cell with a digit in it, or with a spreadsheet's error such as #REF."""
    return next((cell for cell in cells if re.search(r"\d|^#", cell)), "")


def grids_of(path: Path, encoding: str | None) -> Iterator[Grid]:
    """Yield each way to read a file: under each separator, and with each top row as header."""
    for table in readings_of(path, encoding):
        top = list(islice(table.rows(), MAX_ROWS_ABOVE_HEADER))
        width = max(map(len, top), default=0)
        if width < 2:
            continue
        rows = list(table.rows())
        check_size(width * len(rows), path)
        for index, header in enumerate(top):
            if sum(bool(cell.text) for cell in header) > 1:
                yield Grid(table, header, rows[index + 1 :])
