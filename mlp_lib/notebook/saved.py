"""The notebook that a kernel belongs to, as it was last saved."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..plumbing.syllabus import lesson_paths
from .document import Notebook
from .reading import UnreadableNotebook, read_notebook


def saved_notebooks() -> Iterator[Notebook]:
    """Yield this kernel's notebook, or if that is not known, each one that it could be."""
    own = Path(Path(os.environ.get("JPY_SESSION_NAME", "")).name)
    return _readable([own] if own.is_file() else sorted(Path.cwd().glob("*.ipynb")))


def points_for(exercise: str) -> float | None:
    """Return what the cell that checks an exercise is worth.

    Colab keeps no notebook beside its kernel, so there the handout's lessons are asked.
    """
    for notebooks in (saved_notebooks(), _readable(lesson_paths().values())):
        for notebook in notebooks:
            for cell in notebook.cells:
                code = "".join(line.partition("#")[0].strip() for line in cell.source.splitlines())
                if cell.is_test and code.removeprefix("mlp_lib.") == f"check({exercise})":
                    return cell.points
    return None


def checked_before(exercise: str) -> list[str]:
    """Return the exercises that this one's notebook checks above it."""
    for notebooks in (saved_notebooks(), _readable(lesson_paths().values())):
        for notebook in notebooks:
            tests = "\n".join(cell.source for cell in notebook.cells if cell.is_test)
            names = re.findall(r"\bcheck\(\s*(\w+)", tests)
            if exercise in names:
                return names[: names.index(exercise)]
    return []


def _readable(paths: Iterable[Path]) -> Iterator[Notebook]:
    for path in paths:
        with contextlib.suppress(OSError, UnreadableNotebook):
            yield read_notebook(path)
