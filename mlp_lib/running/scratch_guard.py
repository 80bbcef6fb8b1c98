"""Keep unconfined work in its scratch folder, on a student's own Windows or Mac.

This is against accidents only: a cell that is run again must not touch the student's files.
"""

import errno
import functools
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import own_exercises
from ..checking.observe import seed_everything
from .child import Channel, Work
from .files import Files

# These are the names of Python's audit events.
PROCESS_EVENTS = (
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.spawn",
    "os.posix_spawn",
    "os.fork",
)
OUTSIDE_EVENTS = ("os.startfile", "socket.connect", "socket.sendto", "webbrowser.open")
# Each event that changes files, and how many of its first arguments are paths.
FILE_EVENTS = {"os.remove": 1, "os.rmdir": 1, "os.truncate": 1, "os.rename": 2}
FILE_EVENTS |= {"shutil.rmtree": 1, "os.chmod": 1, "shutil.move": 2}

_scratch: list[Path] = []  # holds the scratch folder while a task runs


@dataclass(frozen=True)
class GuardedWork:
    """Work that lays out `files` in the working folder, and does `task` there.

    Meanwhile, starting a process, using the network or changing a file elsewhere is refused.
    """

    task: Work
    files: Files
    course: Path | None

    def __call__(self, channel: Channel) -> None:
        own_exercises.use(self.course)
        _add_hook()
        temporary, tempfile.tempdir = tempfile.tempdir, os.getcwd()
        _scratch.append(Path.cwd().resolve())
        try:
            self.files.lay_out()
            seed_everything(0)
            self.task(channel)
        finally:
            _scratch.clear()
            tempfile.tempdir = temporary


@functools.cache
def _add_hook() -> None:
    """Install the audit hook, once: Python has no way to remove one."""
    sys.addaudithook(_refuse)


def _refuse(event: str, arguments: tuple[Any, ...]) -> None:
    if not _scratch:
        return
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    paths = arguments[: 1 if writes else FILE_EVENTS.get(event, 0)]
    if event in PROCESS_EVENTS or event in OUTSIDE_EVENTS or any(map(_is_outside, paths)):
        raise PermissionError(errno.EPERM, "this is not done while a notebook is checked")


def _is_outside(path: Any) -> bool:
    if isinstance(path, int) or path == os.devnull:
        return False
    return not Path(os.fsdecode(path)).resolve().is_relative_to(_scratch[0])
