"""The Python environment: all that confined code may read."""

import site
import sys
import sysconfig
from pathlib import Path

from ...plumbing.syllabus import PACKAGE

SYSTEM = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/usr/share/fonts",
    "/usr/share/zoneinfo",
    "/dev/urandom",
    "/dev/zero",
]


def package_folders() -> list[str]:
    """Return the folders of installed packages.

    This is not all of sys.path: for an editable install, that has the checkout with its solutions.
    """
    names = ("site-packages", "dist-packages")
    return [path for path in [*sys.path, *site.getsitepackages()] if Path(path).name in names]


def readable_paths() -> list[Path]:
    """Return what confined code may read: Python, its packages, mlp_lib and some system files."""
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *package_folders()]
    python.append(f"{sys.base_prefix}/share/zoneinfo")  # conda's own
    return sorted(
        {Path(path).resolve() for path in [*python, *SYSTEM, str(PACKAGE)] if Path(path).exists()}
    )
