"""Read one lesson's part of nbgrader's gradebook, with a few queries."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from nbgrader.api import Comment, Grade, Gradebook, Student, SubmittedAssignment, SubmittedNotebook

from ...grading.in_nbgrader.layout import cell_name, notebooks_of
from ..roster.roster import Person

MAX_NAMED = 500  # the most submissions that a query names; for more, it reads them all


@dataclass(frozen=True)
class LessonInfo:
    """A lesson as the gradebook has it."""

    name: str
    notebooks: list[str]  # their names, without .ipynb
    due: datetime | None  # in UTC
    maxima: dict[str, float]  # by graded cell
    written_questions: list[str]
    assignment_id: str
    graded_cell_names: dict[str, str]  # by the gradebook's id for the cell
    commented_cell_names: dict[str, str]  # the same, for the cells that can have a comment

    @property
    def max_score(self) -> float:
        return sum(self.maxima.values())


@dataclass(frozen=True)
class CellScore:
    """The gradebook's row of scores for one cell of one submission."""

    id: str
    auto: float | None
    manual: float | None
    extra: float | None
    needs_manual_grade: bool


@dataclass(frozen=True)
class CellComment:
    """The gradebook's row for the comment on one cell of one submission."""

    id: str
    text: str | None


@dataclass(frozen=True)
class GradebookEntry:
    """One submission in the gradebook."""

    id: str
    timestamp: datetime | None
    extension: timedelta | None
    penalties: dict[str, float] = field(default_factory=dict)  # by the id of each of its notebooks
    scores: dict[str, CellScore] = field(default_factory=dict)  # by cell

    @property
    def penalty(self) -> float:
        return sum(self.penalties.values())

    @property
    def has_scores(self) -> bool:
        return self.is_autograded or any(one.manual is not None for one in self.scores.values())

    @property
    def is_final(self) -> bool:
        """Whether no cell needs a manual grade."""
        return not any(score.needs_manual_grade for score in self.scores.values())

    def sum_of_cells(self, manual: Mapping[str, float]) -> float:
        """Add the cells up as nbgrader would, if `manual` replaced their manual scores."""
        total = 0.0
        for cell, score in self.scores.items():
            points = manual.get(cell, score.auto if score.manual is None else score.manual)
            if points is not None:
                total += points + (score.extra or 0)
        return total

    @property
    def total(self) -> float:
        """The score that nbgrader shows: the sum of the cells, less the late penalty."""
        return self.sum_of_cells({}) - self.penalty

    @property
    def is_autograded(self) -> bool:
        return any(score.auto is not None for score in self.scores.values())


def read_lesson(gradebook: Gradebook, lesson: str) -> LessonInfo:
    """Return a lesson's notebooks, due date and cells. Raise CourseError if it is unknown."""
    notebooks = notebooks_of(gradebook, lesson)
    names, assignment = [notebook.name for notebook in notebooks], notebooks[0].assignment
    maxima, graded, commented = {}, {}, {}
    for notebook in notebooks:
        for cell in [*notebook.grade_cells, *notebook.task_cells]:
            graded[cell.id] = cell_name(notebook.name, cell.name, names)
            maxima[graded[cell.id]] = cell.max_score
        for cell in [*notebook.solution_cells, *notebook.task_cells]:
            commented[cell.id] = cell_name(notebook.name, cell.name, names)
    answers = [commented[cell.id] for notebook in notebooks for cell in notebook.solution_cells]
    return LessonInfo(
        name=lesson,
        notebooks=names,
        due=assignment.duedate.replace(tzinfo=UTC) if assignment.duedate else None,
        maxima=maxima,
        written_questions=[name for name in answers if name in maxima],
        assignment_id=assignment.id,
        graded_cell_names=graded,
        commented_cell_names=commented,
    )


def read_people(gradebook: Gradebook) -> dict[str, Person]:
    """Return the name, email and LMS id of each student in the gradebook, by their id."""
    columns = Student.first_name, Student.last_name, Student.email, Student.lms_user_id
    rows = gradebook.db.query(Student.id, *columns)
    return {student: Person(*(value or "" for value in row)) for student, *row in rows}


def read_extensions(gradebook: Gradebook, lesson: LessonInfo) -> dict[str, float | None]:
    """Return each submission's extension in seconds, or None if it has none."""
    rows = _submissions(gradebook, lesson, None).add_columns(SubmittedAssignment.extension)
    return {submission: length.total_seconds() if length else None for submission, length in rows}


def read_entries(
    gradebook: Gradebook, lesson: LessonInfo, only: Collection[str] | None = None
) -> dict[str, GradebookEntry]:
    """Return the entries by submission: all of them, or `only` some."""
    submissions = _submissions(gradebook, lesson, only)
    rows = submissions.add_columns(
        SubmittedAssignment.id,
        SubmittedAssignment.timestamp,
        SubmittedAssignment.extension,
        SubmittedNotebook.id,
        SubmittedNotebook.late_submission_penalty,
    )
    entries: dict[str, GradebookEntry] = {}
    for name, *row, notebook_id, penalty in rows:
        if only is None or name in only:
            entries.setdefault(name, GradebookEntry(*row)).penalties[notebook_id] = penalty or 0
    scores = submissions.join(Grade, Grade.notebook_id == SubmittedNotebook.id).add_columns(
        Grade.cell_id,
        Grade.id,
        Grade.auto_score,
        Grade.manual_score,
        Grade.extra_credit,
        Grade.needs_manual_grade,
    )
    for submission, cell_id, *row in scores:
        if submission in entries and cell_id in lesson.graded_cell_names:
            entries[submission].scores[lesson.graded_cell_names[cell_id]] = CellScore(*row)
    return entries


def read_comments(
    gradebook: Gradebook, lesson: LessonInfo, only: Collection[str] | None = None
) -> dict[str, dict[str, CellComment]]:
    """Return what people wrote, by submission and cell. Cells without a comment are included."""
    rows = (
        _submissions(gradebook, lesson, only)
        .join(Comment, Comment.notebook_id == SubmittedNotebook.id)
        .add_columns(Comment.cell_id, Comment.id, Comment.manual_comment)
    )
    comments: dict[str, dict[str, CellComment]] = defaultdict(dict)
    for submission, cell_id, *row in rows:
        if cell_id in lesson.commented_cell_names:
            comments[submission][lesson.commented_cell_names[cell_id]] = CellComment(*row)
    return dict(comments)


def _submissions(gradebook: Gradebook, lesson: LessonInfo, only: Collection[str] | None) -> Any:
    """Return a query for the ids of a lesson's submissions, to which columns can be added."""
    query = (
        gradebook.db.query(SubmittedAssignment.student_id)
        .join(SubmittedNotebook, SubmittedNotebook.assignment_id == SubmittedAssignment.id)
        .filter(SubmittedAssignment.assignment_id == lesson.assignment_id)
    )
    if only is not None and len(only) <= MAX_NAMED:
        query = query.filter(SubmittedAssignment.student_id.in_(only))
    return query
