"""Run the jobs of one `check` on a kernel's own function."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ..checking import traces
from ..checking.calls import Job
from ..checking.limits import Limits
from ..checking.observe import drain_errors, observe
from ..checking.transcript import Transcript
from . import choosing
from .child import Channel
from .runner import Session
from .serialise import NotebookGlobals


class KernelJobs:
    """A fork takes as long as a whole check, so one serves for as long as it stays unchanged."""

    def __init__(
        self,
        function: Callable[..., Any],
        namespace: dict[str, Any],
        stand_ins: Mapping[str, Callable[..., Any]],
        limits: Limits,
    ):
        self._work = functools.partial(_take_jobs, function, NotebookGlobals(namespace), stand_ins)
        self._limits = limits
        self._session: Session | None = None

    def __enter__(self) -> "KernelJobs":
        return self

    def __exit__(self, *_: object) -> None:
        if self._session:
            self._session.close()

    def run(self, job: Job) -> Transcript:
        if self._session and self._session.is_waiting:
            return self._session.ask(job, self._limits)
        drain_errors()  # MXNet would raise a pending error inside fork(), and abort the kernel
        # A process's time limit is for its whole life, so only a search's short jobs share one.
        work = functools.partial(self._work, job, bool(job.variants) and choosing.can_fork())
        self._session = choosing.kernel_runner(self._limits).start(work, self._limits)
        return self._session.transcript


def _take_jobs(
    function: Callable[..., Any],
    scope: NotebookGlobals,
    stand_ins: Mapping[str, Callable[..., Any]],
    first: Job,
    takes_more: bool,
    channel: Channel,
) -> None:
    def state() -> tuple[str, list[Any]]:
        return traces.fingerprint(function, scope.names), traces.process_state()

    before = state() if takes_more else None
    job: Job | None = first
    while job:
        observe(function, scope.names, stand_ins, job, channel.send)
        job = channel.next_request() if before and before[0] and state() == before else None
