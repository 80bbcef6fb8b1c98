"""Run one submission's steps, within its limits, going round those that are fatal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ...checking.processes.transcript import Death, Transcript, Work
from ...checking.verdict import Verdict
from ..read.files import Files
from . import Runner
from .steps import Step

MAX_FATAL_STEPS = 10
TIME_FACTOR = 30  # a submission's runs in order have this many times one exercise's time

Task = Callable[[list[Step]], Work]


class PastLimit(Exception):
    """The grader gave up, so the student may have seen more."""


@dataclass(frozen=True)
class Fatal:
    statement: int  # its number in the cell
    death: Death

    @property
    def is_limit(self) -> bool:
        return self.death.cause not in ("crash", "exit")

    @property
    def kept(self) -> int:
        """As an interrupt would, keep what a cell did before it got stuck, but not a crash."""
        return self.statement if self.is_limit else 0


@dataclass(frozen=True)
class Report:
    error: str = ""
    printed: str = ""
    value: str = ""
    statement: int = 0  # the last that was begun


@dataclass
class Allowance:
    """Remembers which steps were fatal, so that no later run waits for them again."""

    runner: Runner
    files: Files
    fatal: dict[tuple[str, int | None], Fatal] = field(default_factory=dict)
    spent: float = 0
    searched: dict[str, Verdict] = field(default_factory=dict)  # see `assess`

    @property
    def seconds(self) -> int:
        limits = self.runner.limits
        return max(TIME_FACTOR * limits.cpu_seconds, TIME_FACTOR // 2 * limits.wall_seconds)

    def run(self, task: Task, steps: Sequence[Step], time_factor: int = 1) -> Transcript:
        """`time_factor` is for what the task does after its steps."""
        factors = (*(step.time_factor for step in steps), time_factor)
        while self.spent < self.seconds:
            left = round(self.seconds - self.spent) + 1
            limits = replace(self.runner.limits, steps=factors, total_seconds=left)
            transcript = self.runner.run(task(list(map(self._cut, steps))), self.files, limits)
            self.spent += transcript.seconds
            if not transcript.death or (
                self.spent < self.seconds and not self._note(steps, transcript)
            ):
                return transcript
        raise PastLimit(f"ran for over {self.seconds} s")

    def fatal_in(self, step: Step) -> Fatal | None:
        return self.fatal.get((step.source, step.cell))

    def _cut(self, step: Step) -> Step:
        if not (fatal := self.fatal_in(step)):
            return step
        is_shorter = step.statements is not None and step.statements < fatal.kept
        return step if is_shorter else replace(step, statements=fatal.kept)

    def _note(self, steps: Sequence[Step], transcript: Transcript) -> bool:
        """Whether a step was to blame."""
        starts = [{}, *(message for message in transcript.messages if "starting" in message)]
        index, statement = starts[-1].get("starting"), starts[-1].get("statement")
        if type(index) is not int or not 0 <= index < len(steps) or not transcript.death:
            return False
        step = steps[index]
        if len(self.fatal) >= MAX_FATAL_STEPS or self._cut(step).statements == 0:
            raise PastLimit(f"has over {MAX_FATAL_STEPS} cells that crash or never end")
        kept = statement if type(statement) is int and not self.fatal_in(step) else 0
        self.fatal[step.source, step.cell] = Fatal(kept, transcript.death)
        return True

    def reports(self, steps: Sequence[Step], transcript: Transcript) -> dict[int, Report]:
        """For each step that ran."""
        found, statement = {}, 0
        for message in transcript.messages:
            if "starting" in message:
                statement = number if type(number := message.get("statement")) is int else 0
            if type(index := message.get("ran")) is int and 0 <= index < len(steps):
                texts = [str(message.get(key, "")) for key in ("error", "printed", "value")]
                found[index] = Report(texts[0], texts[1], texts[2], statement)
        for index, step in enumerate(steps):
            if fatal := self.fatal_in(step):
                found[index] = Report(fatal.death.message, statement=fatal.statement)
        return found
