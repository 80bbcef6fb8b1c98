"""A wrong answer as it can be shown to the class: its logic, and nothing personal."""

import ast
import re
from dataclasses import replace

from ...checking.verdict import Finding

MAX_LENGTH = 3000
SETTING = re.compile(r"(u?int|float)\d+|bool|write|add|null|clip|wrap|[a-z_]{0,2}")
QUOTED_CODE = re.compile(r"`[^`]*`")
TEXT_IN_CODE = re.compile(r"""(["'])(.*?)\1| *#[^`]*""")


def plain_code(source: str) -> str:
    """Without comments, docstrings, prints or other text. Empty if it does not parse."""
    try:
        code = ast.unparse(_WithoutText().visit(ast.parse(source[: 10 * MAX_LENGTH])))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""
    return code if len(code) <= MAX_LENGTH else ""


def plain_finding(finding: Finding) -> Finding:
    """An error's text and lines, and what was printed, are the student's own."""
    message = QUOTED_CODE.sub(lambda code: TEXT_IN_CODE.sub(_blanked, code[0]), finding.message)
    return replace(finding, message=message, detail="", printed="")


def _blanked(text: re.Match[str]) -> str:
    return "" if not text[1] else text[0] if SETTING.fullmatch(text[2]) else "'…'"


class _WithoutText(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        called = getattr(node.value, "func", None)
        is_print = isinstance(called, ast.Name) and called.id in ("print", "display")
        return (
            None if is_print or isinstance(node.value, ast.Constant) else self.generic_visit(node)
        )

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        is_text = isinstance(node.value, str | bytes) and not SETTING.fullmatch(str(node.value))
        return ast.Constant("…") if is_text else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return ast.Constant("…")

    def visit_Module(self, node: ast.Module) -> ast.AST:
        """Beside the functions, a cell may hold try-outs, or a name and a number."""
        functions = [one for one in node.body if isinstance(one, ast.FunctionDef)]
        used = {n.id for one in functions for n in ast.walk(one) if isinstance(n, ast.Name)}
        node.body = [
            one
            for one in node.body
            if one in functions or not functions or used & _assigned_by(one)
        ]
        return self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        node = super().generic_visit(node)
        if getattr(node, "body", None) == [] and not isinstance(node, ast.Module):
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node


def _assigned_by(statement: ast.stmt) -> set[str]:
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return {target.id for target in targets if isinstance(target, ast.Name)}
