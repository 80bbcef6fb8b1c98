"""One Canvas assignment: its students, their attempts and deadlines, and their grades."""

import functools
from collections import Counter
from dataclasses import replace

from ..canvas import NUMBERING, CanvasWeb
from ..sheet import NEVER, LmsStatus, RosterRow, split_name
from .api import (
    Assignment,
    AssignmentApi,
    ClassList,
    EarlierReadings,
    Grading,
    Page,
    Participant,
    Progress,
    RemoteAttempt,
    RemoteFile,
)
from .canvas_client import CanvasClient
from .canvas_records import (
    Record,
    attempt_to_grade,
    file_ids,
    grading_of,
    is_anonymous,
    page_digests,
    time_of,
    version_of_attempt,
)
from .canvas_work import SharedSubmission, distinct_submissions
from .http import LmsError, LmsRefusal

STUDENTS = {
    "enrollment_type[]": "student",  # which leaves out the test student
    "enrollment_state[]": ["active", "invited"],
    "include[]": "email",
}
SUBMISSIONS = {"include[]": ["submission_history", "group"]}
WAIVED = ("none", "extended")  # statuses by which a teacher says that work is not late
NO_GROUP = "no group"
GROUP_CHANGED = "Nothing was sent, since their group has just changed in Canvas. Import again."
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
    """Reads and grades one assignment through Canvas's REST API."""

    lms = CanvasWeb()

    def __init__(self, client: CanvasClient, course: str, assignment: Assignment, settings: Record):
        self.assignment = assignment
        self._client = client
        self._settings = settings
        self._course = f"courses/{course}"
        self._submissions = f"{self._course}/assignments/{assignment.id}/submissions"
        self._category = int(settings.get("group_category_id") or 0)
        is_graded_individually = settings.get("grade_group_students_individually")
        self._is_graded_together = bool(self._category) and not is_graded_individually
        # These three are as `read_class` found them.
        self._group_names: dict[int, str] = {}  # by the group's id, as is the next
        self._members: dict[int, list[str]] = {}
        self._group_ids: dict[str, int] = {}  # by user
        self._attempt_numbers: dict[str, int] = {}  # by user, as `read_grading` last found them

    # ---- Reading the class

    def read_class(self, earlier: EarlierReadings, progress: Progress) -> ClassList:
        with self._client.http.reading():
            return self._read_class(earlier, progress)

    def _read_class(self, earlier: EarlierReadings, progress: Progress) -> ClassList:
        listed = self._client.get_all(self._submissions, SUBMISSIONS)
        if any("user_id" not in submission for submission in listed):
            raise LmsError(NO_USER_IDS)
        submissions = {str(submission["user_id"]): submission for submission in listed}
        self._read_groups(progress)
        rows = self._rows(submissions, earlier)
        submissions = {user: submissions[user] for user in rows if user in submissions}
        group_of = {user: row.group for user, row in rows.items()}
        distinct = distinct_submissions(submissions, group_of, self._group_names, earlier.groups)
        has_deadlines = any(one.get("cached_due_date") for one in listed)
        return ClassList(
            self._participants(rows, submissions, distinct),
            [
                self._attempt(shared, [rows[user].key for user in shared.users])
                for shared in distinct
            ],
            deducts_lateness=has_deadlines and self._deducts_lateness(),
        )

    def _read_groups(self, progress: Progress) -> None:
        """Read the names and the members of the assignment's groups, if it has any."""
        if not self._category:
            return
        try:
            groups = self._client.get_all(f"group_categories/{self._category}/groups")
            uses = Counter(group["name"] for group in groups)
            for group in progress(groups, "Reading groups"):
                key, name = int(group["id"]), group["name"]
                if uses[name] > 1 or self._settings.get("anonymous_grading"):
                    name = f"Group {key}"
                self._group_names[key] = name
                self._members[key] = self._users_at(f"groups/{key}/users")
                self._group_ids |= dict.fromkeys(self._members[key], key)
        except LmsRefusal as refusal:
            if refusal.code not in ("401", "403"):
                raise
            raise LmsError(NO_GROUPS) from None

    def _users_at(self, path: str, query: Record | None = None) -> list[str]:
        return [str(user["id"]) for user in self._client.get_all(path, query)]

    def _rows(
        self, submissions: dict[str, Record], earlier: EarlierReadings
    ) -> dict[str, RosterRow]:
        """Return each student's row, by user, with the ids that the gradebook's export has.

        Under anonymous grading a student is known by their submission's id. They keep that number
        afterwards, so that what was decided about them follows them.
        """
        is_numbered = self._settings.get("anonymous_grading") or any(
            str(submission["id"]) in earlier.participants for submission in submissions.values()
        )
        rows = {}
        for person in self._client.get_all(f"{self._course}/users", STUDENTS):
            user = str(int(person["id"]))
            number = str(submissions[user]["id"]) if is_numbered and user in submissions else ""
            group = self._group_names[self._group_ids[user]] if user in self._group_ids else ""
            row = RosterRow([], [], participant=number, group=group)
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
        # Canvas's order is that of the names, which would give anonymous students away.
        return dict(sorted(rows.items(), key=lambda item: item[1].key))

    def _participants(
        self,
        rows: dict[str, RosterRow],
        submissions: dict[str, Record],
        distinct: list[SharedSubmission],
    ) -> list[Participant]:
        """Return each student with their status and grade. `rows` and `submissions` are by user."""
        shared_by_user = {user: shared for shared in distinct for user in shared.users}
        shared_by_group = {shared.group: shared for shared in distinct if shared.group}
        group_ids = {name: key for key, name in self._group_names.items()}
        participants = []
        for user, row in rows.items():
            if user not in submissions:  # it is not assigned to them
                status = LmsStatus(row.participant, row.group, state="none", is_locked=True)
                participants.append(Participant(user, replace(row, status=status), Grading(0, "")))
                continue

            own, shared = submissions[user], shared_by_user.get(user)
            status = LmsStatus(row.participant, row.group)
            if shared and own.get("submitted_at"):
                version = version_of_attempt(attempt_to_grade(own))
                group_id = group_ids.get(shared.group, 0)
                status = replace(status, own_copy=version, own_copy_group=group_id)

            if shared and shared.group not in ("", row.group):
                # They have left the group that their submission is from. Their row keeps it,
                # and their status is about the present one.
                status = replace(status, group=row.group or NO_GROUP, left_group=shared.group)
                row = replace(row, group=shared.group)
                shared = shared_by_group.get(status.group, shared)

            row = replace(row, status=self._with_times(status, own, shared))
            participants.append(Participant(user, row, grading_of(own), self._graded_with(user)))
        return participants

    def _graded_with(self, user: str) -> tuple[str, ...]:
        """Return the members of a student's group, if one grade reaches them all."""
        if self._is_graded_together and user in self._group_ids:
            return tuple(self._members[self._group_ids[user]])
        return ()

    def _with_times(
        self, status: LmsStatus, own: Record, shared: SharedSubmission | None
    ) -> LmsStatus:
        """Return the status with the student's deadline, and the time of the attempt that counts.

        `own` is the student's own record. The attempt that counts can be another member's copy.
        """
        due, usual = time_of(own.get("cached_due_date")), self.assignment.due
        if due[:16] == usual[:16]:  # Canvas drops the seconds from a student's own date
            due = usual
        status = replace(status, state="none", due=due or NEVER)
        own_time, set_by_hand = time_of(own.get("submitted_at")), own.get("late_policy_status")
        if set_by_hand == "late":
            status = replace(status, seconds_late=own.get("seconds_late") or 0)
        elif set_by_hand in WAIVED:
            status = replace(status, seconds_late=0)
        else:
            status = replace(status, late_policy_time=own_time or NEVER)
        if shared is None:
            return status
        handed_in = time_of(shared.submission["submitted_at"])
        is_own_copy = own_time[:16] == handed_in[:16]  # the copies' times can be a moment apart
        is_after_deadline = bool(due) and due < own_time
        if is_own_copy and not set_by_hand and is_after_deadline and own.get("late") is False:
            status = replace(status, extension=handed_in)  # Canvas says that it is not late
        version = version_of_attempt(shared.submission)
        return replace(status, state="submitted", modified=handed_in, version=version)

    def _attempt(self, shared: SharedSubmission, members: list[str]) -> RemoteAttempt:
        chosen = attempt_to_grade(shared.submission)
        attachments = chosen.get("attachments") or []
        names = [NUMBERING.sub("", attachment["display_name"]) for attachment in attachments]
        files = [
            RemoteFile(
                name if names.count(name) == 1 else attachment["display_name"],
                int(attachment.get("size") or 0),
                functools.partial(self._client.download, attachment),
            )
            for name, attachment in zip(names, attachments, strict=True)
        ]
        return RemoteAttempt(
            uploader=members[0],
            members=members,
            group=shared.group,
            time=time_of(chosen["submitted_at"]),
            state="submitted",
            version=version_of_attempt(chosen),
            files=files,
            upload_number=max(file_ids(chosen), default=0),
        )

    def _deducts_lateness(self) -> bool:
        """Whether the course in Canvas has a late policy that takes points off."""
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
            grading = grading_of(submission)
            self._attempt_numbers[user] = grading.attempt
            return replace(grading, pages=page_digests(submission, grading.attempt)[-1:])

    def save(self, user: str, grade: str, page: Page | None) -> str:
        form: dict[str, object] = {}
        if grade == self.lms.excused_cell:
            form["submission[excuse]"] = "true"
        elif grade:
            form["submission[posted_grade]"] = grade
        path, why_no_page = f"{self._submissions}/{user}", ""
        with self._client.http.reading():
            reaches_group = self._is_graded_together and "submission[posted_grade]" in form
            if reaches_group and self._has_group_changed(user):
                raise LmsRefusal(GROUP_CHANGED)
            if page:
                try:
                    form["comment[file_ids][]"] = self._client.upload(
                        f"{path}/comments/files", page.file_name, page.contents
                    )
                except LmsRefusal as refusal:
                    why_no_page = str(refusal)
                else:
                    form["comment[text_comment]"] = COMMENT
                    form["comment[attempt]"] = self._attempt_numbers[user] or None
            if form:
                self._client.put(path, form)
        return why_no_page

    def _has_group_changed(self, user: str) -> bool:
        """Whether a student's grade would now reach others than those whom `read_class` found."""
        if user not in self._group_ids:
            path = f"group_categories/{self._category}/users"
            return user not in self._users_at(path, {"unassigned": "true"})
        group = self._group_ids[user]
        return set(self._users_at(f"groups/{group}/users")) != set(self._members[group])
