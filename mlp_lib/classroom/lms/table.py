"""A CSV file that remembers where each cell stood, so that some can change and no other byte."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import CourseError
from .text import decode

MAX_SHEET_MB = 20
SEPARATORS = ",;\t"


@dataclass(frozen=True, slots=True)
class Field:
    text: str
    start: int
    end: int
    padding: str = ""  # separators to write first, for a cell past the end of a short row


Row = list[Field]


@dataclass(frozen=True)
class Table:
    bom: bytes
    text: str
    encoding: str
    separator: str

    def rows(self) -> Iterator[Row]:
        mark = re.escape(self.separator)
        field = re.compile(rf'(?: *"((?:[^"]++|"")*+)" *|([^{mark}\r\n]*))({mark}|\r\n|\r|\n|\Z)')
        row: Row = []
        for match in field.finditer(self.text):
            text = match[2] if match[1] is None else match[1].replace('""', '"')
            row.append(Field(text.strip(), match.start(), match.start(3)))
            if match[3] != self.separator:
                if any(cell.text for cell in row):
                    yield row
                row = []

    def cell(self, row: Row, column: int) -> Field:
        if column < len(row):
            return row[column]
        return Field("", row[-1].end, row[-1].end, self.separator * (column - len(row) + 1))

    def decimal_mark(self, rows: list[Row]) -> str:
        """As the sheet's own numbers have it. With none to go by, semicolons mean commas."""
        numbers = (re.fullmatch(r"\d+([.,])\d\d?", cell.text) for row in rows for cell in row)
        marks = Counter(match[1] for match in numbers if match)
        return marks.most_common(1)[0][0] if marks else ("," if self.separator == ";" else ".")

    def with_cells(self, changes: Mapping[Field, str]) -> bytes:
        pieces, position = [], 0
        for cell in sorted(changes, key=lambda cell: cell.start):
            quoted = (
                self.text.startswith('"', cell.start, cell.end) or self.separator in changes[cell]
            )
            pieces += [self.text[position : cell.start], cell.padding]
            pieces.append(f'"{changes[cell]}"' if quoted else changes[cell])
            position = cell.end
        return self.bom + "".join([*pieces, self.text[position:]]).encode(self.encoding)


def readings_of(path: Path) -> list[Table]:
    """The file under each separator. Only its header can tell which is right."""
    if path.stat().st_size > MAX_SHEET_MB * 2**20:
        raise CourseError(
            f"{path} is over {MAX_SHEET_MB} MB, which is too large for a grade sheet."
        )
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise CourseError(f"{path} is a spreadsheet's own format, or a zip. Save it as CSV.")
    text, encoding = decode(data)
    body = text.encode(encoding, errors="replace")
    if not data.endswith(body):
        raise CourseError(f"{path} mixes text encodings. Export it again, or save it as UTF-8.")
    return [Table(data[: len(data) - len(body)], text, encoding, mark) for mark in SEPARATORS]
