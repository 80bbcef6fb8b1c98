"""What runs in place of nbgrader's Autograde, from the command line and from Formgrader."""

import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING

from nbgrader.converters import Autograde

from ... import own_exercises
from ...grading.autograde import CONFIG_FAILED
from ...grading.in_nbgrader import stock_settings
from ...grading.in_nbgrader.layout import lessons_matching, reported_by, student_folders
from ...grading.in_nbgrader.settings import Grader
from ...plumbing.errors import CourseError
from ...running.sandbox.client import Mode, Sandbox
from .. import tokens
from ..course import Course
from ..database.open_course import OpenCourse
from ..opening import open_course

if TYPE_CHECKING:
    from ..actions.regrading import Regrade


class CourseAutograde(Autograde):
    """`nbgrader autograde`, with the course's grader and its sandbox."""

    def start(self) -> None:
        with reported_by(self.log):
            if waiting := self._grade_lessons(self._settings()):
                raise CourseError(f"Needing attention, for the reasons above: {waiting}.")

    def _settings(self) -> Grader:
        """Return the grader's settings, or raise CourseError if they cannot be used."""
        settings = Grader(parent=self)
        if settings.seed < 0:  # the default, so the course's config has not set it
            raise CourseError(CONFIG_FAILED)
        stock_settings.refuse_unused(self.config, stock_settings.for_autograde(settings))
        if not settings.confine:
            tokens.refuse_unconfined("Grader.confine is off")
            self.log.warning("Grader.confine is off: students' code runs with your rights.")
        return settings

    def _grade_lessons(self, settings: Grader) -> int:
        """Grade each selected lesson, and return how many submissions need attention."""
        directory = self.coursedir
        own_exercises.use(Path(directory.root))  # reload them: Formgrader can run for days
        mode: Mode = "landlock" if settings.confine else "unconfined"
        with (
            open_course(Course(directory), self.log.warning) as course,
            # Started first, so that it loads MXNet while this process does.
            Sandbox(settings.workers, settings.limits, mode, self._paths_to_hide()) as sandbox,
        ):
            lessons = lessons_matching(course.gradebook, directory.assignment_id)
            handed_in = [n for n in lessons if student_folders(directory, "submitted", n)]
            if not handed_in:
                where = self._format_source(directory.assignment_id, directory.student_id)
                raise CourseError(f"Nothing has been handed in: there is no {where}.")
            return sum(self._grade_lesson(name, settings, course, sandbox) for name in handed_in)

    def _paths_to_hide(self) -> list[Path]:
        """Return the paths that students' code must not be able to read."""
        steps = ("source", "submitted", "autograded", "feedback")
        root = Path(self.coursedir.root)
        return [
            root,
            root / "nbgrader_config.py",
            tokens.token_file(),
            *(root / getattr(self.coursedir, f"{step}_directory") for step in steps),
        ]

    def _grade_lesson(
        self, name: str, settings: Grader, course: OpenCourse, sandbox: Sandbox
    ) -> int:
        """Grade the submissions that need it, and return how many need attention."""
        # Not at the top: every nbgrader command imports this file, and these import MXNet.
        from ...grading.in_nbgrader.class_run import ClassRun
        from ...grading.in_nbgrader.gradebook import LessonGradebook
        from ..actions.regrading import GradingRun, Regrade
        from ..solution_checks import require_python, require_sound_exercises
        from .stock_run import StockRun

        gradebook = LessonGradebook(course.gradebook, name)
        if not fnmatch.filter(gradebook.notebooks, self.coursedir.notebook_id):
            raise CourseError(f"{name} has no notebook {self.coursedir.notebook_id}.")
        is_stock = name in settings.leave_to_nbgrader
        lessons = [] if is_stock else gradebook.load_lessons(self.coursedir)
        for lesson in lessons:
            require_python(lesson.notebook, lesson.name, name)
        run: GradingRun
        if is_stock:
            tokens.refuse_unconfined(f"{name} is left to nbgrader")
            self.log.warning("%s is left to nbgrader: students' code runs with your rights.", name)
            run = StockRun(self, course, name)
        else:
            rules = stock_settings.file_rules(self.config, self.coursedir, name)
            enrolled = None if self.create_student else gradebook.students()
            run = ClassRun(lessons, settings, rules, sandbox, enrolled, self.log)
        regrade = Regrade(course, name, run, gradebook, int(str(self.permissions), 8))
        folders = student_folders(self.coursedir, "submitted", name)
        to_grade = {
            who: path for who, path in folders.items() if self.force or regrade.needs_grading(who)
        }
        runs_confined = to_grade and not is_stock
        if runs_confined:
            sandbox.require_working()
            for lesson in lessons:
                require_sound_exercises(lesson, name, self.coursedir, sandbox)
            self.notebooks = [str(p) for f in to_grade.values() for p in sorted(f.glob("*.ipynb"))]
            self.run_pre_convert_hook()
        self._grade_and_save(regrade, to_grade, is_stock)
        summary = regrade.finish(folders)
        if runs_confined:
            self.run_post_convert_hook()
        self.log.info("%s", summary)
        return summary.needing_attention

    def _grade_and_save(
        self, regrade: "Regrade", to_grade: dict[str, Path], is_stock: bool
    ) -> None:
        """Grade these folders, and store and log each result as it comes."""
        regrade.begin(to_grade)
        if is_stock:  # stock nbgrader writes to the gradebook itself
            for submission in to_grade:
                regrade.retire_old_result(submission)
        for done, graded in enumerate(regrade.run.grade_all(to_grade), 1):
            self.log.info(
                "[%d/%d] %s: %s", done, len(to_grade), graded.submission, regrade.save(graded)
            )
