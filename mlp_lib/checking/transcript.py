"""What a child process sent back and why it stopped, whether forked, spawned or sandboxed."""

import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import wire
from .limits import MB, Limits

Send = Callable[[dict[str, Any]], None]

MAX_REPORT_BYTES = 64 * MB
OUT_OF_MEMORY = 86  # an exit status
WINDOWS_CRASHES = 0xC0000000  # and all exit statuses above it
FINISHED = wire.encode({"finished": True})
WAITING = wire.encode({"waiting": True})


@dataclass(frozen=True)
class ExitReason:
    """Why a process stopped early."""

    cause: str  # a code, such as "time-limit"
    message: str


@dataclass(frozen=True)
class Transcript:
    """The messages that a process sent in one turn of work, and why it stopped if it did early."""

    messages: list[dict[str, Any]]
    exit_reason: ExitReason | None
    seconds: float = 0  # that the process was charged for


GARBLED = ExitReason(
    "interference", "Your code interfered with the checker's record of its results."
)
# These two come from outside: the system, or a person.
KILLED = ExitReason(
    "killed", "The process that ran your code was killed, perhaps for lack of memory."
)
STALLED = ExitReason("stalled", "The process that ran your code was held up, and never went on.")
KILLING_SIGNALS = (1, 2, 3, 9, 15)  # HUP, INT, QUIT, KILL and TERM


def read_transcript(data: bytes, exit_reason: ExitReason | None, seconds: float) -> Transcript:
    """Decode the bytes that a process sent. A line that is no message ends them as garbled."""
    messages = []
    for line in data.removesuffix(FINISHED).removesuffix(WAITING).split(b"\n")[:-1]:
        try:
            messages.append(wire.decode(line))
        except ValueError:
            return Transcript(messages, GARBLED, seconds)
    return Transcript(messages, exit_reason, seconds)


def over_limit(printed: int, reported: int, limits: Limits) -> ExitReason | None:
    """Return a reason to stop, if a process has printed or reported too many bytes."""
    if printed > limits.output_mb * MB:
        message = f"Your code printed over {limits.output_mb} MB of output, and was stopped."
        return ExitReason("too-much-output", f"{message} Is there a print in an endless loop?")
    if reported > MAX_REPORT_BYTES:
        return ExitReason("too-large", "Your code's results are far too large to be checked.")
    return None


def timed_out(seconds: int) -> ExitReason:
    """Return the exit reason for passing a time limit of this many seconds."""
    message = f"Your code ran past the time limit of {seconds} s. Is there a loop that never ends?"
    return ExitReason("time-limit", message)


def out_of_memory(megabytes: int) -> ExitReason:
    """Return the exit reason for passing a memory limit of this size."""
    return ExitReason("memory-limit", f"Your code asked for over {megabytes} MB of memory.")


def explain_exit(status: int, limits: Limits) -> ExitReason:
    """Return the exit reason for a process's exit status, which is negative for a signal."""
    if status == OUT_OF_MEMORY:
        return out_of_memory(limits.memory_mb)
    if -status in KILLING_SIGNALS:
        return KILLED
    if 0 <= status < WINDOWS_CRASHES:
        return ExitReason("exit", f"Your code made its process exit, with status {status}.")
    how = signal.strsignal(-status) if status < 0 else f"status {status:#x}"
    return ExitReason("crash", f"Your code crashed its process ({how}).")
