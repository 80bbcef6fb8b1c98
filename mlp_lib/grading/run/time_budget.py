"""Run one submission's steps within its time, going round those that crash or never end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...checking.transcript import KILLED, STALLED, ExitReason, Transcript
from ...running.child import Work
from ...running.files import Files
from ...running.runner import INTERFERED_WITH, MachineTrouble, Runner, Session
from .steps import Step

MAX_FATAL_STEPS = 10
TIME_FACTOR = 30  # a submission has this many times one exercise's time

Task = Callable[[list[Step]], Work]  # makes the work, given the steps as they are to be run


class PastLimit(Exception):
    """The grader gave up at one of its limits, so the student may have seen more points."""


@dataclass(frozen=True)
class FatalStep:
    """Where in a step its process ended, and why."""

    statement: int  # its number in the cell
    reason: ExitReason

    @property
    def is_limit(self) -> bool:
        """Whether one of the grader's limits ended it, and not a crash or an exit."""
        return self.reason.cause not in ("crash", "exit")

    @property
    def kept(self) -> int:
        """How many of the step's statements later runs still run.

        A cell that got stuck keeps what it did before that, as after an interrupt. A crash keeps
        nothing.
        """
        return self.statement if self.is_limit else 0


@dataclass(frozen=True)
class StepReport:
    """What came of running one step."""

    error: str = ""
    printed: str = ""
    value: str = ""
    obstacle: str = ""  # see checking/obstacles.py
    statement: int = 0  # the last that was begun


class TimeBudget:
    """Runs one submission's tasks, until its time is spent.

    It remembers which steps were fatal, so that no later run waits for them again. It has one
    process at a time, which leaving the `with` block stops.
    """

    def __init__(self, runner: Runner):
        self.runner = runner
        limits = runner.limits
        self.seconds = max(TIME_FACTOR * limits.cpu_seconds, TIME_FACTOR // 2 * limits.wall_seconds)
        self.endless_statements: dict[str, ExitReason] = {}  # by their source
        self._spent = 0.0
        self._fatal: dict[tuple[str, int | None], FatalStep] = {}
        self._fatal_runs = 0
        self._session: Session | None = None
        self._owner: object = None

    def __enter__(self) -> "TimeBudget":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_process()

    def run(
        self,
        task: Task,
        steps: Sequence[Step],
        files: Files,
        time_factor: int = 1,
        owner: object = None,
    ) -> Transcript:
        """Run a task, and return its transcript. Raise PastLimit if the time runs out.

        If a step ends the process, the task starts again with that step cut short. `time_factor` is
        for what the task does after its steps. If a process that was started for the same `owner`
        is waiting, the task goes to that one.
        """
        factors = (*(step.time_factor for step in steps), time_factor)
        while self._spent < self.seconds:
            left = round(self.seconds - self._spent) + 1
            limits = replace(self.runner.limits, steps=factors, total_seconds=left)
            work = task([self._cut(step) for step in steps])
            if self._session and self._session.is_waiting and owner and owner is self._owner:
                transcript = self._session.ask(work, limits)
            else:
                self._stop_process()
                self._session, self._owner = self.runner.start(work, limits, files), owner
                transcript = self._session.transcript
            if transcript.exit_reason in (KILLED, STALLED):
                raise MachineTrouble(INTERFERED_WITH)
            self._spent += transcript.seconds
            if not transcript.exit_reason:
                return transcript
            if self._spent < self.seconds and not self._blame_a_step(steps, transcript):
                return transcript
        raise PastLimit(f"ran for over {self.seconds} s")

    def fatal_in(self, step: Step) -> FatalStep | None:
        """Return how a step ended its process, if it ever did."""
        return self._fatal.get((step.source, step.cell))

    def stop_before(self, step: Step, statement: int, reason: ExitReason) -> None:
        """From now on, run a step only as far as this statement."""
        self._fatal.setdefault((step.source, step.cell), FatalStep(statement, reason))

    def reports(self, steps: Sequence[Step], transcript: Transcript) -> dict[int, StepReport]:
        """Return what became of each step that ran, by its index."""
        found, statement = {}, 0
        for message in transcript.messages:
            if "starting" in message:
                number = message.get("statement")
                statement = number if type(number) is int else 0
            index = message.get("ran")
            if type(index) is int and 0 <= index < len(steps):
                keys = "error", "printed", "value", "obstacle"
                error, printed, value, obstacle = (str(message.get(key, "")) for key in keys)
                found[index] = StepReport(error, printed, value, obstacle, statement)
        for index, step in enumerate(steps):
            if fatal := self.fatal_in(step):
                found[index] = StepReport(fatal.reason.message, statement=fatal.statement)
        return found

    def _stop_process(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()

    def _cut(self, step: Step) -> Step:
        """Return a step, shortened so that it stops before any statement known to be fatal."""
        fatal = self.fatal_in(step)
        if fatal is None or (step.statements is not None and step.statements < fatal.kept):
            return step
        return replace(step, statements=fatal.kept)

    def _blame_a_step(self, steps: Sequence[Step], transcript: Transcript) -> bool:
        """Note the step in which the process ended, and return whether it ended in one."""
        starts = [{}, *(message for message in transcript.messages if "starting" in message)]
        index, statement = starts[-1].get("starting"), starts[-1].get("statement")
        if type(index) is not int or not 0 <= index < len(steps) or not transcript.exit_reason:
            return False
        step = steps[index]
        if self._fatal_runs >= MAX_FATAL_STEPS or self._cut(step).statements == 0:
            raise PastLimit(f"has over {MAX_FATAL_STEPS} cells that crash or never end")
        self._fatal_runs += 1
        kept = statement if type(statement) is int and not self.fatal_in(step) else 0
        self._fatal[step.source, step.cell] = FatalStep(kept, transcript.exit_reason)
        if transcript.exit_reason.cause == "time-limit" and step.cell is None:
            self.endless_statements[step.source] = transcript.exit_reason
        return True
