"""Read the fields of Canvas's records of an assignment and of a submission."""

from datetime import UTC, datetime
from typing import Any

from ..canvas import CanvasWeb
from ..download import is_notebook_or_zip
from .api import Grading, grade_text, page_digest_in, version_of

Record = dict[str, Any]


def time_of(text: str | None) -> str:
    """Return one of Canvas's times in UTC and ISO form, or "" if there is none."""
    return datetime.fromisoformat(text).astimezone(UTC).isoformat() if text else ""


def is_anonymous(settings: Record) -> bool:
    """Whether an assignment hides who its students are, as it does until grades are posted."""
    return bool(settings.get("anonymize_students", settings.get("anonymous_grading")))


def file_ids(attempt: Record) -> tuple[int, ...]:
    """Return the ids of an attempt's files, in order."""
    return tuple(sorted(attachment["id"] for attachment in attempt.get("attachments") or []))


def version_of_attempt(attempt: Record) -> str:
    """Return a short text that changes whenever an attempt's time or files do."""
    return version_of(attempt["submitted_at"], file_ids(attempt))


def attempt_to_grade(submission: Record) -> Record:
    """Return the latest attempt that has a notebook or a zip, or else simply the latest."""
    history = [one for one in submission.get("submission_history") or [] if one.get("attempt")]
    newest_first = [submission, *sorted(history, key=lambda one: -one["attempt"])]
    return next(filter(_has_notebook, newest_first), submission)


def _has_notebook(attempt: Record) -> bool:
    attachments = attempt.get("attachments") or []
    return any(is_notebook_or_zip(attachment["display_name"]) for attachment in attachments)


def grading_of(submission: Record) -> Grading:
    """Return the attempt's number and the grade in a submission's record."""
    points = submission.get("entered_score", submission.get("score"))
    # The policy for missing work gives a grade that has no grader. It is nobody's decision.
    is_automatic = "grader_id" in submission and submission["grader_id"] is None
    if submission.get("excused"):
        grade = CanvasWeb.excused_cell
    elif points is None or is_automatic:
        grade = ""
    else:
        grade = grade_text(points)
    has_points = bool(grade) and not submission.get("excused")
    is_outdated = has_points and submission.get("grade_matches_current_submission") is False
    work = version_of_attempt(submission) if submission.get("submitted_at") else ""
    return Grading(submission.get("attempt") or 0, work, grade, is_outdated)


def page_digests(submission: Record, attempt: int) -> tuple[str, ...]:
    """Return the digests of the feedback pages on one attempt, the latest last."""
    comments = sorted(submission.get("submission_comments") or [], key=lambda one: one["id"])
    digests = [
        page_digest_in(attachment["display_name"])
        for comment in comments
        if (comment.get("attempt", attempt) or 1) == (attempt or 1)
        for attachment in comment.get("attachments") or []
    ]
    return tuple(filter(None, digests))
