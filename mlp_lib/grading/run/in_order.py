"""Run a notebook from the top, going on past cells that fail.

This code runs beside the student's. A kernel's `check` forks, and leaves the notebook as it was.
Here nothing can fork, so a run ends with the one answer that it observes.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any, NoReturn

from ... import exercises
from ...checking import traces
from ...checking.calls import Job
from ...checking.observe import drain_errors, observe
from ...running.child import Channel, exiting_on_error
from . import shell
from .first_pass import LAZY_TYPE_HINTS, find_modules_anywhere
from .steps import Step

Shares = Mapping[str, float]  # of each exercise's points, for a cell that uses what `check` returns
MAX_CHECKPOINTS = 1000
UNGRADED_CHECK = "checks an exercise that no test cell names"


@dataclass(frozen=True)
class InOrderTask:
    """Report each *checkpoint*, where an answer is checked or newly defined, and observe it at one.

    While the answer leaves no trace, its process takes the jobs of further tasks too.
    """

    steps: list[Step]
    name: str
    job: Job
    shares: Shares
    checkpoint: int | None = None  # None for the end

    def __call__(self, channel: Channel) -> None:
        _Run(self, channel).run()


class _Run:
    """The state of one run in order, inside its process."""

    def __init__(self, task: InOrderTask, channel: Channel):
        self.task, self.channel, self.send = task, channel, channel.send
        self.shell = shell.start(self.check)
        self.shell.after_statement = self.note_definition
        self.functions: list[tuple[Any, int]] = []  # each with the step that defined it
        self.step = self.checkpoints = 0

    def run(self) -> None:
        for self.step, step in enumerate(self.task.steps):  # noqa: B020
            known = len(self.functions)
            self.shell.run_step(self.step, step, self.send)
            for function, _ in self.functions[known:]:
                self.reach_checkpoint(function, "defined")
        self.observe(self.shell.user_ns.get(self.task.name))

    def note_definition(self) -> None:
        """Note the function that the exercise's name now stands for, if there is one."""
        if callable(function := self.shell.user_ns.get(self.task.name)):
            self.number_of(function)

    def number_of(self, function: Any) -> int:
        """Return a function's index in `functions`, after adding it if it is new."""
        for number, (known, _) in enumerate(self.functions):
            if known is function:
                return number
        if len(self.functions) < MAX_CHECKPOINTS:
            self.functions.append((function, self.step))
        return len(self.functions) - 1

    def check(self, function: Callable[..., Any], out_of: float | None = None) -> float:
        """Stand in for the course's `check`. A check of this exercise is a checkpoint."""
        caller = sys._getframe(1)
        if exercises.meant_by(function, caller).name == self.task.name and callable(function):
            self.reach_checkpoint(function, "checked")
        of_other_lessons = dict.fromkeys(exercises.by_name(), 1.0)
        return _score(function, out_of, caller, {**of_other_lessons, **self.task.shares})

    def reach_checkpoint(self, function: Any, kind: str) -> None:
        """Observe the function if this is the task's checkpoint. Otherwise report it, and go on."""
        if self.checkpoints == self.task.checkpoint:
            self.observe(function)
        if self.checkpoints < MAX_CHECKPOINTS:
            self.send({"checkpoint": kind, "function": self.number_of(function)})
        self.checkpoints += 1

    def observe(self, function: Any) -> NoReturn:
        """Observe the function, if it is one, and end the process."""
        self.send({"starting": len(self.task.steps)})
        if callable(function):
            number = self.number_of(function)
            self.send({"observing": number, "defined_in": self.functions[number][1]})
            drain_errors()
            with exiting_on_error():  # or the cell around a check would catch it
                self.take_jobs(function)
        shell.finish(self.send)

    def take_jobs(self, function: Any) -> None:
        """Observe the function on this task's job, and on more while it leaves no trace."""
        namespace = getattr(function, "__globals__", self.shell.user_ns)
        stand_ins = exercises.stand_ins_for(self.task.name)
        fingerprint, state = traces.fingerprint(function, namespace), traces.process_state()
        task: InOrderTask | None = self.task
        while task:
            self.send({"starting": len(self.task.steps)})
            observe(function, namespace, stand_ins, task.job, self.send)
            after = traces.fingerprint(function, namespace), traces.process_state()
            is_as_before = fingerprint and after == (fingerprint, state)
            task = self.channel.next_request() if is_as_before else None


@dataclass(frozen=True)
class CellsTask:
    """Run the cells without observing any answer. This is for an instructor's tests."""

    steps: list[Step]
    shares: Shares
    has_answers_put_in: bool = False

    def __call__(self, channel: Channel) -> None:
        def check(function: Callable[..., Any], out_of: float | None = None) -> float:
            return _score(function, out_of, sys._getframe(1), self.shares)

        kernel = shell.start(check)
        if self.has_answers_put_in:
            find_modules_anywhere()
            kernel.compile.flags |= LAZY_TYPE_HINTS
        for index, step in enumerate(self.steps):
            kernel.run_step(index, step, channel.send)
        shell.finish(channel.send)


def prepare() -> None:
    """Do what takes a while, before the sandbox forks."""
    shell.prepared()


def _score(function: Any, out_of: float | None, caller: FrameType, shares: Shares) -> float:
    """Return what `check(function, out_of)` would, from the shares that were already earned."""
    exercise = exercises.meant_by(function, caller)
    if exercise.name not in shares:
        raise LookupError(UNGRADED_CHECK)
    return shares[exercise.name] * (exercise.points if out_of is None else out_of)
