"""The record of what an answer uses while it runs: MXNet's operators, and the checker's code."""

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
    """Collects the names of the operators that are called through `as_answer`."""
    install()
    _recordings.append(set())
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def as_answer(function: Callable[..., Any], *args: Any) -> Any:
    return function(*args)


def as_argument(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The course's own code, which an answer was handed to call."""
    return function(*args, **kwargs)


def as_stand_in(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The same, and what it calls is not the answer's doing."""
    return function(*args, **kwargs)


# By name, since hashing the code of every frame would be slow.
_ROLES = {role.__name__: role for role in (as_answer, as_argument, as_stand_in)}


def _note(names: list[str]) -> None:
    """The stack says whose an operator is. Tracing every call would cost a tenth more."""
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
    """The nearest role, and whether closed code lies on the way to it."""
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
    """Inside a recording or outside, since this process started."""
    return set(_ever_used)


@functools.cache
def install() -> None:
    spies.install(_note)


@functools.cache
def checker_modules() -> list[str]:
    """Asked for before a fork: going through all modules afterwards would copy their pages."""
    return [name for name in sys.modules if re.match(r"mlp_lib\.(checking|\w*exercises)", name)]


def withdraw() -> dict[str, ModuleType]:
    """From now on, an import of the checker gets a new copy, and cannot change the one at work.

    Returns the modules that are at work.
    """
    for name in checker_modules():
        vars(sys.modules["mlp_lib"]).pop(name.removeprefix("mlp_lib."), None)
    return {name: sys.modules.pop(name) for name in checker_modules()}
