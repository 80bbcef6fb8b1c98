"""Put a handout's checker in the place of the one that is running."""

import contextlib
import importlib.metadata
import subprocess
import sys
from pathlib import Path

from ..plumbing.editions import edition_in
from ..plumbing.syllabus import PACKAGE
from .handouts import Handout

OTHER_WAYS = (
    "Start the course with its start file, which installs it. On a JupyterHub, that is for the "
    "administrator, and on Colab for the lesson's first cell."
)
CANNOT_REPLACE_ITSELF = (
    "One step is left: Windows cannot replace a command that is running. To install the new "
    "checker, repeat this command with `python -m mlp_lib` in the place of `mlp-course`."
)


def installed_edition() -> int:
    """Return the edition of the installed package, or 0 if it came from no handout."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return edition_in(importlib.metadata.version("mlp-course"))
    return 0


def install(handout: Handout) -> tuple[bool, str]:
    """Install a handout's wheel, if it is newer than the installed package.

    Return whether all went well, and what to tell the student.
    """
    if installed_edition() >= handout.edition:
        return True, ""
    if (PACKAGE.parent / "pyproject.toml").exists():
        return True, f"The checker runs from the checkout at {PACKAGE.parent}, and stays as it is."
    if sys.platform == "win32" and Path(sys.argv[0]).stem.lower() == "mlp-course":
        return False, CANNOT_REPLACE_ITSELF
    # Named from its folder: uv would split a path at a space, or read a # as a comment.
    options = ["--quiet", "--no-deps", "--offline", "--no-cache", "--python", sys.executable]
    command = [sys.executable, "-P", "-m", "uv", "pip", "install", *options]
    done = subprocess.run(
        [*command, f"./{handout.wheel.name}"], cwd=handout.folder, capture_output=True
    )
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()[-400:]
        return False, f"The new checker could not be installed here. {OTHER_WAYS}\n{reason}"
    return True, "The new checker is installed. Restart the kernel of any open lesson to use it."
