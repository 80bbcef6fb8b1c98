"""What the first pass runs: the imports, definitions and constants that an answer names.

It goes by names alone, from whichever cell, and the last definition wins. That is quick, and it
rescues a notebook that does not run from the top. Whatever it misses, the run in order finds.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .analysis import Statement
from .effects import Effects


@dataclass(frozen=True, eq=False)
class Line:
    """A statement, and the cell that it comes from."""

    statement: Statement
    cell: int | None  # its index in the student's notebook; None for the course's own


class Definitions:
    """A notebook's statements, indexed by the names that they set.

    `answers` are the names that the student has to define.
    """

    def __init__(self, lines: Iterable[Line], answers: Collection[str]):
        self._lines = list(lines)
        self._answers = frozenset(answers)
        self._binding: dict[str, list[Line]] = defaultdict(list)
        self._changing: dict[str, list[Line]] = defaultdict(list)
        self._broken: dict[str, Line] = {}
        for line in self._lines:
            for name in line.statement.binds:
                if line.statement.error:
                    self._broken[name] = line
                else:
                    self._binding[name].append(line)
            for name in line.statement.may_change:
                self._changing[name].append(line)

    def definitions_of(self, name: str) -> list[Line]:
        """Return where a function or class is defined as something other than a stub."""
        return [line for line in self._not_stubs(name) if name in line.statement.defines]

    def answer(self, name: str) -> Line | None:
        """Return the statement that gives an answer its value, if there is one."""
        return next(reversed(self._setting_answer(name)), None)

    def broken_answer(self, name: str) -> Line | None:
        """Return the last statement that would define an answer, but does not parse."""
        return self._broken.get(name)

    def mentions(self, name: str) -> bool:
        """Whether any statement sets this name, even a stub or one that does not parse."""
        return bool(self._binding[name]) or name in self._broken

    def needed_for(self, names: Iterable[str]) -> list[Line]:
        """Return the statements behind these names: imports first, and then in their order."""
        chosen = {line for line in self._lines if line.statement.is_star_import}
        guards = [line.statement for line in chosen if line.statement.is_compound]
        pending = [*names, *(name for guard in guards for name in guard.reads)]
        seen: set[str] = set()
        while pending:
            name = pending.pop()
            if name not in seen:
                seen.add(name)
                for line in self._setting(name):
                    chosen.add(line)
                    pending += line.statement.reads
        lines = [line for line in self._lines if line in chosen]
        return sorted(lines, key=lambda line: not line.statement.is_import)

    def _setting(self, name: str) -> list[Line]:
        """Return the statements that have to run to give a name its value."""
        if name in self._answers:
            return (self._setting_answer(name) or self._binding[name]) + self._storing_into(name)
        lines = self._binding[name]
        if any(line.statement.is_import for line in lines):  # calls do not change a module
            lines = lines + self._storing_into(name)
        else:
            lines = lines + self._changing[name]
        return [line for line in lines if not self._is_experiment(line.statement)]

    def _storing_into(self, name: str) -> list[Line]:
        return [line for line in self._changing[name] if name in line.statement.stores_into]

    def _setting_answer(self, name: str) -> list[Line]:
        """Return an answer's last definition or, if it has none, whatever else binds its name.

        So where there is a definition, `relu = nd.relu` is taken for an experiment.
        """
        return self.definitions_of(name)[-1:] or self._not_stubs(name)

    def _not_stubs(self, name: str) -> list[Line]:
        return [line for line in self._binding[name] if not line.statement.is_stub]

    def _is_experiment(self, statement: Statement) -> bool:
        """Whether it trains, or calls an answer. That can be slow, and it defines nothing."""
        if statement.defines or not statement.calls:
            return False
        calls_answer = self._effects.called(statement.reads_now) & self._answers
        return statement.backpropagates or bool(calls_answer)

    @functools.cached_property
    def _effects(self) -> Effects:
        return Effects(line.statement for line in self._lines)
