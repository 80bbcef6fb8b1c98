"""`mlp-course report`: a lesson's page, or the term's page with its table as a CSV beside it."""

from datetime import UTC, datetime
from pathlib import Path

from ...plumbing.errors import CourseError
from ...plumbing.files import write_atomically
from ..actions.term_settings import read_term
from ..database.open_course import OpenCourse
from ..grades.choices import explain_holds
from ..grades.listing import open_deadline_lines
from ..grades.term import LessonResult, StudentTerm, Term
from ..outputs import opens_with, refuse_to_overwrite
from ..pages.render import encoded
from ..pages.term import term_page, why_waiting
from ..publishing import publish
from ..text import two_decimals
from .plain_csv import as_csv

STUDENT_HEADERS = "student_id", "last_name", "first_name", "email"
TOTAL_HEADERS = (
    "points",
    "points_possible",
    "total_percent",
    "percent_so_far",
    "slip_days_spent",
    "slip_days_left",
    "not_final",
    "falling_behind",
    "dropped",
)


def write_lesson_report(course: OpenCourse, lesson: str, out: Path) -> list[str]:
    """Write a lesson's report, and return any warning about showing it."""
    from ..pages.report import report_page  # the term's report needs none of its imports

    if out.suffix.lower() == ".csv" and not out.exists():
        raise CourseError(
            "A lesson's report is a page. For a CSV, use `export`, or name no lesson."
        )
    refuse_to_overwrite(out, opens_with(rb"<title>Class report"), "report")
    graded = publish(course, lesson)
    write_atomically(out, encoded(report_page(course, graded.snapshot, graded.grades)))
    return open_deadline_lines(graded.snapshot, graded.grades, datetime.now(UTC))


def write_term_report(course: OpenCourse, out: Path) -> tuple[Path, Path]:
    """Write the term's page and its CSV, and return their paths. `out` can name either one."""
    if out.is_dir():
        raise CourseError(f"{out} is a folder. Name a file.")
    if out.suffix.lower() == ".csv":
        page, table = out.with_suffix(".html"), out
    else:
        page, table = out, Path(f"{out.with_suffix('')}.csv")
    refuse_to_overwrite(page, opens_with(rb"<title>Term report"), "report on the term")
    refuse_to_overwrite(
        table, opens_with(rb"^\W*student_id\W.*\Wtotal_percent"), "report on the term"
    )
    term = read_term(course)
    write_atomically(page, encoded(term_page(course, term)))
    lessons = [
        f"{lesson} (of {snapshot.lesson.max_score:g}, weight {term.weights[lesson]:g})"
        for lesson, snapshot in term.snapshots.items()
    ]
    header: list[object] = [*STUDENT_HEADERS, *lessons, *TOTAL_HEADERS]
    rows = [header, *(_row(student, term) for student in term.students)]
    write_atomically(table, as_csv(rows).encode("utf-8-sig", "replace"))  # as Excel needs for names
    return page, table


def _row(student: StudentTerm, term: Term) -> list[object]:
    person = student.person
    percent = "" if student.percent is None else two_decimals(student.percent)
    is_final = not student.waiting and not student.is_placeholder
    return [
        student.student,
        person.last_name,
        person.first_name,
        person.email,
        *(_cell(student.results.get(lesson)) for lesson in term.snapshots),
        two_decimals(student.points),
        two_decimals(student.out_of),
        percent if is_final else "",
        percent,
        student.slip_days,
        term.slip_days - student.slip_days,
        " || ".join(_why_not_final(result, term) for result in student.waiting),
        " ".join(student.worries),
        " ".join(student.dropped),
    ]


def _cell(result: LessonResult | None) -> str:
    if result is None:
        return ""
    return result.state if result.grade.score is None else two_decimals(result.grade.score)


def _why_not_final(result: LessonResult, term: Term) -> str:
    grade = result.grade
    holds = map(str, explain_holds(term.snapshots[grade.lesson], grade))
    parts = [f"{grade.lesson}: {result.state}.", why_waiting(term, result), " || ".join(holds)]
    return " ".join(part for part in parts if part)
