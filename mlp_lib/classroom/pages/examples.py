"""Anonymise a wrong answer, so that the class can be shown its logic and nothing personal."""

import ast
import re
from collections.abc import Set
from dataclasses import replace
from pathlib import Path

from ...checking.verdict import Finding, Panel
from ...notebook.reading import read_notebook
from .neutral_names import NAME, NeutralNames, Renamer, names_bound_by

MAX_LENGTH = 3000  # of an example
MAX_SOURCE_LENGTH = 10 * MAX_LENGTH
HIDDEN = "…"
# Strings that an operator takes as a setting. They are part of the logic.
SETTING = re.compile(r"(u?int|float)\d+|bool|write|add|null|clip|wrap|[a-z_]{0,2}")
QUOTED_CODE = re.compile(r"`([^`\n]+)`")
STRING_OR_COMMENT = re.compile(
    r"""
      (?:\b[rbfRBF]{1,2})? (?P<quote>\"\"\"|'''|"|') (?P<text>(?:\\.|.)*?) (?:(?P=quote)|\Z)
    | [ ]* \# [^\n]*
    """,
    re.VERBOSE | re.DOTALL,
)
# How a panel describes a value that is no table of numbers.
PANEL_WORDS = {"a", "an", "another", "of", "function", "empty", "NumPy", "NoneType", "nan", "inf"}


def given_names(released: Path) -> frozenset[str]:
    """Return the names in a released notebook's code and `quoted code`.

    Empty if the file is missing.
    """
    if not released.is_file():
        return frozenset()
    names = set()
    for cell in read_notebook(released).cells:
        code = cell.source
        if not cell.is_code:
            code = "\n".join(QUOTED_CODE.findall(code))
        names.update(NAME.findall(STRING_OR_COMMENT.sub(" ", code)))
    return frozenset(names)


def anonymise(code: str, finding: Finding, given: Set[str]) -> tuple[str, Finding]:
    """Take the student's own words out of an answer, and out of what the checker said about it.

    Comments, docstrings, prints and strings go. Every name that the student chose becomes a
    neutral one such as `var1`, the same in the code and in the finding. The names in `given`,
    builtins and the libraries' names stay. The code is "" if it does not parse, or is too long.
    """
    names = NeutralNames(given)
    code = _anonymous_code(code, names)
    outputs = _anonymous_outputs(finding, names)
    message = _anonymous_message(finding.message, names)
    # An error's text and lines, and what was printed, are the student's own.
    return code, replace(finding, message=message, outputs=outputs, detail="", printed="")


def _anonymous_code(source: str, names: NeutralNames) -> str:
    try:
        tree = ast.parse(source[:MAX_SOURCE_LENGTH])
        renamer = Renamer(names, tree)
        tree.body = _needed_statements(tree.body)
        code = ast.unparse(renamer.visit(_WithoutText().visit(tree)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""
    return code if len(code) <= MAX_LENGTH else ""


def _needed_statements(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return a cell's functions and what they use, without try-outs or a student's signature."""
    functions = [one for one in statements if _is_answer_or_helper(one)]
    if not functions:
        return statements
    used: set[str] = set()
    for function in functions:
        used.update(node.id for node in ast.walk(function) if isinstance(node, ast.Name))
    return [one for one in statements if one in functions or used & _defined_by(one)]


def _is_answer_or_helper(statement: ast.stmt) -> bool:
    """Whether a statement is a function, or a class with a base, such as a Gluon block."""
    if isinstance(statement, ast.ClassDef):
        return bool(statement.bases)
    return isinstance(statement, ast.FunctionDef)


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Assign | ast.Import | ast.ImportFrom):
        return names_bound_by(statement)
    return set()


class _WithoutText(ast.NodeTransformer):
    """Drops docstrings and prints, and hides every string that is not a setting."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Constant() | ast.Call(func=ast.Name(id="print" | "display")):
                return None
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str | bytes) and not SETTING.fullmatch(str(node.value)):
            return ast.Constant(HIDDEN)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return ast.Constant(HIDDEN)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        node = super().generic_visit(node)
        body = getattr(node, "body", None)
        if body == [] and not isinstance(node, ast.Module):
            body.append(ast.Pass())
        return node


def _anonymous_message(message: str, names: NeutralNames) -> str:
    """Anonymise one of the checker's messages, which is prose with code between backticks."""
    parts = []
    for index, part in enumerate(message.split("`")):
        is_code = index % 2 == 1
        parts.append(_anonymous_quote(part, names) if is_code else names.in_prose(part))
    return "`".join(parts)


def _anonymous_quote(quote: str, names: NeutralNames) -> str:
    """Anonymise code that a message quotes. It may be cut short, so it cannot be parsed."""
    parts = []
    done = 0
    for match in STRING_OR_COMMENT.finditer(quote):
        parts.append(names.in_quoted_code(quote[done : match.start()]))
        is_string = match["quote"] is not None
        if is_string:
            parts.append(match[0] if SETTING.fullmatch(match["text"]) else f"'{HIDDEN}'")
        done = match.end()
    parts.append(names.in_quoted_code(quote[done:]))
    return "".join(parts)


def _anonymous_outputs(finding: Finding, names: NeutralNames) -> list[Panel]:
    """Return a finding's output panels, with the student's own words replaced.

    What a function returned can be any text, or an object of the student's own class.

    The inputs, the expected values and the panels' titles are the exercise's own.
    """
    expected = [panel for panel in finding.outputs if panel.title.startswith("expected ")]
    exercise_words = set(PANEL_WORDS)
    for panel in finding.inputs + expected:
        for row in panel.rows:
            exercise_words.update(NAME.findall(" ".join(row)))

    def anonymous_word(match: re.Match[str]) -> str:
        return match[0] if match[0] in exercise_words else names.variable(match[0])

    outputs = []
    for panel in finding.outputs:
        rows = [[NAME.sub(anonymous_word, text) for text in row] for row in panel.rows]
        outputs.append(replace(panel, rows=rows))
    return outputs
