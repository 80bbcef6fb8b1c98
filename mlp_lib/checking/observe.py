"""Call a student's function and report what happened. Nothing here knows what is right."""

import contextlib
import functools
import itertools
import math
import random
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from types import FrameType, FunctionType
from typing import Any

import mxnet as mx
import numpy as np
from mxnet import autograd, nd

from . import capture, obstacles, operators, sources, traces
from .calls import (
    OUT_OF_STEPS,
    USED_BLANK_IMAGES,
    USED_CLOSED_CODE,
    Call,
    Job,
    Observation,
    Other,
    Parameter,
    leaves,
    map_arrays,
    values_of,
)
from .hiding import mnist_hidden
from .transcript import Send

Function = Callable[..., Any]
Run = Callable[[dict[str, Any], Observation], Any]
MAX_ELEMENTS = 10_000_000
MAX_ITEMS = 1000
MAX_DEPTH = 3
CALLS_FOR_A_LINE = 40
MAX_BOTTOMLESS_CALLS = 6
DRAWS = re.compile("(?i)rand|normal|uniform|shuffle|sample|dropout|init|gluon")


class TooManySteps(BaseException):
    pass


def observe(
    function: Function,
    namespace: dict[str, Any],
    stand_ins: Mapping[str, Function],
    job: Job,
    send: Send,
) -> None:
    """Send the answer's text and the siblings that it uses, then one observation for each call."""
    own = sources.own_functions(function, namespace, stand_ins)
    texts = {name: sources.source_of(one) for name, one in own.items()}
    reached = sources.names_reached(function, namespace)
    usable = [name for name in stand_ins if not _calls_back(name, function, namespace)]
    borrowed = sorted(reached.intersection(usable))
    replacements = {
        name: functools.partial(operators.as_stand_in, stand_ins[name])
        for name in (usable if job.variants else borrowed)  # a variant may call one more
        if name in job.replace
    }
    with _replacing(namespace, replacements):
        fingerprint = traces.fingerprint(function, namespace, replacements)
        send({"borrows": borrowed, "sources": texts, "fingerprint": fingerprint})
        if fingerprint in job.already_judged:
            return
        marks = []
        if any(operators.is_closed(namespace.get(name)) for name in reached):
            marks.append(USED_CLOSED_CODE)
        # MXNet takes as long over a seed as over a dozen calls. Unseeded, its stream goes on.
        may_draw = not own or replacements or any(map(DRAWS.search, reached))
        (seed_everything if may_draw else _seed_python)(job.seed)
        with contextlib.ExitStack() as stack:
            if job.hides_mnist and stack.enter_context(mnist_hidden(namespace, reached)):
                marks.append(USED_BLANK_IMAGES)
            if job.variants:
                _try_variants(function, own, job, marks, send)
            else:
                may_catch = any(map(obstacles.may_catch_errors, texts.values()))
                _make_calls(function, job, marks, send, may_catch)


@contextlib.contextmanager
def _replacing(namespace: dict[str, Any], replacements: dict[str, Any]) -> Iterator[None]:
    originals = {name: namespace[name] for name in replacements if name in namespace}
    namespace.update(replacements)
    yield
    for name in replacements:
        namespace.pop(name, None)
    namespace.update(originals)


def _try_variants(
    function: Function, own: Mapping[str, FunctionType], job: Job, marks: list[str], send: Send
) -> None:
    deadline = time.process_time() + job.max_seconds
    for variant in job.variants:
        with sources.changed(own, variant):
            _make_calls(function, job, marks, send)
        if time.process_time() > deadline:
            break


def _calls_back(sibling: str, function: Function, namespace: dict[str, Any]) -> bool:
    """Such a sibling gets no stand-in: each would have the other's work for nothing."""
    reached = sources.names_reached(namespace.get(sibling), namespace)
    return any(namespace.get(name) is function for name in reached)


def _make_calls(
    function: Function, job: Job, marks: list[str], send: Send, may_catch_errors: bool = False
) -> None:
    # All alive at once: an answer that keeps state by id() must not depend on memory being reused.
    arguments = [{k: _argument(v) for k, v in call.args.items()} for call in job.calls]
    is_bottomless = True  # in every call so far
    for index, (call, args) in enumerate(zip(job.calls, arguments, strict=True)):
        seen = Observation(operators=marks)
        called = _through(call.through, function) if call.through else function
        caught: list[str] = []
        if may_catch_errors:
            tracer = obstacles.obstacle_tracer(caught)
        else:
            tracer = _out_of_steps(job.max_lines, sources.globals_of(function))
        _observe_call(functools.partial(_run, called, tracer), call, args, seen)
        seen.obstacle = seen.obstacle or "".join(caught)
        send({"observation": vars(seen)})
        is_bottomless = is_bottomless and seen.error.startswith("RecursionError")
        # The other calls would end alike, and each would take long over it.
        if seen.error == OUT_OF_STEPS or (is_bottomless and index + 1 == MAX_BOTTOMLESS_CALLS):
            for _ in job.calls[index + 1 :]:
                send({"observation": vars(seen)})
            break


def _through(driver: Function, function: Function) -> Function:
    answer = functools.partial(operators.as_answer, function)
    return functools.partial(operators.as_stand_in, driver, answer, sources.globals_of(function))


def _argument(value: Any) -> Any:
    if callable(value):
        return functools.update_wrapper(functools.partial(operators.as_argument, value), value)
    return map_arrays(_to_ndarray, value)


def seed_everything(seed: int) -> None:
    _seed_python(seed)
    mx.random.seed(seed)


def _seed_python(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def drain_errors() -> None:
    """MXNet raises an error at some later read. Take any that is pending out of the way."""
    with contextlib.suppress(Exception):
        nd.waitall()


def _observe_call(run: Run, call: Call, args: dict[str, Any], seen: Observation) -> None:
    with capture.printing() as printed:
        try:
            for _ in range(call.times):
                _call_once(run, call, args, seen)
        except BaseException as error:
            seen.error, seen.error_line = capture.describe(error)
            lines = capture.own_lines(error)
            seen.error_trace = "\n".join(f"in {name}: {line}" for name, line in lines)
            seen.failed_in = lines[-1][0] if lines else ""
            seen.obstacle = obstacles.obstacle_behind(error)
            drain_errors()
    seen.printed = printed.text


def _call_once(run: Run, call: Call, args: dict[str, Any], seen: Observation) -> None:
    objects = leaves(list(args.values()))
    specs = leaves(list(call.args.values()))
    parameters = [(x, s.grad) for x, s in zip(objects, specs, strict=False) if type(s) is Parameter]
    if seen.replaced or seen.detached:
        return
    _fill_gradients(parameters)
    given = dict(args)
    if call.wrt is None:
        result = run(given, seen)
    else:
        sources = leaves(args[call.wrt])
        for source in sources:
            source.attach_grad()
        with autograd.record():
            # As in a network, the input is an earlier layer's output, not the attached array.
            given[call.wrt] = _downstream(args[call.wrt])
            objects = leaves(list(given.values()))
            result = run(given, seen)
    seen.result = _plain(result)
    seen.replaced = list(map(id, leaves(list(given.values())))) != list(map(id, objects))
    seen.detached = any(array.grad is None for array, _ in parameters)
    after = {name: _plain(value) for name, value in given.items()}
    seen.changed = {name: now for name, now in after.items() if _differs(now, call.args[name])}
    if call.wrt and call.head is not None and getattr(seen.result, "size", 0) == call.head.size:
        result.backward(_copy_in(call.head.reshape(result.shape).astype(result.dtype)))
        gradients = [_plain(source.grad) for source in sources]
        seen.gradient = gradients if isinstance(args[call.wrt], list) else gradients[0]


def _run(function: Function, tracer: Any, args: dict[str, Any], seen: Observation) -> Any:
    with operators.recording() as used:
        sys.settrace(tracer)
        try:
            return operators.as_answer(function, *args.values())
        finally:
            sys.settrace(None)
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
    if type(value) is Other:  # a case's driver has described it
        return value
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


def _out_of_steps(max_lines: float, namespace: Mapping[str, Any]) -> Any:
    """Return a function for sys.settrace. Lines are the same on any machine, as seconds are not."""
    lines, calls = itertools.count(), itertools.count()

    def on_line(*_: Any) -> Any:
        if next(lines) > max_lines:
            raise TooManySteps
        return on_line

    def on_call(frame: FrameType, *_: Any) -> Any:
        # One line, such as `list(array)`, can go on calling a library for ever.
        if next(calls) > CALLS_FOR_A_LINE * max_lines and not _would_swallow_errors(frame):
            raise TooManySteps
        return on_line if frame.f_globals is namespace else None

    return on_call if max_lines < math.inf else None


def _would_swallow_errors(frame: FrameType) -> bool:
    """Python ignores an error in `__del__`, and NumPy one in `__len__`. Either ends the tracing."""
    callers = (one for one, _ in traceback.walk_stack(frame))
    return any(one.f_code.co_name in ("__del__", "__len__") for one in itertools.islice(callers, 4))
