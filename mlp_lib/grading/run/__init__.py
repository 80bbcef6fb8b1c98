"""Run what a submission holds, in another process."""

from typing import Protocol

from ...checking.limits import Limits
from ...checking.processes.transcript import Transcript, Work
from ..read.files import Files


class Runner(Protocol):
    """What grading needs: a Sandbox, or a SpawningRunner where none can be had.

    A task starts among its files, with every random generator seeded.
    """

    limits: Limits

    def run(self, task: Work, files: Files, limits: Limits) -> Transcript: ...
