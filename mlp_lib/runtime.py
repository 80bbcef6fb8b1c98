"""What MXNet needs of this machine. Keep this file readable by old Pythons, which it turns away."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import os
import sys
from pathlib import Path

REBUILD = "Build the course's environment with `conda env create -f environment.yml`, and use that."

# Library: its package on Debian and Ubuntu, and on Fedora.
SYSTEM_LIBRARIES = {
    "libgomp.so.1": ("libgomp1", "libgomp"),
    "libquadmath.so.0": ("libquadmath0", "libquadmath"),
}


def python_problem() -> str | None:
    major, minor = sys.version_info[:2]
    if (major, minor) == (3, 11):
        return None
    return f"This is Python {major}.{minor}, and the course's MXNet needs Python 3.11. {REBUILD}"


def numpy_problem() -> str | None:
    mend = "Run `python -m pip install numpy==1.23.5`, then restart the kernel."
    try:
        import numpy
    except ImportError:
        return f"NumPy is not installed. {mend}"
    if numpy.__version__.startswith("1.23."):
        return None
    return f"This is NumPy {numpy.__version__}, and MXNet needs NumPy 1.23. {mend}"


def mxnet_problem() -> str | None:
    if importlib.util.find_spec("mxnet") is None:
        return "MXNet is not installed. Run `python -m pip install mxnet==1.9.1 numpy==1.23.5`."
    if sys.platform != "linux" or os.uname().machine != "x86_64":
        return None
    problems = [library_problem(name, *packages) for name, packages in SYSTEM_LIBRARIES.items()]
    return " ".join(filter(None, problems)) or None


def library_problem(name: str, debian: str, fedora: str) -> str | None:
    try:
        ctypes.CDLL(name)
    except OSError:
        return (
            f"The system library {name} is missing. Install it with "
            f"`sudo apt-get install {debian}` (on Fedora, `sudo dnf install {fedora}`)."
        )
    return None


def first_problem() -> str | None:
    return python_problem() or numpy_problem() or mxnet_problem()


def prepare() -> None:
    """Raise ImportError if MXNet cannot run here, and otherwise get it ready to load."""
    if problem := first_problem():
        raise ImportError(problem)
    if "OPENBLAS_CORETYPE" not in os.environ and {"avx2", "fma"} <= _cpu_flags():
        _load_blas_as("Haswell")


def _cpu_flags() -> set[str]:
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as lines:
        return next((set(line.split()) for line in lines if line.startswith("flags")), set())
    return set()


def _load_blas_as(core: str) -> None:
    """MXNet's OpenBLAS takes a CPU newer than itself for a Prescott, and runs at half speed.

    It reads the variable once, on loading, so NumPy and child processes need never see it.
    """
    spec = importlib.util.find_spec("mxnet")
    assert spec and spec.origin
    os.environ["OPENBLAS_CORETYPE"] = core
    try:
        for library in Path(spec.origin).parent.glob("libopenblas.so*"):
            ctypes.CDLL(str(library))
    finally:
        del os.environ["OPENBLAS_CORETYPE"]
