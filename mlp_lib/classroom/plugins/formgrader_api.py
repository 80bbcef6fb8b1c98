"""What Formgrader's lists show: the final grades, in place of nbgrader's own sums.

Formgrader makes its NbGraderAPI itself, so these take the place of that class's methods.
"""

import statistics
from collections import defaultdict
from datetime import datetime
from typing import Any

from nbgrader.apps.api import NbGraderAPI

from ..course import Course
from ..grades.final import FinalGrade, Grades
from ..grades.publishing import by_work, publish
from ..lms.times import parse_zone
from ..record.books import open_books
from ..record.ledger import Ledger

Row = dict[str, Any]
STOCK = dict(vars(NbGraderAPI))
PARTS = [f"{m}{kind}_score" for kind in ("code", "written", "task") for m in ("", "max_")]


def _lesson(api: NbGraderAPI, lesson: str, only: str = "") -> tuple[list[FinalGrade], str]:
    """Everyone's grade, or one student's, and the zone for times."""
    with open_books(Course(api.coursedir), say=None) as books:
        if lesson not in books.lessons:
            return [], "UTC"
        ledger = Ledger(books, lesson)
        if only:
            grades = [Grades(ledger).of(s) for s in ledger.owners.students if s == only]
        else:
            grades = publish(ledger)
        return grades, ledger.policy.zone or api.timezone or "UTC"


def _shown(api: NbGraderAPI, moment: datetime | None, zone: str) -> str | None:
    return moment.astimezone(parse_zone(zone)).strftime(api.timestamp_format) if moment else None


def _totals(grade: FinalGrade) -> Row:
    return {
        "score": grade.so_far if grade.has_points else 0.0,
        "needs_manual_grade": grade.state not in ("graded", "absent", "not autograded"),
        "state": grade.state,
        "has_points": grade.has_points,
        "note": " ".join(
            filter(None, [grade.note, f"({grade.lateness})" * bool(grade.lateness.days)])
        ),
    }


def _row(api: NbGraderAPI, grade: FinalGrade, zone: str, entry: Row | None) -> Row:
    time = grade.lateness.handed_in
    return {
        **(entry if entry and grade.scores.cells else {"id": None} | dict.fromkeys(PARTS, 0.0)),
        **_totals(grade),
        "name": grade.lesson,
        "student": grade.student,
        "first_name": grade.who.first_name or None,
        "last_name": grade.who.last_name or None,
        "max_score": grade.max_score,
        "timestamp": time.replace(tzinfo=None).isoformat() if time else None,
        "display_timestamp": _shown(api, time, zone),
        "submitted": grade.state != "absent",
        "autograded": grade.state not in ("absent", "not autograded"),
    }


def get_submissions(api: NbGraderAPI, assignment_id: str) -> list[Row]:
    grades, zone = _lesson(api, assignment_id)
    with api.gradebook as gradebook:
        entries = {row["student"]: row for row in gradebook.submission_dicts(assignment_id)}
    return [_row(api, g, zone, entries.get(g.work)) for g in grades if g.state != "absent"]


def get_submission(api: NbGraderAPI, assignment_id: str, student_id: str, **_: Any) -> Row:
    grades, zone = _lesson(api, assignment_id, student_id)
    if not grades:  # as for a group's work, which is no student's own
        return _nothing(assignment_id, student_id)
    with api.gradebook as gradebook:
        entries = (
            gradebook.find_student(grades[0].work).submissions if grades[0].scores.cells else []
        )
        entry = next((entry.to_dict() for entry in entries if entry.name == assignment_id), None)
    return _row(api, grades[0], zone, entry)


def _nothing(lesson: str, student: str) -> Row:
    blank = dict.fromkeys(["id", "timestamp", "display_timestamp", "first_name", "last_name"])
    zero = dict.fromkeys([*PARTS, "score", "max_score"], 0.0)
    never = dict.fromkeys(["submitted", "autograded", "needs_manual_grade"], False)
    return {**blank, **zero, **never, "name": lesson, "student": student}


def get_autograded_students(api: NbGraderAPI, assignment_id: str) -> set[str]:
    grades = _lesson(api, assignment_id)[0]
    return {grade.student for grade in grades if grade.work and grade.state != "not autograded"}


def get_notebook_submissions(api: NbGraderAPI, assignment_id: str, notebook_id: str) -> list[Row]:
    """One for each work, so that a group's is marked once."""
    grades = by_work(_lesson(api, assignment_id)[0])
    rows = STOCK["get_notebook_submissions"](api, assignment_id, notebook_id)
    return [_with_totals(row, grades.get(row["student"])) for row in rows]


def get_student_notebook_submissions(
    api: NbGraderAPI, student_id: str, assignment_id: str
) -> list[Row]:
    grade = next(iter(_lesson(api, assignment_id, student_id)[0]), None)
    work = grade.work if grade and grade.work else student_id
    rows = STOCK["get_student_notebook_submissions"](api, work, assignment_id)
    return [_with_totals(row, grade) for row in rows]


def _with_totals(row: Row, grade: FinalGrade | None) -> Row:
    return row | _totals(grade) | {"needs_manual_grade": grade.state != "graded"} if grade else row


def _term(api: NbGraderAPI, only: str = "") -> dict[str, float]:
    """Each student's final points so far. Stand-ins are left out."""
    with open_books(Course(api.coursedir), say=None) as books:
        lessons = books.lessons
    totals: dict[str, float] = defaultdict(float)
    for grade in (grade for lesson in lessons for grade in _lesson(api, lesson, only)[0]):
        totals[grade.student] += grade.score or 0.0
    return totals


def get_students(api: NbGraderAPI) -> list[Row]:
    totals = _term(api)
    rows = [row for row in STOCK["get_students"](api) if row["id"] in totals or not totals]
    return [row | {"score": totals.get(row["id"], 0.0)} for row in rows]


def get_student(api: NbGraderAPI, student_id: str, submitted: set[str] | None = None) -> Row | None:
    row = STOCK["get_student"](api, student_id, submitted)
    return row and row | {"score": _term(api, student_id).get(student_id, 0.0)}


def get_assignment(
    api: NbGraderAPI, assignment_id: str, released: set[str] | None = None
) -> Row | None:
    row = STOCK["get_assignment"](api, assignment_id, released)
    if row is None:
        return None
    with open_books(Course(api.coursedir), say=None) as books:
        zone = books.policy(assignment_id).zone or api.timezone or "UTC"
        entries = Ledger(books, assignment_id).entries if assignment_id in books.lessons else {}
    scores = [entry.raw({}) - (entry.penalty or 0) for entry in entries.values() if entry.is_final]
    row |= {"average_score": statistics.fmean(scores or [0]), "duedate_timezone": zone}
    if row["duedate"]:
        due = datetime.fromisoformat(f"{row['duedate']}Z").astimezone(parse_zone(zone))
        row["display_duedate"] = _shown(api, due, zone)
        row["duedate_notimezone"] = due.replace(tzinfo=None).isoformat()
    return row


def autograde(
    api: NbGraderAPI, assignment_id: str, student_id: str, *args: Any, **kwargs: Any
) -> Row:
    works = [grade.work for grade in _lesson(api, assignment_id, student_id)[0] if grade.work]
    return STOCK["autograde"](api, assignment_id, (works or [student_id])[0], *args, **kwargs)


def install() -> None:
    for method in (
        *(get_submissions, get_submission, get_autograded_students, get_notebook_submissions),
        *(get_student_notebook_submissions, get_students, get_student, get_assignment, autograde),
    ):
        setattr(NbGraderAPI, method.__name__, method)
