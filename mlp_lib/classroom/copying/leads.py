"""A pair is a lead when it shares more than chance would give any pair in a class of that size."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .evidence import RARE, REFERENCE, Match
from .prints import RANDOM_ID, Piece, code_as_typed
from .rare_runs import RareRuns

MARGIN_BITS = 5
SMALLEST_CLASS = 20  # a smaller one says too little of what is usual
LEAST_BITS = 2  # any two works have some such trifle in common
Works = Mapping[str, Sequence[Piece]]


@dataclass(frozen=True)
class Lead:
    works: tuple[str, str]
    matches: list[Match]

    @property
    def bits(self) -> float:
        return sum(match.bits for match in self.matches)


def find_leads(works: Works, given: Sequence[Piece], reference: Sequence[Piece]) -> list[Lead]:
    """`given` is the lesson as it was handed out. The strongest lead is first."""
    size, answers = max(len(works), SMALLEST_CLASS), [p for p in reference if p.answers]
    found = [
        *RareRuns({**works, REFERENCE: answers}, given, size).matches(),
        *_same_cells(works, size),
        *_as_in_reference(works, [piece for piece in answers if piece not in given], size),
    ]
    best: dict[tuple[str, str], dict[object, Match]] = defaultdict(dict)
    for match in sorted((m for m in found if m.bits >= LEAST_BITS), key=lambda m: -m.bits):
        best[match.works].setdefault((match.pieces[0], match.what), match)
    leads = [Lead(pair, list(matches.values())) for pair, matches in best.items()]
    leads = [lead for lead in leads if lead.bits >= _enough(size, REFERENCE in lead.works)]
    return sorted(leads, key=lambda lead: (-round(lead.bits, 6), lead.works))


def _enough(size: int, is_with_reference: bool) -> float:
    return math.log2(size if is_with_reference else math.comb(size, 2)) + MARGIN_BITS


def _same_cells(works: Works, size: int) -> Iterator[Match]:
    """JupyterLab gives each new cell a random id, which a copy of the file keeps."""
    holders: dict[str, dict[str, Piece]] = defaultdict(dict)
    for work, pieces in works.items():
        for piece in (piece for piece in pieces if RANDOM_ID.fullmatch(piece.id)):
            holders[piece.id][work] = piece
    for each in (each for each in holders.values() if len(each) <= RARE):
        for one, other in itertools.combinations(each, 2):
            pieces, bits = (each[one], each[other]), _enough(size, False)
            yield Match((one, other), pieces, ([], []), bits, "the cell's random id")


def _as_in_reference(works: Works, answers: Sequence[Piece], size: int) -> Iterator[Match]:
    """Down to its names. How often that happens by chance is seen in those who have not all."""
    models = {(piece.answers, code_as_typed(piece)): piece for piece in answers if piece.is_code}
    same = {
        work: {models[key]: p for p in pieces if (key := (p.answers, code_as_typed(p))) in models}
        for work, pieces in works.items()
    }
    by_chance = Counter(
        model for each in same.values() if len(each) < len(models) for model in each
    )
    for work, each in same.items():
        for model, piece in each.items() if 2 * len(each) > len(models) else ():
            spans = [(0, len(piece.source))], [(0, len(model.source))]
            bits = math.log2(size / (by_chance[model] + 1))
            yield Match((work, REFERENCE), (piece, model), spans, bits, "code")
