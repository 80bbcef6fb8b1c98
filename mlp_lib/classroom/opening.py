"""Open a course for one command.

Every command goes the same way:

    with open_course(course) as course:      # lock, and migrate an older format
        before = sync(course, lesson)        # record outside changes, and take a snapshot
        ...                                  # make the change in course.database
        grades = publish(course, lesson).grades
"""

import contextlib
from collections.abc import Callable, Iterator

from ..grading.in_nbgrader.layout import course_lock
from .course import Course
from .database import schema
from .database.open_course import OpenCourse
from .database.store import Database
from .migrations.migrate import migrate


@contextlib.contextmanager
def open_course(course: Course, say: Callable[[str], None] | None = print) -> Iterator[OpenCourse]:
    """Lock a course and open its databases.

    `say` is told if another run has to finish first, and at the end, of the grades that slip days
    have moved. With no `say`, it does not wait. If the lock is taken, the course is then open
    for reading.
    """
    with (
        course_lock(course.root, say) as has_lock,
        course.open_gradebook() as gradebook,
        Database(course.root, can_write=has_lock) as database,
    ):
        if database.version < schema.VERSION:
            old_version = database.version
            migrate(course, gradebook)
            if old_version and say:
                say(
                    f"The records in {course.root} are now in format {schema.VERSION}. Copies of "
                    f"the old ones end in .format-{old_version}."
                )
        opened = OpenCourse(course.directory, gradebook, database)
        yield opened
        if say:
            for lesson, moved in sorted(opened.moved_grades.items()):
                say(f"Slip days have moved these grades. If you exported {lesson}, do so again:")
                for student, change in sorted(moved.items()):
                    say(f"  {student}: {change}")
