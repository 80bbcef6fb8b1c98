"""The students of one lesson: their ids and names, and who owns each submission."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from ..lms.sheet import RosterRow, is_participant_key, participant_key
from ..records import Enrolment
from ..text import normalised_id, squeeze


@dataclass(frozen=True)
class Person:
    """A student's details in the gradebook."""

    first_name: str = ""
    last_name: str = ""
    email: str = ""
    lms_user_id: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()


class IdKind(Enum):
    """The ids that a student can go by, the surest first."""

    FIRST_IN_SHEET = 1
    IN_COURSE = 2
    OF_ACCOUNT = 3  # their e-mail address or LMS id, in the gradebook
    ANY_IN_SHEET = 4  # one student's second id can be another's first


# The order in which an id is looked up: exactly, and then ignoring case and leading zeros.
LOOKUPS = [(kind, is_exact) for is_exact in (True, False) for kind in IdKind]


@dataclass(frozen=True)
class Roster:
    """The students of one lesson, with their submissions and groups.

    A *placeholder* is an id in the gradebook that is no real student's: it stands for a group, or
    for an uploader who has not been identified.
    """

    people: Mapping[str, Person]  # everyone in the gradebook, placeholders too
    enrolments: Mapping[str, Enrolment]
    placeholders: Collection[str] = frozenset()
    submissions: Collection[str] = frozenset()
    matches: Mapping[str, str] = field(default_factory=dict)  # from --match: an id, by submission
    withdrawn: Collection[str] = frozenset()

    @classmethod
    def of_rows(cls, rows: list[RosterRow]) -> "Roster":
        """Return the roster of one sheet alone, in which each row's key is its student's id."""
        people: dict[str, Person] = {}
        enrolments: dict[str, Enrolment] = {}
        for row in rows:
            people.setdefault(row.key, Person(row.first_name, row.last_name, row.email))
            enrolments.setdefault(row.key, Enrolment(row.keys, group=row.group))
        return cls(people, enrolments)

    # ---- Who is in the lesson

    @cached_property
    def submission_of(self) -> dict[str, str]:
        """Each student's submission. A submission with no owner is listed under its own id."""
        owned = {
            student: enrolment.submission
            for student, enrolment in self.enrolments.items()
            if enrolment.submission in self.submissions
        }
        claimed = set(owned.values())
        for submission in self.submissions:
            if submission in self.enrolments or submission not in claimed:
                owned.setdefault(submission, submission)
        for submission, key in self.matches.items():
            if submission in self.submissions and (students := self.enrolled_as(key)):
                owned = {student: own for student, own in owned.items() if own != submission}
                owned.update(dict.fromkeys(students, submission))
        for submission in set(self.submissions) - set(owned.values()) - self.enrolments.keys():
            owned[submission] = submission
        return owned

    @cached_property
    def members(self) -> dict[str, list[str]]:
        """The students who get each submission's grade."""
        members = defaultdict(list)
        for student, submission in sorted(self.submission_of.items()):
            members[submission].append(student)
        return dict(members)

    @cached_property
    def students(self) -> dict[str, Person]:
        """Everyone who has a grade or is absent, in the order of their ids."""
        enrolled = self.enrolments.keys() & self.people.keys()
        absent = self.people.keys() - set(self.placeholders) - self.members.keys()
        ids = sorted({*enrolled, *self.submission_of, *absent})
        return {student: self.person(student) for student in ids}

    def person(self, student: str) -> Person:
        """Return a student's details, which are blank if the gradebook has none."""
        return self.people.get(student) or Person()

    def group_of(self, student: str) -> str:
        """Return the name of a student's group, or "" if they are in none."""
        return self.enrolments[student].group if student in self.enrolments else ""

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """Each group's members."""
        members = defaultdict(list)
        for student, enrolment in self.enrolments.items():
            if enrolment.group:
                members[enrolment.group].append(student)
        return dict(members)

    def may_own_unmatched_work(self, student: str) -> bool:
        """Whether a submission that is tied to no known student could be this one's."""
        if student in self.enrolments:  # a blind participant's submission is not theirs
            return self._has_owner_outside_sheet
        return bool(self.placeholder_owners)

    @cached_property
    def placeholder_owners(self) -> set[str]:
        """The placeholders that stand for the unknown student behind a submission."""
        return self.submission_of.keys() & set(self.placeholders)

    @cached_property
    def _has_owner_outside_sheet(self) -> bool:
        return not self.placeholder_owners <= self.enrolments.keys()

    # ---- Finding someone

    def look_up(self, key: str, kind: IdKind, is_exact: bool) -> list[str]:
        """Return everyone who has this as an id of one kind."""
        return self._ids[kind, is_exact].get(key if is_exact else normalised_id(key), [])

    def with_id(self, key: str, among: Collection[str]) -> list[str]:
        """Return the students in `among` who have this id, by the surest kind that fits any."""
        for kind, is_exact in LOOKUPS:
            found = [student for student in self.look_up(key, kind, is_exact) if student in among]
            if found:
                return found
        return []

    def with_name(self, name: str) -> list[str]:
        """Return those with this full name, in either order and however it is punctuated."""
        return self._names.get(squeeze(name), [])

    def enrolled_as(self, key: str) -> list[str]:
        """Return the student with this id in the lesson's sheet, or the members of this group."""
        return self.with_id(key, self.enrolments) or self._in_group.get(normalised_id(key), [])

    def could_be(self, name: str) -> list[str]:
        """Return the students who have this as their id or name. With several, it is unclear."""
        name = name.lstrip("#")
        if name in self.students:
            return [name]
        named = [student for student in self.with_name(name) if student in self.students]
        return self.with_id(name, self.students) or named

    def find(self, name: str) -> list[str]:
        """Return the student, or the group's members, whom an instructor means by a name or id.

        The list is empty if the name fits nobody, or several students.
        """
        if students := self.could_be(name):
            return students if len(students) == 1 else []
        key = normalised_id(name.lstrip("#"))
        return (
            self._in_group.get(key)
            or self._sharing_submission.get(key)
            or self.with_id(participant_key(key), self.students)
        )

    def group_called(self, name: str) -> str:
        """Return the group that `find` takes a name to mean, or "" if it does not mean a group."""
        students = self.find(name)
        group = self.group_of(students[0]) if students else ""
        is_groups_submission = name in self.placeholders and name in self.members
        return group if normalised_id(name) == normalised_id(group) or is_groups_submission else ""

    @cached_property
    def _ids(self) -> dict[tuple[IdKind, bool], dict[str, list[str]]]:
        """An index of the students by id, for each entry of LOOKUPS."""

        def first_in_sheet(student: str) -> list[str]:
            return [key for key in self.enrolments[student].keys if not is_participant_key(key)][:1]

        def of_account(student: str) -> list[str]:
            return [self.people[student].lms_user_id, self.people[student].email]

        sources: dict[IdKind, tuple[Iterable[str], Callable[[str], list[str]]]] = {
            IdKind.FIRST_IN_SHEET: (self.enrolments, first_in_sheet),
            IdKind.IN_COURSE: (sorted({*self.people, *self.submissions}), lambda name: [name]),
            IdKind.OF_ACCOUNT: (self.people, of_account),
            IdKind.ANY_IN_SHEET: (self.enrolments, lambda name: self.enrolments[name].keys),
        }
        return {
            (kind, is_exact): _index(*sources[kind], str if is_exact else normalised_id)
            for kind, is_exact in LOOKUPS
        }

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        def both_orders(student: str) -> list[str]:
            person = self.people[student]
            return [person.first_name + person.last_name, person.last_name + person.first_name]

        return _index(self.people, both_orders, squeeze)

    @cached_property
    def _in_group(self) -> dict[str, list[str]]:
        return _index(self.enrolments, lambda student: [self.group_of(student)], normalised_id)

    @cached_property
    def _sharing_submission(self) -> dict[str, list[str]]:
        return _index(
            self.submission_of, lambda student: [self.submission_of[student]], normalised_id
        )


def _index(
    students: Iterable[str], keys_of: Callable[[str], list[str]], normalise: Callable[[str], str]
) -> dict[str, list[str]]:
    """Return the students under each of their normalised keys."""
    index = defaultdict(list)
    for student in students:
        for key in {normalise(key) for key in keys_of(student) if key} - {""}:
            index[key].append(student)
    return dict(index)
