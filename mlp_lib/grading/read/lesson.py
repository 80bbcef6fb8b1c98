"""The course's own notebook, which students' answers are put into."""

import ast
import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ... import exercises, own_exercises
from ...checking import Exercise
from ...notebook.cell import Cell
from ...notebook.document import Notebook
from ...notebook.reading import UnreadableNotebook, read_notebook
from ...plumbing.errors import CourseError
from . import check_calls
from .analysis import Statement
from .statements import UNPARSABLE, statements_of, to_python
from .support import Mentions, Support, read_support


@dataclass(frozen=True, eq=False)
class LessonCell(Cell):
    """A cell as students were given it."""

    full_source: str  # with any hidden tests

    @functools.cached_property
    def is_given(self) -> bool:
        """Whether it is code of the course's own. The set-up for Colab does nothing here."""
        is_skipped = self.is_setup or "skip-execution" in self.tags
        return self.is_code and not (self.is_answer or self.is_graded or is_skipped)

    @property
    def has_hidden_tests(self) -> bool:
        return self.is_test and self.full_source.strip() != self.source.strip()

    @functools.cached_property
    def statements(self) -> tuple[Statement, ...]:
        return statements_of(self.full_source) if self.is_code else ()

    @functools.cached_property
    def tree(self) -> ast.Module:
        """The syntax tree of a test cell. It is empty for any other, or if it does not parse."""
        try:
            return ast.parse(to_python(self.full_source) if self.is_test else "")
        except UNPARSABLE:
            return ast.parse("")

    @functools.cached_property
    def checked(self) -> list[Exercise]:
        """The exercises that this test cell calls `check` on."""
        known = exercises.by_name()
        return [known[name] for name in sorted(check_calls.checked(self.tree, known))]

    @functools.cached_property
    def is_only_a_check(self) -> bool:
        """Whether the cell is one call of `check`, and nothing else.

        Such a cell is scored by the judge alone. Any other test shares the student's process.
        """
        return len(self.checked) == 1 and check_calls.is_alone(self.tree, self.points)


@dataclass(frozen=True)
class Lesson:
    """A released notebook, with its hidden tests and the files that go with it."""

    name: str
    cells: list[LessonCell]
    notebook: Notebook  # with those same cells
    support: Support = field(default_factory=Support)

    @classmethod
    def load(
        cls, path: Path, masters: Mapping[str, str] | None = None, source: Path | None = None
    ) -> "Lesson":
        """Read a released notebook.

        `masters` has the gradebook's text of each cell, with hidden tests, by its grade id.
        `source` is the folder of its solution notebook.
        """
        try:
            notebook = read_notebook(path)
        except (OSError, UnreadableNotebook):
            raise CourseError(f"The course's own {path} is missing or damaged.") from None
        return cls.of(notebook, path, masters, source)

    @classmethod
    def of(
        cls,
        notebook: Notebook,
        path: Path,
        masters: Mapping[str, str] | None = None,
        source: Path | None = None,
    ) -> "Lesson":
        """Make a lesson of a notebook that was read from `path`. See `load` for the rest."""
        cells = []
        for cell in notebook.cells:
            full_source = (masters or {}).get(cell.grade_id, cell.source)
            # Someone may have tried the released notebook out.
            fields = cell.fields | {"source": full_source if cell.is_answer else cell.source}
            if cell.is_code:
                fields |= {"outputs": [], "execution_count": None}
            cells.append(LessonCell(fields, full_source))
        notebook = Notebook(notebook.fields, list(cells))
        mentions = Mentions.of(cells, (cell.full_source for cell in cells))
        lesson = cls(path.stem, cells, notebook, read_support(path.parent, source, mentions))
        lesson._refuse_unknown_exercises()
        return lesson

    def _refuse_unknown_exercises(self) -> None:
        """Raise CourseError if a test checks a name that is no exercise.

        That check would fail, and it would look like the student's fault.
        """
        if any(
            "check" in statement.defines for cell in self.cells for statement in cell.statements
        ):
            return  # a function of the instructor's
        aliases = {n for c in self.cells if c.is_given for s in c.statements for n in s.binds}
        named = set().union(*(check_calls.free_names(cell.tree) for cell in self.cells))
        if unknown := sorted(named - aliases - exercises.by_name().keys()):
            raise CourseError(
                f"{self.name} checks {', '.join(unknown)}, which is no known exercise. Fix the "
                f"name, or describe it in the course's {own_exercises.FOLDER}/{unknown[0]}.py."
            )

    @functools.cached_property
    def exercises(self) -> dict[str, Exercise]:
        """The exercises that its tests check, by name and in order."""
        return {exercise.name: exercise for cell in self.cells for exercise in cell.checked}

    @functools.cached_property
    def answer_names(self) -> frozenset[str]:
        """The names that a student has to define."""
        stubs = [s for cell in self.cells if cell.is_answer for s in cell.statements]
        return frozenset(self.exercises).union(*(statement.defines for statement in stubs))

    @functools.cached_property
    def given_sources(self) -> frozenset[str]:
        """The text of each statement in the cells that the course provides."""
        return frozenset(s.source for cell in self.cells if cell.is_given for s in cell.statements)

    @functools.cached_property
    def fixed_sources(self) -> frozenset[str]:
        """`given_sources`, and the statements of the tests that students see."""
        tests = [statements_of(cell.source) for cell in self.cells if cell.is_test]
        return self.given_sources | {statement.source for test in tests for statement in test}

    @functools.cached_property
    def stamp(self) -> frozenset[str]:
        """The digests of its cells, and of those that this course has released before."""
        return self.notebook.earlier_cells.union(cell.digest for cell in self.cells)

    @functools.cached_property
    def cell_ids(self) -> frozenset[str]:
        return frozenset(cell.id for cell in self.cells)

    def question_for(self, answer: LessonCell) -> str:
        """Return the text of the cell above an answer cell."""
        return self.cells[max(0, self.cells.index(answer) - 1)].source

    def digest(self) -> str:
        """Return a digest of its cells, hidden tests, metadata and files."""
        parts = [[cell.source, cell.metadata, cell.full_source] for cell in self.cells]
        support = self.support.for_all | self.support.for_hidden_tests
        files = {name: hashlib.sha256(data).hexdigest() for name, data in support.items()}
        return hashlib.sha256(
            json.dumps([parts, files, self.notebook.metadata], sort_keys=True).encode()
        ).hexdigest()
