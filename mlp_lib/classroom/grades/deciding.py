"""Build each kind of decision for one student. actions/settling.py stores them.

Throughout, `made` is the time of the decision, as it is stored.

The choices that are shown for a hold are tried with these same functions, so the grade that is
promised is the grade that follows.
"""

from dataclasses import replace

from ...grading.hold import Hold
from ..database.snapshot import Snapshot
from ..lms.sheet import points_in
from ..records import Decision, DecisionKind
from .final import FinalGrade, grade_of, holds_not_about_points
from .in_force import chosen_attempt
from .reasons import ABOUT_LATENESS, ABOUT_ONE_STUDENT, reason_of


def decision_on(snapshot: Snapshot, grade: FinalGrade, kind: DecisionKind, made: str) -> Decision:
    """Return a decision about the files and the attempt that a grade is for."""
    attempt = snapshot.timeline.attempt_of(grade.student)
    number = attempt.number if attempt else 0
    return Decision(grade.student, kind, made, digest=grade.digest, attempt=number)


def grade_after(snapshot: Snapshot, grade: FinalGrade, decision: Decision) -> FinalGrade:
    """Return the grade that a student would have after one more decision."""
    if decision.kind == "move":
        timeline = replace(snapshot.timeline, decisions=[*snapshot.timeline.decisions, decision])
        return grade_of(replace(snapshot, timeline=timeline.with_moves([decision])), grade.student)
    decisions = [*snapshot.timeline.decisions_on(grade.student), decision]
    return grade_of(snapshot, grade.student, decisions)


def can_accept(grade: FinalGrade, reason: str) -> bool:
    """Whether the holds for this reason can be accepted, which needs a score that could count.

    Flagged work could not be graded, so it has none. Where the latest submission was refused, an
    earlier one may have.
    """
    if reason == "flagged" or grade.state in ("absent", "excused"):
        return False
    return reason != "refused" or grade.has_points


def has_total_on_older_work(grade: FinalGrade) -> bool:
    """Whether the student is held because they handed in again after a total by hand.

    Accepting such a total ignores the student's new work, so it is never done in bulk.
    """
    return any(hold.code == "total-on-older-work" for hold in grade.holds)


def accept(snapshot: Snapshot, grade: FinalGrade, holds: list[Hold], made: str) -> Decision:
    """Return a decision to let the score count in spite of these holds, which have one reason."""
    decision = decision_on(snapshot, grade, "accept", made)
    return replace(decision, reason=reason_of(holds[0]), settles=[hold.id for hold in holds])


def give_total(
    snapshot: Snapshot, grade: FinalGrade, points: float, made: str, spared: tuple[str, ...] = ()
) -> Decision:
    """Return a decision that gives a total by hand.

    It settles every hold, except those on lateness and those for the reasons in `spared`.
    """
    decision = decision_on(snapshot, grade, "total", made)
    decision = replace(decision, points=points, maximum=grade.max_score)
    return _settling_others(snapshot, grade, decision, (*ABOUT_LATENESS, *spared))


def give_time(snapshot: Snapshot, grade: FinalGrade, time: str, made: str) -> Decision:
    """Return a decision that says when the attempt that counts was handed in."""
    decision = replace(decision_on(snapshot, grade, "time", made), value=time)
    chosen = chosen_attempt(snapshot.timeline.decisions_on(grade.student), decision.attempt)
    return replace(decision, attempt=chosen)


def move_to_new_group(snapshot: Snapshot, grade: FinalGrade, made: str) -> Decision | None:
    """Return a decision to count the work of a student's new group, or None if it has none."""
    submission = snapshot.timeline.new_groups_submission(grade.student)
    if not submission:
        return None
    return replace(decision_on(snapshot, grade, "move", made), value=submission)


def lms_points(snapshot: Snapshot, student: str) -> float | None:
    """Return a student's points in the LMS's sheet, or None if there are none to rely on.

    The points of a locked grade may not be the real ones.
    """
    status = snapshot.timeline.status_of(student)
    return None if status.is_locked else points_in(status.known_grade)


def lms_maximum(snapshot: Snapshot, student: str) -> float:
    """Return what the assignment is out of in the LMS, or else the lesson's own maximum."""
    return snapshot.timeline.status_of(student).maximum or snapshot.lesson.max_score


def keep_lms_grade(snapshot: Snapshot, grade: FinalGrade, points: float, made: str) -> Decision:
    """Return a decision to make these points, on the LMS's scale, final and free of penalty."""
    status = snapshot.timeline.status_of(grade.student)
    decision = replace(
        decision_on(snapshot, grade, "keep", made),
        value=status.grade_since,
        points=points,
        maximum=lms_maximum(snapshot, grade.student),
    )
    return _settling_others(snapshot, grade, decision, ())


def keep_attempt(
    snapshot: Snapshot, grade: FinalGrade, number: int, points: float, made: str
) -> Decision:
    """Return a decision to count an earlier attempt's time, and these points for it."""
    decision = replace(
        decision_on(snapshot, grade, "attempt", made),
        value=str(number),
        points=points,
        maximum=grade.max_score,
    )
    return _settling_others(snapshot, grade, decision, ABOUT_ONE_STUDENT)


def _settling_others(
    snapshot: Snapshot, grade: FinalGrade, decision: Decision, spared: tuple[str, ...]
) -> Decision:
    """Return the decision, made to settle the holds that would be left after it.

    Holds for the reasons in `spared` stay open.
    """
    holds = holds_not_about_points(snapshot, grade_after(snapshot, grade, decision), share=None)
    holds = [hold for hold in holds if reason_of(hold) not in spared]
    return replace(decision, settles=[hold.id for hold in holds])
