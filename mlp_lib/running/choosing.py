"""Choose the runner that this machine allows."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

from ..checking.limits import Limits
from . import spawned
from .forked import ForkRunner
from .runner import Runner

UNCONFINED = "This machine cannot confine code, so the notebook runs as it does in Jupyter."


def can_fork() -> bool:
    """Windows cannot, and on macOS it is unsafe in a process with threads."""
    return sys.platform == "linux" and not os.environ.get("MLP_COURSE_SPAWN")


def kernel_runner(limits: Limits) -> Runner:
    """Return a runner whose work sees this process's objects, or copies of them."""
    return ForkRunner(limits) if can_fork() else spawned.SpawnRunner(limits)


def warm_up() -> None:
    """Returns at once. A process for `kernel_runner` gets ready meanwhile."""
    if not can_fork():
        spawned.shared()


@contextlib.contextmanager
def best_runner(limits: Limits, say: Callable[[str], None] = lambda _: None) -> Iterator[Runner]:
    """For one's own notebook: confined where the machine allows, and with limits everywhere."""
    from .sandbox.client import Sandbox  # a kernel seldom needs it

    if can_fork():
        with Sandbox(1, limits) as sandbox:
            if sandbox.is_working():
                yield sandbox
                return
    say(UNCONFINED)
    yield spawned.SpawnRunner(limits)
