"""Run untrusted work in another process, within limits, and collect what it reports.

Linux forks. Windows cannot, and on macOS it is unsafe in a process with threads, so both spawn.
"""

import os
import sys

from ..limits import Limits
from . import spawned
from .forked import run_forked
from .transcript import Transcript, Work


def forks() -> bool:
    return sys.platform == "linux" and not os.environ.get("MLP_COURSE_SPAWN")


def run_apart(work: Work, limits: Limits) -> Transcript:
    """The work sees this process's objects, and can crash or change them at no cost to it."""
    return run_forked(work, limits) if forks() else spawned.shared().run(work, limits)


def warm_up() -> None:
    """Returns at once. A process to run the first work in gets ready meanwhile."""
    if not forks():
        spawned.shared()
