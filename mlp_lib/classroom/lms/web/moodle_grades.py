"""The grades, comments and feedback files of one Moodle assignment.

A save replaces the comment and all feedback files, so each is read first and sent back.
"""

import json
from dataclasses import replace
from urllib.parse import urlencode

from ..sheet import is_same_grade
from .api import Grading, Page, digest_of, page_digest_in
from .http import LmsRefusal
from .moodle_client import MoodleClient
from .moodle_records import (
    Record,
    files_in,
    path_of,
    points_of,
    state_of,
    version_of_latest,
    was_saved,
)

NEVER_NOTIFIED = 2  # the flag `mailed`, until feedback is given by any of Moodle's own pages
HTML = 1
MAX_COPIED_BYTES = 100 * 2**20  # of a teacher's feedback file
ZIP_PAGE_START = b"<title>Feedback on "


class MoodleGrades:
    """Reads and saves grades. It remembers each reading, since a save sends parts of it back."""

    def __init__(self, client: MoodleClient, settings: Record):
        self._client = client
        self._settings = settings
        self._flags: dict[int, Record] = {}
        self._listed: dict[tuple[int, int], Record] = {}  # grades, by user and attempt
        self._newest = 0  # the time of the last change to any of those
        self._listed_attempts: dict[int, int] = {}  # the attempt whose grade Moodle would list
        self._last_read: dict[int, tuple[Record, Grading]] = {}  # with the status that it is from
        # Where the last grade was saved on another attempt: that grade, and this attempt's.
        self._saved_elsewhere: dict[int, tuple[str, str]] = {}

    # ---- Reading

    def read_all(self, submissions: dict[tuple[int, int], Record]) -> None:
        """Read what Moodle gives for the whole class at once."""
        self._listed_attempts = {
            user: one["attemptnumber"] for (user, _), one in submissions.items() if user
        }
        reply = self._client.read("mod_assign_get_user_flags", assignmentids=[self._settings["id"]])
        for assignment in reply["assignments"]:
            self._flags = {flags["userid"]: flags for flags in assignment["userflags"]}
        self._read_new_grades()

    def _read_new_grades(self) -> None:
        reply = self._client.read(
            "mod_assign_get_grades", assignmentids=[self._settings["id"]], since=self._newest
        )
        for assignment in reply["assignments"]:
            for grade in assignment["grades"]:
                self._listed[grade["userid"], grade["attemptnumber"]] = grade
                self._newest = max(self._newest, grade["timemodified"])

    def _status(self, user: int) -> Record:
        return self._client.read(
            "mod_assign_get_submission_status",
            assignid=self._settings["id"],
            userid=user,
            # The comment comes as it is stored, so that it can be sent back unchanged.
            moodlewssettingraw="true",
            moodlewssettingfileurl="false",
        )

    def flags_of(self, user: int) -> Record:
        return self._flags.get(user, {})

    def of(self, user: int, latest: Record | None) -> tuple[Grading, Record | None]:
        """Return a student's grading, and the attempt to grade: after a reopening, the last one."""
        attempt = latest["attemptnumber"] if latest else 0
        lacks_grade = attempt > 0 and not was_saved(self._listed.get((user, attempt)))
        is_empty = attempt > 0 and state_of(latest) in ("reopened", "none")
        needs_status = lacks_grade or is_empty or not self._is_listed(user, attempt)
        status = self._status(user) if needs_status else {}
        grading = self._grading(user, latest, status, self.flags_of(user).get("workflowstate"))
        if is_empty:
            for earlier in _earlier_attempts(status):
                if files_in(earlier.get("submission", {}).get("plugins", [])):
                    return grading, earlier["submission"]
        return grading, latest

    def has_other_attempt_in_gradebook(self, user: int, grading: Grading, shown: str) -> bool:
        """Whether Moodle has put another attempt's grade into its gradebook, by itself.

        Revealing identities sends every attempt's grade there, in any order, and an empty one too.
        Any refresh, as after a rename, sends that of the attempt on which a group's member last
        handed in, even if they have changed group since.
        """
        was_revealed = self._settings["revealidentities"] and grading.attempt
        has_changed_attempt = shown and not self._is_listed(user, grading.attempt)
        if not (was_revealed or has_changed_attempt) or shown == grading.grade:
            return False
        if not self._is_released(user):
            return False
        others = self._other_attempts_grades(user, self._status(user))
        return any(points_of(grade) == shown for grade in others)

    def _other_attempts_grades(self, user: int, status: Record) -> list[Record]:
        """Return the grades of the earlier attempts, and of the one that they last handed in on."""
        grades = [attempt.get("grade") for attempt in _earlier_attempts(status)]
        grades.append(self._listed.get((user, self._listed_attempts.get(user, 0))))
        return [grade for grade in grades if grade]

    def as_last_saved(self, user: int, grading: Grading, shown: str) -> Grading:
        """Take the grade that was saved last, if it is another attempt's. It needs saving again.

        A student who changes group is on the new group's attempt, and Moodle shows them any grade
        that they once had under that number. The gradebook keeps the last one that was saved.
        `shown` is only a sign of this: the gradebook may have applied an offset or a multiplier.
        """
        if not self._settings["teamsubmission"] or not shown or is_same_grade(shown, grading.grade):
            return grading
        status = self._status(user)
        grades = [
            self._listed.get((user, grading.attempt)) or status.get("feedback", {}).get("grade"),
            *self._other_attempts_grades(user, status),
        ]
        last = max(
            (grade for grade in grades if grade and was_saved(grade)),
            key=lambda grade: (grade["timemodified"], is_same_grade(points_of(grade), shown)),
            default=None,
        )
        points = points_of(last)
        if not points or is_same_grade(points, grading.grade) or not self._is_released(user):
            return grading
        self._saved_elsewhere[user] = points, grading.grade
        return replace(grading, grade=points, is_outdated=True)

    def _is_released(self, user: int) -> bool:
        state = self.flags_of(user).get("workflowstate")
        return not self._settings["markingworkflow"] or state == "released"

    def read_afresh(self, user: int) -> Grading:
        status = self._status(user)
        self._read_new_grades()
        last = status["lastattempt"]
        latest = last.get("teamsubmission" if self._settings["teamsubmission"] else "submission")
        grading = self._grading(user, latest, status, last["gradingstatus"])
        if user in self._saved_elsewhere:
            last, of_attempt = self._saved_elsewhere[user]
            if grading.grade == of_attempt:
                grading = replace(grading, grade=last, is_outdated=True)
        digests = [page_digest_in(file["filename"]) for file in _feedback_files(status)]
        grading = replace(grading, pages=tuple(filter(None, digests)))
        self._last_read[user] = status, grading
        return grading

    def _is_listed(self, user: int, attempt: int) -> bool:
        """Moodle lists a grade by the student's own submission, which a late joiner lacks."""
        return not self._settings["teamsubmission"] or self._listed_attempts.get(user) == attempt

    def _grading(
        self, user: int, latest: Record | None, status: Record, workflow_state: str | None
    ) -> Grading:
        attempt = latest["attemptnumber"] if latest else 0
        if own := status.get("lastattempt", {}).get("submission"):
            self._listed_attempts[user] = own["attemptnumber"]  # group modes hide it from the list
        shown = status.get("feedback", {}).get("grade")
        grade = self._listed.get((user, attempt)) or shown
        points, is_outdated = points_of(grade), False
        if not was_saved(grade):  # so the gradebook still has an earlier attempt's
            earlier = [one.get("grade") for one in _earlier_attempts(status)]
            points = points_of(next(filter(was_saved, earlier), None))
            is_outdated = bool(points)
        hidden = ""
        mailed = self.flags_of(user).get("mailed", NEVER_NOTIFIED)
        is_unreleased = self._settings["markingworkflow"] and workflow_state != "released"
        if is_unreleased and (was_saved(grade) or mailed != NEVER_NOTIFIED):
            hidden = f"{grade['timemodified'] if grade else 0} {mailed}"
        elif not grade and not self._is_listed(user, attempt):
            may_have_grade = is_unreleased or status["lastattempt"]["graded"]
            hidden = "not listed" if may_have_grade else ""
        return Grading(attempt, version_of_latest(latest), points, is_outdated, hidden)

    # ---- Saving

    def save(self, user: int, grade: str, page: Page | None) -> str:
        """Submit Moodle's own grading form, which checks the grade and notifies only if asked."""
        status, grading = self._last_read[user]
        form: dict[str, object] = {
            "grade": grade or grading.grade,  # the form would clear one that is left out
            "attemptnumber": grading.attempt,
            "addattempt": 0,
            "applytoall": 0,
            "sendstudentnotifications": self._settings["sendstudentnotifications"],
        }
        state = status["lastattempt"]["gradingstatus"]
        if self._settings["markingworkflow"]:
            form["workflowstate"] = "" if state == "notmarked" else state
            if state != "released":
                form["sendstudentnotifications"] = 0
        if comment := _comment(status):
            form["assignfeedbackcomments_editor[text]"] = comment
            form["assignfeedbackcomments_editor[format]"] = HTML
        why_no_page = ""
        if page:
            try:
                form[f"files_{user}_filemanager"] = self._draft_with(page, status)
            except LmsRefusal as refusal:
                why_no_page = str(refusal)
        if why_no_page and not grade:
            return why_no_page
        warnings = self._client.write(
            "mod_assign_submit_grading_form",
            assignmentid=self._settings["id"],
            userid=user,
            jsonformdata=json.dumps(urlencode(form)),
        )
        if warnings:
            raise LmsRefusal("Moodle's grading form did not take it. Is a rubric in use?")
        self._saved_elsewhere.pop(user, None)
        return why_no_page

    def _draft_with(self, page: Page, status: Record) -> int:
        """Make a draft area with the page, and a copy of each feedback file that is a teacher's."""
        draft = self._client.upload(f"/{page.file_name}", page.contents, draft=0)
        for file in _feedback_files(status):
            try:
                if file["filesize"] > MAX_COPIED_BYTES:
                    raise ValueError("it is too large")
                contents = self._client.download(file)
            except ValueError as error:
                name = file["filename"]
                raise LmsRefusal(f"It would replace {name}, since {error}.") from None
            if not _is_earlier_page(file["filename"], contents, page.lesson):
                self._client.upload(path_of(file), contents, draft)
        return draft


def _earlier_attempts(status: Record) -> list[Record]:
    """Return them with the latest first."""
    attempts = status.get("previousattempts", [])
    return sorted(attempts, key=lambda attempt: attempt["attemptnumber"], reverse=True)


def _feedback_files(status: Record) -> list[Record]:
    return files_in(status.get("feedback", {}).get("plugins", []))


def _comment(status: Record) -> str:
    for plugin in status.get("feedback", {}).get("plugins", []):
        if plugin["type"] == "comments":
            return "".join(field["text"] for field in plugin.get("editorfields", []))
    return ""


def _is_earlier_page(name: str, contents: bytes, lesson: str) -> bool:
    """Whether an upload or a feedback zip put it there. One that was edited since is not."""
    if name == f"{lesson}.html":
        return ZIP_PAGE_START in contents[:1000]
    return name.startswith(lesson) and page_digest_in(name) == digest_of(contents)
