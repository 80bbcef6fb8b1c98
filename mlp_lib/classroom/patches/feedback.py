"""`nbgrader generate_feedback` and `release_feedback`, with the course's own pages."""

import contextlib
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from nbgrader.converters import GenerateFeedback
from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.utils import temp_attrs

from ...grading.in_nbgrader import stock_settings
from ...grading.in_nbgrader.layout import lessons_matching, reported_by, student_folders
from ...grading.read.folder import NBGRADER_FILES
from ...plumbing.errors import CourseError, database_errors
from ..course import Course
from ..database.open_course import OpenCourse
from ..database.store import TERM
from ..feedback_folder import write_page
from ..grades.final import FinalGrade
from ..grades.listing import open_deadline_lines, remark_on
from ..grades.term import is_begun
from ..opening import open_course
from ..publishing import LessonGrades, publish


class CourseFeedback(GenerateFeedback):
    """Writes one page for each student, with no script and no outside file."""

    def start(self) -> None:
        with reported_by(self.log), open_course(Course(self.coursedir), self.log.warning) as course:
            stock_settings.refuse_unused(self.config, stock_settings.FOR_FEEDBACK)
            lessons = lessons_matching(course.gradebook, self.coursedir.assignment_id)
            self.run_pre_convert_hook()
            written = sum(self._write_pages(course, lesson) for lesson in lessons)
            self.run_post_convert_hook()
            if not written:
                raise CourseError("No feedback was written. Run `nbgrader autograde` first.")

    def _write_pages(self, course: OpenCourse, name: str) -> int:
        """Write a lesson's pages, and return how many are for students who are not absent."""
        from ..pages.feedback import FeedbackWriter  # few commands need it

        lesson = publish(course, name)
        _warn_of_open_deadlines(self, lesson)
        writer, mode = FeedbackWriter(course, lesson.snapshot), int(str(self.permissions), 8)
        written = []
        grades = lesson.grades if is_begun(lesson.grades) else []
        for grade in filter(self._is_selected, grades):
            if grade.state == "not autograded":
                self.log.warning("No feedback for %s: %s", grade.student, remark_on(grade))
            else:
                page = writer.page(writer.for_student(grade), with_fingerprint=True)
                write_page(course, lesson.snapshot, grade, page, mode)
                written.append(grade)
        folder = self.coursedir.feedback_directory
        self.log.info("%s: wrote %d feedback pages in %s/", name, len(written), folder)
        return sum(grade.state != "absent" for grade in written)

    def _is_selected(self, grade: FinalGrade) -> bool:
        is_excluded = grade.student in self.coursedir.student_id_exclude.split(",")
        return fnmatchcase(grade.student, self.coursedir.student_id) and not is_excluded


class ReleaseFeedback(ExchangeReleaseFeedback):
    """Brings the pages up to date first, and passes over those that the exchange cannot deliver."""

    def copy_files(self) -> None:
        with contextlib.ExitStack() as stack:
            try:
                with database_errors():
                    course = stack.enter_context(
                        open_course(Course(self.coursedir), self.log.warning)
                    )
                    for name in course.lessons():
                        if fnmatchcase(name, self.coursedir.assignment_id.rstrip("/")):
                            _warn_of_open_deadlines(self, publish(course, name))
            except (CourseError, OSError) as error:
                self.fail(str(error))
            excluded = [*self._not_from_exchange(), *course.database.withdrawn.all(TERM)]
            all_excluded = ",".join([self.coursedir.student_id_exclude, *excluded])
            with temp_attrs(self.coursedir, student_id_exclude=all_excluded):
                super().copy_files()

    def _not_from_exchange(self) -> list[str]:
        """Return the students whose work did not come by the exchange, and warn of them.

        nbgrader would stop with a traceback at the first of these.
        """
        folders = student_folders(self.coursedir, "feedback", self.coursedir.assignment_id)
        students = [
            student
            for student, folder in folders.items()
            if not all((folder / name).exists() for name in NBGRADER_FILES)
        ]
        if students:
            self.log.warning(
                "Not handed in by the exchange, so not released: %s", ", ".join(students)
            )
        return students


def _warn_of_open_deadlines(app: CourseFeedback | ReleaseFeedback, lesson: LessonGrades) -> None:
    if lines := open_deadline_lines(lesson.snapshot, lesson.grades, datetime.now(UTC)):
        app.log.warning("%s", "\n".join(lines))
