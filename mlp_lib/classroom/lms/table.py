"""Read a CSV file so that some cells can be changed, and every other byte stays as it was."""

import codecs
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...plumbing.errors import CourseError
from ..text import check_encoding, decode

MAX_SHEET_MB = 20
MAX_CELLS = 2_000_000
SEPARATORS = ",;\t"


@dataclass(frozen=True, slots=True)
class Field:
    """A cell's text, and where the cell starts and ends in the file's text."""

    text: str
    start: int
    end: int


Row = list[Field]


@dataclass(frozen=True)
class CsvTable:
    """A CSV file's text, with what is needed to write it back in the same form."""

    bom: bytes
    text: str
    encoding: str
    separator: str
    notes: Sequence[str] = ()

    def rows(self, blank_too: bool = False) -> Iterator[Row]:
        """Yield each row's cells. Blank rows are skipped, unless `blank_too` is set."""
        mark = re.escape(self.separator)
        field = re.compile(rf'(?: *"((?:[^"]++|"")*+)" *|([^{mark}\r\n]*))({mark}|\r\n|\r|\n|\Z)')
        row: Row = []
        for match in field.finditer(self.text):
            text = match[2] if match[1] is None else match[1].replace('""', '"')
            row.append(Field(text.strip(), match.start(), match.start(3)))
            if match[3] != self.separator:
                if blank_too or any(cell.text for cell in row):
                    yield row
                row = []

    def decimal_mark(self, rows: list[Row]) -> str:
        """Return "." or ",", whichever the numbers in these rows use most.

        If there are none, a file that is separated by semicolons is taken to use commas.
        """
        numbers = (re.fullmatch(r"\d+([.,])\d\d?", cell.text) for row in rows for cell in row)
        marks = Counter(match[1] for match in numbers if match)
        if marks:
            return marks.most_common(1)[0][0]
        return "," if self.separator == ";" else "."

    def rewritten(
        self, changes: Mapping[int, Mapping[int, str]], dropped: Collection[int]
    ) -> bytes:
        """Return the file with some cells changed, and without the `dropped` columns.

        `changes` holds the new texts by where their row starts, and then by column.
        """
        pieces, position = [], 0
        for row in self.rows(blank_too=True):
            texts = [self.text[cell.start : cell.end] for cell in row]
            for column, new in changes.get(row[0].start, {}).items():
                while len(texts) <= column:
                    texts.append("")
                is_quoted = texts[column].startswith('"') or self.separator in new
                texts[column] = f'"{new}"' if is_quoted else new
            kept = (text for index, text in enumerate(texts) if index not in dropped)
            pieces += [self.text[position : row[0].start], self.separator.join(kept)]
            position = row[-1].end
        return self.bom + "".join([*pieces, self.text[position:]]).encode(self.encoding)


def check_size(cells: int, path: Path) -> None:
    """Refuse a sheet that has too many cells to read quickly."""
    if cells > MAX_CELLS:
        raise CourseError(f"{path} has over {MAX_CELLS:,} cells, which is too many for a sheet.")


def text_at(row: Row, column: int | None) -> str:
    """Return a cell's text, which is empty if the row is too short or there is no such column."""
    return row[column].text if column is not None and column < len(row) else ""


def readings_of(path: Path, encoding: str | None) -> list[CsvTable]:
    """Return the file as a table for each possible separator.

    Only its header shows which is right.
    """
    check_encoding(encoding)
    if path.stat().st_size > MAX_SHEET_MB * 2**20:
        raise CourseError(f"{path} is over {MAX_SHEET_MB} MB, which is too large for a sheet.")
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise CourseError(f"{path} is a spreadsheet's own format, or a zip. Save it as CSV.")
    text, found = decode(data, encoding)
    line_ends = max(text.count("\n"), text.count("\r"))
    check_size(max(map(text.count, SEPARATORS)) + line_ends, path)
    body = text.encode(found, errors="replace")
    bom = data[: len(data) - len(body)]
    if encoding and data and not bom and codecs.lookup(found) != codecs.lookup(encoding):
        raise CourseError(f"{path} is not in {encoding}. Name another --encoding, or none.")
    if not data.endswith(body):
        raise CourseError(f"{path} mixes text encodings. Export it again, or save it as UTF-8.")
    notes = []
    if not encoding and not found.startswith("utf"):
        notes.append(
            f"{path} is not Unicode, so {found} was assumed. If names look wrong, run this again "
            "with --encoding, such as --encoding windows-1250."
        )
    return [CsvTable(bom, text, found, mark, notes) for mark in SEPARATORS]
