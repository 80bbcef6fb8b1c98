"""What MXNet needs of this machine. Keep this file readable by old Pythons, which it turns away."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

from .errors import CourseError

USE_COLAB = "Use Google Colab instead: the handout's README says how."
MXNET = "mxnet==1.7.0.post2" if sys.platform == "win32" else "mxnet==1.9.1"  # the last of each

# Library: its package on Debian and Ubuntu, and on Fedora.
SYSTEM_LIBRARIES = {
    "libgomp.so.1": ("libgomp1", "libgomp"),
    "libquadmath.so.0": ("libquadmath0", "libquadmath"),
}


class CannotRun(CourseError, ImportError):
    pass


def python_problem() -> str | None:
    major, minor = sys.version_info[:2]
    if (major, minor) < (3, 11):
        return f"This is Python {major}.{minor}, and the course needs Python 3.11 or later."
    # On a Mac, one Python can hold code for both kinds of processor.
    machine = sysconfig.get_platform() if sys.platform == "win32" else os.uname().machine
    if machine in ("x86_64", "win-amd64"):
        return None
    rosetta = "The handout's start-mac.command tries it through Rosetta. " * (
        sys.platform == "darwin"
    )
    return f"MXNet needs an x86-64 Python, and this one is for {machine}. {rosetta}{USE_COLAB}"


def numpy_problem() -> str | None:
    mend = "Run `python -m pip install --upgrade numpy`, then restart the kernel."
    try:
        import numpy
    except ImportError:
        return f"NumPy is not installed. {mend}"
    if tuple(map(int, numpy.__version__.split(".")[:2])) >= (1, 23):
        return None
    return f"This is NumPy {numpy.__version__}, and the course needs 1.23 or later. {mend}"


def mxnet_problem() -> str | None:
    if (folder := _mxnet_folder()) is None:
        return f"MXNet is not installed. Run `python -m pip install --no-deps {MXNET}`."
    if sys.platform != "linux":
        return None
    # The handout's start file puts a missing one beside MXNet. Once loaded, it is found by name.
    problems = [
        library_problem(str(folder / name) if (folder / name).exists() else name, *packages)
        for name, packages in SYSTEM_LIBRARIES.items()
    ]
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


def require() -> None:
    if problem := python_problem() or numpy_problem() or mxnet_problem():
        raise CannotRun(problem)


def load_libraries() -> None:
    """What has to happen just before MXNet loads."""
    if sys.platform == "win32":
        os.add_dll_directory(sys.prefix)  # msvc-runtime puts vcomp140.dll there; Windows has none
    elif "OPENBLAS_CORETYPE" not in os.environ and {"avx2", "fma"} <= _cpu_flags():
        _load_blas_as("Haswell")


def _mxnet_folder() -> Path | None:
    spec = PathFinder.find_spec("mxnet")
    return Path(spec.origin).parent if spec and spec.origin else None


def _cpu_flags() -> set[str]:
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as lines:
        return next((set(line.split()) for line in lines if line.startswith("flags")), set())
    return set()


def _load_blas_as(core: str) -> None:
    """MXNet's OpenBLAS takes a CPU newer than itself for a Prescott, and runs at half speed.

    It reads the variable once, on loading, so NumPy and child processes need never see it.
    """
    folder = _mxnet_folder()
    assert folder
    os.environ["OPENBLAS_CORETYPE"] = core
    try:
        for library in folder.glob("libopenblas.so*"):
            ctypes.CDLL(str(library))
    finally:
        del os.environ["OPENBLAS_CORETYPE"]
