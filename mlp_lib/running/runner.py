"""The interface for running code in another process, and the loop that supervises it."""

import pickle
import signal
from abc import ABC, abstractmethod
from dataclasses import dataclass

from ..checking.limits import Limits
from ..checking.transcript import (
    FINISHED,
    WAITING,
    ExitReason,
    Transcript,
    explain_exit,
    over_limit,
    read_transcript,
    timed_out,
)
from ..plumbing.errors import CourseError
from .child import Work
from .clock import Clock
from .files import Files

POLL_SECONDS = 0.05
INTERFERED_WITH = "A process was killed or held up from outside."


class MachineTrouble(CourseError):
    """The machine got in the way of some work, which may yet succeed if it is tried again."""


@dataclass(frozen=True)
class Exit:
    """How a process ended: its exit status, and the processor time that it used."""

    code: int  # negative for a signal
    cpu_seconds: float = 0


class ChildProcess(ABC):
    """What a session needs of a process, however it was made."""

    pid: int
    printed: int  # bytes of output, so far

    @abstractmethod
    def write(self, request: bytes) -> None:
        """Pass a request on to the work."""

    @abstractmethod
    def read(self, seconds: float) -> bytes | None:
        """Return its next reports: None if there were none in that time, and b"" at their end."""

    @abstractmethod
    def stop(self) -> Exit:
        """End the process if it still runs, free what it holds, and return how it ended."""

    def release(self) -> None:
        """Let go of a process that has done all that was asked of it. By default, stop it."""
        self.stop()

    def overuse(self, limits: Limits) -> ExitReason | None:
        """Return a reason to stop, if it has passed a limit that the system cannot enforce."""
        return None


class Session:
    """A process at work. It is stopped on leaving the `with` block.

    Work goes in turns. A turn ends when the work finishes, passes a limit, or waits for a request.
    """

    def __init__(self, process: ChildProcess, limits: Limits, cpu_before: float = 0):
        self._process: ChildProcess | None = process
        self._cpu_before = cpu_before
        self.transcript = self._supervise(process, limits)  # of the first turn

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_waiting(self) -> bool:
        """Whether the process is alive, and waits for a request."""
        return self._process is not None

    def ask(self, request: object, limits: Limits) -> Transcript:
        """Give waiting work its next request, and return the transcript of that turn."""
        assert self._process, "only work that is waiting can be asked"
        self._process.write(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))
        return self._supervise(self._process, limits)

    def close(self) -> None:
        """Let go of the process, if it is still waiting."""
        process, self._process = self._process, None
        if process:
            process.release()

    def _supervise(self, process: ChildProcess, limits: Limits) -> Transcript:
        """Watch one turn, and return its transcript. The process is kept only if it then waits."""
        self._process = None
        clock = Clock(process.pid, limits, self._cpu_before)
        try:
            reports, reason = _read_turn(process, limits, clock)
        except BaseException:
            process.stop()
            raise
        self._cpu_before = clock.stop()
        if reason or not reports.endswith((WAITING, FINISHED)):
            ending = process.stop()
            reason = reason or _explain(ending, limits)
        elif reports.endswith(FINISHED):
            process.release()
        else:
            self._process = process
        return read_transcript(reports, reason, clock.seconds)


class Runner(ABC):
    """A way to run work in another process, within limits: a fork, a worker or the sandbox."""

    limits: Limits  # for one exercise

    @abstractmethod
    def start(self, work: Work, limits: Limits, files: Files | None = None) -> Session:
        """Run the work's first turn. Given `files`, it runs among them, in a scratch folder."""

    def run(self, work: Work, limits: Limits, files: Files | None = None) -> Transcript:
        """Run work that needs one turn."""
        with self.start(work, limits, files) as session:
            return session.transcript


def _read_turn(
    process: ChildProcess, limits: Limits, clock: Clock
) -> tuple[bytes, ExitReason | None]:
    """Read reports until the turn ends. Return them, and the reason if a limit ended it."""
    reports, printed_before = bytearray(), process.printed
    while True:
        chunk = process.read(POLL_SECONDS)
        reports += chunk or b""
        reason = (
            over_limit(process.printed - printed_before, len(reports), limits)
            or clock.overdue(reports)
            or process.overuse(limits)
        )
        if reason or chunk == b"" or reports.endswith((WAITING, FINISHED)):
            return bytes(reports), reason


def _explain(ending: Exit, limits: Limits) -> ExitReason:
    """Return the exit reason for a process that ended before its work was done."""
    if ending.code < 0:  # so this is not Windows, which lacks these signals
        was_killed = -ending.code == signal.SIGKILL and ending.cpu_seconds > limits.cpu_in_all
        if was_killed or -ending.code == signal.SIGXCPU:
            return timed_out(limits.cpu_in_all)
    return explain_exit(ending.code, limits)
