"""Run an instructor's own test cells, as nbgrader would, but confined.

They share a process with the student's code, so unlike `check` they can be tampered with.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from nbformat.v4 import new_code_cell, new_output

from ...checking.verdict import Verdict
from ..read.lesson import LessonCell
from ..read.notebook import Ungradable
from ..read.statements import checked_name, to_python
from ..read.student_copy import Work
from ..run.fatal_steps import StepRunner
from ..run.sandbox import Runner
from ..run.tasks import CellsTask, Step

GIVEN_CELL_TIME_FACTOR = 6  # one of them may be a training loop
WHOLE_RUN_TIME_FACTOR = 30


@dataclass(frozen=True)
class TestResult:
    points: float
    output: str  # for the student: nothing that a hidden test printed or raised
    hidden_output: str = ""


def run_tests(
    work: Work, verdicts: Mapping[str, Verdict], files: Mapping[str, bytes], sandbox: Runner
) -> dict[str, TestResult]:
    """Hidden tests get a process to themselves: what one holds could otherwise be printed later."""
    tests = [cell for cell in work.lesson.cells if cell.is_test and not cell.is_only_a_check]
    results = {}
    for hidden in (False, True):
        if chosen := [cell for cell in tests if cell.has_hidden_tests == hidden]:
            steps, positions = _steps_up_to(chosen[-1], work, verdicts, hidden)
            reports = _run(steps, files, sandbox)
            for cell in chosen:
                results[str(cell.name)] = _result(cell, reports.get(positions[cell.name]), verdicts)
    return results


def _steps_up_to(
    last: LessonCell, work: Work, verdicts: Mapping[str, Verdict], hidden: bool
) -> tuple[list[Step], dict[str | None, int]]:
    steps: list[Step] = []
    positions = {}
    for cell in work.lesson.cells:
        if cell.is_code and cell.is_answer:
            steps += [Step(line.statement.source, 1) for line in work.lines_for(cell)]
        elif cell.is_code and not cell.is_only_a_check:
            source = _with_scores(cell, cell.full_source if hidden else cell.node.source, verdicts)
            positions[cell.name] = len(steps)
            steps.append(Step(source, GIVEN_CELL_TIME_FACTOR if cell.is_given else 2))
        if cell is last:
            break
    return steps, positions


def _with_scores(cell: LessonCell, source: str, verdicts: Mapping[str, Verdict]) -> str:
    """As plain Python, with each `check(name)` replaced by the score that the judge gave."""

    class Replace(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.AST:
            return ast.Pass() if checked_name(node.value) in verdicts else self.generic_visit(node)

        def visit_Call(self, node: ast.Call) -> ast.AST:
            verdict = verdicts.get(checked_name(node) or "")
            return ast.Constant(verdict.points) if verdict else self.generic_visit(node)

    python = to_python(source)
    if not cell.checked or any(statement.error for statement in cell.statements):
        return python
    return ast.unparse(Replace().visit(ast.parse(python)))


def _run(steps: list[Step], files: Mapping[str, bytes], sandbox: Runner) -> dict[int, dict]:
    runner, limits = StepRunner(steps), sandbox.limits.longer(WHOLE_RUN_TIME_FACTOR)
    transcript = runner.run(
        lambda live: sandbox.run(CellsTask(live, sandbox.limits), files, limits)
    )
    return runner.reports(transcript)


def _result(cell: LessonCell, report: dict | None, verdicts: Mapping[str, Verdict]) -> TestResult:
    if report is None:
        raise Ungradable(f"The test {cell.name} was never reached: earlier cells kept crashing.")
    points = 0.0 if report["error"] else _points_for(cell, report["value"])
    # A `check` on a line of its own caps the cell, whatever else the cell tests.
    alone = [
        verdicts[name]
        for s in cell.statements
        if s.source.startswith("check(")
        for name in s.checks
        if name in verdicts
    ]
    if alone:
        share = sum(v.points for v in alone) / sum(v.max_points for v in alone)
        points = min(points, share * cell.points)
    output = "\n".join(filter(None, [report["printed"].rstrip(), report["error"]]))
    if cell.has_hidden_tests:
        return TestResult(points, "This cell has hidden tests.", output)
    return TestResult(points, output)


def _points_for(cell: LessonCell, value: str) -> float:
    from nbgrader.utils import determine_grade  # a notebook's `show_progress` imports this file

    outputs = [new_output("execute_result", {"text/plain": value})] if value else []
    try:
        return determine_grade(new_code_cell(metadata=cell.node.metadata, outputs=outputs))[0]
    except ValueError:
        raise Ungradable(
            f"The test {cell.name} gave more than its {cell.points:g} points."
        ) from None
