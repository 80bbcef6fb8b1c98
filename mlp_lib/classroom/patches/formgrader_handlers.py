"""Replacements for Formgrader's request handlers.

What a marker enters goes on record at once, and replaces only what their page had shown.
"""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from jinja2.utils import htmlsafe_json_dumps
from nbgrader.api import Comment, Grade, SubmittedNotebook
from nbgrader.server_extensions.formgrader import apihandlers, base, handlers
from tornado import web
from tornado.ioloop import IOLoop

from ...plumbing.errors import CourseError, database_errors
from ..actions.deadlines import set_deadline
from ..actions.formgrader import BUSY, SOURCE, PageView, enter_comment, enter_mark, view_of
from ..course import Course
from ..opening import open_course
from ..pages.formgrader import notes_for_marker
from ..publishing import publish
from ..times import parse_typed, parse_zone

SCRIPT = Path(__file__).with_name("formgrader.js")
RETRY_SECONDS = 2
CHANGED = (
    "Yours was not saved. Since you opened this page, someone else has changed {} to: {}\n\n"
    "Reload the page to see theirs. You can then replace it."
)
MANUAL_COLUMNS = {Grade: ("manual_score", "extra_credit"), Comment: ("manual_comment",)}
_stock_to_dict = {table: table.to_dict for table in MANUAL_COLUMNS}
_stock_put = {Grade: apihandlers.GradeHandler.put, Comment: apihandlers.CommentHandler.put}
_stock_put_assignment = apihandlers.AssignmentHandler.put
_stock_get_submission = handlers.SubmissionHandler.get
_stock_render = base.BaseHandler.render
_last_written: dict[str, tuple[str, list[Any]]] = {}  # by row: the page, and what it left there


def to_dict(row: Grade | Comment) -> dict[str, Any]:
    """Return a row as Formgrader's page gets it, with its present values again under `seen`.

    A page sends back all that it was given, so `seen` says what its marker was looking at.
    """
    return _stock_to_dict[type(row)](row) | {"seen": _manual_values(row)}


def _manual_values(row: Grade | Comment) -> list[Any]:
    return [getattr(row, name) for name in MANUAL_COLUMNS[type(row)]]


@contextlib.contextmanager
def _showing_refusals(handler: base.BaseApiHandler) -> Iterator[None]:
    """Turn a CourseError into a response whose message formgrader.js shows in a dialog."""
    try:
        with database_errors():
            yield
    except CourseError as error:
        handler.set_status(400)
        handler.write({"refusal": str(error)})


@web.authenticated
@base.check_xsrf
@base.check_notebook_dir
def put_grade(handler: apihandlers.GradeHandler, grade_id: str) -> None:
    """Handle a request to save a cell's score and extra credit."""
    with _showing_refusals(handler):
        _save(handler, Grade, grade_id)


@web.authenticated
@base.check_xsrf
@base.check_notebook_dir
def put_comment(handler: apihandlers.CommentHandler, comment_id: str) -> None:
    """Handle a request to save the comment on a cell."""
    with _showing_refusals(handler):
        _save(handler, Comment, comment_id)


def _save(handler: base.BaseApiHandler, table: type, row_id: str) -> None:
    """Save a Grade or a Comment, unless someone else has changed it since the page was opened."""
    sent, page = handler.get_json_body(), handler.request.headers.get("X-Page", "")
    with open_course(Course(handler.coursedir), say=None) as course:
        row = course.gradebook.db.get(table, row_id)
        if row is None or row.assignment.name not in course.lessons():
            _stock_put[table](handler, row_id)
            return
        if table is Grade:
            values: list[Any] = [_parse_number(sent.get(name)) for name in MANUAL_COLUMNS[Grade]]
        else:
            values = [sent.get("manual_comment")]
        present = _manual_values(row)
        is_from_this_page = _last_written.get(row_id) == (page, present)
        is_seen = sent.get("seen", present) == present or is_from_this_page
        if not is_seen and values != present:
            theirs = next((value for value in present if value not in (None, "")), "nothing")
            raise CourseError(CHANGED.format(row.name, theirs))
        if table is Grade:
            view = sent.get("page_view")
            enter_mark(course, row, values[0], values[1], PageView(**view) if view else None)
        else:
            enter_comment(course, row, values[0])
        if not course.can_write:
            _publish_when_free(
                Course(handler.coursedir), row.assignment.name, row.assignment.student_id
            )
        _last_written[row_id] = page, _manual_values(row)
        handler.write(json.dumps(row.to_dict()))


def _publish_when_free(course: Course, lesson: str, submission: str) -> None:
    """Bring a submission's record and feedback up to date once the other run has ended."""

    def try_now() -> None:
        with open_course(course, say=None) as opened:
            if opened.can_write:
                publish(opened, lesson, only=[submission])
            else:
                _publish_when_free(course, lesson, submission)

    IOLoop.current().call_later(RETRY_SECONDS, try_now)


def _parse_number(typed: object) -> float | None:
    if typed in (None, ""):
        return None
    try:
        return float(str(typed).replace(",", "."))
    except ValueError:
        raise CourseError(f'Not saved: "{typed}" is no number.') from None


@web.authenticated
@base.check_xsrf
@base.check_notebook_dir
def get_submission(handler: handlers.SubmissionHandler, submission_id: str) -> None:
    """Serve a submission's page, with the notes that only a marker may see.

    They are added here, and not to the notebook, since autograded/ can be given to students.
    """
    with open_course(Course(handler.coursedir), say=None) as course:
        entry = course.gradebook.db.get(SubmittedNotebook, submission_id)
        notes, view = "", None
        # This is read before the notebook. If a run regrades in between, a mark is then refused.
        if entry and entry.assignment.name in course.lessons():
            submission = entry.assignment.student_id
            lesson = publish(course, entry.assignment.name, only=[submission])
            notes = notes_for_marker(course, lesson.snapshot, submission, entry.name, lesson.grades)
            view = asdict(view_of(lesson.snapshot, submission))
    _stock_get_submission(handler, submission_id)
    if handler.get_status() == 200:
        handler.write(
            f"{notes}<script>window.pageView = {htmlsafe_json_dumps(view)};</script>{_script()}"
        )


@web.authenticated
@base.check_xsrf
@base.check_notebook_dir
def put_assignment(handler: apihandlers.AssignmentHandler, assignment_id: str) -> None:
    """Handle a request to save an assignment, and bring its grades into line with its due date."""
    data = handler.get_json_body()
    due, zone = data.get("duedate_notimezone"), (data.get("duedate_timezone") or "UTC").strip()
    course, lesson = Course(handler.coursedir), assignment_id.strip()
    with _showing_refusals(handler):
        if due:
            _set_due(course, lesson, due, zone)
        _stock_put_assignment(handler, assignment_id)
        if not due:  # nbgrader's own handler has cleared the due date
            with open_course(course, say=None) as opened:
                if lesson in opened.lessons():
                    publish(opened, lesson)


def _set_due(course: Course, lesson: str, due: str, zone: str) -> None:
    """Set a lesson's due date from Formgrader's form.

    If the lesson has no zone yet, a zone's name becomes its zone. An offset says too little for
    that.
    """
    try:
        found = parse_zone(zone)
    except ValueError:
        raise CourseError(
            f"{zone} is not a time zone. Write it like Europe/Oslo, or +0100."
        ) from None
    name = found.key if isinstance(found, ZoneInfo) else ""
    moment = parse_typed(due, name) if name else parse_typed(due, "UTC").replace(tzinfo=found)
    with open_course(course, say=None) as opened:
        if not opened.can_write:
            raise CourseError(BUSY)
        if lesson in opened.lessons():
            is_first_zone = name not in ("", "UTC") and not opened.late_policy(lesson).zone
            changes = {"zone": name} if is_first_zone else {}
            set_deadline(opened, lesson, moment.astimezone(UTC).isoformat(), SOURCE, **changes)


def render(handler: base.BaseHandler, name: str, **values: Any) -> str:
    """Render one of Formgrader's pages, and add formgrader.js to those that list grades."""
    page = _stock_render(handler, name, **values)
    return page + _script() if name.startswith(("manage_", "gradebook_")) else page


def _script() -> str:
    return f"<script>{SCRIPT.read_text(encoding='utf-8')}</script>"
