"""The lesson as it was handed out. Everyone has its text, so that is no evidence."""

from collections.abc import Sequence

from .cells import ComparedCell
from .tokens import Run, SplitCell, split


class HandedOut:
    """The cells, lines and runs of tokens in the lesson as it was handed out."""

    def __init__(self, cells: Sequence[ComparedCell]):
        self.cells = cells
        self.answer_names = {cell.answer_name for cell in cells}
        self.lines = {line.strip() for cell in cells for line in cell.source.splitlines()}
        self.runs: set[Run] = set()
        for cell in cells:
            for tokens in self.split(cell):
                self.runs.update(tokens.runs())

    def split(self, cell: ComparedCell) -> SplitCell:
        """Split any cell into code and prose, keeping the names of the lesson's answers.

        Nobody can rename those.
        """
        return split(cell, self.answer_names)
