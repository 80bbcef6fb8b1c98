"""The instructor's course that a kernel or a command may be running in."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir

EXERCISES = "exercises"  # the folder of a course's own


def is_course(folder: Path) -> bool:
    """Whether a folder has what `mlp-course init` puts in a course."""
    names = ["nbgrader_config.py", "nbgrader_config.json", "lessons"]
    with contextlib.suppress(OSError):
        has_source = (folder / "solutions").is_dir() or (folder / "source").is_dir()
        is_whole = has_source and all((folder / name).exists() for name in names)
        return is_whole and b"mlp_lib" in (folder / names[0]).read_bytes()
    return False


def course() -> Path | None:
    """Return the course that the working folder is in, if any.

    It takes the outermost, since one inside another is something that a student handed in.
    """
    return next(filter(is_course, reversed([Path.cwd(), *Path.cwd().parents])), None)


def trusted_course(say: Callable[[str], None]) -> Path | None:
    """Return `course()`, unless it has exercises of its own and is not known to be this user's.

    Exercises are Python that runs unconfined, and a download can be shaped like a course.
    """
    folder = course()
    if folder and any(folder.glob(f"{EXERCISES}/*.py")) and not _trust_marker(folder).exists():
        say(
            f"The exercises in {folder / EXERCISES} were not loaded. If that course is your own, "
            "run `mlp-course trust` in it."
        )
        return None
    return folder


def trust(folder: Path) -> None:
    """Note, outside the course, that this user runs its code."""
    marker = _trust_marker(folder)
    if not marker.exists():
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.write_bytes(os.fsencode(folder.resolve()))


def _trust_marker(folder: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]
    return Path(jupyter_data_dir(), "mlp-course", "trusted", digest)
