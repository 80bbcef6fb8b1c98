"""Record what an answer uses while it runs: MXNet's operators, and the checker's own code.

`as_answer`, `as_argument` and `as_stand_in` only call a function. Each leaves its frame on the
stack, and the nearest such frame gives the *role* of the code that runs an operator.
"""

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

from . import spies
from .calls import CLOSED, USED_CLOSED_CODE

MAX_FRAMES = 100  # or an answer that calls itself without end would take a long time to fail

_recordings: list[set[str]] = []
_ever_used: set[str] = set()
_is_closed = functools.cache(re.compile(CLOSED).match)


@contextlib.contextmanager
def recording() -> Iterator[set[str]]:
    """Yield a set that collects the name of each operator that runs, except in a stand-in."""
    install()
    _recordings.append(set())
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def as_answer(function: Callable[..., Any], *args: Any) -> Any:
    """Call the student's answer. Its operators are recorded, and so is any use of closed code."""
    return function(*args)


def as_argument(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a function that a case passed to the answer.

    Its operators are recorded, but it does not count as a use of closed code.
    """
    return function(*args, **kwargs)


def as_stand_in(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a stand-in or a driver. Its operators are not the answer's, and are not recorded."""
    return function(*args, **kwargs)


# By name, since hashing the code of every frame would be slow.
_ROLES = {role.__name__: role for role in (as_answer, as_argument, as_stand_in)}


def _note(names: list[str]) -> None:
    """Record that these operators ran, unless a stand-in ran them.

    The stack says who did. Tracing every call instead would take a tenth longer.
    """
    _ever_used.update(names)
    if not _recordings:
        return
    role, via_closed = _caller(sys._getframe(1))
    if role is as_stand_in:
        return
    for used in _recordings:
        used.update(names)
        if via_closed and role is as_answer:
            used.add(USED_CLOSED_CODE)


def _caller(frame: FrameType | None) -> tuple[Callable[..., Any] | None, bool]:
    """Return the nearest role on the stack, and whether closed code lies on the way to it."""
    via_closed = False
    for _ in range(MAX_FRAMES):
        if frame is None:
            break
        if (role := _ROLES.get(frame.f_code.co_name)) and role.__code__ == frame.f_code:
            return role, via_closed
        via_closed = via_closed or bool(_is_closed(str(frame.f_globals.get("__name__"))))
        frame = frame.f_back
    return None, via_closed


def is_closed(value: Any) -> bool:
    """Whether this module, function or object is of the code that answers may not use."""
    if isinstance(value, ModuleType):
        return bool(_is_closed(value.__name__))
    return bool(_is_closed(str((value if type(value) is FunctionType else type(value)).__module__)))


def ever_used() -> set[str]:
    """Return every operator that has run since `install`, inside a recording or not."""
    return set(_ever_used)


@functools.cache
def install() -> None:
    """Start noting MXNet's operators in this process. A second call does nothing."""
    spies.install(_note)


@functools.cache
def checker_modules() -> list[str]:
    """Return the names of the checker's and the exercises' modules, as loaded at the first call.

    Call this before a fork: going through all modules afterwards would copy their memory pages.
    """
    return [name for name in sys.modules if re.match(r"mlp_lib\.(checking|\w*exercises)", name)]


def withdraw() -> dict[str, ModuleType]:
    """Take the checker's modules out of `sys.modules`, and return them by name.

    From then on, student code that imports one gets a new copy, and cannot change the one in use.
    """
    for name in checker_modules():
        vars(sys.modules["mlp_lib"]).pop(name.removeprefix("mlp_lib."), None)
    return {name: sys.modules.pop(name) for name in checker_modules()}
