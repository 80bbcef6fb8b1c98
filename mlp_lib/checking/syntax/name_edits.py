"""Rules that put one name in another's place. See repairs.py for what a rule is."""

import ast
import builtins
import difflib
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from .patterns import NAMES_OF_ND, altered, called_name, dotted_name, fill, rebuilt
from .repairs import Replacement, edit
from .scope import LIBRARIES, PYTHON_NAMES, Scope, is_stored, nearest
from .words import KEYWORDS, NUMPY, OTHER_KEYWORDS, UNKNOWN_KEYWORD, functions, methods

UNDEFINED = r"^NameError: name '(\w+)'"
UNKNOWN_ATTRIBUTE = r"^AttributeError: .* has no attribute '(\w+)'"
COMMON_NAMES = ("nd", "np", "autograd", "True", "False", "None", "len", "range", "zip", "enumerate")
# Each string is a group of functions that are mistaken for each other.
ALIKE = [
    *("sum mean", "max min", "maximum minimum", "max maximum", "min minimum", "argmax argmin"),
    *("log log2 log10 log1p", "rand randn", "normal uniform", "zeros ones", "zeros_like ones_like"),
    *("any all", "append extend", "append add", "square sqrt", "softmax log_softmax", "exp log"),
    *("max mean", "max sum", "max argmax", "min argmin", "zeros zeros_like", "ones ones_like"),
    *("zeros empty", "var std", "relu sigmoid tanh", "pop popleft", "record pause"),
    *("relu relu_backward", "asnumpy asscalar", "range enumerate", "randn uniform"),
]
MAX_OTHER_NAMES = 4
FEW_VARIABLES = 8


def undefined_name(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Replace the name that a NameError is about, wherever it stands."""
    name = scope.context.in_error(UNDEFINED) if node is scope.function else ""
    uses = [one for one in scope.nodes if getattr(one, "id", None) == name]
    if not uses or name in scope.variables:  # then it is only out of place here
        return
    known = [*scope.context.functions, *COMMON_NAMES]
    known += [one.name for one in scope.nodes if isinstance(one, ast.FunctionDef)]
    others = nearest(name, known, 1) if scope.is_called(uses[0]) else []
    if name in functions() and scope.is_called(uses[0]):
        others.insert(0, f"nd.{name}")
    others += difflib.get_close_matches(name, known, 1, 0.7)
    others += nearest(name, scope.variables, 2 * MAX_OTHER_NAMES)
    for other in [*others, *_sizes(scope), "1e-8"]:  # the last for an epsilon that was never set
        yield edit(_renamed(node, name, other), scope.statement_of(uses[0]), name=name)


def own_for_global(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Use one of the function's own variables in place of one of the notebook's."""
    if node is not scope.function:
        return
    first_uses: dict[str, ast.AST] = {}
    for one in scope.nodes:
        if isinstance(one, ast.Name) and scope.is_outside(one.id) and not scope.is_called(one):
            first_uses.setdefault(one.id, one)
    for name, use in first_uses.items():
        for other in [*nearest(name, scope.variables, 2 * MAX_OTHER_NAMES), *_sizes(scope)]:
            yield edit(_renamed(node, name, other), scope.statement_of(use), name=name)


def _sizes(scope: Scope) -> list[str]:
    """Return the code for the first argument's number of rows, and of columns."""
    return [f"{name}.shape[{axis}]" for name in scope.parameters[:1] for axis in (0, 1)]


def _renamed(node: ast.AST, name: str, code: str) -> ast.AST:
    """Return a copy of the tree with `code` in place of each use of `name`."""

    def change(old: ast.AST, new: ast.AST) -> ast.AST:
        return fill(code) if getattr(old, "id", "") == name else new

    return rebuilt(node, change)


def misspelt_attribute(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Replace the attribute that an AttributeError is about with one that is spelt alike."""
    if isinstance(node, ast.Attribute) and node.attr == scope.context.in_error(UNKNOWN_ATTRIBUTE):
        known = _attributes_of(scope.context.in_error(r"^AttributeError: (?:module )?'([\w.]+)'"))
        for name in difflib.get_close_matches(node.attr, known, 2, 0.7):
            yield edit(altered(node, attr=name), name=node.attr)


def _attributes_of(owner: str) -> list[str]:
    """Return the attributes of a class or a module, given its name in an AttributeError."""
    if owner == "NDArray":
        return sorted(methods())
    is_known = owner in ("list", "set", "dict")
    return dir(getattr(builtins, owner) if is_known else sys.modules.get(owner))


def other_attribute(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Read something that an array has, or the array itself, in place of what it lacks."""
    if isinstance(node, ast.Attribute) and node.attr == scope.context.in_error(UNKNOWN_ATTRIBUTE):
        yield edit(node.value, name=node.attr)
        for name in ("grad", "shape", "T", "append", "add"):
            yield edit(altered(node, attr=name), name=node.attr)


def misspelt_variable(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Replace a name that is not the function's own, but is spelt almost like one that is."""
    if isinstance(node, ast.Name) and scope.is_outside(node.id):
        for name in difflib.get_close_matches(node.id, scope.variables, 1, 0.65):
            yield edit(ast.Name(name, ast.Load()), scope.statement_of(node), name=node.id)


def misspelt_keyword(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Replace the keyword that an error is about with one that is spelt alike, or drop it."""
    if not isinstance(node, ast.Call):
        return
    name = scope.context.in_error(UNKNOWN_KEYWORD)
    for wrong in node.keywords:
        if wrong.arg == name:
            rest = [one for one in node.keywords if one is not wrong]
            alike = difflib.get_close_matches(name, KEYWORDS, 2, 0.5)
            for other in alike:
                yield edit(altered(node, keywords=[*rest, altered(wrong, arg=other)]), name=name)
            if not alike and name not in OTHER_KEYWORDS:
                yield edit(altered(node, keywords=rest), name=name)


def unused_variable(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Replace a variable with one that nothing reads."""
    if isinstance(node, ast.Name) and not is_stored(node) and node.id in scope.variables:
        for other in nearest(node.id, scope.unused, MAX_OTHER_NAMES - 1):
            yield edit(
                ast.Name(other, ast.Load()), _shown_around(node, scope), name=node.id, unused=other
            )


def other_variable(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Replace a variable with one that is spelt alike, or that was set shortly before."""
    if not isinstance(node, ast.Name) or is_stored(node) or node.id not in scope.variables:
        return
    others = nearest(node.id, scope.variables, MAX_OTHER_NAMES)
    others += _set_last(scope, node)
    if len(scope.variables) <= FEW_VARIABLES or scope.context.error:
        others += nearest(node.id, scope.variables, FEW_VARIABLES)
    for other in dict.fromkeys(others):
        yield edit(ast.Name(other, ast.Load()), _shown_around(node, scope), name=node.id)


def _set_last(scope: Scope, node: ast.AST) -> list[str]:
    """Return the variables that were assigned last before a node."""
    before = scope.nodes[: scope.nodes.index(node)]
    names = [one.id for one in before if isinstance(one, ast.Name) and is_stored(one)]
    return [name for name in names[-MAX_OTHER_NAMES:] if name != getattr(node, "id", "")]


def _shown_around(node: ast.AST, scope: Scope) -> ast.AST:
    """Return enough of the code around a name for a student to find it."""
    for one in scope.path_to(node)[1:]:
        if isinstance(one, ast.Call | ast.BinOp | ast.Compare | ast.stmt):
            return one
    return node


def variables_swapped(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Exchange two of the function's arguments throughout one line."""
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Return):
        used = {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}
        arguments = [name for name in scope.parameters if name in used]
        for first, second in itertools.combinations(arguments, 2):
            new = _renamed(node, first, "_first")
            new = _renamed(new, second, first)
            new = _renamed(new, "_first", second)
            yield edit(new, first=first, second=second)


def loop_index_for_number(node: Any, scope: Scope) -> Iterator[Any]:
    """Inside a `for`, replace `a[0]` with `a[i]`, or with the variable that the loop sets last."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        for loop in scope.path_to(node):
            if isinstance(loop, ast.For) and isinstance(loop.target, ast.Name):
                yield altered(node, slice=ast.Name(loop.target.id, ast.Load()))
                for last in loop.body[-1:]:  # as in `previous = width`
                    if isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Name):
                        yield ast.Name(last.targets[0].id, ast.Load())


def for_fixed_number(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Use an argument, or a size, in place of a number."""
    if not isinstance(node, ast.Constant) or type(node.value) not in (int, float):
        return
    others = [name for name in scope.parameters if name in scope.unused and node.value]
    if node.value not in (0, 1, 2):
        others += [*scope.parameters, *_sizes(scope)]
    for other in dict.fromkeys(others):
        yield edit(fill(other), _shown_around(node, scope), number=node)


def for_index_of(node: Any, scope: Scope) -> Iterator[Any]:
    """Use a variable in place of a search for a value's position."""
    if called_name(node) == "index":
        yield from map(ast.Name, scope.variables)


def other_string(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Replace a string that the exercise never passes with each one that it does."""
    strings = scope.context.strings
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value not in strings:
        for other in nearest(node.value, strings, len(strings)):
            yield edit(ast.Constant(other), scope.parent(node), string=node)


def other_function(node: Any, _: Scope) -> Iterator[Replacement]:
    """Call a function that this one is mistaken for, such as `mean` for `sum`."""
    name = called_name(node)
    if not name:
        return
    for group in map(str.split, ALIKE):
        if name not in group:
            continue
        for other in group:
            if other == name:
                continue
            if isinstance(node.func, ast.Name):
                function = ast.Name(other, ast.Load())
            else:
                function = altered(node.func, attr=other)
            yield edit(altered(node, func=function), name=name)


def mxnet_for_numpy(node: Any, _: Scope) -> Iterator[Replacement]:
    """Call `nd`'s function in place of NumPy's, `math`'s or `random`'s of the same name."""
    match node:
        case ast.Call(ast.Attribute(owner, name)) if dotted_name(owner) in NUMPY:
            library = "Python's" if dotted_name(owner) in ("math", "random") else "NumPy's"
            if name in functions() and name not in ("eye", "zeros", "ones", "arange"):
                yield edit(altered(node, func=fill(f"nd.{name}")), node.func, whose=library)


def mxnet_for_python(node: Any, _: Scope) -> Iterator[Replacement]:
    """Call `nd`'s function in place of one of Python's built-ins, such as `max` or `sum`."""
    match node:
        case ast.Call(ast.Name("max" | "min" as name), [_, _]):
            yield edit(altered(node, func=fill(f"nd.{name}imum")), name=name)
        case ast.Call(ast.Name(name), [_]) if name in functions() and name in PYTHON_NAMES:
            yield edit(altered(node, func=fill(f"nd.{name}")), name=name)
            yield edit(fill(f"nd.{name}(A, axis=1, keepdims=True)", A=node.args[0]), name=name)
            yield edit(fill(f"nd.{name}(A, axis=1)", A=node.args[0]), name=name)


def numpy_for_mxnet(node: Any, _: Scope) -> Iterator[Any]:
    """Call NumPy's function in place of `nd`'s of the same name."""
    match node:
        case ast.Call(ast.Attribute(owner, name)) if dotted_name(owner) in NAMES_OF_ND:
            yield altered(node, func=fill(f"np.{name}"))


def is_library(node: ast.AST) -> bool:
    """Whether this is a library's name, or a dotted name that starts with one: `nd.sum`."""
    return dotted_name(node).partition(".")[0] in LIBRARIES
