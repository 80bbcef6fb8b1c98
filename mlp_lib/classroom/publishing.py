"""Work out a lesson's grades, and bring everything that shows them into line.

That is nbgrader's gradebook, the pages in feedback/, and the same for any later lesson whose slip
days have changed.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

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
    # By student, each late grade that differs from when it was last published, in words.
    moved: dict[str, str] = field(default_factory=dict)


def publish(course: OpenCourse, lesson: str, only: Collection[str] | None = None) -> LessonGrades:
    """Return a lesson's grades, after writing them wherever they are shown.

    `only` limits this to some submissions. It always syncs first: the lock does not cover the
    gradebook, so Formgrader may have written to that meanwhile.
    """
    snapshot = sync(course, lesson, only)
    with_withdrawn = all_grades(snapshot)
    grades = [grade for grade in with_withdrawn if not grade.is_withdrawn]
    if not course.can_write:
        return LessonGrades(snapshot, grades)
    write_gradebook(course, snapshot, with_withdrawn)
    refresh_pages(course, snapshot, with_withdrawn)
    moved = _store_late_grades(course, lesson, grades)
    if only is None:
        _publish_later_lessons(course, snapshot)
    return LessonGrades(snapshot, grades, moved)


def publish_for_slip_days(
    course: OpenCourse, lesson: str, only: Collection[str] | None = None
) -> None:
    """Publish a lesson whose slip days may have changed, and note the grades that this moves."""
    if moved := publish(course, lesson, only).moved:
        course.moved_grades.setdefault(lesson, {}).update(moved)


def _store_late_grades(course: OpenCourse, lesson: str, grades: list[FinalGrade]) -> dict[str, str]:
    """Store the grades of late work, and return those that have moved, with the old and the new."""
    stored = course.database.late_grades.all(lesson)
    changes: dict[str, str | None] = {}
    moved = {}
    for grade in grades:
        before, after = stored.get(grade.student), None
        if grade.lateness.days:
            after = "not final" if grade.score is None else grade.points_text
        if after != before:
            changes[grade.student] = after
            if before and after:
                now = grade.state if grade.score is None else grade
                moved[grade.student] = f"was {before}, and is now {now}"
    course.database.late_grades.put(lesson, changes)
    return moved


def _publish_later_lessons(course: OpenCourse, snapshot: Snapshot) -> None:
    """Publish the later lessons again, for the students whose lateness has changed here.

    They now have a different number of slip days left for those lessons.
    """
    if not snapshot.slip_days:
        return
    lesson, roster = snapshot.lesson.name, snapshot.roster
    before = course.database.days_late.all(lesson)
    days_late: dict[str, int | str] = {}
    for student in snapshot.students:
        days = days_to_cover(snapshot.timeline, student)
        if days.at_most:
            days_late[student] = days.known if days.known == days.at_most else "in doubt"
    changed = {student for student, _ in before.items() ^ days_late.items()}
    if not changed:
        return
    # Work with no known student, as under blind marking, may have been anyone's.
    could_be_anyone = not changed <= set(roster.students) - set(roster.placeholders)
    for later in course.lessons():
        if later > lesson and course.late_policy(later).per_day:
            sync_times(course, later)
            owners = read_timeline(course, later).roster.submission_of
            students = set(changed)
            if could_be_anyone:
                students.update(course.database.late_grades.all(later))
            if submissions := {owners[student] for student in students if student in owners}:
                publish_for_slip_days(course, later, only=submissions)
    course.database.days_late.replace_all(lesson, days_late)
