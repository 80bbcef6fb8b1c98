"""The notebook cells that are compared."""

from dataclasses import dataclass
from pathlib import Path

from ...notebook.reading import read_notebook


@dataclass(frozen=True)
class ComparedCell:
    """A cell that a student changed or added, or one of the lesson's own."""

    source: str
    is_code: bool
    answer_name: str = ""  # empty unless it is one of the lesson's answer cells
    id: str = ""  # empty unless the student added it
    is_wrong: bool = False


def read_cells(paths: list[Path]) -> list[ComparedCell]:
    """Return the cells of these released notebooks, or solution notebooks."""
    return [
        ComparedCell(cell.source, cell.is_code, cell.grade_id if cell.is_answer else "")
        for path in paths
        for cell in read_notebook(path).cells
    ]
