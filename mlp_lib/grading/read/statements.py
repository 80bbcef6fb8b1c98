"""Split a cell into top-level statements."""

import ast
import copy
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace

from IPython.core.inputtransformer2 import TransformerManager

from .analysis import WORD, Statement, analyse

UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
# These magics only measure or hide what their code does.
TRANSPARENT_MAGIC = re.compile(r"\A\s*%%(?:time|capture|prun)\b.*|^([ \t]*)%time +", re.MULTILINE)
RUN_MAGIC = re.compile(r"^%run +(?:-i +)?(?:\./)?(\w+)(?:\.py)? *$", re.MULTILINE)
STATEMENT_START = re.compile(r"^(?![\s#)\]}]|(?:else|elif|except|finally)\b)", re.MULTILINE)
MAX_PIECES_IN_A_STATEMENT = 20
MAX_LINES_FOR_IPYTHON = 500  # its transformer takes quadratic time

# Parsing warns of things like `"\d"` in a student's code, which are no business of the grader's.
warnings.filterwarnings("ignore", module="<unknown>|<cell>")


@functools.lru_cache(maxsize=256)  # most cells are the same for the whole class
def statements_of(cell: str) -> tuple[Statement, ...]:
    """Return a cell's top-level statements, each analysed.

    A syntax error spoils only the statement that it is in, which then has an `error`.
    """
    cell = RUN_MAGIC.sub(r"from \1 import *", TRANSPARENT_MAGIC.sub(r"\1", cell))
    if cell.lstrip().startswith("%%"):
        return (Statement(cell, reads_now=frozenset(WORD.findall(cell)), is_magic=True),)
    try:
        return tuple(_parse(cell))
    except UNPARSABLE:
        return tuple(_salvage(cell))


def to_python(source: str) -> str:
    """Return the source with IPython's own syntax, such as `!pip`, rewritten as Python."""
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
    for number, node in enumerate(tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            found = [_single_import(node, alias) for alias in node.names]
        else:
            found = [analyse(node, _source_of(node, lines))]
        statements += [replace(statement, number=number) for statement in found]
    return statements


def _single_import(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Statement:
    """Return a statement that imports just one of the names in an import.

    That way, `import torch, math` gives math even where there is no torch.
    """
    single = copy.copy(node)
    single.names = [alias]
    names = frozenset([(alias.asname or alias.name).split(".")[0]])
    reads = frozenset([alias.name] if getattr(node, "module", "") == "__main__" else [])
    return Statement(
        ast.unparse(single),
        names - {"*"},
        reads_now=reads,
        is_import=True,
        is_star_import="*" in names,
    )


def _salvage(cell: str) -> Iterator[Statement]:
    """Yield the statements of a cell that does not parse, cutting it at unindented lines."""
    pieces = [piece for piece in STATEMENT_START.split(cell) if piece.strip()]
    start = 0
    while start < len(pieces):
        found, start = _next_statement(pieces, start)
        yield from found


def _next_statement(pieces: list[str], start: int) -> tuple[list[Statement], int]:
    """Parse what begins at `pieces[start]`. Return it, and the index of the next piece.

    A decorator, a bracket or a long string can carry a statement on into the next pieces.
    """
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
    """Return a statement with a syntax error, and the name that it was meant to bind."""
    header = re.match(r"\s*(?:(?:def|class) +(\w+)|(\w+) *=)", source)
    names = frozenset(filter(None, header.groups())) if header else frozenset()
    message = f"{type(error).__name__}: {getattr(error, 'msg', 'too complex to parse')}"
    if line := getattr(error, "text", None):
        message += f"\nat: {line.strip()[:200]}"
    return Statement(source.rstrip(), binds=names, error=message)


def _source_of(node: ast.stmt, lines: list[bytes]) -> str:
    """Return a statement's text, with its decorators.

    Unlike `ast.get_source_segment`, this does not split the cell into lines again.
    """
    first = min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", []))])
    span = lines[first - 1 : node.end_lineno]
    if len(span) == 1:
        return span[0][node.col_offset : node.end_col_offset].decode()
    span[0], span[-1] = span[0][node.col_offset :], span[-1][: node.end_col_offset]
    return b"\n".join(span).decode()
