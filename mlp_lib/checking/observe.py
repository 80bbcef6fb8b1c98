"""Call a student's function and report what happened. Nothing here knows what is right."""

import contextlib
import inspect
import random
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

import mxnet as mx
import numpy as np
from mxnet import autograd, nd

from . import capture, operators
from .calls import Call, Job, Observation, Other, Parameter, leaves, map_arrays, values_of
from .processes.transcript import Send

Function = Callable[..., Any]
MAX_ELEMENTS = 10_000_000
MAX_ITEMS = 1000
MAX_DEPTH = 3


def observe(
    function: Function,
    namespace: dict[str, Any],
    stand_ins: Mapping[str, Function],
    job: Job,
    send: Send,
) -> None:
    """Send the sibling exercises that `function` uses, then one observation for each call."""
    send({"borrows": sorted(names_reached(function, namespace) & set(stand_ins))})
    namespace.update({name: _unrecorded(stand_ins[name]) for name in job.replace})
    seed_everything(job.seed)
    # All alive at once: an answer that keeps state by id() must not depend on memory being reused.
    arguments = [{k: map_arrays(_to_ndarray, v) for k, v in c.args.items()} for c in job.calls]
    for call, args in zip(job.calls, arguments, strict=True):
        send({"observation": vars(_observe_call(function, call, args))})


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    mx.random.seed(seed)


def drain_errors() -> None:
    """MXNet raises an error at some later read. Take any that is pending out of the way."""
    with contextlib.suppress(Exception):
        nd.waitall()


def _observe_call(function: Function, call: Call, args: dict[str, Any]) -> Observation:
    seen = Observation()
    with capture.printing() as printed:
        try:
            for _ in range(call.times):
                _call_once(function, call, args, seen)
        except BaseException as error:
            seen.error, seen.error_line = capture.describe(error)
            drain_errors()
    seen.printed = printed.text
    return seen


def _call_once(function: Function, call: Call, args: dict[str, Any], seen: Observation) -> None:
    objects = leaves(list(args.values()))
    specs = leaves(list(call.args.values()))
    parameters = [(x, s.grad) for x, s in zip(objects, specs, strict=False) if type(s) is Parameter]
    if seen.replaced or seen.detached:
        return
    _fill_gradients(parameters)
    given = dict(args)
    if call.wrt is None:
        result = _run(function, given, seen)
    else:
        sources = leaves(args[call.wrt])
        for source in sources:
            source.attach_grad()
        with autograd.record():
            # As in a network, the input is an earlier layer's output, not the attached array.
            given[call.wrt] = _downstream(args[call.wrt])
            objects = leaves(list(given.values()))
            result = _run(function, given, seen)
    seen.result = _plain(result)
    seen.replaced = list(map(id, leaves(list(given.values())))) != list(map(id, objects))
    seen.detached = any(array.grad is None for array, _ in parameters)
    after = {name: _plain(value) for name, value in given.items()}
    seen.changed = {name: now for name, now in after.items() if _differs(now, call.args[name])}
    if call.wrt and call.head is not None and getattr(seen.result, "size", 0) == call.head.size:
        result.backward(nd.array(call.head.reshape(result.shape), dtype=result.dtype))
        gradients = [_plain(source.grad) for source in sources]
        seen.gradient = gradients if isinstance(args[call.wrt], list) else gradients[0]


def _run(function: Function, args: dict[str, Any], seen: Observation) -> Any:
    with operators.recording() as used:
        try:
            return function(*args.values())
        finally:
            seen.operators = sorted(used.union(seen.operators))


def _to_ndarray(spec: np.ndarray | Parameter) -> nd.NDArray:
    values = values_of(spec)
    array = _copy_in(values)
    if isinstance(spec, Parameter):
        array.attach_grad()
    return array


def _copy_in(values: np.ndarray) -> nd.NDArray:
    """As nd.array, without the indexing that takes it most of its time."""
    array = nd.empty(values.shape, dtype=values.dtype)
    array._sync_copyfrom(values)
    return array


def _downstream(value: Any) -> Any:
    return [_downstream(item) for item in value] if isinstance(value, list) else nd.identity(value)


def _fill_gradients(parameters: list[tuple[nd.NDArray, np.ndarray]]) -> None:
    if parameters:
        with autograd.record():
            outputs = [nd.identity(array) for array, _ in parameters]
        autograd.backward(outputs, [_copy_in(grad) for _, grad in parameters])


def _plain(value: Any, depth: int = 0) -> Any:
    if isinstance(value, mx.np.ndarray):
        return Other("an mx.np array")
    if isinstance(value, nd.NDArray):
        fits = value.size <= MAX_ELEMENTS
        return value.asnumpy() if fits else Other(f"an array of shape {value.shape}")
    if isinstance(value, list | tuple) and depth < MAX_DEPTH and len(value) <= MAX_ITEMS:
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, np.integer | np.floating | np.bool_):
        return value.item()
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return Other("a NumPy array" if isinstance(value, np.ndarray) else f"a {type(value).__name__}")


def _differs(now: Any, before: Any) -> bool:
    pairs = leaves(now), leaves(values_of(before))
    return len(pairs[0]) != len(pairs[1]) or any(
        isinstance(old, np.ndarray | int | float) and not np.array_equal(new, old, equal_nan=True)
        for new, old in zip(*pairs, strict=True)
        if not isinstance(new, Other)
    )


def _unrecorded(stand_in: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        with operators.recording():
            return stand_in(*args, **kwargs)

    return call


def names_reached(function: Function, namespace: dict[str, Any]) -> set[str]:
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
