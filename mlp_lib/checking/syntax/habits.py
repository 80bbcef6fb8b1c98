"""What NumPy, PyTorch and other languages teach, and MXNet does not take."""

import ast
import difflib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .mends import habit
from .patterns import NAMES_OF_ND, altered, fill, text

OTHER_WORDS = {
    **dict.fromkeys(["matmul", "mm"], "dot"),
    **dict.fromkeys(["t", "permute"], "transpose"),
    **{"clamp": "clip", "unsqueeze": "expand_dims", "view": "reshape", "item": "asscalar"},
    **{"numpy": "asnumpy", "clone": "copy", "pow": "power", "ln": "log", "amax": "max"},
    **{"absolute": "abs", "tensor": "array", "asarray": "array"},
    **{"reduce_sum": "sum", "reduce_mean": "mean", "reduce_max": "max", "length": "size"},
    **{"requires_grad_": "attach_grad"},
}
OTHER_KEYWORDS = {"dim": "axis", "keepdim": "keepdims", "keep_dims": "keepdims", "size": "shape"}
OTHER_KEYWORDS |= {"std": "scale", "stddev": "scale", "mean": "loc", "min": "a_min", "max": "a_max"}
OTHER_LIBRARIES = ("torch", "F", "tf")
NUMPY = ("np", "numpy", "math", "np.random", "random")
THROUGH_NUMPY = "_mended_numpy"  # see ../sources.py


@functools.cache
def functions() -> frozenset[str]:
    from mxnet import nd  # not at the top: every nbgrader command imports this file

    return frozenset(name for name in dir(nd) if name[0] != "_")


@functools.cache
def methods() -> frozenset[str]:
    from mxnet import nd

    return frozenset(name for name in dir(nd.NDArray) if name[0] != "_")


def in_mxnet(name: str, is_method: bool) -> str:
    """What MXNet has in place of a name that it lacks."""
    known = methods() if is_method else functions()
    if name in (functions() if is_method else methods()):
        form = f"a function, `nd.{name}(…)`" if is_method else f"a method, `x.{name}`"
        return f"In MXNet, `{name}` is {form}."
    if name in OTHER_WORDS:
        return f"`{name}` is another library's word. MXNet's is `{OTHER_WORDS[name]}`."
    if name == "data" or name.endswith("_"):
        return f"`.{name}` is PyTorch's. An NDArray is read and changed directly."
    if hasattr(np, name):
        return f"`{name}` is NumPy's, and NDArrays have none. Build it from simpler operations."
    if alike := difflib.get_close_matches(name, sorted(known), 1, 0.8):
        return f"MXNet has no `{name}`. The nearest name is `{alike[0]}`."
    return f"MXNet has no `{name}`. Type `nd.` and press Tab to see what there is."


def _missing(node: Any) -> Iterator[tuple[str, list[ast.expr]]]:
    """For a call of what MXNet lacks: its name, and its arguments as a function would take them."""
    match node:
        case ast.Call(ast.Attribute(owner, name), args):
            if text(owner) in OTHER_LIBRARIES or (
                text(owner) in NAMES_OF_ND and name not in functions()
            ):
                yield name, args
            elif not text(owner).startswith((*NAMES_OF_ND[1:], "nd.", "np.", "mx.", "gluon.")):
                is_array = text(owner) not in ("nd", "autograd", *NUMPY)
                yield from [(name, [owner, *args])] * (is_array and name not in methods())


def _own_word(node: Any, _: ast.FunctionDef) -> Iterator[ast.AST]:
    for name, args in _missing(node):
        if hasattr(list, name) or hasattr(dict, name):
            continue
        spellings = difflib.get_close_matches(name, sorted(functions() | methods()), 1, 0.8)
        word = OTHER_WORDS.get(name, name)
        if word not in functions() | methods():
            if callable(getattr(np, word, None)):
                yield fill(f"{THROUGH_NUMPY}({word!r}, *R)", R=(args, node.keywords))
            word = next(iter(spellings), "")
        if word in functions():
            yield fill(f"nd.{word}(*R)", R=(args, node.keywords))
        elif word and args:
            yield fill(f"A.{word}(*R)", A=args[0], R=(args[1:], node.keywords))


def _own_keywords(node: Any, _: ast.FunctionDef) -> Iterator[Any]:
    if isinstance(node, ast.keyword) and node.arg in OTHER_KEYWORDS:
        yield altered(node, arg=OTHER_KEYWORDS[node.arg])


def _one_shape(node: Any, _: ast.FunctionDef) -> Iterator[ast.AST]:
    match node:
        case ast.Call(ast.Attribute(attr="zeros" | "ones" | "empty"), [_, _, *_] as sizes):
            yield altered(node, args=[ast.Tuple(sizes)])


def _arrays_for_where(node: Any, _: ast.FunctionDef) -> Iterator[ast.AST]:
    match node:
        case ast.Call(ast.Attribute(owner, "where"), [mask, a, b]) if text(owner) in NAMES_OF_ND:
            if any(isinstance(one, ast.Constant | ast.UnaryOp) for one in (a, b)):
                yield fill("nd.where(C, A + 0 * C, B + 0 * C)", C=mask, A=a, B=b)


def _no_boolean_index(node: Any, _: ast.FunctionDef) -> Iterator[ast.AST]:
    match node:
        case ast.Assign([ast.Subscript(ast.Name() as array, ast.Compare() as mask)], value):
            yield fill("A = nd.where(C, B + 0 * C, A)", A=array, B=value, C=mask)


def _no_raise(node: Any, _: ast.FunctionDef) -> Iterator[ast.AST]:
    if isinstance(node, ast.Raise) and "NotImplementedError" in text(node):
        yield ast.Pass()


HABITS = [
    habit("leftover-raise", "{} is still there, and ends the call. Delete that line.", _no_raise),
    habit(
        "matmul-operator",
        "NDArrays have no `@`, as in {}. The matrix product is `nd.dot`.",
        "A @ B -> nd.dot(A, B)",
    ),
    habit("caret", "In {}, `^` is not a power: Python's is `**`.", "A ^ B -> A ** B"),
    habit(
        "pytorch-keyword",
        "The keyword in {} is another library's. Look up the operation's own, with Shift+Tab.",
        _own_keywords,
    ),
    habit(
        "one-limit",
        "{} gives one limit. MXNet's `clip` needs both, and `nd.maximum` takes one.",
        *(
            f"{call} -> nd.maximum(A, B)"
            for word in ("clip", "clamp")
            for call in (
                f"C.{word}(A, min=B)",
                f"C.{word}(A, a_min=B)",
                f"nd.{word}(A, B)",
                f"nd.{word}(A, B, None)",
                f"A.{word}(min=B)",
                f"A.{word}(a_min=B)",
                f"A.{word}(B, None)",
                f"A.{word}(B)",
            )
        ),
    ),
    habit(
        "calls-attribute",
        "{} calls an attribute, which takes no round brackets.",
        *(f"A.{name}() -> A.{name}" for name in ("grad", "T", "shape")),
        *(f"A.{name}(B) -> A.shape[B]" for name in ("size", "shape")),
        "A.size() -> A.shape",
    ),
    habit(
        "no-such-operation",
        "MXNet has no operation that is written as in {}.",
        "A.float() -> A.astype('float32')",
        "A.double() -> A.astype('float64')",
        "A.long() -> A.astype('int64')",
        "A.tolist() -> A.asnumpy().tolist()",
        "A.sub_(B) -> A.__isub__(B)",
        "A.add_(B) -> A.__iadd__(B)",
        "A.mul_(B) -> A.__imul__(B)",
        "A.data -> A[:]",
        "nd.random.rand(*R) -> nd.random.uniform(shape=(lambda *sizes: sizes)(*R))",
        "nd.randn(*R) -> nd.random.randn(*R)",
        "torch.no_grad() -> autograd.pause()",
        _own_word,
    ),
    habit("sizes-apart", "In {}, the sizes belong together, as one tuple.", _one_shape),
    habit("numpy-into-mxnet", "In {}, all three must be NDArrays.", _arrays_for_where),
    habit(
        "mask-as-index",
        "MXNet has no boolean indexing: in {} it reads the mask's 0s and 1s as row numbers.",
        _no_boolean_index,
    ),
    habit(
        "shared-rows",
        "{} repeats one list, so a change to any row is a change to all.",
        "[[A] * B] * C -> [[A] * B for _ in range(C)]",
    ),
]
