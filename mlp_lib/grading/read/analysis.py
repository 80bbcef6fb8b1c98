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
SHOWERS = {"print", "display", "plots"}  # which change nothing
HOLDERS = {"zip", "enumerate", "reversed", "list", "tuple", "dict", "items", "values"}


@dataclass(frozen=True)
class Statement:
    source: str
    binds: Names = frozenset()
    defines: Names = frozenset()  # of those, the functions and classes
    reads_now: Names = frozenset()
    reads_later: Names = frozenset()  # when a function that it defines is called
    stores_into: Names = frozenset()  # a[0] = ..., a.b = ...
    may_change: Names = frozenset()  # those, and a.append(...) or fill(a)
    changes_when_called: Names = frozenset()  # globals
    changes_arguments: bool = False  # a function that it defines may change what it is given
    holds: Names = frozenset()  # what it binds may be, or contain, these very objects
    passes: frozenset[tuple[str, str]] = frozenset()  # f and a, for each f(a)
    sets_first: Names = frozenset()  # a `for` or `with` binds these before it reads them
    calls: Names = frozenset()  # the f of every f() or a.f() that runs at once
    checks: Names = frozenset()  # check(name)
    attributes: Names = frozenset()  # the b of every a.b
    is_import: bool = False
    is_star_import: bool = False  # or holds one, or a magic that can set any name likewise
    is_magic: bool = False  # so its words may be code
    is_constant: bool = False  # a = 1
    is_compound: bool = False  # so its bindings may not happen
    is_stub: bool = False
    is_loop: bool = False
    error: str = ""  # a syntax error
    number: int = field(default=0, compare=False)  # as Python counts a cell's statements

    @property
    def reads(self) -> Names:
        return self.reads_now | self.reads_later

    @property
    def goes_backward(self) -> bool:
        return "backward" in self.attributes

    @property
    def draws(self) -> bool:
        return any(name.startswith(("rand", "initialize")) for name in self.attributes | self.reads)

    @property
    def reflects(self) -> bool:
        return bool(self.reads & REFLECTION)


def analyse(node: ast.stmt, source: str) -> Statement:
    table = symtable.symtable(source, "<cell>", "exec")
    top, inner = table.get_symbols(), list(_global_symbols(table))
    at_once = list(_run_at_once(node))
    binds = {s.get_name() for s in top if s.is_assigned() or s.is_imported()}
    if isinstance(node, ast.Delete) or (isinstance(node, ast.AnnAssign) and not node.value):
        binds = set()
    defines = {s.get_name() for s in top if s.is_namespace()}
    if isinstance(getattr(node, "value", None), ast.Lambda):
        defines = binds
    loads = {n.id for n in at_once if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    augmented = [n.target for n in at_once if isinstance(n, ast.AugAssign)]
    inner_reads = {s.get_name() for s in inner if s.is_referenced() or s.is_assigned()}
    top_reads = {s.get_name() for s in top if s.is_referenced()}
    calls = [n for n in at_once if isinstance(n, ast.Call)]
    stores = [n for n in at_once if isinstance(getattr(n, "ctx", None), ast.Store)]
    everything = list(ast.walk(node))
    in_functions = _changed(set(everything).difference(at_once))
    is_magic = "get_ipython" in top_reads
    has_code_in_text = is_magic or "__main__" in source or ">>>" in source
    top_reads.update(WORD.findall(source) if has_code_in_text else ())
    return Statement(
        source,
        binds=frozenset(binds),
        defines=frozenset(defines),
        reads_now=frozenset(top_reads | (loads & inner_reads) | _roots(augmented)),
        reads_later=frozenset(inner_reads),
        stores_into=_roots([n for n in stores if not isinstance(n, ast.Name)]),
        may_change=_changed(at_once),
        changes_when_called=(in_functions & inner_reads)
        | {s.get_name() for s in inner if s.is_assigned()},
        changes_arguments=bool(in_functions - inner_reads),
        holds=frozenset(name for n in at_once for name in _held(_bound_value(n))),
        passes=frozenset((_called(c), a.id) for c in calls for a in c.args if type(a) is ast.Name),
        sets_first=_set_first(at_once) - _roots(augmented) if type(node) in BLOCKS else frozenset(),
        calls=frozenset(map(_called, calls)),
        checks=frozenset(filter(None, map(checked_name, calls))),
        attributes=frozenset(n.attr for n in everything if isinstance(n, ast.Attribute)),
        is_star_import=any(map(_sets_any_name, at_once)),
        is_magic=is_magic,
        is_constant=_is_constant(node),
        is_compound=hasattr(node, "body") and not isinstance(node, DEFINITIONS),
        is_stub=_is_stub(node),
        is_loop=any(isinstance(n, ast.For | ast.While) for n in at_once),
    )


def is_check(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _called(node) == "check"


def checked_name(node: ast.AST) -> str | None:
    """For a call such as `check(relu)`, the name in it."""
    match node:
        case ast.Call(args=[ast.Name(name), *_]) if is_check(node):
            return name
        case ast.Call(keywords=[ast.keyword("function", ast.Name(name)), *_]) if is_check(node):
            return name
    return None


def _sets_any_name(node: ast.AST) -> bool:
    match node:
        case ast.alias("*"):
            return True
        case ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant("run" | "store"), *_]):
            return True
    return False


def _called(call: ast.Call) -> str:
    """`f`, for both `f()` and `a.f()`."""
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _global_symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    for child in table.get_children():
        yield from (symbol for symbol in child.get_symbols() if symbol.is_global())
        yield from _global_symbols(child)


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Every node but those inside a function."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        if not isinstance(current, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(current)


def _changed(nodes: Iterable[ast.AST]) -> Names:
    """The names of all that these nodes store into or may change."""
    changed: list[ast.AST] = []
    for node in nodes:
        changed += _handed_over(node)
        if isinstance(node, ast.AugAssign):
            changed.append(node.target)
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed.append(node)
    return _roots(changed)


def _handed_over(node: ast.AST) -> list[ast.expr]:
    """What a call could change, if it is made only for its effect or is known to have one."""
    match node:
        case ast.Expr(ast.Call(function, arguments)) if not _roots([function]) & SHOWERS:
            names = [argument for argument in arguments if isinstance(argument, ast.Name)]
            return [function, *names] if isinstance(function, ast.Attribute) else list(names)
        case ast.Call(function, arguments) if _called(node) in CONSUMERS:
            return [function] if isinstance(function, ast.Attribute) else arguments[:1]
        case ast.keyword("out", value):
            return [value]
    return []


def _set_first(nodes: list[ast.AST]) -> Names:
    names = [node for node in nodes if isinstance(node, ast.Name)]
    names.sort(key=lambda name: (name.lineno, isinstance(name.ctx, ast.Store)), reverse=True)
    first_uses = {name.id: name.ctx for name in names}
    return frozenset(name for name, use in first_uses.items() if isinstance(use, ast.Store))


def _bound_value(node: ast.AST) -> ast.AST | None:
    return (
        node.iter if isinstance(node, ast.For) else node.value if type(node) is ast.Assign else None
    )


def _held(value: ast.AST | None) -> Iterator[str]:
    """The names in a value, but not those that only go into a sum or a call."""
    pending = [value] if value else []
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
    """`a`, for each of `a`, `a.b` and `a[0].b`."""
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
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"), [], [])):
            return True
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Raise(ast.Call(ast.Name(name)) | ast.Name(name)):
            return name == "NotImplementedError"
    return False
