"""Work out a lesson's grades, and bring everything that shows them into line.

That is nbgrader's gradebook, the pages in feedback/, and the same for any later lesson whose slip
days have changed.
"""

from collections.abc import Collection
from dataclasses import dataclass

from .database.open_course import OpenCourse
from .database.snapshot import Snapshot, lessons_sharing_slip_days, read_timeline, take_snapshot
from .database.sync import sync, sync_times
from .feedback_folder import refresh_pages
from .gradebook_writing import write_gradebook
from .grades.final import FinalGrade, all_grades
from .grades.lateness import days_to_cover


@dataclass(frozen=True)
class LessonGrades:
    snapshot: Snapshot
    grades: list[FinalGrade]  # of everyone who has not withdrawn


def current_grades(
    course: OpenCourse, lesson: str, only: Collection[str] | None = None
) -> LessonGrades:
    """Sync and publish a lesson, for a command that makes no change of its own."""
    return publish(course, sync(course, lesson, only))


def publish_changes(course: OpenCourse, lesson: str) -> LessonGrades:
    """Publish a lesson that was synced, and then changed by this command."""
    return publish(course, take_snapshot(course, lesson))


def publish(course: OpenCourse, snapshot: Snapshot) -> LessonGrades:
    grades = _publish_lesson(course, snapshot)
    if course.can_write and snapshot.only is None:
        _publish_later_lessons(course, snapshot)
    return LessonGrades(snapshot, [grade for grade in grades if not grade.is_withdrawn])


def _publish_lesson(course: OpenCourse, snapshot: Snapshot) -> list[FinalGrade]:
    grades = all_grades(snapshot)
    if course.can_write:
        write_gradebook(course, snapshot, grades)
        refresh_pages(course, snapshot, grades)
    return grades


def _publish_later_lessons(course: OpenCourse, snapshot: Snapshot) -> None:
    """Those whose lateness has changed here have other slip days left for the later lessons."""
    if not snapshot.slip_days:
        return
    lesson, timeline = snapshot.lesson.name, snapshot.timeline
    before = course.database.days_late.all(lesson)
    days_late = {s: days for s in snapshot.students if (days := days_to_cover(timeline, s))}
    changed = {student for student, _ in before.items() ^ days_late.items()}
    if not changed:
        return
    for later in course.lessons():
        if later > lesson and lessons_sharing_slip_days(course, later):
            sync_times(course, later)
            owners = read_timeline(course, later).roster.submission_of
            if submissions := {owners[student] for student in changed if student in owners}:
                _publish_lesson(course, sync(course, later, only=submissions))
    course.database.days_late.replace_all(lesson, days_late)
