"""Read single facts from the records that Moodle's web services return."""

from datetime import UTC, datetime
from typing import Any

from ..sheet import AttemptState
from .api import grade_text, version_of

Record = dict[str, Any]
STATES: dict[str, AttemptState] = {
    "submitted": "submitted",
    "draft": "draft",
    "reopened": "reopened",
}


def time_of(seconds: int | None) -> str:
    """Return a Unix time in UTC and ISO form, or "" for the 0 that Moodle gives for no time."""
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else ""


def is_enabled(settings: Record, subtype: str, plugin: str) -> bool:
    """Whether an assignment has a type of submission or of feedback turned on."""
    return any(
        (one["subtype"], one["plugin"], one["name"], one["value"])
        == (subtype, plugin, "enabled", "1")
        for one in settings["configs"]
    )


def is_blind(settings: Record) -> bool:
    """Whether an assignment still hides who its students are."""
    return bool(settings["blindmarking"] and not settings["revealidentities"])


def files_in(plugins: list[Record]) -> list[Record]:
    """Return the uploaded files of a submission, or of the feedback on one."""
    return [
        file
        for plugin in plugins
        if plugin["type"] == "file"
        for area in plugin.get("fileareas", [])
        for file in area.get("files", [])
    ]


def path_of(file: Record) -> str:
    """Return a file's path within its submission or feedback, with a leading slash."""
    return file["filepath"] + file["filename"]


def state_of(submission: Record | None) -> AttemptState:
    """Return a submission's state, taking a draft with no files for none at all.

    Moodle makes an empty submission when a student only looks, or removes their files.
    """
    if submission is None:
        return "none"
    state = STATES.get(submission["status"], "none")
    if state == "draft" and not files_in(submission.get("plugins", [])):
        return "none"
    return state


def version_of_submission(submission: Record) -> str:
    """Return a short text that changes whenever a submission's time or files do."""
    files = [
        (path_of(file), file["filesize"], file["timemodified"])
        for file in files_in(submission.get("plugins", []))
    ]
    return version_of(submission["id"], submission["timemodified"], sorted(files))


def version_of_latest(submission: Record | None) -> str:
    """Return a text that changes with a submission's files, time or state."""
    state = state_of(submission)
    if submission is None or state == "none":
        return ""
    return f"{state} {version_of_submission(submission)}"


def points_of(grade: Record | None) -> str:
    """Return a grade's points as text, or "" for none, which Moodle gives as -1 or ""."""
    if not grade or not grade.get("grade") or float(grade["grade"]) < 0:
        return ""
    return grade_text(float(grade["grade"]))


def was_saved(grade: Record | None) -> bool:
    """Whether someone has saved this grade or its comment.

    Moodle also makes an empty grade when a teacher only looks at a submission.
    """
    return bool(grade and (points_of(grade) or grade["grader"] > 0))
