"""`nbgrader generate_feedback`: one page for each student, with no script and no outside file."""

from fnmatch import fnmatchcase

from nbgrader.converters import GenerateFeedback
from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.utils import temp_attrs

from ...grading.in_nbgrader import stock_settings
from ...grading.in_nbgrader.layout import (
    lessons_matching,
    reported_by,
    share_with_group,
    student_folders,
)
from ...grading.read.folder import NBGRADER_FILES, Folder
from ...plumbing.errors import CourseError
from ...plumbing.files import replace_files
from ..course import Course
from ..grades.final import FinalGrade
from ..grades.publishing import publish
from ..record.books import open_books
from ..record.ledger import Ledger


class CourseFeedback(GenerateFeedback):
    """Every page is written afresh each time, so none outlives a regrade or an extension."""

    def start(self) -> None:
        with reported_by(self.log), open_books(Course(self.coursedir), self.log.warning) as books:
            stock_settings.refuse_unused(self.config, stock_settings.FOR_FEEDBACK)
            lessons = lessons_matching(books.gradebook, self.coursedir.assignment_id)
            self.run_pre_convert_hook()
            written = sum(self._write_pages(Ledger(books, lesson)) for lesson in lessons)
            self.run_post_convert_hook()
            if not written:
                raise CourseError("No feedback was written. Run `nbgrader autograde` first.")

    def _write_pages(self, ledger: Ledger) -> int:
        from ..pages.feedback import Feedback, FeedbackPages  # few commands need the typesetter
        from ..pages.render import encoded

        course, lesson, page = ledger.books.course, ledger.lesson, f"{ledger.notebook.name}.html"
        grades, pages = publish(ledger), FeedbackPages(ledger)
        is_begun = any(grade.work or grade.has_points for grade in grades)
        files: dict[str, dict[str, bytes]] = {}
        for grade in filter(self._is_selected, grades if is_begun else []):
            if grade.state == "not autograded":
                self.log.warning("No feedback for %s: %s", grade.student, grade.note)
            else:
                files[grade.student] = _bookkeeping(ledger, grade)
                files[grade.student][page] = encoded(pages.page(Feedback.for_student(grade)))
        for student in {*files, *student_folders(self.coursedir, "feedback", lesson)}:
            output, mode = course.folder("feedback", student, lesson), int(str(self.permissions), 8)
            replace_files(output, files.get(student, {}), [*NBGRADER_FILES, page], mode)
            share_with_group(self.coursedir, output)
        where = self.coursedir.feedback_directory
        self.log.info("%s: wrote %d feedback pages in %s/", lesson, len(files), where)
        return sum(grade.student in files and grade.state != "absent" for grade in grades)

    def _is_selected(self, grade: FinalGrade) -> bool:
        is_excluded = grade.student in self.coursedir.student_id_exclude.split(",")
        return fnmatchcase(grade.student, self.coursedir.student_id) and not is_excluded


def _bookkeeping(ledger: Ledger, grade: FinalGrade) -> dict[str, bytes]:
    """What the exchange needs, of which grading keeps a copy."""
    graded = ledger.books.course.folder("autograded", grade.student, ledger.lesson)
    folder = ledger.folders.get(grade.student, graded)
    return (
        Folder.scan(folder).bookkeeping() if grade.work == grade.student and folder.is_dir() else {}
    )


class ReleaseFeedback(ExchangeReleaseFeedback):
    """Stock stops with a traceback at the first submission that did not come by the exchange."""

    def copy_files(self) -> None:
        folders = student_folders(self.coursedir, "feedback", self.coursedir.assignment_id)
        others = [
            s for s, path in folders.items() if not all((path / n).exists() for n in NBGRADER_FILES)
        ]
        if others:
            self.log.warning(
                "Not handed in by the exchange, so not released: %s", ", ".join(others)
            )
        excluded = ",".join([self.coursedir.student_id_exclude, *others])
        with temp_attrs(self.coursedir, student_id_exclude=excluded):
            super().copy_files()
