"""Grades as a plain CSV: nbgrader's own columns, and then ours. Its times are in UTC."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from ...plumbing.files import write_atomically
from ..database.snapshot import Snapshot
from ..grades.final import FinalGrade
from ..grades.listing import note_on
from ..outputs import opens_with, refuse_to_overwrite
from ..publishing import LessonGrades
from ..text import two_decimals
from ..times import show_clock

HEADER = [
    "assignment",
    "duedate",
    "timestamp",
    "student_id",
    "last_name",
    "first_name",
    "email",
    "raw_score",
    "late_submission_penalty",
    "score",
    "max_score",
    "status",
    "lateness",
    "note",
]
is_plain_export = opens_with(rb"^\W*assignment\W+duedate")


def write_plain_csv(lessons: Iterable[LessonGrades], out: Path) -> None:
    """Write a row for each student in each lesson. Only an earlier export is overwritten."""
    refuse_to_overwrite(out, is_plain_export, "export. To fill in an LMS's sheet, use --into")
    rows = [_row(lesson.snapshot, grade) for lesson in lessons for grade in lesson.grades]
    write_atomically(out, as_csv([HEADER, *rows]).encode(errors="replace"))


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """Return quoted CSV in which no cell can be taken for a formula. None is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerows([_as_text("" if cell is None else str(cell)) for cell in row] for row in rows)
    return text.getvalue()


def _row(snapshot: Snapshot, grade: FinalGrade) -> list[object]:
    person, lateness, note = grade.person, grade.lateness, note_on(snapshot, grade)
    points = ["", "", ""]
    if grade.score is not None:
        points = list(
            map(two_decimals, (grade.earned, grade.penalty_as_shown, grade.after_penalty))
        )
    if lateness.clock:
        note = f"{note} Handed in {show_clock(lateness.clock)}, in an unknown zone.".strip()
    return [
        grade.lesson,
        lateness.deadline,
        lateness.handed_in,
        grade.student,
        person.last_name,
        person.first_name,
        person.email,
        *points,
        two_decimals(grade.max_score),
        grade.state,
        lateness if grade.submission else "",
        note,
    ]


def _as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula, even in quotes."""
    return f"'{cell}" if re.match(r"\s*[=+\-@＝＋－＠]|[\t\r]", cell) else cell
