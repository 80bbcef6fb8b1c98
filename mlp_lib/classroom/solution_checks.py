"""Check a lesson against its own solution notebook, before it is released or graded.

A lesson that its solution cannot pass would cost every student the same points.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory

from .. import own_exercises
from ..checking import show
from ..grading.hold import describe_grader_hold
from ..grading.in_nbgrader import stock_settings
from ..grading.in_nbgrader.layout import step_folder
from ..grading.in_nbgrader.settings import Grader
from ..grading.read.folder import Folder
from ..grading.read.lesson import Lesson, LessonCell
from ..grading.read.student_copy import StudentCopy
from ..grading.read.submission import Submission, files_for
from ..grading.score.grade import grade
from ..grading.score.result import Result
from ..notebook.document import Notebook
from ..notebook.reading import read_notebook
from ..plumbing.errors import CourseError
from ..running import choosing
from ..running.runner import Runner


def require_python(notebook: Notebook, name: str, assignment: str) -> None:
    """Raise CourseError if a notebook is in a language other than Python."""
    if notebook.language and not notebook.language.startswith("python"):
        raise CourseError(
            f"{name}.ipynb is in {notebook.language.title()}, and only Python can be graded "
            f"confined. {_advice_to_leave_to_nbgrader(assignment)}"
        )


def _advice_to_leave_to_nbgrader(assignment: str) -> str:
    return (
        f"To have stock nbgrader grade {assignment}, with your rights, put "
        f"`c.Grader.leave_to_nbgrader = [{assignment!r}]` in nbgrader_config.py."
    )


def require_full_marks(blank: NotebookNode, solution: Path, directory: CourseDirectory) -> Lesson:
    """Grade the solution notebook and return the lesson. Raise CourseError if it loses points.

    `blank` is the lesson as it is about to be saved, with its hidden tests.
    """
    lesson, settings = Lesson.of(Notebook.of(blank), solution), Grader(config=directory.config)
    with choosing.best_runner(settings.limits) as runner:
        result = grade(_as_submission(solution, lesson, directory), runner, max(settings.seed, 0))
    # A course made without the solutions has blanks in their place. No test can pass on those.
    blanks = {name for name, verdict in result.verdicts.items() if verdict.state == "not started"}
    excused = blanks if directory.source_directory != "solutions" else set()
    tests = [
        cell for cell in lesson.cells if cell.is_test and not _depends_on_blanks(cell, excused)
    ]
    failed = [test for test in tests if (result.scores[test.grade_id] or 0) < round(test.points, 6)]
    if failed:
        lines = [f"{lesson.name} was not generated: its solution does not earn full marks."]
        lines += [_describe_shortfall(cell, result) for cell in failed]
        if obstacles := [hold for hold in result.holds if hold.code == "obstacle"]:
            lines.append(describe_grader_hold(obstacles[0]))
        if obstacles or not lesson.exercises:
            lines.append(_advice_to_leave_to_nbgrader(solution.parent.name))
        raise CourseError("\n".join(lines))
    return lesson


def require_sound_exercises(
    lesson: Lesson, folder: str, directory: CourseDirectory, runner: Runner | None = None
) -> None:
    """Raise CourseError if the solution notebook fails one of the course's own exercises.

    Those can be edited at any time, with no `generate_assignment` afterwards.
    """
    own = [one for name, one in lesson.exercises.items() if own_exercises.files_for([name])]
    solution = step_folder(directory, "source", ".", folder) / f"{lesson.name}.ipynb"
    if not own or not solution.is_file():
        return
    settings = Grader(config=directory.config)
    submission = _as_submission(solution, lesson, directory)
    with nullcontext(runner) if runner else choosing.best_runner(settings.limits) as running:
        result = grade(submission, running, max(settings.seed, 0))
    verdicts = [result.verdicts[exercise.name] for exercise in own]
    wrong = [verdict for verdict in verdicts if verdict.state == "wrong"]
    if wrong:
        raise CourseError(
            f"The solution of {lesson.name} no longer earns full marks, so nothing was done. Fix "
            f"it, or the exercise in {own_exercises.FOLDER}/.\n"
            + "\n".join(map(show.as_text, wrong))
        )


def oddities(lesson: Lesson) -> Iterator[str]:
    """Yield a warning for each thing that nbgrader allows, but an instructor seldom means."""
    stubs = [s for cell in lesson.cells if cell.is_answer for s in cell.statements]
    given = [s for cell in lesson.cells if cell.is_given for s in cell.statements]
    for name in sorted(set(lesson.exercises).difference(*(s.binds for s in (*stubs, *given)))):
        yield f"Students get no `def {name}`. Are BEGIN SOLUTION and END SOLUTION inside it?"
    for name in sorted({name for s in given for name in s.checks} - lesson.exercises.keys()):
        yield f"check({name}) is in no cell of the type Autograder tests, so it earns no points."


def _as_submission(solution: Path, lesson: Lesson, directory: CourseDirectory) -> Submission:
    """Return the solution notebook as if a student had handed it in."""
    answers = StudentCopy(lesson, read_notebook(solution))
    rules = stock_settings.file_rules(directory.config, directory, solution.parent.name)
    return Submission(answers, files_for(answers, solution, Folder.scan(solution.parent), rules))


def _depends_on_blanks(test: LessonCell, blanks: set[str]) -> bool:
    """Whether a test may fail because one of these exercises is left blank."""
    return test.checked[0].name in blanks if test.is_only_a_check else bool(blanks)


def _describe_shortfall(test: LessonCell, result: Result) -> str:
    name = test.grade_id
    lines = [f"{name}: {result.scores[name] or 0:g} of {test.points:g}"]
    verdicts = [result.verdicts[exercise.name] for exercise in test.checked]
    lines += [show.as_text(verdict) for verdict in verdicts if verdict.state != "right"]
    if own := result.tests.get(name):
        lines.append(show.printable(own.hidden_output or own.output))
    return "\n".join(filter(None, lines))
