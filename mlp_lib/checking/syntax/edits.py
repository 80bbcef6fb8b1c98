"""Rules that take more than a pattern to write. Each yields what could stand in a node's place."""

import ast
import builtins
import difflib
import itertools
from collections.abc import Iterator
from typing import Any

from .habits import NUMPY, functions, methods
from .mends import Rule
from .patterns import NAMES_OF_ND, altered, fill, match, rebuilt, text

Function = ast.FunctionDef
Changes = Iterator[Any]

REDUCTIONS = ("sum", "mean", "max", "min", "nansum", "norm", "all", "any", "softmax", "log_softmax")
ALIKE = [
    *("sum mean", "max min", "maximum minimum", "max maximum", "min minimum", "argmax argmin"),
    *("log log2 log10 log1p", "rand randn", "normal uniform", "zeros ones", "zeros_like ones_like"),
    *("any all", "append extend", "square sqrt", "softmax log_softmax", "relu relu_backward"),
]
OPERATORS: list[list[type]] = [
    [ast.Add, ast.Sub],
    [ast.Mult, ast.Div],
    [ast.Mult, ast.Pow],
    [ast.Div, ast.FloorDiv],
    [ast.Div, ast.Sub],
    [ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq],
    [ast.And, ast.Or],
]
LIBRARIES = {"nd", "mx", "np", "autograd", "gluon", "math", "random"}
MAX_OTHER_NAMES = 4


def _called(node: Any) -> str:
    """The last word of what a call calls."""
    function = getattr(node, "func", None)
    return getattr(function, "attr", None) or getattr(function, "id", "")


def _blocks(node: Any) -> Iterator[tuple[str, list[ast.stmt]]]:
    if isinstance(node, ast.stmt):
        yield from (
            (name, getattr(node, name)) for name in ("body", "orelse") if hasattr(node, name)
        )


def _own_names(function: Function) -> list[str]:
    stored = [n.id for n in ast.walk(function) if isinstance(n, ast.Name) and _is_stored(n)]
    arguments = [node.arg for node in ast.walk(function) if isinstance(node, ast.arg)]
    return list(dict.fromkeys([*arguments, *stored]))


def _is_stored(node: ast.Name) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)  # a new node has none


def moved_out(kind: type) -> Rule:
    """A line of this kind, from a block to just below it."""

    def rule(node: Any, _: Function) -> Changes:
        has_block = isinstance(node, ast.For | ast.While | ast.With | ast.If) and len(node.body) > 1
        for line in (
            (line for line in node.body[-1:] if isinstance(line, kind)) if has_block else ()
        ):
            yield [altered(node, body=node.body[:-1]), line], line

    return rule


def moved_in(node: Any, _: Function) -> Changes:
    """A line, to the end of the block just above it, or to the start of a loop below."""
    for name, block in _blocks(node):
        for (i, first), (j, second) in itertools.combinations(enumerate(block), 2):
            if j == i + 1 and isinstance(first, ast.For | ast.While | ast.With | ast.If):
                inside = altered(first, body=[*first.body, second])
                yield altered(node, **{name: [*block[:i], inside, *block[j + 1 :]]}), second
            if isinstance(second, ast.For | ast.While | ast.With):
                lines = [*block[:i], *block[i + 1 : j], altered(second, body=[first, *second.body])]
                yield altered(node, **{name: [*lines, *block[j + 1 :]]}), first


def lines_swapped(node: Any, _: Function) -> Changes:
    for name, block in _blocks(node):
        for i, (first, second) in enumerate(itertools.pairwise(block)):
            yield altered(node, **{name: [*block[:i], second, first, *block[i + 2 :]]}), second


def returning(node: Any, _: Function) -> Changes:
    if isinstance(node, Function) and not isinstance(last := node.body[-1], ast.Return):
        if isinstance(last, ast.Expr):
            printed = (match("print(A)", last.value) or {}).values()
            yield (
                altered(node, body=[*node.body[:-1], ast.Return([last.value, *printed][-1])]),
                last,
            )
        returned = [n.value for n in ast.walk(node) if isinstance(n, ast.Return)]
        for value in (*returned, *map(ast.Name, reversed(_own_names(node)))):
            yield altered(node, body=[*node.body, ast.Return(value)]), last


def with_brackets(node: Any, function: Function) -> Changes:
    attributes = ("shape", "size", "ndim", "T", "grad", "dtype", "context", "ctx")
    if isinstance(node, ast.Attribute) and node.attr in methods() | {"record"}:
        is_called = any(getattr(n, "func", None) is node for n in ast.walk(function))
        yield from [ast.Call(node, [], [])] * (not is_called and node.attr not in attributes)


def kept(node: Any, function: Function) -> Changes:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.BinOp):
        used = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        for name in (name for name in _own_names(function) if name in used):
            yield fill("A = B", A=ast.Name(name), B=node.value)


def not_in_place(node: Any, _: Function) -> Changes:
    if isinstance(node, ast.AugAssign):
        yield fill("A = B", A=node.target, B=ast.BinOp(node.target, node.op, node.value))


def reduced(*keywords: str, without: str = "") -> Rule:
    """A reduction with these keywords, in place of any of the same names."""
    new = [fill(f"f({keyword})").keywords[0] for keyword in keywords]

    def rule(node: Any, _: Function) -> Changes:
        if _called(node) in REDUCTIONS and isinstance(node.func, ast.Attribute):
            kept = [k for k in node.keywords if k.arg not in (without, *(one.arg for one in new))]
            yield altered(node, keywords=[*kept, *new])

    return rule


def other_library(node: Any, _: Function) -> Changes:
    match node:
        case ast.Call(ast.Attribute(owner, name)) if text(owner) in NAMES_OF_ND:
            yield altered(node, func=fill(f"np.{name}"))
        case ast.Call(ast.Attribute(owner, name)) if text(owner) in NUMPY and name in functions():
            yield altered(node, func=fill(f"nd.{name}"))
        case ast.Call(ast.Name(name), [_]) if name in functions():
            yield altered(node, func=fill(f"nd.{name}"))


def other_function(node: Any, _: Function) -> Changes:
    name = _called(node)
    for other in (
        w for words in map(str.split, ALIKE) if name in words for w in words if w != name
    ):
        is_name = isinstance(node.func, ast.Name)
        yield altered(node, func=ast.Name(other) if is_name else altered(node.func, attr=other))


def other_operator(node: Any, _: Function) -> Changes:
    is_comparison = isinstance(node, ast.Compare) and len(node.ops) == 1
    old = type(node.ops[0] if is_comparison else getattr(node, "op", None))
    for new in (new for group in OPERATORS if old in group for new in group if new is not old):
        if not isinstance(node, ast.UnaryOp):
            yield altered(node, ops=[new()]) if is_comparison else altered(node, op=new())


def regrouped(node: Any, _: Function) -> Changes:
    if not isinstance(node, ast.BinOp | ast.Compare):
        return
    left = node.left
    match left:
        case ast.BinOp():
            yield altered(left, right=altered(node, left=left.right))
        case ast.UnaryOp():
            yield altered(left, operand=altered(node, left=left.operand))
        case ast.Call(ast.Attribute(owner, name), []) if name in REDUCTIONS:
            yield altered(left, func=altered(left.func, value=altered(node, left=owner)))
        case ast.Call(args=[*_, last]):
            yield altered(left, args=[altered(node, left=left.args[0]), *left.args[1:]])
            yield altered(left, args=[*left.args[:-1], altered(node, left=last)])
    if isinstance(node, ast.BinOp) and isinstance(right := node.right, ast.BinOp):
        yield altered(right, left=altered(node, right=right.left))


def taken_out_of_call(node: Any, _: Function) -> Changes:
    for i, argument in enumerate(node.args if isinstance(node, ast.Call) else []):
        if isinstance(argument, ast.BinOp):
            inner = altered(node, args=[*node.args[:i], argument.left, *node.args[i + 1 :]])
            yield altered(argument, left=inner)


def reordered(node: Any, _: Function) -> Changes:
    match node:
        case ast.BinOp(left, ast.Sub() | ast.Div(), right):
            yield altered(node, left=right, right=left)
        case ast.Call(args=[_, _, *_] as items) | ast.Tuple(items) | ast.List(items):
            name = "args" if isinstance(node, ast.Call) else "elts"
            orders = list(itertools.permutations(items))[1:] if len(items) <= 4 else []
            if not any(isinstance(item, ast.Constant) for item in items):
                yield from (altered(node, **{name: list(order)}) for order in orders)


def transposed(node: Any, _: Function) -> Changes:
    for i, argument in enumerate(node.args if _called(node) == "dot" else []):
        yield altered(node, args=[*node.args[:i], fill("A.T", A=argument), *node.args[i + 1 :]])


def by_one(node: Any, _: Function) -> Changes:
    """Quotes the node around the number, which alone would say little."""
    for child in ast.iter_child_nodes(node):
        is_bound = _called(node) in ("range", "arange") and child in node.args
        is_index = isinstance(node, ast.Subscript) and child is node.slice
        is_whole = isinstance(child, ast.Constant) and type(child.value) is int
        is_result = isinstance(node, ast.Return) and isinstance(child, ast.Name)
        if is_whole or is_bound or is_result or (is_index and isinstance(child, ast.Name)):
            for shift in ("A + 1", "A - 1"):
                yield _with_child(node, child, fill(shift, A=child))


def _with_child(node: ast.AST, child: ast.AST, new: ast.AST) -> ast.AST:
    return rebuilt(node, lambda old, copy: new if old is child else copy)


def other_number(node: Any, _: Function) -> Changes:
    if isinstance(node, ast.Constant) and type(node.value) is float and node.value:
        yield ast.Constant(1 / node.value)


def results_as(template: str) -> Rule:
    def rule(node: Any, _: Function) -> Changes:
        match node:
            case ast.Return(ast.Tuple(items) | ast.List(items)):
                yield ast.Return(ast.Tuple([fill(template, A=item) for item in items]))
            case ast.Return(ast.expr() as value):
                yield ast.Return(fill(template, A=value))

    return rule


def around_values(template: str) -> Rule:
    def rule(node: Any, _: Function) -> Changes:
        is_statement = isinstance(node, ast.Assign | ast.Return)
        values = [node.left, node.right] if isinstance(node, ast.BinOp) else []
        for value in [node.value] if is_statement else values:
            if isinstance(value, ast.Name | ast.Call | ast.BinOp):
                yield _with_child(node, value, fill(template, A=value))

    return rule


def copied(node: Any, _: Function) -> Changes:
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name | ast.Subscript):
        yield altered(node, value=fill("A.copy()", A=node.value))


def added_up(node: Any, _: Function) -> Changes:
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        yield fill("A = A + B", A=node.targets[0], B=node.value)


def whole_index(node: Any, _: Function) -> Changes:
    if isinstance(node, ast.Subscript):
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        for item in (
            item for item in items if isinstance(item, ast.Name | ast.Call | ast.Subscript)
        ):
            for template in ("int(A)", "int(A.asscalar())", "A.astype(int)"):
                yield _with_child(node, item, fill(template, A=item))


def without_step(node: Any, _: Function) -> Changes:
    match node:
        case ast.BinOp(left, _, right):
            yield from (left, right)
        case ast.Call(ast.Attribute(owner)) if text(owner).split(".")[0] not in LIBRARIES:
            yield owner
        case ast.Call(args=[first, *_]) | ast.Subscript(first):
            yield first
        case ast.Expr() | ast.Assign() | ast.AugAssign() | ast.Break() | ast.If():
            yield ast.Pass()


def own_for_global(node: Any, _: Function) -> Changes:
    if not isinstance(node, Function):
        return
    own, called = _own_names(node), {id(n.func) for n in ast.walk(node) if isinstance(n, ast.Call)}
    names = [n for n in ast.walk(node) if isinstance(n, ast.Name) and id(n) not in called]
    outside = {n.id: n for n in names if n.id not in (*own, *LIBRARIES, *dir(builtins))}
    for name, first in outside.items():
        for other in _nearest(name, own):
            yield _renamed(node, name, other), first


def _renamed(node: ast.AST, name: str, other: str) -> ast.AST:
    return rebuilt(
        node, lambda old, new: ast.Name(other) if getattr(old, "id", "") == name else new
    )


def other_variable(node: Any, function: Function) -> Changes:
    names = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.Name)]
    own = _own_names(function) if names else []
    for child in (name for name in names if name.id in own and not _is_stored(name)):
        for other in _nearest(child.id, own):
            yield _with_child(node, child, ast.Name(other))


def other_result(node: Any, function: Function) -> Changes:
    if isinstance(node, ast.Return):
        yield from (ast.Return(ast.Name(name)) for name in _own_names(function))


def _nearest(name: str, names: list[str]) -> list[str]:
    def distance(other: str) -> float:
        return -difflib.SequenceMatcher(None, name, other).ratio()

    return sorted((other for other in names if other != name), key=distance)[:MAX_OTHER_NAMES]
