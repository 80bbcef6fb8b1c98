"""Mistakes that the text or the error shows: habits from other libraries, and misspellings."""

import ast
import difflib
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import name_edits
from .patterns import NAMES_OF_ND, altered, dotted_name, fill, text
from .repairs import Replacement, after_error, certain, edit
from .scope import Scope
from .words import OTHER_KEYWORDS, OTHER_LIBRARIES, OTHER_WORDS, functions, in_mxnet, methods

THROUGH_NUMPY = "_repair_through_numpy"  # see ../sources.py


def _own_word(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Call MXNet's operation in place of one that it lacks."""
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
        return
    name = node.func.attr
    foreign = _foreign_call(node.func.value, name, node.args, scope)
    if foreign is None:
        return
    args, why = foreign
    word, known = OTHER_WORDS.get(name, name), functions() | methods()
    if word not in known:
        if callable(getattr(np, word, None)):
            yield edit(fill(f"{THROUGH_NUMPY}({word!r}, *R)", R=(args, node.keywords)), why=why)
        alike = difflib.get_close_matches(name, sorted(known), 1, 0.8)
        word = alike[0] if alike else ""
    if word in functions():
        yield edit(fill(f"nd.{word}(*R)", R=(args, node.keywords)), why=why)
    elif word and args:
        yield edit(fill(f"A.{word}(*R)", A=args[0], R=(args[1:], node.keywords)), why=why)


def _foreign_call(
    owner: ast.expr, name: str, args: list[ast.expr], scope: Scope
) -> tuple[list[ast.expr], str] | None:
    """If MXNet lacks `owner.name(*args)`, return the call's operands and what to tell the student.

    The operands of a method start with its owner.
    """
    if hasattr(list, name) or hasattr(dict, name) or hasattr(set, name):
        return None
    if dotted_name(owner) in OTHER_LIBRARIES:
        return args, f"`{dotted_name(owner)}` is another library. Use MXNet's `nd`."
    if dotted_name(owner) in NAMES_OF_ND and name not in functions():
        return args, in_mxnet(name, is_method=False)
    if name_edits.is_library(owner) or name in methods():
        return None
    if name in OTHER_WORDS or f"'NDArray' object has no attribute '{name}'" in scope.context.error:
        return [owner, *args], in_mxnet(name, is_method=True)
    return None  # the owner may not be an array


def _own_keyword(node: Any, scope: Scope) -> Iterator[Replacement]:
    """Use MXNet's keyword in place of another library's, such as `axis` for `dim`."""
    if isinstance(node, ast.keyword) and node.arg in OTHER_KEYWORDS:
        call, ours = scope.parent(node), OTHER_KEYWORDS[node.arg]
        is_numpys = dotted_name(getattr(call, "func", node)).startswith("np.")
        if not is_numpys and "concat" not in dotted_name(getattr(call, "func", node)):
            yield edit(altered(node, arg=ours), call, theirs=node.arg, ours=ours)


def _one_shape(node: Any, _: Scope) -> Iterator[ast.AST]:
    """Turn `zeros(2, 3)` into `zeros((2, 3))`."""
    match node:
        case ast.Call(ast.Attribute(attr="zeros" | "ones" | "empty"), [_, _, *_] as sizes):
            yield altered(node, args=[ast.Tuple(sizes, ast.Load())])


def _arrays_for_where(node: Any, _: Scope) -> Iterator[ast.AST]:
    """Turn the plain numbers in a call of `nd.where` into arrays."""
    match node:
        case ast.Call(ast.Attribute(owner, "where"), [mask, a, b]):
            has_number = any(isinstance(one, ast.Constant | ast.UnaryOp) for one in (a, b))
            if has_number and dotted_name(owner) in NAMES_OF_ND:
                yield fill("nd.where(C, A + 0 * C, B + 0 * C)", C=mask, A=a, B=b)


def _no_boolean_index(node: Any, scope: Scope) -> Iterator[ast.AST]:
    """Rewrite `a[a < 0] = b` with `nd.where`."""
    if "asnumpy" in scope.context.operators and "_scatter_set_nd" not in scope.context.operators:
        return  # the array is NumPy's, which has boolean indexing
    match node:
        case ast.Assign([ast.Subscript(ast.Name() as array, ast.Compare() as mask)], value):
            yield fill("A = nd.where(C, B + 0 * C, A)", A=array, B=value, C=mask)


def _no_raise(node: Any, scope: Scope) -> Iterator[ast.AST]:
    """Drop a `raise NotImplementedError()` that was left beside the student's code."""
    is_beside_work = scope.parent(node) is scope.function and len(scope.function.body) > 1
    if is_beside_work and isinstance(node, ast.Raise) and "NotImplementedError" in text(node):
        yield ast.Pass()


def _called(node: Any, _: Scope) -> Iterator[ast.AST]:
    """Add the brackets to a line such as `y.backward`."""
    match node:
        case ast.Expr(ast.Attribute(attr="backward" | "attach_grad" | "reverse") as method):
            yield altered(node, value=ast.Call(method, [], []))


def _as_power(node: Any, _: Scope) -> Iterator[Any]:
    """Turn `^` into `**`.

    The text is parsed again, since `^` binds less tightly than `*` or `+`.
    """
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor):
        typed = vars(node)["typed"]
        source = f"({ast.get_source_segment(typed.source, typed.node)})"
        power = ast.parse(source.replace("^", "**"), mode="eval").body
        for part in ast.walk(power):
            if hasattr(part, "lineno"):
                vars(part)["typed"] = typed
        yield power


def _one_limit() -> Iterator[str]:
    """Yield rules that turn a `clip` or `clamp` with only a lower limit into `nd.maximum`."""
    for word in ("clip", "clamp"):
        for limit in ("min=B", "a_min=B", "a_min=B, a_max=None", "B, None", "B"):
            yield f"A.{word}({limit}) -> nd.maximum(A, B)"
            yield f"nd.{word}(A, {limit}) -> nd.maximum(A, B)"
        yield f"torch.{word}(A, min=B) -> nd.maximum(A, B)"


HABITS = [
    certain(
        "leftover-raise", "{code} is still there, and ends the call. Delete that line.", _no_raise
    ),
    certain(
        "matmul-operator",
        "NDArrays have no `@`, which {code} uses. The matrix product is `nd.dot`.",
        "A @ B -> nd.dot(A, B)",
    ),
    certain("caret", "In {code}, `^` is not a power. Python's power is `**`.", _as_power),
    certain(
        "one-limit",
        "{code} gives only one limit. MXNet's `clip` needs a lower and an upper one.",
        *_one_limit(),
    ),
    certain(
        "pytorch-keyword",
        "In {code}, `{theirs}` is another library's keyword. MXNet's is `{ours}`.",
        _own_keyword,
    ),
    certain(
        "calls-attribute",
        "{code} calls something that is not a function. In MXNet it takes no round brackets.",
        # For Gluon's parameters, `grad` is a method, and so is `data`.
        after_error("'NDArray' object is not callable", "A.grad() -> A.grad"),
        *(f"A.{name}() -> A.{name}" for name in ("T", "shape", "ndim")),
        *(f"A.{name}(B) -> A.shape[B]" for name in ("size", "shape")),
        "A.size() -> A.shape",
    ),
    certain(
        "no-such-operation",
        "{code} is how PyTorch or NumPy writes it. MXNet has no such thing.",
        "A.float() -> A.astype('float32')",
        "A.double() -> A.astype('float64')",
        "A.long() -> A.astype('int64')",
        "A.tolist() -> A.asnumpy().tolist()",
        "A.numel() -> A.size",
        "A.dim() -> A.ndim",
        "A.ravel() -> A.reshape(-1)",
        "A.sub_(B) -> A.__isub__(B)",
        "A.add_(B) -> A.__iadd__(B)",
        "A.mul_(B) -> A.__imul__(B)",
        "A.copy_(B) -> B.copyto(A)",
        "A.zero_() -> A.__imul__(0)",
        "A.requires_grad = True -> A.attach_grad()",
        "A.requires_grad_(True) -> A.attach_grad()",
        "A.data -= B -> A[:] = A - B",
        after_error("'NDArray' object has no attribute 'data'", "A.data -> A[:]"),
        "A.max(*R).values -> A.max(*R)",
        "nd.random.rand(*R) -> nd.random.uniform(shape=(lambda *sizes: sizes)(*R))",
        "nd.random.random(A) -> nd.random.uniform(shape=A)",
        "nd.rand_like(A) -> nd.random.uniform(shape=A.shape)",
        "nd.randn(*R) -> nd.random.randn(*R)",
        "torch.no_grad() -> autograd.pause()",
    ),
    certain("no-such-operation", "{code} does not work in MXNet. {why}", _own_word),
    certain(
        "sizes-apart", "In {code}, the sizes belong together: a shape is one tuple.", _one_shape
    ),
    certain(
        "numpy-into-mxnet",
        "{code} is given a plain number. Unlike NumPy's, MXNet's `where` takes only NDArrays.",
        _arrays_for_where,
    ),
    certain(
        "mask-as-index",
        "MXNet has no boolean indexing: in {code} it reads the mask's 0s and 1s as row numbers.",
        _no_boolean_index,
    ),
    certain(
        "shared-rows",
        "{code} repeats one list, so a change to any row is a change to all.",
        "[[A] * B] * C -> [[A] * B for _ in range(C)]",
    ),
    certain(
        "undefined-name",
        "{code} uses `{name}`, which is not defined. Compare it with the names that you have.",
        name_edits.undefined_name,
    ),
    certain(
        "not-called",
        "{code} only names a function. It needs round brackets to call it.",
        _called,
    ),
    certain("misspelt", "In {code}, `{name}` is misspelt.", name_edits.misspelt_attribute),
    certain(
        "unknown-keyword",
        "The function in {code} takes no argument `{name}`. Shift+Tab shows those that it takes.",
        name_edits.misspelt_keyword,
    ),
]

# Likely mistakes, which are repaired along with the habits where an error hides the later lines.
SUSPICIONS = [
    certain(
        "undefined-name",
        "{code} uses `{name}`, which is not one of this function's names. Check its spelling.",
        name_edits.misspelt_variable,
    )
]
