"""Grade an exercise from single statements, run outside their cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...checking import Exercise
from ...checking.calls import CLOSED, Job
from ...checking.judge import OWN_CODE, no_points
from ...checking.transcript import Transcript
from ...checking.verdict import Finding
from ...running.files import Files
from ..read.analysis import Statement
from ..read.definitions import Definitions
from ..run.first_pass import FirstPassTask
from ..run.steps import Step
from ..run.time_budget import StepReport, TimeBudget
from .judging import JudgedRun, Judging


@dataclass
class FirstPass:
    """Makes the first pass at each exercise of one submission."""

    definitions: Definitions
    files: Files
    budget: TimeBudget
    judging: Judging

    def quick(self, exercise: Exercise) -> JudgedRun:
        """Make one run, in a process that the submission's other answers share."""
        return self._judge_answer(exercise, is_thorough=exercise.time_factor > 1)

    def thorough(self, exercise: Exercise) -> JudgedRun:
        """Judge an answer as `check` would, in a process of its own."""
        return self._judge_answer(exercise, is_thorough=True)

    def _judge_answer(self, exercise: Exercise, is_thorough: bool) -> JudgedRun:
        if self.definitions.answer(exercise.name):
            lines = self.definitions.needed_for([exercise.name])
            statements = [line.statement for line in lines]
            return self.on_statements(exercise, statements, is_thorough)
        if broken := self.definitions.broken_answer(exercise.name):
            message = f"`{exercise.name}` is not valid Python, so it was never defined."
            finding = Finding("syntax-error", message, broken.statement.error)
            return JudgedRun(no_points(exercise, finding))
        return JudgedRun(no_points(exercise))

    def on_statements(
        self,
        exercise: Exercise,
        statements: Sequence[Statement],
        is_thorough: bool,
        time_factor: int = 1,
    ) -> JudgedRun:
        """Run these statements, each whatever became of the others, and judge the answer."""
        time_factor = max(time_factor, exercise.time_factor)
        steps = [Step(statement.source, time_factor) for statement in statements]
        owner = object() if is_thorough else self
        transcripts: list[Transcript] = []

        def run_job(job: Job) -> Transcript:
            def task(live: list[Step]) -> FirstPassTask:
                return FirstPassTask(live, exercise.name, job)

            transcripts.append(
                self.budget.run(task, steps, self.files, exercise.time_factor, owner)
            )
            return transcripts[-1]

        run = self.judging.judge(exercise, run_job, is_thorough) or JudgedRun(no_points(exercise))
        if run.verdict.state == "right":
            return run
        reports = sorted(self.budget.reports(steps, transcripts[0]).items())
        outcomes = [(statements[index], report) for index, report in reports]
        is_undefined = any("undefined" in message for message in transcripts[0].messages)
        run = _with_failures(exercise, run, outcomes, is_undefined)
        needed = {line.statement for line in self.definitions.needed_for([exercise.name])}
        obstacles = [
            report.obstacle
            for statement, report in outcomes
            if report.obstacle and statement in needed and could_explain(statement, run)
        ]
        return replace(run, obstacles=[*obstacles, *run.obstacles])


def could_explain(failed: Statement, run: JudgedRun) -> bool:
    """Whether a statement's failure could explain why a run lost points.

    A failed `import *` could have provided any name. But had the answer needed one, it would have
    raised an error or not been found.
    """
    verdict = run.verdict
    return not failed.is_star_import or verdict.has_error or verdict.state == "not started"


def _with_failures(
    exercise: Exercise,
    run: JudgedRun,
    outcomes: list[tuple[Statement, StepReport]],
    is_undefined: bool,
) -> JudgedRun:
    """Return the run, with a verdict that tells of the statements which failed before the call."""
    verdict = run.verdict
    imports_checker = any(re.match(f"(from|import) {CLOSED}", s.source) for s, _ in outcomes)
    failures = [
        f"{statement.source.splitlines()[0][:100]}: {report.error[:400]}"
        for statement, report in outcomes
        if report.error
    ]
    if verdict.has_error and imports_checker:
        return JudgedRun(no_points(exercise, OWN_CODE))
    if is_undefined:
        message = f"`{exercise.name}` was never defined as a function."
        finding = Finding("not-defined", message, "\n".join(failures[:3]), raised=True)
        return JudgedRun(no_points(exercise, finding))
    if failures:
        note = f"A statement that the answer needs failed. {failures[0].splitlines()[0]}"
        return replace(run, verdict=replace(verdict, note=note))
    return run
