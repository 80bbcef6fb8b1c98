"""What lies around a kernel or a command: its notebook, and perhaps an instructor's course."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .syllabus import lesson_paths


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


def notebooks() -> Iterator[list[dict[str, Any]]]:
    """The code cells of this kernel's notebook as last saved, or of each that it could be."""
    own = Path(Path(os.environ.get("JPY_SESSION_NAME", "")).name)
    return _code_cells([own] if own.is_file() else sorted(Path.cwd().glob("*.ipynb")))


def points_for(exercise: str) -> float | None:
    """What the cell that checks it is worth. Colab keeps no notebook beside its kernel."""
    for cells in (*notebooks(), *_code_cells(list(lesson_paths().values()))):
        for cell in cells:
            with contextlib.suppress(LookupError, TypeError, ValueError):
                code = [line.partition("#")[0].strip() for line in cell["source"].splitlines()]
                if "".join(code).removeprefix("mlp_lib.") == f"check({exercise})":
                    return float(cell["metadata"]["nbgrader"]["points"])
    return None


def _code_cells(paths: list[Path]) -> Iterator[list[dict[str, Any]]]:
    for path in paths:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            cells = json.loads(path.read_bytes())["cells"]
            yield [c | {"source": "".join(c["source"])} for c in cells if c["cell_type"] == "code"]
