"""Patterns written as Python, such as `A @ B`, and copies of a syntax tree with a part changed.

A single capital stands for any expression, and `*R` in a call for the rest of its arguments.
No tree is ever changed in place, so copies can share their unchanged parts.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any

Bindings = dict[str, Any]
# What a changed answer calls these, since the notebook may not have imported them.
ALIAS_PREFIX = "_repair_"
ALIASES = {name: ALIAS_PREFIX + name for name in ("nd", "np", "autograd")}
NAMES_OF_ND = ("nd", "mx.nd", "mx.ndarray", "mxnet.nd", "mxnet.ndarray", ALIASES["nd"])


@functools.cache
def parse(pattern: str) -> ast.AST:
    """Return the tree of one expression or statement. It is cached, so it must not be changed."""
    statement = ast.parse(pattern).body[0]
    return statement.value if isinstance(statement, ast.Expr) else statement


def match(pattern: str, node: ast.AST) -> Bindings | None:
    """Return what each capital stands for, or None if the node does not fit the pattern."""
    found: Bindings = {}
    return found if _matches(parse(pattern), node, found) else None


def fill(template: str, **found: Any) -> Any:
    """Return a new tree, as in `fill("A.T", A=node)`.

    `nd`, `np` and `autograd` become their ALIASES, since a student may have rebound those names.
    """

    def change(node: ast.AST, new: ast.AST) -> Any:
        match node:
            case ast.Name(name) if name in ALIASES:
                return ast.Name(ALIASES[name], ast.Load())
            case ast.Name(name) if name in found and name != "R":
                return found[name]
            case ast.Call(args=[*_, ast.Starred(ast.Name("R"))]) if isinstance(new, ast.Call):
                args, keywords = found["R"]
                return ast.Call(new.func, new.args[:-1] + args, new.keywords + keywords)
        return new

    return rebuilt(parse(template), change)


def rebuilt(node: Any, change: Callable[[Any, Any], Any], only: set[int] | None = None) -> Any:
    """Copy a tree from the leaves up. `change(node, its copy)` returns a node, or a list of them.

    With `only`, a node whose id is not in it is kept as it is, with all that it holds.
    """
    if isinstance(node, list):
        copies = []
        for item in node:
            copy = rebuilt(item, change, only)
            copies += copy if isinstance(copy, list) else [copy]
        return copies
    if not isinstance(node, ast.AST) or (only is not None and id(node) not in only):
        return node
    fields = {name: rebuilt(value, change, only) for name, value in ast.iter_fields(node)}
    return change(node, _new_node(node, fields))


def altered(node: Any, **fields: Any) -> Any:
    """Return a copy of the node with these fields replaced."""
    return _new_node(node, dict(ast.iter_fields(node)) | fields)


def with_child(node: ast.AST, child: ast.AST, new: ast.AST) -> Any:
    """Return a copy of the node with one of its children replaced."""
    return rebuilt(node, lambda old, copy: new if old is child else copy, {id(node), id(child)})


def _new_node(like: ast.AST, fields: dict[str, Any]) -> Any:
    """Return a node like `like`, with these fields. It keeps the link to the student's text."""
    node: Any = type(like)(**fields)
    node.lineno = 1  # `unparse` reads it
    if hasattr(like, "typed"):  # see quoting.py
        node.typed = like.typed
    return node


def text(node: ast.AST) -> str:
    """Return a tree as Python source."""
    return ast.unparse(node)


def dotted_name(node: ast.AST) -> str:
    """Return "mx.nd" for `mx.nd`, and nothing for what is not a plain name with dots."""
    if isinstance(node, ast.Attribute) and (owner := dotted_name(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def called_name(node: Any) -> str:
    """Return the last word of what a call calls: "sum" for `nd.sum(x)` and for `x.sum()`."""
    function = getattr(node, "func", None)
    return getattr(function, "attr", None) or getattr(function, "id", "")


def _matches(pattern: Any, node: Any, found: Bindings) -> bool:
    """Whether a node fits a pattern's tree. What each capital stands for is added to `found`."""
    match pattern:
        case ast.Name("nd"):
            return dotted_name(node) in NAMES_OF_ND
        case ast.Name(name) if len(name) == 1 and name.isupper():
            if not isinstance(node, ast.expr):
                return False
            first = found.setdefault(name, node)
            return first is node or text(first) == text(node)
        case ast.Call(args=[*leading, ast.Starred(ast.Name("R"))]) if isinstance(node, ast.Call):
            found["R"] = node.args[len(leading) :], node.keywords
            return _matches([pattern.func, leading], [node.func, node.args[: len(leading)]], found)
        case list():
            same_length = isinstance(node, list) and len(node) == len(pattern)
            return same_length and all(
                _matches(part, item, found) for part, item in zip(pattern, node, strict=True)
            )
        case ast.AST():
            fields = [name for name in pattern._fields if name != "ctx"]
            return type(node) is type(pattern) and all(
                _matches(getattr(pattern, name), getattr(node, name), found) for name in fields
            )
    return pattern == node
