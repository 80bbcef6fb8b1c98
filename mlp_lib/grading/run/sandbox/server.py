"""The process that confined ones are forked from: `python -m ...server MODE COURSE SOCKET...`.

A fork inherits its parent's memory and environment. So this starts from a bare environment, holds
nothing but imports and MNIST, and never reads a task: each child reads its own from a pipe.
"""

import contextlib
import gc
import importlib
import json
import os
import pickle
import random
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from .... import exercises, own_exercises
from ....checking import operators
from ....checking.observe import seed_everything
from ....checking.processes.forked import reap, run_child
from ....checking.processes.transcript import Send
from ....data import load_mnist
from ....plumbing.errors import CourseError
from ...read.files import Files
from .. import in_order, shell  # noqa: F401
from .confine import AsNobody, ByLandlock

MAX_OPEN_FILES = 64
Confinement = ByLandlock | AsNobody
MODES: dict[str, type[Confinement]] = {"landlock": ByLandlock, "nobody": AsNobody}


def main() -> None:
    mode, course, channels = sys.argv[1], sys.argv[2], list(map(int, sys.argv[3:]))
    own_exercises.use(Path(course) if course else None)
    confinement, problem = None, ""
    try:
        confinement = MODES[mode]() if mode in MODES else None
    except Exception as error:  # each library has exceptions of its own
        problem = str(error)
    if not problem:
        _load_what_notebooks_use()
    gc.freeze()  # a collection in a child would copy every page
    for channel in channels:
        if os.fork() == 0:
            for other in set(channels) - {channel}:
                os.close(other)
            with contextlib.suppress(ConnectionError):
                serve(socket.socket(fileno=channel), confinement, problem)
            os._exit(0)
    for channel in channels:
        os.close(channel)
    for _ in channels:
        os.wait()
    os._exit(0)


def _load_what_notebooks_use() -> None:
    exercises.by_name()
    operators.install()
    for name in (
        "mlp_lib.student",
        "mlp_lib.plots",
        "matplotlib.pyplot",
        "matplotlib.backends.backend_agg",
    ):
        importlib.import_module(name)
    load_mnist()
    shell.prepared()
    operators.checker_modules()
    seed_everything(0)


def serve(channel: socket.socket, confinement: Confinement | None, problem: str) -> None:
    """Run one child at a time, until the grader closes the channel or is killed."""
    while pipes := socket.recv_fds(channel, 1, 3)[1]:
        scratch = Path(tempfile.mkdtemp(prefix="mlp-scratch-"))
        pid = os.fork()
        if pid == 0:
            try:
                channel.close()
                _child(pipes, scratch, confinement, problem)
            finally:
                os._exit(1)
        try:
            for pipe in pipes:
                os.close(pipe)
            _say(channel, [pid, str(scratch)])
            channel.recv(1)  # the order to stop
        finally:
            ending, shortage = reap(pid), _shortage_beside(scratch)
            _remove(scratch)
        _say(channel, [vars(ending), shortage])


def _shortage_beside(scratch: Path) -> str:
    """If nothing can be written now, the code that just ran may have failed for that."""
    try:
        with tempfile.TemporaryFile(dir=scratch.parent, buffering=0) as probe:
            probe.write(b"x")
    except OSError as error:
        return f"{scratch.parent}: {error.strerror}"
    return ""


def _say(channel: socket.socket, message: object) -> None:
    channel.sendall(json.dumps(message).encode() + b"\n")


def _child(pipes: list[int], scratch: Path, confinement: Confinement | None, problem: str) -> None:
    request, reports, output = pipes
    os.setsid()
    random.seed(0)  # the others are inherited, but this one is drawn afresh in a fork
    with open(request, "rb") as pipe:
        task, files, limits = pickle.load(pipe)  # from the grader, so it can be trusted

    shortage = _move_into(scratch, files)

    def work(send: Send) -> None:
        """The first message is sent before any student code runs, so it can be trusted too."""
        if shortage:
            return send({"shortage": shortage})
        try:
            if problem:
                raise OSError(problem)
            if confinement:
                confinement.apply(scratch)
        except Exception as error:
            return send({"refused": str(error)})
        send({"ready": True})
        operators.withdraw()
        task(send)

    run_child(work, reports, output, limits)


def _move_into(scratch: Path, files: Files) -> str:
    """Returns what went wrong, if the files could not be written."""
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    resource.setrlimit(resource.RLIMIT_NOFILE, (MAX_OPEN_FILES, MAX_OPEN_FILES))
    try:
        files.lay_out()
    except OSError as error:
        return f"{scratch.parent}: {error.strerror}"
    return ""


def _remove(scratch: Path) -> None:
    try:
        shutil.rmtree(scratch)
    except (OSError, RecursionError):  # it gives up on very deep or unreadable folders
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, scratch], stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    try:
        main()
    except (OSError, CourseError) as error:  # such as a full disk; the grader shows this line
        sys.exit(str(error))
