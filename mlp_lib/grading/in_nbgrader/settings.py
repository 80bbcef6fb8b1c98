"""What an instructor can set, as `c.Grader.<name>` in nbgrader_config.py."""

import os

from traitlets import Bool, Integer, default
from traitlets.config import Configurable

from ...checking.limits import Limits


class Grader(Configurable):
    seed = Integer(-1, help="Draws the checks' inputs. A course must set it, to 0 or more.").tag(
        config=True
    )
    confine = Bool(True, help="If False, students' code runs with your rights.").tag(config=True)
    workers = Integer(min=1, help="Submissions graded at once.").tag(config=True)
    cpu_seconds = Integer(Limits.cpu_seconds, min=1).tag(config=True)
    wall_seconds = Integer(Limits.wall_seconds, min=1).tag(config=True)
    memory_mb = Integer(Limits.memory_mb, min=256).tag(config=True)
    output_mb = Integer(Limits.output_mb, min=1).tag(config=True)
    file_mb = Integer(Limits.file_mb, min=1).tag(config=True)

    @default("workers")
    def _one_for_each_core(self) -> int:
        usable = getattr(os, "sched_getaffinity", None)  # Linux only
        return len(usable(0)) if usable else os.cpu_count() or 1

    @property
    def limits(self) -> Limits:
        return Limits(
            **{name: getattr(self, name) for name in vars(Limits()) if self.has_trait(name)}
        )
