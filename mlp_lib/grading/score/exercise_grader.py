"""Grade a submission's exercises: a first pass at each, and more for any that fall short."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from ...checking import Exercise
from ...checking.assess import DEFAULT_SEED
from ...checking.judge import no_points
from ...checking.verdict import Verdict
from ..hold import Hold
from ..read import reach
from ..read.analysis import Statement
from ..read.machine_use import changed_by_shell, machine_uses
from ..read.submission import Submission
from ..run.time_budget import PastLimit, TimeBudget
from .first_pass import FirstPass, could_explain
from .in_order import RunsInOrder
from .judging import JudgedRun, Judging

MAX_LUCK = 0.2  # of an exercise's points
CHECKS_SEED = "Graded under the seed of `check`, which gave more than the course's seed."


class ExerciseGrader:
    """Grades one submission's exercises, and keeps the best run of each.

    Call `make_first_pass` for every exercise, then `improve`, and then `allow_for_bad_luck`.
    """

    def __init__(self, submission: Submission, budget: TimeBudget, seed: int, with_margin: bool):
        self._copy, self._files = submission.copy, submission.files
        self._with_margin = with_margin
        self._order = list(self._copy.lesson.exercises)
        judging = Judging(seed, with_margin, budget.runner.limits.cpu_seconds, self._order)
        files = self._files.adding(self._copy.written_files())
        self._first_pass = FirstPass(self._copy.definitions, files, budget, judging)
        self.best: dict[str, JudgedRun] = {}  # by exercise, as are the next three
        self._obstacles: dict[str, list[str]] = {}
        self._gave_up: dict[str, str] = {}  # why
        self._depends_on_seed: set[str] = set()

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: run.verdict for name, run in self.best.items()}

    def make_first_pass(self, exercise: Exercise) -> None:
        """Grade an exercise from just the statements that it needs. Full marks here are final."""
        self.best[exercise.name] = JudgedRun(no_points(exercise))
        with self._within_limits(exercise):
            self.best[exercise.name] = self._first_pass.quick(exercise)

    def improve(self, exercise: Exercise) -> None:
        """Unless an exercise has full marks, run the notebook in order, and keep the best run.

        The first pass is judged in full if it differs from every run in order.
        """
        name, first = exercise.name, self.best[exercise.name]
        if first.verdict.state == "right":
            return
        shares = {other: verdict.share for other, verdict in self.verdicts.items()}
        notebook_runs = RunsInOrder(exercise, self._copy, self._files, self._first_pass, shares)
        runs = self._runs_in_order(exercise, notebook_runs)
        if runs and runs[-1].verdict.state == "right":
            self.best[name] = runs[-1]
            return
        runs = self._with_first_pass(exercise, runs)
        best = self.best[name] = max(runs, key=lambda one: one.merit)
        self._obstacles[name] = self._obstacles_to(name, notebook_runs, runs)
        if any(one.is_search_unfinished for one in runs):
            self._gave_up.setdefault(name, "ran out of time in the search for a small mistake")
        if best.is_too_slow:
            self._gave_up.setdefault(name, "passed the time limit, but has no endless loop")

    def _runs_in_order(self, exercise: Exercise, notebook_runs: RunsInOrder) -> list[JudgedRun]:
        """Return the runs in order, up to the first with full marks or as the limits allow."""
        runs: list[JudgedRun] = []
        if cells := reach.cells_for(self._copy, exercise.name, self._files):
            with self._within_limits(exercise):
                for run in notebook_runs.judged_runs(cells):
                    runs.append(run)
                    if run.verdict.state == "right":
                        break
        return runs

    def _with_first_pass(self, exercise: Exercise, in_order: list[JudgedRun]) -> list[JudgedRun]:
        """Return these runs and the first pass, judged in full unless one of them is the same."""
        first = self.best[exercise.name]
        for run in in_order:
            if first.signature and run.signature == first.signature:
                # The first pass's note says which statement failed, which helps in either case.
                note = run.verdict.note or first.verdict.note
                noted = replace(run, verdict=replace(run.verdict, note=note))
                return [noted, *in_order, replace(noted, obstacles=first.obstacles)]
        if first.is_provisional:
            with self._within_limits(exercise):
                first = self._first_pass.thorough(exercise)
        return [*in_order, first]

    def _obstacles_to(
        self, name: str, notebook_runs: RunsInOrder, runs: list[JudgedRun]
    ) -> list[str]:
        """Return what was missing or refused here, and could explain the best run's loss."""
        best = self.best[name]
        found = [
            text for statement, text in notebook_runs.obstacles if could_explain(statement, best)
        ]
        for run in runs:
            if run.merit == best.merit:
                found += run.obstacles
        uses = self._machine_uses(name)
        return found + [text for statement, text in uses if could_explain(statement, best)]

    def allow_for_bad_luck(self, exercise: Exercise) -> None:
        """Grade an exercise that trains under the seed of `check` too, if it fell short.

        Training can go worse than any margin allows. But that seed is known, and weights can be
        stored for it. So a gain of more than MAX_LUCK is not given, and leads to a hold.
        """
        name, verdict = exercise.name, self.best[exercise.name].verdict
        is_noisy = self._with_margin and exercise.draw_cases_with_margin
        if not is_noisy or verdict.state != "wrong" or verdict.has_error or name in self._gave_up:
            return
        first = self._first_pass
        as_check = Judging(DEFAULT_SEED, False, first.budget.runner.limits.cpu_seconds, self._order)
        with self._within_limits(exercise):
            shown = replace(first, judging=as_check).thorough(exercise)
            gain = round(shown.verdict.share - verdict.share, 6)
            if gain > MAX_LUCK:
                self._depends_on_seed.add(name)
            elif gain > 0:
                self.best[name] = replace(shown, verdict=replace(shown.verdict, note=CHECKS_SEED))

    def _machine_uses(self, name: str) -> Iterator[tuple[Statement, str]]:
        """Yield each statement behind an answer that depends on the machine, and how it does."""
        lines = self._copy.definitions.needed_for([name])
        own = [line.statement for line in lines if line.cell is not None]
        files = self._first_pass.files
        yield from machine_uses(own, files)
        notebook = [statement for code in self._copy.code for statement in code.student_statements]
        yield from changed_by_shell(own, notebook, files)

    def holds(self) -> Iterator[Hold]:
        """Yield the reasons to think that the student may have seen more points."""
        for name, run in self.best.items():
            if run.verdict.state == "right":
                continue
            if obstacles := self._obstacles.get(name):
                yield Hold("obstacle", {"exercise": name}, {"obstacle": obstacles[0][:300]})
            elif name in self._gave_up:
                yield Hold("limit-reached", {"exercise": name}, {"limit": self._gave_up[name]})
            elif name in self._depends_on_seed:
                yield Hold("depends-on-seed", {"exercise": name})

    @contextlib.contextmanager
    def _within_limits(self, exercise: Exercise) -> Iterator[None]:
        """Catch PastLimit, and note it as the reason for giving up on this exercise."""
        try:
            yield
        except PastLimit as limit:
            self._gave_up[exercise.name] = str(limit)
