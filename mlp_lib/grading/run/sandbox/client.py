"""The grader's side of the sandbox."""

import contextlib
import json
import os
import pickle
import queue
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ....checking.limits import MB, Limits
from ....checking.processes.forked import Exit, collect
from ....checking.processes.transcript import Death, Transcript, Work
from ....errors import CourseError
from .readable import PACKAGE, package_folders, readable_paths

MAX_SCRATCH_FILES = 2000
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

    def __init__(self, lanes: int, limits: Limits, confine: bool, secrets: Iterable[Path] = ()):
        if sys.platform == "win32":
            raise SandboxError(
                "Nothing was graded: students' code cannot be confined on Windows. Grade on Linux, "
                "or in the course's container."
            )
        self.lanes, self.limits = lanes, limits
        for secret in secrets if confine else ():
            if above := [p for p in readable_paths() if secret.resolve().is_relative_to(p)]:
                raise CourseError(f"Students' code can read {above[0]}. Move {secret} out of it.")
        pairs = [socket.socketpair() for _ in range(lanes)]
        self._channels = [ours for ours, _ in pairs]
        self._idle: queue.SimpleQueue[socket.socket] = queue.SimpleQueue()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._server = self._start([theirs.fileno() for _, theirs in pairs], confine)
        for ours, theirs in pairs:
            theirs.close()
            self._idle.put(ours)

    def _start(self, channels: list[int], confine: bool) -> subprocess.Popen[bytes]:
        path = os.pathsep.join(dict.fromkeys([str(PACKAGE.parent), *package_folders()]))
        passed_on = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        arguments = [f"{__package__}.server", str(int(confine)), *map(str, channels)]
        return subprocess.Popen(
            [sys.executable, "-P", "-m", *arguments],
            env=ENVIRONMENT | passed_on | {"PYTHONPATH": path},
            cwd="/",
            pass_fds=channels,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C must not look like a student's crash
        )

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        for channel in self._channels:
            with contextlib.suppress(OSError):
                channel.shutdown(socket.SHUT_RDWR)
            channel.close()
        self._server.wait()
        self._log.close()

    def require_working(self) -> None:
        self.run(None, {}, self.limits)

    def run(self, task: Work | None, files: Mapping[str, bytes], limits: Limits) -> Transcript:
        """`files` are put in the task's scratch folder first."""
        request = pickle.dumps((task, files, limits), pickle.HIGHEST_PROTOCOL)
        channel = self._idle.get()
        try:
            transcript = _run_on(channel, request, limits)
        except OSError as error:
            log = os.pread(self._log.fileno(), 9999, 0).decode(errors="replace").strip()
            raise SandboxError(f"The sandbox stopped ({error}). Run this again. {log}") from None
        finally:
            self._idle.put(channel)
        first = transcript.messages[0] if transcript.messages else {}
        if "refused" in first:
            raise Unconfinable(first["refused"])
        if "ready" not in first:
            raise SandboxError("A process failed before any student's code ran. Run this again.")
        return Transcript(transcript.messages[1:], transcript.death)


def _run_on(channel: socket.socket, request: bytes, limits: Limits) -> Transcript:
    (theirs, requests), (reports, their_reports), (output, their_output) = (
        os.pipe() for _ in range(3)
    )
    try:
        socket.send_fds(channel, [b"r"], [theirs, their_reports, their_output])
    finally:
        for pipe in (theirs, their_reports, their_output):
            os.close(pipe)
    with open(requests, "wb") as file:
        file.write(request)
    scratch = _hear(channel)

    def stop() -> Exit:
        channel.sendall(b"s")
        return Exit(**_hear(channel))

    return collect(reports, output, limits, stop, lambda: _overfull(scratch, limits))


def _hear(channel: socket.socket) -> Any:
    with channel.makefile("rb") as replies:  # one reply to each request, so none is read ahead
        if line := replies.readline():
            return json.loads(line)
    raise ConnectionError("it closed the connection")


def _overfull(scratch: str, limits: Limits) -> Death | None:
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
    if files <= MAX_SCRATCH_FILES and size <= 2 * limits.file_mb * MB:
        return None
    return Death(
        "file-limit", "Your code wrote too many files, or too large ones, and was stopped."
    )
