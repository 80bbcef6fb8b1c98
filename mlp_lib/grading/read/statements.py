"""Split a cell into top-level statements, and work out which names each one binds and reads."""

import ast
import copy
import functools
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager

Names = frozenset[str]
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# These magics only measure or hide what their code does.
TRANSPARENT_MAGIC = re.compile(r"\A\s*%%(?:time|capture|prun)\b.*|^([ \t]*)%time +", re.MULTILINE)
RUN_MAGIC = re.compile(r"^%run +(?:-i +)?(?:\./)?(\w+)(?:\.py)? *$", re.MULTILINE)
STATEMENT_START = re.compile(r"^(?![\s#)\]}]|(?:else|elif|except|finally)\b)", re.MULTILINE)
MAX_PIECES_IN_A_STATEMENT = 20
MAX_LINES_FOR_IPYTHON = 500  # its transformer takes quadratic time

# Parsing warns of things like `"\d"` in a student's code, which are no business of the grader's.
warnings.filterwarnings("ignore", module="<unknown>|<cell>")


@dataclass(frozen=True)
class Statement:
    source: str
    binds: Names = frozenset()
    defines: Names = frozenset()  # of those, the functions and classes
    reads_now: Names = frozenset()
    reads_later: Names = frozenset()  # when a function that it defines is called
    stores_into: Names = frozenset()  # a[0] = ..., a.b = ...
    may_change: Names = frozenset()  # those, and a.append(...) or fill(a)
    sets_when_called: Names = frozenset()  # through `global`
    changes_when_called: Names = frozenset()
    checks: Names = frozenset()  # check(name)
    is_import: bool = False
    is_star_import: bool = False
    is_compound: bool = False  # so its bindings may not happen
    is_stub: bool = False
    is_loop: bool = False
    goes_backward: bool = False
    error: str = ""  # a syntax error

    @property
    def reads(self) -> Names:
        return self.reads_now | self.reads_later


@functools.lru_cache(maxsize=128)  # most cells are the same for the whole class
def statements_of(cell: str) -> tuple[Statement, ...]:
    """A line that does not parse takes only its own statement with it."""
    cell = RUN_MAGIC.sub(r"from \1 import *", TRANSPARENT_MAGIC.sub(r"\1", cell))
    if cell.lstrip().startswith("%%"):
        return ()
    try:
        return tuple(_parse(cell))
    except UNPARSABLE:
        return tuple(_salvage(cell))


def to_python(source: str) -> str:
    """With IPython's own syntax, such as `!pip`, rewritten as Python."""
    source = TRANSPARENT_MAGIC.sub(r"\1", source)
    if source.count("\n") > MAX_LINES_FOR_IPYTHON:
        return source
    try:
        return TransformerManager().transform_cell(source)
    except Exception:  # its tokenizer fails in many ways; the parser will say what is wrong
        return source


def _parse(source: str) -> list[Statement]:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        source = to_python(source)
        tree = ast.parse(source)
    lines = source.encode().split(b"\n")
    statements = []
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            statements += [_single_import(node, alias) for alias in node.names]
        else:
            statements.append(_analyse(node, _source_of(node, lines)))
    return statements


def _single_import(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Statement:
    """Each name on its own, so that `import torch, math` gives math where there is no torch."""
    single = copy.copy(node)
    single.names = [alias]
    names = frozenset([(alias.asname or alias.name).split(".")[0]])
    return Statement(
        ast.unparse(single), names - {"*"}, is_import=True, is_star_import="*" in names
    )


def _salvage(cell: str) -> Iterator[Statement]:
    pieces = [piece for piece in STATEMENT_START.split(cell) if piece.strip()]
    start = 0
    while start < len(pieces):
        found, start = _next_statement(pieces, start)
        yield from found


def _next_statement(pieces: list[str], start: int) -> tuple[list[Statement], int]:
    """A decorator, a bracket or a long string can carry a statement on into the next pieces."""
    errors = []
    for end in range(start + 1, min(start + MAX_PIECES_IN_A_STATEMENT, len(pieces)) + 1):
        try:
            return _parse("".join(pieces[start:end])), end
        except UNPARSABLE as error:
            errors.append(error)
            if pieces[end - 1][0] != "@" and not re.search("never closed|triple|EOF", str(error)):
                break
    return [_broken(pieces[start], errors[0])], start + 1


def _broken(source: str, error: BaseException) -> Statement:
    header = re.match(r"\s*(?:def +(\w+)|(\w+) *=)", source)
    names = frozenset(filter(None, header.groups())) if header else frozenset()
    message = f"{type(error).__name__}: {getattr(error, 'msg', 'too complex to parse')}"
    if line := getattr(error, "text", None):
        message += f"\nat: {line.strip()[:200]}"
    return Statement(source.rstrip(), binds=names, error=message)


def _source_of(node: ast.stmt, lines: list[bytes]) -> str:
    """Like ast.get_source_segment, but with decorators, and without splitting the cell again."""
    first = min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", []))])
    span = lines[first - 1 : node.end_lineno]
    if len(span) == 1:
        return span[0][node.col_offset : node.end_col_offset].decode()
    span[0], span[-1] = span[0][node.col_offset :], span[-1][: node.end_col_offset]
    return b"\n".join(span).decode()


def _analyse(node: ast.stmt, source: str) -> Statement:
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
    return Statement(
        source,
        binds=frozenset(binds),
        defines=frozenset(defines),
        reads_now=frozenset(top_reads | (loads & inner_reads) | _roots(augmented)),
        reads_later=frozenset(inner_reads),
        stores_into=_roots([n for n in stores if not isinstance(n, ast.Name)]),
        may_change=_changed(at_once),
        sets_when_called=frozenset(s.get_name() for s in inner if s.is_assigned()),
        changes_when_called=_changed(ast.walk(node)) & inner_reads,
        checks=frozenset(filter(None, map(checked_name, calls))),
        is_compound=hasattr(node, "body") and not isinstance(node, DEFINITIONS),
        is_stub=isinstance(node, ast.FunctionDef) and all(map(_is_placeholder, node.body)),
        is_loop=any(isinstance(n, ast.For | ast.While) for n in at_once),
        goes_backward=any(getattr(call.func, "attr", "") == "backward" for call in calls),
    )


def checked_name(node: ast.AST) -> str | None:
    """For a call such as `check(relu)`, the name in it."""
    match node:
        case ast.Call(ast.Name("check") | ast.Attribute(attr="check"), [ast.Name(name), *_]):
            return name
    return None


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
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            changed.append(node)
    return _roots(changed)


def _handed_over(node: ast.AST) -> list[ast.expr]:
    """What a call made only for its effect could change: its object, and its arguments."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(owner))):
            return [owner]
        case ast.Expr(ast.Call(ast.Name(name), arguments)) if name not in ("print", "display"):
            return [argument for argument in arguments if isinstance(argument, ast.Name)]
    return []


def _roots(nodes: list) -> Names:
    """`a`, for each of `a`, `a.b` and `a[0].b`."""
    names = set()
    for node in nodes:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            names.add(node.id)
    return frozenset(names)


def _is_placeholder(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Raise(ast.Call(ast.Name(name)) | ast.Name(name)):
            return name == "NotImplementedError"
    return False
