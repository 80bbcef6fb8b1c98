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
    """Runs jobs on a function of this kernel's, each in another process.

    Forking takes as long as a whole check, so a search's jobs share one fork while it is unchanged.
    """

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
        """Run one job, in the process that is waiting or else in a new one."""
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
    """In the child: do the first job and, with `takes_more`, others until one changes the state."""

    def state() -> tuple[str, list[Any]]:
        return traces.fingerprint(function, scope.names), traces.process_state()

    before = state() if takes_more else None
    job: Job | None = first
    while job:
        observe(function, scope.names, stand_ins, job, channel.send)
        # With an empty fingerprint, a change to the answer's state could not be seen.
        if not before or not before[0] or state() != before:
            break
        job = channel.next_request()
