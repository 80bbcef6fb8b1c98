"""The text of an answer and of the notebook's helpers that it calls."""

import ast
import contextlib
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .patterns import called_name, match, text
from .quoting import attach_source

ANSWER = ""  # the key of the answer itself; a helper's is its name
REFLECTION = "^(locals|vars|eval|exec)$"  # these can read any variable without naming it
MAX_CHARACTERS = 20_000
MAX_DEPTH = 60


@dataclass(frozen=True)
class Code:
    """The syntax trees of an answer and its helpers, by name. The answer's key is ANSWER.

    It is empty where the text is not known, as for a lambda. Then no test of the text finds
    anything.
    """

    functions: dict[str, ast.FunctionDef] = field(default_factory=dict)

    @classmethod
    def read(cls, sources: Any) -> "Code":
        """Parse a dict of sources by name.

        It comes from the student's process, so may be anything.
        """
        if not isinstance(sources, dict) or len(str(sources)) > MAX_CHARACTERS:
            return cls()
        trees = {}
        for name, source in sources.items():
            if tree := _parse(str(source)):
                attach_source(tree, str(source), name)
                trees[name] = tree
        return cls(trees if ANSWER in trees else {})

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for function in self.functions.values() for node in ast.walk(function)]

    @functools.cached_property
    def parameters(self) -> list[str]:
        """The names of the answer's own parameters, in order."""
        answer = self.functions.get(ANSWER)
        return [one.arg for one in (*answer.args.posonlyargs, *answer.args.args)] if answer else []

    @property
    def defined_names(self) -> set[str]:
        return {node.name for node in self.nodes if isinstance(node, ast.FunctionDef)}

    @property
    def calls_itself(self) -> bool:
        """Whether the answer, or a helper, calls a function or method of its own name."""
        functions = (node for node in self.nodes if isinstance(node, ast.FunctionDef))
        return any(one.name in map(called_name, ast.walk(one)) for one in functions)

    @property
    def text(self) -> str:
        return "\n".join(map(text, self.functions.values()))

    def find(self, *patterns: str) -> Iterator[ast.AST]:
        """Yield the nodes that fit any of these patterns, such as "A += B". See patterns.py."""
        return (n for n in self.nodes if any(match(p, n) is not None for p in patterns))

    def mentions(self, pattern: str) -> bool:
        """Whether a name, an attribute or an import matches this regular expression.

        Comments and strings do not count.
        """
        fields = ("id", "attr", "module", "name")
        names = (getattr(node, name, None) for node in self.nodes for name in fields)
        return any(isinstance(name, str) and re.search(pattern, name) for name in names)

    @property
    def names_read(self) -> set[str]:
        return {name for function in self.functions.values() for name in _names_read(function)}

    def never_reads(self, position: int) -> bool:
        """Whether the answer certainly never reads its parameter at this position."""
        if position >= len(self.parameters) or self.mentions(REFLECTION):
            return False
        return self.parameters[position] not in _names_read(self.functions[ANSWER])

    def drops_result(self, pattern: str) -> bool:
        """Whether a call that matches `pattern` stands alone, or is assigned to a plain name.

        Either way its result is not written into an array. A call with `out=` does not count.
        """
        lines = [node for node in self.nodes if isinstance(node, ast.Expr | ast.Assign)]
        return any(
            isinstance(call := line.value, ast.Call)
            and re.search(pattern, text(call.func))
            and not any(keyword.arg == "out" for keyword in call.keywords)
            and all(isinstance(target, ast.Name) for target in getattr(line, "targets", []))
            for line in lines
        )

    @property
    def rebinds_its_update(self) -> bool:
        """Whether an update from a gradient is only given a name, as in `p = p - ... p.grad`."""
        return re.search(r"(?m)^ *(\w+) = \1 [-+].*grad", self.text) is not None

    @property
    def returns_in_loop(self) -> bool:
        """Whether a loop ends with `return` and has no `continue`, so that it runs only once."""
        loops = (node for node in self.nodes if isinstance(node, ast.For | ast.While))
        return any(
            isinstance(loop.body[-1], ast.Return)
            and not any(isinstance(node, ast.Continue) for node in ast.walk(loop))
            for loop in loops
        )

    @property
    def has_while_loop(self) -> bool:
        return any(isinstance(node, ast.While) for node in self.nodes)

    @property
    def still_raises(self) -> bool:
        """Whether the answer's body has a `raise` at its top level, as the blank exercise does."""
        return any(isinstance(line, ast.Raise) for line in self._statements)

    @property
    def has_work_beside_raise(self) -> bool:
        """Whether the answer still has its `raise`, and also a statement such as an assignment.

        A bare expression, such as `print(X)`, does not count.
        """
        idle = ast.Expr | ast.Pass | ast.Raise
        return self.still_raises and not all(isinstance(line, idle) for line in self._statements)

    @property
    def _statements(self) -> list[ast.stmt]:
        """The statements of the answer's own body or, in a class, of all its methods."""
        lines = []
        for name, function in self.functions.items():
            is_method = [one.arg for one in function.args.args[:1]] == ["self"]
            if name == ANSWER or is_method:
                lines += function.body
        return lines


def _names_read(function: ast.FunctionDef) -> set[str]:
    nodes = list(ast.walk(function))
    updated = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
    names = (node for node in nodes if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load) or name in updated}


def _parse(source: str) -> ast.FunctionDef | None:
    """Return the one function in this source, without its docstring and decorators, or None."""
    with (
        contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),  # to stock nbgrader, a warning is a failure
    ):
        match ast.parse(source).body:
            case [ast.FunctionDef() as function] if _is_shallow(function):
                if ast.get_docstring(function):
                    function.body = function.body[1:] or [ast.Pass()]
                function.decorator_list = []
                return function if text(function) else None  # Python 3.11 cannot unparse some
    return None


def _is_shallow(tree: ast.AST) -> bool:
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return not level
