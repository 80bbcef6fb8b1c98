"""What MXNet needs of this machine. Keep this file readable by old Pythons, which it turns away."""

from __future__ import annotations

import os
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

from . import libraries
from .errors import CourseError

USE_COLAB = "Use Google Colab instead: the handout's README says how."
ON_APPLE_SILICON = (
    "MXNet has no build for macOS on Apple silicon. To work on the lessons, use Google Colab or "
    "the dev container: the handout's README says how. To grade, use the course's container: see "
    "docs/container.md."
)
MXNET = "mxnet==1.7.0.post2" if sys.platform == "win32" else "mxnet==1.9.1"  # the last of each


class CannotRun(CourseError, ImportError):
    """MXNet cannot be imported on this machine. The message says what to do."""


def processor() -> str:
    """Return the kind of processor that this Python runs as, such as "x86_64" or "aarch64"."""
    if sys.platform == "win32":
        return sysconfig.get_platform().replace("win-amd64", "x86_64")
    return os.uname().machine  # on a Mac, one Python can hold code for both kinds


def python_problem() -> str | None:
    """Return why the course cannot run on this Python or processor, or None if it can."""
    major, minor = sys.version_info[:2]
    if (major, minor) < (3, 11):
        return f"This is Python {major}.{minor}, and the course needs Python 3.11 or later."
    if processor() == "x86_64" or (sys.platform, processor()) == ("linux", "aarch64"):
        return None
    if sys.platform == "darwin":
        return ON_APPLE_SILICON
    return f"MXNet has no build for this Python's processor, {processor()}. {USE_COLAB}"


def numpy_problem() -> str | None:
    """Return a message if NumPy is missing or too old, and otherwise None."""
    fix = "Run `python -m pip install --upgrade numpy`, then restart the kernel."
    try:
        import numpy
    except ImportError:
        return f"NumPy is not installed. {fix}"
    if tuple(map(int, numpy.__version__.split(".")[:2])) >= (1, 23):
        return None
    return f"This is NumPy {numpy.__version__}, and the course needs 1.23 or later. {fix}"


def mxnet_problem() -> str | None:
    """Return a message if MXNet or a library that it needs is missing, and otherwise None."""
    folder = _mxnet_folder()
    if folder is None:
        return f"MXNet is not installed. Run `python -m pip install --no-deps {MXNET}`."
    if sys.platform != "linux":
        return None
    return libraries.problem_loading(libraries.FOR_MXNET[processor()], folder)


def require() -> None:
    """Raise CannotRun, with what to do about it, unless MXNet can be imported."""
    if problem := python_problem() or numpy_problem() or mxnet_problem():
        raise CannotRun(problem)


def load_libraries() -> None:
    """Do what has to happen just before MXNet loads."""
    folder = _mxnet_folder()
    assert folder
    if sys.platform == "win32":
        os.add_dll_directory(sys.prefix)  # msvc-runtime puts vcomp140.dll there; Windows has none
    elif processor() == "aarch64":
        libraries.load_mxnet_on_arm(folder)
    else:
        libraries.load_fast_blas(folder)


def _mxnet_folder() -> Path | None:
    spec = PathFinder.find_spec("mxnet")
    return Path(spec.origin).parent if spec and spec.origin else None
