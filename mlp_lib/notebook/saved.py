"""The notebook that a kernel belongs to, as it was last saved."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..plumbing.syllabus import lesson_paths
from .cell import Cell, lookup
from .document import Notebook
from .reading import UnreadableNotebook, read_notebook
from .stamp import digest_of, shipped


def saved_notebooks() -> Iterator[Notebook]:
    """Yield this kernel's notebook, or if that is not known, each one that it could be."""
    own = Path(Path(os.environ.get("JPY_SESSION_NAME", "")).name)
    return _readable([own] if own.is_file() else sorted(Path.cwd().glob("*.ipynb")))


@dataclass(frozen=True)
class RunningCell:
    """The cell that a kernel runs, and its place among the code cells of the saved lesson."""

    source: str
    lesson: Notebook | None  # None if the kernel's notebook is not one of the course's
    place: int | None  # None if the cell has not been saved yet

    @classmethod
    def find(cls, shell: Any, source: str) -> "RunningCell":
        """Find the cell with this source in the saved notebooks.

        JupyterLab sends a cell's id with its code. With other front ends, it is found by its text.
        """
        cell_id = lookup(getattr(shell, "parent_header", None), str, "metadata", "cellId")
        lessons = [one for one in saved_notebooks() if _is_lesson(one)]
        if not lessons and "mlp_lib.student" in sys.modules and "google.colab" in sys.modules:
            lessons = list(_readable(lesson_paths().values()))  # Colab keeps no notebook here
        for lesson in lessons:
            code = [cell for cell in lesson.cells if cell.is_code]
            places = [i for i, cell in enumerate(code) if cell.id == cell_id]
            places += [i for i, cell in enumerate(code) if cell.digest == digest_of(source)]
            if places:
                return cls(source, lesson, places[0])
        return cls(source, lessons[0] if len(lessons) == 1 else None, None)

    @property
    def _code(self) -> list[Cell]:
        return [cell for cell in self.lesson.cells if cell.is_code] if self.lesson else []

    @property
    def is_in_a_lesson(self) -> bool:
        return self.lesson is not None

    @property
    def is_placed(self) -> bool:
        return self.place is not None

    @property
    def code_above(self) -> list[str]:
        """The code cells above it, or all of the lesson's if its place is not known."""
        return [cell.source for cell in self._code[: self.place]]

    @property
    def code_below(self) -> list[str]:
        if self.place is None:
            return []
        return [cell.source for cell in self._code[self.place + 1 :]]

    @property
    def is_last(self) -> bool:
        """Whether Run All ends with it."""
        return self.is_placed and not any(source.strip() for source in self.code_below)

    @property
    def is_the_courses(self) -> bool:
        """Whether it is as the course wrote it."""
        return self.lesson is not None and digest_of(self.source) in (
            self.lesson.stamp or shipped()
        )

    @property
    def answers(self) -> str:
        """The exercise that it is the answer cell of, or ""."""
        if self.place is not None and self._code[self.place].is_answer:
            return self._code[self.place].grade_id
        return ""


def _is_lesson(notebook: Notebook) -> bool:
    return any(cell.is_code and "from mlp_lib import" in cell.source for cell in notebook.cells)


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
        if notebook := _last_saved(path):
            yield notebook


def _last_saved(path: Path) -> Notebook | None:
    """Read a notebook that Jupyter may be saving at this moment.

    Jupyter copies the file to `.~NAME`, empties and rewrites the file, and deletes the copy. If
    the file was incomplete and the copy is gone, then the save has ended in between.
    """
    for candidate in (path, path.with_name(f".~{path.name}"), path):
        with contextlib.suppress(OSError, UnreadableNotebook):
            return read_notebook(candidate)
    return None
