"""Charge a process only for its own time: not for a busy machine, nor for a pause."""

import contextlib
import re
import sys
import time

import psutil

from ..checking.limits import Limits
from ..checking.transcript import STALLED, ExitReason, timed_out

TICK_SECONDS = 0.2
LONGEST_TICK = 1  # seconds; a longer gap means that the supervisor was held up itself
# The report with which work says that it starts a step.
STEP = re.compile(rb'^\{"starting": (\d{1,9})', re.MULTILINE)
HELD_UP = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP)


class Clock:
    """Measures a process's time for one turn, and says when it has passed a limit.

    With `limits.steps`, the count starts afresh whenever the process reports a later step.
    """

    def __init__(self, pid: int, limits: Limits, cpu_before: float = 0):
        self._pid, self._limits, self._cpu_before = pid, limits, cpu_before
        self._ticked, self._step, self._read = time.monotonic(), -1, 0
        self._step_cpu = self._step_wall = self._held_up = 0.0
        self.seconds = 0.0  # charged in this turn

    def overdue(self, reports: bytes | bytearray) -> ExitReason | None:
        """Charge the time since the last tick, and return a reason to stop if a limit is passed."""
        passed = time.monotonic() - self._ticked
        if passed < TICK_SECONDS:
            return None
        self._ticked += passed
        with contextlib.suppress(psutil.Error):
            self._charge(min(passed, LONGEST_TICK))
        return self._limit_passed(self._limits_of_step(reports))

    def stop(self) -> float:
        """Charge what is left, and return the processor time that the process has had in all."""
        with contextlib.suppress(psutil.Error):
            cpu = sum(psutil.Process(self._pid).cpu_times()[:2])
            self.seconds += cpu - self._cpu_before
            return cpu
        return self._cpu_before

    def _charge(self, passed: float) -> None:
        """Charge the process for the part of `passed` seconds in which it computed or slept."""
        process = psutil.Process(self._pid)
        cpu, status = sum(process.cpu_times()[:2]), process.status()
        computed, self._cpu_before = cpu - self._cpu_before, cpu
        # Only Linux says whether a process waits by its own choice.
        waits = status == psutil.STATUS_SLEEPING or sys.platform != "linux"
        wall = passed if waits else min(passed, computed)
        self._step_cpu += computed
        self._step_wall += wall
        self.seconds += wall
        if status in HELD_UP:
            self._held_up += passed

    def _limits_of_step(self, reports: bytes | bytearray) -> Limits:
        """Note any later step that the new reports start, and return the current step's limits."""
        steps = self._limits.steps
        if not steps:
            return self._limits
        end = reports.rfind(b"\n") + 1
        started = [int(step) for step in STEP.findall(reports, self._read, end)]
        self._read = end
        latest = max((step for step in started if step < len(steps)), default=-1)
        if latest > self._step:
            self._step, self._step_cpu, self._step_wall = latest, 0, 0
        return self._limits.longer(steps[self._step]) if self._step >= 0 else self._limits

    def _limit_passed(self, limits: Limits) -> ExitReason | None:
        if self._step_cpu > limits.cpu_seconds:
            return timed_out(limits.cpu_seconds)
        if self._step_wall > limits.wall_seconds:
            return timed_out(limits.wall_seconds)
        if limits.steps and self.seconds > limits.total_seconds:
            return timed_out(limits.total_seconds)
        return STALLED if self._held_up > self._limits.wall_seconds else None
