"""What a rule may know about the function that it changes."""

import ast
import builtins
import difflib
import functools
import re
from collections.abc import Collection
from dataclasses import dataclass

from .patterns import ALIASES, called_name

LIBRARIES = {"nd", "mx", "np", "autograd", "gluon", "math", "random", *ALIASES.values()}
PYTHON_NAMES = frozenset(dir(builtins))


@dataclass(frozen=True)
class Context:
    """What is known about an answer from outside its text."""

    error: str = ""  # what it raised on the case that is being repaired
    functions: Collection[str] = ()  # the lesson's earlier exercises, and the answer's helpers
    strings: Collection[str] = ()  # that the exercise passes as arguments
    operators: Collection[str] = ()  # of MXNet's, that ran in that case
    problem: str = ""  # what was wrong with its result, as targets.py words it
    taken_out: Collection[str] = ()  # names that the student read, and that a change has removed

    def in_error(self, pattern: str) -> str:
        """Return the pattern's first group, if the error has it."""
        found = re.search(pattern, self.error)
        return found[1] if found else ""


class Scope:
    """One function of an answer, with the helpers that are defined inside it."""

    def __init__(self, function: ast.FunctionDef, context: Context):
        self.function, self.context = function, context
        self.parents: dict[int, ast.AST] = {}  # by the child's id
        self.nodes: list[ast.AST] = []  # that could be the mistake, in the order of the text
        self._add(function)

    def _add(self, node: ast.AST) -> None:
        if hasattr(node, "typed"):
            self.nodes.append(node)
        if isinstance(node, ast.Assert) or called_name(node) == "print":
            return
        for child in ast.iter_child_nodes(node):
            self.parents[id(child)] = node
            self._add(child)

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self.parents.get(id(node))

    def path_to(self, node: ast.AST) -> list[ast.AST]:
        """Return the node, its parent, and so on up to the function."""
        path = [node]
        while parent := self.parent(path[-1]):
            path.append(parent)
        return path

    def statement_of(self, node: ast.AST) -> ast.AST:
        return next(one for one in self.path_to(node) if isinstance(one, ast.stmt))

    def is_called(self, node: ast.AST) -> bool:
        return getattr(self.parent(node), "func", None) is node

    @functools.cached_property
    def parameters(self) -> list[str]:
        return [one.arg for one in self.function.args.args]

    @functools.cached_property
    def variables(self) -> list[str]:
        """The names of its parameters, and of all that it assigns."""
        nodes = list(ast.walk(self.function))
        names = [node.arg for node in nodes if isinstance(node, ast.arg)]
        names += [node.id for node in nodes if isinstance(node, ast.Name) and is_stored(node)]
        return list(dict.fromkeys(names))

    @functools.cached_property
    def names_read(self) -> set[str]:
        nodes = (node for node in ast.walk(self.function) if isinstance(node, ast.Name))
        return {node.id for node in nodes if not is_stored(node)}

    @functools.cached_property
    def unused(self) -> list[str]:
        """The variables that nothing reads, either now or as the student wrote the function."""
        read = {*self.names_read, *self.context.taken_out}
        return [name for name in self.variables if name not in read and name[0] != "_"]

    def is_outside(self, name: str) -> bool:
        """Whether a name is neither the function's own, nor Python's, nor a library's."""
        return not (name in self.variables or name in LIBRARIES or name in PYTHON_NAMES)


def is_stored(node: ast.AST) -> bool:
    """Whether a node is being assigned to, and not read."""
    return isinstance(getattr(node, "ctx", None), ast.Store)  # a new node has no `ctx`


def nearest(name: str, names: Collection[str], count: int) -> list[str]:
    """Return the other names that are spelt most like this one."""
    return list(_nearest(name, tuple(names))[:count])


@functools.lru_cache(maxsize=256)
def _nearest(name: str, names: tuple[str, ...]) -> list[str]:
    def distance(other: str) -> float:
        return -difflib.SequenceMatcher(None, name.lower(), other.lower()).ratio()

    return sorted((other for other in names if other != name), key=distance)
