"""Work out from its syntax which names a statement binds, reads and may change."""

import ast
import re
import symtable
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

Names = frozenset[str]
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
BLOCKS = (ast.For, ast.With)
WORD = re.compile(r"[^\W\d]\w*")
REFLECTION = {"exec", "eval", "globals", "locals"}  # which can read or bind any name
CONSUMERS = {"pop", "popitem", "setdefault", "next", "send"}  # which change what they take from
ONLY_DISPLAY = {"print", "display", "plots"}  # which change nothing
# Calls whose result contains the very objects that they were given, and not copies.
HOLDERS = {"zip", "enumerate", "reversed", "list", "tuple", "dict", "items", "values"}


@dataclass(frozen=True)
class Statement:
    """A top-level statement of a cell, with what its syntax shows about the names in it."""

    source: str
    binds: Names = frozenset()
    defines: Names = frozenset()  # the functions and classes among `binds`
    reads_now: Names = frozenset()
    reads_later: Names = frozenset()  # when a function that it defines is called
    stores_into: Names = frozenset()  # a[0] = ..., a.b = ...
    may_change: Names = frozenset()  # as `stores_into`, and also a.append(...) or fill(a)
    changes_when_called: Names = frozenset()  # globals that its functions may change
    changes_arguments: bool = False  # a function that it defines may change what it is given
    holds: Names = frozenset()  # what it binds may be, or contain, these very objects
    passes: frozenset[tuple[str, str]] = frozenset()  # f and a, for each f(a)
    sets_first: Names = frozenset()  # a `for` or `with` binds these before it reads them
    calls: Names = frozenset()  # the f of every f() or a.f() that runs at once
    checks: Names = frozenset()  # check(name)
    attributes: Names = frozenset()  # the b of every a.b
    is_import: bool = False
    is_star_import: bool = False  # or holds one, or a magic that can set any name likewise
    is_magic: bool = False  # an IPython magic, so any word in it may be code
    is_constant: bool = False  # a = 1
    is_compound: bool = False  # such as `if` or `try`, so its bindings may not happen
    is_stub: bool = False  # a function or class that is still blank
    is_loop: bool = False
    error: str = ""  # a syntax error
    number: int = field(default=0, compare=False)  # its position in its cell, from 0

    @property
    def reads(self) -> Names:
        return self.reads_now | self.reads_later

    @property
    def backpropagates(self) -> bool:
        """Whether it backpropagates, which is the sign of training."""
        return "backward" in self.attributes

    @property
    def draws(self) -> bool:
        """Whether it seems to draw random numbers."""
        return any(name.startswith(("rand", "initialize")) for name in self.attributes | self.reads)

    @property
    def uses_exec_or_globals(self) -> bool:
        """Whether it uses `exec`, `globals` or the like, and so could touch any name."""
        return bool(self.reads & REFLECTION)


def analyse(node: ast.stmt, source: str) -> Statement:
    """Describe one top-level statement, given its syntax tree and its text.

    For `y = f(x)`, the result binds `y`, reads `f` and `x` now, calls `f`, and passes `x` to `f`.
    """
    table = symtable.symtable(source, "<cell>", "exec")
    top_symbols = table.get_symbols()
    inner_globals = list(_global_symbols(table))
    top_reads = frozenset(s.get_name() for s in top_symbols if s.is_referenced())
    inner_writes = frozenset(s.get_name() for s in inner_globals if s.is_assigned())
    inner_reads = inner_writes.union(s.get_name() for s in inner_globals if s.is_referenced())

    all_nodes = list(ast.walk(node))
    at_once = list(_run_at_once(node))
    calls = [n for n in at_once if isinstance(n, ast.Call)]
    changed_in_functions = _changed(set(all_nodes).difference(at_once))
    is_magic = "get_ipython" in top_reads
    return Statement(
        source,
        binds=_bound_names(node, top_symbols),
        defines=_defined_names(node, top_symbols),
        reads_now=top_reads | _other_reads(at_once, inner_reads) | _code_words(source, is_magic),
        reads_later=inner_reads,
        stores_into=_stored_into(at_once),
        may_change=_changed(at_once),
        changes_when_called=(changed_in_functions & inner_reads) | inner_writes,
        changes_arguments=bool(changed_in_functions - inner_reads),
        holds=_held_names(at_once),
        passes=_passed_names(calls),
        sets_first=_set_first(node, at_once),
        calls=frozenset(map(_called, calls)),
        checks=frozenset(filter(None, map(checked_name, calls))),
        attributes=frozenset(n.attr for n in all_nodes if isinstance(n, ast.Attribute)),
        is_star_import=any(map(_sets_any_name, at_once)),
        is_magic=is_magic,
        is_constant=_is_constant(node),
        is_compound=hasattr(node, "body") and not isinstance(node, DEFINITIONS),
        is_stub=_is_stub(node),
        is_loop=any(isinstance(n, ast.For | ast.While) for n in at_once),
    )


def _bound_names(node: ast.stmt, symbols: list[symtable.Symbol]) -> Names:
    """Return the names that a statement gives a value. `del a` and `a: int` give none."""
    if isinstance(node, ast.Delete) or (isinstance(node, ast.AnnAssign) and not node.value):
        return frozenset()
    return frozenset(s.get_name() for s in symbols if s.is_assigned() or s.is_imported())


def _defined_names(node: ast.stmt, symbols: list[symtable.Symbol]) -> Names:
    """Return the functions and classes that a statement defines. `f = lambda: ...` counts."""
    if isinstance(getattr(node, "value", None), ast.Lambda):
        return _bound_names(node, symbols)
    return frozenset(s.get_name() for s in symbols if s.is_namespace())


def _other_reads(at_once: list[ast.AST], inner_reads: Names) -> Names:
    """Return the globals that are read at once, but which the top-level symbols do not show.

    They are read in the body of a class or a comprehension, or are the `a` of `a += 1`.
    """
    loads = {n.id for n in at_once if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    return (inner_reads & loads) | _augmented(at_once)


def _code_words(source: str, is_magic: bool) -> Names:
    """Return every word of a statement whose strings may be code, as in a magic or a doctest."""
    if is_magic or "__main__" in source or ">>>" in source:
        return frozenset(WORD.findall(source))
    return frozenset()


def _augmented(nodes: list[ast.AST]) -> Names:
    """Return the `a` of each `a += ...` or `a[0] += ...`."""
    return _roots(n.target for n in nodes if isinstance(n, ast.AugAssign))


def _stored_into(nodes: list[ast.AST]) -> Names:
    """Return the `a` of each `a[0] = ...` or `a.b = ...`."""
    stores = [n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)]
    return _roots(n for n in stores if not isinstance(n, ast.Name))


def _passed_names(calls: list[ast.Call]) -> frozenset[tuple[str, str]]:
    """Return `("f", "a")` for each call `f(a)`."""
    return frozenset(
        (_called(call), argument.id)
        for call in calls
        for argument in call.args
        if isinstance(argument, ast.Name)
    )


def is_check(node: ast.AST) -> bool:
    """Whether a node is a call of `check`."""
    return isinstance(node, ast.Call) and _called(node) == "check"


def checked_name(node: ast.AST) -> str | None:
    """Return "relu" for the call `check(relu)`, and None for any other kind of node."""
    match node:
        case ast.Call(args=[ast.Name(name), *_]) if is_check(node):
            return name
        case ast.Call(keywords=[ast.keyword("function", ast.Name(name)), *_]) if is_check(node):
            return name
    return None


def _sets_any_name(node: ast.AST) -> bool:
    """Whether a node is the `*` of an import, `%run` or `%store`."""
    match node:
        case ast.alias("*"):
            return True
        case ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant("run" | "store"), *_]):
            return True
    return False


def _called(call: ast.Call) -> str:
    """Return "f", for both `f()` and `a.f()`."""
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _global_symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    """Yield the globals that the nested scopes use, at any depth."""
    for child in table.get_children():
        yield from (symbol for symbol in child.get_symbols() if symbol.is_global())
        yield from _global_symbols(child)


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that run when the statement does: all but those inside a function."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if not isinstance(current, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(current)


def _changed(nodes: Iterable[ast.AST]) -> Names:
    """Return the names of all that these nodes store into or may change."""
    changed: list[ast.AST] = []
    for node in nodes:
        changed += _handed_over(node)
        if isinstance(node, ast.AugAssign):
            changed.append(node.target)
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed.append(node)
    return _roots(changed)


def _handed_over(node: ast.AST) -> list[ast.expr]:
    """Return what a call could change, if it is made for its effect or is known to have one."""
    match node:
        case ast.Expr(ast.Call(function, arguments)) if not _roots([function]) & ONLY_DISPLAY:
            names = [argument for argument in arguments if isinstance(argument, ast.Name)]
            return [function, *names] if isinstance(function, ast.Attribute) else list(names)
        case ast.Call(function, arguments) if _called(node) in CONSUMERS:
            return [function] if isinstance(function, ast.Attribute) else arguments[:1]
        case ast.keyword("out", value):
            return [value]
    return []


def _set_first(node: ast.stmt, at_once: list[ast.AST]) -> Names:
    """Return the names that a `for` or `with` block binds before it reads them."""
    if not isinstance(node, BLOCKS):
        return frozenset()
    names = [n for n in at_once if isinstance(n, ast.Name)]
    # From the bottom up, so that the dict keeps each name's first use. On a line, reads are first.
    names.sort(key=lambda name: (name.lineno, isinstance(name.ctx, ast.Store)), reverse=True)
    first_uses = {name.id: name.ctx for name in names}
    stored = frozenset(name for name, use in first_uses.items() if isinstance(use, ast.Store))
    return stored - _augmented(at_once)


def _held_names(nodes: list[ast.AST]) -> Names:
    """Return the names whose very objects these nodes assign to something, or loop over."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.For):
            names.update(_held(node.iter))
        elif isinstance(node, ast.Assign):
            names.update(_held(node.value))
    return frozenset(names)


def _held(value: ast.AST) -> Iterator[str]:
    """Yield the names in a value, but not those that only go into arithmetic or a call."""
    pending = [value]
    while pending:
        node = pending.pop()
        computed = isinstance(node, ast.Call) and _called(node) not in HOLDERS
        if isinstance(node, ast.Name) and node.id not in HOLDERS:
            yield node.id
        elif not computed and not isinstance(node, ast.BinOp | ast.Lambda):
            pending += ast.iter_child_nodes(node)


def _is_constant(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Constant() | ast.UnaryOp(operand=ast.Constant())):
            return True
    return False


def _roots(nodes: Iterable[ast.AST]) -> Names:
    """Return "a", for each of `a`, `a.b` and `a[0].b`."""
    names = set()
    for node in nodes:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            names.add(node.id)
    return frozenset(names)


def _is_stub(node: ast.stmt) -> bool:
    """Whether this is a function with nothing filled in, or a class of such methods."""
    if isinstance(node, ast.ClassDef):
        members = [line for line in node.body if not _is_placeholder(line)]
        return bool(members) and all(map(_is_stub, members))
    return isinstance(node, ast.FunctionDef) and all(map(_is_placeholder, node.body))


def _is_placeholder(node: ast.stmt) -> bool:
    """Whether a line is one that a blank has, such as a docstring or `pass`."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"), [], [])):
            return True
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Raise(ast.Call(ast.Name(name)) | ast.Name(name)):
            return name == "NotImplementedError"
    return False
