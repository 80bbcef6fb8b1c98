"""Grade one submission. nbgrader, `mlp-course check` and Gradescope all come through here."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...running.runner import MachineTrouble, Runner
from ..hold import ANOTHER_VERSION, Hold
from ..read import versions
from ..read.code_answers import code_for
from ..read.folder import listed
from ..read.lesson import LessonCell
from ..read.repairs import repairs_of
from ..read.submission import Submission
from ..read.written_answers import Answer, task_answer, written_answer
from ..run.time_budget import PastLimit, TimeBudget
from .exercise_grader import ExerciseGrader
from .holds import holds_on
from .instructor_tests import LESSONS_CELL_FAILED, Tests
from .result import Result, TestResult

MAX_TRIES = 3  # at grading a notebook, when the fault is not the student's
NEVER_RUN = TestResult(0, "The grader gave up before this test.", could_improve=True)


Watcher = Callable[[Result], None]  # is shown the result so far, whenever it has grown


def grade_best(
    candidates: Sequence[Submission], runner: Runner, seed: int, watch: Watcher | None = None
) -> Result:
    """Grade each of a submission's notebooks, and return the best result.

    It gets a hold unless it covers all the others. Only the first candidate is watched: that is the
    one named after the lesson, if there is one.
    """
    first, *others = candidates
    results = [grade(first, runner, seed, watch)]
    results += [grade(other, runner, seed) for other in others]
    best = max(results, key=lambda one: (one.points, _length_of_writing(one)))
    is_clear = all(_covers(best, other) for other in results)
    names = listed(candidate.name for candidate in candidates)
    hold = Hold("several-notebooks", {"files": names})
    return best if is_clear else replace(best, holds=[*best.holds, hold])


def _length_of_writing(result: Result) -> int:
    answers = [result.answers.get(name) for name, points in result.scores.items() if points is None]
    return sum(len(answer.text) for answer in answers if answer)


def _covers(best: Result, other: Result) -> bool:
    """Whether `other` has no holds, no more points in any cell, and no other written answer."""

    def covers(name: str, points: float | None) -> bool:
        if points is not None:
            return best.scores[name] is None or points <= (best.scores[name] or 0)
        theirs, ours = other.answers.get(name), best.answers.get(name)
        return theirs is None or (ours is not None and theirs.text in ours.text)

    return other is best or (
        not other.holds and all(itertools.starmap(covers, other.scores.items()))
    )


def grade(
    submission: Submission,
    runner: Runner,
    seed: int,
    watch: Watcher | None = None,
    with_margin: bool = True,
) -> Result:
    """Grade one notebook. Without the margin for noise, it gets what `check` would show."""
    for tries_left in reversed(range(MAX_TRIES)):
        try:
            with TimeBudget(runner) as budget:
                grading = _Grading(submission, budget, seed, with_margin)
                for stage in grading.stages():
                    stage()
                    if watch:
                        watch(grading.result())
            break
        except MachineTrouble:
            if not tries_left:
                raise
    return grading.result()


class _Grading:
    """The grading of one notebook, in stages. `result` can be called after any of them."""

    def __init__(self, submission: Submission, budget: TimeBudget, seed: int, with_margin: bool):
        self.submission, self.budget = submission, budget
        self.copy, self.lesson = submission.copy, submission.copy.lesson
        self.exercises = ExerciseGrader(submission, budget, seed, with_margin)
        self.tests: dict[str, TestResult] = {}
        self.gave_up: dict[str, str] = {}  # why, by test

    def stages(self) -> Iterator[Callable[[], None]]:
        """Yield the stages to call: the exercises, the visible tests, and the hidden tests."""
        grader = self.exercises
        for stage in (grader.make_first_pass, grader.improve, grader.allow_for_bad_luck):
            yield from (partial(stage, exercise) for exercise in self.lesson.exercises.values())
        own = [cell for cell in self.lesson.cells if cell.is_test and not cell.is_only_a_check]
        for hidden in (False, True):
            if tests := [cell for cell in own if cell.has_hidden_tests == hidden]:
                yield partial(self._run_tests, tests)

    def _run_tests(self, cells: list[LessonCell]) -> None:
        """Run tests on the answers alone, and any that fall short in the student's notebook."""
        files = self.submission.files
        if cells[0].has_hidden_tests:
            files = files.adding(self.lesson.support.for_hidden_tests)
        tests = Tests(self.copy, self.exercises.verdicts, files, self.budget)
        names = [cell.grade_id for cell in cells]
        self.tests |= dict.fromkeys(names, NEVER_RUN)
        try:
            self.tests |= tests.with_answers_put_in(cells)
            short = [cell for cell in cells if self.tests[cell.grade_id].could_improve]
            if short and self.copy.own_work:
                for name, result in tests.in_order(short).items():
                    self.tests[name] = _better_result(self.tests[name], result)
        except PastLimit as limit:
            self.gave_up |= dict.fromkeys(names, str(limit))

    def result(self) -> Result:
        cells, verdicts = self.lesson.cells, self.exercises.verdicts
        answers = {cell.grade_id: self._answer(cell) for cell in cells if cell.is_answer}
        for task in (cell for cell in cells if cell.is_task):
            if added := task_answer(self.copy, task, self.submission.files):
                answers[task.grade_id] = added
        scores: dict[str, float | None] = {}
        for cell in (cell for cell in cells if cell.is_graded):
            name = cell.grade_id
            if not cell.is_test:
                scores[name] = 0.0 if cell.is_answer and answers[name] is None else None
            elif name in self.tests:
                scores[name] = self.tests[name].points
            elif cell.is_only_a_check and (exercise := cell.checked[0].name) in verdicts:
                verdicts[exercise] = self.exercises.best[exercise].verdict.out_of(cell.points)
                scores[name] = verdicts[exercise].points
        return Result(
            verdicts,
            dict(self.tests),
            answers,
            scores,
            self._repairs(),
            self._holds(),
            self.submission.name,
            self.copy.own_cells,
        )

    def _answer(self, cell: LessonCell) -> Answer | None:
        best = self.exercises.best
        homes = {name: run.home for name, run in best.items() if run.home is not None}
        if cell.is_code and (code := code_for(self.copy, cell, homes)) != cell.source:
            return Answer(code)
        if cell.is_code and not cell.is_graded:
            return None
        return written_answer(self.copy, cell, self.submission.files, self.submission.documents)

    def _repairs(self) -> list[str]:
        found = list(repairs_of(self.copy))
        if versions.is_another_version(self.copy):
            found.append(f"{ANOTHER_VERSION}.")
        if left_out := self.submission.files.left_out:
            found.append(f"Left out for being over a limit: {listed(left_out)}.")
        return found

    def _holds(self) -> list[Hold]:
        verdicts = self.exercises.verdicts
        short_tests = {name: test for name, test in self.tests.items() if test.could_improve}
        has_lost_points = bool(short_tests) or any(v.state != "right" for v in verdicts.values())
        holds = [*holds_on(self.submission, verdicts, has_lost_points), *self.exercises.holds()]
        for name, test in short_tests.items():
            if test.obstacle:
                holds.append(
                    Hold("obstacle", {"exercise": name}, {"obstacle": test.obstacle[:300]})
                )
            elif name in self.gave_up:
                holds.append(
                    Hold("limit-reached", {"exercise": name}, {"limit": self.gave_up[name]})
                )
        return holds


def _better_result(first: TestResult, in_order: TestResult) -> TestResult:
    """Return the result with more points.

    On a tie, the obstacle is that of the run in order, which left nothing out. But a failure of the
    lesson's own cell is kept.
    """
    if in_order.points > first.points:
        return in_order
    is_lessons_fault = first.obstacle == LESSONS_CELL_FAILED
    return first if is_lessons_fault else replace(first, obstacle=in_order.obstacle)
