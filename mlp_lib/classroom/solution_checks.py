"""A lesson that its own solution notebook cannot pass would cost every student the same points."""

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
from ..grading.read.submission import Submission, around
from ..grading.score.grade import grade
from ..grading.score.result import Result
from ..notebook.document import Notebook
from ..notebook.reading import read_notebook
from ..plumbing.errors import CourseError
from ..running import choosing
from ..running.runner import Runner


def require_python(notebook: Notebook, name: str, assignment: str) -> None:
    """Refuse a notebook for another kernel."""
    if not notebook.language.startswith("python") and notebook.language:
        raise CourseError(
            f"{name}.ipynb is in {notebook.language.title()}, and only Python can be graded "
            f"confined. {_leaving_to_nbgrader(assignment)}"
        )


def _leaving_to_nbgrader(assignment: str) -> str:
    return (
        f"To have stock nbgrader grade {assignment}, with your rights, put "
        f"`c.Grader.leave_to_nbgrader = [{assignment!r}]` in nbgrader_config.py."
    )


def require_full_marks(blank: NotebookNode, solution: Path, directory: CourseDirectory) -> Lesson:
    """`blank` is the lesson as it is about to be saved, with its hidden tests."""
    lesson, settings = Lesson.of(Notebook.of(blank), solution), Grader(config=directory.config)
    with choosing.best_runner(settings.limits) as runner:
        result = grade(_handed_in(solution, lesson, directory), runner, max(settings.seed, 0))
    # A course made without the solutions has blanks in their place. No test can pass on those.
    blanks = {name for name, verdict in result.verdicts.items() if verdict.state == "not started"}
    excused = blanks if directory.source_directory != "solutions" else set()
    tests = [cell for cell in lesson.cells if cell.is_test and not _needs_any(cell, excused)]
    if short := [c for c in tests if (result.scores[c.grade_id] or 0) < round(c.points, 6)]:
        lines = [f"{lesson.name} was not generated: its solution does not earn full marks."]
        lines += [_shortfall(cell, result) for cell in short]
        if obstacles := [hold for hold in result.holds if hold.code == "obstacle"]:
            lines.append(describe_grader_hold(obstacles[0]))
        if obstacles or not lesson.exercises:
            lines.append(_leaving_to_nbgrader(solution.parent.name))
        raise CourseError("\n".join(lines))
    return lesson


def require_sound_exercises(
    lesson: Lesson, folder: str, directory: CourseDirectory, runner: Runner | None = None
) -> None:
    """The course's own can be edited at any time, with no `generate_assignment` afterwards."""
    own = [one for name, one in lesson.exercises.items() if own_exercises.files_for([name])]
    solution = step_folder(directory, "source", ".", folder) / f"{lesson.name}.ipynb"
    if not own or not solution.is_file():
        return
    settings, work = Grader(config=directory.config), _handed_in(solution, lesson, directory)
    with nullcontext(runner) if runner else choosing.best_runner(settings.limits) as running:
        result = grade(work, running, max(settings.seed, 0))
    if wrong := [v for one in own if (v := result.verdicts[one.name]).state == "wrong"]:
        raise CourseError(
            f"The solution of {lesson.name} no longer earns full marks, so nothing was done. Fix "
            f"it, or the exercise in {own_exercises.FOLDER}/.\n"
            + "\n".join(map(show.as_text, wrong))
        )


def oddities(lesson: Lesson) -> Iterator[str]:
    """What nbgrader allows, and an instructor seldom means."""
    stubs = [s for cell in lesson.cells if cell.is_answer for s in cell.statements]
    given = [s for cell in lesson.cells if cell.is_given for s in cell.statements]
    for name in sorted(set(lesson.exercises).difference(*(s.binds for s in (*stubs, *given)))):
        yield f"Students get no `def {name}`. Are BEGIN SOLUTION and END SOLUTION inside it?"
    for name in sorted({name for s in given for name in s.checks} - lesson.exercises.keys()):
        yield f"check({name}) is in no cell of the type Autograder tests, so it earns no points."


def _handed_in(solution: Path, lesson: Lesson, directory: CourseDirectory) -> Submission:
    answers = StudentCopy(lesson, read_notebook(solution))
    rules = stock_settings.file_rules(directory.config, directory, solution.parent.name)
    return Submission(answers, around(answers, solution, Folder.scan(solution.parent), rules))


def _needs_any(test: LessonCell, blanks: set[str]) -> bool:
    return test.checked[0].name in blanks if test.is_only_a_check else bool(blanks)


def _shortfall(test: LessonCell, result: Result) -> str:
    name = test.grade_id
    lines = [f"{name}: {result.scores[name] or 0:g} of {test.points:g}"]
    verdicts = [result.verdicts[exercise.name] for exercise in test.checked]
    lines += [show.as_text(verdict) for verdict in verdicts if verdict.state != "right"]
    if own := result.tests.get(name):
        lines.append(show.printable(own.hidden_output or own.output))
    return "\n".join(filter(None, lines))
