"""What the autograder would give a student's saved notebooks, through the autograder's own code."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..checking import processes
from ..checking.assess import DEFAULT_SEED
from ..checking.limits import Limits
from ..grading.read.folder import FileRules, Folder
from ..grading.read.lesson import Lesson
from ..grading.read.notebook import Ungradable, read_notebook
from ..grading.read.student_copy import StudentCopy
from ..grading.read.submission import Submission, around
from ..grading.run import Runner
from ..grading.run.sandbox.client import Sandbox, Unconfinable
from ..grading.run.spawning import SpawningRunner
from ..grading.score.grade import Result, grade
from ..syllabus import lesson_paths

UNCONFINED = "This machine cannot confine code, so the notebook runs as it does in Jupyter."
NOT_A_LESSON = "It has none of the course's exercises."


@dataclass(frozen=True)
class Checked:
    path: Path
    lesson: Lesson
    result: Result

    @property
    def points(self) -> float:
        return sum(self.result.scores[str(c.name)] or 0 for c in self.lesson.cells if c.is_test)

    @property
    def is_complete(self) -> bool:
        return self.points == automatic_points(self.lesson)

    @property
    def written(self) -> dict[str, bool]:
        """For each written question, whether it has an answer."""
        names = [str(cell.name) for cell in self.lesson.cells if cell.is_answer and cell.is_graded]
        return {name: self.result.answers[name] is not None for name in names}


@dataclass(frozen=True)
class Unreadable:
    path: Path
    reason: str
    is_complete = False


@functools.cache
def lessons() -> list[Lesson]:
    return [Lesson.load(path) for path in lesson_paths().values()]


def automatic_points(lesson: Lesson) -> float:
    return sum(cell.points for cell in lesson.cells if cell.is_test)


@contextlib.contextmanager
def best_runner(say: Callable[[str], None]) -> Iterator[Runner]:
    if processes.forks():
        with Sandbox(1, Limits()) as confined:
            if _works(confined):
                yield confined
                return
    say(UNCONFINED)
    yield SpawningRunner(Limits())


def _works(sandbox: Sandbox) -> bool:
    try:
        sandbox.require_working()
    except Unconfinable:
        return False
    return True


def check_notebook(path: Path, runner: Runner) -> Checked | Unreadable:
    try:
        notebook = read_notebook(path)
        copy = max((StudentCopy(one, notebook) for one in lessons()), key=lambda c: c.likeness)
        if not copy.is_of_this_lesson:
            return Unreadable(path, NOT_A_LESSON)
        files = around(copy, path, Folder.scan(path.parent, only_readable=True), FileRules())
        return Checked(path, copy.lesson, grade(Submission(copy, files), runner, DEFAULT_SEED))
    except Ungradable as reason:
        return Unreadable(path, str(reason))


def notebooks_in(folder: Path) -> list[Path]:
    def is_hidden(path: Path) -> bool:
        return any(part.startswith(".") for part in path.relative_to(folder).parts)

    return sorted(path for path in folder.rglob("*.ipynb") if not is_hidden(path))


def check_lessons(paths: Iterable[Path], runner: Runner) -> Iterator[Checked | Unreadable]:
    """Passes over notebooks that are no lesson, such as the index."""
    for path in paths:
        outcome = check_notebook(path, runner)
        if outcome != Unreadable(path, NOT_A_LESSON):
            yield outcome


def best_of_each_lesson(outcomes: Iterable[Checked | Unreadable]) -> dict[str, Checked]:
    """Of equals, the one under the lesson's own name."""
    checked = [outcome for outcome in outcomes if isinstance(outcome, Checked)]
    checked.sort(key=lambda one: (one.points, one.path.stem == one.lesson.name))
    return {one.lesson.name: one for one in checked}


def course_total(best: dict[str, Checked]) -> str:
    points, possible = (
        sum(one.points for one in best.values()),
        sum(map(automatic_points, lessons())),
    )
    return f"The course: {points:g} of {possible:g} automatic points."
