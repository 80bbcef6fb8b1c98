"""What every process that runs a student's code does, forked or spawned."""

import builtins
import contextlib
import faulthandler
import logging
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, NoReturn

from .. import wire
from .transcript import OUT_OF_MEMORY, Work


def leave_the_notebook(output: int) -> None:
    """Cut every line to the notebook: nbgrader scores a cell 0 for anything on stderr."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.stdout = sys.stderr = open(1, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    vars(builtins).update(input=_no_input, display=print)
    if ipython := sys.modules.get("IPython"):
        ipython.InteractiveShell.clear_instance()  # with no shell, its own `display` prints too
    logging.disable()
    faulthandler.disable()
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # MXNet would hide a crash as an exit


def _no_input(prompt: str = "") -> NoReturn:
    raise EOFError("input() cannot be used while an answer is checked")


def perform(work: Work, reports: BinaryIO) -> None:
    """Returns only if the work was finished."""

    def send(message: dict[str, Any]) -> None:
        reports.write(wire.encode(message))
        reports.flush()

    with exiting_on_error():
        work(send)
        send({"finished": True})


@contextlib.contextmanager
def exiting_on_error() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        os._exit(OUT_OF_MEMORY if isinstance(error, MemoryError) else 1)
