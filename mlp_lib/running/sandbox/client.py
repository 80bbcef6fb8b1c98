"""The grader's side of the sandbox."""

import contextlib
import json
import os
import pickle
import queue
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import psutil

from ... import own_exercises
from ...checking.limits import MB, Limits
from ...checking.transcript import ExitReason, out_of_memory
from ...plumbing.errors import CourseError
from ...plumbing.syllabus import PACKAGE
from ..child import Work
from ..files import Files
from ..forked import ForkedProcess, Pipes, new_pipes
from ..runner import INTERFERED_WITH, POLL_SECONDS, Exit, MachineTrouble, Runner, Session
from .causes import Machine, known_cause
from .proof import SelfTest
from .readable import package_folders, readable_paths
from .scratch import is_overfull

Mode = Literal["landlock", "nobody", "unconfined"]

# The only variables that the server gets from the grader's environment.
PASSED_ON = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "LD_LIBRARY_PATH", "TMPDIR")
ENVIRONMENT = {
    "PATH": os.defpath,
    "LANG": "C.UTF-8",
    "PYTHONHASHSEED": "0",  # the same order of a set on every run
    "PYTHONDONTWRITEBYTECODE": "1",
    "MPLBACKEND": "Agg",
    "NBGRADER_EXECUTION": "autograde",
    # No threads: confinement needs that, and each core has a process of its own anyway.
    "MXNET_ENGINE_TYPE": "NaiveEngine",
    "OMP_NUM_THREADS": "1",
}


class SandboxError(CourseError):
    """The sandbox failed. This is always the machine's fault, and never a student's."""


class Unconfinable(SandboxError):
    """This machine cannot confine code.

    `reason` is the known cause with its remedy, or else what the self-test showed.
    """

    def __init__(self, symptom: str):
        machine = Machine.this_one()
        self.reason = f"{symptom.rstrip('.')}."
        if cause := known_cause(machine):
            # With Landlock there, the symptom says something that the cause does not.
            is_telling = machine.system == "linux" and not machine.landlock_error
            self.reason = f"{self.reason} {cause}" if is_telling else cause
        super().__init__(
            f"Nothing was graded: students' code cannot be confined here. {self.reason} "
            "To run their code with your own rights instead, set `c.Grader.confine = False` in "
            "nbgrader_config.py."
        )


class Sandbox(Runner):
    """Runs work in confined processes, which can read only the Python environment and their files.

    Up to `lanes` sessions can run at once, each from its own thread. `secrets` are paths that must
    stay unreadable. `mode` says how to confine: see confine.py.
    """

    def __init__(
        self, lanes: int, limits: Limits, mode: Mode = "landlock", secrets: Iterable[Path] = ()
    ):
        if sys.platform == "win32":
            raise Unconfinable("This is Windows")
        self.lanes, self.limits = lanes, limits
        self._secrets = [] if mode == "unconfined" else [path.resolve() for path in secrets]
        for secret in self._secrets:
            if above := [p for p in readable_paths() if secret.is_relative_to(p)]:
                raise CourseError(f"Students' code can read {above[0]}. Move {secret} out of it.")
        pairs = [socket.socketpair() for _ in range(lanes)]
        self._channels = [ours for ours, _ in pairs]
        self._idle: queue.SimpleQueue[socket.socket] = queue.SimpleQueue()
        self._server = self._start([theirs.fileno() for _, theirs in pairs], mode)
        for ours, theirs in pairs:
            theirs.close()
            self._idle.put(ours)

    def _start(self, channels: list[int], mode: Mode) -> subprocess.Popen[bytes]:
        """Start the server, with one of these sockets for each lane."""
        path = os.pathsep.join(dict.fromkeys([str(PACKAGE.parent), *package_folders()]))
        passed_on = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        course = str(own_exercises.course() or "")
        arguments = [f"{__package__}.server", mode, course, *map(str, channels)]
        return subprocess.Popen(
            [sys.executable, "-P", "-m", *arguments],
            env=ENVIRONMENT | passed_on | {"PYTHONPATH": path},
            cwd="/",
            pass_fds=channels,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,  # not a file: what it has to say may be that the disk is full
            start_new_session=True,  # Ctrl-C must not look like a student's crash
        )

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        for channel in self._channels:
            with contextlib.suppress(OSError):
                channel.shutdown(socket.SHUT_RDWR)
            channel.close()
        self._server.communicate()

    def require_working(self) -> None:
        """Run the self-test, and raise Unconfinable if it fails.

        Confined code has to be able to read what it needs, and unable to read the secrets.
        """
        transcript = self.run(SelfTest(readable_paths(), self._secrets), Limits())
        problems = [str(message["problem"]) for message in transcript.messages]
        if problems or transcript.exit_reason:
            raise Unconfinable(problems[0] if problems else "The self-test did not finish")

    def is_working(self) -> bool:
        """Whether the self-test passes. This is for a caller that has another way to run code."""
        try:
            self.require_working()
        except Unconfinable:
            return False
        return True

    def start(self, work: Work, limits: Limits, files: Files | None = None) -> Session:
        """Wait for a free lane, and run the work's first turn in a new confined process.

        Raise MachineTrouble if the machine gets in the way, as the session's later turns also can.
        """
        request = pickle.dumps((work, files or Files(), limits), pickle.HIGHEST_PROTOCOL)
        lane = self._idle.get()
        ours, child_ends = new_pipes()
        try:
            with self._talking_to_server():
                socket.send_fds(lane, [b"r"], child_ends)
                pid, scratch = _read_reply(lane)
        except SandboxError:
            self._idle.put(lane)
            ours.close()
            raise
        finally:
            child_ends.close()
        room = 2 * limits.file_mb * MB + len(request)  # the request holds the files to lay out
        process = _ConfinedProcess(pid, ours, scratch, room, lambda: self._end_child(lane))
        process.write(request)
        session = Session(process, limits)
        # The first message is sent before any student code runs, so it can be trusted.
        first = session.transcript.messages.pop(0) if session.transcript.messages else {}
        if "ready" not in first:
            session.close()
            if "refused" in first:
                raise Unconfinable(first["refused"])
            if "shortage" in first:
                raise _no_room(first["shortage"])
            raise MachineTrouble(INTERFERED_WITH)
        return session

    def _end_child(self, lane: socket.socket) -> Exit:
        """Have the server stop this lane's child, free the lane, and return how the child ended."""
        try:
            with self._talking_to_server():
                lane.sendall(b"s")
                ending, shortage = _read_reply(lane)
        finally:
            self._idle.put(lane)
        if shortage:
            raise _no_room(shortage)
        return Exit(**ending)

    @contextlib.contextmanager
    def _talking_to_server(self) -> Iterator[None]:
        """Turn a broken connection to the server into a SandboxError."""
        try:
            yield
        except OSError as error:
            reason = self._last_error_line() or error
            raise SandboxError(f"The sandbox stopped ({reason}). Run this again.") from None

    def _last_error_line(self) -> str:
        assert self._server.stderr
        with contextlib.suppress(OSError, ValueError):
            os.set_blocking(self._server.stderr.fileno(), False)
            said = os.read(self._server.stderr.fileno(), MB).decode(errors="replace")
            return said.strip().rpartition("\n")[2]
        return ""


class _ConfinedProcess(ForkedProcess):
    """A confined process. It is the server's child, so `end` asks the server to stop it."""

    def __init__(self, pid: int, pipes: Pipes, scratch: str, room: int, end: Callable[[], Exit]):
        super().__init__(pid, pipes)
        self._scratch, self._room, self._end = scratch, room, end
        self._checked = time.monotonic()

    def _reap(self) -> Exit:
        return self._end()

    def overuse(self, limits: Limits) -> ExitReason | None:
        if time.monotonic() - self._checked < POLL_SECONDS:
            return None
        self._checked = time.monotonic()
        if is_overfull(self._scratch, self.pid, self._room, limits.file_mb * MB):
            message = "Your code wrote too many files, or too large ones, and was stopped."
            return ExitReason("file-limit", message)
        with contextlib.suppress(psutil.Error):
            if limits.resident_mb and _own_memory(self.pid) > limits.resident_mb * MB:
                return out_of_memory(limits.resident_mb)
        return None


def _own_memory(pid: int) -> int:
    """Return what a process uses beyond the pages that it shares with the server."""
    return psutil.Process(pid).memory_full_info().uss


def _no_room(shortage: str) -> MachineTrouble:
    return MachineTrouble(f"Nothing can be written in the temporary folder {shortage}.")


def _read_reply(channel: socket.socket) -> Any:
    with channel.makefile("rb") as replies:  # one reply to each request, so none is read ahead
        if line := replies.readline():
            return json.loads(line)
    raise ConnectionError("it closed the connection")
