"""Enrol a sheet's rows, and their groups, in a draft of the roster."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from nbgrader.api import Student
from sqlalchemy import insert, update

from ...plumbing.errors import CourseError
from ..database.open_course import OpenCourse
from ..database.snapshot import Timeline
from ..database.store import TERM, Table
from ..grades.in_force import is_excused
from ..lms.sheet import RosterRow, is_participant_key
from ..records import Decision, Enrolment
from ..roster.group_changes import GroupChanges
from ..roster.roster import Person, Roster
from ..roster.rows import match_rows
from ..times import now

MAX_ID_LENGTH = 60


def safe_id(text: str) -> str:
    """Return an id that can name a folder and stand in a page. Different texts stay different."""
    dashed = text.replace(" ", "-")
    safe = re.sub(r"^[.\-@]|[^\w.@\-]", "_", dashed)[:MAX_ID_LENGTH]
    if safe == dashed:
        return safe
    return f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def safe_name(text: str) -> str:
    """Return a name that is safe in HTML, since Formgrader shows names unescaped."""
    return re.sub(r"[<>\x00-\x1f]", "", text)[:128]


class RosterDraft:
    """A lesson's roster while a command changes it. Nothing is stored before `save`.

    Under blind marking, an LMS shows only a number for each student. Such a *blind participant* is
    enrolled under a placeholder, and is *revealed* when a later sheet says who they are.
    """

    def __init__(self, course: OpenCourse, timeline: Timeline):
        self.course = course
        self.timeline = timeline
        self.lesson = timeline.lesson.name
        self.before = timeline.roster
        self.people = dict.fromkeys(self.before.submissions, Person()) | dict(self.before.people)
        self.stored_enrolments = course.database.enrolments.all(self.lesson)  # before any `move`
        self.enrolments = dict(self.stored_enrolments)
        self.placeholders = set(self.before.placeholders)
        self.uploaders = course.database.uploaders.all(self.lesson)
        self.new_matches: list[Decision] = []
        self.revealed: dict[str, str] = {}  # the student behind a blind participant's placeholder
        self._listed: dict[str, str] = {}  # each student's group, in this command's sheets
        self.reassigned: set[str] = set()  # submissions that hold someone else's files

    def roster(self, **changes: Any) -> Roster:
        """Return the roster as it stands now."""
        return replace(
            self.before,
            people=dict(self.people),
            enrolments=dict(self.enrolments),
            placeholders=set(self.placeholders),
            **changes,
        )

    def enrol(
        self, rows: list[RosterRow], is_import: bool, reserved: Collection[str] = ()
    ) -> dict[str, str]:
        """Enrol each row, and return the students by row key. No new id is one of `reserved`."""
        students = match_rows(self.roster(), rows)
        before = dict(self.enrolments)
        by_number = {
            e.keys[0]: student for student, e in before.items() if is_participant_key(e.keys[0])
        }
        taken = {*students.values(), *reserved}
        for row in rows:
            if row.key not in students:
                students[row.key] = self._new_id(row, taken)
                taken.add(students[row.key])
            student = students[row.key]
            earlier = by_number.get(row.key, student)
            if earlier not in taken:  # the number has turned out to be someone else's
                self.enrolments.pop(earlier, None)
                if earlier in self.placeholders:
                    self.revealed[earlier] = student
            known = before.get(earlier if earlier in self.placeholders else student)
            self._enrol_row(student, row, known or Enrolment([], is_imported=is_import), is_import)
        return students

    def _new_id(self, row: RosterRow, taken: Collection[str]) -> str:
        """Return an unused id for a new student. A row with no lasting id gets a placeholder."""
        # A participant's number means someone else in the next assignment.
        text = row.ids[0] if row.ids else f"{row.key} {self.lesson}"
        while safe_id(text) in taken or (row.ids and safe_id(text) in self.people):
            text += "'"
        if not row.ids:
            self.placeholders.add(safe_id(text))
        return safe_id(text)

    def _enrol_row(self, student: str, row: RosterRow, known: Enrolment, is_import: bool) -> None:
        """Update a student's enrolment and details from their row.

        An import's roster overrides what is known. A sheet for export only fills what is blank.
        """
        self._listed[student] = row.group
        if is_import or not known.is_imported:
            old_keys = [k for k in known.keys if not (row.participant and is_participant_key(k))]
            keys = [*row.keys, *old_keys]
        else:
            keys = [*known.keys, *row.keys]
        group = known.group or row.group
        if is_import and row.group:
            group = row.group
        keeps_submission = known.is_imported and known.group in ("", group)
        self.enrolments[student] = Enrolment(
            list(dict.fromkeys(keys)),
            known.submission if keeps_submission else "",
            group,
            known.other_submissions,
            is_import or known.is_imported,
        )
        person = self.people.get(student, Person())
        first_name, last_name = person.first_name, person.last_name
        if row.name and (is_import or not person.name):
            first_name, last_name = safe_name(row.first_name), safe_name(row.last_name)
        self.people[student] = Person(
            first_name,
            last_name,
            person.email or safe_name(row.email),
            person.lms_user_id or safe_name(row.ids[0] if row.ids else ""),
        )

    def enrol_groups(self, members: list[RosterRow], may_add_students: bool) -> list[RosterRow]:
        """Put students into the groups of a file of groups. Return the rows that were left out."""
        if not members:
            return []
        students = match_rows(self.roster(), members)
        strangers = [row for row in members if students.get(row.key) not in self.enrolments]
        if may_add_students:
            students |= self.enrol(strangers, is_import=True)
            strangers = []
        groups: dict[str, set[str]] = defaultdict(set)
        for row in members:  # Canvas lists everyone, also those in no group
            if students.get(row.key) in self.enrolments:
                groups[students[row.key]] |= {row.group} - {""}
        for student, names in groups.items():
            if len(names) > 1:
                raise CourseError(
                    f"{student} is in {' and '.join(sorted(names))}. Keep only this lesson's "
                    "groups in the file."
                )
            enrolment, group = self.enrolments[student], min(names, default="")
            self._listed[student] = group
            if enrolment.group != group:
                submission = "" if enrolment.group else enrolment.submission
                self.enrolments[student] = replace(
                    enrolment, group=group, submission=submission, other_submissions=[]
                )
        return strangers

    def leave_groups(self, students: list[str]) -> None:
        """Take students out of their groups, which `enrol` never does for a blank group."""
        for student in students:
            if self.enrolments[student].group:
                self.enrolments[student] = replace(
                    self.enrolments[student], group="", submission="", other_submissions=[]
                )

    def save(self) -> None:
        """Store the draft, and move any records that its changes have given another owner."""
        self._save_people()
        database = self.course.database
        with database.transaction():
            new_placeholders = self.placeholders.difference(self.before.placeholders)
            database.placeholders.put(TERM, dict.fromkeys(new_placeholders, True))
            database.enrolments.replace_all(self.lesson, self.enrolments)
            database.uploaders.replace_all(self.lesson, self.uploaders)
            database.put_decisions(self.lesson, self.new_matches)
            if self.revealed:
                self._move_records_of_revealed()
                self._move_decisions_of_revealed()
                self._move_history_of_revealed()
            self._follow_changed_groups()

    def _save_people(self) -> None:
        """Write the new and the changed students to nbgrader's gradebook."""
        added: list[dict[str, Any]] = []
        changed: list[dict[str, Any]] = []
        for student, person in self.people.items():
            is_bare_submission = person == Person() and student in self.before.submissions
            if person != self.before.people.get(student) and not is_bare_submission:
                details = {name: value or None for name, value in vars(person).items()}
                if student in self.before.people:
                    changed.append({"id": student, **details})
                else:
                    added.append({"id": student, **details})
        db = self.course.gradebook.db
        if added:
            db.execute(insert(Student), added)
        if changed:
            db.execute(update(Student), changed)
        db.commit()

    def _follow_changed_groups(self) -> None:
        """Keep each decision on a group with the students whom it was meant for."""
        decisions = [one for one in self.timeline.decisions if one.is_for_group]
        if decisions:
            before = {self.revealed.get(s, s): one for s, one in self.stored_enrolments.items()}
            changes = GroupChanges(before, self.enrolments, self._listed)
            kept = {new.key: new for old in decisions for new in changes.carry_over(old)}
            gone: dict[str, Decision | None] = dict.fromkeys(one.key for one in decisions)
            self.course.database.decisions.put(self.lesson, gone | kept)

    def _move_records_of_revealed(self) -> None:
        """Pass each blind participant's LMS records to the student who they turn out to be."""
        database = self.course.database
        tables: list[tuple[Table[Any], str]] = [
            (database.lms_statuses, self.lesson),
            (database.sent_grades, self.lesson),
            (database.deliveries, self.lesson),
            (database.withdrawn, TERM),
        ]
        for table, lesson in tables:
            for placeholder, student in self.revealed.items():
                if record := table.get(lesson, placeholder):
                    table.put(lesson, {placeholder: None, student: record})

    def _move_decisions_of_revealed(self) -> None:
        """Pass the decisions on each blind participant to the student who they turn out to be."""
        database = self.course.database
        for decision in self.timeline.decisions:
            if self._passes_to_student(decision.student):
                moved = replace(decision, student=self.revealed[decision.student])
                database.decisions.put(self.lesson, {decision.key: None, moved.key: moved})
        for student in self.revealed.values():
            # Renew an excuse, or a later total that was given to the participant would end it.
            own = self.timeline.decisions_on(student)
            excuses = [decision for decision in own if decision.kind == "excuse"]
            if excuses and is_excused(self.timeline, student, own):
                renewed = replace(excuses[-1], made=now())
                database.decisions.put(self.lesson, {excuses[-1].key: None, renewed.key: renewed})

    def _move_history_of_revealed(self) -> None:
        """Pass each blind participant's history to the student who they turn out to be."""
        changes = self.course.database.changes
        moved = {
            key: replace(change, subject=self.revealed[change.subject])
            for key, change in changes.all(self.lesson).items()
            if self._passes_to_student(change.subject)
        }
        changes.put(self.lesson, moved)

    def _passes_to_student(self, subject: str) -> bool:
        """Whether what is recorded about this id moves to a revealed student.

        It does not if the placeholder has a submission, since it then follows that submission.
        """
        return subject in self.revealed and subject not in self.before.submissions
