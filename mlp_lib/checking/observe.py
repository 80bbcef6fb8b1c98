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
CALLS_PER_LINE = 40  # the function calls that a variant may make, for each line that it may run
MAX_RECURSION_ERRORS = 6  # if the first calls all end in one, the rest are not made
# An answer that mentions such a name may draw on MXNet's random numbers.
RANDOM_NAMES = re.compile("(?i)rand|normal|uniform|shuffle|sample|dropout|init|gluon")


class TooManySteps(BaseException):
    """Stops a variant that runs too many lines. `except Exception` does not catch it."""


def observe(
    function: Function,
    namespace: dict[str, Any],
    stand_ins: Mapping[str, Function],
    job: Job,
    send: Send,
) -> None:
    """Do a job: send the answer's text and the siblings it uses, then each call's observation.

    `namespace` is the notebook's globals, and `stand_ins` has a working version of each sibling.
    """
    own = sources.own_functions(function, namespace, stand_ins)
    texts = {name: sources.source_of(one) for name, one in own.items()}
    reached = sources.names_reached(function, namespace)
    usable = [name for name in stand_ins if not _calls_back(name, function, namespace)]
    borrowed = sorted(reached.intersection(usable))
    # A variant may call a sibling that the answer itself does not.
    replaceable = usable if job.variants else borrowed
    replacements = {
        name: functools.partial(operators.as_stand_in, stand_ins[name])
        for name in replaceable
        if name in job.replace
    }
    with _replacing(namespace, replacements):
        fingerprint = traces.fingerprint(function, namespace, replacements)
        send({"borrows": borrowed, "sources": texts, "fingerprint": fingerprint})
        if fingerprint in job.already_judged:
            return
        flags = []
        if any(operators.is_closed(namespace.get(name)) for name in reached):
            flags.append(USED_CLOSED_CODE)
        # Seeding MXNet takes as long as a dozen calls, so it is skipped where it cannot matter.
        may_draw = not own or replacements or any(map(RANDOM_NAMES.search, reached))
        if may_draw:
            seed_everything(job.seed)
        else:
            _seed_python(job.seed)
        with contextlib.ExitStack() as stack:
            if job.hides_mnist and stack.enter_context(mnist_hidden(namespace, reached)):
                flags.append(USED_BLANK_IMAGES)
            if job.variants:
                _try_variants(function, own, job, flags, send)
            else:
                may_catch = any(map(obstacles.may_catch_errors, texts.values()))
                _make_calls(function, job, flags, send, may_catch)


@contextlib.contextmanager
def _replacing(namespace: dict[str, Any], replacements: dict[str, Any]) -> Iterator[None]:
    """Put the replacements into the namespace, for the length of the `with` block."""
    originals = {name: namespace[name] for name in replacements if name in namespace}
    namespace.update(replacements)
    yield
    for name in replacements:
        namespace.pop(name, None)
    namespace.update(originals)


def _try_variants(
    function: Function, own: Mapping[str, FunctionType], job: Job, flags: list[str], send: Send
) -> None:
    deadline = time.process_time() + job.max_seconds
    for variant in job.variants:
        with sources.changed(own, variant):
            _make_calls(function, job, flags, send)
        if time.process_time() > deadline:
            break


def _calls_back(sibling: str, function: Function, namespace: dict[str, Any]) -> bool:
    """Whether a sibling calls this answer.

    Such a sibling gets no stand-in, or two answers that only call each other would both pass.
    """
    reached = sources.names_reached(namespace.get(sibling), namespace)
    return any(namespace.get(name) is function for name in reached)


def _make_calls(
    function: Function, job: Job, flags: list[str], send: Send, may_catch_errors: bool = False
) -> None:
    """Make each of the job's calls, and send its observation, with `flags` among its operators."""
    # All are made first, so that no two share an id(): an answer may keep its state by id().
    arguments = [{k: _argument(v) for k, v in call.args.items()} for call in job.calls]
    always_recurses = True  # every call so far has ended in a RecursionError
    for index, (call, args) in enumerate(zip(job.calls, arguments, strict=True)):
        seen = Observation(operators=flags)
        called = _via_driver(call.through, function) if call.through else function
        caught: list[str] = []
        if may_catch_errors:
            tracer = obstacles.obstacle_tracer(caught)
        else:
            tracer = _step_limiter(job.max_lines, sources.globals_of(function))
        _observe_call(functools.partial(_run, called, tracer), call, args, seen)
        seen.obstacle = seen.obstacle or "".join(caught)
        send({"observation": vars(seen)})
        always_recurses = always_recurses and seen.error.startswith("RecursionError")
        # The other calls would end alike, and each would take long over it.
        if seen.error == OUT_OF_STEPS or (always_recurses and index + 1 == MAX_RECURSION_ERRORS):
            for _ in job.calls[index + 1 :]:
                send({"observation": vars(seen)})
            break


def _via_driver(driver: Function, function: Function) -> Function:
    """Return a function that calls the driver with the answer, its globals, and the arguments."""
    answer = functools.partial(operators.as_answer, function)
    return functools.partial(operators.as_stand_in, driver, answer, sources.globals_of(function))


def _argument(value: Any) -> Any:
    """Return a case's argument as the answer gets it, with NDArrays in place of NumPy's."""
    if callable(value):
        return functools.update_wrapper(functools.partial(operators.as_argument, value), value)
    return map_arrays(_to_ndarray, value)


def seed_everything(seed: int) -> None:
    """Seed the random numbers of Python, NumPy and MXNet."""
    _seed_python(seed)
    mx.random.seed(seed)


def _seed_python(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def drain_errors() -> None:
    """Discard any pending error of MXNet's, which it would otherwise raise at some later read."""
    with contextlib.suppress(Exception):
        nd.waitall()


def _observe_call(run: Run, call: Call, args: dict[str, Any], seen: Observation) -> None:
    """Make one case's call, as often as it asks, and record the result or error in `seen`."""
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
    """Call the answer, and record in `seen` its result, its side effects and any gradient."""
    objects = leaves(list(args.values()))
    specs = leaves(list(call.args.values()))
    parameters = [
        (array, spec.grad)
        for array, spec in zip(objects, specs, strict=False)
        if type(spec) is Parameter
    ]
    if seen.replaced or seen.detached:
        return
    _fill_gradients(parameters)
    given = dict(args)
    if call.wrt is None:
        result = run(given, seen)
    else:
        inputs = leaves(args[call.wrt])
        for array in inputs:
            array.attach_grad()
        with autograd.record():
            # As in a network, the input is an earlier layer's output, not the attached array.
            given[call.wrt] = _downstream(args[call.wrt])
            objects = leaves(list(given.values()))
            result = run(given, seen)
    seen.result = _as_plain_data(result)
    seen.replaced = list(map(id, leaves(list(given.values())))) != list(map(id, objects))
    seen.detached = any(array.grad is None for array, _ in parameters)
    after = {name: _as_plain_data(value) for name, value in given.items()}
    seen.changed = {name: now for name, now in after.items() if _differs(now, call.args[name])}
    if call.wrt and call.head is not None and getattr(seen.result, "size", 0) == call.head.size:
        result.backward(_copy_in(call.head.reshape(result.shape).astype(result.dtype)))
        gradients = [_as_plain_data(array.grad) for array in inputs]
        seen.gradient = gradients if isinstance(args[call.wrt], list) else gradients[0]


def _run(function: Function, tracer: Any, args: dict[str, Any], seen: Observation) -> Any:
    """Call the answer under `tracer`, and add the operators that it runs to `seen`."""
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
    """Return an NDArray of these values. This is faster than `nd.array`, which also indexes."""
    array = nd.empty(values.shape, dtype=values.dtype)
    array._sync_copyfrom(values)
    return array


def _downstream(value: Any) -> Any:
    """Return a copy of each array, made by an operator that autograd can follow."""
    return [_downstream(item) for item in value] if isinstance(value, list) else nd.identity(value)


def _fill_gradients(parameters: list[tuple[nd.NDArray, np.ndarray]]) -> None:
    """Give each array the gradient that is paired with it, by a real backward pass."""
    if parameters:
        with autograd.record():
            outputs = [nd.identity(array) for array, _ in parameters]
        autograd.backward(outputs, [_copy_in(grad) for _, grad in parameters])


def _as_plain_data(value: Any, depth: int = 0) -> Any:
    """Return a value in a form that can be sent: an array, list, number, None or `Other`."""
    if type(value) is Other:  # a case's driver has described it
        return value
    if isinstance(value, mx.np.ndarray):
        return Other("an mx.np array")
    if isinstance(value, nd.NDArray):
        fits = value.size <= MAX_ELEMENTS
        return value.asnumpy() if fits else Other(f"an array of shape {value.shape}")
    if isinstance(value, list | tuple) and depth < MAX_DEPTH and len(value) <= MAX_ITEMS:
        return [_as_plain_data(item, depth + 1) for item in value]
    if isinstance(value, np.integer | np.floating | np.bool_):
        return value.item()
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return Other("a NumPy array" if isinstance(value, np.ndarray) else f"a {type(value).__name__}")


def _differs(now: Any, before: Any) -> bool:
    """Whether the numbers in an argument are no longer those that the case passed in."""
    new_values, old_values = leaves(now), leaves(values_of(before))
    return len(new_values) != len(old_values) or any(
        isinstance(old, np.ndarray | int | float) and not np.array_equal(new, old, equal_nan=True)
        for new, old in zip(new_values, old_values, strict=True)
        if not isinstance(new, Other)
    )


def _step_limiter(max_lines: float, namespace: Mapping[str, Any]) -> Any:
    """Return a function for sys.settrace that raises TooManySteps after `max_lines` lines.

    Return None if there is no limit. A count of lines is the same on any machine, unlike a time.
    """
    lines, calls = itertools.count(), itertools.count()

    def on_line(*_: Any) -> Any:
        if next(lines) > max_lines:
            raise TooManySteps
        return on_line

    def on_call(frame: FrameType, *_: Any) -> Any:
        # One line, such as `list(array)`, can go on calling a library for ever.
        if next(calls) > CALLS_PER_LINE * max_lines and not _would_swallow_errors(frame):
            raise TooManySteps
        return on_line if frame.f_globals is namespace else None

    return on_call if max_lines < math.inf else None


def _would_swallow_errors(frame: FrameType) -> bool:
    """Whether an error raised in this frame would be lost, and would only end the tracing.

    Python ignores an error in `__del__`, and NumPy one in `__len__`.
    """
    callers = (one for one, _ in traceback.walk_stack(frame))
    return any(one.f_code.co_name in ("__del__", "__len__") for one in itertools.islice(callers, 4))
