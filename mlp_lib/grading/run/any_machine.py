"""Run one's own notebook: confined where the machine allows, and with limits everywhere."""

import contextlib
from collections.abc import Callable, Iterator

from ...checking import processes
from ...checking.limits import Limits
from . import Runner
from .sandbox.client import Sandbox, Unconfinable
from .spawning import SpawningRunner

UNCONFINED = "This machine cannot confine code, so the notebook runs as it does in Jupyter."


@contextlib.contextmanager
def best_runner(limits: Limits, say: Callable[[str], None] = lambda _: None) -> Iterator[Runner]:
    if processes.forks():
        with Sandbox(1, limits) as confined:
            if _works(confined):
                yield confined
                return
    say(UNCONFINED)
    yield SpawningRunner(limits)


def _works(sandbox: Sandbox) -> bool:
    try:
        sandbox.require_working()
    except Unconfinable:
        return False
    return True
