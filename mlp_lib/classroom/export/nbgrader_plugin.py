"""`nbgrader export`, through nbgrader's plug-in point."""

from dataclasses import replace
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.plugins import ExportPlugin

from ...plumbing.errors import CourseError, database_errors
from ..course import Course
from ..opening import open_course
from ..publishing import publish
from .plain_csv import write_plain_csv


class CourseExport(ExportPlugin):
    """Makes `nbgrader export` write the course's final grades as a plain CSV."""

    def export(self, gradebook: Gradebook) -> None:
        out, wanted = Path(self.to or "grades.csv"), set(map(str, self.student))
        try:
            with (
                database_errors(),
                open_course(Course(self.parent.coursedir), self.log.warning) as course,
            ):
                names = list(map(str, self.assignment)) or course.lessons()
                lessons = [publish(course, name) for name in names]
            if wanted:
                lessons = [
                    replace(lesson, grades=[g for g in lesson.grades if g.student in wanted])
                    for lesson in lessons
                ]
            write_plain_csv(lessons, out)
        except (CourseError, OSError) as error:
            self.parent.fail("%s", error)
        self.log.info("Exported grades to %s", out)
