"""Rules that change one expression. See repairs.py for what a rule is."""

import ast
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from .name_edits import is_library
from .patterns import altered, called_name, fill, with_child
from .repairs import Replacement, Rule, edit
from .scope import Scope, is_stored
from .words import methods

REDUCTIONS = ("sum", "mean", "max", "min", "nansum", "norm", "all", "any", "var", "std")
ALONG_AN_AXIS = (*REDUCTIONS, "softmax", "log_softmax", "argmax", "expand_dims")
SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Pow: "**"}
# Pairs of operators that are mistaken for each other.
ARITHMETIC: list[list[type]] = [
    [ast.Add, ast.Sub],
    [ast.Mult, ast.Div],
    [ast.Mult, ast.Pow],
    [ast.Div, ast.FloorDiv],
    [ast.Div, ast.Sub],
    [ast.Add, ast.Mult],
]
ORDERINGS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
AT_A_TIE = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
OPPOSITES = {ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is}
NOT_METHODS = ("shape", "size", "ndim", "T", "grad", "dtype", "context", "ctx")
MAX_REORDERED = 4
MAX_TERMS = 6


def with_brackets(node: Any, scope: Scope) -> Iterator[Any]:
    """Call a method that is only named."""
    if isinstance(node, ast.Attribute) and not scope.is_called(node) and not is_stored(node):
        is_method = node.attr in methods() or node.attr in ("record", "pause", "reverse", "pop")
        if is_method and node.attr not in NOT_METHODS:
            yield ast.Call(node, [], [])
    is_argument = isinstance(node, ast.Name) and node.id in scope.parameters
    if is_argument and "function" in scope.context.error and not scope.is_called(node):
        yield ast.Call(node, [], [])


def square_brackets(node: Any, scope: Scope) -> Iterator[Any]:
    """Turn `a(i)` into `a[i]`, after an error that something is not callable."""
    if isinstance(node, ast.Call) and node.args and "not callable" in scope.context.error:
        index = node.args[0] if len(node.args) == 1 else ast.Tuple(node.args, ast.Load())
        yield ast.Subscript(node.func, index, ast.Load())


def round_brackets(node: Any, scope: Scope) -> Iterator[Any]:
    """Turn `f[x]` into `f(x)`, after an error that something is not subscriptable."""
    if isinstance(node, ast.Subscript) and "not subscriptable" in scope.context.error:
        yield ast.Call(node.value, getattr(node.slice, "elts", [node.slice]), [])


def multiplied(node: Any, scope: Scope) -> Iterator[Any]:
    """Turn `a(b)` into `a * b`, after an error that something is not callable."""
    if isinstance(node, ast.Call) and len(node.args) == 1 and "not callable" in scope.context.error:
        yield fill("A * B", A=node.func, B=node.args[0])


def _axis_of(call: Any) -> ast.AST | None:
    """Return the axis that a reduction is given, by keyword or by position, or None."""
    position = 1 if is_library(call.func) else 0
    named = [one.value for one in call.keywords if one.arg == "axis"]
    return next(iter([*named, *call.args[position : position + 1]]), None)


def with_keywords(*keywords: str, without: str = "", has_axis: bool | None = None) -> Rule:
    """Return a rule that gives a reduction these keywords, in place of any of the same names.

    It also drops the keyword `without`. With `has_axis`, it applies only to calls that do, or do
    not, have an axis.
    """
    new = [fill(f"f({keyword})").keywords[0] for keyword in keywords]
    replaced = {without, *(one.arg for one in new)}

    def rule(node: Any, _: Scope) -> Iterator[Any]:
        if called_name(node) not in ALONG_AN_AXIS or not isinstance(node.func, ast.Attribute):
            return
        axis = _axis_of(node)
        if has_axis in (None, axis is not None):
            args = [one for one in node.args if one is not axis or "axis" not in replaced]
            kept = [one for one in node.keywords if one.arg not in replaced]
            yield altered(node, args=args, keywords=[*kept, *new])

    return rule


def first_axis_each_time(node: Any, scope: Scope) -> Iterator[Any]:
    """Sum along axis 0 in each round of a `for`, in place of the axis that it counts up to."""
    is_in_loop = called_name(node) == "sum" and ast.For in map(type, scope.path_to(node))
    if is_in_loop and isinstance(_axis_of(node), ast.Name):
        yield from with_keywords("axis=0")(node, scope)


def as_float64(node: Any, _: Scope) -> Iterator[Any]:
    """Add `dtype="float64"` to a call that makes an array."""
    if called_name(node) in ("array", "zeros", "ones", "empty", "eye") and not node.keywords:
        yield altered(node, keywords=[ast.keyword("dtype", ast.Constant("float64"))])


def other_arithmetic(node: Any, _: Scope) -> Iterator[Replacement]:
    """Swap an operator for one that it is mistaken for, such as `+` for `-`."""
    if not isinstance(node, ast.BinOp | ast.AugAssign):
        return
    old = type(node.op)
    for pair in ARITHMETIC:
        if old in pair:
            new = pair[1] if old is pair[0] else pair[0]
            is_update = isinstance(vars(node)["typed"].node, ast.AugAssign)
            sign = f"{SIGNS[old]}=" if is_update else SIGNS[old]
            yield edit(altered(node, op=new()), sign=sign)


def other_at_a_tie(node: Any, _: Scope) -> Iterator[Any]:
    """Swap `<` with `<=`, or `>` with `>=`."""
    if isinstance(node, ast.Compare) and type(node.ops[0]) in AT_A_TIE:
        yield altered(node, ops=[AT_A_TIE[type(node.ops[0])](), *node.ops[1:]])


def other_comparison(node: Any, _: Scope) -> Iterator[Any]:
    """Try every other comparison, or the opposite of `in` or `is`."""
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        old = type(node.ops[0])
        if old in OPPOSITES:
            yield altered(node, ops=[OPPOSITES[old]()])
        if old in ORDERINGS or old is ast.Is:
            yield from (altered(node, ops=[new()]) for new in ORDERINGS if new is not old)


def other_connective(node: Any, _: Scope) -> Iterator[Any]:
    """Swap `and` with `or`."""
    if isinstance(node, ast.BoolOp):
        yield altered(node, op=ast.And() if isinstance(node.op, ast.Or) else ast.Or())


def regrouped(node: Any, _: Scope) -> Iterator[Any]:
    """Move a bracket, as from `(a + b) * c` to `a + (b * c)`."""
    if isinstance(node, ast.BinOp | ast.Compare):
        yield from _moved_into_left(node)
    if isinstance(node, ast.BinOp):
        yield from _moved_into_right(node)


def _moved_into_left(node: ast.BinOp | ast.Compare) -> Iterator[Any]:
    """Move an operation inside its left operand: `f(a) * b` becomes `f(a * b)`."""
    left = node.left
    match left:
        case ast.BinOp():
            yield altered(left, right=altered(node, left=left.right))
        case ast.UnaryOp():
            yield altered(left, operand=altered(node, left=left.operand))
        case ast.Call(ast.Attribute(owner, name)) if name in REDUCTIONS and not is_library(owner):
            yield altered(left, func=altered(left.func, value=altered(node, left=owner)))
        case ast.Call(args=[*_, last]):
            yield altered(left, args=[altered(node, left=left.args[0]), *left.args[1:]])
            yield altered(left, args=[*left.args[:-1], altered(node, left=last)])


def _moved_into_right(node: ast.BinOp) -> Iterator[Any]:
    """Move an operation inside its right operand: `a * f(b)` becomes `f(a * b)`."""
    match node.right:
        case ast.BinOp() as right:
            yield altered(right, left=altered(node, right=right.left))
        case ast.Call(ast.Attribute(owner)) as call if not is_library(owner):
            yield altered(call, func=altered(call.func, value=altered(node, right=owner)))
        case ast.Call(args=[first, *others]) as call:
            yield altered(call, args=[altered(node, right=first), *others])


def regrouped_update(node: Any, _: Scope) -> Iterator[Replacement]:
    """Read `a *= b - c` as `a = a * b - c`, still in place."""
    if (
        isinstance(node, ast.AugAssign)
        and isinstance(node.value, ast.BinOp)
        and type(node.op) in SIGNS
    ):
        value = altered(node.value, left=ast.BinOp(node.target, node.op, node.value.left))
        for template in ("A[:] = B", "A = B"):
            yield edit(fill(template, A=node.target, B=value), sign=f"{SIGNS[type(node.op)]}=")


def with_row_index(node: Any, _: Scope) -> Iterator[Any]:
    """Turn `a[i]` into `a[:, i]`."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Name):
        yield fill("A[:, B]", A=node.value, B=node.slice)


def taken_out_of_call(node: Any, _: Scope) -> Iterator[Any]:
    """Do after a call what was done to its argument: `f(a * b)` becomes `f(a) * b`."""
    if not isinstance(node, ast.Call):
        return
    for argument in node.args:
        if isinstance(argument, ast.BinOp):
            yield altered(argument, left=with_child(node, argument, argument.left))
            yield altered(argument, right=with_child(node, argument, argument.right))
        if isinstance(argument, ast.UnaryOp):
            yield altered(argument, operand=with_child(node, argument, argument.operand))


def _operand(call: Any) -> Any:
    """Return the `x` of `nd.sum(x)` or of `x.sum()`."""
    if not isinstance(call, ast.Call):
        return None
    if isinstance(call.func, ast.Attribute) and not is_library(call.func):
        return call.func.value
    return call.args[0] if call.args else None


def _with_operand(call: Any, new: ast.AST) -> Any:
    if call.args and _operand(call) is call.args[0]:
        return altered(call, args=[new, *call.args[1:]])
    return altered(call, func=altered(call.func, value=new))


def calls_swapped(node: Any, _: Scope) -> Iterator[Replacement]:
    """Turn `f(g(x))` into `g(f(x))`."""
    inner = _operand(node)
    if innermost := _operand(inner):
        new = _with_operand(inner, _with_operand(node, innermost))
        yield edit(new, first=called_name(inner), second=called_name(node))


def sides_swapped(node: Any, _: Scope) -> Iterator[Replacement]:
    """Exchange the two sides of `-`, `/` or `**`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div | ast.Pow):
        yield edit(altered(node, left=node.right, right=node.left), sign=SIGNS[type(node.op)])


def _other_orders(items: list[Any]) -> list[list[Any]]:
    """Return every other order of a few items, or the likeliest other orders of many."""
    if len(items) <= MAX_REORDERED:
        return [list(order) for order in itertools.permutations(items)][1:]
    pairs = [items[i : i + 2] for i in range(0, len(items), 2)]
    return [
        items[::-1],
        [item for pair in pairs[::-1] for item in pair],
        [item for pair in pairs for item in pair[::-1]],
        [*items[::2], *items[1::2]],
        [item for pair in zip(items, items[len(items) // 2 :], strict=False) for item in pair],
    ]


def arguments_reordered(node: Any, _: Scope) -> Iterator[Any]:
    """Put a call's positional arguments in another order."""
    if isinstance(node, ast.Call) and called_name(node) != "range":
        yield from (altered(node, args=order) for order in _other_orders(node.args))


def items_reordered(node: Any, _: Scope) -> Iterator[Any]:
    """Put the items of a tuple or list in another order."""
    if isinstance(node, ast.Tuple | ast.List):
        yield from (altered(node, elts=order) for order in _other_orders(node.elts))


def other_product(swaps: bool) -> Rule:
    """Return a rule that transposes the factors of a matrix product, or undoes that.

    With `swaps`, the rule also exchanges them.
    """

    def with_and_without_transpose(factor: Any) -> list[ast.AST]:
        is_transposed = isinstance(factor, ast.Attribute) and factor.attr == "T"
        return [factor, factor.value if is_transposed else fill("A.T", A=factor)]

    def rule(node: Any, _: Scope) -> Iterator[Any]:
        if called_name(node) == "dot" and len(node.args) == 2:
            factors = node.args[::-1] if swaps else node.args
            for pair in list(itertools.product(*map(with_and_without_transpose, factors)))[1:]:
                yield altered(node, args=list(pair))

    return rule


def _whole_number(node: Any) -> int | None:
    match node:
        case ast.Constant(value) if type(value) is int:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(value)) if type(value) is int:
            return -value
    return None


def other_whole_number(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Make an integer one more, one less, or of the other sign."""
    number, parent = _whole_number(node), scope.parent(node)
    if number is not None and _whole_number(parent) is None:
        shown = scope.parent(parent) if isinstance(parent, ast.Slice | ast.keyword) else parent
        for other in dict.fromkeys([number + 1, number - 1, -number or 1]):
            yield edit(fill(str(other)), shown, number=node)


def bound_by_one(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Move the start or the end of a range or a slice, by one or two."""
    parent = scope.parent(node)
    is_bound = called_name(parent) in ("range", "arange") and node in getattr(parent, "args", [])
    if is_bound or isinstance(parent, ast.Slice):
        shown = scope.parent(parent) if isinstance(parent, ast.Slice) else parent
        bounds = getattr(parent, "args", None) or [getattr(parent, "lower", None), None]
        does = "starts" if node is bounds[0] and len(bounds) > 1 else "stops"
        is_step = node is getattr(parent, "step", None) or node in bounds[2:]
        if is_step:
            return
        for shift in ("+ 1", "- 1", "+ 2", "- 2"):
            when = "early" if shift[0] == "+" else "late"
            yield edit(fill(f"A {shift}", A=node), shown, does=does, when=when)


def value_by_one(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Add or subtract 1 in an index, a result, or one side of a comparison."""
    parent = scope.parent(node)
    is_index = isinstance(parent, ast.Subscript) and node is parent.slice
    is_plain = isinstance(node, ast.Name) or called_name(node) == "len"
    if not is_plain or is_stored(node):
        return
    if is_index or isinstance(parent, ast.Return | ast.Compare | ast.Assign):
        for template in ("A + 1", "A - 1"):
            yield edit(fill(template, A=node), parent, value=node)


def other_size_of_number(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Replace a float with its reciprocal, or with a common constant."""
    if isinstance(node, ast.Constant) and type(node.value) is float and node.value:
        for other in dict.fromkeys([1 / node.value, 1e-8, 0, 1, 0.5, 2]):
            if other != node.value:
                yield edit(ast.Constant(other), scope.parent(node), number=node)


def negated_number(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Negate a constant that is assigned, or that stands in a list."""
    if isinstance(node, ast.Constant) and isinstance(scope.parent(node), ast.List | ast.Assign):
        yield edit(fill("-A", A=node), scope.parent(node), number=node)


def other_start(node: Any, _: Scope) -> Iterator[Any]:
    """Give a variable another first value."""
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant | ast.UnaryOp):
        for value in ("float('inf')", "0"):
            yield altered(node, value=fill(value))


def other_truth(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Swap True with False."""
    if isinstance(node, ast.Constant) and type(node.value) is bool:
        yield edit(ast.Constant(not node.value), scope.parent(node), value=node)


def results_as(template: str) -> Rule:
    """Return a rule that puts what is returned, or each item of it, in the template as `A`."""

    def rule(node: Any, _: Scope) -> Iterator[Any]:
        match node:
            case ast.Return(ast.Tuple(items) | ast.List(items)):
                yield altered(
                    node, value=ast.Tuple([fill(template, A=item) for item in items], ast.Load())
                )
            case ast.Return(ast.expr() as value):
                yield altered(node, value=fill(template, A=value))

    return rule


def wrapped(*templates: str, parents: tuple[type, ...] = (ast.BinOp,)) -> Rule:
    """Return a rule that puts a value in each template as `A`, such as "A / 2".

    It applies to a value that is assigned or returned, or whose parent is one of `parents`.
    """

    def rule(node: Any, scope: Scope) -> Iterator[Replacement]:
        kinds = ast.Name | ast.Call | ast.BinOp | ast.Subscript | ast.Attribute | ast.Compare
        if not isinstance(node, kinds) or is_stored(node) or scope.is_called(node):
            return
        parent = scope.parent(node)
        if isinstance(parent, (ast.Assign, ast.AugAssign, ast.Return, *parents)):
            for template in templates:
                yield edit(fill(template, A=node), parent if isinstance(node, ast.Name) else node)

    return rule


def shape_as_argument(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Pass an array's shape in place of the array, as the last argument or by keyword."""
    parent = scope.parent(node)
    is_last = isinstance(parent, ast.Call) and node in parent.args[-1:]
    if isinstance(node, ast.Name | ast.Subscript) and (is_last or isinstance(parent, ast.keyword)):
        yield edit(fill("A.shape", A=node), parent, value=node)


def as_elsewhere(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Put `x - c` in place of `x`, where the function has `x - c` in another place."""
    if not isinstance(node, ast.Name) or is_stored(node) or node.id not in scope.variables:
        return
    around = scope.path_to(node)
    for other in scope.nodes:
        is_about_it = isinstance(other, ast.BinOp) and getattr(other.left, "id", "") == node.id
        if is_about_it and other not in around:
            yield edit(other, around[1], name=node.id, other=other)


def with_variable_added(node: Any, scope: Scope) -> Iterator[Any]:
    """Add one of the function's variables to a result, or subtract it."""
    if isinstance(node, ast.Assign | ast.Return) and isinstance(node.value, ast.Call | ast.BinOp):
        for name in scope.variables[:MAX_TERMS]:
            for sign in "+-":
                yield altered(node, value=fill(f"A {sign} {name}", A=node.value))


def when_error(pattern: str, rule: Rule) -> Rule:
    """Return `rule`, limited to answers whose error matches this regular expression."""

    def guarded(node: Any, scope: Scope) -> Any:
        return rule(node, scope) if scope.context.in_error(f"({pattern})") else ()

    return guarded


def when_result(words: str, *rules: Rule) -> Iterator[Rule]:
    """Yield each rule, limited to answers where the message about the result matches `words`."""
    for rule in rules:
        yield functools.partial(_if_result, words, rule)


def _if_result(words: str, rule: Rule, node: Any, scope: Scope) -> Any:
    return rule(node, scope) if re.search(words, scope.context.problem) else ()


def with_unused(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Add, or multiply by, a variable that nothing reads."""
    is_result = isinstance(scope.parent(node), ast.Assign | ast.AugAssign | ast.Return)
    is_term = isinstance(node, ast.Call | ast.BinOp | ast.Attribute) and not scope.is_called(node)
    if is_term and (is_result or called_name(node) == "dot") and not is_stored(node):
        for name in scope.unused[:MAX_REORDERED]:
            for sign in "+*/":
                yield edit(fill(f"A {sign} {name}", A=node), scope.statement_of(node), name=name)


def over_batch(node: Any, scope: Scope) -> Iterator[Any]:
    """Divide what is returned by the length of the first argument."""
    if isinstance(node, ast.Return) and node.value and scope.parameters:
        yield altered(node, value=fill(f"A / len({scope.parameters[0]})", A=node.value))


def copied(node: Any, _: Scope) -> Iterator[Any]:
    """Add `.copy()` to an assignment that would otherwise share an array's memory."""
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name | ast.Subscript):
        yield altered(node, value=fill("A.copy()", A=node.value))
    if isinstance(node, ast.Assign) and called_name(node.value) in ("reshape", "detach"):
        yield altered(node, value=fill("A.copy()", A=node.value))


def whole_index(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Turn an index into an int."""
    if not isinstance(node, ast.Name | ast.Call | ast.Subscript):
        return
    for one in scope.path_to(node)[1:3]:  # its parent or, for `a[i, j]`, the one above
        if isinstance(one, ast.Subscript) and node in getattr(one.slice, "elts", [one.slice]):
            for template in ("int(A)", "int(A.asscalar())", "A.astype(int)"):
                yield edit(fill(template, A=node), one, index=node)
            yield edit(fill("A.asnumpy().astype(int)", A=node), one, index=node)


def without_operand(node: Any, _: Scope) -> Iterator[Replacement]:
    """Drop one operand of an arithmetic operator, an `and` or an `or`."""
    if isinstance(node, ast.BinOp):
        yield edit(node.left, part=node.right)
        yield edit(node.right, part=node.left)
    if isinstance(node, ast.BoolOp):
        for part in node.values:
            rest = [one for one in node.values if one is not part]
            yield edit(rest[0] if len(rest) == 1 else altered(node, values=rest), part=part)


def without_call(node: Any, _: Scope) -> Iterator[Replacement]:
    """Turn `f(x)` or `x.f()` into `x`."""
    if operand := _operand(node):
        yield edit(operand, name=called_name(node))


def without_index(node: Any, _: Scope) -> Iterator[Replacement]:
    """Turn `a[i]` into `a`."""
    if isinstance(node, ast.Subscript) and not is_stored(node):
        yield edit(node.value, whole=node.value)


def other_slice(node: Any, _: Scope) -> Iterator[Any]:
    """Replace a slice with one that takes every second item, or reverses them."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        for template in ("A[::2]", "A[1::2]", "A[::-1]"):
            yield fill(template, A=node.value)


def every_second(node: Any, _: Scope) -> Iterator[Replacement]:
    """Make a `for` take every second item."""
    if isinstance(node, ast.For) and isinstance(node.iter, ast.Name):
        yield edit(altered(node, iter=fill("A[::2]", A=node.iter)))


def loop_reversed(node: Any, _: Scope) -> Iterator[Any]:
    """Make a `for` run backwards."""
    if isinstance(node, ast.For):
        yield altered(node, iter=fill("list(A)[::-1]", A=node.iter))
