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
    seconds: float
    largest_mb: float  # the peak resident size of any one process
    together_mb: float  # the sampled peak of all of them, with shared pages counted once


def measure(
    command: list[str], cwd: Path, sample: bool = False, statuses: tuple[int, ...] = (0,)
) -> Usage:
    """Sampling slows a command that keeps every core busy, so it is off unless asked for."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    together = sampled = 0.0
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=cwd, env=os.environ | {"PATH": path}, stdout=log, stderr=log
        )
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            if sample and time.perf_counter() - sampled > SAMPLE_SECONDS:
                together, sampled = max(together, _tree_bytes(child.pid)), time.perf_counter()
            time.sleep(0.02)
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ended[1])
        if child.returncode not in statuses:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()[-3000:]}")
    return Usage(seconds, ended[2].ru_maxrss / 1024, together / 2**20)


def _tree_bytes(pid: int) -> int:
    root, total = psutil.Process(pid), 0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total
