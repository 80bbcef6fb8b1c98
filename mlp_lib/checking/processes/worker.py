"""The spawned process. It takes work after work, and leaves as soon as one has left a mark on it.

Snapshot says which marks it looks for.
"""

import builtins
import contextlib
import ctypes
import functools
import gc
import importlib
import os
import pickle
import sys
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import mxnet as mx
import numpy as np
import psutil

from .. import capture, observe, operators, wire
from . import carry
from .child import leave_the_notebook, perform
from .transcript import Send

# These take any index on trust, and so can write outside an array with no error.
UNCHECKED_OPERATORS = {"_scatter_set_nd", "scatter_nd", "gather_nd"}
NO_CRASH_DIALOGS = 3  # SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX


def main() -> None:
    requests, reports = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    leave_the_notebook(output=2)
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(NO_CRASH_DIALOGS)
    sys.dont_write_bytecode = True  # a student's module can change twice within a second
    operators.install()
    new = Snapshot()
    gc.freeze()  # so that a collection looks only at what the work made
    while new.still_holds():
        reports.write(wire.encode({"ready": os.getpid()}))
        reports.flush()
        packed, setting = pickle.load(requests)
        with _visiting(*setting):
            perform(functools.partial(_unpack_and_do, packed), reports)
        observe.drain_errors()
        gc.collect()
    os._exit(0)


def _unpack_and_do(packed: bytes, send: Send) -> None:
    try:
        work = carry.unpack(packed)
    except Exception as error:  # unpickling runs the notebook's own classes
        send({"unpacking failed": capture.describe(error)[0]})
    else:
        work(send)


@contextlib.contextmanager
def _visiting(
    folder: str, path: list[str], variables: dict[str, str], depth: int
) -> Iterator[None]:
    """Be set up as the kernel is. Afterwards, forget the student's modules: they may be edited."""
    known = set(sys.modules)
    os.chdir(folder)
    os.environ.update(variables)
    sys.setrecursionlimit(depth)
    sys.path[:] = path
    sys.path_importer_cache.pop("", None)
    importlib.invalidate_caches()
    yield
    os.chdir(sys.prefix)
    for name in sys.modules.keys() - known:
        if not carry.is_installed(sys.modules[name]):
            del sys.modules[name]


class Snapshot:
    """All that an answer is likely to change beyond its own objects."""

    def __init__(self) -> None:
        libraries = ("mxnet", "numpy", "math", "random", "mlp_lib")
        modules = [m for name, m in sys.modules.items() if name.partition(".")[0] in libraries]
        self._names = [(owner, _attributes(owner)) for owner in (*modules, builtins, mx.nd.NDArray)]
        self._settings = _settings()

    def still_holds(self) -> bool:
        return (
            not operators.ever_used() & UNCHECKED_OPERATORS
            and _settings() == self._settings
            and not any(_changed(owner, names) for owner, names in self._names)
        )


def _attributes(owner: Any) -> dict[str, Any]:
    """Without what changes in ordinary use: private caches, and sub-modules loaded late."""
    return {
        name: value
        for name, value in vars(owner).items()
        if (name[0] != "_" or isinstance(owner, type)) and not isinstance(value, ModuleType)
    }


def _changed(owner: Any, before: dict[str, Any]) -> bool:
    now = _attributes(owner)
    return now.keys() != before.keys() or any(now[name] is not before[name] for name in now)


def _settings() -> list[Any]:
    return [
        mx.autograd.is_recording(),
        mx.autograd.is_training(),
        mx.util.is_np_array(),
        mx.util.is_np_shape(),
        np.geterr(),
        threading.active_count(),
        psutil.Process().children(),
    ]


if __name__ == "__main__":
    main()
