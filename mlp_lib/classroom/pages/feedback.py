"""What a student is told about one lesson."""

from dataclasses import dataclass, replace

from ..grades.deadlines import local
from ..grades.final import FinalGrade, leading
from ..grades.holds import NOT_IMPORTED
from ..grades.lateness import Calendar, Lateness, days
from ..lms.text import two_decimals
from ..record.facts import Status
from ..record.ledger import Ledger
from .names import Names, words_of_lesson
from .points import sections_of, total_lines
from .render import render

# Why a grade is not final, for the student. Other reasons are the instructor's business.
WAITING = {
    "draft": "The LMS shows your work as a draft, which was never submitted.",
    "reopened": "Your attempt was reopened in the LMS.",
    "removed": "The LMS no longer shows your hand-in.",
    "newer": "The LMS has newer work of yours, which is not graded yet.",
    "refused": "Your latest hand-in could not be taken in. It may be damaged, or too large.",
    "late": "The LMS marks your work as late.",
}


@dataclass(frozen=True)
class Feedback:
    grade: FinalGrade
    reader: str
    is_shared: bool = False  # by a group, so it holds nothing that is one member's own
    is_partial: bool = False  # its members' grades differ, so it gives the work's points alone

    @classmethod
    def for_student(cls, grade: FinalGrade) -> "Feedback":
        return cls(grade, grade.who.name or grade.student)

    @classmethod
    def for_group(cls, members: list[FinalGrade], group: str) -> "Feedback":
        grade, reader = leading(members), group or "your group"
        if any(member.state == "held" for member in members):
            return cls(replace(grade, state="held", holds=[]), reader, True)
        if all(_terms(member) == _terms(grade) for member in members):
            return cls(grade, reader, True)
        totals = {(member.by_hand, member.is_from_lms) for member in members}
        total = grade.by_hand if totals == {(grade.by_hand, False)} else None
        is_scored = grade.scores.cells and not (grade.scores.waiting or grade.scores.holds)
        common = replace(grade, by_hand=total, is_from_lms=False, lateness=Lateness(), holds=[])
        is_final = is_scored or total is not None
        return cls(replace(common, state="graded" if is_final else "held"), reader, True, True)


def _terms(grade: FinalGrade) -> tuple[object, ...]:
    return grade.state, grade.by_hand, grade.is_from_lms, grade.lateness


class FeedbackPages:
    def __init__(self, ledger: Ledger):
        self.ledger, self.calendar = ledger, Calendar(ledger)
        self.ordinary = words_of_lesson(ledger)

    def page(self, feedback: Feedback, is_final_only: bool = False) -> str:
        """With `is_final_only`, work that still waits for a marker gets no score either."""
        grade = feedback.grade
        status = self.ledger.statuses.get(grade.work) or Status()
        if feedback.is_shared:  # a file can be named after whoever handed it in
            names = Names(self.ledger, self.ledger.owners.members[grade.work], self.ordinary)
            notes = list(map(names.masked, status.notes))
            status = replace(status, file=names.masked(status.file), notes=notes)
        state: str = grade.state
        if (state == "needs manual grade" and is_final_only) or grade.remark == NOT_IMPORTED:
            state = "held" if state != "excused" else state
        is_scored = state in ("graded", "needs manual grade")
        sections = sections_of(self.ledger, grade) if is_scored or state == "excused" else []
        return render(
            "feedback.html",
            feedback=feedback,
            grade=grade,
            state=state,
            reasons=[WAITING[hold.reason] for hold in grade.holds if hold.reason in WAITING],
            flag=" ".join(status.notes) if status.is_unreadable else "",
            is_flagged=status.state == "flagged",
            sections=sections,
            totals=total_lines(grade, sections) if is_scored else [],
            times=self._times(feedback) if is_scored or state == "absent" else {},
            status=status if sections and grade.has_results else None,
        )

    def _times(self, feedback: Feedback) -> dict[str, str]:
        grade, due, policy = feedback.grade, self.ledger.due, self.ledger.policy
        late, facts = grade.lateness, {}
        if feedback.is_partial or grade.is_from_lms:
            return {}
        if due:
            facts["Deadline"] = local(due, policy.zone)
        if due and late.deadline != due:
            label = "Your extension" if late.deadline and late.deadline > due else "Your deadline"
            facts[label] = local(late.deadline, policy.zone) if late.deadline else "None"
        if not grade.work:
            return facts
        if late.handed_in:
            facts["Handed in"] = local(late.handed_in, policy.zone)
        if late.days is None:
            marked = "The LMS marks it late. " * bool(late.marked_late)
            facts["Lateness"] = f"{marked}Its time is not known, and nothing was taken off here."
        elif late.deadline or late.marked_late is not None:
            facts["Lateness"] = f"{days(late.days, 'started ')} late" if late.days else "On time"
        return facts | (self._cost(feedback) if late.deadline else {})

    def _cost(self, feedback: Feedback) -> dict[str, str]:
        grade, policy, facts = feedback.grade, self.ledger.policy, {}
        late = grade.lateness
        if not policy.per_day:
            return {"Rate": "Lateness costs nothing in this lesson."} if late.days else {}
        cap = f", up to {policy.cap:g}%" * (policy.cap < 100)
        grace = f", after {policy.grace_minutes:g} minutes of grace" * bool(policy.grace_minutes)
        facts["Rate"] = f"{policy.per_day:g}% of the points earned for each started day{cap}{grace}"
        if self.calendar.allowance:
            left = self.calendar.slip_days_left(grade.student) - late.slip_days
            balance = f", which leaves {left} of {self.calendar.allowance}" * (
                not feedback.is_shared
            )
            facts["Slip days"] = f"{late.slip_days} spent on this lesson{balance}"
        if late.days:
            charged = late.days - late.slip_days
            is_capped = charged * policy.per_day > policy.cap
            share = f"{'capped at' if is_capped else 'which is'} {two_decimals(100 * late.share)}%"
            facts["Cost"] = f"{days(charged)} at {policy.per_day:g}%, {share}"
        return facts
