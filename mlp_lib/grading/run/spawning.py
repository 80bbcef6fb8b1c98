"""Run a student's own notebook on their own Windows or Mac: with limits, but not confined."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...checking.limits import Limits
from ...checking.processes import spawned
from ...checking.processes.transcript import Send, Transcript, Work
from .tasks import lay_out


@dataclass
class SpawningRunner:
    limits: Limits

    def run(self, task: Work, files: Mapping[str, bytes], limits: Limits) -> Transcript:
        def work(send: Send) -> None:
            lay_out(files)
            task(send)

        with tempfile.TemporaryDirectory(
            prefix="mlp-scratch-", ignore_cleanup_errors=True
        ) as scratch:
            return spawned.shared().run(work, limits, Path(scratch))
