"""The limits on a process that runs a student's code."""

from dataclasses import dataclass, replace

MB = 2**20


@dataclass(frozen=True)
class Limits:
    """The time, memory and output that one exercise may use.

    Processor time is the real limit, so a busy machine costs nobody points.
    """

    cpu_seconds: int = 20
    wall_seconds: int = 90
    memory_mb: int = 2048
    output_mb: int = 16
    file_mb: int = 64
    resident_mb: int = 0  # a limit on memory really in use, for a machine with under memory_mb
    # For work in several steps: each step's factor on the time limits, and the time for them all.
    steps: tuple[int, ...] = ()
    total_seconds: int = 0

    @property
    def cpu_in_all(self) -> int:
        """The processor time for the whole life of a process."""
        return self.total_seconds + 1 if self.steps else self.cpu_seconds

    def longer(self, factor: int) -> "Limits":
        """Return these limits with both time limits multiplied by `factor`."""
        cpu, wall = self.cpu_seconds * factor, self.wall_seconds * factor
        return replace(self, cpu_seconds=cpu, wall_seconds=wall)
