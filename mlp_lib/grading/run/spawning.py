"""Run a student's own notebook on their own Windows or Mac: with limits, but not confined."""

import functools
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import own_exercises
from ...checking.limits import Limits
from ...checking.observe import seed_everything
from ...checking.processes import spawned
from ...checking.processes.transcript import Send, Transcript, Work
from ..read.files import Files

STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork")
REACHES_OUT = ("os.startfile", "socket.connect", "socket.sendto", "webbrowser.open")
# Each event, and how many of its first arguments are paths.
CHANGES = {"os.remove": 1, "os.rmdir": 1, "os.truncate": 1, "os.rename": 2}
CHANGES |= {"shutil.rmtree": 1, "os.chmod": 1, "shutil.move": 2}

_scratch: list[Path] = []  # while a task runs


@dataclass
class SpawningRunner:
    limits: Limits

    def run(self, task: Work, files: Files, limits: Limits) -> Transcript:
        guarded = _Guarded(task, files, own_exercises.course())
        with tempfile.TemporaryDirectory(
            prefix="mlp-scratch-", ignore_cleanup_errors=True
        ) as scratch:
            return spawned.shared().run(guarded, limits, Path(scratch))


@dataclass(frozen=True)
class _Guarded:
    """Against accidents only: a cell that is run again must not touch the student's files."""

    task: Work
    files: Files
    course: Path | None

    def __call__(self, send: Send) -> None:
        own_exercises.use(self.course)
        _add_hook()
        temporary, tempfile.tempdir = tempfile.tempdir, os.getcwd()
        _scratch.append(Path.cwd().resolve())
        try:
            self.files.lay_out()
            seed_everything(0)
            self.task(send)
        finally:
            _scratch.clear()
            tempfile.tempdir = temporary


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_refuse)


def _refuse(event: str, arguments: tuple[Any, ...]) -> None:
    if not _scratch:
        return
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    paths = arguments[: 1 if writes else CHANGES.get(event, 0)]
    if event in STARTS or event in REACHES_OUT or any(map(_is_outside, paths)):
        raise PermissionError("this is not done while a notebook is checked")


def _is_outside(path: Any) -> bool:
    if isinstance(path, int) or path == os.devnull:
        return False
    return not Path(os.fsdecode(path)).resolve().is_relative_to(_scratch[0])
