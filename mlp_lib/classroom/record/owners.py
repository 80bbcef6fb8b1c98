"""Who the students of one lesson are, whose each work is, and what was decided about whom."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from ..lms.sheet import participant_key
from ..lms.text import loosely
from .books import Who
from .facts import Decision, Seat


class Owners:
    def __init__(
        self,
        enrolled: dict[str, Who],
        seats: dict[str, Seat],
        works: set[str],
        stand_ins: set[str],
        decisions: list[Decision],
    ):
        self.enrolled, self.seats, self.works, self.stand_ins = enrolled, seats, works, stand_ins
        self._decisions = decisions
        self.work_of = {student: s.work for student, s in seats.items() if s.work in works}
        claimed = set(self.work_of.values())
        self.work_of = {w: w for w in works if w in seats or w not in claimed} | self.work_of
        self.matches = {d.student: d.value for d in decisions if d.kind == "match"}
        for work, key in self.matches.items():
            if work in works and (students := self.seated_as(key)):
                others = {s: w for s, w in self.work_of.items() if w != work}
                self.work_of = others | dict.fromkeys(students, work)
        unclaimed = works - set(self.work_of.values()) - seats.keys()
        self.work_of |= {work: work for work in unclaimed}
        self.members: dict[str, list[str]] = defaultdict(list)  # by work
        for student, work in sorted(self.work_of.items()):
            self.members[work].append(student)
        absent = enrolled.keys() - stand_ins - self.members.keys()
        self.students = sorted({*(seats.keys() & enrolled.keys()), *self.work_of, *absent})

    def who(self, student: str) -> Who:
        return self.enrolled.get(student) or Who()

    def group_of(self, student: str) -> str:
        return self.seats[student].group if student in self.seats else ""

    def seated_as(self, key: str) -> list[str]:
        """By an id in the sheet, or a group's name."""
        return self._by_key.get(loosely(key)) or self._by_group.get(loosely(key), [])

    def find(self, name: str) -> list[str]:
        """Those whom an instructor means: one student, or a group. Empty if that is unclear."""
        name = name.lstrip("#")
        if name in self._listed:
            return [name]
        key = loosely(name)
        if one := self._by_id.get(key) or self._by_key.get(key) or self._by_detail.get(key):
            return one if len(one) == 1 else []
        others = self._by_group.get(key) or self._by_work.get(key)
        return others or self._by_key.get(participant_key(key), [])

    def group_called(self, name: str) -> str:
        """Empty if the name is no group's, or is a student's first."""
        students = self.find(name)
        group = self.group_of(students[0]) if students else ""
        is_groups = loosely(name) == loosely(group) or (
            name in self.stand_ins and name in self.members
        )
        return group if is_groups else ""

    def decisions_on(self, student: str) -> list[Decision]:
        """Those that stand, the latest last. Some were made on their work's stand-in."""
        work = self.work_of.get(student, student)
        inherited = self._decided.get(work, []) if work not in self._listed else []
        return sorted([*inherited, *self._decided.get(student, [])], key=lambda one: one.made)

    def subjects_of(self, decision: Decision) -> list[str]:
        """A group's is for whoever is in it. An extension can come before its student does."""
        if decision.is_for_group:
            return [
                s
                for s in self._by_group.get(loosely(decision.student), [])
                if self.group_of(s) == decision.student
            ]
        named = self.find(decision.student) if decision.kind == "extension" else []
        return named or [decision.student]

    @cached_property
    def _decided(self) -> dict[str, list[Decision]]:
        found = defaultdict(list)
        for decision in self._decisions:
            for student in self.subjects_of(decision):
                found[student].append(decision)
        return found

    @cached_property
    def _listed(self) -> set[str]:
        return set(self.students)

    @cached_property
    def _by_id(self) -> dict[str, list[str]]:
        return _index(self.students, lambda student: [student])

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        """One student's first id can be another's second."""
        firsts = _index(self.seats, lambda student: self.seats[student].keys[:1])
        return _index(self.seats, lambda student: self.seats[student].keys) | firsts

    @cached_property
    def _by_detail(self) -> dict[str, list[str]]:
        def details(student: str) -> list[str]:
            who = self.who(student)
            return [who.email, who.lms_user_id, who.name]

        return _index(self.students, details)

    @cached_property
    def _by_group(self) -> dict[str, list[str]]:
        return _index(self.seats, lambda student: [self.seats[student].group])

    @cached_property
    def _by_work(self) -> dict[str, list[str]]:
        return _index(self.work_of, lambda student: [self.work_of[student]])


def _index(students: Iterable[str], keys: Callable[[str], list[str]]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for student in students:
        for key in set(map(loosely, filter(None, keys(student)))):
            found[key].append(student)
    return dict(found)
