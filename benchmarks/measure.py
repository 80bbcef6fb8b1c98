"""Time a command, and sample the memory of everything that it starts."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 2


@dataclass(frozen=True)
class Usage:
    """The time and the memory that a command took."""

    seconds: float
    largest_mb: float  # the peak resident size of any one process
    together_mb: float  # the sampled peak of all of them, with shared pages counted once


def measure(
    command: list[str], cwd: Path, sample: bool = False, statuses: tuple[int, ...] = (0,)
) -> Usage:
    """Run a command and return its usage. Exit with its output if its status is not in `statuses`.

    `together_mb` is measured only with `sample`, since that slows a command that keeps every core
    busy.
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    together = last_sampled = 0.0
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=cwd, env=os.environ | {"PATH": path}, stdout=log, stderr=log
        )
        while True:
            has_ended, status, resources = os.wait4(child.pid, os.WNOHANG)
            if has_ended:
                break
            if sample and time.perf_counter() - last_sampled > SAMPLE_SECONDS:
                together = max(together, _tree_bytes(child.pid))
                last_sampled = time.perf_counter()
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()[-3000:]}")
    return Usage(seconds, resources.ru_maxrss / 1024, together / 2**20)


def _tree_bytes(pid: int) -> int:
    """Return the memory of a process and its descendants, with shared pages counted once."""
    root, total = psutil.Process(pid), 0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total
