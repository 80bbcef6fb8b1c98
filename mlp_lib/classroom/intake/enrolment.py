"""Seat a roster, and its groups. Nothing is stored before `save`."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from nbgrader.api import Student
from sqlalchemy import insert, update

from ...plumbing.errors import CourseError
from ..lms.sheet import Person, is_participant_key
from ..record.books import Who
from ..record.facts import Decision, Seat
from ..record.ledger import Ledger
from ..record.store import TERM, differences
from .identity import safe_id, safe_name
from .students import students_of


class Enrolment:
    def __init__(self, ledger: Ledger):
        self.ledger, owners = ledger, ledger.owners
        self.known = dict.fromkeys(owners.works, Who()) | owners.enrolled
        self.seats, self.stand_ins = dict(owners.seats), set(owners.stand_ins)
        self.senders = ledger.store.senders.of(ledger.lesson)
        self.decisions: list[Decision] = []
        self._senders_before = dict(self.senders)

    def seat(
        self, people: list[Person], imported: bool, reserved: Collection[str] = ()
    ) -> list[str]:
        """Returns each row's student. `reserved` holds the works of groups."""
        found = students_of(people, self.known, self.seats, self.stand_ins)
        numbered = {
            seat.keys[0]: s for s, seat in self.seats.items() if is_participant_key(seat.keys[0])
        }
        before, taken, new_ids = dict(self.seats), {*found, *reserved}, {}
        students = []
        for person, student in zip(people, found, strict=True):
            if student is None and person.keys[0] not in new_ids:
                new_ids[person.keys[0]] = self._new_id(person, taken)
                taken.add(new_ids[person.keys[0]])
            students.append(student := student or new_ids[person.keys[0]])
            earlier = numbered.get(person.keys[0], student)
            if earlier not in taken:  # the number has turned out to be someone else
                self.seats.pop(earlier, None)
            seat = before.get(earlier if earlier in self.stand_ins else student)
            self._seat(student, person, seat or Seat([], imported=imported), imported)
        return students

    def _new_id(self, person: Person, taken: Collection[str | None]) -> str:
        # Moodle's numbers mean someone else in the next assignment.
        text = person.ids[0] if person.ids else f"{person.keys[0]} {self.ledger.lesson}"
        while safe_id(text) in taken or (person.ids and safe_id(text) in self.known):
            text += "'"
        if not person.ids:
            self.stand_ins.add(safe_id(text))
        return safe_id(text)

    def _seat(self, student: str, person: Person, seat: Seat, imported: bool) -> None:
        """An import's roster knows best. A sheet for export only fills what is blank."""
        keys = [key for key in seat.keys if not (person.participant and is_participant_key(key))]
        keys = (
            [*person.keys, *keys] if imported or not seat.imported else [*seat.keys, *person.keys]
        )
        group = (person.group or seat.group) if imported else (seat.group or person.group)
        work = seat.work if seat.imported and seat.group in ("", group) else ""
        self.seats[student] = Seat(
            list(dict.fromkeys(keys)), work, group, seat.rivals, imported or seat.imported
        )
        who = self.known.get(student, Who())
        if person.name and (imported or not who.name):
            who = replace(
                who, first_name=safe_name(person.first_name), last_name=safe_name(person.last_name)
            )
        lms_user_id = who.lms_user_id or safe_name(next(iter(person.ids), ""))
        self.known[student] = replace(
            who, email=who.email or safe_name(person.email), lms_user_id=lms_user_id
        )

    def seat_groups(self, members: list[Person], may_enrol: bool) -> list[Person]:
        """Returns those who were left out. Canvas lists everyone, also those in no group."""
        found = students_of(members, self.known, self.seats, self.stand_ins)
        rows = list(zip(members, found, strict=True))
        seated = [
            (member, student) for member, student in rows if student and student in self.seats
        ]
        new = [member for member, student in rows if student not in self.seats]
        if may_enrol:
            seated += zip(new, self.seat(new, imported=True), strict=True)
        groups: dict[str, set[str]] = defaultdict(set)
        for member, student in seated:
            groups[student].update(filter(None, [member.group]))
        for student, names in groups.items():
            if len(names) > 1:
                raise CourseError(
                    f"{student} is in {' and '.join(sorted(names))}. Keep only this lesson's "
                    "groups in the file."
                )
            if (seat := self.seats[student]).group != (group := min(names, default="")):
                work = seat.work if not seat.group else ""
                self.seats[student] = replace(seat, group=group, work=work, rivals=[])
        return [] if may_enrol else new

    def groups(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for student, seat in self.seats.items():
            if seat.group:
                members[seat.group].append(student)
        return members

    def save(self) -> None:
        ledger, store, owners = self.ledger, self.ledger.store, self.ledger.owners
        rows = {
            student: {"id": student} | {name: value or None for name, value in vars(who).items()}
            for student, who in self.known.items()
            if who != owners.enrolled.get(student) and (who != Who() or student not in owners.works)
        }
        db = ledger.books.gradebook.db
        for change, is_new in ((insert, True), (update, False)):
            if some := [row for s, row in rows.items() if (s not in owners.enrolled) == is_new]:
                db.execute(change(Student), some)
        db.commit()
        with store.transaction():
            store.stand_ins.put(TERM, dict.fromkeys(self.stand_ins - owners.stand_ins, True))
            store.seats.put(ledger.lesson, differences(owners.seats, self.seats))
            store.senders.put(ledger.lesson, differences(self._senders_before, self.senders))
            store.decisions.put(ledger.lesson, {one.key: one for one in self.decisions})
        del ledger.owners, ledger.all_decisions
