"""Run students' code in confined processes, each forked from one that has only imported MXNet."""

from collections.abc import Mapping
from typing import Protocol

from ....checking.limits import Limits
from ....checking.processes.transcript import Transcript, Work


class Runner(Protocol):
    """What grading needs: `client.Sandbox`, or `spawning.SpawningRunner` where none can be had."""

    limits: Limits

    def run(self, task: Work, files: Mapping[str, bytes], limits: Limits) -> Transcript: ...
