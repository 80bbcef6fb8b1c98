"""What every process that runs a student's code does, forked or spawned."""

import builtins
import contextlib
import faulthandler
import logging
import operator
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, BinaryIO, NoReturn

from ..checking import wire
from ..checking.transcript import OUT_OF_MEMORY


class Channel:
    """The child's connection to its supervisor: it sends reports, and receives requests."""

    def __init__(self, requests: BinaryIO, reports: BinaryIO):
        self._requests, self._reports = requests, reports
        # Modules that are no longer in sys.modules, and whose classes a request may name.
        self.hidden_modules: Mapping[str, ModuleType] = {}

    def send(self, message: dict[str, Any]) -> None:
        """Send one message to the supervisor."""
        self._reports.write(wire.encode(message))
        self._reports.flush()

    def next_request(self) -> Any:
        """End this turn, wait for the next request, and return it. None means that no more come."""
        self.send({"waiting": True})
        return _RequestReader(self._requests, self.hidden_modules).load()


Work = Callable[[Channel], None]


class _RequestReader(pickle.Unpickler):
    """Unpickles requests, finding classes in hidden modules too. The grader's are trusted."""

    def __init__(self, file: BinaryIO, hidden_modules: Mapping[str, ModuleType]):
        super().__init__(file)
        self._hidden_modules = hidden_modules

    def find_class(self, module: str, name: str) -> Any:
        if module in self._hidden_modules:
            return operator.attrgetter(name)(self._hidden_modules[module])
        return super().find_class(module, name)


def leave_the_notebook(output: int) -> None:
    """Detach this process from the notebook: it reads no input, and prints to the file `output`.

    nbgrader scores a cell 0 for anything on stderr, so nothing may reach the notebook's streams.
    """
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    notebooks_streams = sys.stdout, sys.stderr
    sys.stdout = sys.stderr = open(1, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    _redirect_logs(notebooks_streams)
    vars(builtins).update(input=_no_input, display=print)
    if ipython := sys.modules.get("IPython"):
        ipython.InteractiveShell.clear_instance()  # with no shell, its own `display` prints too
    faulthandler.disable()
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # MXNet would hide a crash as an exit


def _redirect_logs(old_streams: tuple[Any, ...]) -> None:
    for logger in (logging.root, *logging.root.manager.loggerDict.values()):
        for handler in getattr(logger, "handlers", ()):
            if vars(handler).get("stream") in old_streams:
                handler.stream = sys.stderr


def _no_input(prompt: str = "") -> NoReturn:
    raise EOFError("input() cannot be used while an answer is checked")


def perform(work: Work, channel: Channel) -> None:
    """Do the work, and report that it is finished. If it raises an error, end the process."""
    with exiting_on_error():
        work(channel)
        channel.send({"finished": True})


@contextlib.contextmanager
def exiting_on_error() -> Iterator[None]:
    """End the process at once on any error, with a status that says if memory ran out."""
    try:
        yield
    except BaseException as error:
        os._exit(OUT_OF_MEMORY if isinstance(error, MemoryError) else 1)
