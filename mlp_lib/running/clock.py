"""Charge a process only for its own time: not for a busy machine, nor for a pause."""

import contextlib
import re
import sys
import time

import psutil

from ..checking.limits import Limits
from ..checking.transcript import STALLED, ExitReason, timed_out

TICK_SECONDS = 0.2
LONGEST_TICK = 1  # a longer one means that this process was held up itself
STEP = re.compile(rb'^\{"starting": (\d{1,9})', re.MULTILINE)
HELD_UP = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP)


class Clock:
    """With `limits.steps`, it starts afresh whenever the process reports a later step."""

    def __init__(self, pid: int, limits: Limits, cpu_before: float = 0):
        self._pid, self._limits, self._cpu_before = pid, limits, cpu_before
        self._ticked, self._step, self._read = time.monotonic(), -1, 0
        self._step_cpu = self._step_wall = self._held_up = 0.0
        self.seconds = 0.0  # charged in this turn

    def overdue(self, reports: bytes | bytearray) -> ExitReason | None:
        passed = time.monotonic() - self._ticked
        if passed < TICK_SECONDS:
            return None
        self._ticked += passed
        with contextlib.suppress(psutil.Error):
            self._charge(min(passed, LONGEST_TICK))
        return self._past(self._limits_of_step(reports))

    def stop(self) -> float:
        """Charge what is left, and return the processor time that the process has had in all."""
        with contextlib.suppress(psutil.Error):
            cpu = sum(psutil.Process(self._pid).cpu_times()[:2])
            self.seconds += cpu - self._cpu_before
            return cpu
        return self._cpu_before

    def _charge(self, passed: float) -> None:
        process = psutil.Process(self._pid)
        cpu, status = sum(process.cpu_times()[:2]), process.status()
        computed, self._cpu_before = cpu - self._cpu_before, cpu
        # Only Linux says whether a process waits by its own choice.
        waits = status == psutil.STATUS_SLEEPING or sys.platform != "linux"
        wall = passed if waits else min(passed, computed)
        self._step_cpu += computed
        self._step_wall += wall
        self.seconds += wall
        self._held_up += passed * (status in HELD_UP)

    def _limits_of_step(self, reports: bytes | bytearray) -> Limits:
        steps = self._limits.steps
        end = reports.rfind(b"\n") + 1
        started = [int(step) for step in STEP.findall(reports, self._read, end)] if steps else []
        self._read = end
        if (step := max([s for s in started if s < len(steps)], default=-1)) > self._step:
            self._step, self._step_cpu, self._step_wall = step, 0, 0
        return self._limits.longer(steps[self._step]) if self._step >= 0 else self._limits

    def _past(self, limits: Limits) -> ExitReason | None:
        if self._step_cpu > limits.cpu_seconds:
            return timed_out(limits.cpu_seconds)
        if self._step_wall > limits.wall_seconds:
            return timed_out(limits.wall_seconds)
        if limits.steps and self.seconds > limits.total_seconds:
            return timed_out(limits.total_seconds)
        return STALLED if self._held_up > self._limits.wall_seconds else None
