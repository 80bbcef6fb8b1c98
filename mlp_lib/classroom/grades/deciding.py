"""Build each kind of decision for one student. actions/settling.py stores them.

The choices that are shown for a hold are tried with these same functions, so the grade that is
promised is the grade that follows.
"""

from dataclasses import replace

from ...grading.hold import Hold
from ..database.snapshot import Snapshot
from ..lms.sheet import points_in
from ..records import Decision, DecisionKind
from .final import FinalGrade, grade_of, other_holds
from .in_force import latest_total
from .reasons import ABOUT_LATENESS, PERSONAL, reason_of


def decision_on(snapshot: Snapshot, grade: FinalGrade, kind: DecisionKind, made: str) -> Decision:
    """Return a decision about the files and the attempt that a grade is for."""
    attempt = snapshot.timeline.attempt_of(grade.student)
    number = attempt.number if attempt else 0
    return Decision(grade.student, kind, made, digest=grade.digest, attempt=number)


def grade_after(snapshot: Snapshot, grade: FinalGrade, decision: Decision) -> FinalGrade:
    """Return the grade that a student would have after one more decision."""
    decisions = [*snapshot.timeline.decisions_on(grade.student), decision]
    return grade_of(snapshot, grade.student, decisions)


def can_accept(grade: FinalGrade, reason: str) -> bool:
    """Accepting needs a score that could then count."""
    if reason == "flagged" or grade.state in ("absent", "excused"):
        return False
    return reason != "refused" or grade.has_points


def accept(snapshot: Snapshot, grade: FinalGrade, holds: list[Hold], made: str) -> Decision:
    """Let the score count in spite of these holds, which have one reason."""
    decision = decision_on(snapshot, grade, "accept", made)
    return replace(decision, value=reason_of(holds[0]), settles=[hold.id for hold in holds])


def give_total(
    snapshot: Snapshot, grade: FinalGrade, points: float, made: str, spared: tuple[str, ...] = ()
) -> Decision:
    """Give a total by hand. It settles every hold but those on lateness, and `spared` reasons."""
    decision = decision_on(snapshot, grade, "total", made)
    decision = replace(decision, points=points, maximum=grade.max_score)
    return _settling_others(snapshot, grade, decision, (*ABOUT_LATENESS, *spared))


def give_time(snapshot: Snapshot, grade: FinalGrade, time: str, made: str) -> Decision:
    """Say when the attempt that counts was handed in."""
    decision = replace(decision_on(snapshot, grade, "time", made), value=time)
    total = latest_total(snapshot.timeline.decisions_on(grade.student))
    if total and total.kind == "attempt":
        return replace(decision, attempt=int(total.value))
    return decision


def lms_points(snapshot: Snapshot, student: str) -> float | None:
    """Return the points in the LMS's sheet. Those of a locked grade may not be the real ones."""
    status = snapshot.timeline.status_of(student)
    return None if status.is_locked else points_in(status.grade)


def lms_maximum(snapshot: Snapshot, student: str) -> float:
    return snapshot.timeline.status_of(student).maximum or snapshot.lesson.max_score


def keep_lms_grade(snapshot: Snapshot, grade: FinalGrade, points: float, made: str) -> Decision:
    """Take a grade in the LMS's own scale as the final one, with no penalty."""
    status = snapshot.timeline.status_of(grade.student)
    decision = replace(
        decision_on(snapshot, grade, "keep", made),
        value=status.grade_since,
        points=points,
        maximum=lms_maximum(snapshot, grade.student),
    )
    return _settling_others(snapshot, grade, decision, ())


def earlier_attempts(snapshot: Snapshot, grade: FinalGrade) -> dict[int, float]:
    """Return the points of each earlier attempt that was fully graded, by its number."""
    answers = snapshot.result_of(grade.submission).answers
    earned = {}
    for earlier in snapshot.earlier_scores.get(grade.submission, []):
        cells = dict(earlier.cells)
        for cell, digest in earlier.answers.items():
            # The same answer may have been marked, or marked again, since.
            if grade.has_results and answers.get(cell) == digest:
                cells[cell] = grade.scores.cells.get(cell)
        if earlier.maxima == snapshot.lesson.maxima and None not in cells.values():
            earned[earlier.attempt] = sum(filter(None, cells.values()))
    return earned


def keep_attempt(snapshot: Snapshot, grade: FinalGrade, number: int, made: str) -> Decision:
    """Count an earlier attempt's points and time, in place of the latest one's."""
    decision = replace(
        decision_on(snapshot, grade, "attempt", made),
        value=str(number),
        points=earlier_attempts(snapshot, grade)[number],
        maximum=grade.max_score,
    )
    return _settling_others(snapshot, grade, decision, PERSONAL)


def _settling_others(
    snapshot: Snapshot, grade: FinalGrade, decision: Decision, spared: tuple[str, ...]
) -> Decision:
    """Return the decision, settling the holds that would outlast it, except for some reasons."""
    # With no state, a grade in the LMS counts as foreign even if it is the same as this total.
    after = replace(grade_after(snapshot, grade, decision), state="held")
    holds = [hold for hold in other_holds(snapshot, after) if reason_of(hold) not in spared]
    return replace(decision, settles=[hold.id for hold in holds])
