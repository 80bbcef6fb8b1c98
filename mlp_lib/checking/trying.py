"""Run variants of an answer, within a budget that is counted in units of work, not seconds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from .calls import OUT_OF_STEPS, Call, Job, Observation, size_of
from .limits import MB
from .reports import JobReport, observations_of_variants
from .syntax.repairs import Variant
from .transcript import Transcript

# A call costs one unit, and one more for each NODES_IN_A_UNIT of the answer's syntax tree, and for
# each BYTES_IN_A_UNIT of its result. A unit is about half a millisecond.
BUDGET = 2600
NODES_IN_A_UNIT = 60
BYTES_IN_A_UNIT = MB // 128
LINES_IN_A_UNIT = 15  # a call that never ends also pays for the lines that it was allowed
BATCH_SECONDS = 5  # then the rest of a batch becomes a new job, so as to stay within the time limit
MAX_CRASHES = 4  # after this many, each further crash ends its batch


@dataclass
class Trier:
    """Runs variants, and keeps count of the budget and the time that are left.

    The same answer gets the same tries on any machine, unless `seconds` run out.
    """

    job: Job
    run: Callable[[Job], Transcript]
    seconds: float  # that are left
    ran_out_of_time: bool = False
    budget: float = BUDGET  # that is left
    _crashes: int = 0

    def affordable(self, variant: Variant, observed: Sequence[Observation], spare: int = 0) -> int:
        """Return how many variants like this one the budget allows, with `spare` held back.

        Each is taken to cost as much as the calls that gave `observed`.
        """
        if self.ran_out_of_time:
            return 0
        return max(0, math.ceil((self.budget - spare) / _cost(variant, observed, 0)))

    def observe(
        self, variants: list[Variant], calls: list[Call], max_lines: float
    ) -> Iterator[tuple[Variant, list[Observation]]]:
        """Make the calls with each variant, and yield it with its observations.

        A variant that crashes its process, or hangs, is left out.
        """
        job = replace(self.job, calls=calls, max_lines=max_lines, max_seconds=BATCH_SECONDS)
        while variants:
            if self.seconds <= 0:
                self.ran_out_of_time = True
                return
            transcript = self.run(replace(job, variants=tuple(one.sources for one in variants)))
            self.seconds -= transcript.seconds
            results = observations_of_variants(transcript, len(calls))
            for variant, observed in zip(variants, results, strict=False):
                self.budget -= _cost(variant, observed, max_lines)
                yield variant, observed
            variants = variants[len(results) :]
            if transcript.exit_reason or not results:
                self._crashes += 1
                self.ran_out_of_time |= JobReport.read(transcript).is_timed_out
                variants = variants[1:] if self._crashes <= MAX_CRASHES else []


def _cost(variant: Variant, observed: Sequence[Observation], max_lines: float) -> float:
    size = sum(map(size_of, observed))
    cost = max(1, len(observed)) * (1 + variant.size / NODES_IN_A_UNIT) + size / BYTES_IN_A_UNIT
    if any(seen.error.startswith((OUT_OF_STEPS, "RecursionError")) for seen in observed):
        cost += min(max_lines, BUDGET) / LINES_IN_A_UNIT
    return cost
