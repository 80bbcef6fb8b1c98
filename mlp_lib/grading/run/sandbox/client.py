"""The grader's side of the sandbox."""

import contextlib
import json
import os
import pickle
import queue
import socket
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from .... import own_exercises
from ....checking.limits import MB, Limits
from ....checking.processes.forked import Exit, collect
from ....checking.processes.transcript import KILLED, STALLED, Death, Transcript, Work
from ....plumbing.errors import CourseError
from ....plumbing.syllabus import PACKAGE
from ...read.files import Files
from .proof import Proof
from .readable import package_folders, readable_paths

Mode = Literal["landlock", "nobody", "unconfined"]

MAX_SCRATCH_FILES = 2000
ATTEMPTS = 3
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
    """A fault of the machine's, never of a student's."""


class Trouble(CourseError):
    """The machine got in the way of one task. Others may yet run."""


class Unconfinable(SandboxError):
    def __init__(self, reason: str):
        self.reason = f"{reason.rstrip('.')}."
        super().__init__(
            f"Nothing was graded: students' code cannot be confined here. {self.reason} "
            "Grade on Linux 5.13 or later with Landlock enabled: from Windows or a Mac, try the "
            "course's container. To run their code with your own rights instead, set "
            "`c.Grader.confine = False` in nbgrader_config.py."
        )


class Sandbox:
    """Runs up to `lanes` tasks at once, from as many threads. `secrets` must stay unreadable."""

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
        """Prove that code in it can read what it must, and cannot read the secrets."""
        transcript = self.run(Proof(readable_paths(), self._secrets), Files(), Limits())
        problems = [str(message["problem"]) for message in transcript.messages]
        if problems or transcript.death:
            raise Unconfinable(problems[0] if problems else "A trial process did not finish")

    def run(self, task: Work, files: Files, limits: Limits) -> Transcript:
        """`files` are put in the task's scratch folder first."""
        request = pickle.dumps((task, files, limits), pickle.HIGHEST_PROTOCOL)
        for _ in range(ATTEMPTS - 1):
            with contextlib.suppress(Trouble):
                return self._attempt(request, limits)
        return self._attempt(request, limits)

    def _attempt(self, request: bytes, limits: Limits) -> Transcript:
        channel = self._idle.get()
        try:
            transcript, shortage = _run_on(channel, request, limits)
        except OSError as error:
            reason = self._last_words() or error
            raise SandboxError(f"The sandbox stopped ({reason}). Run this again.") from None
        finally:
            self._idle.put(channel)
        first = transcript.messages[0] if transcript.messages else {}
        if shortage := shortage or first.get("shortage", ""):
            raise Trouble(f"Nothing can be written in the temporary folder {shortage}.")
        if "refused" in first:
            raise Unconfinable(first["refused"])
        if "ready" not in first or transcript.death in (KILLED, STALLED):
            raise Trouble(
                "A process was killed or held up from outside, each time that it was tried."
            )
        return replace(transcript, messages=transcript.messages[1:])

    def _last_words(self) -> str:
        assert self._server.stderr
        with contextlib.suppress(OSError, ValueError):
            os.set_blocking(self._server.stderr.fileno(), False)
            said = os.read(self._server.stderr.fileno(), MB).decode(errors="replace")
            return said.strip().rpartition("\n")[2]
        return ""


def _run_on(channel: socket.socket, request: bytes, limits: Limits) -> tuple[Transcript, str]:
    """Also returns why the temporary folder cannot be written to, if it cannot."""
    (theirs, requests), (reports, their_reports), (output, their_output) = (
        os.pipe() for _ in range(3)
    )
    try:
        socket.send_fds(channel, [b"r"], [theirs, their_reports, their_output])
    finally:
        for pipe in (theirs, their_reports, their_output):
            os.close(pipe)
    # A child that is killed before it has read this is noticed below.
    with contextlib.suppress(BrokenPipeError), open(requests, "wb") as file:
        file.write(request)
    (pid, scratch), shortage = _hear(channel), ""

    room = 2 * limits.file_mb * MB + len(request)  # which holds the files that were laid out

    def stop() -> Exit:
        nonlocal shortage
        channel.sendall(b"s")
        ending, shortage = _hear(channel)
        return Exit(**ending)

    transcript = collect(pid, reports, output, limits, stop, lambda: _overfull(scratch, room))
    return transcript, shortage


def _hear(channel: socket.socket) -> Any:
    with channel.makefile("rb") as replies:  # one reply to each request, so none is read ahead
        if line := replies.readline():
            return json.loads(line)
    raise ConnectionError("it closed the connection")


def _overfull(scratch: str, room: int) -> Death | None:
    """The system caps each file; this caps them all together."""
    pending, files, size = [scratch], 0, 0
    while pending and files <= MAX_SCRATCH_FILES:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    files, size = files + 1, size + entry.stat(follow_symlinks=False).st_size
                    pending += [entry.path] * entry.is_dir(follow_symlinks=False)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # unreadable, or too deep to name: it could hold anything
            files = MAX_SCRATCH_FILES + 1
    if files <= MAX_SCRATCH_FILES and size <= room:
        return None
    return Death(
        "file-limit", "Your code wrote too many files, or too large ones, and was stopped."
    )
