"""One student's page."""

from collections.abc import Mapping

from ..grades.final import FinalGrade
from ..record.ledger import Ledger
from .render import graded_cells, render


def feedback_page(ledger: Ledger, grade: FinalGrade, comments: Mapping[str, str]) -> bytes:
    status = ledger.statuses.get(grade.work)
    flag = " ".join(status.notes) if status and status.state == "flagged" else ""
    cells = graded_cells(ledger, grade.work) if grade.scores.cells and not flag else []
    return render("feedback.html", grade=grade, flag=flag, cells=cells, comments=comments)
