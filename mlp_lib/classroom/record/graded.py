"""What grading left in a work's notebook in autograded/."""

import json
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...checking.verdict import Verdict
from ...plumbing.errors import CourseError
from ...plumbing.syllabus import METADATA_KEY

if TYPE_CHECKING:
    from .ledger import Ledger

Cell = dict[str, Any]


@dataclass(frozen=True)
class Passage:
    """Markdown or code, and its pictures as data: addresses."""

    text: str = ""
    pictures: list[str] = field(default_factory=list)
    is_code: bool = False


@dataclass(frozen=True)
class GradedCell:
    name: str
    is_answer: bool
    points: float | None  # what it is worth, if it is graded
    question: Passage = Passage()  # if a person grades it
    answer: Passage | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    output: str = ""

    @property
    def is_question(self) -> bool:
        return self.is_answer and self.points is not None

    @property
    def title(self) -> str:
        return self.name.removesuffix("-check")


@dataclass(frozen=True)
class Graded:
    cells: list[GradedCell] = field(default_factory=list)  # the answers, and those with points
    own_cells: list[dict[str, Any]] = field(default_factory=list)  # the fields of each OwnCell


def read_graded(ledger: "Ledger", work: str) -> Graded:
    """Empty, if the work has been archived along with its graded notebook."""
    folder = ledger.books.course.folder("autograded", work, ledger.lesson)
    if work not in ledger.folders and not folder.exists():
        return Graded()
    path = folder / f"{ledger.notebook.name}.ipynb"
    try:
        notebook = json.loads(path.read_bytes())
        cells = map(_read_cell, notebook["cells"], [None, *notebook["cells"]])
        own = notebook["metadata"].get(METADATA_KEY, {}).get("own_cells", [])
        return Graded(list(filter(None, cells)), own)
    except (OSError, ValueError, KeyError, TypeError):
        raise CourseError(
            f"{path} is missing or damaged. Run `nbgrader autograde --force`."
        ) from None


def _read_cell(cell: Cell, above: Cell | None) -> GradedCell | None:
    settings, facts = (cell["metadata"].get(key, {}) for key in ("nbgrader", METADATA_KEY))
    is_graded, is_answer = settings.get("grade") or settings.get("task"), settings.get("solution")
    if not is_graded and not is_answer:
        return None
    if above and above["metadata"].get("nbgrader", {}).get("solution"):
        above = None  # it is the student's, and no question
    asking = cell if settings.get("task") else above if is_graded and is_answer else None
    text = facts.get("answer")
    return GradedCell(
        settings["grade_id"],
        bool(is_answer),
        settings["points"] if is_graded else None,
        passage_of(asking) if asking and asking["cell_type"] == "markdown" else Passage(),
        None if text is None else Passage(text, pictures_in(cell), cell["cell_type"] == "code"),
        [Verdict.from_dict(verdict) for verdict in facts.get("verdicts", [])],
        facts.get("output", ""),
    )


def passage_of(cell: Cell) -> Passage:
    """Of one of the course's own cells."""
    pictures = [
        f"data:{kind};base64,{''.join(''.join(data).split())}"
        for bundle in cell.get("attachments", {}).values()
        for kind, data in bundle.items()
    ]
    return Passage("".join(cell["source"]), pictures, cell["cell_type"] == "code")


def pictures_in(answer: Cell) -> list[str]:
    shown = [answer["source"], *(o["data"].get("text/html", "") for o in answer.get("outputs", []))]
    is_code = answer["cell_type"] == "code"  # whose source is the student's own text
    return re.findall(r'<img src="([^"]*)"', "".join(shown[is_code:]))
