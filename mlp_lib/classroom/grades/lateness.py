"""When a student's work came in, when it was due, and what that costs."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property

from ..lms.sheet import EXCUSED
from ..lms.text import fold
from ..record.facts import NEVER, UNREADABLE, Decision, HandIn, Standing, in_utc, in_zone
from ..record.ledger import Ledger
from .holds import Hold, attempt_holds


@dataclass(frozen=True)
class Lateness:
    handed_in: datetime | None = None  # in UTC
    deadline: datetime | None = None
    days: int | None = 0  # started days past the deadline; None if that is not known
    marked_late: bool | None = None  # by the LMS
    as_given: datetime | None = None  # `handed_in` in its own zone, or bare if that is not known
    slip_days: int = 0  # of those days
    share: float = 0  # of the points earned, lost
    holds: list[Hold] = field(default_factory=list)

    def __str__(self) -> str:
        if self.deadline is None and self.marked_late is None:
            return ""
        if self.days is None:
            return "late, by an unknown time" if self.marked_late else "unknown"
        slip = f", {days(self.slip_days, 'slip ')} spent" if self.slip_days else ""
        return f"{days(self.days)} late{slip}" if self.days else "on time"


def days(count: int, kind: str = "") -> str:
    return f"{count} {kind}day{'s' * (count != 1)}"


def is_excused(decisions: list[Decision], standing: Standing, sent: list[str]) -> bool:
    """Here, or in the LMS. A later total ends the first, and with it the mark that was exported."""
    if fold(standing.cell) in EXCUSED and fold(standing.cell) not in map(fold, sent):
        return True
    final = [one.kind for one in decisions if one.kind in ("excuse", "total", "keep")]
    return final[-1:] == ["excuse"]


class Calendar:
    """One lesson's deadlines."""

    def __init__(self, ledger: Ledger):
        self.ledger, self.policy = ledger, ledger.policy
        self.costs_points = bool(ledger.due and ledger.policy.per_day)
        self.allowance = ledger.books.slip_days()

    def lateness(self, student: str) -> Lateness:
        found = self._before_slip_days(student)
        if not self.costs_points or not found.days:
            return found
        spent = min(found.days, self.slip_days_left(student))
        holds = list(found.holds)
        if self.allowance and student in self.ledger.owners.stand_ins:
            text = (
                "No lasting id ties this work to their other lessons. Import with a named roster."
            )
            holds.append(Hold("slip", text, (student, found.days)))
        share = min((found.days - spent) * self.policy.per_day, self.policy.cap) / 100
        return replace(found, slip_days=spent, share=share, holds=holds)

    def slip_days_left(self, student: str) -> int:
        """As this lesson comes up."""
        earlier = self._earlier if self.allowance else []
        return max(0, self.allowance - sum(each.days_to_cover(student) for each in earlier))

    def days_to_cover(self, student: str) -> int:
        """Work that does not count spends no slip day."""
        ledger = self.ledger
        late = self._before_slip_days(student).days if self.costs_points else 0
        if not late:
            return 0
        decisions, standing = ledger.owners.decisions_on(student), self._standing(student)
        settled = {key for decision in decisions for key in decision.settles}
        holds = attempt_holds(self._hand_in(student), standing)
        is_open = any(hold.reason != "newer" and hold.key not in settled for hold in holds)
        excused = is_excused(decisions, standing, ledger.sent.get(student, []))
        return 0 if is_open or excused else late

    @cached_property
    def _earlier(self) -> list["Calendar"]:
        books, lesson = self.ledger.books, self.ledger.lesson
        return [Calendar(Ledger(books, name)) for name in books.lessons if name < lesson]

    def _hand_in(self, student: str) -> HandIn | None:
        return self.ledger.hand_ins.get(self.ledger.owners.work_of.get(student, ""))

    def _standing(self, student: str) -> Standing:
        return self.ledger.standings.get(student) or Standing()

    def _before_slip_days(self, student: str) -> Lateness:
        hand_in, deadline = self._hand_in(student), self.deadline(student)
        decisions = self.ledger.owners.decisions_on(student)
        attempt = hand_in.attempt if hand_in else 0
        given = [one.value for one in decisions if one.kind == "time" and one.attempt == attempt]
        if given:
            hand_in = HandIn(student, attempt, "", "", time=given[-1])
        if hand_in is None:
            return Lateness(deadline=deadline)
        if self._standing(student).late:
            hand_in = replace(hand_in, late=True)
        time = in_utc(hand_in.time, hand_in.zone)
        late_by = self._days(time, deadline, hand_in.late)
        found = Lateness(time, deadline, late_by, hand_in.late, in_zone(hand_in.time, hand_in.zone))
        is_at_stake = self.costs_points and deadline
        return replace(found, holds=self._doubts(student, hand_in, found)) if is_at_stake else found

    def _days(self, time: datetime | None, due: datetime | None, mark: bool | None) -> int | None:
        if time and due:
            within_grace = time - due <= timedelta(minutes=self.policy.grace_minutes)
            return 0 if within_grace else math.ceil((time - due) / timedelta(days=1))
        return None if mark or (due and mark is None) else 0

    def _doubts(self, student: str, hand_in: HandIn, found: Lateness) -> list[Hold]:
        standing, text = self._standing(student), hand_in.doubt
        lapsed = self._lms_time(standing.lapsed)
        if hand_in.time and not found.handed_in:
            lesson = self.ledger.lesson
            text = f"Its time has no zone. Name one with `mlp-course late {lesson} --zone ZONE`."
        elif found.days and UNREADABLE in (standing.extension, standing.due):
            text = "The date of their extension or override in the worksheet cannot be read."
        elif found.days and lapsed and found.deadline and lapsed > found.deadline:
            until = standing.lapsed.replace("T", " ")[:16]
            text = f"An earlier worksheet gave them until {until}, and the latest does not."
        about = hand_in.work, hand_in.attempt, hand_in.time, text
        if text:
            return [Hold("time", text, about)]
        is_vague = found.days is None and found.marked_late
        return [Hold("late", "The LMS marks it late, and gives no time.", about)] * bool(is_vague)

    def deadline(self, student: str) -> datetime | None:
        """The lesson's or their override's, or else the latest of their extensions."""
        ledger, standing = self.ledger, self._standing(student)
        usual, override = self.usual_due, self._lms_time(standing.due)
        if ledger.due is None or (standing.due == NEVER and usual):
            return None
        due = ledger.due
        if override and override != usual:
            due = override if usual and override < usual else max(override, due)
        extensions = [self._lms_time(standing.extension)]
        decided = [one for one in ledger.owners.decisions_on(student) if one.kind == "extension"]
        extensions += [datetime.fromisoformat(one.value) for one in decided[-1:]]
        if (grant := ledger.grants.get(ledger.owners.work_of.get(student, ""))) and grant.given:
            extensions.append(ledger.due + timedelta(seconds=grant.given))
        return max(filter(None, [due, *extensions]))

    @cached_property
    def usual_due(self) -> datetime | None:
        """The worksheet shows everyone's due date, and does not say which are overrides.

        Where the course's own date is no clue, the earliest is the one that wrongs nobody. If some
        have none, it is the assignment that has none.
        """
        shown = [standing.due for standing in self.ledger.standings.values()]
        dues, ours = Counter(filter(None, map(self._lms_time, shown))), self.ledger.due
        if ours and ours in dues:
            return min(ours, min(dues, key=lambda due: (-dues[due], due)))
        return None if NEVER in shown else min(dues, default=None)

    def _lms_time(self, clock: str) -> datetime | None:
        return None if clock in (UNREADABLE, NEVER) else in_utc(clock, self.ledger.lms.zone)
