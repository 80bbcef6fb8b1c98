"""The program that Gradescope runs, given the autograder's folder."""

import contextlib
import json
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from ...checking import show
from ...checking.limits import Limits
from ...grading.hold import describe_grader_hold
from ...grading.read.folder import FileRules, Folder
from ...grading.read.lesson import Lesson, LessonCell
from ...grading.read.submission import candidates
from ...grading.score.grade import grade_best
from ...grading.score.result import Result
from ...plumbing.errors import CourseError
from ...plumbing.files import write_atomically
from ...running.sandbox.client import Sandbox, Unconfinable
from ..grades.reasons import describe_hold
from ..intake.files import read_files
from ..lms.archive import from_folder
from ..lms.download import Upload

READABLE_BY_STUDENT_CODE = ("source", "mlp_lib", ".venv", ".python")
OUT_OF_TIME = "Grading ran out of time, so a score may be too low."
HELD = "This score needs a look from your instructor. Please tell them."
EARLIER_SCORES_STAY = "The scores below are those of your last upload that could be graded."
COUNTS_AS_0 = "Gradescope counts this as 0. Upload your notebook again, or tell your instructor."


class OutOfTime(BaseException):
    """Raised by the alarm, shortly before Gradescope's own time limit."""

    pass


class ResultsFile:
    """Writes results.json, and keeps it valid throughout, in case the run is killed."""

    def __init__(self, root: Path, lesson: Lesson, has_less_memory: bool):
        self._root, self._lesson, self._has_less_memory = root, lesson, has_less_memory
        self._result = Result()

    def refuse(self, reason: str) -> None:
        """Report that the upload was not graded, and repeat the scores of the last one that was.

        Otherwise Gradescope would count the upload as 0.
        """
        text = f"Not graded. {reason}"
        test = {"name": "Not graded", "score": 0, "max_score": 0, "status": "failed"}
        earlier = _earlier_tests(self._root)
        notes = [text, EARLIER_SCORES_STAY if earlier else COUNTS_AS_0]
        self._write(notes, [test | {"output": text, "output_format": "text"}, *earlier], [reason])

    def write_so_far(self, result: Result | None = None) -> None:
        """Write the latest partial result, as it should stand if time runs out now."""
        self._result = result or self._result
        self.show(self._result, is_finished=False)

    def show(self, result: Result, is_finished: bool = True) -> None:
        """Write a result's scores, with its holds and repairs as notes."""
        cells = self._lesson.cells
        holds = [describe_grader_hold(hold) for hold in result.holds]
        if not is_finished:
            holds.append(OUT_OF_TIME)
        holds += self._memory_holds(result)
        notes = [HELD, *holds, *result.repairs] if holds else list(result.repairs)
        if any(cell.is_graded and not cell.is_test for cell in cells):
            notes.append("Written answers are graded by your instructor, and are not counted here.")
        self._write(notes, [_test_entry(cell, result) for cell in cells if cell.is_test], holds)

    def _memory_holds(self, result: Result) -> Iterator[str]:
        """Yield a note for each exercise that ran out of Gradescope's smaller memory."""
        if not self._has_less_memory:
            return
        for name, verdict in result.verdicts.items():
            if any(finding.mistake == "memory-limit" for finding in verdict.findings):
                yield f"{name} ran out of memory, and Gradescope has less than the course."

    def _write(self, notes: list[str], tests: list[dict[str, Any]], holds: list[str]) -> None:
        output = show.printable("\n".join(notes))
        results: dict[str, Any] = {"output": output, "output_format": "text", "tests": tests}
        results["extra_data"] = {"held": holds}
        write_atomically(self._root / "results/results.json", json.dumps(results).encode())


def run(root: Path) -> None:
    """Grade the upload in `root/submission`, and write `root/results/results.json`."""
    job = json.loads((root / "source/grader.json").read_text())
    released = root / "source/lesson" / f"{job['notebook']}.ipynb"
    lesson = Lesson.load(released, job["masters"], root / "source/hidden")
    limits = Limits(**job["limits"])
    report = ResultsFile(root, lesson, has_less_memory=bool(limits.resident_mb))
    report.write_so_far()
    signal.signal(signal.SIGALRM, _out_of_time)
    signal.alarm(job["seconds"])
    try:
        with _with_zips_opened(root / "submission") as folder:
            found = candidates(Folder.scan(folder), lesson, FileRules(**job["files"]))
        with _sandbox(root, limits) as sandbox:
            report.show(grade_best(found, sandbox, job["seed"], report.write_so_far))
            signal.alarm(0)
    except Unconfinable as error:
        report.refuse(f"Students' code cannot be confined here. {error.reason} {HELD}")
    except CourseError as error:
        report.refuse(str(error))
    except OutOfTime:
        pass


@contextlib.contextmanager
def _with_zips_opened(submission: Path) -> Iterator[Path]:
    """Yield a folder with the submission's files, and any zip among them unpacked.

    Gradescope opens a zip only if it is uploaded alone.
    """
    files = from_folder(submission).entries
    if not any(file.name.lower().endswith(".zip") for file in files):
        yield submission
        return
    opened = read_files([Upload(file, "", file.parts) for file in files])
    if opened.problem:
        raise CourseError(describe_hold(opened.problem))
    with tempfile.TemporaryDirectory() as folder:
        opened.write(Path(folder, "submission"))
        yield Path(folder, "submission")


def _earlier_tests(root: Path) -> list[dict[str, Any]]:
    """Return the tests of the student's last upload that was graded, if there is one."""
    path = root / "submission_metadata.json"
    uploads = json.loads(path.read_bytes()).get("previous_submissions") if path.exists() else []
    for upload in sorted(uploads or [], key=lambda one: one["submission_time"], reverse=True):
        tests = (upload.get("results") or {}).get("tests") or []
        if scored := [test for test in tests if test.get("max_score")]:
            return scored
    return []


def _out_of_time(*_: object) -> NoReturn:
    raise OutOfTime


@contextlib.contextmanager
def _sandbox(root: Path, limits: Limits) -> Iterator[Sandbox]:
    """Yield a sandbox that uses Landlock if that works here, or else a user who owns nothing."""
    inside = [*root.iterdir(), *(root / "source").iterdir()]
    secrets = [path for path in inside if path.name not in READABLE_BY_STUDENT_CODE]
    with Sandbox(1, limits, "landlock", secrets) as sandbox:
        if sandbox.is_working():
            yield sandbox
            return
    for path in secrets:
        if not path.is_symlink():
            path.chmod(path.stat().st_mode & 0o700)
    with Sandbox(1, limits, "nobody", secrets) as sandbox:
        sandbox.require_working()
        yield sandbox


def _test_entry(cell: LessonCell, result: Result) -> dict[str, Any]:
    """Return the entry of results.json for one test cell."""
    name = cell.grade_id
    verdicts = [result.verdicts[e.name] for e in cell.checked if e.name in result.verdicts]
    texts = list(map(show.as_text, verdicts))
    if name in result.tests:
        texts.append(show.printable(result.tests[name].output))
    return {
        "name": name.removesuffix("-check"),
        "score": result.scores.get(name, 0),
        "max_score": cell.points,
        "status": "passed" if result.scores.get(name) == cell.points else "failed",
        "output": "\n".join(texts) if name in result.scores else "Not reached.",
        "output_format": "text",
        "visibility": "after_published" if cell.has_hidden_tests else "visible",
    }


if __name__ == "__main__":
    run(Path(sys.argv[1]))
