"""Make nbgrader's gradebook agree with the final grades: their times, penalties and states."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from nbgrader.api import Grade, SubmittedAssignment, SubmittedNotebook
from sqlalchemy import update

from .database.gradebook import GradebookEntry
from .database.open_course import OpenCourse
from .database.snapshot import Snapshot
from .grades.final import FinalGrade, by_submission
from .records import Mark, NbgraderExtension, cell_key

NO_EXTENSION = NbgraderExtension(None, [None])


def write_gradebook(course: OpenCourse, snapshot: Snapshot, grades: list[FinalGrade]) -> None:
    """Update each entry of the gradebook that differs from its final grade.

    A manual mark is changed only when its cell's maximum has changed.
    """
    updates = _Updates(snapshot)
    grade_of_submission = by_submission(grades)
    for submission, entry in snapshot.entries.items():
        updates.add(submission, entry, grade_of_submission.get(submission))
    updates.save(course)


class _Updates:
    """Collects the changes to the gradebook, and then saves them together."""

    def __init__(self, snapshot: Snapshot):
        self.snapshot = snapshot
        self.rows: dict[type, list[dict[str, Any]]] = defaultdict(list)
        self.rescaled: list[tuple[str, float | None, float]] = []  # a row's id, from, and to
        # Our records of what we write, so that the next sync does not take it for a person's edit.
        self.marks: dict[str, Mark] = {}
        self.extensions: dict[str, NbgraderExtension] = {}

    def add(self, submission: str, entry: GradebookEntry, grade: FinalGrade | None) -> None:
        """Queue whatever has to change in one submission's entry."""
        open_cells = _cells_needing_a_grade(entry, grade)
        for cell, score in entry.scores.items():
            if score.needs_manual_grade != (cell in open_cells):
                self.rows[Grade].append({"id": score.id, "needs_manual_grade": cell in open_cells})
        if grade is None or grade.state == "not autograded":  # the entry is of earlier work
            return
        self._add_times(submission, entry, grade)
        self._add_marks(submission, entry, grade)
        self._add_penalty(entry, grade)

    def _add_penalty(self, entry: GradebookEntry, grade: FinalGrade) -> None:
        """Queue the late penalty that makes nbgrader's score equal the final grade.

        nbgrader's score is the sum of the cells less the penalty, so the penalty also carries the
        difference that a total by hand makes.
        """
        penalty = 0.0
        if grade.has_points:
            penalty = round(entry.sum_of_cells(grade.scores.manual) - grade.after_penalty, 9)
        if abs(penalty - entry.penalty) > 1e-9:
            first, *others = sorted(entry.penalties)
            for notebook_id, points in {first: penalty, **dict.fromkeys(others, 0)}.items():
                row = {"id": notebook_id, "late_submission_penalty": points}
                self.rows[SubmittedNotebook].append(row)

    def _add_times(self, submission: str, entry: GradebookEntry, grade: FinalGrade) -> None:
        """Queue the time of handing in and the extension, if they differ."""
        known = self._recorded_extension(submission)
        present_seconds = entry.extension.total_seconds() if entry.extension else None
        if present_seconds not in known.in_gradebook:
            return  # someone granted an extension a moment ago, and the next sync records it
        handed_in, deadline = grade.lateness.handed_in, grade.lateness.deadline
        timestamp = handed_in.replace(tzinfo=None) if handed_in else None
        due, extension = self.snapshot.lesson.due, None
        if deadline and due and deadline != due:
            extension = deadline - due
        if (timestamp, extension) != (entry.timestamp, entry.extension or None):
            row = {"id": entry.id, "timestamp": timestamp, "extension": extension}
            self.rows[SubmittedAssignment].append(row)
        seconds = extension.total_seconds() if extension else None
        if known.in_gradebook != [seconds]:
            self.extensions[submission] = replace(known, in_gradebook=[seconds])

    def _add_marks(self, submission: str, entry: GradebookEntry, grade: FinalGrade) -> None:
        """Queue the manual scores that have to follow a new maximum."""
        for cell, points in grade.scores.manual.items():
            key, score = cell_key(submission, cell), entry.scores[cell]
            if self.snapshot.marks[key].in_gradebook != [points]:
                self.marks[key] = replace(self.snapshot.marks[key], in_gradebook=[points])
            if score.manual != points:
                self.rescaled.append((score.id, score.manual, points))

    def _recorded_extension(self, submission: str) -> NbgraderExtension:
        return self.snapshot.timeline.nbgrader_extensions.get(submission, NO_EXTENSION)

    def save(self, course: OpenCourse) -> None:
        """Write the queued changes to the gradebook, and record them as ours.

        A run can be killed between the writes to the two databases. So while the gradebook is
        written, both the old and the new values are on record as ours.
        """
        marks_meanwhile = {
            key: replace(
                mark, in_gradebook=mark.in_gradebook + self.snapshot.marks[key].in_gradebook
            )
            for key, mark in self.marks.items()
        }
        extensions_meanwhile = {
            key: replace(
                new, in_gradebook=new.in_gradebook + self._recorded_extension(key).in_gradebook
            )
            for key, new in self.extensions.items()
        }
        self._record(course, marks_meanwhile, extensions_meanwhile)
        db = course.gradebook.db
        for table, rows in self.rows.items():
            db.execute(update(table), rows)
        for row_id, old, new in self.rescaled:  # unless someone has marked it again meanwhile
            db.query(Grade).filter_by(id=row_id, manual_score=old).update({"manual_score": new})
        db.commit()
        self._record(course, self.marks, self.extensions)

    def _record(
        self, course: OpenCourse, marks: dict[str, Mark], extensions: dict[str, NbgraderExtension]
    ) -> None:
        course.database.marks.put(self.snapshot.lesson.name, marks)
        course.database.nbgrader_extensions.put(self.snapshot.lesson.name, extensions)


def _cells_needing_a_grade(entry: GradebookEntry, grade: FinalGrade | None) -> set[str]:
    """Return the cells to flag as needing a manual grade: at least one, unless it is final.

    nbgrader calls an entry graded when none of its cells needs a manual grade.
    """
    if grade is None:
        return set(entry.scores)
    if grade.state == "graded":
        return set()
    return {*grade.scores.unmarked, *grade.scores.held_cells} or set(entry.scores)
