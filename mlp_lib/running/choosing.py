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
    """Whether to run answers in a fork. Windows has none, and on macOS threads make it unsafe."""
    return sys.platform == "linux" and not os.environ.get("MLP_COURSE_SPAWN")


def kernel_runner(limits: Limits) -> Runner:
    """Return a runner whose work sees this process's objects, or copies of them."""
    return ForkRunner(limits) if can_fork() else spawned.SpawnRunner(limits)


def warm_up() -> None:
    """Start the worker that `kernel_runner` will need, if any, without waiting for it."""
    if not can_fork():
        spawned.shared()


@contextlib.contextmanager
def best_runner(limits: Limits, say: Callable[[str], None] = lambda _: None) -> Iterator[Runner]:
    """Yield a runner for the user's own notebook: the sandbox if it works, or else a worker.

    A worker has limits but is not confined, and `say` is then called with a warning.
    """
    from .sandbox.client import Sandbox  # a kernel seldom needs it

    if can_fork():
        with Sandbox(1, limits) as sandbox:
            if sandbox.is_working():
                yield sandbox
                return
    say(UNCONFINED)
    yield spawned.SpawnRunner(limits)
