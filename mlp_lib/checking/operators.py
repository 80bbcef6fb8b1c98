"""Record which of MXNet's operators run. This patches MXNet, so it is for a child process only."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

import mxnet as mx
from mxnet.base import _LIB, check_call

_recordings: list[set[str]] = [set()]
_ever_used: set[str] = set()


@contextlib.contextmanager
def recording() -> Iterator[set[str]]:
    """Collect operator names. An inner recording keeps its operators from the outer one."""
    install()
    _recordings.append(set())
    try:
        yield _recordings[-1]
    finally:
        _ever_used.update(_recordings.pop())


def ever_used() -> set[str]:
    """Inside a recording or outside, since this process started."""
    return _ever_used | _recordings[0]


@functools.cache
def install() -> None:
    # At the C interface, methods, aliases and Gluon's layers all look alike.
    _spy(_LIB, "MXImperativeInvokeEx", lambda handle: operator_name(handle.value))
    _spy(_LIB, "MXSymbolCreateAtomicSymbol", lambda handle: operator_name(handle.value))
    _spy(_LIB, "MXAutogradBackwardEx", lambda _: "autograd")
    _spy(_LIB, "MXExecutorBackwardEx", lambda _: "autograd")
    _spy(_LIB, "MXNDArraySyncCopyToCPU", lambda _: "asnumpy")
    _spy(mx.gluon.loss.Loss, "__call__", lambda _: "gluon.loss")
    _spy(mx.optimizer.Optimizer, "_update_count", lambda _: "mx.optimizer")


def _spy(owner: Any, attribute: str, name_of: Callable[[Any], str]) -> None:
    original = getattr(owner, attribute)

    def spy(first: Any, *args: Any, **kwargs: Any) -> Any:
        _recordings[-1].add(name_of(first))
        return original(first, *args, **kwargs)

    setattr(owner, attribute, spy)


@functools.cache
def operator_name(handle: int) -> str:
    name = ctypes.c_char_p()
    unused = [ctypes.byref(ctypes.c_void_p()) for _ in range(7)]
    check_call(
        _LIB.MXSymbolGetAtomicSymbolInfo(ctypes.c_void_p(handle), ctypes.byref(name), *unused)
    )
    return (name.value or b"").decode().removeprefix("_npx_")
