"""A container's limits, as its control groups state them."""

import os

import pytest

from mlp_lib.grading.in_nbgrader.settings import Grader
from mlp_lib.plumbing import machine

GB = 2**30


@pytest.mark.parametrize(
    "own, files, workers",
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 4),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 1),
        ("0::/", {"memory.max": str(2 * GB)}, 3),
        ("0::/", {"memory.max": str(GB // 2)}, 1),
        ("4:cpu,cpuacct:/docker/x", {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("7:memory:/", {"memory/memory.limit_in_bytes": str(GB)}, 1),
    ],
)  # fmt: skip
def test_the_default_number_of_workers(own, files, workers, tmp_path, monkeypatch):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))
    assert Grader().workers == workers
