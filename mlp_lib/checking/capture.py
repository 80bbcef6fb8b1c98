"""Turn what a student's code prints or raises into short, plain text."""

import contextlib
import functools
import io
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
LIBRARIES = tuple(
    os.path.normcase(os.path.join(folder, ""))
    for folder in (sysconfig.get_path("stdlib"), Path(__file__).parents[1])
)


class Printed(io.TextIOBase):
    """Keeps the start of what is written, and passes it all on to be counted against the limit."""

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
    before = sys.stdout, sys.stderr
    sys.stdout = sys.stderr = printed = Printed()
    try:
        yield printed
    finally:
        sys.stdout, sys.stderr = before


def describe(error: BaseException) -> tuple[str, str]:
    """The error's message, and the student's line that led to it.

    Running out of memory is raised again: it ends the process, as the other limits do.
    """
    text = str(error).strip()
    if isinstance(error, MemoryError) or re.search("Failed to allocate|bad_alloc", text):
        raise MemoryError from error
    # MXNet puts its own C++ stack in the message.
    lines = [
        line for line in text.splitlines() if not re.match(r"Traceback|\s+(File|\[bt\])", line)
    ]
    kind = type(error).__name__
    message = " ".join(lines).removeprefix(f"{kind}: ")[:MAX_ERROR]
    # What follows this is advice about retain_graph, which never helps here.
    message = message.partition(" You need to set is_recording")[0]
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame.line for frame in frames if frame.line and not is_library(frame.filename)]
    return f"{kind}: {message}".removesuffix(": "), own[-1][:MAX_ERROR] if own else ""


@functools.lru_cache(maxsize=1000)
def is_library(file: str) -> bool:
    installed = "site-packages" in file or "dist-packages" in file
    return installed or file.startswith("<frozen ") or os.path.normcase(file).startswith(LIBRARIES)


def is_installed(module: Any) -> bool:
    """Whether a module is a library's, as against a file of the student's own."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return not isinstance(file, str) or not file.endswith(".py") or is_library(file)
