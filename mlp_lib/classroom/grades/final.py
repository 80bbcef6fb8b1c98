"""A student's final grade. Exports, Formgrader, feedback and the reports all show this one."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

from ...grading.hold import Hold
from ..database.snapshot import Snapshot
from ..lms.sheet import LmsStatus, points_in
from ..records import BEFORE_INIT, Decision
from ..roster.roster import Person
from ..text import two_decimals
from .holds import (
    attempt_hold,
    blind_marking_hold,
    hidden_feedback_hold,
    lms_grade_hold,
    ownership_hold,
)
from .in_force import is_excused, latest_total, settled_ids
from .lateness import Lateness, lateness_of
from .reasons import NOT_HANDED_IN, reason_of, reasons_of
from .scores import Scores, earlier_attempts, is_full_credit, scores_of

State = Literal[
    "graded", "held", "needs manual grade", "not autograded", "flagged", "absent", "excused"
]


@dataclass(frozen=True)
class FinalGrade:
    """One student's grade in one lesson. It is final only once its `state` is "graded"."""

    lesson: str
    student: str
    person: Person
    max_score: float
    lateness: Lateness
    submission: str = ""
    digest: str = ""  # of its files
    state: State = "absent"
    scores: Scores = field(default_factory=Scores)
    holds: list[Hold] = field(default_factory=list)  # those that are not settled
    has_results: bool = False  # whether the grader has graded these files, for the present lesson
    total: float | None = None  # set by a decision, in place of the sum of the cells
    total_kind: str = ""  # of that decision
    is_folder_missing: bool = False  # from submitted/
    is_withdrawn: bool = False

    @property
    def label(self) -> str:
        """The student's id and name, for a list."""
        return f"{self.student} {self.person.name}".strip()

    @property
    def is_from_lms(self) -> bool:
        """Whether the instructor chose to keep the grade that the LMS had."""
        return self.total_kind == "keep"

    @property
    def has_points(self) -> bool:
        """Whether there are points to show, final or not."""
        is_scored = self.state in ("graded", "held", "needs manual grade") and self.scores.cells
        return self.total is not None or bool(is_scored)

    @property
    def earned(self) -> float:
        """The points before any late penalty."""
        if self.total is not None:
            return self.total
        return sum(filter(None, self.scores.cells.values()))

    @property
    def penalty(self) -> float:
        """The points that are taken off for lateness."""
        return 0 if self.is_from_lms else max(self.earned, 0) * self.lateness.share_lost

    @property
    def after_penalty(self) -> float:
        """The points after the penalty, whether or not they are final."""
        return self.earned - self.penalty

    @property
    def penalty_as_shown(self) -> float:
        """The penalty, rounded so that the points earned, less this, give the score as shown."""
        return float(two_decimals(self.earned)) - float(two_decimals(self.after_penalty))

    @property
    def score(self) -> float | None:
        """The final points, or None if the grade is not final, so that it is never taken for 0."""
        return self.after_penalty if self.state == "graded" else None

    @property
    def open_holds(self) -> list[Hold]:
        """The holds that a person has to settle now. Others wait for the work or the grader."""
        return self.holds if self.state in ("held", "flagged") else []

    @property
    def needs_its_folder(self) -> bool:
        """Whether it has to be graded, but its folder is no longer in submitted/."""
        return self.state == "not autograded" and self.is_folder_missing

    @property
    def points_text(self) -> str:
        return f"{two_decimals(self.after_penalty)} of {self.max_score:g}"

    def __str__(self) -> str:
        if not self.has_points:
            return self.state
        parts = [self.points_text]
        if self.penalty:
            parts.append(f"after {two_decimals(self.penalty_as_shown)} off for lateness")
        if self.state != "graded":
            parts.append(self.state)
        return ", ".join(parts)


def all_grades(snapshot: Snapshot) -> list[FinalGrade]:
    """Return every student's grade, the withdrawn included."""
    return [grade_of(snapshot, student) for student in snapshot.students]


def grade_of(
    snapshot: Snapshot, student: str, decisions: list[Decision] | None = None
) -> FinalGrade:
    """Work out one grade. Pass `decisions` to see what it would be under other ones."""
    timeline, roster = snapshot.timeline, snapshot.roster
    if decisions is None:
        decisions = timeline.decisions_on(student)
    submission = roster.submission_of.get(student, "")
    grade = FinalGrade(
        snapshot.lesson.name,
        student,
        roster.person(student),
        snapshot.lesson.max_score,
        lateness_of(snapshot, student, decisions),
        submission,
        _digest_of(snapshot, submission),
        is_folder_missing=submission not in snapshot.digests,
        is_withdrawn=student in roster.withdrawn,
    )
    total = latest_total(decisions)
    if total and _has_lapsed(total, grade, timeline.status_of(student)):
        total = None
    settled = settled_ids(decisions, total)

    grade = _with_scores(snapshot, grade, settled)
    if timeline.policy.was_nbgraders and grade.has_results:
        grade = replace(grade, lateness=_lateness_left_by_nbgrader(snapshot, grade, decisions))
    if is_excused(timeline, student, decisions):
        return replace(grade, state="excused", holds=[])
    if total and total.kind == "attempt" and not total.is_typed:
        grade = _with_earlier_attempt(snapshot, grade, total)
    elif total:
        grade = _with_total(snapshot, grade, total)
    return _with_open_holds(snapshot, grade, settled)


def _with_open_holds(snapshot: Snapshot, grade: FinalGrade, settled: set[str]) -> FinalGrade:
    """Return the grade with every hold that is not settled, and "held" if they call for it."""
    share = grade.after_penalty / (grade.max_score or 1) if grade.state == "graded" else None
    holds = [
        h
        for h in [*grade.holds, *holds_not_about_points(snapshot, grade, share)]
        if h.id not in settled
    ]
    if not holds and not grade.holds:
        return grade
    is_held = holds and grade.state in ("graded", "needs manual grade")
    is_refused = any(reason_of(hold) == "refused" for hold in holds)
    return replace(grade, holds=holds, state="held" if is_held or is_refused else grade.state)


def holds_not_about_points(
    snapshot: Snapshot, grade: FinalGrade, share: float | None
) -> list[Hold]:
    """Return the holds that are not about the cells' points, whether or not they are settled.

    `share` is the student's final grade as a fraction of the maximum, if they have one. A grade in
    the LMS that agrees with it is no reason for a hold.
    """
    timeline, student = snapshot.timeline, grade.student
    holds = [
        attempt_hold(timeline, student),
        ownership_hold(timeline, student),
        blind_marking_hold(timeline, student, bool(grade.lateness.share_lost)),
        lms_grade_hold(timeline, student, share),
        hidden_feedback_hold(timeline, student, share),
    ]
    if problem := timeline.import_problems.get(grade.submission):
        holds.append(_tied_to_files(problem, grade))
    lateness_holds = [] if grade.is_from_lms else grade.lateness.holds
    return [*lateness_holds, *filter(None, holds)]


def grader_holds(snapshot: Snapshot, grade: FinalGrade) -> list[Hold]:
    """Return the grader's own holds on the files that a grade is for."""
    return [_tied_to_files(hold, grade) for hold in snapshot.result_of(grade.submission).holds]


def _tied_to_files(hold: Hold, grade: FinalGrade) -> Hold:
    """Return the hold tied to a grade's files, so that accepting it covers no later attempt."""
    files = {"submission": grade.submission, "digest": grade.digest}
    return replace(hold, about=hold.about | files)


def _digest_of(snapshot: Snapshot, submission: str) -> str:
    """Return the digest of a submission's files, or "" if it has no attempt."""
    attempt = snapshot.timeline.latest_attempts.get(submission)
    result = snapshot.result_of(submission)
    if attempt is None:
        return ""
    if submission in snapshot.digests:
        return snapshot.digests[submission]
    # The folder has been archived, perhaps after a repair.
    return result.digest if result.attempt == attempt.number else attempt.digest


def _has_lapsed(total: Decision, grade: FinalGrade, status: LmsStatus) -> bool:
    """Whether a decision to keep the LMS's grade has ended, as that grade or the work changed.

    A worksheet's cell that is blank only because the attempt was reopened is no change.
    """
    if total.kind != "keep":
        return False
    if total.digest != grade.digest or status.maximum not in (None, total.maximum):
        return True
    is_still_there = points_in(status.last_grade) == total.points and not status.was_cleared
    return total.value != status.grade_since and not (status.participant and is_still_there)


def _with_scores(snapshot: Snapshot, grade: FinalGrade, settled: set[str]) -> FinalGrade:
    """Return the grade with the points and the holds from the grader and the markers."""
    if grade.submission not in snapshot.timeline.latest_attempts:
        return grade
    result = snapshot.result_of(grade.submission)
    if result.state == "pending" or result.digest not in (grade.digest, ""):
        return replace(grade, state="not autograded")
    scores = scores_of(snapshot, grade.submission, settled)
    if result.state == "flagged" and (scores.unmarked or not scores.cells):
        flag = _tied_to_files(Hold("flagged", details={"why": " ".join(result.notes)}), grade)
        return replace(grade, state="flagged", scores=scores, holds=[flag])
    if not scores.cells and snapshot.lesson.maxima:
        return replace(grade, state="not autograded")
    return replace(
        grade,
        state="needs manual grade" if scores.unmarked else "graded",
        scores=scores,
        holds=[*grader_holds(snapshot, grade), *scores.holds],
        has_results=result.is_graded,
    )


def _lateness_left_by_nbgrader(
    snapshot: Snapshot, grade: FinalGrade, decisions: list[Decision]
) -> Lateness:
    """Return the lateness in a lesson where nbgrader's late plug-in took points before init.

    The plug-in's rule is not known. So its penalty stands only while nothing has changed, and other
    late work is held.
    """
    lateness, result = grade.lateness, snapshot.result_of(grade.submission)
    if lateness.deadline and lateness.days == 0:
        return lateness
    has_moved = any(one.kind in ("extension", "time") for one in decisions)
    if not has_moved and (result.nbgrader_penalty or result.rules == BEFORE_INIT):
        share = min(result.nbgrader_penalty / grade.earned, 1) if grade.earned > 0 else 0
        return replace(lateness, share_lost=share)
    if not lateness.days:
        return lateness
    about = {"submission": grade.submission, "digest": grade.digest, "days": lateness.days}
    return replace(lateness, holds=[Hold("late-without-policy", about, {"lesson": grade.lesson})])


def _with_total(snapshot: Snapshot, grade: FinalGrade, total: Decision) -> FinalGrade:
    """Return the grade with a decision's total in place of the sum of its cells.

    A total, like a mark, belongs to the files and the maximum that it was given for. If either has
    changed, the grade gets a hold.
    """
    grade = replace(grade, state="graded", total_kind=total.kind, holds=[])
    if total.kind == "keep":
        return replace(grade, total=total.points * grade.max_score / total.maximum)
    holds = []
    given = {"points": total.points, "out_of": total.maximum}
    was_not_handed_in = not reasons_of(total).isdisjoint(NOT_HANDED_IN)
    is_handed_in = snapshot.timeline.status_of(grade.student).state == "submitted"
    if total.digest != grade.digest or (was_not_handed_in and is_handed_in):
        holds.append(
            Hold("total-on-older-work", {"made": total.made, "digest": grade.digest}, given)
        )
    if is_full_credit(total.points, total.maximum):
        return replace(grade, holds=holds, total=grade.max_score)
    if total.maximum == grade.max_score:
        return replace(grade, holds=holds, total=total.points)
    about = {"made": total.made, "maximum": grade.max_score}
    holds.append(Hold("total-of-other-maximum", about, given))
    return replace(grade, holds=holds, total=min(total.points, grade.max_score))


def _with_earlier_attempt(snapshot: Snapshot, grade: FinalGrade, decision: Decision) -> FinalGrade:
    """Return the grade with the points of the earlier attempt that a decision chose.

    An earlier attempt shares the marks, and the holds, of answers that have not changed.
    """
    if grade.state == "not autograded":
        return grade
    attempt = earlier_attempts(snapshot, grade.submission, grade.scores).get(int(decision.value))
    grade = _with_total(snapshot, grade, decision)
    if attempt is None or set(attempt.unmarked) - set(attempt.shared):
        about = {"made": decision.made, "maxima": snapshot.lesson.maxima}
        details = {"attempt": decision.value, "points": decision.points}
        return replace(
            grade, holds=[*grade.holds, Hold("total-of-outdated-attempt", about, details)]
        )
    holds = [hold for hold in grade.scores.holds if hold.about["cell"] in attempt.shared]
    state: State = "needs manual grade" if attempt.unmarked else "graded"
    return replace(grade, total=attempt.points, holds=[*grade.holds, *holds], state=state)


def leading_member(members: list[FinalGrade]) -> FinalGrade:
    """Return the grade that stands for a group: its folder's owner's, or an ordinary member's."""

    def rank(grade: FinalGrade) -> tuple[bool, bool, bool]:
        is_exception = grade.total is not None or grade.state == "excused"
        return grade.is_withdrawn, grade.student != grade.submission, is_exception

    return min(members, key=rank)


def by_submission(grades: list[FinalGrade]) -> dict[str, FinalGrade]:
    """Return one grade for each submission: the one that its entry in the gradebook shows."""
    members = defaultdict(list)
    for grade in grades:
        if grade.submission:
            members[grade.submission].append(grade)
    return {submission: leading_member(each) for submission, each in members.items()}
