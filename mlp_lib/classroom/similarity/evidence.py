"""What two submissions have in common, and how much that counts.

Evidence is counted in bits: a thing that 2 submissions of 200 have is worth log2(100).
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from .cells import ComparedCell
from .tokens import Run

MAX_RARE = 8  # the most submissions that can have a thing which still counts as rare
SOLUTION = ""  # stands for the solution notebook, in place of a submission's id

Kind = Literal["code", "added code", "comments", "text", "cell id"]


@dataclass(frozen=True)
class Match:
    """Something rare that is in a cell of each of two submissions."""

    submissions: tuple[str, str]  # the second may be the SOLUTION
    cells: tuple[ComparedCell, ComparedCell]
    kind: Kind
    bits: float
    runs: Collection[Run] = ()  # those that the two cells share
