"""Grade an assignment that `c.Grader.leave_to_nbgrader` names: by stock nbgrader, unconfined."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import Autograde
from nbgrader.converters.base import NbGraderException
from nbgrader.utils import temp_attrs

from ...grading.hold import Hold
from ...grading.in_nbgrader.class_run import GradedSubmission
from ...grading.in_nbgrader.graded_notebook import flagged_notebook
from ...grading.in_nbgrader.stock_notebooks import stock_graded_cells
from ...grading.read.folder import Folder
from ...grading.score.result import Result
from ...notebook.document import Notebook
from ..database.gradebook import read_entries, read_lesson
from ..database.open_course import OpenCourse

FAILED = "nbgrader could not grade it. Its reason is in the log, above."


class StockRun:
    """Runs nbgrader's own Autograde, as a `GradingRun`.

    It takes one submission at a time, since nbgrader skips whatever has no newer timestamp.
    """

    rules = "stock nbgrader"

    def __init__(self, command: Autograde, course: OpenCourse, lesson: str):
        self._command, self._course = command, course
        self._lesson = read_lesson(course.gradebook, lesson)
        self.notebooks = [f"{name}.ipynb" for name in self._lesson.notebooks]
        self.exercise_files: dict[str, str] = {}

    def grade_all(self, folders: Mapping[str, Path]) -> Iterator[GradedSubmission]:
        for submission, path in folders.items():
            yield self._grade(submission, Folder.scan(path))

    def _grade(self, submission: str, folder: Folder) -> GradedSubmission:
        lesson, directory = self._lesson, self._command.coursedir
        self._course.gradebook.db.close()  # nbgrader writes through its own connection
        converter = Autograde(parent=self._command, coursedir=directory, force=True)
        converter.exporter_class = NotebookExporter
        try:
            with temp_attrs(
                directory, assignment_id=lesson.name, student_id=submission, notebook_id="*"
            ):
                converter.start()
        except NbGraderException:
            empty = Notebook.of({"cells": [], "metadata": {}})
            files = dict.fromkeys(self.notebooks, flagged_notebook(empty, FAILED))
            return GradedSubmission(submission, folder.digest(), files, flag=FAILED)
        entry = read_entries(self._course.gradebook, lesson, [submission])[submission]
        missing = [name for name in self.notebooks if not (folder.root / name).is_file()]
        result = Result(
            scores={cell: score.auto for cell, score in entry.scores.items()},
            holds=[Hold("missing-notebook", {"file": name}) for name in missing],
        )
        graded = self._course.folder("autograded", submission, lesson.name)
        cells = stock_graded_cells(graded, lesson.notebooks)
        return GradedSubmission(submission, folder.digest(), {}, result, cells)
