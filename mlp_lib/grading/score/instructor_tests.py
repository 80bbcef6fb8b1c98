"""Run an instructor's own test cells, as nbgrader would, but confined.

They share a process with the student's code, so unlike `check` they can be tampered with.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...checking.verdict import Verdict
from ..errors import Ungradable
from ..read import check_calls
from ..read.code_answers import lines_for
from ..read.lesson import LessonCell
from ..read.needs import Code
from ..read.set_up import with_goals
from ..read.statements import statements_of, to_python
from ..read.student_copy import GIVEN_CELL_TIME_FACTOR, StudentCopy
from ..run.allowance import Allowance, Report
from ..run.in_order import UNGRADED_CHECK, CellsTask
from .tries import lacking_a_process, steps_of

TEST_TIME_FACTOR = 2
Layout = list[Code | LessonCell]  # the cells to run, with the tests among them


@dataclass(frozen=True)
class TestResult:
    points: float
    output: str  # for the student: nothing that a hidden test printed or raised
    hidden_output: str = ""
    could_improve: bool = False  # it earned less than its checks allow
    was_hindered: bool = False  # one of the lesson's cells passed a limit, or lacked a process


@dataclass(frozen=True)
class Tests:
    copy: StudentCopy
    verdicts: Mapping[str, Verdict]

    def on_picked_answers(
        self, tests: list[LessonCell], allowance: Allowance
    ) -> dict[str, TestResult]:
        """In the course's own notebook."""
        layout: Layout = []
        for cell in self.copy.lesson.cells:
            if cell.is_code and cell.is_answer:
                lines = lines_for(self.copy, cell)
                layout += [_own(line.statement.source) for line in lines]
            else:
                layout += _course_cell(cell)
        return self._run(layout, tests, allowance, is_picked=True)

    def in_order(self, tests: list[LessonCell], allowance: Allowance) -> dict[str, TestResult]:
        """In the student's notebook, with any cell of the course's that it lacks put back."""
        copy, layout = self.copy, []
        waiting = list(copy.lesson.cells)
        for code, original in zip(copy.code, copy.originals, strict=True):
            due = waiting.index(original) + 1 if original in waiting else 0
            passed, waiting = waiting[:due], waiting[due:]
            layout += [part for cell in passed[:-1] for part in _course_cell(cell)]
            layout += [] if original and original.is_test and not code.own else [code]
            for cell in passed[-1:]:
                is_intact = cell.is_given and set(cell.statements) <= set(code.statements)
                layout += [] if is_intact else _course_cell(cell)
        layout += [part for cell in waiting for part in _course_cell(cell)]
        return self._run(layout, tests, allowance, is_picked=False)

    def _run(
        self, layout: Layout, tests: list[LessonCell], allowance: Allowance, is_picked: bool
    ) -> dict[str, TestResult]:
        """`tests` are all hidden or all visible, since what one holds could be printed later."""
        places = {i: part for i, part in enumerate(layout) if any(part is test for test in tests)}
        hidden = tests[0].has_hidden_tests
        cells = [
            part if isinstance(part, Code) else self._test_code(part, hidden, index in places)
            for index, part in enumerate(layout[: max(places) + 1])
        ]
        steps = steps_of(with_goals(cells, self.copy.lesson.answer_names), [])
        shares = {name: verdict.share for name, verdict in self.verdicts.items()}
        transcript = allowance.run(lambda live: CellsTask(live, shares, is_picked), steps)
        by_step = allowance.reports(steps, transcript)
        reports = {steps[index].cell: report for index, report in by_step.items()}
        reports |= {index: Report() for index in places if not cells[index].statements}
        hindered = [steps[index] for index in lacking_a_process(steps, by_step)]
        hindered += [
            s for s in steps if s.time_factor == GIVEN_CELL_TIME_FACTOR and allowance.fatal_in(s)
        ]
        was_hindered = is_picked and any(not cells[step.cell or 0].own for step in hindered)
        return {
            test.grade_id: replace(
                self._result(test, reports.get(index)), was_hindered=was_hindered
            )
            for index, test in places.items()
            if isinstance(test, LessonCell)
        }

    def _test_code(self, cell: LessonCell, hidden: bool, is_wanted: bool) -> Code:
        source = cell.full_source if hidden else cell.source
        if cell.checked:
            scores = {name: (v.points, v.max_points) for name, v in self.verdicts.items()}
            source = check_calls.with_scores(to_python(source), scores)
        return Code(
            source, goals=frozenset(statements_of(source) * is_wanted), time_factor=TEST_TIME_FACTOR
        )

    def _result(self, cell: LessonCell, report: Report | None) -> TestResult:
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


def points_for(value: str, cell: LessonCell) -> float:
    """As nbgrader reads a cell's last value: all but a number from 0 upwards is full marks."""
    try:
        points = float(value)
    except ValueError:
        return cell.points
    if points > cell.points:
        raise Ungradable(f"The test {cell.grade_id} gave more than its {cell.points:g} points.")
    return points if points >= 0 else cell.points


def _own(source: str) -> Code:
    return Code(source, own=frozenset(statements_of(source)))


def _course_cell(cell: LessonCell) -> Layout:
    if cell.is_given:
        return [Code(cell.full_source, time_factor=GIVEN_CELL_TIME_FACTOR)]
    return [cell] if cell.is_test and not cell.is_only_a_check else []
