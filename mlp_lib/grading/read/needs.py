"""Which of the course's own cells a run needs. Most are slow, and most answers need none."""

import builtins
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .effects import Effects
from .statements import Statement, statements_of


@dataclass(frozen=True)
class Code:
    """A cell to run."""

    source: str
    wanted: tuple[Statement, ...]  # the rest runs only if something needs it
    time_factor: int = 1

    @property
    def statements(self) -> tuple[Statement, ...]:
        return statements_of(self.source)


def needed(cells: Sequence[Code], at_the_end: Iterable[str] = ()) -> list[int]:
    """For each cell, how many of its statements must run, counting from its top."""
    effects = Effects(statement for cell in cells for statement in cell.statements)
    wanted = {statement for cell in cells for statement in cell.wanted}
    # A function can be called at any time, so what it reads is always needed.
    always = effects.called([*at_the_end, *(name for s in wanted for name in s.reads_later)])
    live, counts, everything = set(always), [], False
    for cell in reversed(cells):
        count = 0
        for statement in reversed(cell.statements):
            if count or everything or statement in wanted or _matters(statement, live, effects):
                count = count or statement.number + 1
                everything |= statement.reflects
                live -= set() if statement.is_compound else statement.binds - always
                live |= effects.called(statement.reads_now - always)
        counts.append(count)
    return counts[::-1]


def _matters(statement: Statement, live: set[str], effects: Effects) -> bool:
    return _sets_up(statement, effects) or not live.isdisjoint(effects.changed_by([statement]))


def _sets_up(statement: Statement, effects: Effects) -> bool:
    """An import, or a line such as `mx.random.seed(1)`."""
    data = {name for name in statement.reads - effects.imported if not hasattr(builtins, name)}
    return statement.is_import or not (data or statement.binds or "plots" in statement.reads)
