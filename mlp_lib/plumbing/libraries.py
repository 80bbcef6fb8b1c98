"""Linux's shared libraries that the course needs. Keep this file readable by old Pythons."""

from __future__ import annotations

import contextlib
import ctypes
import os
from pathlib import Path
from typing import NamedTuple


class Library(NamedTuple):
    """A shared library, and the package that has it on Debian or Ubuntu, and on Fedora."""

    name: str
    debian: str
    fedora: str


OPENMP = Library("libgomp.so.1", "libgomp1", "libgomp")
QUADMATH = Library("libquadmath.so.0", "libquadmath0", "libquadmath")
OPENBLAS = Library("libopenblas.so.0", "libopenblas0-pthread", "openblas-serial")
LAPACKE = Library("liblapacke.so.3", "liblapacke", "lapack")
SECCOMP = Library("libseccomp.so.2", "libseccomp2", "libseccomp")
FOR_MXNET = {"x86_64": [OPENMP, QUADMATH], "aarch64": [OPENMP, OPENBLAS, LAPACKE]}

# MXNet's wheel for Arm asks for three of Arm's own libraries, which it does not ship. It uses only
# standard functions from them, so these can stand in.
ARM_STAND_INS = {
    "libarmpl_lp64_mp.so": LAPACKE.name,
    "libamath.so": OPENBLAS.name,
    "libastring.so": "libm.so.6",
}
LOADED_OBJECT = 2  # RTLD_DI_LINKMAP, in <dlfcn.h>


class _LoadedObject(ctypes.Structure):
    """The start of `struct link_map`, in <link.h>."""

    _fields_ = [("address", ctypes.c_void_p), ("path", ctypes.c_char_p)]


def problem_loading(libraries: list[Library], folder: Path | None = None) -> str | None:
    """Load the libraries, and return a message that names the packages of any that are missing.

    A copy in `folder` comes first. The handout's start file puts a missing one beside MXNet.
    """
    missing = []
    for library in libraries:
        has_copy = folder is not None and (folder / library.name).exists()
        try:
            ctypes.CDLL(f"{folder}/{library.name}" if has_copy else library.name)
        except OSError:
            missing.append(library)
    if not missing:
        return None
    names, debian, fedora = zip(*missing)  # noqa: B905 (Python 3.9 has no `strict`)
    return (
        f"This system lacks {', '.join(names)}. Run `sudo apt-get install {' '.join(debian)}` "
        f"(on Fedora, `sudo dnf install {' '.join(fedora)}`)."
    )


def load_mxnet_on_arm(folder: Path) -> None:
    """Load the libmxnet.so in `folder`, with stand-ins for the libraries that it lacks.

    It looks for them beside the path that it was loaded by. So it is loaded once through a
    temporary folder of links, and the installation, which may be read-only, stays as it is.
    """
    import tempfile

    with tempfile.TemporaryDirectory(prefix="mlp-course-") as links:
        for path in folder.glob("*.so*"):
            Path(links, path.name).symlink_to(path.absolute())
        for wanted, stand_in in ARM_STAND_INS.items():
            if not (folder / wanted).exists():
                Path(links, wanted).symlink_to(_path_of(stand_in))
        ctypes.CDLL(f"{links}/libmxnet.so")


def _path_of(name: str) -> Path:
    """Return the file that the system's loader finds for a library's name."""
    loaded = ctypes.POINTER(_LoadedObject)()
    handle = ctypes.c_void_p(ctypes.CDLL(name)._handle)
    ctypes.CDLL("libdl.so.2").dlinfo(handle, LOADED_OBJECT, ctypes.byref(loaded))
    return Path(os.fsdecode(loaded.contents.path)).absolute()


def load_fast_blas(folder: Path) -> None:
    """Load MXNet's own OpenBLAS for x86-64, and tell it that the processor has AVX2, if it does.

    Left alone, it takes a processor newer than itself for a Prescott, and runs at half speed. It
    reads the variable once, on loading, so NumPy and child processes need never see it.
    """
    if "OPENBLAS_CORETYPE" in os.environ or not {"avx2", "fma"} <= cpu_flags():
        return
    os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    try:
        for library in folder.glob("libopenblas.so*"):
            ctypes.CDLL(str(library))
    finally:
        del os.environ["OPENBLAS_CORETYPE"]


def cpu_flags() -> set[str]:
    """Return the features that Linux lists for an x86-64 processor. Elsewhere there are none."""
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as lines:
        for line in lines:
            if line.startswith("flags"):
                return set(line.split())
    return set()
