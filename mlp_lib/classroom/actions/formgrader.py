"""Take a mark or a comment that someone enters in Formgrader."""

import math
from dataclasses import dataclass, replace

from nbgrader.api import Comment, Grade

from ...plumbing.errors import CourseError
from ..database.gradebook import read_lesson
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..database.sync import mark_change, new_mark, sync
from ..grades import deciding
from ..grades.final import all_grades
from ..publishing import publish
from ..records import Change, Mark, cell_key
from ..times import now

SOURCE = "Formgrader"
BUSY = "Another run is working in this course. Save again when it has finished."
ANSWER_CHANGED = (
    "Yours was not saved. Since you opened this page, the submission has been graded again and "
    "this answer has changed. Reload the page to read the new one."
)


@dataclass(frozen=True)
class PageView:
    """What a submission's page showed when it was opened."""

    files: str  # their digest
    answers: dict[str, str]  # a digest, by graded cell
    maxima: dict[str, float]
    holds: list[str]  # the ids of the holds on single cells


def view_of(snapshot: Snapshot, submission: str) -> PageView:
    """Return what a page shows now. The snapshot is of this submission only."""
    result = snapshot.result_of(submission)
    holds = [hold.id for grade in all_grades(snapshot) for hold in grade.scores.holds]
    return PageView(result.digest, result.answers, snapshot.lesson.maxima, sorted(set(holds)))


def enter_mark(
    course: OpenCourse, row: Grade, points: float | None, extra: float | None, seen: PageView | None
) -> None:
    """Store a cell's score and extra credit, unless its page is out of date.

    Saving the same score again, as Resolve does, confirms it for the answer on the page.
    """
    lesson, submission = row.assignment.name, row.assignment.student_id
    before = sync(course, lesson, only=[submission])
    cell = before.lesson.graded_cell_names[row.cell_id]
    maximum = before.lesson.maxima[cell]
    _refuse_outdated_page(before, submission, cell, seen)
    is_only_extra = points == row.manual_score and (extra or 0) != (row.extra_credit or 0)
    if points is not None and not is_only_extra and not 0 <= points <= maximum:
        raise CourseError(f"Not saved: {cell} is out of {maximum:g}. For more, use extra credit.")
    if extra is not None and not 0 <= extra < math.inf:
        raise CourseError("Not saved: extra credit is a number from 0 up.")
    # Without the lock, only the gradebook is written, and the next sync records the mark. That
    # notices a changed value, but not one that was saved again to confirm it.
    is_being_graded = any(grade.state == "not autograded" for grade in all_grades(before))
    if not course.can_write and (is_being_graded or points == row.manual_score):
        raise CourseError(BUSY)

    row.manual_score, row.extra_credit = points, extra
    row.needs_manual_grade = points is None and row.auto_score is None
    course.gradebook.db.commit()
    known = before.mark_on(submission, cell)
    mark: Mark | None
    if is_only_extra and known and known.points is not None:
        mark = replace(known, extra=extra)
    else:
        mark = new_mark(points, extra, maximum, before.result_of(submission), cell)
    with course.database.transaction():
        course.database.marks.put(lesson, {cell_key(submission, cell): mark})
        course.database.log(lesson, [mark_change(submission, cell, mark, SOURCE)])
        if seen and points is not None and not is_only_extra:
            _settle_conflicts(course, before, cell, seen)
    publish(course, lesson, only=[submission])


def enter_comment(course: OpenCourse, row: Comment, text: str | None) -> None:
    """Store the comment on a cell, log it, and bring the submission's feedback up to date."""
    lesson, submission = row.assignment.name, row.assignment.student_id
    row.manual_comment = text
    course.gradebook.db.commit()
    cell = read_lesson(course.gradebook, lesson).commented_cell_names[row.cell_id]
    data = {"cell": cell, "text": text or ""}
    course.database.log(lesson, [Change(submission, "comment", SOURCE, data)])
    publish(course, lesson, only=[submission])


def _refuse_outdated_page(
    snapshot: Snapshot, submission: str, cell: str, seen: PageView | None
) -> None:
    """Raise CourseError if the cell's answer or maximum has changed since the page opened."""
    if seen is None:
        return
    result, maximum = snapshot.result_of(submission), snapshot.lesson.maxima[cell]
    is_same_answer = cell in seen.answers and seen.answers[cell] == result.answers.get(cell)
    if seen.files != result.digest and not is_same_answer:
        raise CourseError(ANSWER_CHANGED)
    if seen.maxima.get(cell) != maximum:
        raise CourseError(
            f"Yours was not saved. {cell} is now out of {maximum:g}. Reload the page."
        )


def _settle_conflicts(course: OpenCourse, before: Snapshot, cell: str, seen: PageView) -> None:
    """Settle the conflicts on a cell that the page showed, since the new mark decides them."""
    made, decisions = now(), []
    for grade in all_grades(before):
        holds = [
            hold
            for hold in grade.scores.holds
            if hold.code == "marks-differ" and hold.about["cell"] == cell and hold.id in seen.holds
        ]
        if holds:
            decisions.append(replace(deciding.accept(before, grade, holds, made), source=SOURCE))
    course.database.put_decisions(before.lesson.name, decisions)
