"""Rules that move, add or drop whole statements. See repairs.py for what a rule is."""

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from .patterns import altered, fill, match
from .repairs import Replacement, Rule, edit
from .scope import Scope

LOOPS = (ast.For, ast.While)
BLOCKS = (*LOOPS, ast.With, ast.If)
MAX_LINES_MOVED = 3


def _blocks(node: Any) -> Iterator[tuple[str, list[ast.stmt]]]:
    """Yield a statement's `body` and `orelse`, each with that name, if it has them."""
    if isinstance(node, ast.stmt):
        for name in ("body", "orelse"):
            if getattr(node, name, None):
                yield name, getattr(node, name)


def moved_below_block(kind: type) -> Rule:
    """Return a rule that unindents the last lines of a block, if the very last is of this kind."""

    def rule(node: Any, _: Scope) -> Iterator[Replacement]:
        if not isinstance(node, BLOCKS):
            return
        for name, block in _blocks(node):
            if not isinstance(block[-1], kind):
                continue
            most = MAX_LINES_MOVED if kind is ast.stmt else 1
            movable = len(block) - 1 if name == "body" else len(block)  # a body cannot be empty
            for count in range(1, min(most, movable) + 1):
                shorter = altered(node, **{name: block[:-count]})
                yield edit([shorter, *block[-count:]], block[-count], block=node)

    return rule


def moved_above_block(node: Any, _: Scope) -> Iterator[Replacement]:
    """Take a line out of a loop or a `with`, and put it just before."""
    if isinstance(node, (*LOOPS, ast.With)) and len(node.body) > 1:
        for line in node.body:
            rest = [other for other in node.body if other is not line]
            yield edit([line, altered(node, body=rest)], line, block=node)


def moved_into_block_above(node: Any, _: Scope) -> Iterator[Replacement]:
    """Indent the lines that follow a block."""
    for name, block in _blocks(node):
        for i, above in enumerate(block):
            if not isinstance(above, BLOCKS):
                continue
            for end in range(i + 2, min(i + 1 + MAX_LINES_MOVED, len(block)) + 1):
                longer = altered(above, body=[*above.body, *block[i + 1 : end]])
                lines = [*block[:i], longer, *block[end:]]
                yield edit(altered(node, **{name: lines}), block[i + 1], block=above)


def moved_into_block_below(node: Any, _: Scope) -> Iterator[Replacement]:
    """Move a line to the start of a later loop or `with`."""
    for name, block in _blocks(node):
        for (i, line), (j, below) in itertools.combinations(enumerate(block), 2):
            if isinstance(below, (*LOOPS, ast.With)) and not isinstance(line, ast.FunctionDef):
                longer = altered(below, body=[line, *below.body])
                lines = [*block[:i], *block[i + 1 : j], longer, *block[j + 1 :]]
                yield edit(altered(node, **{name: lines}), line, block=below)


def given_own_loop(node: Any, _: Scope) -> Iterator[Replacement]:
    """Repeat an earlier `for` around a line that uses its variable after it has ended."""
    for name, block in _blocks(node):
        for loop, line in itertools.combinations(block, 2):
            if not isinstance(loop, ast.For) or isinstance(line, (*LOOPS, ast.Return)):
                continue
            if left_over := sorted(_names(loop.target) & _names(line)):
                lines = [altered(loop, body=[line]) if one is line else one for one in block]
                yield edit(altered(node, **{name: lines}), line, name=left_over[0])


def _names(node: ast.AST) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}


def moved_earlier(node: Any, _: Scope) -> Iterator[Replacement]:
    """Change the order of a block's lines, by moving one of them up or down."""
    for name, block in _blocks(node):
        movable = [i for i, line in enumerate(block) if not isinstance(line, ast.Return)]
        pairs = sorted(itertools.combinations(movable, 2), key=lambda pair: pair[1] - pair[0])
        for i, j in pairs:
            if j - i > MAX_LINES_MOVED or _needs(block[j], block[i]):
                continue
            up = [*block[:i], block[j], *block[i:j], *block[j + 1 :]]
            yield edit(altered(node, **{name: up}), block[j], other=block[i])
            if j > i + 1:
                down = [*block[:i], *block[i + 1 : j + 1], block[i], *block[j + 1 :]]
                yield edit(altered(node, **{name: down}), block[j], other=block[i])


def _needs(later: ast.stmt, earlier: ast.stmt) -> bool:
    """Whether the earlier line makes a new variable that the later one reads."""
    if not isinstance(earlier, ast.Assign) or not isinstance(earlier.targets[0], ast.Name):
        return False
    name = earlier.targets[0].id
    return name in _names(later) and name not in _names(earlier.value) and not _is_plain(earlier)


def _is_plain(line: ast.Assign) -> bool:
    return isinstance(line.value, ast.Constant | ast.Name)


def returning(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Add the `return` that a function lacks."""
    if not isinstance(node, ast.FunctionDef) or isinstance(node.body[-1], ast.Return):
        return
    last = node.body[-1]
    if isinstance(last, ast.Expr):
        value = (match("print(A)", last.value) or {}).get("A", last.value)
        yield edit(altered(node, body=[*node.body[:-1], ast.Return(value)]), function=node.name)
    values = [one.value for one in ast.walk(node) if isinstance(one, ast.Return)]
    values += [ast.Name(name, ast.Load()) for name in reversed(scope.variables)]
    if 1 < len(scope.unused) <= 3:
        values += [fill(", ".join(order)) for order in itertools.permutations(scope.unused)]
    for value in values:
        yield edit(altered(node, body=[*node.body, ast.Return(value)]), function=node.name)


def returning_value(node: Any, scope: Scope) -> Iterator[Any]:
    """Return what the last line of a branch works out."""
    parent = scope.parent(node)
    is_last = isinstance(parent, ast.If) and node in (*parent.body[-1:], *parent.orelse[-1:])
    if is_last and isinstance(node, ast.Expr | ast.Assign):
        yield ast.Return(node.value)


def result_kept(node: Any, scope: Scope) -> Iterator[Any]:
    """Assign the result of a line that only works something out."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.BinOp):
        for name in scope.variables:
            if name in _names(node):
                yield fill("A = B", A=ast.Name(name, ast.Load()), B=node.value)
        match node.value:
            case ast.BinOp(ast.Name() | ast.Attribute() | ast.Subscript() as left, sign, right):
                yield ast.AugAssign(left, sign, right)


def not_in_place(node: Any, _: Scope) -> Iterator[Any]:
    """Turn `a += b` into `a = a + b`, and likewise for the other operators."""
    if isinstance(node, ast.AugAssign):
        yield fill("A = B", A=node.target, B=ast.BinOp(node.target, node.op, node.value))


def _is_worked_out(node: ast.AST) -> bool:
    """Whether an expression uses any name, and so is not a constant."""
    return any(isinstance(one, ast.Name) for one in ast.walk(node))


def added_up(node: Any, _: Scope) -> Iterator[Replacement]:
    """Add to a variable in place of setting it."""
    if isinstance(node, ast.Assign) and _is_worked_out(node.value):
        target = node.targets[0]
        yield edit(fill("A = A + B", A=target, B=node.value), target=target)


def sign_before_equals(node: Any, _: Scope) -> Iterator[Any]:
    """Read `a =- b` as `a -= b`."""
    if not isinstance(node, ast.Assign) or not _is_worked_out(node.value):
        return
    for sign in "+-":
        if found := match(f"A = {sign}B", node):
            yield fill(f"A {sign}= B", **found)


def written_back(node: Any, scope: Scope) -> Iterator[Any]:
    """Write what the function returns into its first arguments."""
    if isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple | ast.List):
        count = len(node.value.elts)
        parameters = scope.parameters[:count]
        if not parameters or count > 3:
            return
        for names in itertools.permutations(parameters):
            targets = ", ".join(f"{name}[:]" for name in names)
            yield fill(f"{targets} = A", A=node.value)


def helper_called(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Add a call of an inner function that the rest of the answer never calls."""
    if node is not scope.function:
        return
    lines = [line for line in node.body if not isinstance(line, ast.FunctionDef)]
    for helper in node.body[:-1]:
        if isinstance(helper, ast.FunctionDef) and all(helper.name not in _names(n) for n in lines):
            arguments = ", ".join(scope.parameters[: len(helper.args.args)])
            call = ast.Expr(fill(f"{helper.name}({arguments})"))
            after = node.body.index(helper) + 1
            for place in dict.fromkeys([len(node.body) - 1, after]):
                body = [*node.body[:place], call, *node.body[place:]]
                yield edit(altered(node, body=body), name=helper.name)


def dropped(node: Any, _: Scope) -> Iterator[Any]:
    """Drop one simple statement."""
    if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.Break | ast.Continue):
        yield ast.Pass()


def without_condition(node: Any, _: Scope) -> Iterator[Any]:
    """Replace an `if` with one of its branches."""
    if isinstance(node, ast.If):
        yield node.orelse or ast.Pass()
        yield node.body


def condition_reversed(node: Any, _: Scope) -> Iterator[Replacement]:
    """Put `not` before a condition."""
    if isinstance(node, ast.If | ast.While | ast.IfExp):
        yield edit(altered(node, test=ast.UnaryOp(ast.Not(), node.test)), node.test)


def as_loop(node: Any, _: Scope) -> Iterator[Any]:
    """Turn an `if` with no `else` into a `while`."""
    if isinstance(node, ast.If) and not node.orelse:
        yield ast.While(node.test, node.body, [])


def other_variable_assigned(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Store a result that nothing reads under one of the names that it was made from."""
    if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") in scope.unused:
        for name in scope.variables:
            if name in scope.names_read:
                yield edit(
                    altered(node, targets=[ast.Name(name, ast.Load())]), name=node.targets[0]
                )
