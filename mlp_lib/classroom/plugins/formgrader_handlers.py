"""What is entered in Formgrader goes on record at once, and never over another's mark."""

from collections.abc import Callable
from datetime import UTC
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from nbgrader.api import Comment, Grade
from nbgrader.server_extensions.formgrader import apihandlers, base, handlers
from tornado import web

from ...plumbing.errors import CourseError
from ..course import Course
from ..grades.deadlines import parse_typed, set_policy
from ..grades.publishing import publish_work
from ..lms.times import parse_zone
from ..pages.marking import notes_for_marker
from ..record.books import open_books
from ..record.ledger import Ledger

SCRIPT = Path(__file__).with_name("formgrader.js")
CHANGED = (
    "Yours was not saved. Since you opened this page, someone else has changed {} to: {}\n\n"
    "Reload the page to see theirs. You can then replace it."
)
BUSY = "Another run is working in this course. Save again when it has finished."
_put_grade, _put_assignment = apihandlers.GradeHandler.put, apihandlers.AssignmentHandler.put
_put_comment, _get_submission = apihandlers.CommentHandler.put, handlers.SubmissionHandler.get
_render = base.BaseHandler.render
ENTERED = {Grade: ("manual_score", "extra_credit"), Comment: ("manual_comment",)}
_TO_DICT = {table: table.to_dict for table in ENTERED}
_last_written: dict[str, tuple[str, list[Any]]] = {}  # by row: the page, and what it left there


def to_dict(row: Grade | Comment) -> dict[str, Any]:
    """A page sends back all that it was given, so `seen` says what its marker had before them."""
    return _TO_DICT[type(row)](row) | {"seen": [getattr(row, name) for name in ENTERED[type(row)]]}


def _saves(
    put: Callable[..., None], handler: base.BaseApiHandler, table: type, row_id: str
) -> bool:
    """Unless that would replace what this page has neither seen nor written itself."""
    row, sent = handler.gradebook.db.get(table, row_id), handler.get_json_body()
    page, present = handler.request.headers.get("X-Page"), row and to_dict(row)["seen"]
    is_known = sent.get("seen", present) == present or _last_written.get(row_id) == (page, present)
    if not row or is_known or all(_is_same(sent.get(n), getattr(row, n)) for n in ENTERED[table]):
        put(handler, row_id)
        _last_written[row_id] = page or "", to_dict(row)["seen"]
        return True
    theirs = next((value for value in present if value not in (None, "")), "nothing")
    handler.set_status(400)
    handler.write({"refusal": CHANGED.format(row.name, theirs)})
    return False


def _is_same(typed: object, stored: object) -> bool:
    return typed == stored or (isinstance(stored, float) and typed == f"{stored:g}")


@web.authenticated
@base.check_xsrf
@base.check_notebook_dir
def put_grade(handler: apihandlers.GradeHandler, grade_id: str) -> None:
    if _saves(_put_grade, handler, Grade, grade_id):
        entry = handler.gradebook.find_grade_by_id(grade_id).assignment
        lesson, work = entry.name, entry.student_id
        handler.gradebook.db.commit()  # so that it reads afresh what the record changes
        with open_books(Course(handler.coursedir), say=None) as books:
            if lesson in books.lessons:
                publish_work(Ledger(books, lesson), work)


@web.authenticated
@base.check_xsrf
@base.check_notebook_dir
def put_comment(handler: apihandlers.CommentHandler, comment_id: str) -> None:
    _saves(_put_comment, handler, Comment, comment_id)


@web.authenticated
@base.check_xsrf
@base.check_notebook_dir
def get_submission(handler: handlers.SubmissionHandler, submission_id: str) -> None:
    """What only a marker may see is added here, since autograded/ can be given to students."""
    _get_submission(handler, submission_id)
    if handler.get_status() != 200:
        return
    entry = handler.gradebook.find_submission_notebook_by_id(submission_id).assignment
    lesson, work = entry.name, entry.student_id
    with open_books(Course(handler.coursedir), say=None) as books:
        if lesson in books.lessons:
            handler.write(notes_for_marker(Ledger(books, lesson), work))
    handler.write(f"<script>{SCRIPT.read_text()}</script>")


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
    apihandlers.CommentHandler.put = put_comment
    handlers.SubmissionHandler.get = get_submission
    Grade.to_dict = Comment.to_dict = to_dict
    apihandlers.AssignmentHandler.put = put_assignment
    base.BaseHandler.render = render
