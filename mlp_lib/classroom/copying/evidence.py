"""Evidence is counted in bits: a thing that 2 works of 200 have is worth log2(100)."""

from dataclasses import dataclass

from .prints import Piece, Span

RARE = 8  # the most works that can have a thing which still counts as rare
REFERENCE = ""  # in place of a work


@dataclass(frozen=True)
class Match:
    works: tuple[str, str]  # the second may be the REFERENCE
    pieces: tuple[Piece, Piece]
    spans: tuple[list[Span], list[Span]]  # what they share, in each
    bits: float
    what: str
