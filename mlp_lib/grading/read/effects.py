"""What statements may read and change, through the functions that they call and through aliases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from .analysis import Names, Statement

MAX_CALLS = 100  # of more than this, each is taken to change its arguments
Graph = Mapping[str, set[str]]


class Effects:
    """What a notebook's statements may do to its names, as graphs from name to name.

    It goes by names alone, wherever in the notebook they stand, so it errs towards too much.
    """

    def __init__(self, statements: Iterable[Statement]):
        self._reads_when_called: dict[str, set[str]] = defaultdict(set)
        self._sources: dict[str, set[str]] = defaultdict(set)  # what a value is made from
        self._changes: dict[str, set[str]] = defaultdict(set)
        self._aliases: dict[str, set[str]] = defaultdict(set)
        self._changing_arguments: set[str] = set()
        self._backward: set[str] = set()  # functions that backpropagate
        self._drawing: set[str] = set()  # functions that draw random numbers
        self._attached: set[str] = set()  # arrays that have had `attach_grad` called
        self._data: set[str] = set()  # the names of what can be changed in place
        self.imported: set[str] = set()
        for statement in dict.fromkeys(statements):
            self._link(statement)
            self._classify(statement)

    def _link(self, statement: Statement) -> None:
        """Add a statement to the graphs.

        One node stands for the statement, so that the graphs grow no faster than the notebook.
        """
        node = _node_of(statement)
        self._reads_when_called[node] |= statement.reads_later
        self._sources[node] |= statement.reads | statement.changes_when_called
        self._changes[node] |= statement.changes_when_called
        if statement.holds:
            self._aliases[node] |= statement.binds | statement.holds
        for name in self._aliases[node]:
            self._aliases[name].add(node)
        for name in statement.binds:
            self._reads_when_called[name].add(node)
            self._sources[name].add(node)

    def _classify(self, statement: Statement) -> None:
        """Note what kind of thing a statement's names are, and what its functions do."""
        if statement.is_import:
            self.imported |= statement.binds
        elif not statement.is_constant:
            self._data |= statement.binds - statement.defines
        if statement.changes_arguments or statement.changes_when_called:
            self._changing_arguments.add(_node_of(statement))
        if statement.backpropagates:
            self._backward |= statement.defines
        if statement.draws:
            self._drawing |= statement.defines
        if "attach_grad" in statement.attributes:
            self._attached |= statement.may_change

    def called(self, names: Iterable[str]) -> Names:
        """Return these names, and all that calling them may read."""
        return _reached(names, self._reads_when_called)

    def dependencies_of(self, name: str) -> Names:
        """Return all the names that a name's value may depend on."""
        return _reached([name], self._sources)

    def changed_by(self, statements: Iterable[Statement]) -> Names:
        """Return the names that these statements may bind or change in place.

        Modules and constants are never taken to be changed in place.
        """
        statements = list(statements)
        reached = self.called(name for s in statements for name in s.reads_now)
        inside = self._changed_in(reached)
        changed = inside.union(*(statement.may_change for statement in statements))
        changed |= self._changed_arguments(statements)
        if reached & self._backward or any(s.backpropagates and not s.defines for s in statements):
            changed |= self._attached
        shared = _reached(changed & self._data, self._aliases) & self._data
        return shared.union(inside - self.imported, *(s.binds for s in statements))

    def _changed_arguments(self, statements: list[Statement]) -> set[str]:
        """Return the names that are passed to a function which may change its arguments."""
        passes = {pair for statement in statements for pair in statement.passes}
        if len(passes) > MAX_CALLS:
            return {argument for _, argument in passes}
        functions = {function for function, _ in passes}
        changers = {f for f in functions if self.called([f]) & self._changing_arguments}
        return {argument for function, argument in passes if function in changers}

    def draws(self, statement: Statement) -> bool:
        """Whether running it moves a random generator on."""
        at_once = statement.draws and not statement.defines
        return at_once or bool(self.called(statement.reads_now) & self._drawing)

    def _changed_in(self, reached: Names) -> set[str]:
        """Return the globals that the functions among `reached` change when they are called."""
        return {name for node in reached for name in self._changes.get(node, ())}


def _node_of(statement: Statement) -> str:
    """Return a statement's key in the graphs. The space keeps it apart from every name."""
    return f" {statement.source}"


def _reached(start: Iterable[str], graph: Graph) -> Names:
    """Return the starting nodes, and every node that can be reached from them."""
    found = set(start)
    pending = list(found)
    while pending:
        new = graph.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return frozenset(found)
