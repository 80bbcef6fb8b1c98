"""What is entered in Formgrader goes on record at once."""

from datetime import UTC
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from nbgrader.server_extensions.formgrader import apihandlers, base
from tornado import web

from ...errors import CourseError
from ..course import Course
from ..grades.deadlines import parse_typed, set_policy
from ..grades.publishing import publish_work
from ..lms.times import parse_zone
from ..record.books import open_books
from ..record.ledger import Ledger

SCRIPT = Path(__file__).with_name("formgrader.js")
BUSY = "Another run is working in this course. Save again when it has finished."
_put_grade, _put_assignment = apihandlers.GradeHandler.put, apihandlers.AssignmentHandler.put
_render = base.BaseHandler.render


def put_grade(handler: apihandlers.GradeHandler, grade_id: str) -> None:
    _put_grade(handler, grade_id)
    if handler.get_status() == 200:
        entry = handler.gradebook.find_grade_by_id(grade_id).assignment
        lesson, work = entry.name, entry.student_id
        handler.gradebook.db.commit()  # so that it reads afresh what the record changes
        with open_books(Course(handler.coursedir), say=None) as books:
            if lesson in books.lessons:
                publish_work(Ledger(books, lesson), work)


@web.authenticated
@base.check_xsrf
@base.check_notebook_dir
def put_assignment(handler: apihandlers.AssignmentHandler, assignment_id: str) -> None:
    data = handler.get_json_body()
    due, zone = data.get("duedate_notimezone"), (data.get("duedate_timezone") or "UTC").strip()
    try:
        if due:
            _set_due(Course(handler.coursedir), assignment_id.strip(), due, zone)
    except CourseError as error:
        handler.set_status(400)
        handler.write({"refusal": str(error)})
    else:
        _put_assignment(handler, assignment_id)


def _set_due(course: Course, lesson: str, due: str, zone: str) -> None:
    """A zone's name serves as the lesson's, if it has none. An offset says too little for that."""
    try:
        found = parse_zone(zone)
    except ValueError:
        raise CourseError(
            f"{zone} is not a time zone. Write it like Europe/Oslo, or +0100."
        ) from None
    name = found.key if isinstance(found, ZoneInfo) else ""
    moment = parse_typed(due, name) if name else parse_typed(due, "UTC").replace(tzinfo=found)
    with open_books(course, say=None) as books:
        if not books.may_write:
            raise CourseError(BUSY)
        if lesson in books.lessons:
            is_news = name not in ("", "UTC") and not books.policy(lesson).zone
            changes = {"zone": name} if is_news else {}
            set_policy(books, lesson, moment.astimezone(UTC).isoformat(), **changes)


def render(handler: base.BaseHandler, name: str, **values: Any) -> str:
    page = _render(handler, name, **values)
    return page + f"<script>{SCRIPT.read_text()}</script>" * name.startswith("manage_")


def install() -> None:
    apihandlers.GradeHandler.put = put_grade
    apihandlers.AssignmentHandler.put = put_assignment
    base.BaseHandler.render = render
