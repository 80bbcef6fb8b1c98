"""Grade the submissions of one lesson, several at once. The caller decides what to save."""

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from ... import own_exercises
from ...plumbing.syllabus import source_digest
from ...running.runner import MachineTrouble
from ...running.sandbox.client import Sandbox, SandboxError
from ..errors import Ungradable
from ..read.folder import FileRules, Folder
from ..read.lesson import Lesson
from ..read.pictures import linked_files
from ..score.result import Result
from .assignment import combined, grade_notebooks
from .graded_cells import GradedCell, graded_cells
from .graded_notebook import flagged_notebook, graded_notebook
from .layout import cell_name
from .settings import Grader

TRIES_AGAIN = "That is no fault of the student's, and the next run tries again."


@dataclass(frozen=True)
class GradedSubmission:
    """What came of grading one submission."""

    submission: str  # its folder in submitted/
    digest: str  # of its files
    files: dict[str, bytes]  # for autograded/
    result: Result | None = None
    cells: list[GradedCell] = field(default_factory=list)
    flag: str = ""  # why there is no result
    is_about_files: bool = False  # whether that is for a fault in the files themselves


@dataclass
class ClassRun:
    """One run of the grader over an assignment.

    `rules` is a digest of all that a grade depends on, besides the submission itself.
    """

    lessons: list[Lesson]  # the assignment's notebooks
    settings: Grader
    file_rules: FileRules
    sandbox: Sandbox
    enrolled: set[str] | None  # if given, the only students who may be graded
    log: logging.Logger

    def __post_init__(self) -> None:
        self.notebooks = [f"{lesson.name}.ipynb" for lesson in self.lessons]
        exercises = [name for lesson in self.lessons for name in lesson.exercises]
        self.exercise_files = own_exercises.digests(exercises)
        # A change to the lesson, the settings or the checker itself makes every grade stale.
        code = source_digest("checking", "exercises", "grading", "notebook", "running")
        settings = self.settings.seed, self.settings.limits, self.file_rules
        rules = [lesson.digest() for lesson in self.lessons], settings, code, self.exercise_files
        self.rules = hashlib.sha256(str(rules).encode()).hexdigest()
        # Formgrader looks for a notebook's pictures beside it.
        self._linked_files = {
            name: lesson.support.for_all[name]
            for lesson in self.lessons
            for cell in lesson.cells
            for name in linked_files(cell)
            if name in lesson.support.for_all
        }

    def grade_all(self, folders: Mapping[str, Path]) -> Iterator[GradedSubmission]:
        """Grade each student's folder, and yield the outcomes in the same order."""

        def grade(student: str) -> GradedSubmission:
            if self.enrolled is not None and student not in self.enrolled:
                return GradedSubmission(
                    student, "", {}, flag="The student is not in the gradebook."
                )
            return self._grade(student, folders[student])

        return _in_parallel(grade, folders, self.sandbox.lanes)

    def _grade(self, student: str, path: Path) -> GradedSubmission:
        """Grade one folder. Any failure but the sandbox's own becomes a flag on it."""
        digest, is_about_files = "", False
        try:
            folder = Folder.scan(path)
            digest, files = folder.digest(), self._linked_files | folder.bookkeeping()
            results = grade_notebooks(
                self.lessons, folder, self.file_rules, self.sandbox, self.settings.seed
            )
            all_cells = []
            for lesson in self.lessons:
                result = results[lesson.name]
                cells = graded_cells(lesson, result)
                files[f"{lesson.name}.ipynb"] = graded_notebook(lesson, result, cells)
                all_cells += [
                    replace(c, name=cell_name(lesson.name, c.name, results)) for c in cells
                ]
            return GradedSubmission(student, digest, files, combined(results), all_cells)
        except SandboxError:
            raise
        except MachineTrouble as error:
            reason = f"{error} {TRIES_AGAIN}"
        except Ungradable as error:
            reason, is_about_files = str(error), error.is_about_files
        except OSError as error:
            reason = str(error)
        except Exception as error:  # a fault of ours must not stop the class, nor become a 0
            self.log.debug("While grading %s", student, exc_info=True)
            reason = f"The grader failed ({error!r}); --debug shows where."
        files = {
            f"{one.name}.ipynb": flagged_notebook(one.notebook, reason) for one in self.lessons
        }
        return GradedSubmission(student, digest, files, flag=reason, is_about_files=is_about_files)


def _in_parallel(
    work: Callable[[str], GradedSubmission], students: Iterable[str], threads: int
) -> Iterator[GradedSubmission]:
    """Yield `work(student)` for each student in order, computing several at once.

    It keeps only so far ahead of the reader, so memory does not grow with the class.
    """
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[GradedSubmission]] = deque()
    try:
        for student in students:
            running.append(pool.submit(work, student))
            while running and (running[0].done() or len(running) >= 32 * threads):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
