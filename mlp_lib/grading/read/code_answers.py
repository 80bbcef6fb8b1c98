"""The code that answers one of the lesson's cells: to run under tests, and for people to read."""

from collections.abc import Mapping

from .lesson import LessonCell
from .picker import Line
from .student_copy import StudentCopy


def lines_for(copy: StudentCopy, original: LessonCell) -> list[Line]:
    """What stands in for an answer cell when an instructor's tests run."""
    names = _names_in(original)
    lines = _first_readings(copy, names)
    index = copy.own_copy(original)
    if index is not None and not set(names) & set(copy.lesson.exercises):
        roots = [p for p, line in enumerate(copy.program.lines) if line.cell == index]
        lines = (copy.program.needs(roots, roots[-1]) if roots else []) + lines
    elif not names and not copy.copies_of(original):
        # For an answer such as `x = 1` whose cell is lost, the only way to find it.
        tests = [s for cell in copy.lesson.cells if cell.is_test for s in cell.statements]
        read = frozenset().union(*(test.reads for test in tests)) - copy.lesson.answer_names
        lines = _without_given(copy, _first_readings(copy, sorted(read)))
    lines = lines or [Line(statement, None) for statement in original.statements]
    return _without_given(copy, lines)


def code_for(copy: StudentCopy, original: LessonCell, homes: Mapping[str, int]) -> str:
    """The cell that holds the answer, after what it takes from others.

    `homes` has the cell of each definition that the run in order scored.
    """
    name = next(iter(_names_in(original)), "")
    picked = copy.home_of(name)
    home = homes.get(name, picked)
    home = copy.own_copy(original) if home is None else home
    if home is None:
        return original.source
    lines = lines_for(copy, original) if picked in (home, None) else []
    borrowed = [line.statement.source for line in lines if line.cell not in (home, None)]
    heading = ["# From other cells:", *borrowed, ""] if borrowed else []
    return "\n".join([*heading, copy.cells[home].source])


def _names_in(original: LessonCell) -> list[str]:
    return [name for statement in original.statements for name in sorted(statement.defines)]


def _first_readings(copy: StudentCopy, names: list[str]) -> list[Line]:
    return [line for name in names for one in copy.program.readings(name)[:1] for line in one]


def _without_given(copy: StudentCopy, lines: list[Line]) -> list[Line]:
    given = copy.lesson.given_sources
    return [line for line in dict.fromkeys(lines) if line.statement.source not in given]
