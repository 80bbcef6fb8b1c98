"""Run an instructor's own test cells, as nbgrader would, but confined.

They share a process with the student's code, so unlike `check` they can be tampered with.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...checking.verdict import Verdict
from ...running.files import Files
from ..errors import Ungradable
from ..read import check_calls
from ..read.code_answers import lines_for
from ..read.effects import Effects
from ..read.lesson import LessonCell
from ..read.needs import CodeCell
from ..read.set_up import with_goals
from ..read.statements import statements_of, to_python
from ..read.student_copy import GIVEN_CELL_TIME_FACTOR, StudentCopy
from ..run.in_order import UNGRADED_CHECK, CellsTask
from ..run.time_budget import StepReport, TimeBudget
from .in_order import steps_of
from .result import TestResult

TEST_TIME_FACTOR = 2
LESSONS_CELL_FAILED = "a cell of the lesson's that crashed or passed a limit"
Layout = list[CodeCell | LessonCell]  # the cells to run, with the tests among them


@dataclass(frozen=True)
class Tests:
    """Runs an instructor's test cells on one submission. Results are by grade id."""

    copy: StudentCopy
    verdicts: Mapping[str, Verdict]
    files: Files
    budget: TimeBudget

    def with_answers_put_in(self, tests: list[LessonCell]) -> dict[str, TestResult]:
        """Run the tests in the course's own notebook, with the student's answers put in."""
        layout: Layout = []
        for cell in self.copy.lesson.cells:
            if cell.is_code and cell.is_answer:
                lines = lines_for(self.copy, cell)
                layout += [_students_cell(line.statement.source) for line in lines]
            else:
                layout += _course_cell(cell)
        return self._run(layout, tests, has_answers_put_in=True)

    def in_order(self, tests: list[LessonCell]) -> dict[str, TestResult]:
        """Run the tests in the student's notebook, with any course cell that it lacks put back."""
        layout: Layout = []
        waiting = list(self.copy.lesson.cells)  # those that the layout has not come to yet
        for code, original in zip(self.copy.code, self.copy.originals, strict=True):
            due = None
            if original in waiting:
                *skipped, due = waiting[: waiting.index(original) + 1]
                waiting = waiting[len(skipped) + 1 :]
                layout += [part for cell in skipped for part in _course_cell(cell)]
            is_unchanged_test = original and original.is_test and not code.student_statements
            if not is_unchanged_test:
                layout.append(code)
            if due:
                is_intact = due.is_given and set(due.statements) <= set(code.statements)
                if not is_intact:
                    layout += _course_cell(due)
        layout += [part for cell in waiting for part in _course_cell(cell)]
        return self._run(layout, tests, has_answers_put_in=False)

    def _run(
        self, layout: Layout, tests: list[LessonCell], has_answers_put_in: bool
    ) -> dict[str, TestResult]:
        """Run a layout down to the last of `tests`, and score those.

        They must be all hidden or all visible, since a visible test could print what a hidden one
        held.
        """
        places = {i: part for i, part in enumerate(layout) if any(part is test for test in tests)}
        hidden = tests[0].has_hidden_tests
        cells = [
            part if isinstance(part, CodeCell) else self._test_code(part, hidden, index in places)
            for index, part in enumerate(layout[: max(places) + 1])
        ]
        steps = steps_of(with_goals(cells, self.copy.lesson.answer_names), [])
        shares = {name: verdict.share for name, verdict in self.verdicts.items()}
        files = self.files
        if has_answers_put_in:
            files = files.adding(self.copy.written_files())
        transcript = self.budget.run(
            lambda live: CellsTask(live, shares, has_answers_put_in), steps, files
        )
        by_step = self.budget.reports(steps, transcript)
        reports = {steps[index].cell: report for index, report in by_step.items()}
        reports |= {index: StepReport() for index in places if not cells[index].statements}
        obstacles = {steps[index].cell or 0: one.obstacle for index, one in by_step.items()}
        for step in steps:
            is_lessons = _is_lessons_own(cells[step.cell or 0])
            if is_lessons and has_answers_put_in and self.budget.fatal_in(step):
                obstacles[step.cell or 0] = LESSONS_CELL_FAILED
        return {
            test.grade_id: replace(
                self._result(test, reports.get(index)),
                obstacle=_obstacle_for(index, cells, obstacles),
            )
            for index, test in places.items()
            if isinstance(test, LessonCell)
        }

    def _test_code(self, cell: LessonCell, hidden: bool, is_wanted: bool) -> CodeCell:
        """Return a test cell to run, with its checks replaced by their scores.

        `hidden` includes its hidden tests, and `is_wanted` makes it a goal of the run.
        """
        source = cell.full_source if hidden else cell.source
        if cell.checked:
            scores = {name: (v.points, v.max_points) for name, v in self.verdicts.items()}
            source = check_calls.with_scores(to_python(source), scores)
        goals = statements_of(source) if is_wanted else ()
        return CodeCell(source, goals=frozenset(goals), time_factor=TEST_TIME_FACTOR)

    def _result(self, cell: LessonCell, report: StepReport | None) -> TestResult:
        if report is None:
            raise Ungradable(
                f"The test {cell.grade_id} was never reached: an earlier cell interfered."
            )
        if UNGRADED_CHECK in report.error:
            raise Ungradable(f"The test {cell.grade_id} {UNGRADED_CHECK}. Write check(NAME) in it.")
        most = cell.points
        if capping := [self.verdicts[n] for n in check_calls.capping(cell.tree, self.verdicts)]:
            most *= sum(v.points for v in capping) / sum(v.max_points for v in capping)
        points = 0.0 if report.error else min(most, points_for(report.value, cell))
        output = "\n".join(filter(None, [report.printed.rstrip(), report.error]))
        result = TestResult(points, output, could_improve=points < most)
        if cell.has_hidden_tests:
            return replace(result, output="This cell has hidden tests.", hidden_output=output)
        return result


def _obstacle_for(test: int, cells: list[CodeCell], obstacles: Mapping[int, str]) -> str:
    """Return an obstacle met in a test, in the lesson's cells, or in code that the test uses."""
    suspects = [index for index, obstacle in obstacles.items() if obstacle and index <= test]
    if not suspects:
        return ""
    effects = Effects(statement for cell in cells[: test + 1] for statement in cell.statements)
    read = {name for statement in cells[test].statements for name in statement.reads}
    used = set().union(*map(effects.dependencies_of, read))
    for index in reversed(suspects):
        cell = cells[index]
        is_lessons = _is_lessons_own(cell)
        is_used = effects.changed_by(cell.statements) & used
        if (
            index == test
            or is_lessons
            or is_used
            or any(s.is_star_import for s in cell.student_statements)
        ):
            return obstacles[index]
    return ""


def _is_lessons_own(cell: CodeCell) -> bool:
    """Whether a cell is one that the lesson provides, with nothing of the student's in it."""
    return not cell.student_statements and cell.time_factor == GIVEN_CELL_TIME_FACTOR


def points_for(value: str, cell: LessonCell) -> float:
    """Return the points that a test cell earns, given the text of its last value.

    As in nbgrader, a number from 0 upwards is the points, and anything else is full marks.
    """
    try:
        points = float(value)
    except ValueError:
        return cell.points
    if points > cell.points:
        raise Ungradable(f"The test {cell.grade_id} gave more than its {cell.points:g} points.")
    return points if points >= 0 else cell.points


def _students_cell(source: str) -> CodeCell:
    return CodeCell(source, student_statements=frozenset(statements_of(source)))


def _course_cell(cell: LessonCell) -> Layout:
    """Return what a lesson's cell adds to a layout: its given code, its test, or nothing."""
    if cell.is_given:
        return [CodeCell(cell.full_source, time_factor=GIVEN_CELL_TIME_FACTOR)]
    return [cell] if cell.is_test and not cell.is_only_a_check else []
