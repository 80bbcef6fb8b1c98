"""Turn what a student's code prints or raises into short, plain text."""

import contextlib
import ctypes
import functools
import io
import linecache
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAX_PRINTED = 2000
MAX_ERROR = 400
MAX_LINES = 3
# Where MXNet's message stops describing the error, and starts listing the operator's arguments.
MXNET_HELP = re.compile(r",? Possible Arguments|, in operator \w+\(name=")
LIBRARIES = tuple(
    os.path.normcase(os.path.join(folder, ""))
    for folder in (sysconfig.get_path("stdlib"), Path(__file__).parents[1])
)


class Printed(io.TextIOBase):
    """A stream that keeps the start of what is written to it, in `text`.

    It also writes everything to the real output, where it counts against the limit on printing.
    """

    text = ""

    def write(self, text: str) -> int:
        self.text += text[: MAX_PRINTED - len(self.text)]
        os.write(1, text.encode(errors="replace"))
        return len(text)

    def fileno(self) -> int:
        return 1

    @property
    def buffer(self) -> io.FileIO:
        return io.FileIO(1, "w", closefd=False)


@contextlib.contextmanager
def printing() -> Iterator[Printed]:
    """Capture stdout and stderr for the length of the `with` block."""
    before = sys.stdout, sys.stderr
    sys.stdout = sys.stderr = printed = Printed()
    try:
        yield printed
    finally:
        sys.stdout, sys.stderr = before


def describe(error: BaseException) -> tuple[str, str]:
    """Return the error's message, shortened, and the student's line that led to it.

    Running out of memory is raised again: it ends the process, as the other limits do.
    """
    text = str(error).strip()
    if isinstance(error, MemoryError) or re.search("Failed to allocate|bad_alloc", text):
        raise MemoryError from error
    if isinstance(error, ctypes.ArgumentError) and "RecursionError" in text:
        # ctypes wraps it, if the stack happens to run out on the way into MXNet.
        error = RecursionError("maximum recursion depth exceeded").with_traceback(
            error.__traceback__
        )
        text = str(error)
    # MXNet puts its own C++ stack in the message.
    lines = [
        line for line in text.splitlines() if not re.match(r"Traceback|\s+(File|\[bt\])", line)
    ]
    kind = type(error).__name__
    message = " ".join(lines).removeprefix(f"{kind}: ")[:MAX_ERROR]
    # What follows this is advice about retain_graph, which never helps here.
    message = message.partition(" You need to set is_recording")[0]
    message = MXNET_HELP.split(message)[0]
    own = own_lines(error)
    return f"{kind}: {message}".removesuffix(": "), own[-1][1] if own else ""


def own_lines(error: BaseException) -> list[tuple[str, str]]:
    """Return the student's functions that an error passed through, and the line in each."""
    found: dict[tuple[str, str], None] = {}
    for frame, number in traceback.walk_tb(error.__traceback__):
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if is_library(file) or (found and name.startswith("<")):  # such as "<genexpr>"
            continue
        if line := linecache.getline(file, number or 0).strip():
            found[name, line[:MAX_ERROR]] = None
    return list(found)[-MAX_LINES:]


@functools.lru_cache(maxsize=1000)
def is_library(file: str) -> bool:
    """Whether a file belongs to Python, an installed package or mlp_lib, and not to the student."""
    installed = "site-packages" in file or "dist-packages" in file
    return installed or file.startswith("<frozen ") or os.path.normcase(file).startswith(LIBRARIES)


def is_installed(module: Any) -> bool:
    """Whether a module is a library's, as against a file of the student's own."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return not isinstance(file, str) or not file.endswith(".py") or is_library(file)
