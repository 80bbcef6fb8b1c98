"""What Formgrader's lists show: the final grades, in place of nbgrader's own sums.

Formgrader makes its NbGraderAPI itself, so these take the place of that class's methods.
"""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from nbgrader.apps.api import NbGraderAPI

from ..course import Course
from ..database.gradebook import read_entries, read_lesson
from ..database.snapshot import read_timeline
from ..database.sync import sync_times
from ..grades.final import FinalGrade, by_submission, grade_of
from ..grades.listing import note_on
from ..opening import open_course
from ..publishing import publish
from ..times import parse_zone

Row = dict[str, Any]
STOCK = dict(vars(NbGraderAPI))  # nbgrader's own methods, from before they are replaced
SUBTOTALS = [
    "code_score",
    "max_code_score",
    "written_score",
    "max_written_score",
    "task_score",
    "max_task_score",
]


@dataclass(frozen=True)
class _ListedGrade:
    """A grade, and what a list shows beside it."""

    grade: FinalGrade
    note: str
    zone: str


def _listed_grades(api: NbGraderAPI, lesson: str, student: str = "") -> list[_ListedGrade]:
    """Return everyone's grade in a lesson, or one student's."""
    with open_course(Course(api.coursedir), say=None) as course:
        if lesson not in course.lessons():
            return []
        if student:
            sync_times(course, lesson)
            roster = read_timeline(course, lesson).roster
            if student not in roster.students:
                return []
            only = list(filter(None, [roster.submission_of.get(student)]))
            snapshot = publish(course, lesson, only).snapshot
            grades = [grade_of(snapshot, student)]
        else:
            current = publish(course, lesson)
            snapshot, grades = current.snapshot, current.grades
    zone = snapshot.timeline.policy.zone or api.timezone or "UTC"
    return [_ListedGrade(grade, note_on(snapshot, grade), zone) for grade in grades]


def _format_time(api: NbGraderAPI, moment: datetime | None, zone: str) -> str | None:
    return moment.astimezone(parse_zone(zone)).strftime(api.timestamp_format) if moment else None


def _totals(listed: _ListedGrade) -> Row:
    """Return the fields of a row that come from the final grade."""
    grade = listed.grade
    note = f"{listed.note} ({grade.lateness})".strip() if grade.lateness.days else listed.note
    return {
        "score": grade.after_penalty if grade.has_points else 0.0,
        "needs_manual_grade": grade.state not in ("graded", "absent", "not autograded"),
        "state": grade.state,
        "has_points": grade.has_points,
        "note": note,
    }


def _row(api: NbGraderAPI, listed: _ListedGrade, entry: Row | None) -> Row:
    """Return a student's row in a list. `entry` is nbgrader's own row for their submission."""
    grade, time = listed.grade, listed.grade.lateness.handed_in
    if not entry or not grade.scores.cells:
        entry = {"id": None} | dict.fromkeys(SUBTOTALS, 0.0)
    return {
        **entry,
        **_totals(listed),
        "name": grade.lesson,
        "student": grade.student,
        "first_name": grade.person.first_name or None,
        "last_name": grade.person.last_name or None,
        "max_score": grade.max_score,
        "timestamp": time.replace(tzinfo=None).isoformat() if time else None,
        "display_timestamp": _format_time(api, time, listed.zone),
        "submitted": grade.state != "absent",
        "autograded": grade.state not in ("absent", "not autograded"),
    }


def get_submissions(api: NbGraderAPI, assignment_id: str) -> list[Row]:
    """Return a row for each student who is not absent from a lesson."""
    present = [one for one in _listed_grades(api, assignment_id) if one.grade.state != "absent"]
    with api.gradebook as gradebook:
        entries = {row["student"]: row for row in gradebook.submission_dicts(assignment_id)}
    return [_row(api, one, entries.get(one.grade.submission)) for one in present]


def get_submission(api: NbGraderAPI, assignment_id: str, student_id: str, **_: Any) -> Row:
    """Return one student's row for a lesson."""
    found = _listed_grades(api, assignment_id, student_id)
    if not found:  # as for a group's folder, which is no student
        return _empty_row(assignment_id, student_id)
    listed, entry = found[0], None
    if listed.grade.scores.cells:
        with api.gradebook as gradebook:
            entry = gradebook.find_submission(assignment_id, listed.grade.submission).to_dict()
    return _row(api, listed, entry)


def _empty_row(lesson: str, student: str) -> Row:
    blank = dict.fromkeys(["id", "timestamp", "display_timestamp", "first_name", "last_name"])
    zero = dict.fromkeys([*SUBTOTALS, "score", "max_score"], 0.0)
    never = dict.fromkeys(["submitted", "autograded", "needs_manual_grade"], False)
    return {**blank, **zero, **never, "name": lesson, "student": student}


def get_autograded_students(api: NbGraderAPI, assignment_id: str) -> set[str]:
    """Return the students whose submissions need no more autograding."""
    grades = (listed.grade for listed in _listed_grades(api, assignment_id))
    return {
        grade.student for grade in grades if grade.submission and grade.state != "not autograded"
    }


def get_notebook_submissions(api: NbGraderAPI, assignment_id: str, notebook_id: str) -> list[Row]:
    """Return a row for each submission of a notebook, so that a group's is marked once."""
    by_student = {listed.grade.student: listed for listed in _listed_grades(api, assignment_id)}
    leading = by_submission([listed.grade for listed in by_student.values()])
    shown = {submission: by_student[grade.student] for submission, grade in leading.items()}
    rows = STOCK["get_notebook_submissions"](api, assignment_id, notebook_id)
    return [_with_totals(row, shown.get(row["student"])) for row in rows]


def get_student_notebook_submissions(
    api: NbGraderAPI, student_id: str, assignment_id: str
) -> list[Row]:
    """Return a row for each notebook in a student's submission, which may be a group's."""
    listed = next(iter(_listed_grades(api, assignment_id, student_id)), None)
    submission = listed.grade.submission if listed else ""
    rows = STOCK["get_student_notebook_submissions"](api, submission or student_id, assignment_id)
    return [_with_totals(row, listed) for row in rows]


def _with_totals(row: Row, listed: _ListedGrade | None) -> Row:
    """Return a notebook's row with the final grade in it, if it is the whole lesson."""
    if listed is None:
        return row
    if row["max_score"] != listed.grade.max_score:  # it is one of several notebooks
        return row
    return row | _totals(listed) | {"needs_manual_grade": listed.grade.state != "graded"}


def _term_totals(api: NbGraderAPI, student: str = "") -> dict[str, float]:
    """Return each student's final points so far, or one student's. Placeholders have none."""
    with open_course(Course(api.coursedir), say=None) as course:
        lessons = course.lessons()
    totals: dict[str, float] = defaultdict(float)
    for lesson in lessons:
        for listed in _listed_grades(api, lesson, student):
            totals[listed.grade.student] += listed.grade.score or 0.0
    return totals


def get_students(api: NbGraderAPI) -> list[Row]:
    """Return a row for each student, with their final points so far."""
    totals = _term_totals(api)
    rows = [row for row in STOCK["get_students"](api) if row["id"] in totals or not totals]
    return [row | {"score": totals.get(row["id"], 0.0)} for row in rows]


def get_student(api: NbGraderAPI, student_id: str, submitted: set[str] | None = None) -> Row | None:
    """Return one student's row, with their final points so far."""
    row = STOCK["get_student"](api, student_id, submitted)
    if not row:
        return row
    return row | {"score": _term_totals(api, student_id).get(student_id, 0.0)}


def get_assignment(
    api: NbGraderAPI, assignment_id: str, released: set[str] | None = None
) -> Row | None:
    """Return a lesson's row, with the mean of its final scores and its due date in its zone."""
    row = STOCK["get_assignment"](api, assignment_id, released)
    if row is None:
        return None
    entries = {}
    with open_course(Course(api.coursedir), say=None) as course:
        zone = course.late_policy(assignment_id).zone or api.timezone or "UTC"
        if assignment_id in course.lessons():
            entries = read_entries(course.gradebook, read_lesson(course.gradebook, assignment_id))
    scores = [entry.total for entry in entries.values() if entry.is_final]
    row |= {"average_score": statistics.fmean(scores or [0]), "duedate_timezone": zone}
    if row["duedate"]:
        due = datetime.fromisoformat(f"{row['duedate']}Z").astimezone(parse_zone(zone))
        row["display_duedate"] = _format_time(api, due, zone)
        row["duedate_notimezone"] = due.replace(tzinfo=None).isoformat()
    return row


def autograde(
    api: NbGraderAPI, assignment_id: str, student_id: str, *args: Any, **kwargs: Any
) -> Row:
    """Autograde a student's submission, which for a member of a group is the group's."""
    listed = _listed_grades(api, assignment_id, student_id)
    submission = listed[0].grade.submission if listed else ""
    return STOCK["autograde"](api, assignment_id, submission or student_id, *args, **kwargs)


METHODS = (
    get_submissions,
    get_submission,
    get_autograded_students,
    get_notebook_submissions,
    get_student_notebook_submissions,
    get_students,
    get_student,
    get_assignment,
    autograde,
)
