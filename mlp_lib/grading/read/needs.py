"""Which of the course's own cells a run needs. Most are slow, and most answers need none."""

import builtins
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .analysis import Statement
from .effects import Effects
from .statements import statements_of

MAX_STATEMENTS = 2000  # past this, working it out could take longer than running them all


@dataclass(frozen=True)
class CodeCell:
    """A cell to run."""

    source: str
    student_statements: frozenset[Statement] = frozenset()  # the student's: these always run
    goals: frozenset[Statement] = frozenset()  # what the run is for
    time_factor: int = 1

    @property
    def statements(self) -> tuple[Statement, ...]:
        return statements_of(self.source)


def needed(cells: Sequence[CodeCell], at_the_end: Iterable[str] = ()) -> list[int]:
    """Return, for each cell, how many of its statements must run, counting from its top.

    `at_the_end` has the names whose values are wanted once the last cell has run.
    """
    statements = [statement for cell in cells for statement in cell.statements]
    if len(statements) > MAX_STATEMENTS:
        return [len(cell.statements) for cell in cells]
    needs = _Needs(
        Effects(statements), at_the_end, (s for cell in cells for s in cell.student_statements)
    )
    return [needs.count_in(cell) for cell in reversed(cells)][::-1]


class _Needs:
    """The names that are still needed, on a walk from the foot of the notebook to its top.

    A goal needs *exact* values, as a full run would leave them: the weights, trained. The student's
    other code only needs its names to be *present*, which takes no training.
    """

    def __init__(self, effects: Effects, at_the_end: Iterable[str], own: Iterable[Statement]):
        self.effects = effects
        self.exact = set(effects.called(at_the_end))
        self.in_functions = effects.called(name for s in own for name in s.reads_later)
        self.present = set(self.in_functions)
        self.needs_everything = False  # once an exact statement could read any name

    def count_in(self, cell: CodeCell) -> int:
        """Return how many of a cell's statements must run, and note what those need in turn.

        A statement runs only if those above it in its cell did, so it needs them too.
        """
        count, is_exact = 0, False
        for statement in reversed(cell.statements):
            is_exact = (
                is_exact or statement in cell.goals or self._affects_exact_values(statement, cell)
            )
            if (
                count
                or is_exact
                or statement in cell.student_statements
                or self._provides(statement)
            ):
                count = count or statement.number + 1
                self._add_needs_of(statement, is_exact)
        return count

    def _affects_exact_values(self, statement: Statement, cell: CodeCell) -> bool:
        changed = self.effects.changed_by([statement])
        if statement in cell.student_statements:  # which may change a module, too
            changed |= statement.stores_into | statement.may_change
        return (
            self.needs_everything
            or not self.exact.isdisjoint(changed)
            or statement.uses_exec_or_globals
        )

    def _provides(self, statement: Statement) -> bool:
        """Whether it binds a wanted name, imports, or is set-up such as `mx.random.seed(1)`."""
        if statement.binds:
            return statement.is_import or bool(
                statement.binds & self.present and not statement.is_loop
            )
        data = [
            name for name in statement.reads - self.effects.imported if name not in vars(builtins)
        ]
        return not data and "plots" not in statement.reads

    def _add_needs_of(self, statement: Statement, is_exact: bool) -> None:
        """Note that a statement runs: what it binds is provided, and what it reads is needed."""
        bound = statement.sets_first if statement.is_compound else statement.binds
        self.present -= bound - self.in_functions
        self.present |= self.effects.called(statement.reads_now - statement.sets_first)
        if is_exact:
            self.exact -= bound - self.in_functions
            self.exact |= self.effects.called(statement.reads - statement.sets_first)
            self.needs_everything |= statement.uses_exec_or_globals
