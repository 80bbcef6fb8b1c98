"""Read the answers out of notebooks that stock nbgrader has graded."""

import re
from collections.abc import Collection
from pathlib import Path

from ...checking.show import printable
from ...notebook.cell import Cell, lookup
from ...notebook.reading import UnreadableNotebook, read_notebook
from ...running.files import Files
from ..read.pictures import pictures_in
from .graded_cells import MAX_SHOWN, GradedCell, Passage, question_asked
from .layout import cell_name

HIDDEN = "BEGIN HIDDEN TESTS"
MARK_SCHEME = re.compile(r"(?m)^.*BEGIN MARK SCHEME(?s:.*?)(END MARK SCHEME.*\n?|\Z)")


def stock_graded_cells(folder: Path, notebooks: Collection[str]) -> list[GradedCell]:
    """Return the graded cells of a folder in autograded/, from the notebooks that are there."""
    graded = []
    for name in notebooks:
        try:
            notebook = read_notebook(folder / f"{name}.ipynb")
        except (OSError, UnreadableNotebook):
            continue
        cells = [_as_students_saw_it(cell) for cell in notebook.cells]
        for above, cell in zip([None, *cells], cells, strict=False):
            if cell.is_answer or cell.is_graded:
                graded.append(_graded_cell(cell_name(name, cell.grade_id, notebooks), cell, above))
    return graded


def _as_students_saw_it(cell: Cell) -> Cell:
    """Return a cell without the mark scheme that stock nbgrader puts back into a task."""
    if not cell.is_task:
        return cell
    return Cell(cell.fields | {"source": MARK_SCHEME.sub("", cell.source)})


def _graded_cell(name: str, cell: Cell, above: Cell | None) -> GradedCell:
    answer = None
    if cell.is_answer:
        text = printable(cell.source[:MAX_SHOWN])
        answer = Passage(text, list(pictures_in(cell, Files())), cell.is_code)
    return GradedCell(
        name,
        cell.is_answer,
        cell.is_code,
        cell.points if cell.is_graded else None,
        question_asked(cell, above, {}),
        answer,
        output=_errors_in(cell) if cell.is_test else "",
        is_task=cell.is_task,
    )


def _errors_in(test: Cell) -> str:
    if HIDDEN in test.source:
        return "This cell has hidden tests."
    errors = [output for output in test.outputs if lookup(output, str, "ename")]
    return printable("\n".join(f"{one['ename']}: {one.get('evalue')}"[:400] for one in errors))
