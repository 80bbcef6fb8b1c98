"""Account for every point of a grade, in lines that add up as they are shown."""

from dataclasses import dataclass, field, replace

from ...grading.in_nbgrader.graded_cells import GradedCell
from ..database.snapshot import Snapshot
from ..edits import Edits
from ..grades.final import FinalGrade
from ..records import Edit
from ..text import two_decimals


@dataclass(frozen=True)
class PointsLine:
    """One line in a table of points."""

    label: str
    points: float
    out_of: float | None = None
    is_item: bool = False  # of a rubric, and so typeset


@dataclass(frozen=True)
class CellPoints:
    """Where one cell's points come from."""

    maximum: float
    points: float | None  # None until it is marked
    auto: float | None
    manual: float | None
    extra: float | None
    rubric: list[PointsLine]  # empty unless a marker's edit accounts for the mark


@dataclass(frozen=True)
class Section:
    """A cell that has points, and the answers above it that have none of their own."""

    cell: GradedCell
    answers: list[GradedCell]
    points: float | None
    lines: list[PointsLine]
    comments: list[str] = field(default_factory=list)


def cell_points(snapshot: Snapshot, grade: FinalGrade) -> dict[str, CellPoints]:
    """Return what is needed to explain each cell of a grade."""
    explained = {}
    for cell, points in grade.scores.cells.items():
        score = snapshot.entries[grade.submission].scores.get(cell)
        mark, manual = snapshot.mark_on(grade.submission, cell), grade.scores.manual.get(cell)
        edit = snapshot.edits.edit_behind_mark(mark, cell, grade.submission)
        rubric = []
        if mark and edit and manual is not None:
            rubric = _rubric_lines(snapshot.edits, edit, mark.maximum, manual)
        auto = score.auto if score else None
        extra = mark.extra if mark else None
        explained[cell] = CellPoints(
            snapshot.lesson.maxima[cell], points, auto, manual, extra, rubric
        )
    return explained


def sections_of(
    cells: list[GradedCell], points: dict[str, CellPoints], comments: dict[str, str]
) -> list[Section]:
    """Return a page's sections. With no graded cells, there is one for each cell with points."""
    cells = cells or [GradedCell(name, False, False, one.maximum) for name, one in points.items()]
    sections, answers = [], []
    for cell in cells:
        if cell.is_answer:
            answers.append(cell)
        if cell.name in points:
            explained = points[cell.name]
            sections.append(Section(cell, answers, explained.points, _cell_lines(cell, explained)))
            answers = []
    sections += [Section(cell, [cell], None, []) for cell in answers]
    section_of_cell = {
        cell.name: section for section in sections for cell in (*section.answers, section.cell)
    }
    for name, text in comments.items():
        home = section_of_cell.get(name) or section_of_cell.get(f"{name}-check") or sections[-1]
        home.comments.append(text)
    return sections


def total_lines(grade: FinalGrade, sections: list[Section]) -> list[PointsLine]:
    """Return the lines that lead from the cells to the grade."""
    lines = [
        PointsLine(s.cell.title, s.points, s.cell.points) for s in sections if s.points is not None
    ]
    if grade.total is None:
        lines += _remainder(lines, "Rounding", grade.earned)
    else:
        label = f"Your instructor set the total to {two_decimals(grade.total)}"
        if grade.total_kind == "attempt":
            label = f"Changed to match your earlier attempt: {two_decimals(grade.total)}"
        lines += _remainder(lines, label, grade.total) or [PointsLine(label, 0)]
    if grade.penalty:
        percent = two_decimals(100 * grade.lateness.share_lost)
        label = f"Late: {percent}% of {two_decimals(grade.earned)}"
        lines.append(PointsLine(label, -grade.penalty_as_shown))
    return [replace(line, points=_rounded(line.points)) for line in lines]


def _rounded(points: float) -> float:
    return float(two_decimals(points))


def _remainder(lines: list[PointsLine], label: str, total: float) -> list[PointsLine]:
    """Return the line, if any is needed, that brings these to the total."""
    rest = _rounded(_rounded(total) - sum(_rounded(line.points) for line in lines))
    return [PointsLine(label, rest)] if rest else []


def _cell_lines(cell: GradedCell, explained: CellPoints) -> list[PointsLine]:
    """Return the lines that add up to one cell's points."""
    if explained.points is None:
        return []
    if explained.rubric:
        lines = list(explained.rubric)
    elif explained.auto is None:
        lines = [PointsLine("Given by your instructor", explained.manual or 0, cell.points)]
    else:
        lines = _automatic_lines(cell, explained.auto)
        if explained.manual is not None:
            lines += _remainder(lines, "Changed by your instructor", explained.manual)
    if explained.extra:
        lines.append(PointsLine("Extra credit", explained.extra))
    return lines + _remainder(lines, "Rounding", explained.points)


def _automatic_lines(cell: GradedCell, auto: float) -> list[PointsLine]:
    """Return the lines that add up to a cell's automatic score."""
    if cell.is_answer:
        return [PointsLine("No answer was found", auto, cell.points)]
    verdict = cell.verdicts[0] if len(cell.verdicts) == 1 else None
    if not verdict or (verdict.points, verdict.max_points) != (auto, cell.points):
        return [PointsLine("The tests gave", auto, cell.points)]
    if verdict.state == "not started":
        return [PointsLine("The checker found no attempt", 0, cell.points)]
    lines = [
        PointsLine(f"Checker: {p.name}", p.points if p.earned else 0, p.points)
        for p in verdict.parts
    ]
    return lines + _remainder(lines, "Rounding", auto)


def _rubric_lines(edits: Edits, edit: Edit, maximum: float, manual: float) -> list[PointsLine]:
    """Return the lines that lead from the ticked rubric items to a manual mark.

    An item that was added for other answers is left out, unless this one has it too.
    """
    required = edits.required_items(edit.question)
    lines = []
    for name, item in edits.rubric(edit.question).items():
        if name in edit.ticks or name in required:
            points = (item.points or 0) if name in edit.ticks else 0
            lines.append(
                PointsLine(
                    item.text, points, item.points if name in required else None, is_item=True
                )
            )
    if not lines:
        return []
    if edit.points:
        lines.append(PointsLine("From your marker, beyond the rubric", edit.points))
    is_cut = abs(sum(line.points for line in lines) - (edit.total or 0)) > 1e-6
    label = f"Kept within 0 to {two_decimals(maximum)}" if is_cut else "Rounding"
    lines += _remainder(lines, label, edit.total or 0)
    return lines + _remainder(lines, "The question's points have since changed", manual)
