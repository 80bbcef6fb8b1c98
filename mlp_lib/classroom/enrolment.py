"""Give each sender in a download a student id, and record the ids that the LMS knows them by."""

from collections.abc import Mapping

from nbgrader.api import Gradebook, Student

from ..errors import CourseError
from ..grading.in_nbgrader.store import Store
from .identity import Directory, safe_id, safe_name
from .lms.downloads import Placed
from .lms.sheets import Person, is_participant_key, split_name


class Enrolment:
    """Once given for a lesson, a student's id never changes, so no work is orphaned."""

    def __init__(self, gradebook: Gradebook, store: Store, lesson: str):
        self._gradebook, self._store, self._lesson = gradebook, store, lesson
        self._students = {student.id: student for student in gradebook.students}
        self._known = Directory.of(
            (key, student.id)
            for student in self._students.values()
            for key in filter(None, (student.id, student.lms_user_id, student.email))
        )
        self._aliases = store.aliases(lesson)
        self._senders: dict[str, str] = {}  # each student's key in this download

    def enrol(self, sender: Placed, person: Person | None) -> str:
        lasting = ([sender.key] if sender.lasting else []) + (person.ids if person else [])
        student = self._aliases.get(sender.key) or self._new_id(sender, lasting)
        self._senders[student] = sender.key
        self._aliases[sender.key] = student
        for key in lasting:
            self._aliases.setdefault(key, student)
        if student not in self._students:
            self._students[student] = Student(id=student)
            self._gradebook.db.add(self._students[student])
        _fill_in(self._students[student], sender, person, lasting)
        return student

    def _new_id(self, sender: Placed, lasting: list[str]) -> str:
        if lasting:
            found = self._known.exact.get(lasting[0], set())
            return min(found) if len(found) == 1 else safe_id(lasting[0])
        # Moodle's numbers mean someone else in the next assignment.
        return safe_id(
            f"{sender.key} {self._lesson}" if is_participant_key(sender.key) else sender.key
        )

    def match(self, matches: Mapping[str, str]) -> None:
        """The instructor's word on who is who replaces whatever was known before."""
        if unknown := matches.keys() - self._senders.keys():
            raise CourseError(f"--match names {min(unknown)}, who is not in this download.")
        self._aliases = {
            key: student
            for key, student in self._aliases.items()
            if student not in matches or key == self._senders[student]
        }
        for student, key in matches.items():
            if self._aliases.setdefault(key, student) != student:
                raise CourseError(f"{key} cannot be both {student} and {self._aliases[key]}.")
            self._students[student].lms_user_id = safe_name(key)

    def is_matched(self, student: str) -> bool:
        return self._students[student].lms_user_id not in (None, student)

    def save(self) -> None:
        self._gradebook.db.commit()
        self._store.set_aliases(self._lesson, self._aliases)


def _fill_in(student: Student, sender: Placed, person: Person | None, lasting: list[str]) -> None:
    """A roster knows best. A file name only fills what is blank."""
    if person and person.name:
        student.first_name = safe_name(person.first_name)
        student.last_name = safe_name(person.last_name)
    elif not student.first_name and not student.last_name:
        student.first_name, student.last_name = map(safe_name, split_name(sender.name))
    student.email = student.email or (safe_name(person.email) if person else None)
    student.lms_user_id = student.lms_user_id or (safe_name(lasting[0]) if lasting else None)
