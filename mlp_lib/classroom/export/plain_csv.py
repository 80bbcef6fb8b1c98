"""Grades as a plain CSV: nbgrader's own columns, and then ours."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from ...files import write_atomically
from ..grades.final import FinalGrade
from ..lms.text import two_decimals
from ..outputs import refuse_to_overwrite

HEADER = """
    assignment duedate timestamp student_id last_name first_name email
    raw_score late_submission_penalty score max_score status lateness note
"""


def is_plain_export(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb"\W*assignment\W+duedate", file.read(40)) is not None


def write_csv(grades: Iterable[FinalGrade], out: Path) -> None:
    refuse_to_overwrite(out, is_plain_export, "export. To fill in an LMS's sheet, use --into")
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(HEADER.split())
    for grade in grades:
        writer.writerow(_as_text("" if cell is None else str(cell)) for cell in _row(grade))
    write_atomically(out, text.getvalue().encode(errors="replace"))


def _row(grade: FinalGrade) -> list[object]:
    who, lateness, score = grade.who, grade.lateness, grade.score
    points = [""] * 3 if score is None else map(two_decimals, (grade.earned, grade.penalty, score))
    return [
        *(grade.lesson, lateness.deadline, lateness.as_given),
        *(grade.student, who.last_name, who.first_name, who.email),
        *(*points, two_decimals(grade.max_score)),
        *(grade.state, lateness if grade.work else "", grade.note),
    ]


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, quoted or not."""
    return f"'{cell}" if re.match(r"\s*[=+\-@＝＋－＠]|[\t\r]", cell) else cell
