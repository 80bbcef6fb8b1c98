"""The instructor's course that a kernel or a command may be running in."""

import contextlib
from pathlib import Path


def is_course(folder: Path) -> bool:
    """As `mlp-course init` leaves it."""
    names = ["nbgrader_config.py", "nbgrader_config.json", "lessons"]
    with contextlib.suppress(OSError):
        has_source = (folder / "solutions").is_dir() or (folder / "source").is_dir()
        is_whole = has_source and all((folder / name).exists() for name in names)
        return is_whole and b"mlp_lib" in (folder / names[0]).read_bytes()
    return False


def course() -> Path | None:
    """The outermost, since one inside another is something that a student handed in."""
    return next(filter(is_course, reversed([Path.cwd(), *Path.cwd().parents])), None)
