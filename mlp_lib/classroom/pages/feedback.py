"""Make the feedback page that a student or a group gets for one lesson."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from ... import __version__
from ..database.gradebook import read_comments
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..grades.final import FinalGrade, leading_member
from ..grades.in_force import latest_total
from ..grades.lateness import Lateness, slip_days_left
from ..grades.reasons import by_reason
from ..records import AutogradeResult
from ..text import counted, two_decimals
from ..times import show_time
from .names import Names, words_of_lesson
from .points import CellPoints, cell_points, sections_of, total_lines

# Why a grade is not final, for the student. Other reasons are the instructor's business.
WHY_NOT_FINAL = {
    "draft": "The LMS shows your work as a draft, which was never submitted.",
    "reopened": "Your attempt was reopened in the LMS.",
    "removed": "The LMS no longer shows your submission.",
    "newer": "The LMS has newer work of yours, which is not graded yet.",
    "refused": "Your latest submission could not be taken in. It may be damaged, or too large.",
    "late": "The LMS marks your work as late.",
}
SCORED = ("graded", "needs manual grade")
SET_IN_LMS = "set in the LMS"  # a page's state, besides those of a grade


@dataclass(frozen=True)
class Feedback:
    """All that a page is made from, except the answers, for which `result` stands."""

    grade: FinalGrade
    reader: str  # the name of the student or the group
    state: str
    result: AutogradeResult
    points: dict[str, CellPoints]
    comments: dict[str, str]  # by cell
    times: dict[str, str]  # by label
    is_partial: bool  # a group's members have different grades, so only the shared points show

    @property
    def fingerprint(self) -> str:
        """A digest that changes whenever the page would."""
        return hashlib.sha256(ascii((__version__, self)).encode()).hexdigest()


class FeedbackWriter:
    """Makes the feedback pages of one lesson."""

    def __init__(self, course: OpenCourse, snapshot: Snapshot):
        self.course = course
        self.snapshot = snapshot
        self.timeline = snapshot.timeline
        self.comments = read_comments(course.gradebook, snapshot.lesson, snapshot.only)

    def for_student(self, grade: FinalGrade) -> Feedback:
        """Return what goes on one student's page."""
        state = SET_IN_LMS if self._may_differ_in_lms(grade) else grade.state
        return self._feedback(
            grade, self._name_of(grade), state, self._time_facts(grade, is_shared=False)
        )

    def for_group(self, members: list[FinalGrade], group: str) -> Feedback:
        """Return what goes on one page for a whole group, with nothing that is one member's own."""
        grade, reader = leading_member(members), group or "your group"
        is_partial = False
        if any(member.state == "held" for member in members):
            grade = replace(grade, state="held", holds=[])
        elif any(
            _personal_part(one) != _personal_part(grade) or self._may_differ_in_lms(one)
            for one in members
        ):
            grade, is_partial = _common_part(grade, members), True
        times = {} if is_partial else self._time_facts(grade, is_shared=True)
        feedback = self._feedback(grade, reader, grade.state, times)
        # A file can be named after whoever handed it in.
        names = Names(
            self.snapshot.roster,
            self.snapshot.roster.members[grade.submission],
            self._ordinary_words,
        )
        notes = list(map(names.masked, feedback.result.notes))
        result = replace(feedback.result, file=names.masked(feedback.result.file), notes=notes)
        return replace(feedback, result=result, is_partial=is_partial)

    def page(self, feedback: Feedback, with_fingerprint: bool = False) -> str:
        """Return the page's HTML."""
        from .render import render  # a page that is up to date needs no typesetter

        grade, result, state = feedback.grade, feedback.result, feedback.state
        # A total for work that could not be graded stands alone.
        is_total_alone = grade.total is not None and not grade.has_results
        sections = []
        if feedback.points and state in (*SCORED, "excused", SET_IN_LMS) and not is_total_alone:
            cells = self.course.database.graded_cells.get(grade.lesson, grade.submission)
            shown_cells = cells if cells and grade.has_results else []
            sections = sections_of(shown_cells, feedback.points, feedback.comments)
        loose_comments = []  # those that have no section to go in
        if is_total_alone and state in SCORED:
            loose_comments = list(feedback.comments.values())
        shows_file_and_repairs = sections and grade.has_results and grade.total_kind != "attempt"
        return render(
            "feedback.html",
            feedback=feedback,
            grade=grade,
            state=state,
            fingerprint=feedback.fingerprint if with_fingerprint else "",
            reasons=[
                WHY_NOT_FINAL[reason]
                for reason in by_reason(grade.holds)
                if reason in WHY_NOT_FINAL
            ],
            flag=" ".join(result.notes) if result.is_about_files else "",
            is_flagged=result.state == "flagged",
            sections=sections,
            loose_comments=loose_comments,
            totals=total_lines(grade, sections) if state in SCORED else [],
            times=feedback.times if state in (*SCORED, "absent") else {},
            result=result if shows_file_and_repairs else None,
        )

    def _feedback(
        self, grade: FinalGrade, reader: str, state: str, times: dict[str, str]
    ) -> Feedback:
        if state == "absent" and "newer" in by_reason(grade.holds):
            state = "held"
        comments = self.comments.get(grade.submission, {})
        points = cell_points(self.snapshot, grade)
        if grade.total is not None:  # the grade is final, so hide the marks still in doubt
            for cell in grade.scores.held_cells:
                points[cell] = replace(points[cell], points=None)
            comments = {c: one for c, one in comments.items() if c not in grade.scores.held_cells}
        return Feedback(
            grade,
            reader,
            state,
            self.snapshot.result_of(grade.submission),
            points,
            {cell: comment.text for cell, comment in sorted(comments.items()) if comment.text},
            times,
            is_partial=False,
        )

    @cached_property
    def _ordinary_words(self) -> set[str]:
        return words_of_lesson(self.course, self.snapshot.lesson.name)

    def _name_of(self, grade: FinalGrade) -> str:
        """Return what to call a student. Under blind marking, that is their participant number."""
        if grade.person.name or grade.student not in self.snapshot.roster.placeholders:
            return grade.person.name or grade.student
        participant = self.timeline.status_of(grade.student).participant
        return f"Participant {participant}" if participant else ""

    def _may_differ_in_lms(self, grade: FinalGrade) -> bool:
        """Whether the LMS may have another grade for the student than this one.

        A locked grade cannot be sent, and the sheet does not show one that is overridden.
        """
        if grade.state not in SCORED or not self.timeline.status_of(grade.student).is_locked:
            return False
        total = latest_total(self.timeline.decisions_on(grade.student))
        return not (grade.is_from_lms and total and total.is_typed)

    def _time_facts(self, grade: FinalGrade, is_shared: bool) -> dict[str, str]:
        """Return the page's rows on the deadline and on lateness, by label.

        With `is_shared`, the page is a group's, and does not show anyone's remaining slip days.
        """
        late, due = grade.lateness, self.snapshot.lesson.due
        if grade.is_from_lms:
            return {}
        facts = {}
        if due:
            facts["Deadline"] = self._show_time(due)
        if due and late.deadline != due:
            label = "Your extension" if late.deadline and late.deadline > due else "Your deadline"
            facts[label] = self._show_time(late.deadline) if late.deadline else "None"
        if not grade.submission:
            return facts
        if late.handed_in:
            facts["Handed in"] = self._show_time(late.handed_in)
        if lateness := _describe_lateness(late):
            facts["Lateness"] = lateness
        if late.deadline:
            facts |= self._cost_facts(grade, is_shared)
        return facts

    def _show_time(self, moment: datetime) -> str:
        return show_time(moment, self.timeline.policy.zone)

    def _cost_facts(self, grade: FinalGrade, is_shared: bool) -> dict[str, str]:
        """Return the page's rows on the late policy, slip days and the penalty, by label."""
        policy, late = self.timeline.policy, grade.lateness
        if self.timeline.lms_deducts_lateness:
            return {"Rate": "The LMS takes its own penalty off this score."} if late.days else {}
        if not policy.per_day:
            # nbgrader may have taken some off, before init.
            is_free = late.days and not late.share_lost
            return {"Rate": "Lateness costs nothing in this lesson."} if is_free else {}
        facts = {"Rate": f"{policy.per_day:g}% of the points earned for each started day"}
        if policy.cap < 100:
            facts["Rate"] += f", up to {policy.cap:g}%"
        if policy.grace_minutes:
            facts["Rate"] += f", after {policy.grace_minutes:g} minutes of grace"
        if self.snapshot.slip_days:
            facts["Slip days"] = f"{late.slip_days} spent on this lesson"
            if not is_shared:
                left = slip_days_left(self.snapshot, grade.student) - late.slip_days
                facts["Slip days"] += f", which leaves {left} of {self.snapshot.slip_days}"
        if late.days:
            charged = late.days - late.slip_days
            comes_to = "capped at" if charged * policy.per_day > policy.cap else "which is"
            share = two_decimals(100 * late.share_lost)
            facts["Cost"] = f"{counted(charged, 'day')} at {policy.per_day:g}%, {comes_to} {share}%"
        return facts


def _describe_lateness(late: Lateness) -> str:
    """Tell a student how late their work was. Return "" if there is no deadline to be late for."""
    if late.days is None:
        unknown = "Its time is not known, and nothing was taken off here."
        if late.handed_in:
            unknown = "Nothing was taken off here."
        return f"The LMS marks it late. {unknown}" if late.is_marked_late else unknown
    if late.deadline is None and late.is_marked_late is None:
        return ""
    return f"{counted(late.days, 'started day')} late" if late.days else "On time"


def _personal_part(grade: FinalGrade) -> tuple[object, ...]:
    """Return the parts of a grade that can differ among the members of a group."""
    return grade.state, grade.total, grade.total_kind, grade.lateness


def _common_part(grade: FinalGrade, members: list[FinalGrade]) -> FinalGrade:
    """Return what a group's work earned, before anything that is one member's own."""
    is_shared_total = all((one.total, one.is_from_lms) == (grade.total, False) for one in members)
    total = grade.total if is_shared_total else None
    scores = grade.scores
    is_final = total is not None or (scores.cells and not scores.unmarked and not scores.holds)
    return replace(
        grade,
        state="graded" if is_final else "held",
        total=total,
        total_kind=grade.total_kind if total is not None else "",
        lateness=Lateness(),
        holds=[],
    )
