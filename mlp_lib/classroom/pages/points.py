"""Account for every point of a grade, in lines that add up as they are shown."""

from dataclasses import dataclass, field, replace

from ...checking.verdict import Verdict
from ..grades.final import FinalGrade
from ..lms.text import two_decimals
from ..record.facts import Edit
from ..record.graded import GradedCell, read_graded
from ..record.ledger import Ledger


@dataclass(frozen=True)
class Line:
    label: str
    points: float
    out_of: float | None = None
    is_item: bool = False  # of a rubric, and so typeset


@dataclass(frozen=True)
class Section:
    """A cell that has points, and the answers above it that have none of their own."""

    cell: GradedCell
    answers: list[GradedCell]
    points: float | None
    lines: list[Line]
    comments: list[str] = field(default_factory=list)


def shown(points: float) -> float:
    return float(two_decimals(points))


def _rest(lines: list[Line], label: str, total: float) -> list[Line]:
    """The line, if any is needed, that brings these to the total."""
    rest = shown(shown(total) - sum(shown(line.points) for line in lines))
    return [Line(label, rest)] * bool(rest)


def sections_of(ledger: Ledger, grade: FinalGrade) -> list[Section]:
    if not grade.scores.cells:
        return []
    cells = read_graded(ledger, grade.work).cells if grade.has_results else []
    cells = cells or [GradedCell(name, False, worth) for name, worth in ledger.worth.items()]
    sections, answers, remarks = [], [], ledger.comments[grade.work]
    for cell in cells:
        answers += [cell] * cell.is_answer
        if cell.points is not None:
            points = grade.scores.cells.get(cell.name)
            lines = [] if points is None else _lines(ledger, grade, cell, points)
            sections.append(Section(cell, answers, points, lines))
            answers = []
    sections += [Section(cell, [cell], None, []) for cell in answers]
    homes = {cell.name: one for one in sections for cell in (*one.answers, one.cell)}
    for name, remark in remarks.items() if sections else ():
        home = homes.get(name) or homes.get(f"{name}-check") or sections[-1]
        home.comments.extend(filter(None, [remark.text]))
    return sections


def _lines(ledger: Ledger, grade: FinalGrade, cell: GradedCell, points: float) -> list[Line]:
    score = ledger.entries[grade.work].scores[cell.name]
    mark, manual = ledger.marks.get(f"{grade.work}/{cell.name}"), grade.scores.manual.get(cell.name)
    edit = ledger.edits.behind(mark, cell.name, grade.work) if manual is not None else None
    if edit and edit.ticks + ledger.edits.asked_for(cell.name) and mark:
        lines = _by_rubric(ledger, edit, mark.maximum)
        lines += _rest(lines, "The question's points have since changed", manual or 0)
    elif score.auto is None:
        lines = [Line("Given by your instructor", manual or 0, cell.points)]
    else:
        lines = _automatic(cell, score.auto)
        lines += _rest(lines, "Changed by your instructor", manual) if manual is not None else []
    lines += [Line("Extra credit", mark.extra)] if mark and mark.extra else []
    return lines + _rest(lines, "Rounding", points)


def _automatic(cell: GradedCell, auto: float) -> list[Line]:
    if cell.is_answer:
        return [Line("No answer was found", auto, cell.points)]
    verdict: Verdict | None = cell.verdicts[0] if len(cell.verdicts) == 1 else None
    if not verdict or (verdict.points, verdict.max_points) != (auto, cell.points):
        return [Line("The tests gave", auto, cell.points)]
    if verdict.state == "not started":
        return [Line("The checker found no attempt", 0, cell.points)]
    lines = [Line(f"Checker: {p.name}", p.points * p.earned, p.points) for p in verdict.parts]
    return lines + _rest(lines, "Rounding", auto)


def _by_rubric(ledger: Ledger, edit: Edit, maximum: float) -> list[Line]:
    """An item that was added for other answers is left out, unless this one has it too."""
    asked_for, lines = ledger.edits.asked_for(edit.question), []
    for name, item in ledger.edits.rubric(edit.question).items():
        if name in edit.ticks or name in asked_for:
            points, out_of = item.points or 0, item.points if name in asked_for else None
            lines.append(Line(item.text, points * (name in edit.ticks), out_of, is_item=True))
    lines += [Line("From your marker, beyond the rubric", edit.points)] if edit.points else []
    is_cut = abs(sum(line.points for line in lines) - (edit.total or 0)) > 1e-6
    limit = f"Kept within 0 to {two_decimals(maximum)}"
    return lines + _rest(lines, limit if is_cut else "Rounding", edit.total or 0)


def total_lines(grade: FinalGrade, sections: list[Section]) -> list[Line]:
    lines = [
        Line(section.cell.title, section.points, section.cell.points)
        for section in sections
        if section.points is not None
    ]
    if grade.by_hand is None:
        lines += _rest(lines, "Rounding", grade.earned)
    else:
        label = f"Your instructor set the total to {two_decimals(grade.by_hand)}"
        lines += _rest(lines, label, grade.by_hand) or [Line(label, 0)]
    if grade.penalty:
        label = f"Late: {two_decimals(100 * grade.lateness.share)}% of {two_decimals(grade.earned)}"
        lines.append(Line(label, -grade.penalty_as_shown))
    return [replace(line, points=shown(line.points)) for line in lines]
