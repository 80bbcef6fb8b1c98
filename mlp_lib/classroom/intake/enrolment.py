"""Seat a roster, and tie each sender's work to its students. Nothing is stored before `save`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from nbgrader.api import Student
from sqlalchemy import insert, update

from ...errors import CourseError
from ..lms.sheet import Person, is_participant_key, split_name
from ..lms.text import loosely
from ..record.books import Who
from ..record.facts import BY_HAND, Decision, HandIn, Seat, Sender, now
from ..record.ledger import Ledger
from ..record.owners import Owners
from ..record.store import TERM, differences
from .identity import Links, safe_id, safe_name
from .students import Directory, students_of


class Enrolment:
    def __init__(self, ledger: Ledger):
        self.ledger, owners = ledger, ledger.owners
        self.known = dict.fromkeys(owners.works, Who()) | owners.enrolled
        self.seats, self.stand_ins = dict(owners.seats), set(owners.stand_ins)
        self.senders = ledger.store.senders.of(ledger.lesson)
        self.decisions: list[Decision] = []
        self.withdrawn: set[str] = set()  # works that hold someone else's files
        self._senders_before = dict(self.senders)

    def earlier_senders(self) -> list[Sender]:
        """A folder that no import brought is named for its student."""
        imported = {sender.work for sender in self.senders.values()}
        by_hand = [w for w, h in self.ledger.hand_ins.items() if h.source == BY_HAND]
        others = [Sender(w, "", BY_HAND, True, w) for w in by_hand if w not in imported]
        return [*(s for s in self.senders.values() if s.work in self.ledger.owners.works), *others]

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
        work = seat.work if seat.imported else ""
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

    def seat_groups(self, members: list[Person]) -> None:
        """Canvas lists everyone, with no group beside those who are in none."""
        found = students_of(members, self.known, self.seats, self.stand_ins)
        new = [m for m, student in zip(members, found, strict=True) if student not in self.seats]
        seated = iter(self.seat(new, imported=True))
        students = [
            s if s and s in self.seats and m not in new else next(seated)
            for m, s in zip(members, found, strict=True)
        ]
        groups: dict[str, set[str]] = defaultdict(set)
        for student, member in zip(students, members, strict=True):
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

    def groups(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for student, seat in self.seats.items():
            if seat.group:
                members[seat.group].append(student)
        return members

    def give_works(
        self, senders: list[Sender], links: Links, students: list[str], uploads: Mapping[str, int]
    ) -> None:
        """A sender keeps its folder, unless that is named for another student."""
        anonymous = {
            h.upload: w for w, h in self.ledger.hand_ins.items() if w in self.stand_ins and h.upload
        }
        real = {s: who for s, who in self.known.items() if s not in self.stand_ins}
        directory = Directory(
            (key, s) for s, who in real.items() for key in (who.lms_user_id, who.email)
        )
        for sender in senders:
            row, group = links.rows.get(sender.key), links.groups.get(sender.key)
            student = None if row is None else students[row]
            if sender.lasting and not (student or group):
                fitting = directory.exact.get(sender.key, set())
                student = (
                    min(fitting)
                    if len(fitting) == 1 and sender.key not in real
                    else safe_id(sender.key)
                )
            work = self._earlier_work(sender, student, group, row is not None)
            work = (
                work
                or anonymous.get(uploads[sender.key], "")
                or student
                or self._stand_in(sender, group)
            )
            self.senders[sender.key] = replace(sender, work=work)
            if group and work not in self.seats:
                self.stand_ins.add(work)
            if student and student not in self.seats and work in self.stand_ins:
                self.seats[student] = Seat([sender.key], work)
                self._name(student, sender)
            self._name(work, replace(sender, name=f"{group},") if group else sender)

    def _earlier_work(
        self, sender: Sender, student: str | None, group: str | None, is_linked: bool
    ) -> str:
        work = self.senders[sender.key].work if sender.key in self.senders else ""
        is_a_students = work in self.ledger.owners.seats and work not in self.stand_ins
        if is_a_students and (group or (is_linked and work != student)):
            self.withdrawn.add(work)
            return ""
        return work

    def _stand_in(self, sender: Sender, group: str | None) -> str:
        numbered = f"{sender.key} {self.ledger.lesson}" if is_participant_key(sender.key) else ""
        work = safe_id(f"group {group}" if group else numbered or sender.key)
        self.stand_ins.add(work)
        return work

    def _name(self, student: str, sender: Sender) -> None:
        who = self.known.get(student, Who())
        if not who.name:
            first, last = map(safe_name, split_name(sender.name))
            who = replace(who, first_name=first, last_name=last)
        if sender.lasting and student not in self.stand_ins and not who.lms_user_id:
            who = replace(who, lms_user_id=safe_name(sender.key))
        self.known[student] = who

    def tie(self, senders: list[Sender], links: Links, students: list[str], anew: bool) -> None:
        """Give the linked works to their students. Unless `anew`, an import's ties all stay."""
        groups, claimed = self.groups(), {seat.work for seat in self.seats.values()}
        ties: dict[str, str] = {}
        for sender in senders:
            work = self.senders.get(sender.key, sender).work
            if sender.key in links.groups:
                ties |= dict.fromkeys(groups[links.groups[sender.key]], work)
            elif sender.key in links.rows and (anew or work not in claimed):
                ties[students[links.rows[sender.key]]] = work
        retied, in_roster = {*ties.values(), *self.withdrawn}, set(students)
        for student, seat in self.seats.items():
            is_shared = seat.group and not (
                student in in_roster and is_participant_key(seat.keys[0])
            )
            if student in ties and (anew or not seat.work):
                self.seats[student] = replace(seat, work=ties[student])
            elif anew and seat.work in retied and not is_shared:
                self.seats[student] = replace(seat, work="")

    def match(self, matches: Mapping[str, str], has_roster: bool) -> None:
        """The instructor's word on whose a work is, for this lesson alone."""
        works = {*self.ledger.owners.works, *(sender.work for sender in self.senders.values())}
        earlier = {w: key for w, key in self.ledger.owners.matches.items() if w not in matches}
        owners = Owners(self.known, self.seats, works, self.stand_ins, [])
        claims = {loosely(key): work for work, key in earlier.items()}
        for work, key in matches.items():
            if work not in works:
                raise CourseError(f"--match names {work}, who has handed in nothing.")
            students = owners.seated_as(key)
            if has_roster and not students:
                raise CourseError(
                    f"--match names {key}, which is no one id or group in the roster."
                )
            theirs = {owners.work_of.get(student, work) for student in students} - {
                *matches,
                *earlier,
            }
            if other := min({claims.setdefault(loosely(key), work), *theirs} - {work}, default=""):
                raise CourseError(f"{key} cannot be both {work} and {other}.")
            if self.ledger.owners.matches.get(work) != key:
                self.decisions.append(Decision(work, "match", now(), key))

    def share_in_groups(self, arrived: Collection[str], hand_ins: Mapping[str, HandIn]) -> None:
        """Canvas sends a group's work under one member's id, and not always the same one's."""

        def recency(work: str) -> tuple[int, str, str]:
            hand_in = hand_ins.get(work) or HandIn(work, 0, "", "")
            return hand_in.upload, hand_in.lms_clock, hand_in.recorded

        for members in self.groups().values():
            if is_participant_key(self.seats[members[0]].keys[0]):
                continue  # Moodle names the group itself
            held = {m: m if m in arrived else self.seats[m].work or m for m in members}
            works = {work for work in held.values() if work in hand_ins or work in arrived}
            rivals = sorted(works.intersection(arrived) or works)
            for member in members if works else ():
                own = held[member] if len(rivals) > 1 and held[member] in rivals else ""
                work = own or max(works, key=recency)
                others = [rival for rival in rivals if rival != work] * (len(rivals) > 1)
                self.seats[member] = replace(self.seats[member], work=work, rivals=others)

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
