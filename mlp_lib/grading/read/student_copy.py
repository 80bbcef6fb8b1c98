"""A student's notebook, lined up with the lesson that it answers."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ... import exercises
from ...notebook import stamp
from ...notebook.alignment import Alignment
from ...notebook.document import Notebook
from .analysis import Statement
from .definitions import Definitions, Line
from .effects import Effects
from .lesson import Lesson, LessonCell
from .needs import CodeCell
from .statements import statements_of

GIVEN_CELL_TIME_FACTOR = 6  # one of them may be a training loop
WRITEFILE = re.compile(r"\s*%%(?:write)?file +(\w{1,99}\.py) *\n(.*)", re.DOTALL)


@dataclass(frozen=True)
class OwnCell:
    """A cell that the student changed or added."""

    source: str
    is_code: bool
    answers: str = ""  # the name of the lesson's answer cell, if it is one
    id: str = ""  # the cell's id, or "" if the cell came from the lesson


class StudentCopy:
    """A student's notebook, with what is the course's told apart from what is theirs.

    Their cells are given by index. `originals` has, for each, the lesson's cell that it is a copy
    of, or None.
    """

    def __init__(self, lesson: Lesson, notebook: Notebook):
        self.lesson, self.notebook, self.cells = lesson, notebook, notebook.cells
        self.alignment = Alignment(notebook, lesson.notebook)
        self.originals = [
            None if index is None else lesson.cells[index] for index in self.alignment.originals()
        ]
        self._copies: dict[int, list[int]] = defaultdict(list)
        for index, original in enumerate(self.originals):
            self._copies[id(original)].append(index)

    @functools.cached_property
    def definitions(self) -> Definitions:
        return Definitions(self._lines(), self.lesson.answer_names)

    def _lines(self) -> Iterator[Line]:
        """Yield the statements that the first pass can choose from. Later ones win.

        The course's statements come first, to stand in for any that the student deleted.
        """
        for given in (cell for cell in self.lesson.cells if cell.is_given):
            yield from (Line(statement, None) for statement in given.statements)
        # An answer cell that was turned into text counts, but below anything in a code cell.
        retyped, code = [], []
        for index, (cell, original) in enumerate(zip(self.cells, self.originals, strict=True)):
            if cell.is_code:
                code.append(index)
            elif original and original.is_code:
                retyped.append(index)
        for index in retyped + code:
            source, original = self.cells[index].source, self.originals[index]
            for statement in statements_of(source):
                if statement.source not in self.lesson.given_sources:
                    yield Line(statement, index)
            if original and original.is_given and source != original.source:
                yield from (Line(statement, None) for statement in original.statements)

    @functools.cached_property
    def untouched(self) -> list[bool]:
        """For each cell, whether it is as this or another version of the lesson had it."""
        known = self.lesson.stamp | self.notebook.stamp | stamp.shipped()
        return [cell.is_setup or cell.digest in known for cell in self.cells]

    @functools.cached_property
    def code(self) -> list[CodeCell]:
        """A `CodeCell` for each cell, which says what the student wrote in it."""
        return list(map(self._code_of, range(len(self.cells))))

    def _code_of(self, index: int) -> CodeCell:
        cell, original = self.cells[index], self.originals[index]
        source = cell.source if cell.is_code and not cell.is_setup else ""
        statements = statements_of(source)
        own = [s for s in statements if s.source not in self.lesson.fixed_sources]
        is_given = (original and original.is_given) or len(own) < len(statements)
        is_own = not self.untouched[index] or any(statement.is_stub for statement in own)
        time_factor = GIVEN_CELL_TIME_FACTOR if is_given else 1
        return CodeCell(source, frozenset(own if is_own else ()), time_factor=time_factor)

    @functools.cached_property
    def statements(self) -> list[Statement]:
        return [statement for code in self.code for statement in code.statements]

    @functools.cached_property
    def effects(self) -> Effects:
        return Effects(self.statements)

    @property
    def likeness(self) -> int:
        """How many of the lesson's answers, stubs included, this notebook has."""
        labelled = 0
        if self.alignment.has_labelled_answers:
            labelled = sum(
                cell.is_answer and bool(self.copies_of(cell)) for cell in self.lesson.cells
            )
        return max(labelled, sum(map(self.mentions, self.lesson.answer_names)))

    def mentions(self, name: str) -> bool:
        """Whether the notebook sets or checks a name."""
        return self.definitions.mentions(name) or any(name in s.checks for s in self.statements)

    @property
    def is_of_this_lesson(self) -> bool:
        """Whether the notebook was made from this lesson.

        Another lesson's notebook does not count just because one of its functions is named like an
        exercise of this one.
        """
        answers = [cell for cell in self.lesson.cells if cell.is_answer]
        labelled_exercises = {cell.grade_id for cell in self.cells} & exercises.by_name().keys()
        is_another = labelled_exercises and not self.alignment.has_labelled_answers
        return not answers or bool(self.likeness and not is_another)

    @property
    def likeliest_lesson(self) -> str:
        """The lesson that most of the notebook's labelled exercises belong to, or "" for none."""
        known = exercises.by_name()
        lessons = [known[cell.grade_id].lesson for cell in self.cells if cell.grade_id in known]
        return Counter(lessons).most_common(1)[0][0] if lessons else ""

    @functools.cached_property
    def own_cells(self) -> list[OwnCell]:
        return [
            OwnCell(
                cell.source,
                cell.is_code,
                original.grade_id if original and original.is_answer else "",
                "" if cell.id in self.lesson.cell_ids or cell.grade_id else cell.id,
            )
            for cell, original, same in zip(self.cells, self.originals, self.untouched, strict=True)
            if cell.source.strip() and not same
        ]

    @property
    def own_work(self) -> list[str]:
        """The text of each cell that the student changed or added."""
        return [cell.source for cell in self.own_cells]

    def written_files(self) -> dict[str, bytes]:
        """Return the modules that cells make with %%writefile, by file name."""
        matches = (WRITEFILE.match(cell.source) for cell in self.cells if cell.is_code)
        return {match[1]: match[2].encode() for match in matches if match}

    def copies_of(self, original: LessonCell) -> list[int]:
        """Return the indices of the student's copies of one of the lesson's cells."""
        return self._copies.get(id(original), [])

    def own_copy(self, original: LessonCell) -> int | None:
        """Return the index of the last copy of an answer cell that is not blank or the stub."""
        stub = ("", original.source.strip())
        changed = [i for i in self.copies_of(original) if self.cells[i].source.strip() not in stub]
        return changed[-1] if changed else None

    def home_of(self, name: str) -> int | None:
        """Return the cell in which the first pass finds an answer."""
        line = self.definitions.answer(name) or self.definitions.broken_answer(name)
        return line.cell if line else None
