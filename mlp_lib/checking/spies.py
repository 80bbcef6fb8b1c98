"""Note which of MXNet's operators run. This patches MXNet, so it is for a child process only."""

import ctypes
import functools
import json
from collections.abc import Callable
from typing import Any

import mxnet as mx
from mxnet.base import _LIB, check_call


def install(note: Callable[[list[str]], None]) -> None:
    """Patch MXNet so that `note` is called with the names of the operators that it runs."""

    def spy(owner: Any, attribute: str, names_of: Callable[[Any], list[str]]) -> None:
        original = getattr(owner, attribute)

        def noting(first: Any, *args: Any, **kwargs: Any) -> Any:
            note(names_of(first))
            return original(first, *args, **kwargs)

        setattr(owner, attribute, noting)

    def listen_to(graph: Any) -> list[str]:
        """Have a compiled graph name each operator as it runs: it may have been built earlier."""
        graph._register_op_hook(lambda _, name, __: note([_decoded_name(name)]), False)
        return ["mx.sym"]

    # At the C interface, methods, aliases and Gluon's layers all look alike.
    spy(_LIB, "MXImperativeInvokeEx", lambda handle: [_operator_name(handle.value)])
    spy(_LIB, "MXSymbolCreateAtomicSymbol", lambda handle: [_operator_name(handle.value)])
    spy(_LIB, "MXAutogradBackwardEx", lambda _: ["autograd"])
    spy(_LIB, "MXExecutorBackwardEx", lambda _: ["autograd"])
    spy(_LIB, "MXNDArraySyncCopyToCPU", lambda _: ["asnumpy"])
    spy(mx.nd.CachedOp, "__call__", listen_to)
    spy(mx.executor.Executor, "forward", lambda executor: _operators_in(executor._symbol))
    spy(mx.optimizer.Optimizer, "_update_count", lambda _: ["mx.optimizer"])
    spy(mx.gluon.loss.Loss, "forward", lambda _: ["gluon.loss"])
    for loss in mx.gluon.loss.Loss.__subclasses__():
        spy(loss, "hybrid_forward", lambda _: ["gluon.loss"])


def _operators_in(symbol: Any) -> list[str]:
    return ["mx.sym", *(node["op"] for node in json.loads(symbol.tojson())["nodes"])]


@functools.cache
def _operator_name(handle: int) -> str:
    name = ctypes.c_char_p()
    unused = [ctypes.byref(ctypes.c_void_p()) for _ in range(7)]
    check_call(
        _LIB.MXSymbolGetAtomicSymbolInfo(ctypes.c_void_p(handle), ctypes.byref(name), *unused)
    )
    return _decoded_name(name.value or b"")


def _decoded_name(name: bytes) -> str:
    return name.decode().removeprefix("_npx_")
