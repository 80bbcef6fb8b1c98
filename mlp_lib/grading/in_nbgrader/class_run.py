"""Grade every submission of one lesson that is not already graded as it now stands."""

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from nbgrader.coursedir import CourseDirectory

from ...files import replace_files
from ..read.folder import NBGRADER_FILES, FileRules, Folder
from ..read.notebook import Ungradable
from ..read.submission import candidates
from ..run.sandbox.client import Sandbox, SandboxError, Trouble
from ..score.grade import Result, grade_best
from .gradebook import Records
from .graded_notebook import flagged_notebook, graded_notebook
from .layout import share_with_group, step_folder
from .settings import Grader
from .store import Status, Store
from .summary import Summary
from .timestamps import read_timestamp

PACKAGE = Path(__file__).parents[2]
TRIES_AGAIN = "That is no fault of the student's, and the next run tries again."


@dataclass(frozen=True)
class Attempt:
    """What came of grading one submission, before any of it is saved."""

    student: str
    status: Status
    result: Result | None = None
    timestamp: datetime | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # for autograded/


@dataclass
class ClassRun:
    name: str
    directory: CourseDirectory
    settings: Grader
    records: Records
    store: Store
    log: logging.Logger
    file_mode: int
    file_rules: FileRules

    def __post_init__(self) -> None:
        self.lesson = self.records.load_lesson(self.directory)
        self.rules = self._rules_digest()
        self.statuses = self.store.statuses(self.name)
        self.summary = Summary(self.name)

    def _rules_digest(self) -> str:
        """A change to the lesson, the settings or the checker itself makes every grade stale."""
        settings = self.settings
        digest = hashlib.sha256(
            f"{self.lesson.digest()} {settings.seed} {settings.limits} {self.file_rules}".encode()
        )
        for layer in ("checking", "exercises", "grading"):
            for path in sorted((PACKAGE / layer).rglob("*.py")):
                digest.update(path.read_bytes())
        return digest.hexdigest()

    def _rules_for(self, folder: Folder) -> str:
        return hashlib.sha256(f"{self.rules} {folder.bookkeeping()}".encode()).hexdigest()

    def stale(self, folders: Mapping[str, Path]) -> dict[str, Path]:
        # What is held is tried again: its cause may have been on this machine.
        recorded = self.records.submitters() - self.store.holds(self.name).keys()

        def is_current(student: str) -> bool:
            status = self.statuses.get(student, Status("pending"))
            try:
                folder = Folder.scan(folders[student])
                return (
                    status.is_graded
                    and status.rules == self._rules_for(folder)
                    and student in recorded
                    and (self._output(student) / f"{self.lesson.name}.ipynb").is_file()
                    and status.digest == folder.digest()
                )
            except OSError:
                return False

        return {student: path for student, path in folders.items() if not is_current(student)}

    def grade_all(
        self, folders: Mapping[str, Path], sandbox: Sandbox, enrolled: set[str] | None
    ) -> None:
        """`enrolled`, if given, holds the only students who may be graded."""

        def attempt(student: str) -> Attempt:
            if enrolled is not None and student not in enrolled:
                return self._flag(student, "", "The student is not in the gradebook.")
            return self._attempt(student, folders[student], sandbox)

        for done, finished in enumerate(_in_parallel(attempt, folders, sandbox.lanes), 1):
            outcome = self._save(finished)
            self.log.info("[%d/%d] %s: %s", done, len(folders), finished.student, outcome)

    def _attempt(self, student: str, path: Path, sandbox: Sandbox) -> Attempt:
        digest = ""
        try:
            folder = Folder.scan(path)
            digest, rules, files = folder.digest(), self._rules_for(folder), folder.bookkeeping()
            found = candidates(folder, self.lesson, self.file_rules)
            result = grade_best(found, sandbox, self.settings.seed)
            timestamp = _read_timestamp(files, result.repairs)
            files[f"{self.lesson.name}.ipynb"] = graded_notebook(self.lesson, result)
        except SandboxError:
            raise
        except Trouble as error:
            return self._flag(student, digest, f"{error} {TRIES_AGAIN}")
        except (Ungradable, OSError) as error:
            return self._flag(student, digest, str(error))
        except Exception as error:  # a fault of ours must not stop the class, nor become a 0
            self.log.debug("While grading %s", student, exc_info=True)
            return self._flag(
                student, digest, f"The grader failed ({error!r}); --debug shows where."
            )
        hidden = {
            name: test.hidden_output for name, test in result.tests.items() if test.hidden_output
        }
        status = Status(
            "repaired" if result.repairs else "graded", digest, rules, result.repairs, hidden
        )
        return Attempt(student, status, result, timestamp, files)

    def _flag(self, student: str, digest: str, reason: str) -> Attempt:
        files = {f"{self.lesson.name}.ipynb": flagged_notebook(self.lesson, reason)}
        return Attempt(student, Status("flagged", digest, notes=[reason]), files=files)

    def _save(self, attempt: Attempt) -> str:
        """The status is written last, so a run that is killed on the way leaves work to redo."""
        student, status, result = attempt.student, attempt.status, attempt.result
        earlier = self.statuses.get(student)
        if earlier:
            self.store.set_status(self.name, student, Status("pending", earlier.digest))
        if result is None:
            if self.records.withdraw(student):
                self._write_files(student, attempt.files)
            outcome = "needs attention"
        else:
            self._write_files(student, attempt.files)
            resubmitted = earlier is not None and earlier.digest != status.digest
            before, review = self.records.save(student, result, attempt.timestamp, resubmitted)
            written = None in result.scores.values()
            self.summary.note_scores(student, before, result.points, review, written)
            outcome = f"{result.points:g} of {sum(self.records.points.values()):g}"
            if held := self.store.set_holds(self.name, student, status.digest, result.holds):
                self.summary.held[student] = f"{outcome}. {' '.join(held)}"
                outcome += ", held"
        self.store.set_status(self.name, student, status)
        self.summary.note_status(student, status)
        return outcome

    def _output(self, student: str) -> Path:
        return step_folder(self.directory, "autograded", student, self.name)

    def _write_files(self, student: str, files: Mapping[str, bytes]) -> None:
        replace_files(self._output(student), files, NBGRADER_FILES, self.file_mode)
        share_with_group(self.directory, self._output(student))


def _read_timestamp(files: dict[str, bytes], repairs: list[str]) -> datetime | None:
    try:
        return read_timestamp(files.get("timestamp.txt", b""))
    except ValueError:
        del files["timestamp.txt"]
        repairs.append("timestamp.txt holds no time, so the time of submission is unknown.")
        return None


def _in_parallel(
    work: Callable[[str], Attempt], students: Iterable[str], threads: int
) -> Iterator[Attempt]:
    """In order, and only so far ahead of the reader, so memory does not grow with the class."""
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Attempt]] = deque()
    try:
        for student in students:
            running.append(pool.submit(work, student))
            while running and (running[0].done() or len(running) >= 32 * threads):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
