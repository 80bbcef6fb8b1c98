"""What the feedback pages and the class report share: graded notebooks in, safe HTML out."""

import functools
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...checking import show
from ...checking.verdict import Verdict
from ...errors import CourseError
from ...syllabus import METADATA_KEY
from ..record.ledger import Ledger

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class GradedCell:
    name: str
    is_answer: bool
    is_code: bool
    points: float | None  # what it is worth, if it is graded
    answer: str | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    output: str = ""


def graded_cells(ledger: Ledger, work: str) -> list[GradedCell]:
    """Empty, if the work has been archived along with its graded notebook."""
    folder = ledger.books.course.folder("autograded", work, ledger.lesson)
    if work not in ledger.folders and not folder.exists():
        return []
    return read_graded(folder / f"{ledger.notebook.name}.ipynb")


def read_graded(path: Path) -> list[GradedCell]:
    """The answers and graded cells of a notebook in autograded/."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return list(filter(None, map(_read_cell, cells)))
    except (OSError, ValueError, KeyError, TypeError):
        raise CourseError(
            f"{path} is missing or damaged. Run `nbgrader autograde --force`."
        ) from None


def _read_cell(cell: dict[str, Any]) -> GradedCell | None:
    settings, facts = (cell["metadata"].get(key, {}) for key in ("nbgrader", METADATA_KEY))
    graded = settings.get("grade") or settings.get("task")
    if not graded and not settings.get("solution"):
        return None
    return GradedCell(
        settings["grade_id"],
        settings["solution"],
        cell["cell_type"] == "code",
        settings["points"] if graded else None,
        facts.get("answer"),
        [Verdict.from_dict(verdict) for verdict in facts.get("verdicts", [])],
        facts.get("output", ""),
    )


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(
        points=lambda value: f"{round(value + 1e-9, 2):g}",
        prose=lambda text: Markup(show.prose(text)),
        verdict=lambda verdict: Markup(show.as_html(verdict)),
        case=lambda finding: Markup(show.case_html(finding)),
    )
    return environment


def render(template: str, **values: Any) -> bytes:
    return _environment().get_template(template).render(**values).encode(errors="replace")
