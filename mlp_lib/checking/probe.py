"""The one failing case on which each variant of an answer is tried first."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import progress, wire
from .calls import Observation, size_of
from .diagnose import fits
from .exercise import Exercise
from .judge import difference_in
from .mistakes import Severity
from .syntax.code import Code
from .targets import Difference
from .trial import Case, CaseOutcome, Trial

LARGE = 2**16  # bytes


@dataclass(frozen=True)
class Probe:
    """One case that variants are tried on, with what the answer or one variant did on it.

    Running every case for every variant would be too slow. So the search picks one case that the
    answer fails, and judges in full only the variants that do better on it.
    """

    case: Case
    earlier: list[Observation]  # of the cases before it
    seen: Observation
    difference: Difference | None  # None if the case passes

    @classmethod
    def choose(cls, cases: Sequence[Case], observed: list[Observation]) -> "Probe":
        """Return the first case that fails in more than form, or else the first that fails.

        If its result is large, return the smallest that fails in the same part.
        """
        failing: list[Probe] = []
        for i, (case, seen) in enumerate(zip(cases, observed, strict=False)):
            difference = difference_in(case, observed[: i + 1])
            if difference and not difference.slip and size_of(seen) < LARGE and not failing:
                return cls(case, observed[:i], seen, difference)
            if difference:
                failing.append(cls(case, observed[:i], seen, difference))
        grave = [one for one in failing if one.difference and not one.difference.slip] or failing
        same_part = [one for one in grave if one.case.part == grave[0].case.part]
        return min(same_part, key=lambda one: size_of(one.seen) // LARGE)

    @classmethod
    def control(cls, cases: Sequence[Case], observed: list[Observation]) -> "Probe | None":
        """Return the first case, to test that a variant does not break it.

        Return None if that case already fails, or its result is large.
        """
        if size_of(observed[0]) >= LARGE or difference_in(cases[0], observed[:1]):
            return None
        return cls(cases[0], [], observed[0], None)

    def with_result(self, seen: Observation) -> "Probe":
        """Return the same case, with a variant's observation in place of this one."""
        return replace(self, seen=seen, difference=difference_in(self.case, [*self.earlier, seen]))

    @functools.cached_property
    def nearness(self) -> float:
        """How near the result is to the right one: see progress.py."""
        return progress.nearness(self.case, self.seen, self.difference)

    @functools.cached_property
    def digest(self) -> bytes:
        """A hash of the result, which is equal for two variants that did the same."""
        seen = self.seen
        did = {"": [seen.result, seen.gradient, seen.changed, seen.error, seen.replaced]}
        return hashlib.sha256(wire.encode(did)).digest()

    def got_further_than(self, other: "Probe") -> bool:
        """Whether this call ran all the operators that `other` did before its error, and more."""
        return set(self.seen.operators) > set(other.seen.operators)

    def shows_slip(self, exercise: Exercise, code: Code) -> bool:
        """Whether the result is just what one of the exercise's small mistakes gives."""
        if self.difference is None or self.seen.error:
            return False
        outcomes = [CaseOutcome(self.case, self.seen, passed=False)]
        trial = Trial(self.case, self.seen, self.difference, outcomes, code)
        return any(fits(one, trial) for one in exercise.mistakes if one.severity is Severity.SLIP)
