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

from mxnet import autograd, nd

from ... import exercises, own_exercises
from ...checking import operators
from ...checking.observe import seed_everything
from ...data import load_mnist
from ...plumbing.errors import CourseError
from ..child import Channel
from ..files import Files
from ..forked import Pipes, reap, run_child
from .confine import AsNobody, ByLandlock

MAX_OPEN_FILES = 64
Confinement = ByLandlock | AsNobody
MODES: dict[str, type[Confinement]] = {"landlock": ByLandlock, "nobody": AsNobody}


def main() -> None:
    """Load what notebooks use, and then fork one process to serve each of the grader's sockets."""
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
        "mlp_lib.grading.run.first_pass",
        "mlp_lib.student",
        "mlp_lib.plots",
        "matplotlib.pyplot",
        "matplotlib.backends.backend_agg",
    ):
        importlib.import_module(name)
    load_mnist()
    importlib.import_module("mlp_lib.grading.run.in_order").prepare()
    operators.checker_modules()
    _warm_up_mxnet()
    seed_everything(0)


def _warm_up_mxnet() -> None:
    """Run a dense layer. A process's first one compiles a matrix product, which takes 50 ms."""
    ones = nd.ones((2, 2))
    ones.attach_grad()
    with autograd.record():
        output = nd.FullyConnected(ones, ones, ones[0], num_hidden=2)
    output.backward()


def serve(channel: socket.socket, confinement: Confinement | None, problem: str) -> None:
    """Run one child at a time, until the grader closes the channel or is killed."""
    while pipes := socket.recv_fds(channel, 1, 3)[1]:
        scratch = Path(tempfile.mkdtemp(prefix="mlp-scratch-"))
        pid = os.fork()
        if pid == 0:
            try:
                channel.close()
                _child(Pipes(*pipes), scratch, confinement, problem)
            finally:
                os._exit(1)
        try:
            for pipe in pipes:
                os.close(pipe)
            _reply(channel, [pid, str(scratch)])
            channel.recv(1)  # the order to stop
        finally:
            ending, shortage = reap(pid), _shortage_beside(scratch)
            _remove(scratch)
        _reply(channel, [vars(ending), shortage])


def _shortage_beside(scratch: Path) -> str:
    """Return the folder and the error if nothing can be written beside `scratch`, or else "".

    The code that just ran may then have failed for lack of room.
    """
    try:
        with tempfile.TemporaryFile(dir=scratch.parent, buffering=0) as probe:
            probe.write(b"x")
    except OSError as error:
        return f"{scratch.parent}: {error.strerror}"
    return ""


def _reply(channel: socket.socket, message: object) -> None:
    channel.sendall(json.dumps(message).encode() + b"\n")


def _child(pipes: Pipes, scratch: Path, confinement: Confinement | None, problem: str) -> None:
    """In a new child: read the task, lay out its files, confine the process, and do the task."""
    os.setsid()
    random.seed(0)  # a fork inherits NumPy's and MXNet's seeds, but Python reseeds `random`
    with open(pipes.requests, "rb", closefd=False) as requests:
        task, files, limits = pickle.load(requests)  # from the grader, so it can be trusted

    shortage = _move_into(scratch, files)

    def work(channel: Channel) -> None:
        if shortage:
            return channel.send({"shortage": shortage})
        try:
            if problem:
                raise OSError(problem)
            if confinement:
                confinement.apply(scratch)
        except Exception as error:
            return channel.send({"refused": str(error)})
        channel.send({"ready": True})
        channel.hidden_modules = operators.withdraw()
        # chmod and utime are refused, since they could reach any file. So shutil must skip them.
        vars(shutil).update(copymode=_nothing, copystat=_nothing)
        task(channel)

    run_child(work, pipes, limits)


def _nothing(*args: object, **kwargs: object) -> None:
    pass


def _move_into(scratch: Path, files: Files) -> str:
    """Make `scratch` the home and working folder, and write the files. Return any error, or ""."""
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
