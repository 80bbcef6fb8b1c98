"""Grade one submission. nbgrader, `mlp-course check` and Gradescope all come through here."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ...checking import Exercise
from ...checking.judge import no_points
from ...checking.verdict import Verdict
from ..hold import ANOTHER_VERSION, Hold
from ..read import reach, versions
from ..read.code_answers import code_for
from ..read.folder import listed
from ..read.lesson import LessonCell
from ..read.repairs import repairs_of
from ..read.student_copy import OwnCell
from ..read.submission import Submission
from ..read.written_answers import Answer, written_answer
from ..run import Runner
from ..run.allowance import Allowance, PastLimit
from .guess import guess
from .holds import holds_on
from .instructor_tests import TestResult, Tests
from .tries import Tries, Try

HINDERED = "has a cell of the lesson's that passed a limit, or failed for want of a command"
NEVER_RUN = TestResult(0, "The grader gave up before this test.", could_improve=True)


@dataclass(frozen=True)
class Result:
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # by exercise
    tests: dict[str, TestResult] = field(default_factory=dict)  # the rest is by cell id
    answers: dict[str, Answer | None] = field(default_factory=dict)  # None for no response
    scores: dict[str, float | None] = field(default_factory=dict)  # None where a person grades
    repairs: list[str] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)  # why a person must look before this counts
    file: str = ""  # the one that was graded
    own_cells: list[OwnCell] = field(default_factory=list)

    @property
    def points(self) -> float:
        return sum(filter(None, self.scores.values()))


Watcher = Callable[[Result], None]  # is shown the result so far, whenever it has grown


def grade_best(
    candidates: Sequence[Submission], runner: Runner, seed: int, watch: Watcher | None = None
) -> Result:
    """Of several notebooks with different work. The first is the one under the lesson's name."""
    results = [grade(one, runner, seed, None if i else watch) for i, one in enumerate(candidates)]
    best = max(results, key=lambda one: (one.points, _length_of_writing(one)))
    is_clear = all(_covers(best, other) for other in results)
    names = listed(candidate.name for candidate in candidates)
    hold = Hold("several-notebooks", {"files": names})
    return best if is_clear else replace(best, holds=[*best.holds, hold])


def _length_of_writing(result: Result) -> int:
    answers = [result.answers.get(name) for name, points in result.scores.items() if points is None]
    return sum(len(answer.text) for answer in answers if answer)


def _covers(best: Result, other: Result) -> bool:
    """Whether the other has no more points in any cell, and no other written answer."""

    def covers(name: str, points: float | None) -> bool:
        if points is not None:
            return best.scores[name] is None or points <= (best.scores[name] or 0)
        theirs, ours = other.answers.get(name), best.answers.get(name)
        return theirs is None or (ours is not None and theirs.text in ours.text)

    return other is best or (
        not other.holds and all(itertools.starmap(covers, other.scores.items()))
    )


def grade(
    submission: Submission, runner: Runner, seed: int, watch: Watcher | None = None
) -> Result:
    grading = _Grading(submission, runner, seed)
    for stage in grading.stages():
        stage()
        if watch:
            watch(grading.result())
    return grading.result()


class _Grading:
    """First the guesses, and then the run in order for whatever they leave short of full marks."""

    def __init__(self, submission: Submission, runner: Runner, seed: int):
        self.submission, self.seed = submission, seed
        self.copy, self.lesson = submission.copy, submission.copy.lesson
        files = submission.files
        written = self.copy.written_files()
        self.for_guesses = Allowance(runner, files.adding(written) if written else files)
        self.for_tries = Allowance(runner, files, searched=self.for_guesses.searched)
        self.best: dict[str, Try] = {}
        self.tests: dict[str, TestResult] = {}
        self.gave_up: dict[str, str] = {}  # why, by exercise or test

    def stages(self) -> Iterator[Callable[[], None]]:
        for stage in (self._guess, self._improve):
            yield from (partial(stage, exercise) for exercise in self.lesson.exercises.values())
        own = [cell for cell in self.lesson.cells if cell.is_test and not cell.is_only_a_check]
        for hidden in (False, True):
            if tests := [cell for cell in own if cell.has_hidden_tests == hidden]:
                yield partial(self._test, tests)

    @contextlib.contextmanager
    def _within_limits(self, *names: str) -> Iterator[None]:
        try:
            yield
        except PastLimit as limit:
            self.gave_up |= dict.fromkeys(names, str(limit))

    def _guess(self, exercise: Exercise) -> None:
        found = no_points(exercise)
        with self._within_limits(exercise.name):
            found = guess(exercise, self.copy.program, self.for_guesses, self.seed)
        self.best[exercise.name] = Try(found)

    def _improve(self, exercise: Exercise) -> None:
        name, guessed = exercise.name, self.best[exercise.name].verdict
        if guessed.state == "right":
            return
        cells = reach.cells_for(self.copy, name, self.submission.files)
        ran_cleanly = not guessed.note and all(f.mistake != "not-defined" for f in guessed.findings)
        if not cells or (ran_cleanly and reach.is_all_picked(self.copy, name, cells)):
            return
        shares = {name: one.verdict.share for name, one in self.best.items()}
        with self._within_limits(name):
            for one in Tries(exercise, self.copy, self.for_tries, shares, self.seed).of(cells):
                self.best[name] = max(self.best[name], one, key=_merit)
                if one.verdict.state == "right":
                    break

    def _test(self, cells: list[LessonCell]) -> None:
        tests, names = Tests(self.copy, self._verdicts()), [cell.grade_id for cell in cells]
        results = dict.fromkeys(names, NEVER_RUN)
        with self._within_limits(*names):
            results = tests.on_picked_answers(cells, self.for_guesses)
        self.tests |= results
        self.gave_up |= {name: HINDERED for name in names if results[name].was_hindered}
        short = [cell for cell in cells if results[cell.grade_id].could_improve]
        if short and self.copy.own_work:
            with self._within_limits(*names):
                for name, result in tests.in_order(short, self.for_tries).items():
                    self.tests[name] = max(results[name], result, key=lambda one: one.points)

    def _verdicts(self) -> dict[str, Verdict]:
        return {name: one.verdict for name, one in self.best.items()}

    def result(self) -> Result:
        cells, verdicts = self.lesson.cells, self._verdicts()
        answers = {cell.grade_id: self._answer(cell) for cell in cells if cell.is_answer}
        scores: dict[str, float | None] = {}
        for cell in (cell for cell in cells if cell.is_graded):
            name = cell.grade_id
            if not cell.is_test:
                scores[name] = 0.0 if cell.is_answer and answers[name] is None else None
            elif name in self.tests:
                scores[name] = self.tests[name].points
            elif cell.is_only_a_check and (exercise := cell.checked[0].name) in verdicts:
                verdicts[exercise] = self.best[exercise].verdict.out_of(cell.points)
                scores[name] = verdicts[exercise].points
        notes, source = (
            (self._repairs(), self._holds()),
            (self.submission.name, self.copy.own_cells),
        )
        return Result(verdicts, dict(self.tests), answers, scores, *notes, *source)

    def _answer(self, cell: LessonCell) -> Answer | None:
        submission = self.submission
        homes = {name: one.home for name, one in self.best.items() if one.home is not None}
        if cell.is_code and (code := code_for(self.copy, cell, homes)) != cell.source:
            return Answer(code)
        if cell.is_code and not cell.is_graded:
            return None
        return written_answer(self.copy, cell, submission.files, submission.documents)

    def _repairs(self) -> list[str]:
        found, left_out = list(repairs_of(self.copy)), self.submission.files.left_out
        if versions.is_another_version(self.copy):
            found.append(f"{ANOTHER_VERSION}.")
        return found + [f"Left out for being over a limit: {listed(left_out)}."] * bool(left_out)

    def _holds(self) -> list[Hold]:
        verdicts = self._verdicts()
        short = [name for name, verdict in verdicts.items() if verdict.state != "right"]
        short += [name for name, test in self.tests.items() if test.could_improve]
        holds = list(holds_on(self.submission, verdicts, bool(short)))
        for name in short:
            if name in self.gave_up:
                holds.append(
                    Hold("limit-reached", {"exercise": name}, {"limit": self.gave_up[name]})
                )
        return holds


def _merit(one: Try) -> tuple[float, bool, bool]:
    """Of equal scores, a verdict on what the code computes says more than an error does."""
    verdict = one.verdict
    return verdict.points, verdict.state != "not started", not verdict.has_error
