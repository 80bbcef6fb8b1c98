"""Grades as a plain CSV: nbgrader's own columns, and then ours."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from ...plumbing.files import write_atomically
from ..grades.final import FinalGrade
from ..lms.text import two_decimals
from ..outputs import opens_with, refuse_to_overwrite

HEADER = """
    assignment duedate timestamp student_id last_name first_name email
    raw_score late_submission_penalty score max_score status lateness note
"""
is_plain_export = opens_with(rb"^\W*assignment\W+duedate")


def write_csv(grades: Iterable[FinalGrade], out: Path) -> None:
    refuse_to_overwrite(out, is_plain_export, "export. To fill in an LMS's sheet, use --into")
    write_atomically(out, as_csv([HEADER.split(), *map(_row, grades)]).encode(errors="replace"))


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerows([_as_text("" if c is None else str(c)) for c in row] for row in rows)
    return text.getvalue()


def _row(grade: FinalGrade) -> list[object]:
    who, lateness, score = grade.who, grade.lateness, grade.score
    figures = grade.earned, grade.penalty_as_shown, grade.so_far
    points = [""] * 3 if score is None else map(two_decimals, figures)
    return [
        *(grade.lesson, lateness.deadline, lateness.as_given),
        *(grade.student, who.last_name, who.first_name, who.email),
        *(*points, two_decimals(grade.max_score)),
        *(grade.state, lateness if grade.work else "", grade.note),
    ]


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, quoted or not."""
    return f"'{cell}" if re.match(r"\s*[=+\-@＝＋－＠]|[\t\r]", cell) else cell
