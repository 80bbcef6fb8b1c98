"""Find the runs of code or words that two submissions share, and weigh them by their rarity."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .cells import ComparedCell
from .evidence import MAX_RARE, SOLUTION, Kind, Match
from .handed_out import HandedOut
from .tokens import CODE_RUN_LENGTH, PROSE_RUN_LENGTH, Run, Tokens
from .variety import Variety

LONG_PASSAGE = 14  # runs; prose that is the same for this long counts whatever stands around it
# In code, the first unusual step decides much of the rest, so the rest counts for less. There are
# more ways to be wrong than right.
WEIGHT_OF_REST = 0.3
WEIGHT_OF_REST_IF_WRONG = 0.5


@dataclass
class CellText:
    """A cell's code, or its prose. Copying the one says nothing of the other."""

    submission: str
    cell: ComparedCell
    is_prose: bool
    runs: list[Run]  # in order, each once, and none that was handed out
    rare_runs: frozenset[Run] = frozenset()

    @property
    def kind(self) -> Kind:
        if self.is_prose:
            return "comments" if self.cell.is_code else "text"
        return "code" if self.cell.answer_name else "added code"

    @property
    def run_length(self) -> int:
        return PROSE_RUN_LENGTH if self.is_prose else CODE_RUN_LENGTH


class RareRuns:
    """An index of the runs in a class's submissions, which may include the SOLUTION."""

    def __init__(
        self,
        submissions: Mapping[str, Sequence[ComparedCell]],
        handed_out: HandedOut,
        class_size: int,
    ):
        self.class_size = class_size
        self.parts = _parts_of(submissions, handed_out)

        # For each run, the submissions that have it, and the index of its first part in each.
        self.holders: dict[Run, dict[str, int]] = defaultdict(dict)
        for index, part in enumerate(self.parts):
            for run in part.runs:
                self.holders[run].setdefault(part.submission, index)

        self.rare_runs = {run for run in self.holders if self._is_rare(run)}
        for part in self.parts:
            part.rare_runs = frozenset(self.rare_runs.intersection(part.runs))
        kinds = {part.kind for part in self.parts}
        self.variety = {kind: self._variety_of(kind) for kind in kinds}

    def _is_rare(self, run: Run) -> bool:
        """Whether few enough submissions have a run for it to count as evidence.

        The solution notebook's prose stays rare, however many have pasted it.
        """
        holders = self.holders[run]
        if SOLUTION in holders and self.parts[holders[SOLUTION]].is_prose:
            return True
        return len(holders) <= MAX_RARE

    def _variety_of(self, kind: Kind) -> Variety:
        return Variety(
            (part.submission, part.rare_runs)
            for part in self.parts
            if part.kind == kind and len(part.rare_runs) >= part.run_length
        )

    def matches(self) -> Iterator[Match]:
        """Yield a match for each two parts that share a rare run."""
        coincidences = set()
        # Sorted, so that a cell's code comes before its comments.
        for (first, second), runs in sorted(self._shared_runs().items()):
            one, other = self.parts[first], self.parts[second]
            submissions = one.submission, other.submission
            cells = one.cell, other.cell
            rarest = min(runs, key=lambda run: len(self.holders[run]))
            group = tuple(self.holders[rarest])
            if (submissions, cells, group) in coincidences:
                continue

            bits = self._bits_of_match(one, other, runs)
            could_be_chance = self.variety[one.kind].could_be_chance(len(runs), len(group))
            if could_be_chance and SOLUTION not in submissions:
                bits = min(bits, self._bits(rarest))
                coincidences.add((submissions, cells, group))
            yield Match(submissions, cells, one.kind, bits, runs)

    def _shared_runs(self) -> dict[tuple[int, int], list[Run]]:
        """Return the rare runs that two parts share, by the indices of those parts."""
        shared = defaultdict(list)
        for run, holders in self.holders.items():
            if len(holders) > 1 and run in self.rare_runs:
                for pair in _pairs_among(holders):
                    shared[pair].append(run)
        return shared

    def _bits(self, run: Run) -> float:
        """Return the evidence in sharing one run. The fewer who have it, the more bits."""
        count = len(self.holders[run])
        if count > MAX_RARE:  # the solution notebook's prose, which counts as if one had it
            count = 2
        return math.log2(self.class_size / count)

    def _bits_of_match(self, one: CellText, other: CellText, runs: list[Run]) -> float:
        """Return the evidence in all the runs that two parts share."""
        # Those who work alone share a few rare runs too, but differ in most of them.
        likeness = len(runs) / max(len(one.rare_runs), len(other.rare_runs))
        bits_of_runs = [self._bits(run) for run in runs]
        # One unusual token is in as many runs as a run is long.
        bits = likeness * sum(bits_of_runs) / one.run_length

        if one.is_prose:
            if len(runs) >= LONG_PASSAGE:
                passage = _longest_passage(one, set(runs))
                if len(passage) >= LONG_PASSAGE:
                    return max(bits, sum(map(self._bits, passage)) / one.run_length)
            return bits

        first_step = min(bits, max(bits_of_runs))
        are_wrong = one.cell.is_wrong and other.cell.is_wrong
        weight = WEIGHT_OF_REST_IF_WRONG if are_wrong else WEIGHT_OF_REST
        return first_step + (bits - first_step) * weight


def _parts_of(
    submissions: Mapping[str, Sequence[ComparedCell]], handed_out: HandedOut
) -> list[CellText]:
    """Return the code and the prose of every cell, each as a part of its own."""
    parts = []
    known: dict[ComparedCell, list[list[Run]]] = {}  # many in a class write the very same cell
    for submission, cells in submissions.items():
        for cell in cells:
            if cell not in known:
                known[cell] = [_own_runs(tokens, handed_out) for tokens in handed_out.split(cell)]
            code, prose = known[cell]
            if code:
                parts.append(CellText(submission, cell, is_prose=False, runs=code))
            if prose:
                parts.append(CellText(submission, cell, is_prose=True, runs=prose))
    return parts


def _own_runs(tokens: Tokens, handed_out: HandedOut) -> list[Run]:
    return [run for run in dict.fromkeys(tokens.runs()) if run not in handed_out.runs]


def _pairs_among(holders: dict[str, int]) -> list[tuple[int, int]]:
    """Return each pair of the parts that have a run, by their indices.

    If the solution notebook has the run, each part is paired with that alone.
    """
    if SOLUTION in holders:
        solution = holders[SOLUTION]
        return [(part, solution) for part in holders.values() if part != solution]
    return list(itertools.combinations(holders.values(), 2))


def _longest_passage(part: CellText, shared: set[Run]) -> list[Run]:
    """Return the longest unbroken stretch of shared runs in a part."""
    stretches = itertools.groupby(part.runs, lambda run: run in shared)
    return max((list(runs) for is_shared, runs in stretches if is_shared), key=len)
