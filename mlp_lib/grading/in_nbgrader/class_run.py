"""Grade the submissions of one lesson, several at once. The caller decides what to save."""

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from ... import own_exercises
from ...plumbing.syllabus import source_digest
from ...running.runner import Trouble
from ...running.sandbox.client import Sandbox, SandboxError
from ..errors import Ungradable
from ..read.folder import FileRules, Folder
from ..read.lesson import Lesson
from ..read.submission import candidates
from ..score.grade import Result, grade_best
from .graded_cells import GradedCell, graded_cells
from .graded_notebook import flagged_notebook, graded_notebook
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
    is_unreadable: bool = False  # whether that is for a fault in the files themselves


@dataclass
class ClassRun:
    lesson: Lesson
    settings: Grader
    file_rules: FileRules
    log: logging.Logger

    def __post_init__(self) -> None:
        self.notebook = f"{self.lesson.name}.ipynb"
        # A change to the lesson, the settings or the checker itself makes every grade stale.
        code = source_digest("checking", "exercises", "grading", "notebook", "running")
        self.exercise_files = own_exercises.digests(self.lesson.exercises)
        code += "".join(self.exercise_files.values())
        rules = (
            self.lesson.digest(),
            self.settings.seed,
            self.settings.limits,
            self.file_rules,
            code,
        )
        self.rules = hashlib.sha256(str(rules).encode()).hexdigest()

    def outcomes(
        self, folders: Mapping[str, Path], sandbox: Sandbox, enrolled: set[str] | None
    ) -> Iterator[GradedSubmission]:
        """`enrolled`, if given, holds the only students who may be graded."""

        def grade(student: str) -> GradedSubmission:
            if enrolled is not None and student not in enrolled:
                return GradedSubmission(
                    student, "", {}, flag="The student is not in the gradebook."
                )
            return self._grade(student, folders[student], sandbox)

        return _in_parallel(grade, folders, sandbox.lanes)

    def _grade(self, student: str, path: Path, sandbox: Sandbox) -> GradedSubmission:
        digest, found, is_unreadable = "", [], False
        try:
            folder = Folder.scan(path)
            digest, files = folder.digest(), folder.bookkeeping()
            found = candidates(folder, self.lesson, self.file_rules)
            result = grade_best(found, sandbox, self.settings.seed)
            cells = graded_cells(self.lesson, result)
            files[self.notebook] = graded_notebook(self.lesson, result, cells)
            return GradedSubmission(student, digest, files, result, cells)
        except SandboxError:
            raise
        except Trouble as error:
            reason = f"{error} {TRIES_AGAIN}"
        except (Ungradable, OSError) as error:
            reason, is_unreadable = str(error), isinstance(error, Ungradable) and not found
        except Exception as error:  # a fault of ours must not stop the class, nor become a 0
            self.log.debug("While grading %s", student, exc_info=True)
            reason = f"The grader failed ({error!r}); --debug shows where."
        files = {self.notebook: flagged_notebook(self.lesson, reason)}
        return GradedSubmission(student, digest, files, flag=reason, is_unreadable=is_unreadable)


def _in_parallel(
    work: Callable[[str], GradedSubmission], students: Iterable[str], threads: int
) -> Iterator[GradedSubmission]:
    """In order, and only so far ahead of the reader, so memory does not grow with the class."""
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
