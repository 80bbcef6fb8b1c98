"""Grades out: into the LMS's own sheet, or as a plain CSV."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.plugins import ExportPlugin

from ..errors import CourseError
from ..files import write_atomically
from .course import Course
from .final_grades import FinalGrade, final_grades
from .lms.sheets import Column, Sheet, read_sheet
from .lms.text import fold, parse_number
from .rows import students_of_rows

# nbgrader's own columns, and then ours.
HEADER = """
    assignment duedate timestamp student_id last_name first_name email
    raw_score late_submission_penalty score max_score status lateness note
"""
EXCUSED = ("ex", "excused", "exempt")


@dataclass
class Filled:
    system: str
    column: str
    written: int = 0
    left: dict[str, str] = field(default_factory=dict)  # why, by who
    unpenalised: dict[str, str] = field(default_factory=dict)


def fill_sheet(course: Course, lesson: str, into: Path, title: str | None, out: Path) -> Filled:
    if out.exists() and out.samefile(into):
        raise CourseError("--out must be a new file, so that the LMS's own sheet is kept.")
    grades = {grade.student: grade for grade in final_grades(course, lesson)}
    sheet = read_sheet(into)
    column = _choose_column(sheet, lesson, title)
    maximum, mark = _maximum(column), sheet.table.decimal_mark(list(sheet.table.rows()))
    filled, changes = Filled(sheet.system, column.header), {}
    present = {student for student, grade in grades.items() if grade.state != "absent"}
    rows = students_of_rows(course, lesson, sheet.people, present)
    for person, students in zip(sheet.people, rows, strict=True):
        who = f"{person.keys[0]} {person.name}".strip()
        cell = sheet.table.cell(person.row, column.index)
        grade = grades[min(students)] if len(students) == 1 else None
        if fold(cell.text) in EXCUSED:
            filled.left[who] = "excused"
        elif grade is None:
            absent = "absent. No submission has this id."
            filled.left[who] = "The id fits more than one student." if students else absent
        elif grade.score is None:
            filled.left[who] = f"{grade.state}. {grade.note}"
        else:
            scale = maximum / grade.max_score if maximum and grade.max_score else 1
            changes[cell] = _number(grade.score * scale).replace(".", mark)
            if grade.lateness and grade.lateness.days is None:
                filled.unpenalised[who] = str(grade.lateness)
    for student in sorted(present.difference(*rows)):
        filled.left[f"{student} {grades[student].name}".strip()] = (
            "handed in, but no row has this id"
        )
    if not any(rows):
        raise CourseError(
            f"No id in {into} belongs to anyone who handed in {lesson}. Is it this assignment's "
            f"sheet? For Brightspace, import again with `--roster {into}`."
        )
    write_atomically(out, sheet.table.with_cells(changes))
    filled.written = len(changes)
    return filled


def _choose_column(sheet: Sheet, lesson: str, title: str | None) -> Column:
    def words(text: str) -> str:
        return " ".join(re.findall(r"[^\W_]+", fold(text)))

    if title:
        fitting = [c for c in sheet.columns if fold(title) in (fold(c.title), fold(c.header))]
    else:
        fitting = [c for c in sheet.columns if words(lesson) in words(c.title)]
        fitting = fitting or (sheet.columns if len(sheet.columns) == 1 else [])
    if len(fitting) != 1:
        options = "".join(f"\n  {column.header}" for column in sheet.columns)
        raise CourseError(
            f"Name one grade column with --column. The sheet has:{options or ' none.'}"
        )
    if not fitting[0].takes_points:
        raise CourseError(
            f"The column {fitting[0].header} does not hold points. Change that in the LMS."
        )
    return fitting[0]


def _maximum(column: Column) -> float | None:
    try:
        maximum = parse_number(column.maximum)
    except ValueError:
        maximum = None
    if column.maximum and maximum is None:
        raise CourseError(
            f'The maximum of {column.header}, "{column.maximum}", is not clearly a number. '
            "Write it with at most two decimals and no thousands mark."
        )
    return maximum


def _number(value: float) -> str:
    """To two decimals, with a half rounded up as people do."""
    return f"{value + 1e-9:.2f}".rstrip("0").rstrip(".")


def write_csv(grades: Mapping[str, list[FinalGrade]], out: Path) -> None:
    """`grades` is by lesson."""
    if out.is_file() and out.read_bytes()[:12].replace(b'"', b"")[:10] not in (b"assignment", b""):
        raise CourseError(f"{out} is not an earlier export. To fill in an LMS's sheet, use --into.")
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(HEADER.split())
    for lesson, rows in grades.items():
        for g in rows:
            points = (
                ["", "", ""] if g.score is None else map(_number, (g.earned, g.penalty, g.score))
            )
            who = g.student, g.last_name, g.first_name, g.email
            row = [
                lesson,
                g.deadline,
                g.handed_in,
                *who,
                *points,
                _number(g.max_score),
                g.state,
                g.lateness,
                g.note,
            ]
            writer.writerow(_as_text("" if cell is None else str(cell)) for cell in row)
    write_atomically(out, text.getvalue().encode(errors="replace"))


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, quoted or not."""
    return f"'{cell}" if re.match(r"\s*[=+\-@＝＋－＠]|[\t\r]", cell) else cell


class CourseExport(ExportPlugin):
    """For `nbgrader export`."""

    def export(self, gradebook: Gradebook) -> None:
        course, out = Course(self.parent.coursedir), Path(self.to or "grades.csv")
        lessons = list(map(str, self.assignment)) or sorted(
            a.name for a in gradebook.assignments if a.notebooks
        )
        wanted = set(map(str, self.student))
        try:
            grades = {name: final_grades(course, name) for name in lessons}
            write_csv(
                {
                    name: [g for g in rows if not wanted or g.student in wanted]
                    for name, rows in grades.items()
                },
                out,
            )
        except (CourseError, OSError) as error:
            self.parent.fail("%s", error)
        self.log.info("Exported grades to %s", out)
