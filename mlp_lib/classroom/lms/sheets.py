"""Recognise each system's grade sheet: who is in each row, and which columns take grades."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

from ...errors import CourseError
from .table import Row, Table, readings_of
from .text import fold, parse_time

MAX_ROWS_ABOVE_HEADER = 20
PARTICIPANT = re.compile(r"[^\d@]+?\s*(\d+)")


@dataclass(frozen=True)
class Person:
    row: Row
    ids: list[str]  # the lasting ones, best first
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    participant: str = ""  # Moodle's number, which belongs to one assignment only
    time: datetime | None = None

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def keys(self) -> list[str]:
        return [participant_key(self.participant)] * bool(self.participant) + self.ids


@dataclass(frozen=True)
class Column:
    index: int
    header: str
    title: str
    maximum: str  # as written; empty if the sheet states none
    takes_points: bool = True


@dataclass(frozen=True)
class Sheet:
    system: str
    table: Table
    people: list[Person]
    columns: list[Column]


def participant_key(number: str) -> str:
    return f"participant {number}"


def is_participant_key(key: str) -> bool:
    return key.startswith(participant_key(""))


def split_name(name: str) -> tuple[str, str]:
    """First and last, from `Last, First` or `First Last`."""
    if "," in name:
        last, _, first = name.partition(",")
    else:
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()


class Grid:
    """A table, supposing that one of its rows is the header."""

    def __init__(self, table: Table, header: Row, rows: list[Row]):
        self.table, self.rows = table, rows
        self.headers = [cell.text for cell in header]
        self._columns = {fold(text): i for i, text in reversed(list(enumerate(self.headers)))}

    def find(self, *titles: str) -> int | None:
        return next((self._columns[title] for title in titles if title in self._columns), None)

    def at(self, row: Row, column: int | None) -> str:
        return "" if column is None else self.table.cell(row, column).text

    def get(self, row: Row, *titles: str) -> str:
        return self.at(row, self.find(*titles))

    def ids(self, row: Row, *titles: str) -> list[str]:
        return list(filter(None, (self.get(row, title).lstrip("#'") for title in titles)))

    def column(
        self, title: str, fits: Callable[[list[str]], object], after: int = -1
    ) -> int | None:
        """The column with this title, or else the first one after `after` whose cells fit."""
        if (titled := self.find(title)) is not None:
            return titled
        columns = range(after + 1, len(self.headers))
        return next((i for i in columns if fits([self.at(row, i) for row in self.rows])), None)

    def first_number(self, rows: list[Row], column: int | None) -> str:
        """The first of these cells with a digit in it, or a spreadsheet's error; or nothing."""
        cells = (self.at(row, column) for row in rows)
        return next((cell for cell in cells if re.search(r"\d|^#", cell)), "")

    def matching(self, pattern: str) -> list[tuple[int, re.Match[str]]]:
        matches = (re.fullmatch(pattern, header, re.IGNORECASE) for header in self.headers)
        return [(index, match) for index, match in enumerate(matches) if match]

    def people(self, *id_titles: str) -> list[Person]:
        found = [
            Person(
                row,
                self.ids(row, *id_titles),
                self.get(row, "first name"),
                self.get(row, "last name"),
                self.get(row, "email"),
            )
            for row in self.rows
        ]
        return [person for person in found if person.ids]


def _canvas(grid: Grid) -> Sheet | None:
    if grid.find("id") is None or grid.find("student", "lastname") is None:
        return None
    # The maxima are in a row with no id. Its label, "Points Possible", is not relied on.
    above = [row for row in grid.rows if not grid.get(row, "id")]
    columns = [
        Column(i, match[0], match[1], grid.first_number(above, i))
        for i, match in grid.matching(r"(.*?) *\(\d+\)")
    ]
    people = []
    for row in (row for row in grid.rows if grid.get(row, "id")):
        name = (
            grid.get(row, "student") or f"{grid.get(row, 'lastname')},{grid.get(row, 'firstname')}"
        )
        people.append(
            Person(row, grid.ids(row, "id", "sis user id", "sis login id"), *split_name(name))
        )
    return Sheet("Canvas", grid.table, people, columns)


def _brightspace(grid: Grid) -> Sheet | None:
    if grid.find("end-of-line indicator") is None or grid.find("username", "orgdefinedid") is None:
        return None
    pattern = r"(.*) Points Grade(?: *<(?:.*?MaxPoints:([\d.,]+))?.*>)?"
    columns = [Column(i, match[0], match[1], match[2] or "") for i, match in grid.matching(pattern)]
    return Sheet("Brightspace", grid.table, grid.people("username", "orgdefinedid"), columns)


def _blackboard(grid: Grid) -> Sheet | None:
    if grid.find("username") is None:
        return None
    columns = [
        Column(i, m[0], m[1], m[2], fold(m[3]) in ("", "score"))
        for i, m in grid.matching(r"(.*?) *\[Total Pts: *([\d.,]+) *([^\]]*)\](?: *\|\w+)?")
    ]
    return Sheet("Blackboard", grid.table, grid.people("username", "student id"), columns)


def _moodle(grid: Grid) -> Sheet | None:
    """Its headers are translated, so where the English ones are missing, go by what cells hold."""
    if len(grid.headers) < 4 or not grid.rows:
        return None
    key = grid.find("identifier")
    if key is None:
        numbered = [PARTICIPANT.fullmatch(row[0].text) for row in grid.rows]
        if not all(numbered) or grid.find("username", "orgdefinedid") is not None:
            return None
    maximum = grid.column(
        "maximum grade",
        lambda cells: len(set(cells)) == 1 and re.fullmatch(r"[\d.,]+", cells[0]),
        after=2,
    )
    grade = grid.find("grade") or (maximum and maximum - 1)
    if not grade:
        return None
    time = grid.column(
        "last modified (submission)", lambda cells: any(map(parse_time, cells)), after=grade
    )
    email = grid.column(
        "email address",
        lambda cells: all(re.fullmatch(r"\S+@\S+", c) for c in cells if c) and any(cells),
    )
    people = []
    for row in grid.rows:
        if number := PARTICIPANT.fullmatch(grid.at(row, key or 0)):
            address, name = grid.at(row, email), grid.at(row, grid.find("full name") or 1)
            ids = grid.ids(row, "username", "id number") + [address] * bool(address)
            people.append(
                Person(
                    row, ids, *split_name(name), address, number[1], parse_time(grid.at(row, time))
                )
            )
    title, stated = grid.headers[grade], grid.first_number(grid.rows, maximum)
    column = Column(grade, title, title, stated, takes_points=grid.find("scale") is None)
    return Sheet("Moodle", grid.table, people, [column])


def read_sheet(path: Path) -> Sheet:
    for table in readings_of(path):
        top = list(islice(table.rows(), MAX_ROWS_ABOVE_HEADER))
        width = max(map(len, top), default=0)
        rows = list(table.rows()) if width > 1 else []
        for index, header in enumerate(rows[:MAX_ROWS_ABOVE_HEADER]):
            if sum(bool(cell.text) for cell in header) > 1 and not PARTICIPANT.fullmatch(
                header[0].text
            ):
                grid = Grid(table, header, rows[index + 1 :])
                for recognise in (_canvas, _brightspace, _moodle, _blackboard):
                    if sheet := recognise(grid):
                        return sheet
    raise CourseError(
        f"{path} is not a grade sheet that I know. Its header needs Student and ID (Canvas), "
        "Identifier and Grade (Moodle), Username (Blackboard), or Username or OrgDefinedId and "
        "End-of-Line Indicator (Brightspace)."
    )
