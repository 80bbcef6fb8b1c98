"""A lesson that its own reference cannot pass would cost every student the same points."""

import copy
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory

from ...checking import show
from ...errors import CourseError
from ...grading.in_nbgrader import stock_settings
from ...grading.in_nbgrader.settings import Grader
from ...grading.read.folder import Folder
from ...grading.read.lesson import Lesson, LessonCell
from ...grading.read.notebook import read_notebook
from ...grading.read.student_copy import StudentCopy
from ...grading.read.submission import Submission, around
from ...grading.run import any_machine
from ...grading.score.grade import Result, grade


def require_full_marks(blank: NotebookNode, reference: Path, directory: CourseDirectory) -> None:
    """`blank` is the lesson as it is about to be saved, with its hidden tests."""
    lesson = Lesson.of(copy.deepcopy(blank), reference)
    answers = StudentCopy(lesson, read_notebook(reference))
    settings = Grader(config=directory.config)
    rules = stock_settings.file_rules(directory.config, directory, reference.parent.name)
    files = around(answers, reference, Folder.scan(reference.parent), rules)
    with any_machine.best_runner(settings.limits) as runner:
        result = grade(Submission(answers, files), runner, max(settings.seed, 0))
    # A course made without the solutions has blanks for references. No test can pass on those.
    blanks = {name for name, verdict in result.verdicts.items() if verdict.state == "not started"}
    excused = blanks if directory.source_directory != "solutions" else set()
    tests = [cell for cell in lesson.cells if cell.is_test and not _needs_any(cell, excused)]
    if short := [cell for cell in tests if (result.scores[str(cell.name)] or 0) < cell.points]:
        raise CourseError(
            f"{lesson.name} was not generated: its reference does not earn full marks.\n"
            + "\n".join(_shortfall(cell, result) for cell in short)
        )


def _needs_any(test: LessonCell, blanks: set[str]) -> bool:
    return test.checked[0].name in blanks if test.is_only_a_check else bool(blanks)


def _shortfall(test: LessonCell, result: Result) -> str:
    name = str(test.name)
    lines = [f"{name}: {result.scores[name] or 0:g} of {test.points:g}"]
    verdicts = [result.verdicts[exercise.name] for exercise in test.checked]
    lines += [show.as_text(verdict) for verdict in verdicts if verdict.state != "right"]
    if own := result.tests.get(name):
        lines.append(show.printable(own.hidden_output or own.output))
    return "\n".join(filter(None, lines))
