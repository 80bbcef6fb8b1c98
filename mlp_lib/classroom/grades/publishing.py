"""Make nbgrader's gradebook say what the record does: times, extensions, penalties and states."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

from nbgrader.api import Grade, SubmittedAssignment, SubmittedNotebook
from sqlalchemy import update

from ..course import Course
from ..record.books import Books, open_books
from ..record.entries import Entry
from ..record.facts import Grant, Mark
from ..record.ledger import Ledger
from ..record.store import differences
from .final import FinalGrade, Grades, leading
from .lateness import Calendar


def final_grades(course: Course, lesson: str) -> list[FinalGrade]:
    with open_books(course) as books:
        return publish(Ledger(books, lesson))


def publish_from(books: Books, lesson: str) -> list[FinalGrade]:
    """After a change to this lesson's record, which can leave later ones other slip days."""
    grades = publish(ledger := Ledger(books, lesson))
    if books.slip_days():
        calendar = Calendar(ledger)
        late = {s: days for s in ledger.owners.students if (days := calendar.days_to_cover(s))}
        if late != books.store.days_late.of(lesson):
            for later in (Ledger(books, name) for name in books.lessons if name > lesson):
                if later.policy.per_day and later.entries:
                    publish(later)
            ledger.remember(
                books.store.days_late, differences(books.store.days_late.of(lesson), late)
            )
    return grades


def publish(ledger: Ledger) -> list[FinalGrade]:
    """Returns every student's grade."""
    grades = Grades(ledger).all()
    if ledger.books.may_write:
        changes, shown = _Changes(ledger), by_work(grades)
        for work, entry in ledger.entries.items():
            changes.add(work, entry, shown.get(work))
        changes.save()
    return grades


def publish_work(ledger: Ledger, work: str) -> None:
    if ledger.books.may_write and work in ledger.entries:
        changes = _Changes(ledger)
        changes.add(work, ledger.entries[work], Grades(ledger).for_work(work))
        changes.save()


def by_work(grades: list[FinalGrade]) -> dict[str, FinalGrade]:
    members = defaultdict(list)
    for grade in (grade for grade in grades if grade.work):
        members[grade.work].append(grade)
    return {work: leading(each) for work, each in members.items()}


class _Changes:
    def __init__(self, ledger: Ledger):
        self.ledger, self.db = ledger, ledger.books.gradebook.db
        self.known_marks, self.known_grants = ledger.marks, ledger.grants
        self.rows: dict[type, list[dict[str, Any]]] = defaultdict(list)
        self.marks: dict[str, Mark] = {}
        self.grants: dict[str, Grant] = {}
        self.rescaled: list[tuple[str, float | None, float]] = []

    def add(self, work: str, entry: Entry, grade: FinalGrade | None) -> None:
        open_cells = _open_cells(entry, grade)
        for cell, score in entry.scores.items():
            if score.needs_manual_grade != (cell in open_cells):
                self.rows[Grade].append({"id": score.id, "needs_manual_grade": cell in open_cells})
        if grade is None or grade.state == "not autograded":  # the entry is of earlier work
            return
        self._set_times(work, entry, grade)
        self._set_marks(work, entry, grade.scores.manual)
        # nbgrader's score is the cells' sum less this, which so has to carry a total by hand too.
        penalty = round(entry.raw(grade.scores.manual) - grade.so_far, 9) if grade.has_points else 0
        if penalty != (entry.penalty or 0):
            change = {"id": entry.notebook_id, "late_submission_penalty": penalty}
            self.rows[SubmittedNotebook].append(change)

    def _set_times(self, work: str, entry: Entry, grade: FinalGrade) -> None:
        time, deadline, due = grade.lateness.handed_in, grade.lateness.deadline, self.ledger.due
        time = time.replace(tzinfo=None) if time else None
        extension: timedelta | None = (deadline - due or None) if deadline and due else None
        if (time, extension) != (entry.timestamp, entry.extension or None):
            change = {"id": entry.id, "timestamp": time, "extension": extension}
            self.rows[SubmittedAssignment].append(change)
        grant = self.known_grants.get(work, Grant(None, [None]))
        if grant.shown != (shown := [extension.total_seconds() if extension else None]):
            self.grants[work] = replace(grant, shown=shown)

    def _set_marks(self, work: str, entry: Entry, manual: Mapping[str, float]) -> None:
        for cell, points in manual.items():
            score, mark = entry.scores[cell], self.known_marks[key := f"{work}/{cell}"]
            if mark.shown != [points]:
                self.marks[key] = replace(mark, shown=[points])
            if score.manual != points:
                self.rescaled.append((score.id, score.manual, points))

    def save(self) -> None:
        """While the gradebook is written, neither its old value nor its new one is a person's."""
        store, unset = self.ledger.store, Grant(None, [None])
        with store.transaction():
            both = {
                k: replace(m, shown=m.shown + self.known_marks[k].shown)
                for k, m in self.marks.items()
            }
            self.ledger.remember(store.marks, both)
            either = {
                w: replace(g, shown=g.shown + self.known_grants.get(w, unset).shown)
                for w, g in self.grants.items()
            }
            self.ledger.remember(store.grants, either)
        for table, rows in self.rows.items():
            self.db.execute(update(table), rows)
        for row, old, new in self.rescaled:  # unless someone has marked it again meanwhile
            self.db.query(Grade).filter_by(id=row, manual_score=old).update({"manual_score": new})
        self.db.commit()
        self.ledger.remember(store.marks, self.marks)
        self.ledger.remember(store.grants, self.grants)
        self.ledger.forget_gradebook()


def _open_cells(entry: Entry, grade: FinalGrade | None) -> set[str]:
    """nbgrader calls an entry graded when none of its cells needs a manual grade."""
    if grade and grade.state == "graded":
        return set()
    particular = {*grade.scores.waiting, *grade.scores.held_cells} if grade else set()
    return particular or set(entry.scores)
