"""Run work in a copy of this process. The sandbox's processes are forks too, and share this."""

import contextlib
import ctypes
import os
import selectors
import signal
import sys
import warnings
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import psutil

from ..checking.limits import MB, Limits
from .child import Channel, Work, leave_the_notebook, perform
from .files import Files
from .runner import ChildProcess, Exit, Runner, Session

if sys.platform != "win32":
    import resource

PIPE_BYTES = 2**16
PR_SET_PDEATHSIG = 1


class Pipes(NamedTuple):
    """One end of each pipe between a child and its supervisor."""

    requests: int
    reports: int
    output: int

    def close(self) -> None:
        for pipe in self:
            os.close(pipe)


def new_pipes() -> tuple[Pipes, Pipes]:
    """Return the supervisor's ends, and the child's."""
    requests, reports, output = os.pipe(), os.pipe(), os.pipe()
    return Pipes(requests[1], reports[0], output[0]), Pipes(requests[0], reports[1], output[1])


@dataclass
class ForkRunner(Runner):
    """Runs work in a fork, which sees this process's objects but cannot harm them."""

    limits: Limits

    def start(self, work: Work, limits: Limits, files: Files | None = None) -> Session:
        assert files is None, "a fork works where its parent does"
        ours, child_ends = new_pipes()
        # Python warns of forking with threads. To stock nbgrader, a warning is a cell that failed.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pid = os.fork()
        if pid == 0:
            os.setsid()
            run_child(work, child_ends, limits)
        child_ends.close()
        return Session(ForkedProcess(pid, ours), limits)


class ForkedProcess(ChildProcess):
    """A forked child, with which the supervisor talks through three pipes."""

    def __init__(self, pid: int, pipes: Pipes):
        self.pid, self.printed = pid, 0
        self._pipes = pipes
        self._unsent = memoryview(b"")
        os.set_blocking(pipes.requests, False)  # the child may never read
        self._selector = selectors.PollSelector()
        self._selector.register(pipes.reports, selectors.EVENT_READ)
        self._selector.register(pipes.output, selectors.EVENT_READ)

    def write(self, request: bytes) -> None:
        if not self._unsent:
            self._selector.register(self._pipes.requests, selectors.EVENT_WRITE)
        self._unsent = memoryview(request)

    def read(self, seconds: float) -> bytes | None:
        reports = None
        for key, _ in self._selector.select(seconds):
            if key.fd == self._pipes.requests:
                self._write_more()
            elif key.fd == self._pipes.reports:
                reports = os.read(key.fd, PIPE_BYTES)
            elif printed := os.read(key.fd, PIPE_BYTES):
                self.printed += len(printed)
            else:
                self._selector.unregister(key.fd)
        return reports

    def _write_more(self) -> None:
        try:
            written = os.write(self._pipes.requests, self._unsent)
        except BrokenPipeError:  # it has died, which the end of its reports will show
            written = len(self._unsent)
        self._unsent = self._unsent[written:]
        if not self._unsent:
            self._selector.unregister(self._pipes.requests)

    def stop(self) -> Exit:
        try:
            return self._reap()
        finally:
            self._pipes.close()

    def _reap(self) -> Exit:
        return reap(self.pid)


def run_child(work: Work, pipes: Pipes, limits: Limits) -> NoReturn:
    """In a forked child: apply the limits, do the work, and exit."""
    status = 1
    try:
        leave_the_notebook(pipes.output)
        _apply_limits(limits)
        # Only the exit closes these: once they close, the parent asks how the process ended.
        requests = open(pipes.requests, "rb", closefd=False)  # noqa: SIM115
        reports = open(pipes.reports, "wb", closefd=False)  # noqa: SIM115
        perform(work, Channel(requests, reports))
        status = 0
    finally:
        os._exit(status)


def _apply_limits(limits: Limits) -> None:
    _lower_limit(resource.RLIMIT_CORE, 0)
    # SIGXCPU says why the process ended. SIGKILL follows, for one that ignores it.
    _lower_limit(resource.RLIMIT_CPU, limits.cpu_in_all, grace=1)
    _lower_limit(resource.RLIMIT_FSIZE, limits.file_mb * MB)
    if sys.platform == "linux":  # macOS has neither of these
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # to die with the parent
        _lower_limit(resource.RLIMIT_AS, psutil.Process().memory_info().vms + limits.memory_mb * MB)
    for number in (signal.SIGINT, signal.SIGXCPU):
        signal.signal(number, signal.SIG_DFL)


def _lower_limit(kind: int, value: int, grace: int = 0) -> None:
    """Set a resource's soft limit to `value`, and its hard limit `grace` higher, if allowed."""
    ceiling = resource.getrlimit(kind)[1]
    hard = value + grace if ceiling == resource.RLIM_INFINITY else min(value + grace, ceiling)
    resource.setrlimit(kind, (min(value, hard), hard))


def reap(pid: int) -> Exit:
    """Kill a child and the process group that it leads, wait for it, and return how it ended."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    return Exit(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime)
