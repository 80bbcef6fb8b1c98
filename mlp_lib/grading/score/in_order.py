"""Grade an exercise as Python runs the notebook: at each check of it, and at each definition."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...checking import Exercise
from ...checking.calls import Job
from ...checking.obstacles import may_catch_errors
from ...checking.transcript import Transcript
from ...running.files import Files
from ..read.analysis import Statement
from ..read.needs import CodeCell, needed
from ..read.statements import statements_of
from ..read.student_copy import StudentCopy
from ..run.in_order import InOrderTask, Shares
from ..run.steps import Step
from ..run.time_budget import FatalStep, PastLimit, StepReport
from .first_pass import FirstPass
from .judging import JudgedRun

MAX_CHECKPOINTS_TRIED = 20


def steps_of(cells: list[CodeCell], at_the_end: list[str]) -> list[Step]:
    """Return the steps that run these cells, without the course's code that nothing needs.

    `at_the_end` has the names whose values are wanted once the last cell has run.
    """
    steps = []
    for index, (code, count) in enumerate(zip(cells, needed(cells, at_the_end), strict=True)):
        is_whole = code.source.lstrip().startswith("%%") or any(s.error for s in code.statements)
        if count:
            steps.append(Step(code.source, code.time_factor, None if is_whole else count, index))
    return steps


@dataclass
class RunsInOrder:
    """Makes the runs in order for one exercise."""

    exercise: Exercise
    copy: StudentCopy
    files: Files
    first_pass: FirstPass
    shares: Shares
    # What kept a statement that the answer may need from running, with that statement.
    obstacles: list[tuple[Statement, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._budget, self._judging = self.first_pass.budget, self.first_pass.judging
        self._reports: dict[int, StepReport] = {}

    def judged_runs(self, cells: list[CodeCell]) -> Iterator[JudgedRun]:
        """Yield one run after another, so that the caller can stop at full marks.

        Raise PastLimit if a limit of the grader's may have cost points.
        """
        steps = steps_of(cells, [self.exercise.name])
        self._skip_known_loops(steps)
        yield from self._at_each_checkpoint(steps)
        self._note_obstacles(steps)
        unrun = {i: self._unrun(steps[i], report) for i, report in self._reports.items()}
        fatal = self._fatal_steps(steps)
        safe = [step for index, step in enumerate(steps) if index not in fatal]
        if any(one.kept for one in fatal.values()):
            yield from self._at_each_checkpoint(safe)
        skipped_by_errors = [s for index in unrun.keys() - fatal.keys() for s in unrun[index]]
        if self._could_affect_answer(skipped_by_errors):
            yield self._statement_by_statement(safe)
        # On the student's machine, a cell has no limits.
        for index, one in fatal.items():
            if one.is_limit and self._could_affect_answer(unrun[index]):
                first_line = steps[index].source.strip().partition("\n")[0][:60]
                raise PastLimit(f"may need a cell that the grader's limits stopped: {first_line}")

    def _fatal_steps(self, steps: list[Step]) -> dict[int, FatalStep]:
        """Return how each step that ended its process did so, by the step's index."""
        found = {}
        for index, step in enumerate(steps):
            if fatal := self._budget.fatal_in(step):
                found[index] = fatal
        return found

    def _skip_known_loops(self, steps: list[Step]) -> None:
        """Stop each cell before any statement that would run into the same time limit again."""
        timed_out, endless = self._judging.timed_out, self._budget.endless_statements
        if not timed_out and not endless:
            return
        for step in steps:
            for statement in _statements(step):
                called = sorted(self.copy.effects.called(statement.calls) & timed_out.keys())
                reason = timed_out[called[0]] if called else endless.get(statement.source)
                if reason:
                    self._budget.stop_before(step, statement.number, reason)

    def _at_each_checkpoint(self, steps: list[Step]) -> Iterator[JudgedRun]:
        """Yield a run to the end, and then one to each checkpoint that is worth trying."""
        run, transcript = self._run_to(steps, None)
        self._reports = self._budget.reports(steps, transcript)
        if run:
            yield run
        checkpoints = _worth_trying(transcript)
        for checkpoint in checkpoints[:MAX_CHECKPOINTS_TRIED]:
            run, _ = self._run_to(steps, checkpoint)
            if run:
                yield run
        if len(checkpoints) > MAX_CHECKPOINTS_TRIED:
            raise PastLimit(f"checks or defines it over {MAX_CHECKPOINTS_TRIED} times")

    def _run_to(
        self, steps: list[Step], checkpoint: int | None
    ) -> tuple[JudgedRun | None, Transcript]:
        """Run to a checkpoint, or to the end for None, and judge the answer there.

        Return that run and its first transcript. The run is None if there is no such function at
        that point, or if it is a slow one that has been judged before.
        """
        exercise, owner = self.exercise, object()
        transcripts: list[Transcript] = []

        def run_job(job: Job) -> Transcript:
            def task(live: list[Step]) -> InOrderTask:
                return InOrderTask(live, exercise.name, job, self.shares, checkpoint)

            transcripts.append(
                self._budget.run(task, steps, self.files, exercise.time_factor, owner)
            )
            return transcripts[-1]

        run = self._judging.judge(exercise, run_job)
        places = [message.get("defined_in") for message in transcripts[0].messages]
        homes = [steps[i].cell for i in places if type(i) is int and 0 <= i < len(steps)]
        if not run or not homes:
            return None, transcripts[0]
        return replace(run, home=homes[0]), transcripts[0]

    def _note_obstacles(self, steps: list[Step]) -> None:
        """Add to `obstacles` each statement that met one, if that could have cost points."""
        for index, report in self._reports.items():
            if not report.obstacle:
                continue
            for statement in _statements(steps[index]):
                has_failed = report.error and statement.number == report.statement
                is_suspect = has_failed or may_catch_errors(statement.source)
                if is_suspect and self._could_cost_points(statement):
                    self.obstacles.append((statement, report.obstacle))

    def _could_cost_points(self, failed: Statement) -> bool:
        if failed.source.lstrip().startswith("%%"):  # which could set any name that it holds
            return bool(failed.reads & self.copy.effects.dependencies_of(self.exercise.name))
        return self._could_affect_answer(self._with_dependents(failed))

    def _with_dependents(self, failed: Statement) -> list[Statement]:
        """Return a failed statement, and the student's statements that read what it binds.

        After `text = input()` fails, so does `set_up(text)`.
        """
        effects = self.copy.effects
        own = [statement for code in self.copy.code for statement in code.student_statements]
        return [failed, *(s for s in own if effects.called(s.reads_now) & failed.binds)]

    def _unrun(self, step: Step, report: StepReport) -> list[Statement]:
        """Return the student's statements from the one that failed onwards."""
        own = self.copy.code[step.cell or 0].student_statements if report.error else ()
        return [s for s in _statements(step) if s in own and s.number >= report.statement]

    def _could_affect_answer(self, statements: list[Statement]) -> bool:
        """Whether these statements could make or change something that the answer uses."""
        if not statements:
            return False
        effects = self.copy.effects
        changed = effects.changed_by(statements).union(*(s.stores_into for s in statements))
        is_used = changed & effects.dependencies_of(self.exercise.name)
        return bool(is_used) or any(s.uses_exec_or_globals or s.is_star_import for s in statements)

    def _statement_by_statement(self, steps: list[Step]) -> JudgedRun:
        """Judge the answer after running each statement on its own.

        This rescues a cell that fails here halfway, or that has a broken line.
        """
        statements = [
            statement
            for step in steps
            for statement in _statements(step)
            if not (statement.error or statement.checks or statement.source.startswith("%%"))
        ]
        time_factor = max([step.time_factor for step in steps], default=1)
        return self.first_pass.on_statements(self.exercise, statements, True, time_factor)


def _statements(step: Step) -> list[Statement]:
    limit = step.statements
    return [s for s in statements_of(step.source) if limit is None or s.number < limit]


def _worth_trying(transcript: Transcript) -> list[int]:
    """Return the numbers of the checkpoints to observe at, the latest first.

    They are every check, and each definition that neither a check nor the end of the run saw.
    """
    messages = transcript.messages
    checkpoints = [(m["checkpoint"], str(m.get("function"))) for m in messages if "checkpoint" in m]
    seen = {function for kind, function in checkpoints if kind == "checked"}
    seen |= {str(message["observing"]) for message in messages if "observing" in message}
    chosen = [i for i, (kind, f) in enumerate(checkpoints) if kind == "checked" or f not in seen]
    return chosen[::-1]
