"""The notebook cells that are compared."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cell:
    """A cell that a student changed or added, or one of the lesson's own."""

    source: str
    is_code: bool
    answer_name: str = ""  # empty unless it is one of the lesson's answer cells
    id: str = ""  # empty unless the student added it
    is_wrong: bool = False


def read_cells(path: Path) -> list[Cell]:
    """Read a released notebook or a solution notebook. A course may lack either: no cells."""
    if not path.is_file():
        return []
    cells = []
    for cell in json.loads(path.read_bytes())["cells"]:
        settings = cell["metadata"].get("nbgrader", {})
        answer_name = settings["grade_id"] if settings.get("solution") else ""
        cells.append(Cell("".join(cell["source"]), cell["cell_type"] == "code", answer_name))
    return cells
