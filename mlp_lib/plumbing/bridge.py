"""Let MXNet, whose last release knew NumPy 1.23, be imported on any later NumPy and Python.

This module is a finder on `sys.meta_path`. It steps in for `import mxnet`, and for nothing else.
"""

import contextlib
import math
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, NoReturn

from . import runtime

REMOVED_VALUES = {"bool": bool, "PZERO": 0.0, "NZERO": -0.0, "NINF": -math.inf}
REMOVED_VALUES |= dict.fromkeys(["PINF", "Inf"], math.inf) | dict.fromkeys(["NAN", "NaN"], math.nan)
NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")


def find_spec(name: str, *_: Any) -> ModuleSpec | None:
    """Return a spec that loads `mxnet` through this bridge, and None for any other module."""
    if name != "mxnet":
        return None
    runtime.require()
    spec = PathFinder.find_spec(name)
    assert spec and spec.origin
    spec.loader = _Loader(name, spec.origin)
    return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        runtime.load_libraries()
        with _removed_names(), _removed_distutils(), warnings.catch_warnings(action="ignore"):
            super().exec_module(module)
        for name in ("mxnet._ctypes.ndarray", "mxnet._ctypes.symbol"):
            caller = vars(sys.modules[name])
            caller["c_str_array"] = _with_plain_numbers(caller["c_str_array"])


@contextlib.contextmanager
def _removed_names() -> Iterator[None]:
    """Let MXNet alone see the names that NumPy has removed, which it copies as it loads."""
    import numpy

    original = vars(numpy)["__getattr__"]

    def lookup(name: str) -> Any:
        asker = sys._getframe(1).f_globals.get("__name__", "")
        try:
            return original(name)
        except AttributeError:
            if not asker.startswith("mxnet.") or name.startswith("_"):
                raise
            return REMOVED_VALUES[name] if name in REMOVED_VALUES else _removed_function(name)

    vars(numpy)["__getattr__"] = lookup
    try:
        yield
    finally:
        vars(numpy)["__getattr__"] = original


@contextlib.contextmanager
def _removed_distutils() -> Iterator[None]:
    """Supply a stand-in for distutils, which Python 3.12 dropped.

    MXNet only compares NumPy's version with it.
    """

    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)]

    stand_in = ModuleType("distutils.version")
    vars(stand_in).update(LooseVersion=numbers, StrictVersion=numbers)
    sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        yield
    finally:
        if sys.modules[stand_in.__name__] is stand_in:
            del sys.modules[stand_in.__name__]


def _removed_function(name: str) -> Callable[..., NoReturn]:
    def removed(*_: Any, **__: Any) -> NoReturn:
        raise AttributeError(f"NumPy has removed `{name}`.")

    removed.__name__ = removed.__doc__ = name
    return removed


def _with_plain_numbers(convert: Callable[[list[str]], Any]) -> Callable[[list[str]], Any]:
    """Wrap MXNet's conversion of arguments, so that `np.int64(2)` in their text becomes `2`.

    MXNet passes a shape to C as text, and NumPy 2 can write (2, 3) as `(np.int64(2), 3)`.
    """
    return lambda texts: convert([NUMPY_SCALAR.sub(r"\1", t) if "np." in t else t for t in texts])
