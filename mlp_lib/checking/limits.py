"""The limits on a process that runs a student's code."""

from dataclasses import dataclass, replace

MB = 2**20


@dataclass(frozen=True)
class Limits:
    """For one exercise. Processor time is the real limit, so a busy machine costs nobody."""

    cpu_seconds: int = 20
    wall_seconds: int = 90
    memory_mb: int = 2048
    output_mb: int = 16
    file_mb: int = 64
    resident_mb: int = 0  # memory that is really in use, where the machine has less than memory_mb
    # For work in steps: how many times these limits each step has, and the time for them all.
    steps: tuple[int, ...] = ()
    total_seconds: int = 0

    @property
    def cpu_in_all(self) -> int:
        """The processor time for the whole life of a process."""
        return self.total_seconds + 1 if self.steps else self.cpu_seconds

    def longer(self, factor: int) -> "Limits":
        cpu, wall = self.cpu_seconds * factor, self.wall_seconds * factor
        return replace(self, cpu_seconds=cpu, wall_seconds=wall)
