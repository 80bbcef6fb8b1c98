"""Give each sender a work, and each work its students."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from ...plumbing.errors import CourseError
from ..lms.sheet import is_participant_key, split_name
from ..lms.text import loosely
from ..record.books import Who
from ..record.facts import BY_HAND, Decision, HandIn, Seat, Sender, now
from ..record.owners import Owners
from .enrolment import Enrolment
from .identity import Links, safe_id, safe_name
from .students import Directory


class Ties:
    """These change the enrolment, which saves them."""

    def __init__(self, enrolment: Enrolment):
        self.ledger, self.known, self.seats = enrolment.ledger, enrolment.known, enrolment.seats
        self.senders, self.stand_ins = enrolment.senders, enrolment.stand_ins
        self.decisions, self.groups = enrolment.decisions, enrolment.groups
        self.withdrawn: set[str] = set()  # works that hold someone else's files

    def earlier_senders(self) -> list[Sender]:
        """A folder that no import brought is named for its student."""
        imported = {sender.work for sender in self.senders.values()}
        by_hand = [w for w, h in self.ledger.hand_ins.items() if h.source == BY_HAND]
        others = [Sender(w, "", BY_HAND, True, w) for w in by_hand if w not in imported]
        return [*(s for s in self.senders.values() if s.work in self.ledger.owners.works), *others]

    def give_works(
        self, senders: list[Sender], links: Links, students: list[str], uploads: Mapping[str, int]
    ) -> None:
        """Marks go with a folder, so a sender keeps the one that it had wherever it can."""
        anonymous = {
            h.upload: w for w, h in self.ledger.hand_ins.items() if w in self.stand_ins and h.upload
        }
        owners = self._students_behind(senders, links, students)
        shared = self._groups_works(owners.values())
        uses = Counter(sender.work for sender in self.senders.values())
        for sender in senders:
            student, group = owners[sender.key], links.groups.get(sender.key)
            earlier = self.senders[sender.key].work if sender.key in self.senders else ""
            if student not in shared and self._is_anothers(earlier, sender, student, links):
                self.withdrawn.update([earlier] * (uses[earlier] == 1))
                earlier = ""
            work = shared.get(student) or earlier or anonymous.get(uploads[sender.key]) or student
            work = work or self._stand_in(sender, group)
            self.senders[sender.key] = replace(sender, work=work)
            if group and work not in self.seats:
                self.stand_ins.add(work)
            if student and student not in self.seats and work in self.stand_ins:
                self.seats[student] = Seat([sender.key], work)
                self._name(student, sender)
            if work not in self.seats:
                self._name(work, replace(sender, name=f"{group},") if group else sender)

    def _students_behind(
        self, senders: list[Sender], links: Links, students: list[str]
    ) -> dict[str, str]:
        """By the sender's key. Empty for a group, and for someone with no lasting id."""
        real = {s: who for s, who in self.known.items() if s not in self.stand_ins}
        directory = Directory(
            (k, s) for s, who in real.items() for k in (who.lms_user_id, who.email)
        )

        def student(sender: Sender) -> str:
            if sender.key in links.rows:
                return students[links.rows[sender.key]]
            if not sender.lasting or sender.key in links.groups:
                return ""
            fitting = directory.exact.get(sender.key, set())
            return (
                min(fitting)
                if len(fitting) == 1 and sender.key not in real
                else safe_id(sender.key)
            )

        return {sender.key: student(sender) for sender in senders}

    def _groups_works(self, sending: Collection[str]) -> dict[str, str]:
        """Canvas sends a group's work under one member's id, and not always the same one's."""
        found, work_of, sending = {}, self.ledger.owners.work_of, set(sending)
        for members in self.groups().values():
            works = {work_of[member] for member in members if member in work_of} & set(members)
            if len(works) == 1 == len(carriers := sending.intersection(members)):
                found[min(carriers)] = min(works)
        return {
            s: work for s, work in found.items() if not is_participant_key(self.seats[s].keys[0])
        }

    def _is_anothers(self, work: str, sender: Sender, student: str, links: Links) -> bool:
        """Whether the folder is named for a student who is not, or may not be, this sender."""
        if work not in self.ledger.owners.seats or work in self.stand_ins:
            return False
        if sender.key in links.doubts:
            return not sender.lasting and sender.key not in links.strangers
        return bool(student or sender.key in links.groups) and work != student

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

    def match(self, matches: Mapping[str, str]) -> None:
        """The instructor's word on whose a work is, for this lesson alone."""
        works = {*self.ledger.owners.works, *(sender.work for sender in self.senders.values())}
        made = now()
        owners = Owners(self.known, self.seats, works, self.stand_ins, [])
        for work, key in matches.items():
            if work not in works:
                raise CourseError(f"--match names {work}, who has handed in nothing.")
            if self.seats and not owners.seated_as(key):
                raise CourseError(
                    f"--match names {key}, which is no one id or group in the roster."
                )
            if self.ledger.owners.matches.get(work) != key:
                self.decisions.append(Decision(work, "match", made, key))
        every = self.ledger.owners.matches | dict(matches)
        claims = {student: work for student, work in owners.work_of.items() if work not in every}
        for work, key in every.items() if matches else ():
            for student in owners.seated_as(key) or [loosely(key)]:
                if (other := claims.setdefault(student, work)) != work:
                    raise CourseError(f"{student} cannot be both {work} and {other}.")

    def share_in_groups(self, arrived: Collection[str], hand_ins: Mapping[str, HandIn]) -> None:
        """Give each group's latest work to its members. Those who sent different work keep it."""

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
