"""Replace the names that a student chose with neutral ones: var1, helper1, Class1 and so on.

A name stays only if it is known to be someone else's: the lesson's, Python's or a library's. So
one that the student defined in another cell is replaced too.
"""

import ast
import builtins
import collections
import copy
import functools
import itertools
import keyword
import math
import random
import re
import sys
import unicodedata
from collections.abc import Set

import numpy as np

from ...checking.syntax.words import OTHER_KEYWORDS, OTHER_LIBRARIES, OTHER_WORDS

NAME = re.compile(r"\b[^\W\d]\w*")
QUOTED_NAME = re.compile(
    r"""
    (?P<dot> \. )? (?P<name> \b[^\W\d]\w* )
    (?= (?P<cut> … ) | (?P<equals> =(?!=) ) | )  # what follows it, if it is one of these
    """,
    re.VERBOSE,
)
PYTHON_NAMES = {*keyword.kwlist, *vars(builtins), "self", "cls", "_"}
COURSE_MODULE = re.compile(r"mlp_lib(\.\w+)*")
# The numerical libraries, by the names under which they are usually imported.
LIBRARIES = {"mxnet", "mx", "nd", "autograd", "gluon", "numpy", "np", "math", *OTHER_LIBRARIES}
PACKAGES = {*LIBRARIES, *sys.stdlib_module_names, "mlp_lib", "matplotlib", "scipy"}
LIBRARY_KEYWORDS = {*OTHER_KEYWORDS, *OTHER_KEYWORDS.values(), "out", "dtype", "ctx", "key"}


@functools.cache
def library_attributes() -> frozenset[str]:
    """Return the usual libraries' functions and methods, and PyTorch's words for some."""
    from mxnet import autograd, gluon, nd  # slow, and most commands do without it

    owners = [
        *(nd, nd.random, nd.NDArray, autograd, autograd.Function),
        *(gluon.nn, gluon.nn.Dense, gluon.Parameter, gluon.Trainer),
        *(np, np.random, np.ndarray),
        *(collections, collections.deque, copy, functools, itertools, math, random),
        *(list, dict, set, str, float, type),
    ]
    names = {name for owner in owners for name in dir(owner)}
    return frozenset(names | OTHER_WORDS.keys())


def names_bound_by(tree: ast.AST) -> set[str]:
    """Return the variables and parameters that some code sets, and the names that it imports."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
    return names


class NeutralNames:
    """The new names for one answer. Each is handed out when it is first needed."""

    def __init__(self, given: Set[str]):
        self.given = given
        self.stems: dict[str, str] = {}  # of the names that the answer defines: "var", "helper"…
        self.kept_variables: set[str] = set()  # what the answer imports from libraries
        self.kept_attributes: set[str] = set()  # attributes and keywords that it uses on libraries
        self._new_names: dict[str, str] = {}

    def variable(self, name: str) -> str:
        """Return what to show for a name that stands alone."""
        if name in self.given or name in PYTHON_NAMES or name in LIBRARIES:
            return name
        if name in self.kept_variables:
            return name
        if name not in self.stems and name in library_attributes():  # `exp` for `nd.exp`
            return name
        return self._new_name(name, "var")

    def attribute(self, name: str) -> str:
        """Return what to show for a name after a dot."""
        if name in self.given or name in library_attributes():
            return name
        return self._new_name(name, "attr")

    def _new_name(self, name: str, usual_stem: str) -> str:
        if name not in self._new_names:
            stem = self.stems.get(name, usual_stem)
            taken = {*self.given, *self._new_names.values()}
            number = 1
            while f"{stem}{number}" in taken:
                number += 1
            self._new_names[name] = f"{stem}{number}"
        return self._new_names[name]

    def in_quoted_code(self, code: str) -> str:
        """Rename in a scrap of code without strings: the student's, or the checker's advice."""
        if COURSE_MODULE.fullmatch(code):
            return code
        return QUOTED_NAME.sub(self._quoted_name, unicodedata.normalize("NFC", code))

    def _quoted_name(self, match: re.Match[str]) -> str:
        name = unicodedata.normalize("NFKC", match["name"])  # as Python reads it
        is_library_word = name in self.kept_attributes or name in LIBRARY_KEYWORDS
        if match["cut"]:  # only the start of a name is there
            return match["dot"] or ""
        if match["dot"]:
            return "." + (name if name in self.kept_attributes else self.attribute(name))
        if is_library_word and (match["equals"] or name not in self.stems):
            return name
        if len(name) == 1 and name.isascii() and name not in self.stems:  # the checker's `x.grad`
            return name
        return self.variable(name)

    def in_prose(self, text: str) -> str:
        """Rename in a sentence, which may say of what class a result is.

        A variable such as `row` or `a` is an ordinary word there, and stays.
        """

        def renamed(match: re.Match[str]) -> str:
            word = match[0]
            if self.stems.get(word) == "Class":
                return self.variable(word)
            is_ordinary = len(word) == 1 or (word.isalpha() and word.islower())
            return word if is_ordinary else self._new_names.get(word, word)

        return NAME.sub(renamed, text)


class Renamer(ast.NodeTransformer):
    """Gives every name in a syntax tree its neutral name."""

    def __init__(self, names: NeutralNames, cell: ast.Module):
        """Note what the whole cell defines, since a message may quote any line of it."""
        self.names = names
        self.libraries = set(LIBRARIES)  # the names that stand for a library, or a part of one
        names.stems.update(dict.fromkeys(names_bound_by(cell), "var"))
        for node in ast.walk(cell):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                names.stems[node.name] = "helper"
            elif isinstance(node, ast.ClassDef):
                names.stems[node.name] = "Class"
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._note_import(node)
        for node in ast.walk(cell):
            if isinstance(node, ast.ClassDef):
                self._note_members(node)

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            bound = alias.asname or alias.name.partition(".")[0]
            self.names.stems[bound] = "imported"
            if _package_of(node, alias) in LIBRARIES:
                self.libraries.add(bound)
            if _package_of(node, alias) in PACKAGES and not alias.asname:
                self.names.kept_variables.add(bound)

    def _note_members(self, node: ast.ClassDef) -> None:
        """Keep the names of a class's members that are also a library's attributes.

        A method called `mean` stays after a dot, so it must stay in its `def` too.
        """
        members = set()
        for statement in node.body:
            if isinstance(statement, ast.FunctionDef):
                members.add(statement.name)
            elif isinstance(statement, ast.Assign | ast.AnnAssign):
                members.update(names_bound_by(statement))
        self.names.kept_variables.update(members & library_attributes())

    def _is_library(self, node: ast.expr) -> bool:
        """Whether this is a library or something in one, as `nd` and `nd.random.normal` are."""
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self.libraries

    def visit_Name(self, node: ast.Name) -> ast.AST:
        node.id = self.names.variable(node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        # An attribute of a library stays even if the library lacks it: that may be the mistake.
        is_library = self._is_library(node) and isinstance(node.ctx, ast.Load)
        self.generic_visit(node)
        if is_library:
            self.names.kept_attributes.add(node.attr)
        else:
            node.attr = self.names.attribute(node.attr)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        calls_library = self._is_library(node.func)
        calls_own_function = not calls_library and self._is_own_function(node.func)
        for argument in node.keywords:
            if argument.arg is None:
                continue
            if calls_library or (argument.arg in LIBRARY_KEYWORDS and not calls_own_function):
                self.names.kept_attributes.add(argument.arg)
            else:
                argument.arg = self.names.variable(argument.arg)
        return self.generic_visit(node)

    def _is_own_function(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Attribute):
            return node.attr in self.names.stems and node.attr not in library_attributes()
        return isinstance(node, ast.Name) and node.id in self.names.stems

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        for alias in node.names:
            if _package_of(node, alias) not in PACKAGES:
                alias.name = self._renamed_path(alias.name)
            if alias.asname:
                alias.asname = self.names.variable(alias.asname)
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        self.visit_Import(node)
        if node.module and _package_of(node, node.names[0]) not in PACKAGES:
            node.module = self._renamed_path(node.module)
        return node

    def _renamed_path(self, dotted: str) -> str:
        return NAME.sub(lambda part: self.names.variable(part[0]), dotted)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Rename what other nodes hold as plain text."""
        if isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [self.names.variable(name) for name in node.names]
        elif isinstance(node, ast.MatchClass):
            node.kwd_attrs = [self.names.attribute(name) for name in node.kwd_attrs]
        elif isinstance(node, ast.arg):
            node.arg = self.names.variable(node.arg)
        elif isinstance(node, ast.ClassDef):
            for argument in node.keywords:
                argument.arg = argument.arg and self.names.variable(argument.arg)
        # Functions, classes, `except … as`, type parameters, and the captures of a `match`.
        for field in ("name", "rest"):
            name = getattr(node, field, None)
            if isinstance(name, str):
                setattr(node, field, self.names.variable(name))
        return super().generic_visit(node)


def _package_of(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    module = node.module if isinstance(node, ast.ImportFrom) else alias.name
    return (module or "").partition(".")[0]
