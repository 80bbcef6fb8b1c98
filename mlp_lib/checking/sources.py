"""Find the notebook's own functions behind an answer, and swap their code for a variant's."""

import __future__

import contextlib
import inspect
import linecache
import textwrap
from collections.abc import Collection, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from mxnet import autograd, nd

from .syntax.code import ANSWER
from .syntax.habits import THROUGH_NUMPY
from .syntax.patterns import ALIASES


def names_reached(function: Any, namespace: dict[str, Any]) -> set[str]:
    """Return the names that a function mentions, itself or through the notebook's helpers."""
    names: set[str] = set()
    visited = set()
    pending: list[Any] = [function]
    while pending:
        item = pending.pop()
        if id(item) in visited:
            continue
        visited.add(id(item))
        if isinstance(item, CodeType):
            names.update(item.co_names)
            pending += [*item.co_consts, *(namespace.get(name) for name in item.co_names)]
        elif inspect.isfunction(item) and item.__globals__ is namespace:
            pending.append(item.__code__)
        elif inspect.isclass(item) and item.__module__ == namespace.get("__name__"):
            pending += vars(item).values()
    return names


def own_functions(
    answer: Any, namespace: dict[str, Any], siblings: Collection[str]
) -> dict[str, FunctionType]:
    """Return the answer, under the key ANSWER, and the notebook's helpers that it uses.

    Of an answer that is a class, `forward` stands for the whole. Its other methods are helpers.
    """
    found = {}
    if inspect.isclass(answer):
        found = _methods_of(answer)
        if found:
            main = "forward" if "forward" in found else list(found)[-1]
            found = {ANSWER: found.pop(main), **found}
    elif _is_plain_function(answer):
        found[ANSWER] = answer
    for name in sorted(names_reached(answer, namespace).difference(siblings)):
        helper = namespace.get(name)
        if helper is not answer and _is_plain_function(helper):
            found.setdefault(name, namespace[name])
    return {name: one for name, one in found.items() if one.__globals__ is namespace}


def globals_of(answer: Any) -> dict[str, Any]:
    """Return the names that a function sees, or that the methods of a class see."""
    if inspect.isclass(answer):
        answer = next(iter(_methods_of(answer).values()), None)
    return getattr(answer, "__globals__", {})


def _methods_of(kind: type) -> dict[str, FunctionType]:
    return {name: one for name, one in vars(kind).items() if type(one) is FunctionType}


def _is_plain_function(value: Any) -> bool:
    return type(value) is FunctionType and not value.__closure__


def source_of(function: FunctionType) -> str:
    """Return a function's source, unindented, or "" if it cannot be found."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    with contextlib.suppress(Exception):  # the tokenizer has several ways to refuse a cell's text
        return textwrap.dedent("".join(inspect.getblock(lines)))
    return ""


@contextlib.contextmanager
def changed(functions: Mapping[str, FunctionType], sources: Mapping[str, str]) -> Iterator[None]:
    """Give these functions the new `sources`, by name, for the length of the `with` block."""
    before = {name: (one.__code__, one.__defaults__) for name, one in functions.items()}
    helpers = {ALIASES["nd"]: nd, ALIASES["np"]: np, ALIASES["autograd"]: autograd}
    helpers[THROUGH_NUMPY] = _through_numpy
    try:
        for name, source in sources.items():
            function = functions[name]
            function.__globals__.update(helpers)
            with contextlib.suppress(Exception):  # then it fails as the answer does
                new = _defined(source, f"<variant of {name}>", function)
                function.__code__, function.__defaults__ = new.__code__, new.__defaults__
        yield
    finally:
        for name, (code, defaults) in before.items():
            functions[name].__code__, functions[name].__defaults__ = code, defaults


def _defined(source: str, file: str, original: FunctionType) -> FunctionType:
    """Compile new source for a function. A method that calls `super()` needs a class round it."""
    needs_class = "__class__" in original.__code__.co_freevars
    if needs_class:
        source = "class Variant:\n" + textwrap.indent(source, " ")
    linecache.cache[file] = (0, None, source.splitlines(), file)
    made: dict[str, Any] = {}
    code = compile(source, file, "exec", __future__.annotations.compiler_flag)
    exec(code, original.__globals__, made)
    if needs_class:
        made = _methods_of(made["Variant"])
    return made.popitem()[1]


def _through_numpy(name: str, *args: Any, **kwargs: Any) -> nd.NDArray:
    """Call NumPy's function of this name on NDArrays, for a variant that needs one MXNet lacks."""
    arrays = [one.asnumpy() if isinstance(one, nd.NDArray) else one for one in args]
    result = np.atleast_1d(getattr(np, name)(*arrays, **kwargs))
    return nd.array(result, dtype=result.dtype if result.dtype == np.float64 else "float32")
