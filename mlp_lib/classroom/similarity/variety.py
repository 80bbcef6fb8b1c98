"""Judge whether answers in this class are often the same by chance, unusual as they are.

If so, having the same one is a single coincidence, however long it is. Chance shows in two ways:
many such answers have a twin, and they come in threes as well as twos.
"""

from collections import defaultdict
from collections.abc import Iterable

from .tokens import Run

OFTEN = 0.15  # as a share of the different answers
MIN_COMPARED = 20  # the fewest answers to judge by
MIN_GROUPS = 3  # fewer groups with the same answer could all be copies


class Variety:
    """How varied a class's answers are. An answer's size is its number of rare runs."""

    def __init__(self, answers: Iterable[tuple[str, frozenset[Run]]]):
        """Take each answer as a submission's id, and the rare runs in one part of it."""
        submissions_by_answer: dict[frozenset[Run], set[str]] = defaultdict(set)
        for submission, runs in answers:
            submissions_by_answer[runs].add(submission)

        # For each different answer, the largest first: its size, and the group that gave it.
        largest_first = sorted(submissions_by_answer, key=len, reverse=True)
        self._sizes = [len(runs) for runs in largest_first]
        self._groups = [frozenset(submissions_by_answer[runs]) for runs in largest_first]

        threes = {group for group in self._groups if len(group) == 3}
        self._comes_in_threes = len(threes) >= MIN_GROUPS
        sizes_of_three_or_more = [
            len(runs) for runs, group in submissions_by_answer.items() if len(group) >= 3
        ]
        self._largest_of_three_or_more = max(sizes_of_three_or_more, default=0)
        self._is_often_shared: dict[int, bool] = {}  # by size

    def could_be_chance(self, size: int, submissions: int) -> bool:
        """Whether chance could give so many submissions the same answer of this size."""
        if size not in self._is_often_shared:
            self._is_often_shared[size] = self._are_often_shared(size)
        if not self._is_often_shared[size]:
            return False
        if submissions >= 3:
            return True
        return self._comes_in_threes and size <= 2 * self._largest_of_three_or_more

    def _are_often_shared(self, size: int) -> bool:
        """Whether answers of at least half this size are often the same in several submissions."""
        count = sum(2 * other >= size for other in self._sizes)
        groups = self._groups[: max(count, MIN_COMPARED)]
        shared = {group for group in groups if len(group) >= 2}  # a whole copy counts once
        large_groups = [group for group in shared if len(group) >= 3]
        return len(large_groups) >= MIN_GROUPS and len(shared) > OFTEN * len(groups)
