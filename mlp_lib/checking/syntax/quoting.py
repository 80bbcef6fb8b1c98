"""Quote a part of an answer as the student typed it, even after the tree has been changed."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from .patterns import ALIAS_PREFIX

MAX_QUOTE = 70
# A string, which is kept, or a comment, which is not.
STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#.*""")


@dataclass(frozen=True)
class Typed:
    """Where a node comes from. Each node of the student's has one, as its attribute `typed`."""

    node: Any  # as it was parsed
    source: str
    function: str  # the helper that it is in, or nothing in the answer's own body


def attach_source(node: Any, source: str, function: str) -> None:
    """Set the attribute `typed` on this node and all below it, so that they can be quoted."""
    if hasattr(node, "lineno"):
        node.typed = Typed(node, source, function)
    for child in ast.iter_child_nodes(node):
        is_helper = isinstance(child, ast.FunctionDef)
        attach_source(child, source, getattr(child, "name", "") if is_helper else function)


def quote(node: Any) -> str:
    """Return the code in backticks, on one line. Of a loop or an `if`, that is its first line."""
    if not hasattr(node, "typed"):
        return _in_backticks(ast.unparse(node).partition("\n")[0].replace(ALIAS_PREFIX, ""))
    typed = node.typed
    segment = ast.get_source_segment(typed.source, typed.node) or ""
    lines = [STRING_OR_COMMENT.sub(r"\1", line).strip() for line in segment.splitlines()]
    if isinstance(typed.node, ast.stmt) and hasattr(typed.node, "body"):
        lines = lines[:1]
    return _in_backticks(" ".join(lines))


def quote_with_place(node: Any) -> str:
    """Return the code as `quote` does, followed by the name of the helper that it is in, if any."""
    function = node.typed.function if hasattr(node, "typed") else ""
    return f"{quote(node)} (in `{function}`)" if function else quote(node)


def _in_backticks(code: str) -> str:
    code = code.replace("`", "'")
    return f"`{code}`" if len(code) <= MAX_QUOTE else f"`{code[:MAX_QUOTE]}…`"
