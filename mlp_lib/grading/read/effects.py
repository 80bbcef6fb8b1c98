"""What statements may read and change, through the functions that they call and through aliases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from .analysis import Names, Statement

MAX_CALLS = 100  # of more than this, each is taken to change its arguments
Graph = Mapping[str, set[str]]


class Effects:
    """Goes by names alone, wherever in the notebook they stand, so it errs towards too much."""

    def __init__(self, statements: Iterable[Statement]):
        self._later: dict[str, set[str]] = defaultdict(set)
        self._sources: dict[str, set[str]] = defaultdict(set)
        self._changes: dict[str, set[str]] = defaultdict(set)
        self._aliases: dict[str, set[str]] = defaultdict(set)
        self._changing_arguments: set[str] = set()
        self._backward: set[str] = set()
        self._drawing: set[str] = set()
        self._attached: set[str] = set()
        self._data: set[str] = set()  # the names of what can be changed in place
        self.imported: set[str] = set()
        for statement in dict.fromkeys(statements):
            self._add(statement)

    def _add(self, statement: Statement) -> None:
        # One node stands for the statement, so that the graphs grow no faster than the notebook.
        node = f" {statement.source}"
        self._later[node] |= statement.reads_later
        self._sources[node] |= statement.reads | statement.changes_when_called
        self._changes[node] |= statement.changes_when_called
        self._aliases[node] |= statement.binds | statement.holds if statement.holds else set()
        for name in self._aliases[node]:
            self._aliases[name].add(node)
        for name in statement.binds:
            self._later[name].add(node)
            self._sources[name].add(node)
        if statement.is_import:
            self.imported |= statement.binds
        elif not statement.is_constant:
            self._data |= statement.binds - statement.defines
        if statement.changes_arguments or statement.changes_when_called:
            self._changing_arguments.add(node)
        if statement.goes_backward:
            self._backward |= statement.defines
        if statement.draws:
            self._drawing |= statement.defines
        if "attach_grad" in statement.attributes:
            self._attached |= statement.may_change

    def called(self, names: Iterable[str]) -> Names:
        """These names, and all that calling them may read."""
        return _reached(names, self._later)

    def behind(self, name: str) -> Names:
        """All that a name's value may rest on."""
        return _reached([name], self._sources)

    def changed_by(self, statements: Iterable[Statement]) -> Names:
        """The names that they may bind or change. Modules and constants are never changed."""
        statements = list(statements)
        reached = self.called(name for s in statements for name in s.reads_now)
        inside = self._changed_in(reached)
        changed = inside.union(*(statement.may_change for statement in statements))
        passes = {pair for statement in statements for pair in statement.passes}
        few = len(passes) <= MAX_CALLS
        changers = {
            f for f in dict(passes) if not few or self.called([f]) & self._changing_arguments
        }
        changed |= {argument for function, argument in passes if function in changers}
        if reached & self._backward or any(s.goes_backward and not s.defines for s in statements):
            changed |= self._attached
        shared = _reached(changed & self._data, self._aliases) & self._data
        return shared.union(inside - self.imported, *(s.binds for s in statements))

    def draws(self, statement: Statement) -> bool:
        """Whether running it moves a random generator on."""
        at_once = statement.draws and not statement.defines
        return at_once or bool(self.called(statement.reads_now) & self._drawing)

    def _changed_in(self, reached: Names) -> set[str]:
        return {name for node in reached for name in self._changes.get(node, ())}


def _reached(start: Iterable[str], graph: Graph) -> Names:
    found = set(start)
    pending = list(found)
    while pending:
        new = graph.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return frozenset(found)
