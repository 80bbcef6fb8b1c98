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
    """The global names that a function mentions, itself or through the notebook's helpers."""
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
    function: Any, namespace: dict[str, Any], siblings: Collection[str]
) -> dict[str, FunctionType]:
    names = sorted(names_reached(function, namespace).difference(siblings))
    helpers = {
        name: namespace[name] for name in names if namespace.get(name, function) is not function
    }
    return {
        name: one
        for name, one in {ANSWER: function, **helpers}.items()
        if type(one) is FunctionType and one.__globals__ is namespace and not one.__closure__
    }


def source_of(function: FunctionType) -> str:
    code = function.__code__
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    with contextlib.suppress(Exception):  # the tokenizer has several ways to refuse a cell's text
        return textwrap.dedent("".join(inspect.getblock(lines)))
    return ""


@contextlib.contextmanager
def changed(functions: Mapping[str, FunctionType], sources: Mapping[str, str]) -> Iterator[None]:
    """Give these functions new source for a while."""
    before = {name: (one.__code__, one.__defaults__) for name, one in functions.items()}
    helpers = {ALIASES["nd"]: nd, ALIASES["np"]: np, ALIASES["autograd"]: autograd}
    helpers[THROUGH_NUMPY] = _through_numpy
    try:
        for name, source in sources.items():
            function = functions[name]
            function.__globals__.update(helpers)
            with contextlib.suppress(Exception):  # then it fails as the answer does
                new = _defined(source, f"<variant of {name}>", function.__globals__)
                function.__code__, function.__defaults__ = new.__code__, new.__defaults__
        yield
    finally:
        for name, (code, defaults) in before.items():
            functions[name].__code__, functions[name].__defaults__ = code, defaults


def _defined(source: str, file: str, namespace: dict[str, Any]) -> FunctionType:
    linecache.cache[file] = (0, None, source.splitlines(), file)
    made: dict[str, FunctionType] = {}
    exec(compile(source, file, "exec", __future__.annotations.compiler_flag), namespace, made)
    return made.popitem()[1]


def _through_numpy(name: str, *args: Any, **kwargs: Any) -> nd.NDArray:
    arrays = [one.asnumpy() if isinstance(one, nd.NDArray) else one for one in args]
    result = np.atleast_1d(getattr(np, name)(*arrays, **kwargs))
    return nd.array(result, dtype=result.dtype if result.dtype == np.float64 else "float32")
