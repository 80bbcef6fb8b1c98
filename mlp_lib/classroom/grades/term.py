"""The term: each student's lessons, weighed and added up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from statistics import fmean
from typing import Literal

from ...plumbing.errors import CourseError
from ..record.books import Books, Who
from ..record.ledger import Ledger
from ..record.store import TERM
from .final import FinalGrade
from .publishing import publish

LOW = 0.5
FALL_OF, FALL_TO = 0.3, 0.6
Counts = Literal["yes", "no", "not yet"]


def weights_of(books: Books) -> dict[str, float]:
    given = books.store.weights.of(TERM)
    return {lesson: given.get(lesson, 1) for lesson in books.lessons}


def set_weights(books: Books, weights: Mapping[str, float]) -> None:
    """A lesson can go by the start of its name, such as 02."""
    named = {}
    for name, weight in weights.items():
        fitting = [lesson for lesson in books.lessons if lesson.startswith(name)]
        if name not in fitting and len(fitting) != 1:
            raise CourseError(f"{name} is not one lesson. They are: {', '.join(books.lessons)}.")
        named[name if name in fitting else fitting[0]] = weight
    books.store.weights.put(TERM, named)


@dataclass(frozen=True)
class Result:
    grade: FinalGrade
    weight: float
    counts: Counts  # in the total
    state: str

    @property
    def reason(self) -> str:
        """Why it does not count yet."""
        holds = " ".join(hold.text for hold in self.grade.holds)
        return self.grade.note or holds or "Some work is tied to no student yet, and may be theirs."

    @property
    def share(self) -> float:
        return (self.grade.score or 0) / (self.grade.max_score or 1)


@dataclass
class Row:
    student: str
    who: Who
    is_stand_in: bool
    results: dict[str, Result] = field(default_factory=dict)  # by lesson

    @property
    def counted(self) -> list[Result]:
        return [result for result in self.results.values() if result.counts == "yes"]

    @property
    def waiting(self) -> list[Result]:
        return [result for result in self.results.values() if result.counts == "not yet"]

    @property
    def points(self) -> float:
        return sum(result.grade.score or 0 for result in self.counted)

    @property
    def out_of(self) -> float:
        return sum(result.grade.max_score for result in self.counted)

    @property
    def percent(self) -> float | None:
        weight = sum(result.weight for result in self.counted)
        return 100 * sum(r.weight * r.share for r in self.counted) / weight if weight else None

    @property
    def slip_days(self) -> int:
        return sum(result.grade.lateness.slip_days for result in self.results.values())

    @property
    def worries(self) -> list[str]:
        """Why they seem to be falling behind."""
        if self.is_stand_in:  # whose other lessons are under another id
            return []
        shares, found = [result.share for result in self.counted], []
        if self.percent is not None and self.percent < 100 * LOW:
            found.append("Under half in total.")
        if missed := [r.grade.lesson for r in self.counted[-2:] if r.state == "absent"]:
            found.append(f"Handed in nothing for {' or '.join(missed)}.")
        elif len(shares) > 1 and max(shares[-2:]) < LOW:
            found.append("Under half in each of the last two lessons.")
        elif len(shares) > 1 and shares[-1] < min(FALL_TO, (mean := fmean(shares[:-1])) - FALL_OF):
            found.append(f"{shares[-1]:.0%} in the last lesson, after a mean of {mean:.0%}.")
        return found


class Term:
    """Of the lessons that anyone has handed in or been given points for."""

    def __init__(self, books: Books):
        self.weights, self.allowance = weights_of(books), books.slip_days()
        self.ledgers: dict[str, Ledger] = {}
        self.grades: dict[str, list[FinalGrade]] = {}
        rows: dict[str, Row] = {}
        for lesson in books.lessons:
            grades = publish(ledger := Ledger(books, lesson))
            if ledger.max_score and any(grade.work or grade.has_points for grade in grades):
                self.ledgers[lesson], self.grades[lesson] = ledger, grades
                unclaimed = any(g.work and g.student in ledger.owners.stand_ins for g in grades)
                for grade in grades:
                    new = Row(grade.student, grade.who, grade.student in ledger.owners.stand_ins)
                    row = rows.setdefault(grade.student, new)
                    counts, state = _standing(grade, unclaimed, ledger.due is not None)
                    row.results[lesson] = Result(grade, self.weights[lesson], counts, state)
        self.rows = sorted(rows.values(), key=_by_name)


def _standing(
    grade: FinalGrade, has_unclaimed_work: bool, has_deadline: bool
) -> tuple[Counts, str]:
    """An absence counts as nothing earned only once it is certain."""
    if grade.state != "absent":
        counts: dict[str, Counts] = {"graded": "yes", "excused": "no"}
        return counts.get(grade.state, "not yet"), grade.state
    deadline = grade.lateness.deadline
    if deadline > datetime.now(UTC) if deadline else has_deadline:
        return "no", "not due"
    is_in_doubt = has_unclaimed_work or grade.remark or grade.holds
    return ("not yet", "absent?") if is_in_doubt else ("yes", "absent")


def _by_name(row: Row) -> tuple[str, ...]:
    who = row.who
    return (who.last_name or who.name or row.student).casefold(), who.name.casefold(), row.student
