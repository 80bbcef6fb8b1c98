"""Add up the term: each student's lessons, by their weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import fmean

from ..database.snapshot import Snapshot
from ..lms.sheet import points_in
from ..roster.roster import Person
from .final import FinalGrade
from .reasons import describe_hold

LOW = 0.5  # a score under this fraction of the maximum is a worry
# So is a last lesson that is more than FALL_BY under the student's mean, and also under FALL_TO.
FALL_BY, FALL_TO = 0.3, 0.6


@dataclass(frozen=True)
class LessonResult:
    """What one lesson counts for in one student's term."""

    grade: FinalGrade
    weight: float
    state: str  # the grade's, or "not due", or "absent?" while some work may yet be theirs
    is_dropped: bool = False

    @property
    def is_final(self) -> bool:
        """Whether the lesson counts yet. An absence does, as nothing earned."""
        return self.state in ("graded", "absent")

    @property
    def is_waiting(self) -> bool:
        """Whether the lesson should count, but has no final grade yet."""
        return not self.is_final and self.state not in ("excused", "not due")

    @property
    def share(self) -> float:
        """The score, as a fraction of the maximum."""
        return (self.grade.score or 0) / (self.grade.max_score or 1)


@dataclass(frozen=True)
class StudentTerm:
    """One student's results in every lesson, and their totals."""

    student: str
    person: Person
    is_placeholder: bool
    results: dict[str, LessonResult] = field(default_factory=dict)  # by lesson

    @property
    def final(self) -> list[LessonResult]:
        return [result for result in self.results.values() if result.is_final]

    @property
    def counted(self) -> list[LessonResult]:
        """The results that are final and not dropped."""
        return [result for result in self.final if not result.is_dropped]

    @property
    def waiting(self) -> list[LessonResult]:
        return [result for result in self.results.values() if result.is_waiting]

    @property
    def dropped(self) -> list[str]:
        return [lesson for lesson, result in self.results.items() if result.is_dropped]

    @property
    def points(self) -> float:
        return sum(result.grade.score or 0 for result in self.counted)

    @property
    def out_of(self) -> float:
        return sum(result.grade.max_score for result in self.counted)

    @property
    def percent(self) -> float | None:
        """The weighted mean of the lessons that count, if any do."""
        weight = sum(result.weight for result in self.counted)
        return 100 * sum(r.weight * r.share for r in self.counted) / weight if weight else None

    @property
    def slip_days(self) -> int:
        """The slip days that the student has spent."""
        return sum(result.grade.lateness.slip_days for result in self.results.values())

    @property
    def worries(self) -> list[str]:
        """The signs that the student is falling behind, in sentences."""
        if self.is_placeholder:  # their other lessons are under another id
            return []
        shares = [result.share for result in self.final]
        worries = []
        if self.percent is not None and self.percent < 100 * LOW:
            worries.append("Under half in total.")
        if missed := [r.grade.lesson for r in self.final[-2:] if r.state == "absent"]:
            worries.append(f"Handed in nothing for {' or '.join(missed)}.")
        elif len(shares) > 1 and max(shares[-2:]) < LOW:
            worries.append("Under half in each of the last two lessons.")
        elif len(shares) > 1 and shares[-1] < min(FALL_TO, fmean(shares[:-1]) - FALL_BY):
            worries.append(
                f"{shares[-1]:.0%} in the last lesson, after a mean of {fmean(shares[:-1]):.0%}."
            )
        return worries


@dataclass(frozen=True)
class Term:
    """The whole class's term, over the lessons that anyone has handed in or has points for."""

    snapshots: dict[str, Snapshot]
    grades: dict[str, list[FinalGrade]]
    weights: Mapping[str, float]
    drop_lowest: int
    slip_days: int
    students: list[StudentTerm]


def add_up_term(
    lessons: list[tuple[Snapshot, list[FinalGrade]]],
    weights: Mapping[str, float],
    drop_lowest: int,
    today: datetime,
) -> Term:
    """Add up each student's grades, given those of every lesson."""
    snapshots, grades_by_lesson = {}, {}
    students: dict[str, StudentTerm] = {}
    for snapshot, grades in lessons:
        lesson = snapshot.lesson.name
        if not snapshot.lesson.max_score or not is_begun(grades):
            continue
        snapshots[lesson], grades_by_lesson[lesson] = snapshot, grades
        for grade in grades:
            if grade.student not in students:
                is_placeholder = grade.student in snapshot.roster.placeholders
                students[grade.student] = StudentTerm(grade.student, grade.person, is_placeholder)
            result = LessonResult(grade, weights[lesson], _state_in_term(snapshot, grade, today))
            students[grade.student].results[lesson] = result
    rows = [
        _with_lowest_dropped(one, drop_lowest) for one in sorted(students.values(), key=_by_name)
    ]
    slip_days = lessons[0][0].slip_days if lessons else 0
    return Term(snapshots, grades_by_lesson, weights, drop_lowest, slip_days, rows)


def is_begun(grades: list[FinalGrade]) -> bool:
    """Whether anyone has handed a lesson in, or has points for it."""
    return any(grade.submission or grade.has_points for grade in grades)


def _state_in_term(snapshot: Snapshot, grade: FinalGrade, today: datetime) -> str:
    """Return a grade's state, or "not due" or "absent?" for an absence that is not certain."""
    if grade.state != "absent":
        return grade.state
    deadline = grade.lateness.deadline
    has_no_deadline = deadline is None and snapshot.lesson.due is not None
    if has_no_deadline or (deadline and deadline > today):
        return "not due"
    return "absent?" if doubt_about_absence(snapshot, grade) else "absent"


def doubt_about_absence(snapshot: Snapshot, grade: FinalGrade) -> str:
    """Say why an absent student may have work or a grade after all, if they may."""
    if holds := [hold for hold in grade.holds if hold.code != "automatic-zero"]:
        return " ".join(map(describe_hold, holds))
    if points_in(in_lms := snapshot.timeline.status_of(grade.student).grade):
        return f"The LMS has {in_lms} for them."
    if snapshot.roster.may_own_unmatched_work(grade.student):
        return (
            "Some work is tied to no student yet, and may be theirs. `import --match` says whose."
        )
    return ""


def _with_lowest_dropped(student: StudentTerm, count: int) -> StudentTerm:
    """Drop the lowest percentages, the heavier of two equal ones first. One lesson always stays."""
    weighed = [result for result in student.final if result.weight]
    lowest_first = sorted(weighed, key=lambda result: (result.share, -result.weight))
    dropped = lowest_first[: min(count, max(len(weighed) - 1, 0))]
    changes = {result.grade.lesson: replace(result, is_dropped=True) for result in dropped}
    return replace(student, results=student.results | changes)


def _by_name(student: StudentTerm) -> tuple[str, ...]:
    person = student.person
    surname = person.last_name or person.name or student.student
    return surname.casefold(), person.name.casefold(), student.student
