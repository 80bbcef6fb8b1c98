"""Tell whether running an answer has changed its process, which is then not used again."""

import dis
import functools
import hashlib
import sys
import threading
from collections.abc import Collection
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import mxnet as mx
import numpy as np

from . import capture, operators

# These take any index on trust, and so can write outside an array with no error.
UNCHECKED_OPERATORS = {"_scatter_set_nd", "scatter_nd", "gather_nd"}
CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range, np.generic, mx.Context)
READS_ANY_GLOBAL = {"globals", "eval", "exec"}
MAX_ITEMS = 1000
MAX_DEPTH = 8


class _Opaque(Exception):
    """A value whose state cannot be read."""


def process_state() -> list[Any]:
    """Return the settings that an answer may change, and any operator that may corrupt the heap."""
    return [
        operators.ever_used() & UNCHECKED_OPERATORS,
        mx.autograd.is_recording(),
        mx.autograd.is_training(),
        mx.util.is_np_array(),
        mx.util.is_np_shape(),
        np.geterr(),
        threading.active_count(),
    ]


def forget_own_modules(names: Collection[str]) -> None:
    """Unload those of these modules that are the student's own files, to be imported afresh."""
    for name in names:
        if not capture.is_installed(sys.modules[name]):
            del sys.modules[name]


def fingerprint(function: Any, namespace: dict[str, Any], ignored: Collection[str] = ()) -> str:
    """Return a digest of an answer's code and of the notebook's values that it names.

    It is the same in two processes where the answer would behave alike. It is empty if the answer
    rests on something that cannot be compared.
    """
    try:
        described = _Describer(namespace, ignored).describe(function, MAX_DEPTH)
    except Exception:  # `repr` and the like can run the student's own code
        return ""
    return hashlib.sha256(ascii(described).encode()).hexdigest()


class _Describer:
    """Turns an answer, and each of the notebook's values that it names, into plain data."""

    def __init__(self, namespace: dict[str, Any], ignored: Collection[str]):
        self._namespace = namespace
        self._names_done = set(ignored)
        self._classes_done: list[type] = []

    def describe(self, value: Any, depth: int) -> Any:
        """Return plain data that changes whenever the value does, or raise _Opaque."""
        if isinstance(value, CONSTANTS):
            return repr(value)
        if type(value) in (list, tuple, set, frozenset):
            return self._each(value, depth)
        if type(value) is dict:
            return self._each(value.items(), depth)
        if isinstance(value, CodeType):
            constants = self._each(value.co_consts, depth)
            return value.co_code, value.co_names, constants, self._globals_of(value)
        if isinstance(value, FunctionType) and value.__globals__ is self._namespace:
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            defaults = value.__defaults__, value.__kwdefaults__
            return self._each([value.__code__, defaults, vars(value), enclosed], depth)
        if isinstance(value, type) and value.__module__ == self._namespace.get("__name__"):
            return self._class(value, depth)
        if isinstance(value, property):
            return self._each([value.fget, value.fset], depth)
        return _library_name(value)

    def _class(self, kind: type, depth: int) -> Any:
        """Describe a class once, and by its number after that: `super()` refers back to it."""
        if kind in self._classes_done:
            return "class", self._classes_done.index(kind)
        self._classes_done.append(kind)
        members = {name: one for name, one in vars(kind).items() if _is_member(name, one)}
        return list(members), self._each([*members.values(), *kind.__bases__], depth)

    def _each(self, values: Collection[Any], depth: int) -> list[Any]:
        if depth == 0 or len(values) > MAX_ITEMS:
            raise _Opaque
        return [self.describe(one, depth - 1) for one in values]

    def _globals_of(self, code: CodeType) -> list[Any]:
        described = []
        for name in _global_names(code):
            if name in READS_ANY_GLOBAL:
                raise _Opaque
            if name in self._namespace and name not in self._names_done:
                self._names_done.add(name)
                described.append((name, self.describe(self._namespace[name], MAX_DEPTH)))
        return described


@functools.lru_cache(maxsize=100)
def _global_names(code: CodeType) -> list[str]:
    """Return the global names that the code uses. `co_names` would have its attributes too."""
    return [one.argval for one in dis.get_instructions(code) if one.opname.endswith("_GLOBAL")]


def _is_member(name: str, value: Any) -> bool:
    """Whether the student wrote this member of a class, as against Python adding it."""
    return isinstance(value, FunctionType) or not name.startswith("__")


def _library_name(value: Any) -> str:
    """Return the name of a library's module, function or class, or raise _Opaque.

    The name is enough, since these are taken to be the same in every process.
    """
    if isinstance(value, ModuleType):
        module: ModuleType | None = value
    elif isinstance(value, FunctionType | BuiltinFunctionType | type):
        module = sys.modules.get(value.__module__ or "")
    else:
        module = None
    if module is None or not capture.is_installed(module):
        raise _Opaque
    return f"{module.__name__} {value.__name__}"
