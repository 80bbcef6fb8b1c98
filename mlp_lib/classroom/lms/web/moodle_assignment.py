"""One Moodle assignment: its participants, their attempts and their deadlines."""

import functools
import html
from collections import Counter, defaultdict
from dataclasses import replace

from ..moodle import MoodleWeb
from ..sheet import NEVER, UNREADABLE, LmsStatus, RosterRow, participant_key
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
    grade_text,
)
from .http import LmsError, LmsRefusal
from .moodle_client import MoodleClient
from .moodle_grades import MoodleGrades
from .moodle_records import (
    Record,
    files_in,
    is_blind,
    path_of,
    state_of,
    time_of,
    version_of_submission,
)

DEFAULT_GROUP = "Default group"
FILTERED = (
    "Moodle hides some students' due dates from you, so any of them who seem late are held. If "
    "your grading table there has a filter, set it to No filter, and run this again."
)


class MoodleAssignment(AssignmentApi):
    """Reads an assignment through Moodle's web service, and saves grades to it."""

    lms = MoodleWeb()

    def __init__(self, client: MoodleClient, assignment: Assignment, settings: Record):
        self.assignment = assignment
        self._client = client
        self._settings = settings
        self._grades = MoodleGrades(client, settings)

    def read_class(self, earlier: EarlierReadings, progress: Progress) -> ClassList:
        with self._client.http.reading():
            return self._read_class(progress)

    def read_grading(self, user: str) -> Grading:
        with self._client.http.reading():
            return self._grades.read_afresh(int(user))

    def save(self, user: str, grade: str, page: Page | None) -> str:
        with self._client.http.reading():
            return self._grades.save(int(user), grade, page)

    def _read_class(self, progress: Progress) -> ClassList:
        people, visible_groups = self._people()
        submissions = self._submissions()
        self._grades.read_all(submissions)
        in_gradebook, overridden = self._gradebook(visible_groups)
        rows = self._rows(people)
        participants = []
        to_grade: dict[str, Record] = {}  # the submission of each uploader
        members: dict[str, list[RosterRow]] = defaultdict(list)
        for person in progress(people, "Reading deadlines"):
            user, row = person["id"], rows[person["id"]]
            if self._settings["teamsubmission"]:
                uploader = participant_key(str(person.get("groupid", 0)))
                latest = submissions.get((0, person.get("groupid", 0))) if row.group else None
            else:
                uploader, latest = row.key, submissions.get((user, 0))
            grading, submission = self._grades.of(user, latest)
            shown = in_gradebook.get(user, "")
            is_behind = False
            if user in overridden:
                grading = replace(grading, grade=shown, is_outdated=False)
            elif user in in_gradebook:
                grading = self._grades.as_last_saved(user, grading, shown)
                is_behind = self._grades.has_other_attempt_in_gradebook(user, grading, shown)
            has_work = submission is not None and state_of(submission) != "none"
            status = LmsStatus(
                participant=row.participant,
                group=row.group,
                state=state_of(latest),
                modified=time_of(submission["timemodified"]) if submission and has_work else "",
                version=version_of_submission(submission) if submission and has_work else "",
                extension=time_of(self._grades.flags_of(user).get("extensionduedate")),
                due=self._due_date_of(user),
                is_locked=user in overridden,
            )
            row = replace(row, status=status)
            participants.append(Participant(str(user), row, grading, is_gradebook_behind=is_behind))
            if submission and has_work:
                to_grade[uploader] = submission
                members[uploader].append(row)
        attempts = [self._attempt(key, one, members[key]) for key, one in to_grade.items()]
        return ClassList(participants, attempts, notes=_notes_on(participants, attempts))

    def _people(self) -> tuple[list[Record], list[int]]:
        """Return the active participants, and the groups to ask for. Group 0 is everyone."""
        groups = [0]
        people = self._people_in(groups)
        if not people:  # with separate groups, an assistant sees only their own
            allowed = self._client.read(
                "core_group_get_activity_allowed_groups", cmid=self._settings["cmid"]
            )
            groups = [group["id"] for group in allowed["groups"]]
            people = self._people_in(groups)
        if not people:
            raise LmsError(
                "Moodle shows you no student in this assignment. An assistant sees only their own "
                "groups, or those whom they are allocated to mark."
            )
        if self._settings["blindmarking"] and any(one["recordid"] < 0 for one in people):
            people = self._people_in(groups)  # the first reading gave out the numbers
        if is_blind(self._settings):
            people.sort(key=lambda one: one["recordid"])  # Moodle's order can be that of the names
        return people, groups

    def _people_in(self, groups: list[int]) -> list[Record]:
        people: dict[int, Record] = {}
        for group in groups:
            listed = self._client.read(
                "mod_assign_list_participants",
                assignid=self._settings["id"],
                groupid=group,
                filter="",
                includeenrolments=0,
            )
            people |= {person["id"]: person for person in listed}
        return list(people.values())

    def _submissions(self) -> dict[tuple[int, int], Record]:
        """Return the latest attempts, by user and group. One of those two is always 0."""
        reply = self._client.read(
            "mod_assign_get_submissions", assignmentids=[self._settings["id"]]
        )
        return {
            (submission["userid"], submission["groupid"]): submission
            for assignment in reply["assignments"]
            for submission in assignment["submissions"]
        }

    def _gradebook(self, groups: list[int]) -> tuple[dict[int, str], set[int]]:
        """Return each user's grade in the gradebook, and those whose is locked or overridden."""
        grades, overridden = {}, set()
        for group in groups:
            try:
                report = self._client.read(
                    "gradereport_user_get_grade_items",
                    courseid=self._settings["course"],
                    groupid=group,
                )
            except LmsRefusal:  # Moodle keeps such a grade anyway, and reading back shows that
                continue
            for student in report["usergrades"]:
                for item in filter(self._is_own_item, student["gradeitems"]):
                    points = item.get("graderaw")
                    grades[student["userid"]] = "" if points is None else grade_text(points)
                    if item.get("gradeisoverridden") or item.get("gradeislocked"):
                        overridden.add(student["userid"])
        return grades, overridden

    def _is_own_item(self, item: Record) -> bool:
        found = item["itemmodule"], item["iteminstance"], item["itemnumber"]
        return found == ("assign", self._settings["id"], 0)

    def _rows(self, people: list[Record]) -> dict[int, RosterRow]:
        """Return each user's row, with the ids that a worksheet would give them."""
        fields = "username", "idnumber", "email"
        ids = {one["id"]: [one[name] for name in fields if one.get(name)] for one in people}
        uses = Counter(key for each in ids.values() for key in set(each))
        rows = {}
        for person in people:
            user, number = person["id"], person["recordid"]
            group = self._group_of(person)
            if is_blind(self._settings):
                if number < 0:
                    raise LmsError("Moodle has given a participant no number. Try again.")
                rows[user] = RosterRow([], [], participant=str(number), group=group)
                continue
            rows[user] = RosterRow(
                [],
                [key for key in ids[user] if uses[key] == 1] or [f"moodle-{user}"],
                person.get("firstname", ""),
                person.get("lastname") or person["fullname"],
                person.get("email", ""),
                str(number) if number > 0 else f"user {user}",
                group,
            )
        return rows

    def _group_of(self, person: Record) -> str:
        """Those in no group, or in several, share one submission, unless they may not submit."""
        if not self._settings["teamsubmission"]:
            return ""
        if person.get("groupid"):
            name = html.unescape(person.get("groupname", "")).strip()
            return name or f"Group {person['groupid']}"
        return "" if self._settings.get("preventsubmissionnotingroup") else DEFAULT_GROUP

    def _due_date_of(self, user: int) -> str:
        """Only this call shows an override."""
        try:
            participant = self._client.read(
                "mod_assign_get_participant", assignid=self._settings["id"], userid=user
            )
        except LmsRefusal as refusal:
            if refusal.code != "userisfilteredout":
                raise
            return UNREADABLE
        return time_of(participant["duedate"]) or NEVER

    def _attempt(self, key: str, submission: Record, members: list[RosterRow]) -> RemoteAttempt:
        files = [
            RemoteFile(
                path_of(file).lstrip("/"),
                int(file["filesize"]),
                functools.partial(self._client.download, file),
            )
            for file in files_in(submission.get("plugins", []))
        ]
        return RemoteAttempt(
            key,
            [row.key for row in members],
            members[0].group,
            time_of(submission["timemodified"]),
            state_of(submission),
            version_of_submission(submission),
            files,
        )


def _notes_on(participants: list[Participant], attempts: list[RemoteAttempt]) -> list[str]:
    notes = []
    if any(participant.row.status.due == UNREADABLE for participant in participants):
        notes.append(FILTERED)
    for attempt in attempts:
        if attempt.group == DEFAULT_GROUP and len(attempt.members) > 1:
            notes.append(
                f"{len(attempt.members)} students are in no group, or in several. Moodle gives "
                "them one submission, so all of them get its grade."
            )
    return notes
