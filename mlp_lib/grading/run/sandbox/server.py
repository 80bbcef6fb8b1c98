"""The process that confined ones are forked from: `python -m ...server CONFINE SOCKET...`.

A fork inherits its parent's memory and environment. So this starts from a bare environment, holds
nothing but imports, and never reads a task: each child reads its own from a pipe.
"""

import contextlib
import gc
import json
import os
import pickle
import resource
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from .... import exercises
from ....checking import operators
from ....checking.processes.forked import reap, run_child
from ....checking.processes.transcript import Send
from .. import tasks
from .confine import Confinement

MAX_OPEN_FILES = 64


def main() -> None:
    confine, *channels = map(int, sys.argv[1:])
    exercises.by_name()
    operators.install()
    confinement, problem = None, ""
    if confine:
        try:
            confinement = Confinement()
        except Exception as error:  # each library has exceptions of its own
            problem = str(error)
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
            _say(channel, str(scratch))
            channel.recv(1)  # the order to stop
        finally:
            ending = reap(pid)
            _remove(scratch)
        _say(channel, vars(ending))


def _say(channel: socket.socket, message: object) -> None:
    channel.sendall(json.dumps(message).encode() + b"\n")


def _child(pipes: list[int], scratch: Path, confinement: Confinement | None, problem: str) -> None:
    request, reports, output = pipes
    os.setsid()
    with open(request, "rb") as pipe:
        task, files, limits = pickle.load(pipe)  # from the grader, so it can be trusted

    def work(send: Send) -> None:
        """The first message is sent before any student code runs, so it can be trusted too."""
        try:
            if problem:
                raise OSError(problem)
            _move_into(scratch, files)
            if confinement:
                confinement.apply(scratch)
        except Exception as error:
            send({"refused": str(error)})
        else:
            send({"ready": True})
            if task:
                task(send)

    run_child(work, reports, output, limits)


def _move_into(scratch: Path, files: dict[str, bytes]) -> None:
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    resource.setrlimit(resource.RLIMIT_NOFILE, (MAX_OPEN_FILES, MAX_OPEN_FILES))
    tasks.lay_out(files)


def _remove(scratch: Path) -> None:
    try:
        scratch.rmdir()
    except OSError:  # shutil.rmtree gives up on very deep or unreadable folders
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, scratch], stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
