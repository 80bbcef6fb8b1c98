"""How much of the machine this process may use. In a container, that is less than it can see."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def cores() -> int:
    """Return the cores that this process may run on, or its quota of them if that is less."""
    usable = getattr(os, "sched_getaffinity", None)  # Linux only
    counts = [len(usable(0)) if usable else os.cpu_count() or 1]
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min(counts + [math.ceil(quota / period) for quota, period in quotas])


def memory_mb() -> int:
    """Return the machine's memory, or this process's share of it."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)]) // 2**20


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in these files, for this process's control group and each above it.

    Version 2 has no controller's name. A group with no limit says "max", or -1.
    """
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            for path in (Path(group), *Path(group).parents):
                folder = CGROUPS / controller / path.relative_to("/")
                with contextlib.suppress(OSError):
                    words = " ".join((folder / name).read_text() for name in files).split()
                    if words and all(word.isdigit() for word in words):
                        yield list(map(int, words))
