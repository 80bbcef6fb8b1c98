"""Work out a lesson's grades, and bring everything that shows them into line.

That is nbgrader's gradebook, the pages in feedback/, and the same for any later lesson whose slip
days have changed.
"""

from collections.abc import Collection
from dataclasses import dataclass

from .database.open_course import OpenCourse
from .database.snapshot import Snapshot, read_timeline
from .database.sync import sync, sync_times
from .feedback_folder import refresh_pages
from .gradebook_writing import write_gradebook
from .grades.final import FinalGrade, all_grades
from .grades.lateness import days_to_cover


@dataclass(frozen=True)
class LessonGrades:
    """A lesson's final grades, and the snapshot that they were worked out from."""

    snapshot: Snapshot
    grades: list[FinalGrade]  # of everyone who has not withdrawn


def publish(course: OpenCourse, lesson: str, only: Collection[str] | None = None) -> LessonGrades:
    """Return a lesson's grades, after writing them wherever they are shown.

    `only` limits this to some submissions. It always syncs first: the lock does not cover the
    gradebook, so Formgrader may have written to that meanwhile.
    """
    snapshot = sync(course, lesson, only)
    grades = _write_grades(course, snapshot)
    if course.can_write and only is None:
        _publish_later_lessons(course, snapshot)
    return LessonGrades(snapshot, [grade for grade in grades if not grade.is_withdrawn])


def _write_grades(course: OpenCourse, snapshot: Snapshot) -> list[FinalGrade]:
    """Return every grade. If the course is writable, update the gradebook and the pages too."""
    grades = all_grades(snapshot)
    if course.can_write:
        write_gradebook(course, snapshot, grades)
        refresh_pages(course, snapshot, grades)
    return grades


def _publish_later_lessons(course: OpenCourse, snapshot: Snapshot) -> None:
    """Publish the later lessons again, for the students whose lateness has changed here.

    They now have a different number of slip days left for those lessons.
    """
    if not snapshot.slip_days:
        return
    lesson, timeline = snapshot.lesson.name, snapshot.timeline
    before = course.database.days_late.all(lesson)
    days_late = {}
    for student in snapshot.students:
        if days := days_to_cover(timeline, student):
            days_late[student] = days
    changed = {student for student, _ in before.items() ^ days_late.items()}
    if not changed:
        return
    for later in course.lessons():
        if later > lesson and course.late_policy(later).per_day:
            sync_times(course, later)
            owners = read_timeline(course, later).roster.submission_of
            if submissions := {owners[student] for student in changed if student in owners}:
                _note_moved_grades(course, publish(course, later, only=submissions))
    course.database.days_late.replace_all(lesson, days_late)


def _note_moved_grades(course: OpenCourse, later: LessonGrades) -> None:
    """Note each grade that spends other slip days than it did by the stored days late."""
    snapshot = later.snapshot
    stored = [course.database.days_late.all(one.lesson.name) for one in snapshot.earlier_lessons]
    for grade in later.grades:
        left_before = max(snapshot.slip_days - sum(one.get(grade.student, 0) for one in stored), 0)
        spent_before = min(days_to_cover(snapshot.timeline, grade.student), left_before)
        if grade.state == "graded" and grade.lateness.slip_days != spent_before:
            course.moved_grades[grade.lesson, grade.student] = str(grade)
