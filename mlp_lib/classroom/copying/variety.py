"""Whether answers in this class are often the same by chance, odd as they are.

If so, having the same one is a single coincidence, however long it is. Chance shows in two ways:
many such answers have a twin, and they come in threes as well as twos.
"""

from collections import defaultdict
from collections.abc import Iterable

OFTEN = 0.15
COMPARED = 20  # the fewest answers to judge by


class Variety:
    def __init__(self, answers: Iterable[tuple[str, frozenset[int]]]):
        """Each is a work, and the rare runs in one part of it."""
        holders: dict[frozenset[int], set[str]] = defaultdict(set)
        for work, runs in answers:
            holders[runs].add(work)
        oddest_first = sorted(holders, key=len, reverse=True)
        self._sizes = [len(runs) for runs in oddest_first]
        self._holders = [frozenset(holders[runs]) for runs in oddest_first]
        self._has_threes = len({works for works in self._holders if len(works) == 3}) > 2
        self._oddest_crowd = max((len(r) for r in holders if len(holders[r]) > 2), default=0)
        self._known: dict[int, bool] = {}

    def allows(self, size: int, holders: int) -> bool:
        """Whether chance could give so many works an answer with so many rare runs."""
        if size not in self._known:
            as_odd = self._holders[: max(COMPARED, sum(2 * other >= size for other in self._sizes))]
            shared = {works for works in as_odd if len(works) > 1}  # a whole copy counts once
            is_crowded = sum(len(works) > 2 for works in shared) > 2
            self._known[size] = is_crowded and len(shared) > OFTEN * len(as_odd)
        fits_a_two = self._has_threes and size <= 2 * self._oddest_crowd
        return self._known[size] and (holders > 2 or fits_a_two)
