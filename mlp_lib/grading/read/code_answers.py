"""The code that answers one of the lesson's cells: to run under tests, and for people to read."""

from collections.abc import Mapping

from .definitions import Line
from .lesson import LessonCell
from .statements import statements_of
from .student_copy import StudentCopy


def lines_for(copy: StudentCopy, original: LessonCell) -> list[Line]:
    """Return what stands in for an answer cell when an instructor's tests run."""
    names = _names_in(original)
    index = copy.own_copy(original)
    if index is not None and not set(names) & set(copy.lesson.exercises):
        # An ordinary answer cell runs whole, after what it takes from other cells.
        whole = [s for s in statements_of(copy.cells[index].source) if not s.error]
        needed = copy.definitions.needed_for([*names, *(n for s in whole for n in s.reads)])
        lines = [line for line in needed if line.cell != index and not _is_rebinding(line, names)]
        lines += [Line(statement, index) for statement in whole]
        lines += [line for line in needed if line.cell != index and _is_rebinding(line, names)]
    elif not names and not copy.copies_of(original):
        # For an answer such as `x = 1` whose cell is lost, this is the only way to find it.
        tests = [s for cell in copy.lesson.cells if cell.is_test for s in cell.statements]
        read = {name for test in tests for name in test.reads}
        lines = copy.definitions.needed_for(read - copy.lesson.answer_names)
    else:
        lines = copy.definitions.needed_for(names)
    own = [line for line in lines if line.cell is not None]
    return own or [Line(statement, None) for statement in original.statements]


def code_for(copy: StudentCopy, original: LessonCell, homes: Mapping[str, int]) -> str:
    """Return the cell that holds an answer, after what it takes from others.

    `homes` has the cell of each definition that the run in order scored.
    """
    name = next(iter(_names_in(original)), "")
    last_home = copy.home_of(name)
    home = homes.get(name, last_home)
    if home is None:
        home = copy.own_copy(original)
    if home is None:
        return original.source
    lines = lines_for(copy, original) if last_home in (home, None) else []
    borrowed = [line.statement.source for line in lines if line.cell not in (home, None)]
    heading = ["# From other cells:", *borrowed, ""] if borrowed else []
    return "\n".join([*heading, copy.cells[home].source])


def _names_in(original: LessonCell) -> list[str]:
    """Return the functions and classes that one of the lesson's cells defines."""
    return [name for statement in original.statements for name in sorted(statement.defines)]


def _is_rebinding(line: Line, names: list[str]) -> bool:
    return not line.statement.binds.isdisjoint(names)
