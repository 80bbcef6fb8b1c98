"""The record of what an answer uses while it runs: MXNet's operators, and the checker's code."""

import contextlib
import functools
import itertools
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from . import spies
from .calls import CLOSED, USED_CLOSED_CODE

_recordings: list[set[str]] = [set()]
_ever_used: set[str] = set()
_is_closed = functools.cache(re.compile(CLOSED).match)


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
    spies.install(_recordings)


class TooManySteps(BaseException):
    pass


def watcher(used: set[str], max_steps: float) -> Any:
    """For sys.settrace: notes any call of the code that answers are compared with."""
    steps = itertools.count()

    def on_call(frame: FrameType, *_: Any) -> None:
        if _is_closed(str(frame.f_globals.get("__name__"))):
            used.add(USED_CLOSED_CODE)
        if next(steps) > max_steps:
            raise TooManySteps

    return on_call


def withdraw() -> None:
    """From now on, an import of the checker gets a new copy, and cannot change the one at work."""
    for name in [
        name for name in sys.modules if re.match(r"mlp_lib\.(checking|\w*exercises)", name)
    ]:
        del sys.modules[name]
        vars(sys.modules["mlp_lib"]).pop(name.removeprefix("mlp_lib."), None)
