"""Grade one submission. nbgrader, `mlp-course check` and Gradescope all come through here."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...checking.verdict import Verdict
from ..read.lesson import Lesson, LessonCell
from ..read.notebook import Notebook
from ..read.student_copy import Work
from ..run.sandbox import Runner
from .guess import grade_answer
from .instructor_tests import TestResult, run_tests


@dataclass(frozen=True)
class Result:
    verdicts: dict[str, Verdict]  # by exercise
    tests: dict[str, TestResult]  # the rest is by cell id
    answers: dict[str, str | None]  # the student's code or text; None for no response
    scores: dict[str, float | None]  # None where a person has to grade
    repairs: list[str]


def grade(
    lesson: Lesson, notebook: Notebook, modules: Mapping[str, bytes], sandbox: Runner, seed: int
) -> Result:
    work = Work(lesson, notebook)
    work.require_this_lesson()
    files = {**modules, **work.written_files(), **lesson.support}
    verdicts = {
        name: grade_answer(exercise, work.program, files, sandbox, seed)
        for name, exercise in lesson.exercises.items()
    }
    tests = run_tests(work, verdicts, files, sandbox)
    answers = {str(cell.name): _answer(work, cell) for cell in lesson.cells if cell.is_answer}

    def score(cell: LessonCell) -> float | None:
        if cell.is_test and cell.is_only_a_check:
            return verdicts[cell.checked[0].name].out_of(cell.points).points
        if cell.is_test:
            return tests[str(cell.name)].points
        return 0.0 if cell.is_answer and answers[str(cell.name)] is None else None

    scores = {str(cell.name): score(cell) for cell in lesson.cells if cell.is_graded}
    for cell in (cell for cell in lesson.cells if cell.is_only_a_check):
        verdicts[cell.checked[0].name] = verdicts[cell.checked[0].name].out_of(cell.points)
    return Result(verdicts, tests, answers, scores, work.repairs())


def _answer(work: Work, cell: LessonCell) -> str | None:
    if not cell.is_code:
        return work.text_for(cell)
    code = work.code_for(cell)
    if code != cell.node.source:
        return code
    lost = cell.is_graded and not work.copies_of(cell)
    return "# No answer was found. Look in the submitted notebook." if lost else None
