"""IPython itself, as a kernel runs it, but with no screen and no commands.

This code runs beside the student's.
"""

import contextlib
import functools
import importlib
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable
from typing import Any, NoReturn

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from ...checking.observe import drain_errors
from ...checking.transcript import Send
from .steps import Step, report

# Magics that do nothing here: a kernel's own, and those that only show something or would wait.
IDLE_MAGICS = ("autosave", "clear", "connect_info", "matplotlib", "pdb", "debug", "pinfo", "pinfo2")


def _nothing(*args: Any, **kwargs: Any) -> None:
    pass


class Shell(InteractiveShell):
    """An IPython shell that reports each statement of a cell, and can stop after a given one."""

    enable_gui = ask_exit = _nothing
    showtraceback = showsyntaxerror = showindentationerror = _nothing  # slow, and for nobody

    after_statement: Callable[[], None] = _nothing
    _starting: Callable[[int], None] = _nothing
    _allowed: int | None = None  # how many of this cell's statements may run; None for all
    _begun = 0  # how many of them have started
    _depth = 0  # how many calls of `run_code` are under way

    def system(self, command: str) -> None:
        """Ignore a `!` command, except `mkdir`, whose folder %%writefile may need.

        In a kernel, a command that fails does not stop its cell, so this raises no error either.
        """
        program, _, rest = self.var_expand(command, depth=1).strip().partition(" ")
        if program != "mkdir":
            return
        with contextlib.suppress(OSError, ValueError):
            for folder in shlex.split(rest):
                if not folder.startswith("-"):
                    os.makedirs(folder, exist_ok=True)

    def getoutput(self, *args: Any, **kwargs: Any) -> SList:
        return SList()

    def run_step(self, index: int, step: Step, send: Send) -> None:
        """Run a step as a cell, and report its progress and outcome through `send`."""
        self._allowed, self._begun = step.statements, 0
        self._starting = lambda number: send({"starting": index, "statement": number})
        if report(index, step, functools.partial(self._value_of, step.source), send):
            drain_errors()

    def _value_of(self, source: str) -> object:
        if self._allowed == 0:
            return None
        result = self.run_cell(source, store_history=True)
        result.raise_error()
        return result.result

    async def run_code(self, *args: Any, **kwargs: Any) -> bool:
        """Run one statement, unless the step has had all that it is allowed.

        IPython calls this for each statement, and stops the cell if it returns True.
        """
        if self._depth == 0:  # not inside a magic that runs a cell of its own
            if self._begun == self._allowed:
                return True
            self._starting(self._begun)
            self._begun += 1
        self._depth += 1
        try:
            return await super().run_code(*args, **kwargs)
        finally:
            self._depth -= 1
            self.after_statement()


@functools.cache
def prepared() -> Shell:
    """Return the one shell. Making it takes a while, so the sandbox does that before forking."""
    main = sys.modules["__main__"]
    config = Config(
        HistoryManager={"enabled": False}, DisplayFormatter={"active_types": ["text/plain"]}
    )
    with tempfile.TemporaryDirectory() as folder:
        shell = Shell.instance(config=config, ipython_dir=folder, xmode="Minimal")
    shell.db = {}
    shell.loop_runner = shell.loop_runner_map["sync"][0]  # an event loop needs sockets
    for name in IDLE_MAGICS:
        shell.register_magic_function(_nothing, "line", name)
    _time_once(shell)
    sys.modules["__main__"] = main
    return shell


def _time_once(shell: Shell) -> None:
    """Make %timeit run its code once, unless it is told how often."""
    timeit = shell.find_line_magic("timeit")

    @functools.wraps(timeit)
    def once(line: str, *args: Any, **kwargs: Any) -> Any:
        options = [f"{o}1" for o in ("-n", "-r") if not re.search(rf"(^|\s){o} *\d", line)]
        return timeit(" ".join([*options, line]), *args, **kwargs)

    shell.register_magic_function(once, "line_cell", "timeit")


def start(check: Callable[..., float]) -> Shell:
    """Make this process a kernel for good, with `check` in place of the course's."""
    shell = prepared()
    InteractiveShell._instance = Shell._instance = shell  # type: ignore[assignment]
    sys.modules["__main__"] = shell.user_module
    sys.path.insert(0, "")
    package = importlib.import_module("mlp_lib")
    vars(package)["check"] = check
    vars(importlib.import_module("mlp_lib.plots"))["show"] = _nothing
    return shell


def finish(send: Send) -> NoReturn:
    """Report the end and exit at once, so that no `except` in a cell can prevent it."""
    send({"finished": True})
    os._exit(0)
