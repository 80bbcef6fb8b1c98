"""Run work in a new Python process. One takes seconds to load MXNet, so it is kept for more."""

import atexit
import contextlib
import functools
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from ...plumbing.errors import CourseError
from .. import wire
from ..limits import MB, Limits
from . import guard
from .clock import Clock
from .transcript import (
    FINISHED,
    MAX_REPORT_BYTES,
    Death,
    Transcript,
    Work,
    explain_exit,
    out_of_memory,
    over_limit,
    read_transcript,
    timed_out,
)

POLL_SECONDS = 0.05
START_SECONDS = 300  # a virus scanner can hold up the first load of MXNet for minutes
# One thread, as in a fork. Not grading's NaiveEngine: with that, on Windows, an overflow in one
# operator makes MXNet refuse `inf` as an argument of the next.
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg"}


class Spawner:
    """Keeps one worker ready, and replaces it whenever it is dead or no longer as new."""

    def __init__(self) -> None:
        self._worker = _Worker()

    def close(self) -> None:
        self._worker.stop()

    def run(self, work: Work, limits: Limits, folder: Path | None = None) -> Transcript:
        """The work runs in `folder`, or else where this process does."""
        from .carry import (
            CannotCarry,
            pack,
        )  # it loads MXNet, and every nbgrader command imports this file

        setting = str(folder or Path.cwd()), sys.path, dict(os.environ), sys.getrecursionlimit()
        request = pickle.dumps((pack(work), setting))
        was_used = self._worker.used
        transcript = self._attempt(request, limits)
        death = transcript.death
        if was_used and death and (death.cause == "crash" or not transcript.messages):
            transcript = self._attempt(request, limits)  # earlier work may be to blame
        if reason := next(iter(transcript.messages), {}).get("unpacking failed"):
            raise CannotCarry(reason)
        return transcript

    def warm_worker(self) -> "_Worker":
        if not self._worker.alive:
            self._replace_worker()
        self._worker.wait_until_ready()
        return self._worker

    def _attempt(self, request: bytes, limits: Limits) -> Transcript:
        worker, reusable = self.warm_worker(), False
        try:
            transcript = worker.run(request, limits)
            reusable = transcript.death is None and worker.offers_more()
        finally:
            if not reusable:
                self._replace_worker()
        return transcript

    def _replace_worker(self) -> None:
        self._worker.stop()
        self._worker = _Worker()


@functools.cache
def shared() -> Spawner:
    spawner = Spawner()
    atexit.register(spawner.close)
    return spawner


class _Worker:
    """Windows cannot wait on several pipes at once, so a thread reads each."""

    def __init__(self) -> None:
        self.used = False
        self._child = _start("-m", f"{__package__}.worker", output=subprocess.PIPE)
        self._family = psutil.Process(self._child.pid)
        self._guard = _start(guard.__file__, str(self._child.pid), output=subprocess.DEVNULL)
        self._python: psutil.Process | None = None  # on Windows, the child only launches it
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._printed, self._last_words = 0, b""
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
        if not (line := self._line_within(START_SECONDS)):
            self._child.kill()
            self._child.wait()
            self._output_reader.join(1)
            reason = self._last_words.decode(errors="replace").strip().rpartition("\n")[2]
            raise CourseError(f"The process that runs your answer did not start. {reason}")
        self._python = psutil.Process(wire.decode(line)["ready"])

    def offers_more(self) -> bool:
        return bool(self._line_within(1))

    def run(self, request: bytes, limits: Limits) -> Transcript:
        assert self._child.stdin and self._python
        self.used, self._printed = True, 0
        cpu, memory = self._usage()
        clock = Clock(self._python.pid, limits, cpu)
        with contextlib.suppress(OSError):  # if it has died, the end of its reports says so
            self._child.stdin.write(request)
            self._child.stdin.flush()
        data, death = bytearray(), None
        while not death and not data.endswith(FINISHED):
            line = self._line_within(POLL_SECONDS)
            data += line or b""
            death = self._ending(limits) if line == b"" else self._overuse(memory, limits)
            death = death or over_limit(self._printed, len(data), limits) or clock.overdue(data)
        return read_transcript(bytes(data), death, clock.seconds)

    def _ending(self, limits: Limits) -> Death:
        try:
            return explain_exit(self._child.wait(limits.wall_seconds), limits)
        except subprocess.TimeoutExpired:
            return timed_out(limits.wall_seconds)

    def _overuse(self, memory_before: int, limits: Limits) -> Death | None:
        """Only Linux can be asked to enforce this limit, so it is watched from here."""
        grown = self._usage()[1] - memory_before
        return out_of_memory(limits) if grown > limits.memory_mb * MB else None

    def _usage(self) -> tuple[float, int]:
        assert self._python
        try:
            times, memory = self._python.cpu_times(), self._python.memory_info()
        except psutil.Error:
            return 0, 0
        # What was asked for, used or not. macOS counts much in that which no program asked for.
        return times.user + times.system, memory.rss if sys.platform == "darwin" else memory.vms

    def _line_within(self, seconds: float) -> bytes | None:
        """Empty at the end of the reports. Waits in short steps, or Windows would not interrupt."""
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
                self._printed += len(chunk)
                self._last_words = (self._last_words + chunk)[-1000:]


def _start(*arguments: str, output: int) -> subprocess.Popen[bytes]:
    """Out of reach of the kernel's Interrupt, which must not look like a student's crash."""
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
