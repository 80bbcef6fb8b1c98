"""What any system's grade sheet comes to: who is in each row, and which columns take grades."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ..record.facts import Standing
from .table import Row, Table, readings_of, text_at
from .text import fold, parse_number

MAX_ROWS_ABOVE_HEADER = 20
EXCUSED = ("ex", "excused", "exempt")
NOT_ASSIGNED = "n/a"
ROUNDED = r"\d[.,]\d+[eE]\+\d+"


@dataclass(frozen=True)
class Person:
    row: Row
    ids: list[str]  # the lasting ones, best first
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    participant: str = ""  # Moodle's number, which belongs to one assignment only
    group: str = ""
    standing: Standing = field(default_factory=Standing)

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
    grid: "Grid"
    people: list[Person]
    columns: list[Column]
    kept: set[int]  # the columns that an upload needs, or cannot change
    not_students: set[str] = field(default_factory=set)  # ids
    notes: list[str] = field(default_factory=list)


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


def is_grade(cell: str) -> bool:
    """A number or a letter, as against a blank or such words as Needs Grading."""
    return re.search(r"\d|^[A-F][+-]?$", cell) is not None


def points_in(cell: str) -> float | None:
    try:
        return parse_number(cell)
    except ValueError:
        return None


def is_same_grade(one: str, other: str) -> bool:
    first, second = points_in(one), points_in(other)
    if first is None or second is None:
        return fold(one) == fold(other)
    return abs(first - second) < 0.00501


class Grid:
    """A table, supposing that one of its rows is the header."""

    def __init__(self, table: Table, header: Row, rows: list[Row]):
        self.table, self._header, self.rows = table, header, rows
        self.headers = [cell.text for cell in header]
        self._columns = {_title(text): i for i, text in reversed(list(enumerate(self.headers)))}

    def only(self, rows: list[Row]) -> "Grid":
        return Grid(self.table, self._header, rows)

    def find(self, *titles: str) -> int | None:
        return next((self._columns[title] for title in titles if title in self._columns), None)

    def find_all(self, *titles: str) -> set[int]:
        return {self._columns[title] for title in titles if title in self._columns}

    def get(self, row: Row, *titles: str) -> str:
        return text_at(row, self.find(*titles))

    def cells(self, column: int | None) -> list[str]:
        return [text_at(row, column) for row in self.rows]

    def ids(self, row: Row, *titles: str) -> list[str]:
        """Without what a spreadsheet adds, and without those that it has rounded."""
        cells = (re.sub(r"^[#']+|(?<=\d)[.,]0+$", "", self.get(row, title)) for title in titles)
        return [c for c in cells if re.search(r"\w", c) and not re.fullmatch(ROUNDED, c)]

    def fitting(self, fits: Callable[[list[str]], object], among: range) -> list[int]:
        return [column for column in among if fits(self.cells(column))]

    def matching(self, pattern: str) -> list[tuple[int, re.Match[str]]]:
        matches = (re.fullmatch(pattern, header[:500], re.IGNORECASE) for header in self.headers)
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


def _title(header: str) -> str:
    return fold(header.replace("_", " "))


def first_number(cells: list[str]) -> str:
    """The first of these with a digit in it, or a spreadsheet's error; or nothing."""
    return next((cell for cell in cells if re.search(r"\d|^#", cell)), "")


def grids_of(path: Path, encoding: str | None) -> Iterator[Grid]:
    """Each way to read the file: under each separator, and with each row as its header."""
    for table in readings_of(path, encoding):
        top = list(islice(table.rows(), MAX_ROWS_ABOVE_HEADER))
        rows = list(table.rows()) if max(map(len, top), default=0) > 1 else []
        for index, header in enumerate(rows[:MAX_ROWS_ABOVE_HEADER]):
            if sum(bool(cell.text) for cell in header) > 1:
                yield Grid(table, header, rows[index + 1 :])
