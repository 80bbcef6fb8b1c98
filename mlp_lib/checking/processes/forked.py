"""Run work in a copy of this process."""

import contextlib
import ctypes
import os
import selectors
import signal
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import psutil

from ..limits import MB, Limits
from .child import leave_the_notebook, perform
from .clock import Clock
from .transcript import (
    FINISHED,
    Death,
    Transcript,
    Work,
    explain_exit,
    over_limit,
    read_transcript,
    timed_out,
)

if sys.platform != "win32":
    import resource

POLL_SECONDS = 0.2
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Exit:
    code: int  # negative for a signal
    cpu_seconds: float


def run_forked(work: Work, limits: Limits) -> Transcript:
    (reports, child_reports), (output, child_output) = os.pipe(), os.pipe()
    # Python warns of forking with threads. To stock nbgrader, a warning is a cell that failed.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid == 0:
        os.setsid()
        run_child(work, child_reports, child_output, limits)
    os.close(child_reports)
    os.close(child_output)
    return collect(pid, reports, output, limits, stop=lambda: reap(pid))


def run_child(work: Work, reports: int, output: int, limits: Limits) -> NoReturn:
    """The whole life of a forked child."""
    status = 1
    try:
        leave_the_notebook(output)
        _apply(limits)
        # Left for the exit to close: the parent takes its end as the moment to ask how it ended.
        perform(work, open(reports, "wb", closefd=False))  # noqa: SIM115
        status = 0
    finally:
        os._exit(status)


def _apply(limits: Limits) -> None:
    _lower(resource.RLIMIT_CORE, 0)
    # SIGXCPU says why the process ended. SIGKILL follows, for one that ignores it.
    _lower(resource.RLIMIT_CPU, _cpu_in_all(limits), grace=1)
    _lower(resource.RLIMIT_FSIZE, limits.file_mb * MB)
    if sys.platform == "linux":  # macOS has neither of these
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # to die with the parent
        _lower(resource.RLIMIT_AS, psutil.Process().memory_info().vms + limits.memory_mb * MB)
    for number in (signal.SIGINT, signal.SIGXCPU):
        signal.signal(number, signal.SIG_DFL)


def _cpu_in_all(limits: Limits) -> int:
    return limits.total_seconds + 1 if limits.steps else limits.cpu_seconds


def _lower(kind: int, value: int, grace: int = 0) -> None:
    ceiling = resource.getrlimit(kind)[1]
    hard = value + grace if ceiling == resource.RLIM_INFINITY else min(value + grace, ceiling)
    resource.setrlimit(kind, (min(value, hard), hard))


def reap(pid: int) -> Exit:
    """Kill a child that leads its own process group, and whatever it started."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    return Exit(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime)


def collect(
    pid: int,
    reports: int,
    output: int,
    limits: Limits,
    stop: Callable[[], Exit],
    watch: Callable[[], Death | None] = lambda: None,
) -> Transcript:
    """Read a child's two pipes until it ends or passes a limit; then stop it and close them."""
    clock = Clock(pid, limits)
    try:
        data, death = _read(reports, output, limits, clock, watch)
    finally:
        ending = stop()
        os.close(reports)
        os.close(output)
    if not death and not data.endswith(FINISHED):
        death = _explain(ending, limits)
    return read_transcript(data, death, max(clock.seconds, ending.cpu_seconds))


def _read(
    reports: int, output: int, limits: Limits, clock: Clock, watch: Callable[[], Death | None]
) -> tuple[bytes, Death | None]:
    data, printed, death = bytearray(), 0, None
    watched = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(reports, selectors.EVENT_READ)
        selector.register(output, selectors.EVENT_READ)
        while not death and reports in selector.get_map() and not data.endswith(FINISHED):
            for key, _ in selector.select(POLL_SECONDS):
                chunk = os.read(key.fd, MB)
                if not chunk:
                    selector.unregister(key.fd)
                elif key.fd == reports:
                    data += chunk
                else:
                    printed += len(chunk)
            now = time.monotonic()
            death = over_limit(printed, len(data), limits) or clock.overdue(data)
            if not death and now - watched > POLL_SECONDS:
                death, watched = watch(), now
    return bytes(data), death


def _explain(ending: Exit, limits: Limits) -> Death:
    seconds = _cpu_in_all(limits)
    killed = ending.code == -signal.SIGKILL and ending.cpu_seconds > seconds
    if killed or ending.code == -signal.SIGXCPU:
        return timed_out(seconds)
    return explain_exit(ending.code, limits)
