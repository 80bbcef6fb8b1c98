"""`python guard.py PID` kills a worker as soon as its own input closes.

The input closes however the kernel ends. The worker cannot watch for that itself: an answer can
keep all its threads from running.
"""

import contextlib
import os
import signal
import sys

import psutil


def kill_with_children(process: psutil.Process) -> None:
    """Kill a process, and every process that it has started."""
    family = [process]
    with contextlib.suppress(psutil.Error):
        family += process.children(recursive=True)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    if sys.platform != "win32":  # those whose parent has already died
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


if __name__ == "__main__":
    worker = psutil.Process(int(sys.argv[1]))
    sys.stdin.buffer.read()
    kill_with_children(worker)
