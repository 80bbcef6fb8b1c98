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
from ...checking.calls import Job
from ...checking.observe import drain_errors, observe
from ...checking.processes.child import exiting_on_error
from ...checking.processes.transcript import Send
from . import shell
from .picked import LAZY_TYPE_HINTS, find_modules_anywhere
from .steps import Step

Shares = Mapping[str, float]  # of each exercise's points, for a cell that uses what `check` returns
MAX_MOMENTS = 1000
UNGRADED_CHECK = "checks an exercise that no test cell names"


@dataclass(frozen=True)
class InOrderTask:
    """Report each moment at which an answer is checked or newly defined, and observe it at one."""

    steps: list[Step]
    name: str
    job: Job
    shares: Shares
    moment: int | None = None  # None for the end

    def __call__(self, send: Send) -> None:
        _Run(self, send).run()


class _Run:
    def __init__(self, task: InOrderTask, send: Send):
        self.task, self.send = task, send
        self.shell = shell.start(self.check)
        self.shell.after_statement = self.note_definition
        self.functions: list[tuple[Any, int]] = []  # each with the step that defined it
        self.step = self.moments = 0

    def run(self) -> None:
        for self.step, step in enumerate(self.task.steps):  # noqa: B020
            known = len(self.functions)
            self.shell.run_step(self.step, step, self.send)
            for function, _ in self.functions[known:]:
                self.reach(function, "defined")
        self.observe(self.shell.user_ns.get(self.task.name))

    def note_definition(self) -> None:
        if callable(function := self.shell.user_ns.get(self.task.name)):
            self.number_of(function)

    def number_of(self, function: Any) -> int:
        for number, (known, _) in enumerate(self.functions):
            if known is function:
                return number
        self.functions += [(function, self.step)] * (len(self.functions) < MAX_MOMENTS)
        return len(self.functions) - 1

    def check(self, function: Callable[..., Any], out_of: float | None = None) -> float:
        caller = sys._getframe(1)
        if exercises.meant_by(function, caller).name == self.task.name and callable(function):
            self.reach(function, "checked")
        of_other_lessons = dict.fromkeys(exercises.by_name(), 1.0)
        return _score(function, out_of, caller, {**of_other_lessons, **self.task.shares})

    def reach(self, function: Any, kind: str) -> None:
        if self.moments == self.task.moment:
            self.observe(function)
        if self.moments < MAX_MOMENTS:
            self.send({"moment": kind, "function": self.number_of(function)})
        self.moments += 1

    def observe(self, function: Any) -> NoReturn:
        self.send({"starting": len(self.task.steps)})
        if callable(function):
            number = self.number_of(function)
            self.send({"observing": number, "defined_in": self.functions[number][1]})
            drain_errors()
            namespace = getattr(function, "__globals__", self.shell.user_ns)
            stand_ins = exercises.stand_ins_for(self.task.name)
            with exiting_on_error():  # or the cell around a check would catch it
                observe(function, namespace, stand_ins, self.task.job, self.send)
        shell.finish(self.send)


@dataclass(frozen=True)
class CellsTask:
    """Only run the cells: for an instructor's tests."""

    steps: list[Step]
    shares: Shares
    is_picked: bool = False

    def __call__(self, send: Send) -> None:
        def check(function: Callable[..., Any], out_of: float | None = None) -> float:
            return _score(function, out_of, sys._getframe(1), self.shares)

        kernel = shell.start(check)
        if self.is_picked:
            find_modules_anywhere()
            kernel.compile.flags |= LAZY_TYPE_HINTS
        for index, step in enumerate(self.steps):
            kernel.run_step(index, step, send)
        shell.finish(send)


def _score(function: Any, out_of: float | None, caller: FrameType, shares: Shares) -> float:
    exercise = exercises.meant_by(function, caller)
    if exercise.name not in shares:
        raise LookupError(UNGRADED_CHECK)
    return shares[exercise.name] * (exercise.points if out_of is None else out_of)
