"""Run untrusted work in a child process, within limits, and collect what it reports."""

import builtins
import contextlib
import faulthandler
import logging
import os
import resource
import selectors
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import psutil

from . import wire
from .limits import MB, Limits

Send = Callable[[dict[str, Any]], None]
Work = Callable[[Send], None]

MAX_REPORT_BYTES = 64 * MB
POLL_SECONDS = 0.2
OUT_OF_MEMORY = 86  # an exit status
FINISHED = wire.encode({"finished": True})


@dataclass(frozen=True)
class Death:
    """Why a process stopped early."""

    cause: str
    message: str


@dataclass(frozen=True)
class Exit:
    code: int  # negative for a signal
    cpu_seconds: float


@dataclass(frozen=True)
class Transcript:
    messages: list[dict[str, Any]]
    death: Death | None


GARBLED = Death("interference", "Your code interfered with the checker's record of its results.")


def run_forked(work: Work, limits: Limits) -> Transcript:
    """Run `work` in a copy of this process, which it can crash at no cost to the original."""
    (reports, child_reports), (output, child_output) = os.pipe(), os.pipe()
    pid = os.fork()
    if pid == 0:
        os.setsid()
        run_child(work, child_reports, child_output, limits)
    os.close(child_reports)
    os.close(child_output)
    return collect(reports, output, limits, stop=lambda: reap(pid))


def run_child(work: Work, reports: int, output: int, limits: Limits) -> NoReturn:
    """The whole life of a forked child."""
    status = 1
    try:
        _redirect(output)
        _apply(limits)
        # Left for the exit to close: the parent takes its end as the moment to ask how it ended.
        pipe = open(reports, "wb", closefd=False)  # noqa: SIM115

        def send(message: dict[str, Any]) -> None:
            pipe.write(wire.encode(message))
            pipe.flush()

        work(send)
        send({"finished": True})
        status = 0
    except MemoryError:
        status = OUT_OF_MEMORY
    finally:
        os._exit(status)


def _redirect(output: int) -> None:
    """Cut every line to the notebook: nbgrader scores a cell 0 for anything on stderr."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.stdout = sys.stderr = open(1, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    builtins.input = _no_input  # type: ignore[assignment]
    logging.disable()
    faulthandler.disable()


def _no_input(prompt: str = "") -> NoReturn:
    raise EOFError("input() cannot be used while an answer is checked")


def _apply(limits: Limits) -> None:
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_CPU, limits.cpu_seconds)
    _lower(resource.RLIMIT_FSIZE, limits.file_mb * MB)
    if sys.platform == "linux":  # macOS does not enforce this one
        _lower(resource.RLIMIT_AS, psutil.Process().memory_info().vms + limits.memory_mb * MB)
    for number in (signal.SIGSEGV, signal.SIGALRM):  # MXNet would hide a crash as an exit
        signal.signal(number, signal.SIG_DFL)
    signal.alarm(limits.wall_seconds + 5)  # in case the parent is gone


def _lower(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def reap(pid: int) -> Exit:
    """Kill a child that leads its own process group, and whatever it started."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    return Exit(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime)


def collect(
    reports: int,
    output: int,
    limits: Limits,
    stop: Callable[[], Exit],
    watch: Callable[[], Death | None] = lambda: None,
) -> Transcript:
    """Read a child's two pipes until it ends or passes a limit; then stop it and close them."""
    try:
        data, death = _read(reports, output, limits, watch)
    finally:
        ending = stop()
        os.close(reports)
        os.close(output)
    finished = data.endswith(FINISHED)
    messages = []
    for line in data.removesuffix(FINISHED).split(b"\n")[:-1]:
        try:
            messages.append(wire.decode(line))
        except ValueError:
            return Transcript(messages, GARBLED)
    return Transcript(messages, death or (None if finished else _explain(ending, limits)))


def _read(
    reports: int, output: int, limits: Limits, watch: Callable[[], Death | None]
) -> tuple[bytes, Death | None]:
    data, printed, death = bytearray(), 0, None
    start = watched = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(reports, selectors.EVENT_READ)
        selector.register(output, selectors.EVENT_READ)
        while not death and reports in selector.get_map() and not data.endswith(FINISHED):
            for key, _ in selector.select(POLL_SECONDS):
                chunk = os.read(key.fd, MB)
                if not chunk:
                    selector.unregister(key.fd)
                elif key.fd == reports:
                    data += chunk
                else:
                    printed += len(chunk)
            now = time.monotonic()
            death = _over_limit(now - start, printed, len(data), limits)
            if not death and now - watched > POLL_SECONDS:
                death, watched = watch(), now
    return bytes(data), death


def _over_limit(seconds: float, printed: int, reported: int, limits: Limits) -> Death | None:
    if printed > limits.output_mb * MB:
        message = f"Your code printed over {limits.output_mb} MB of output, and was stopped."
        return Death("too-much-output", f"{message} Is there a print in an endless loop?")
    if reported > MAX_REPORT_BYTES:
        return Death("too-large", "Your code's results are far too large to be checked.")
    return _timed_out(limits.wall_seconds) if seconds > limits.wall_seconds else None


def _timed_out(seconds: int) -> Death:
    message = f"Your code ran past the time limit of {seconds} s. Is there a loop that never ends?"
    return Death("time-limit", message)


def _explain(ending: Exit, limits: Limits) -> Death:
    if ending.code == OUT_OF_MEMORY:
        return Death("memory-limit", f"Your code asked for over {limits.memory_mb} MB of memory.")
    if ending.code == -signal.SIGKILL and ending.cpu_seconds > 0.9 * limits.cpu_seconds:
        return _timed_out(limits.cpu_seconds)
    if -ending.code in (signal.SIGPROF, signal.SIGALRM):
        return Death("time-limit", "This cell ran past its time limit.")
    if ending.code >= 0:
        return Death("exit", f"Your code made its process exit, with status {ending.code}.")
    return Death("crash", f"Your code crashed its process ({signal.strsignal(-ending.code)}).")
