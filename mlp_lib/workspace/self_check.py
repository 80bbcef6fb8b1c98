"""What the autograder would give a student's saved notebooks, through the autograder's own code."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .. import own_exercises
from ..checking.assess import DEFAULT_SEED
from ..checking.limits import Limits
from ..grading.errors import Ungradable
from ..grading.read.folder import FileRules, Folder
from ..grading.read.lesson import Lesson, LessonCell
from ..grading.read.student_copy import StudentCopy
from ..grading.read.submission import Submission, files_for
from ..grading.score.grade import grade
from ..grading.score.result import Result
from ..notebook.document import Notebook
from ..notebook.reading import UnreadableNotebook, read_notebook
from ..plumbing import surroundings
from ..plumbing.syllabus import lesson_paths
from ..running.choosing import best_runner
from ..running.runner import Runner

NOT_A_LESSON = "It has none of the exercises of this handout's lessons."


@dataclass(frozen=True)
class Checked:
    """A notebook that was graded, with the lesson that it was found to answer."""

    path: Path
    lesson: Lesson
    result: Result

    @property
    def points(self) -> float:
        return sum(self.result.scores[c.grade_id] or 0 for c in self.lesson.cells if c.is_test)

    @property
    def is_complete(self) -> bool:
        return self.points == automatic_points(self.lesson)

    @property
    def written(self) -> dict[str, bool]:
        """For each written question, whether it has an answer."""
        names = [cell.grade_id for cell in self.lesson.cells if cell.is_answer and cell.is_graded]
        return {name: self.result.answers[name] is not None for name in names}


@dataclass(frozen=True)
class Unreadable:
    """A notebook that could not be graded, and why."""

    path: Path
    reason: str
    is_complete = False


@contextlib.contextmanager
def checking(say: Callable[[str], None] = lambda _: None) -> Iterator[Runner]:
    """Load the lessons to check against, and yield a runner for students' code.

    Inside an instructor's course, they are that course's lessons and exercises.
    """
    own_exercises.use(surroundings.trusted_course(say))
    lessons.cache_clear()
    lessons()  # a fault in them is told before any process starts
    with best_runner(Limits(), say) as runner:
        yield runner


@functools.cache
def lessons() -> list[Lesson]:
    """Return the lessons of the course in use, or else the package's own."""
    course = own_exercises.course()
    paths = lesson_paths(course / "lessons") if course else lesson_paths()
    return [Lesson.load(path) for path in paths.values()]


def automatic_points(lesson: Lesson) -> float:
    """Return what a lesson's test cells are worth in all."""
    return sum(cell.points for cell in lesson.cells if cell.is_test)


def check_notebook(path: Path, runner: Runner) -> Checked | Unreadable:
    """Grade a notebook against the lesson that it is most like."""
    try:
        notebook = read_notebook(path)
        copy = max((StudentCopy(one, notebook) for one in lessons()), key=lambda c: c.likeness)
        if not copy.is_of_this_lesson:
            return Unreadable(path, NOT_A_LESSON)
        if not own_exercises.course():
            copy = StudentCopy(_with_points_of(notebook, copy.lesson), notebook)
        files = files_for(copy, path, Folder.scan(path.parent, only_readable=True), FileRules())
        result = grade(Submission(copy, files), runner, DEFAULT_SEED, with_margin=False)
        return Checked(path, copy.lesson, result)
    except (UnreadableNotebook, Ungradable) as reason:
        return Unreadable(path, str(reason))


def _with_points_of(notebook: Notebook, lesson: Lesson) -> Lesson:
    """Return the lesson with the points that the notebook gives its checks.

    An instructor may have changed them since this package was made.
    """
    points = {cell.grade_id: cell.points for cell in notebook.cells if cell.points}
    cells = list(lesson.cells)
    for index, cell in enumerate(cells):
        if cell.is_only_a_check and points.get(cell.grade_id, cell.points) != cell.points:
            cells[index] = LessonCell(cell.with_points(points[cell.grade_id]), cell.full_source)
    return replace(lesson, cells=cells)


def notebooks_in(folder: Path) -> list[Path]:
    """Return the notebooks under a folder, at any depth, except hidden ones."""

    def is_hidden(path: Path) -> bool:
        return any(part.startswith(".") for part in path.relative_to(folder).parts)

    return sorted(path for path in folder.rglob("*.ipynb") if not is_hidden(path))


def check_lessons(paths: Iterable[Path], runner: Runner) -> Iterator[Checked | Unreadable]:
    """Grade each notebook, passing over those that are no lesson, such as the index."""
    for path in paths:
        outcome = check_notebook(path, runner)
        if outcome != Unreadable(path, NOT_A_LESSON):
            yield outcome


def best_of_each_lesson(outcomes: Iterable[Checked | Unreadable]) -> dict[str, Checked]:
    """Return the notebook with most points for each lesson, by the lesson's name.

    On a tie, the one that is named after the lesson wins.
    """
    checked = [outcome for outcome in outcomes if isinstance(outcome, Checked)]
    checked.sort(key=lambda one: (one.points, one.path.stem == one.lesson.name))
    return {one.lesson.name: one for one in checked}


def course_total(best: dict[str, Checked]) -> str:
    """Return a sentence with the automatic points earned over the whole course."""
    points = sum(one.points for one in best.values())
    worked = {lesson.name: lesson for lesson in (*lessons(), *(o.lesson for o in best.values()))}
    possible = sum(map(automatic_points, worked.values()))
    return f"The course: {points:g} of {possible:g} automatic points."
