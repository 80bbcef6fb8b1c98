"""One Canvas assignment: its students, their attempts and deadlines, and their grades."""

import functools
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from ..canvas import NUMBERING, CanvasWeb
from ..download import is_notebook_or_zip
from ..sheet import NEVER, LmsStatus, RosterRow, split_name
from .api import (
    Assignment,
    AssignmentApi,
    ClassList,
    Grading,
    Page,
    Participant,
    Progress,
    RemoteAttempt,
    RemoteFile,
    grade_text,
    page_digest_in,
    version_of,
)
from .canvas_client import CanvasClient
from .http import LmsError, LmsRefusal

Record = dict[str, Any]
STUDENTS = {
    "enrollment_type[]": "student",  # which leaves out the test student
    "enrollment_state[]": ["active", "invited"],
    "include[]": "email",
}
COMMENT = "Your feedback is attached: open it in a browser. It replaces any earlier page."
NO_GROUPS = (
    "Your role in Canvas may not list this assignment's groups, so it cannot be told whom a grade "
    "would reach. Ask for the permission to manage groups, or use Canvas's downloads and sheets."
)
NO_USER_IDS = (
    "Canvas hides whose each submission is under anonymous grading, so none can be taken this way. "
    "Use its download, or try again once the grades are posted."
)


class CanvasAssignment(AssignmentApi):
    lms = CanvasWeb()

    def __init__(self, client: CanvasClient, course: str, assignment: Assignment, settings: Record):
        self.assignment = assignment
        self._client = client
        self._settings = settings
        self._course = f"courses/{course}"
        self._submissions = f"{self._course}/assignments/{assignment.id}/submissions"
        self._attempts: dict[str, int] = {}  # as `read_grading` last found them

    # ---- Reading the class

    def read_class(self, progress: Progress) -> ClassList:
        with self._client.http.reading():
            return self._read_class(progress)

    def _read_class(self, progress: Progress) -> ClassList:
        listed = self._client.get_all(self._submissions, {"include[]": "submission_history"})
        if any("user_id" not in submission for submission in listed):
            raise LmsError(NO_USER_IDS)
        submissions = {str(submission["user_id"]): submission for submission in listed}
        groups = self._groups(progress)
        rows = self._rows(submissions, groups)
        sharing = _sharing_work(rows, submissions)
        work_of = {user: submissions[users[0]] for users in sharing for user in users}
        is_graded_together = not self._settings.get("grade_group_students_individually")
        participants = []
        for user, row in rows.items():
            if user not in submissions:  # it is not assigned to them
                status = LmsStatus(participant=row.participant, state="none", is_locked=True)
                participants.append(Participant(user, replace(row, status=status), Grading(0, "")))
                continue
            status = self._status(row, submissions[user], work_of.get(user))
            together = tuple(groups[row.group]) if row.group and is_graded_together else ()
            grading = _grading(submissions[user])
            participants.append(Participant(user, replace(row, status=status), grading, together))
        attempts = [
            self._attempt([rows[user] for user in users], submissions[users[0]])
            for users in sharing
        ]
        has_deadlines = any(one.get("cached_due_date") for one in listed)
        return ClassList(participants, attempts, has_deadlines and self._deducts_lateness())

    def _groups(self, progress: Progress) -> dict[str, list[str]]:
        """Return the users in each group, by its name."""
        category = self._settings.get("group_category_id")
        if not category:
            return {}
        members = {}
        try:
            groups = self._client.get_all(f"group_categories/{int(category)}/groups")
            uses = Counter(group["name"] for group in groups)
            for group in progress(groups, "Reading groups"):
                name = group["name"]
                if uses[name] > 1 or is_anonymous(self._settings):
                    name = f"Group {group['id']}"
                users = self._client.get_all(f"groups/{int(group['id'])}/users")
                members[name] = [str(user["id"]) for user in users]
        except LmsRefusal as refusal:
            if refusal.code not in ("401", "403"):
                raise
            raise LmsError(NO_GROUPS) from None
        return members

    def _rows(
        self, submissions: dict[str, Record], groups: dict[str, list[str]]
    ) -> dict[str, RosterRow]:
        """Return each student's row, by user, with the ids that the gradebook's export has."""
        group_of = {user: name for name, users in groups.items() for user in users}
        rows = {}
        for person in self._client.get_all(f"{self._course}/users", STUDENTS):
            user, number = str(int(person["id"])), ""
            if self._settings.get("anonymous_grading") and user in submissions:
                number = str(submissions[user].get("anonymous_id") or submissions[user]["id"])
            row = RosterRow([], [], participant=number, group=group_of.get(user, ""))
            if not is_anonymous(self._settings):
                ids = [user, person.get("sis_user_id"), person.get("login_id")]
                first_name, last_name = split_name(person.get("sortable_name") or person["name"])
                rows[user] = replace(
                    row,
                    ids=[str(key) for key in ids if key],
                    first_name=first_name,
                    last_name=last_name,
                    email=person.get("email") or "",
                )
            elif number:
                rows[user] = row
        if is_anonymous(self._settings):  # Canvas's order is that of the names
            return dict(sorted(rows.items(), key=lambda item: item[1].participant))
        return rows

    def _status(self, row: RosterRow, own: Record, work: Record | None) -> LmsStatus:
        """`work` is the submission that stands for the student's, which a groupmate's can be."""
        due, extension = self._deadline(own)
        status = LmsStatus(row.participant, state="none", due=due, extension=extension)
        if work is None:
            return status
        modified = time_of(work["submitted_at"])
        if extension:  # the members of a group can have times that are a moment apart
            extension = max(extension, modified)
        return replace(
            status,
            state="submitted",
            modified=modified,
            extension=extension,
            version=_version(work),
        )

    def _deadline(self, submission: Record) -> tuple[str, str]:
        """Return a student's due date and extension, by which they are as late as Canvas says."""
        due, usual = time_of(submission.get("cached_due_date")), self.assignment.due
        handed_in = time_of(submission.get("submitted_at"))
        if due[:16] == usual[:16]:  # Canvas drops the seconds from a student's own date
            due = usual
        if handed_in and submission.get("late_policy_status") == "late":
            by_hand = timedelta(seconds=submission.get("seconds_late") or 0)
            return (datetime.fromisoformat(handed_in) - by_hand).isoformat(), ""
        is_waived = "" < due < handed_in and submission.get("late") is False
        return due or NEVER, handed_in if is_waived else ""

    def _attempt(self, members: list[RosterRow], submission: Record) -> RemoteAttempt:
        """Take the latest attempt. One with no notebook does not displace one with."""
        history = [one for one in submission.get("submission_history") or [] if one.get("attempt")]
        newest_first = [submission, *sorted(history, key=lambda one: -one["attempt"])]
        chosen = next(filter(_has_notebook, newest_first), submission)
        attachments = chosen.get("attachments") or []
        names = [NUMBERING.sub("", attachment["display_name"]) for attachment in attachments]
        files = [
            RemoteFile(
                name if names.count(name) == 1 else attachment["display_name"],
                int(attachment["size"]),
                functools.partial(self._client.download, attachment),
            )
            for name, attachment in zip(names, attachments, strict=True)
        ]
        keys, time = [row.key for row in members], time_of(chosen["submitted_at"])
        group = members[0].group
        return RemoteAttempt(
            keys[0], keys, group, False, time, "submitted", _version(chosen), files
        )

    def _deducts_lateness(self) -> bool:
        try:
            policy = self._client.get(f"{self._course}/late_policy")["late_policy"]
        except LmsRefusal as refusal:
            if refusal.code != "404":
                raise
            return False
        is_enabled = policy["late_submission_deduction_enabled"]
        return bool(is_enabled and float(policy["late_submission_deduction"] or 0))

    # ---- One student's grade

    def read_grading(self, user: str) -> Grading:
        with self._client.http.reading():
            path = f"{self._submissions}/{user}"
            submission = self._client.get(path, {"include[]": "submission_comments"})
            grading = _grading(submission)
            self._attempts[user] = grading.attempt
            return replace(grading, pages=_pages(submission, grading.attempt)[-1:])

    def save(self, user: str, grade: str, page: Page | None) -> str:
        form: dict[str, object] = {}
        if grade == self.lms.excused_cell:
            form["submission[excuse]"] = "true"
        elif grade:
            form["submission[posted_grade]"] = grade
        path, why_no_page = f"{self._submissions}/{user}", ""
        with self._client.http.reading():
            if page:
                try:
                    form["comment[file_ids][]"] = self._client.upload(
                        f"{path}/comments/files", page.file_name, page.contents
                    )
                except LmsRefusal as refusal:
                    why_no_page = str(refusal)
                else:
                    form["comment[text_comment]"] = COMMENT
                    form["comment[attempt]"] = self._attempts[user] or None
            if form:
                self._client.put(path, form)
        return why_no_page


def time_of(text: str | None) -> str:
    return datetime.fromisoformat(text).astimezone(UTC).isoformat() if text else ""


def is_anonymous(settings: Record) -> bool:
    """An anonymous assignment shows its students again once their grades are posted."""
    return bool(settings.get("anonymize_students", settings.get("anonymous_grading")))


def _file_ids(submission: Record) -> tuple[int, ...]:
    return tuple(sorted(attachment["id"] for attachment in submission.get("attachments") or []))


def _has_notebook(submission: Record) -> bool:
    attachments = submission.get("attachments") or []
    return any(is_notebook_or_zip(attachment["display_name"]) for attachment in attachments)


def _version(submission: Record) -> str:
    return version_of(submission["submitted_at"], _file_ids(submission))


def _sharing_work(rows: dict[str, RosterRow], submissions: dict[str, Record]) -> list[list[str]]:
    """Return the users who share each submission. The first of them handed it in.

    Canvas copies a group's submission to each member. One who joined later has no copy, and shares
    the group's work if it has only one.
    """
    sharing: dict[tuple[str, object], list[str]] = defaultdict(list)
    without_work = []
    for user in sorted(rows.keys() & submissions.keys(), key=lambda user: rows[user].key):
        group, submission = rows[user].group, submissions[user]
        if not submission.get("submitted_at"):
            without_work.append(user)
        else:
            sharing[group, _file_ids(submission) if group else user].append(user)
    of_group = defaultdict(list)
    for (group, _), users in sharing.items():
        of_group[group].append(users)
    for user in without_work:
        group = rows[user].group
        if group and len(of_group[group]) == 1:
            of_group[group][0].append(user)
    return list(sharing.values())


def _grading(submission: Record) -> Grading:
    points = submission.get("entered_score", submission.get("score"))
    # The policy for missing work gives a grade that has no grader. It is nobody's decision.
    is_automatic = "grader_id" in submission and submission["grader_id"] is None
    if submission.get("excused"):
        grade = CanvasWeb.excused_cell
    elif points is None or is_automatic:
        grade = ""
    else:
        grade = grade_text(points)
    is_outdated = bool(grade) and submission.get("grade_matches_current_submission") is False
    work = _version(submission) if submission.get("submitted_at") else ""
    return Grading(submission.get("attempt") or 0, work, grade, is_outdated)


def _pages(submission: Record, attempt: int) -> tuple[str, ...]:
    """Return the digests of the pages on this attempt. Only the last one counts."""
    comments = sorted(submission.get("submission_comments") or [], key=lambda one: one["id"])
    digests = [
        page_digest_in(attachment["display_name"])
        for comment in comments
        if (comment.get("attempt", attempt) or 1) == (attempt or 1)
        for attachment in comment.get("attachments") or []
    ]
    return tuple(filter(None, digests))
