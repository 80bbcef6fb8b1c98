"""Recognise an error that the place where code runs may have caused, and not the code itself.

Such an *obstacle* may not be there on the student's own machine.
"""

import errno
import re
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from .capture import is_library
from .numpy_versions import depends_on_numpy_version

MAX_LENGTH = 200
MAX_CAUSES = 10
# Modules that do not differ between the student's machine and the grader's.
SAME_EVERYWHERE = ("mxnet", "mlp_lib", "__main__")
# A name that one of these lacks is the student's own mistake, unless another NumPy has it.
WELL_KNOWN = (*SAME_EVERYWHERE, "numpy", "math", "random")
# Some libraries raise the system's errors as exceptions of their own, with these words.
SYSTEM_ERROR_WORDS = re.compile(
    "No such file or directory|Permission denied|Operation not permitted|unable to open database"
    "|no such table|disk I/O error|No time zone found"
)
UNKNOWN_MAGIC = re.compile(r"magic (function )?`(%+\w+)` not found")


def obstacle_behind(error: BaseException) -> str:
    """Describe what was missing or refused, or return "" for an ordinary error."""
    cause: BaseException | None = error
    for _ in range(MAX_CAUSES):
        if cause is None:
            break
        if obstacle := _obstacle(cause):
            return obstacle[:MAX_LENGTH]
        cause = cause.__cause__ or cause.__context__
    return ""


def _obstacle(error: BaseException) -> str:
    """Describe the obstacle that this one error shows, without looking at what caused it."""
    text = " ".join(str(error).split())
    if isinstance(error, ImportError):
        return _import_obstacle(error, text)
    return _system_obstacle(error, text) or _library_obstacle(error, text)


def _import_obstacle(error: ImportError, text: str) -> str:
    if (error.name or "").partition(".")[0] in SAME_EVERYWHERE:
        return ""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"the module {error.name}, which is neither installed nor handed in"
    return f"an import that fails here ({text})"


def _system_obstacle(error: BaseException, text: str) -> str:
    """Describe a file, an input or a system call that was missing or refused, if one was."""
    if isinstance(error, FileNotFoundError) and error.filename:
        return f"the file {error.filename}, which is not there"
    if isinstance(error, PermissionError) and error.errno == errno.EACCES and error.filename:
        return f"{error.filename}, which is outside the folder that it may use"
    if isinstance(error, PermissionError):
        return f"a system call that is refused here, as new processes and the network are ({text})"
    if isinstance(error, UnicodeDecodeError):
        return f"a text file that is read as UTF-8 here, and was saved otherwise ({text})"
    if isinstance(error, EOFError):
        return f"typed input, or more of a file than there is ({text})"
    if isinstance(error, OSError):
        return f"a file or a service that is not here ({type(error).__name__}: {text})"
    return ""


def _library_obstacle(error: BaseException, text: str) -> str:
    """Describe something that a library lacks here, or reports as missing, if there is any."""
    kind = type(error).__name__
    if depends_on_numpy_version(text):
        return f"another version of NumPy ({kind}: {text.partition('. ')[0]})"
    owner = error.obj if isinstance(error, AttributeError) else None
    if isinstance(owner, ModuleType) and owner.__name__.partition(".")[0] not in WELL_KNOWN:
        return f"a name that a module may have on another machine ({text})"
    if found := UNKNOWN_MAGIC.search(text):
        return f"the magic {found[2]}, which is not available here"
    if found := SYSTEM_ERROR_WORDS.search(text):
        before, after = text[: found.start()].split()[-6:], text[found.start() :].split()[:8]
        return f"something that is missing or refused here ({kind}: {' '.join(before + after)})"
    return ""


def obstacle_tracer(found: list[str]) -> Callable[..., Any]:
    """Return a function for sys.settrace that adds the first obstacle it sees to `found`.

    It sees even an error that the student's code catches.
    """

    def on_event(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception" and not found and (obstacle := obstacle_behind(argument[1])):
            found.append(obstacle)
        return on_event

    def on_call(frame: FrameType, *_: Any) -> Any:
        if is_library(frame.f_code.co_filename):
            return None
        frame.f_trace_lines = False
        return on_event

    return on_call


def may_catch_errors(source: str) -> bool:
    """Whether this source has a `try` or a `suppress`, and so could hide an obstacle."""
    return re.search(r"\b(try|suppress)\b", source) is not None
