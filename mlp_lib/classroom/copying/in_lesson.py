"""The leads of one lesson, from its graded notebooks."""

from collections.abc import Mapping
from pathlib import Path

import nbformat

from ..record.graded import Graded
from ..record.ledger import Ledger
from .evidence import REFERENCE
from .leads import Lead, find_leads
from .prints import Piece


def leads_in(ledger: Ledger, graded: Mapping[str, Graded]) -> list[Lead]:
    course, file = ledger.books.course, f"{ledger.notebook.name}.ipynb"
    given, reference = (
        pieces_in(course.folder(step, ".", ledger.lesson) / file) for step in ("release", "source")
    )
    works = {work: _pieces(each) for work, each in graded.items()}
    leads = find_leads(works, given, reference)
    return [lead for lead in leads if not _are_one_group(ledger, lead)]


def pieces_in(path: Path) -> list[Piece]:
    cells = nbformat.read(path, as_version=4).cells if path.is_file() else []
    settings = [cell.metadata.get("nbgrader", {}) for cell in cells]
    return [
        Piece(
            cell.source, cell.cell_type == "code", each["grade_id"] if each.get("solution") else ""
        )
        for cell, each in zip(cells, settings, strict=True)
    ]


def _pieces(graded: Graded) -> list[Piece]:
    wrong = {v.exercise for cell in graded.cells for v in cell.verdicts if v.state == "wrong"}
    return [Piece(**fields, is_wrong=fields["answers"] in wrong) for fields in graded.own_cells]


def _are_one_group(ledger: Ledger, lead: Lead) -> bool:
    owners = ledger.owners
    one, other = (
        {owners.group_of(student) for student in owners.members.get(work, [])} - {""}
        for work in lead.works
    )
    return REFERENCE not in lead.works and bool(one & other)
