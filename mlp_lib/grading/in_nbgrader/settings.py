"""What an instructor can set, as `c.Grader.<name>` in nbgrader_config.py."""

from traitlets import Bool, Integer, List, Unicode, default
from traitlets.config import Configurable

from ...checking.limits import Limits
from ...plumbing.machine import cores, memory_mb

GRADER_MB = 400  # what grading takes before any submission runs
WORKER_MB = 512  # enough for the heaviest lesson


class Grader(Configurable):
    """The grader's settings: its seed, whether it confines students' code, and its limits."""

    seed = Integer(-1, help="Draws the checks' inputs. A course must set it, to 0 or more.").tag(
        config=True
    )
    confine = Bool(True, help="If False, students' code runs with your rights.").tag(config=True)
    leave_to_nbgrader = List(
        Unicode(), help="Assignments that stock nbgrader grades, with your rights."
    ).tag(config=True)
    workers = Integer(min=1, help="Submissions graded at once.").tag(config=True)
    cpu_seconds = Integer(Limits.cpu_seconds, min=1).tag(config=True)
    wall_seconds = Integer(Limits.wall_seconds, min=1).tag(config=True)
    memory_mb = Integer(Limits.memory_mb, min=256).tag(config=True)
    output_mb = Integer(Limits.output_mb, min=1).tag(config=True)
    file_mb = Integer(Limits.file_mb, min=1).tag(config=True)

    @default("workers")
    def _as_many_as_fit(self) -> int:
        by_memory = (memory_mb() - GRADER_MB) // WORKER_MB
        return max(1, min(cores(), by_memory))

    @property
    def limits(self) -> Limits:
        return Limits(
            **{name: getattr(self, name) for name in vars(Limits()) if self.has_trait(name)}
        )
