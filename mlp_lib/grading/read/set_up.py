"""What of a lesson has to run for an instructor's tests, whatever their names say."""

import functools
from collections.abc import Collection
from dataclasses import replace

from ...notebook.stamp import shipped_sources
from .analysis import Statement
from .effects import Effects
from .needs import MAX_STATEMENTS, CodeCell
from .statements import statements_of

NO_TRACE = ("print(", "display(", "plots.", "assert ", "check(")


def with_goals(cells: list[CodeCell], answers: Collection[str]) -> list[CodeCell]:
    """Return the cells, with the instructor's set-up statements added to their goals.

    Going by names is known to be enough for the package's own statements, but not for an
    instructor's. A test may find its cases by itself, as unittest does, or count on the random
    numbers drawn before it.
    """
    cells = [
        _with_more_goals(cell, [s for s in cell.statements if _is_set_up(s, cell)])
        for cell in cells
    ]
    statements = [statement for cell in cells for statement in cell.statements]
    if len(statements) > MAX_STATEMENTS or not any(s.draws for c in cells for s in c.goals):
        return cells
    effects = Effects(statements)

    def draws_alike_for_all(statement: Statement) -> bool:
        return effects.draws(statement) and effects.called(statement.reads_now).isdisjoint(answers)

    return [
        _with_more_goals(cell, list(filter(draws_alike_for_all, cell.statements))) for cell in cells
    ]


def _is_set_up(statement: Statement, cell: CodeCell) -> bool:
    """Whether the instructor wrote a statement, and it has a lasting effect but is no training."""
    if statement in cell.student_statements or statement.source in _shipped():
        return False
    is_training = statement.is_loop and statement.backpropagates
    return not (is_training or statement.source.startswith(NO_TRACE))


def _with_more_goals(cell: CodeCell, goals: list[Statement]) -> CodeCell:
    return replace(cell, goals=cell.goals.union(goals))


@functools.cache
def _shipped() -> frozenset[str]:
    """Return the text of each statement in the package's own lessons."""
    return frozenset(s.source for cell in shipped_sources(("code",)) for s in statements_of(cell))
