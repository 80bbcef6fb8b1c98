"""A student's notebook, lined up with the lesson that it answers."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator

from ... import exercises
from .lesson import Lesson, LessonCell
from .notebook import Notebook, Ungradable
from .picker import Line, Program
from .statements import statements_of

WRITEFILE = re.compile(r"\s*%%(?:write)?file +(\w{1,99}\.py) *\n(.*)", re.DOTALL)


class Work:
    def __init__(self, lesson: Lesson, notebook: Notebook):
        self.lesson, self.cells = lesson, notebook.cells
        by_name = {cell.name: cell for cell in lesson.cells if cell.name}
        by_id = {cell.node.id: cell for cell in lesson.cells if "id" in cell.node}
        self._originals = [by_name.get(c.grade_id or "") or by_id.get(c.id) for c in self.cells]
        self._copies: dict[int, list[int]] = defaultdict(list)
        for index, original in enumerate(self._originals):
            self._copies[id(original)].append(index)
        self.program = Program(self._lines(), lesson.answer_names)
        self._read_repairs = notebook.repairs

    def _lines(self) -> Iterator[Line]:
        """The course's statements come first, to stand in for any that the student deleted."""
        for given in (cell for cell in self.lesson.cells if cell.is_given):
            yield from (Line(statement, None) for statement in given.statements)
        pairs = list(enumerate(zip(self.cells, self._originals, strict=True)))
        # An answer cell that was turned into text counts, but below anything in a code cell.
        retyped = [(i, (c, o)) for i, (c, o) in pairs if o and o.is_code and not c.is_code]
        for index, (cell, original) in retyped + [pair for pair in pairs if pair[1][0].is_code]:
            yield from (Line(statement, index) for statement in statements_of(cell.source))
            if original and original.is_given and cell.source != original.node.source:
                yield from (Line(statement, None) for statement in original.statements)

    @property
    def likeness(self) -> int:
        """How many of the lesson's answers, stubs included, this notebook has."""
        written = [cell for cell in self.lesson.cells if cell.is_answer and self.copies_of(cell)]
        return max(len(written), sum(map(self.program.mentions, self.lesson.answer_names)))

    def require_this_lesson(self) -> None:
        """A helper that shares an exercise's name does not make another lesson into this one."""
        answers = [cell for cell in self.lesson.cells if cell.is_answer]
        other_lessons = {cell.grade_id for cell in self.cells} & exercises.by_name().keys()
        is_another = other_lessons and not any(map(self.copies_of, answers))
        if answers and (is_another or not self.likeness):
            raise Ungradable(f"The notebook has none of the exercises of {self.lesson.name}.")

    def written_files(self) -> dict[str, bytes]:
        """The modules that cells make with %%writefile."""
        matches = (WRITEFILE.match(cell.source) for cell in self.cells if cell.is_code)
        return {match[1]: match[2].encode() for match in matches if match}

    def copies_of(self, original: LessonCell) -> list[int]:
        return self._copies.get(id(original), [])

    def own_copy(self, original: LessonCell) -> int | None:
        """The student's last copy of an answer cell that is not just the stub."""
        stub = ("", original.node.source.strip())
        changed = [i for i in self.copies_of(original) if self.cells[i].source.strip() not in stub]
        return changed[-1] if changed else None

    def lines_for(self, original: LessonCell) -> list[Line]:
        """What stands in for an answer cell when an instructor's tests run."""
        names = [name for statement in original.statements for name in sorted(statement.defines)]
        lines = [
            line
            for name in names
            for reading in self.program.readings(name)[:1]
            for line in reading
        ]
        index = self.own_copy(original)
        if index is not None and not set(names) & set(self.lesson.exercises):
            roots = [p for p, line in enumerate(self.program.lines) if line.cell == index]
            lines = (self.program.needs(roots, roots[-1]) if roots else []) + lines
        elif not names and not self.copies_of(original):
            lines = self._lines_that_tests_read()
        lines = lines or [Line(statement, None) for statement in original.statements]
        return [line for line in dict.fromkeys(lines) if not self.is_given(line)]

    def _lines_that_tests_read(self) -> list[Line]:
        """For an answer such as `x = 1` whose cell is lost, the only way to find it."""
        tests = [s for cell in self.lesson.cells if cell.is_test for s in cell.statements]
        names = frozenset().union(*(test.reads for test in tests)) - self.lesson.answer_names
        found = (self.program.readings(name)[:1] for name in sorted(names))
        lines = [line for readings in found for reading in readings for line in reading]
        return [line for line in lines if not self.is_given(line)]

    def is_given(self, line: Line) -> bool:
        return line.statement.source in self.lesson.given_sources

    def code_for(self, original: LessonCell) -> str:
        """For people to read: the cell that holds the answer, after what it takes from others."""
        names = [name for statement in original.statements for name in statement.defines]
        home = self._home_of(names[0]) if names else None
        home = self.own_copy(original) if home is None else home
        if home is None:
            return original.node.source
        lines = self.lines_for(original)
        borrowed = [line.statement.source for line in lines if line.cell not in (home, None)]
        heading = ["# From other cells:", *borrowed, ""] if borrowed else []
        return "\n".join([*heading, self.cells[home].source])

    def _home_of(self, name: str) -> int | None:
        position = self.program.answer(name)
        line = (
            self.program.broken_answer(name) if position is None else self.program.lines[position]
        )
        return line.cell if line else None

    def text_for(self, original: LessonCell) -> str | None:
        """A written answer. None means that there is certainly none."""
        if (index := self.own_copy(original)) is not None:
            return self.cells[index].source
        if self._added_texts:
            return "\n\n".join(
                ["[The answer cell is empty or lost. Other text added:]", *self._added_texts]
            )
        stub = original.node.source.strip()
        untouched = self.copies_of(original) or any(c.source.strip() == stub for c in self.cells)
        return None if untouched else "[No answer was found. Look in the submitted notebook.]"

    @functools.cached_property
    def _added_texts(self) -> list[str]:
        """Text cells that are not the lesson's, and code cells of comments only."""
        return [
            cell.source
            for cell, original in zip(self.cells, self._originals, strict=True)
            if cell.source.strip() not in self.lesson.texts | {""}
            and not (original and original.is_answer)
            and not (cell.is_code and (statements_of(cell.source) or "#" not in cell.source))
        ]

    def repairs(self) -> list[str]:
        found = list(self._read_repairs)
        if any(cell.name for cell in self.lesson.cells) and not any(c.grade_id for c in self.cells):
            found.append("The cells' metadata was lost, so answers were found by name.")
        elif doubled := [
            c.name for c in self.lesson.cells if c.name and len(self.copies_of(c)) > 1
        ]:
            found.append(f"Cells were there more than once: {', '.join(doubled)}.")
        present = {cell.source.strip() for cell in self.cells if cell.is_code}
        own = [cell for cell in self.lesson.cells if cell.is_given or cell.is_only_a_check]
        if changed := sum(cell.node.source.strip() not in present for cell in own):
            found.append(
                f"Given cells were changed or missing ({changed}); the course's were used."
            )
        for name in self.lesson.exercises:
            found += self._repairs_of_answer(name)
        return found

    def _repairs_of_answer(self, name: str) -> Iterator[str]:
        home = self._home_of(name)
        if home is None:
            return
        if len(self.program.definitions(name)) > 1:
            yield f"{name} was defined more than once; the last definition counts."
        original = self._originals[home]
        if not self.cells[home].is_code:
            yield f"The cell of {name} was no longer a code cell."
        elif any(c.grade_id for c in self.cells) and (not original or original.name != name):
            yield f"{name} was found outside its answer cell."
        broken = [s for s in statements_of(self.cells[home].source) if s.error]
        if broken and self.program.answer(name) is not None:
            yield f"Lines beside {name} that are not valid Python were skipped."
