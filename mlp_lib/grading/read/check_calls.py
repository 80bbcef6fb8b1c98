"""What an instructor's test cell does with `check`, read from its syntax tree."""

import ast
from collections.abc import Collection, Iterator, Mapping

from .analysis import checked_name, is_check


def checked(tree: ast.Module, known: Collection[str]) -> set[str]:
    """Return the `known` exercises that a cell calls `check` on."""
    return _exercises(list(filter(is_check, ast.walk(tree))), tree, known)


def free_names(tree: ast.Module) -> set[str]:
    """Return the names that a cell checks, except those that it sets itself, as in a loop."""
    bound = {
        n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    bound |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return set(filter(None, map(checked_name, ast.walk(tree)))) - bound


def capping(tree: ast.Module, known: Collection[str]) -> set[str]:
    """Return the exercises that a cell checks without using the score.

    The cell can earn no larger a share of its points than those exercises do.
    """
    return _exercises(list(_discarded(tree)), tree, known)


def is_alone(tree: ast.Module, points: float) -> bool:
    """Whether the cell is one check and nothing else, on the cell's own scale."""
    match tree.body:
        case [ast.Expr(ast.Call() as call)] if checked_name(call):
            scale = _out_of(call)
            return scale is None or (isinstance(scale, ast.Constant) and scale.value == points)
    return False


def with_scores(python: str, scores: Mapping[str, tuple[float, float]]) -> str:
    """Return the code with each `check(name)` replaced by the value that it would return.

    `scores` has each exercise's points and its maximum.
    """

    class Replace(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.AST:
            match node.value:
                case ast.Call() as call if checked_name(call) in scores and not _out_of(call):
                    return ast.Pass()
            return self.generic_visit(node)

        def visit_Call(self, node: ast.Call) -> ast.AST:
            name = checked_name(node) or ""
            if name not in scores:
                return self.generic_visit(node)
            points, most = scores[name]
            return ast.BinOp(
                ast.Constant(points / most), ast.Mult(), _out_of(node) or ast.Constant(most)
            )

    return ast.unparse(Replace().visit(ast.parse(python)))


def _out_of(call: ast.Call) -> ast.expr | None:
    """Return the `out_of` argument of a call of `check`, if it has one."""
    given = [*call.args[1:], *(word.value for word in call.keywords if word.arg == "out_of")]
    return given[0] if given else None


def _exercises(calls: list[ast.AST], tree: ast.Module, known: Collection[str]) -> set[str]:
    """Return the known exercises that these calls of `check` are about.

    A call such as `check(f)`, in a loop, is taken to check every exercise that the cell names.
    """
    named = {checked_name(call) for call in calls}
    if named <= set(known):
        return {name for name in known if name in named}
    return _names_read(tree).intersection(known)


def _discarded(tree: ast.Module) -> Iterator[ast.AST]:
    """Yield the checks whose value neither decides anything nor is the cell's score."""
    last = tree.body[-1] if tree.body else None
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call() as call) if is_check(call):
                is_cells_score = node is last and _out_of(call)
                if not is_cells_score:
                    yield call
            case ast.Expr(
                ast.Call(ast.Name("print" | "display")) | ast.Tuple() | ast.List() | ast.ListComp()
            ):
                yield from filter(is_check, ast.walk(node))
            case ast.Assign([ast.Name(name)], value) if name not in _names_read(tree):
                yield from filter(is_check, ast.walk(value))


def _names_read(tree: ast.Module) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
