"""The program that Gradescope runs, given the autograder's folder."""

import contextlib
import json
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from ...checking import show
from ...checking.limits import Limits
from ...grading.hold import describe_grader_hold
from ...grading.read.folder import FileRules, Folder
from ...grading.read.lesson import Lesson, LessonCell
from ...grading.read.submission import candidates
from ...grading.score.grade import Result, grade_best
from ...plumbing.errors import CourseError
from ...plumbing.files import write_atomically
from ...running.sandbox.client import Sandbox, Unconfinable

FOR_STUDENTS_CODE = ("source", "mlp_lib", ".venv", ".python")
OUT_OF_TIME = "Grading ran out of time, so a score may be too low."
HELD = "This score needs a look from your instructor. Please tell them."


class OutOfTime(BaseException):
    pass


class Report:
    """results.json, which is whole and true at every moment."""

    def __init__(self, path: Path, lesson: Lesson, memory_was_lowered: bool):
        self._path, self._lesson, self._memory_was_lowered = path, lesson, memory_was_lowered
        self._result = Result()

    def refuse(self, reason: str) -> None:
        """Gradescope needs a score or a test. This one is out of 0, so it is no mark."""
        text = f"Not graded. {reason}"
        test = {"name": "Not graded", "score": 0, "max_score": 0, "status": "failed"}
        self._write([text], [test | {"output": text, "output_format": "text"}], [reason])

    def so_far(self, result: Result | None = None) -> None:
        self._result = result or self._result
        self.show(self._result, is_finished=False)

    def show(self, result: Result, is_finished: bool = True) -> None:
        cells = self._lesson.cells
        holds = [describe_grader_hold(hold) for hold in result.holds]
        if not is_finished:
            holds.append(OUT_OF_TIME)
        holds += self._memory_holds(result)
        notes = [HELD, *holds] * bool(holds) + result.repairs
        if any(cell.is_graded and not cell.is_test for cell in cells):
            notes.append("Written answers are graded by your instructor, and are not counted here.")
        self._write(notes, [_test(cell, result) for cell in cells if cell.is_test], holds)

    def _memory_holds(self, result: Result) -> Iterator[str]:
        for name, verdict in result.verdicts.items() if self._memory_was_lowered else ():
            if any(finding.mistake == "memory-limit" for finding in verdict.findings):
                yield f"{name} ran out of memory, and Gradescope has less than the course."

    def _write(self, notes: list[str], tests: list[dict[str, Any]], holds: list[str]) -> None:
        output = show.printable("\n".join(notes))
        results = {"output": output, "output_format": "text", "tests": tests}
        write_atomically(self._path, json.dumps(results | {"extra_data": {"held": holds}}).encode())


def run(root: Path) -> None:
    job = json.loads((root / "source/grader.json").read_text())
    lesson = Lesson.load(root / "source/lesson" / f"{job['notebook']}.ipynb", job["masters"])
    limits = Limits(**job["limits"])
    report = Report(root / "results/results.json", lesson, limits.memory_mb < job["memory_mb"])
    report.so_far()
    signal.signal(signal.SIGALRM, _out_of_time)
    signal.alarm(job["seconds"])
    try:
        found = candidates(Folder.scan(root / "submission"), lesson, FileRules(**job["files"]))
        with _sandbox(root, limits) as sandbox:
            report.show(grade_best(found, sandbox, job["seed"], report.so_far))
            signal.alarm(0)
    except Unconfinable as error:
        report.refuse(f"Students' code cannot be confined here. {error.reason} {HELD}")
    except CourseError as error:
        report.refuse(str(error))
    except OutOfTime:
        pass


def _out_of_time(*_: object) -> NoReturn:
    raise OutOfTime


@contextlib.contextmanager
def _sandbox(root: Path, limits: Limits) -> Iterator[Sandbox]:
    """With Landlock if it works here, and otherwise as a user who owns nothing."""
    inside = [*root.iterdir(), *(root / "source").iterdir()]
    secrets = [path for path in inside if path.name not in FOR_STUDENTS_CODE]
    with Sandbox(1, limits, "landlock", secrets) as sandbox:
        try:
            sandbox.require_working()
        except Unconfinable:
            pass
        else:
            yield sandbox
            return
    for path in (path for path in secrets if not path.is_symlink()):
        path.chmod(path.stat().st_mode & 0o700)
    with Sandbox(1, limits, "nobody", secrets) as sandbox:
        sandbox.require_working()
        yield sandbox


def _test(cell: LessonCell, result: Result) -> dict[str, Any]:
    name = cell.grade_id
    verdicts = [result.verdicts[e.name] for e in cell.checked if e.name in result.verdicts]
    texts = list(map(show.as_text, verdicts))
    texts += [show.printable(result.tests[name].output)] if name in result.tests else []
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
