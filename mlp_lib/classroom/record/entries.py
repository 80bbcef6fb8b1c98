"""One lesson's entries in nbgrader's gradebook, read with a few queries."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nbgrader.api import Comment, Grade, Gradebook, Notebook, SubmittedAssignment, SubmittedNotebook


@dataclass(frozen=True)
class Score:
    id: str
    auto: float | None
    manual: float | None
    extra: float | None
    needs_manual_grade: bool


@dataclass(frozen=True)
class Entry:
    id: str
    notebook_id: str
    timestamp: datetime | None
    extension: timedelta | None
    penalty: float | None
    scores: dict[str, Score] = field(default_factory=dict)  # by cell

    @property
    def is_final(self) -> bool:
        return not any(score.needs_manual_grade for score in self.scores.values())

    def raw(self, manual: Mapping[str, float]) -> float:
        """As nbgrader adds the cells up, were these the manual scores."""
        total = 0.0
        for cell, score in self.scores.items():
            points = manual.get(cell, score.auto if score.manual is None else score.manual)
            total += 0 if points is None else points + (score.extra or 0)
        return total

    @property
    def total(self) -> float | None:
        """None if nothing was graded automatically, as when the work was flagged."""
        is_graded = any(score.auto is not None for score in self.scores.values())
        return self.raw({}) - (self.penalty or 0) if is_graded else None


def read_entries(gradebook: Gradebook, notebook: Notebook, work: str = "") -> dict[str, Entry]:
    """By work: for all, or for the one that is named."""
    whole, part = SubmittedAssignment, SubmittedNotebook
    query = gradebook.db.query(whole.student_id).join(part, part.assignment_id == whole.id)
    query = query.filter(part.notebook_id == notebook.id)
    if work:
        query = query.filter(
            whole.assignment_id == notebook.assignment_id, whole.student_id == work
        )
    columns = whole.id, part.id, whole.timestamp, whole.extension, part.late_submission_penalty
    entries = {owner: Entry(*row) for owner, *row in query.add_columns(*columns)}
    names = {cell.id: cell.name for cell in [*notebook.grade_cells, *notebook.task_cells]}
    scores = query.join(Grade, Grade.notebook_id == part.id).add_columns(
        Grade.cell_id,
        Grade.id,
        Grade.auto_score,
        Grade.manual_score,
        Grade.extra_credit,
        Grade.needs_manual_grade,
    )
    for owner, cell, *row in scores:
        if owner in entries and cell in names:
            entries[owner].scores[names[cell]] = Score(*row)
    return entries


@dataclass(frozen=True)
class Remark:
    id: str
    text: str | None


def read_comments(gradebook: Gradebook, notebook: Notebook) -> dict[str, dict[str, Remark]]:
    """What people wrote, by work and cell."""
    whole, part = SubmittedAssignment, SubmittedNotebook
    rows = (
        gradebook.db.query(whole.student_id, Comment.cell_id, Comment.id, Comment.manual_comment)
        .join(part, part.assignment_id == whole.id)
        .join(Comment, Comment.notebook_id == part.id)
        .filter(part.notebook_id == notebook.id)
    )
    names = {cell.id: cell.name for cell in [*notebook.solution_cells, *notebook.task_cells]}
    comments: dict[str, dict[str, Remark]] = defaultdict(dict)
    for work, cell, *row in rows:
        if cell in names:
            comments[work][names[cell]] = Remark(*row)
    return comments
