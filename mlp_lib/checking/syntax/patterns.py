"""Patterns written as Python, such as `A @ B`.

A single capital stands for any expression, and `*R` in a call for the rest of its arguments.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any

Bindings = dict[str, Any]
# What a changed answer calls these, since the notebook may not have imported them.
ALIASES = {name: f"_mended_{name}" for name in ("nd", "np", "autograd")}
NAMES_OF_ND = ("nd", "mx.nd", "mx.ndarray", "mxnet.nd", "mxnet.ndarray")


@functools.cache
def parse(pattern: str) -> ast.AST:
    statement = ast.parse(pattern).body[0]
    return statement.value if isinstance(statement, ast.Expr) else statement


def match(pattern: str, node: ast.AST) -> Bindings | None:
    found: Bindings = {}
    return found if _matches(parse(pattern), node, found) else None


def fill(template: str, **found: Any) -> Any:
    def change(node: ast.AST, new: ast.AST) -> Any:
        match node:
            case ast.Name(name) if name in ALIASES:
                return ast.Name(ALIASES[name])
            case ast.Name(name) if name in found and name != "R":
                return found[name]
            case ast.Call(args=[*_, ast.Starred(ast.Name("R"))]) if isinstance(new, ast.Call):
                args, keywords = found["R"]
                return ast.Call(new.func, new.args[:-1] + args, new.keywords + keywords)
        return new

    return rebuilt(parse(template), change)


def rebuilt(node: Any, change: Callable[[Any, Any], Any]) -> Any:
    """A copy, from the leaves up. `change(node, its copy)` returns a node, or a list of them."""
    if isinstance(node, list):
        items = [rebuilt(item, change) for item in node]
        return [one for item in items for one in (item if isinstance(item, list) else [item])]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: rebuilt(value, change) for name, value in ast.iter_fields(node)}
    return change(node, _made(node, fields))


def altered(node: Any, **fields: Any) -> Any:
    return _made(node, dict(ast.iter_fields(node)) | fields)


def _made(like: ast.AST, fields: dict[str, Any]) -> Any:
    node: Any = type(like)(**fields)
    node.lineno = 1  # `unparse` reads it
    return node


def text(node: ast.AST) -> str:
    return ast.unparse(node)


def _matches(pattern: Any, node: Any, found: Bindings) -> bool:
    match pattern:
        case ast.Name("nd"):
            return isinstance(node, ast.Name | ast.Attribute) and text(node) in NAMES_OF_ND
        case ast.Name(name) if len(name) == 1 and name.isupper():
            is_new = name not in found and isinstance(node, ast.expr)
            found.update({name: node} if is_new else {})
            return is_new or (isinstance(node, ast.expr) and text(found[name]) == text(node))
        case ast.Call(args=[*leading, ast.Starred(ast.Name("R"))]) if isinstance(node, ast.Call):
            found["R"] = node.args[len(leading) :], node.keywords
            return _matches([pattern.func, leading], [node.func, node.args[: len(leading)]], found)
        case list():
            same_length = isinstance(node, list) and len(node) == len(pattern)
            return same_length and all(map(_matches, pattern, node, [found] * len(node)))
        case ast.AST():
            fields = [name for name in pattern._fields if name != "ctx"]
            return type(node) is type(pattern) and all(
                _matches(getattr(pattern, name), getattr(node, name), found) for name in fields
            )
    return pattern == node
