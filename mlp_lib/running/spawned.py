"""Run work in a new Python process. One takes seconds to load MXNet, so it is kept for more."""

import atexit
import contextlib
import functools
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from typing import Any

import psutil

from .. import own_exercises
from ..checking import wire
from ..checking.limits import MB, Limits
from ..checking.transcript import MAX_REPORT_BYTES, WAITING, ExitReason, out_of_memory
from ..plumbing.errors import CourseError
from . import guard
from .child import Work
from .files import Files
from .runner import POLL_SECONDS, ChildProcess, Exit, Runner, Session

START_SECONDS = 300  # a virus scanner can hold up the first load of MXNet for minutes
EXIT_SECONDS = 10
# One thread, as in a fork. Not grading's NaiveEngine: with that, on Windows, an overflow in one
# operator makes MXNet refuse `inf` as an argument of the next.
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg"}


@dataclass
class SpawnRunner(Runner):
    """Runs work in the worker, on copies of its objects. It has limits, but is not confined."""

    limits: Limits

    def start(self, work: Work, limits: Limits, files: Files | None = None) -> Session:
        # These load MXNet, and every nbgrader command imports this file.
        from .scratch_guard import GuardedWork
        from .serialise import CannotSerialise, pack

        packed = pack(GuardedWork(work, files, own_exercises.course()) if files else work)
        was_used = shared().warm_worker().used
        session = self._start_session(packed, limits, in_scratch=bool(files))
        reason, messages = session.transcript.exit_reason, session.transcript.messages
        if was_used and reason and (reason.cause == "crash" or not messages):
            # Earlier work may be to blame, so try again in a new worker.
            session = self._start_session(packed, limits, in_scratch=bool(files))
        if failure := next(iter(session.transcript.messages), {}).get("unpacking failed"):
            raise CannotSerialise(failure)
        return session

    def _start_session(self, packed: bytes, limits: Limits, in_scratch: bool) -> Session:
        process = _WorkerAtWork(shared(), in_scratch)
        setting = process.folder, sys.path, dict(os.environ), sys.getrecursionlimit()
        process.write(pickle.dumps((packed, setting)))
        return Session(process, limits, process.cpu_before)


class _WorkerAtWork(ChildProcess):
    """The worker, for the length of one session."""

    def __init__(self, spawner: "Spawner", in_scratch: bool):
        self._spawner = spawner
        self._worker = spawner.warm_worker()
        self._worker.used = True
        self.pid = self._worker.pid
        self.printed = self._worker.printed
        self.cpu_before, self._memory_before = self._worker.usage()
        self._last_line: bytes | None = None
        self._cleanup = contextlib.ExitStack()
        self.folder = os.getcwd()
        if in_scratch:
            scratch = tempfile.TemporaryDirectory(prefix="mlp-scratch-", ignore_cleanup_errors=True)
            self.folder = self._cleanup.enter_context(scratch)

    def write(self, request: bytes) -> None:
        self._worker.write(request)

    def read(self, seconds: float) -> bytes | None:
        self._last_line = self._worker.line_within(seconds)
        self.printed = self._worker.printed
        return self._last_line

    def overuse(self, limits: Limits) -> ExitReason | None:
        """Check the memory limit. Only Linux can be asked to enforce it, so it is watched here."""
        grown = self._worker.usage()[1] - self._memory_before
        return out_of_memory(limits.memory_mb) if grown > limits.memory_mb * MB else None

    def stop(self) -> Exit:
        with self._cleanup:
            status = self._worker.exit_status() if self._last_line == b"" else 1
            self._spawner.replace_worker()
        return Exit(status)

    def release(self) -> None:
        """Keep the worker if it reports that it is ready for more work, or else replace it."""
        with self._cleanup:
            if self._last_line == WAITING:
                self.write(pickle.dumps(None))
                self.read(1)
            if not self._worker.line_within(1):
                self._spawner.replace_worker()


class Spawner:
    """Keeps one worker ready, and replaces it whenever it has died or some work has changed it."""

    def __init__(self) -> None:
        self._worker = _Worker()

    def close(self) -> None:
        self._worker.stop()

    def warm_worker(self) -> "_Worker":
        """Return a live worker, once it has loaded MXNet."""
        if not self._worker.alive:
            self.replace_worker()
        self._worker.wait_until_ready()
        return self._worker

    def replace_worker(self) -> None:
        self._worker.stop()
        self._worker = _Worker()


@functools.cache
def shared() -> Spawner:
    """Return this process's one Spawner. The first call starts its worker."""
    spawner = Spawner()
    atexit.register(spawner.close)
    return spawner


class _Worker:
    """A process that runs worker.py, and the guard that kills it when this process ends.

    Windows cannot wait on several pipes at once, so a thread reads each.
    """

    def __init__(self) -> None:
        self.used = False
        self._child = _start("-m", f"{__package__}.worker", output=subprocess.PIPE)
        self._family = psutil.Process(self._child.pid)
        self._guard = _start(guard.__file__, str(self._child.pid), output=subprocess.DEVNULL)
        self._python: psutil.Process | None = None  # on Windows, the child only launches it
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.printed, self._output_tail = 0, b""
        threading.Thread(target=self._read_reports, daemon=True).start()
        self._output_reader = threading.Thread(target=self._read_output, daemon=True)
        self._output_reader.start()

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def stop(self) -> None:
        guard.kill_with_children(self._family)
        for process in (self._child, self._guard):
            assert process.stdin
            with contextlib.suppress(OSError):
                process.stdin.close()
            process.wait()

    def wait_until_ready(self) -> None:
        if self._python:
            return
        if not (line := self.line_within(START_SECONDS)):
            self._child.kill()
            self._child.wait()
            self._output_reader.join(1)
            reason = self._output_tail.decode(errors="replace").strip().rpartition("\n")[2]
            raise CourseError(f"The process that runs your answer did not start. {reason}")
        self._python = psutil.Process(wire.decode(line)["ready"])

    @property
    def pid(self) -> int:
        assert self._python
        return self._python.pid

    def write(self, request: bytes) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError):  # if it has died, the end of its reports says so
            self._child.stdin.write(request)
            self._child.stdin.flush()

    def exit_status(self) -> int:
        try:
            return self._child.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:  # it has only closed its reports
            return 1

    def usage(self) -> tuple[float, int]:
        """Return its processor time and its memory."""
        assert self._python
        try:
            times, memory = self._python.cpu_times(), self._python.memory_info()
        except psutil.Error:
            return 0, 0
        # `vms` is the memory asked for, used or not. On macOS it counts much else besides.
        return times.user + times.system, memory.rss if sys.platform == "darwin" else memory.vms

    def line_within(self, seconds: float) -> bytes | None:
        """Return the next report line: None if none comes in time, and b"" at their end.

        It waits in short steps, or it could not be interrupted on Windows.
        """
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self._lines.get(timeout=POLL_SECONDS)
        return None

    def _read_reports(self) -> None:
        assert self._child.stdout
        with self._child.stdout as reports:
            while line := reports.readline(MAX_REPORT_BYTES):
                self._lines.put(line)
        self._lines.put(b"")

    def _read_output(self) -> None:
        assert self._child.stderr
        with self._child.stderr as output:
            while chunk := os.read(output.fileno(), MB):
                self.printed += len(chunk)
                self._output_tail = (self._output_tail + chunk)[-1000:]


def _start(*arguments: str, output: int) -> subprocess.Popen[bytes]:
    """Start Python with these arguments, out of reach of the kernel's Interrupt.

    An interrupt must not look like a crash of the student's code.
    """
    apart: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        env=os.environ | ENVIRONMENT,
        cwd=sys.prefix,  # Windows lets nobody move a folder that a process is in
        **apart,
    )
