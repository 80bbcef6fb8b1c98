"""Find the runs of code or words that two works share, and weigh them by their rarity."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .evidence import RARE, REFERENCE, Match
from .prints import Part, Piece, parts_of
from .variety import Variety

PASSAGE_RUNS = 14  # prose that is the same for this long counts whatever stands around it
# In code, the first odd step decides much of the rest, which so counts for less. There are more
# ways to be wrong than right.
REST_OF_CODE, REST_OF_WRONG_CODE = 0.3, 0.5
Pair = tuple[int, int]  # of parts


class RareRuns:
    def __init__(self, works: Mapping[str, Sequence[Piece]], given: Sequence[Piece], size: int):
        names = {piece.answers for piece in given}
        handed_out = {
            run for piece in given for part in parts_of(piece, names) for run in part.runs
        }
        self.size = size
        self.parts: list[Part] = []
        self.works: list[str] = []  # whose each part is
        self.holders: dict[int, dict[str, int]] = defaultdict(dict)  # a run's part in each work
        for work, pieces in works.items():
            for part in (part for piece in pieces for part in parts_of(piece, names)):
                runs = {run: span for run, span in part.runs.items() if run not in handed_out}
                for run in runs:
                    self.holders[run].setdefault(work, len(self.parts))
                self.parts.append(replace(part, runs=runs))
                self.works.append(work)
        self.rare = [frozenset(filter(self._is_rare, part.runs)) for part in self.parts]
        self.variety = {kind: self._variety_of(kind) for kind in {part.kind for part in self.parts}}

    def _is_rare(self, run: int) -> bool:
        """The reference's prose stays so, however many have pasted it."""
        holders = self.holders[run]
        is_models = REFERENCE in holders and self.parts[holders[REFERENCE]].is_prose
        return is_models or len(holders) <= RARE

    def _variety_of(self, kind: str) -> Variety:
        return Variety(
            (work, rare)
            for work, part, rare in zip(self.works, self.parts, self.rare, strict=True)
            if part.kind == kind and len(rare) >= part.run_length
        )

    def matches(self) -> Iterator[Match]:
        shared: dict[Pair, list[int]] = defaultdict(list)
        for run, holders in self.holders.items():
            if len(holders) > 1 and self._is_rare(run):
                for pair in _pairs(holders):
                    shared[pair].append(run)
        coincidences = set()
        for pair, runs in sorted(shared.items()):  # so a piece's code comes before its comments
            rarest = min(runs, key=lambda run: len(self.holders[run]))
            match, having = self._match(pair, runs), tuple(self.holders[rarest])
            if (key := (match.works, match.pieces, having)) in coincidences:
                continue
            is_usual = self.variety[match.what].allows(len(runs), len(having))
            if is_usual and REFERENCE not in match.works:
                match = replace(match, bits=min(match.bits, self._bits(rarest)))
                coincidences.add(key)
            yield match

    def _bits(self, run: int) -> float:
        count = len(self.holders[run])
        return math.log2(self.size / (count if count <= RARE else 2))

    def _match(self, pair: Pair, runs: list[int]) -> Match:
        """One odd word makes as many rare runs as a run is long. Those who work alone share a few
        too, but differ in most of what is rare in their work."""
        one, other = (self.parts[index] for index in pair)
        likeness = len(runs) / max(len(self.rare[index]) for index in pair)
        bits = likeness * sum(map(self._bits, runs)) / one.run_length
        if not one.is_prose:
            first = min(bits, max(map(self._bits, runs)))
            is_wrong = one.piece.is_wrong and other.piece.is_wrong
            bits = first + (bits - first) * (REST_OF_WRONG_CODE if is_wrong else REST_OF_CODE)
        elif len(passage := _longest_passage(one, runs)) >= PASSAGE_RUNS:
            bits = max(bits, sum(map(self._bits, passage)) / one.run_length)
        spans = [one.runs[run] for run in runs], [other.runs[run] for run in runs]
        works = self.works[pair[0]], self.works[pair[1]]
        return Match(works, (one.piece, other.piece), spans, bits, one.kind)


def _pairs(holders: dict[str, int]) -> list[Pair]:
    """Two who have the reference's words are each a lead, and not one together."""
    if REFERENCE in holders:
        return [(part, holders[REFERENCE]) for work, part in holders.items() if work != REFERENCE]
    return list(itertools.combinations(holders.values(), 2))


def _longest_passage(part: Part, runs: list[int]) -> list[int]:
    stretches = itertools.groupby(part.runs, set(runs).__contains__)
    return max((list(each) for is_shared, each in stretches if is_shared), key=len)
