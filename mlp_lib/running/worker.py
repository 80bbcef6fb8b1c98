"""The spawned process. It does one piece of work after another, until one changes it.

SharedState says which changes it looks for.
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
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import mxnet as mx
import psutil

from ..checking import capture, observe, operators, traces
from . import serialise
from .child import Channel, leave_the_notebook, perform

NO_CRASH_DIALOGS = 3  # SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX


def main() -> None:
    """Do each piece of work that arrives on stdin, and report on stdout."""
    requests, reports = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    channel = Channel(requests, reports)
    leave_the_notebook(output=2)
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(NO_CRASH_DIALOGS)
    sys.dont_write_bytecode = True  # a student's module can change twice within a second
    operators.install()
    at_start = SharedState()
    gc.freeze()  # so that a collection looks only at what the work made
    while at_start.still_holds():
        channel.send({"ready": os.getpid()})
        packed, setting = pickle.load(requests)
        with _set_up_as_kernel(*setting):
            perform(functools.partial(_unpack_and_do, packed), channel)
        observe.drain_errors()
        gc.collect()
    os._exit(0)


def _unpack_and_do(packed: bytes, channel: Channel) -> None:
    try:
        work = serialise.unpack(packed)
    except Exception as error:  # unpickling runs the notebook's own classes
        channel.send({"unpacking failed": capture.describe(error)[0]})
    else:
        work(channel)


@contextlib.contextmanager
def _set_up_as_kernel(
    folder: str, path: list[str], variables: dict[str, str], depth: int
) -> Iterator[None]:
    """Take on the kernel's folder, import path, environment variables and recursion limit.

    Afterwards, unload the student's modules, which may be edited before the next work.
    """
    known = set(sys.modules)
    os.chdir(folder)
    os.environ.update(variables)
    sys.setrecursionlimit(depth)
    sys.path[:] = path
    sys.path_importer_cache.pop("", None)
    importlib.invalidate_caches()
    yield
    os.chdir(sys.prefix)
    traces.forget_own_modules(sys.modules.keys() - known)


class SharedState:
    """A record of the libraries and settings that an answer might change for later answers."""

    def __init__(self) -> None:
        libraries = ("mxnet", "numpy", "math", "random", "mlp_lib")
        modules = [m for name, m in sys.modules.items() if name.partition(".")[0] in libraries]
        self._names = [(owner, _attributes(owner)) for owner in (*modules, builtins, mx.nd.NDArray)]
        self._settings = _settings()

    def still_holds(self) -> bool:
        """Whether everything is as it was when this record was made."""
        if _settings() != self._settings:
            return False
        return not any(_changed(owner, names) for owner, names in self._names)


def _attributes(owner: Any) -> dict[str, Any]:
    """Return the attributes of a module or class, without those that change in ordinary use.

    Those are private caches, and sub-modules that are loaded late.
    """
    return {
        name: value
        for name, value in vars(owner).items()
        if (name[0] != "_" or isinstance(owner, type)) and not isinstance(value, ModuleType)
    }


def _changed(owner: Any, before: dict[str, Any]) -> bool:
    now = _attributes(owner)
    return now.keys() != before.keys() or any(now[name] is not before[name] for name in now)


def _settings() -> list[Any]:
    return [*traces.process_state(), psutil.Process().children()]


if __name__ == "__main__":
    main()
