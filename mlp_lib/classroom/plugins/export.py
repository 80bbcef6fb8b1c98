"""`nbgrader export`."""

from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.plugins import ExportPlugin

from ...plumbing.errors import CourseError, database_errors
from ..course import Course
from ..export.plain_csv import write_csv
from ..grades.publishing import publish
from ..record.books import open_books
from ..record.ledger import Ledger


class CourseExport(ExportPlugin):
    def export(self, gradebook: Gradebook) -> None:
        out, wanted = Path(self.to or "grades.csv"), set(map(str, self.student))
        try:
            with (
                database_errors(),
                open_books(Course(self.parent.coursedir), self.log.warning) as books,
            ):
                lessons = list(map(str, self.assignment)) or books.lessons
                grades = [grade for lesson in lessons for grade in publish(Ledger(books, lesson))]
            write_csv([grade for grade in grades if not wanted or grade.student in wanted], out)
        except (CourseError, OSError) as error:
            self.parent.fail("%s", error)
        self.log.info("Exported grades to %s", out)
