"""The class report: how a lesson went, and what to teach again."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ...checking.verdict import Finding
from ...files import write_atomically
from ..course import Course
from ..grades.final import FinalGrade
from ..grades.publishing import by_work, publish
from ..outputs import refuse_to_overwrite
from ..record.books import open_books
from ..record.ledger import Ledger
from .render import GradedCell, graded_cells, render

BINS = 10
MISTAKES_SHOWN = 12


@dataclass
class CommonMistake:
    exercise: str
    finding: Finding  # with `code`, from the shortest answer that shows it
    code: str
    count: int = 0


@dataclass
class CellTally:
    worth: float
    scores: list[float] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)


@dataclass
class Tally:
    cells: dict[str, CellTally] = field(default_factory=dict)
    mistakes: dict[tuple[str, str | None], CommonMistake] = field(default_factory=dict)
    works: int = 0

    def add(self, grade: FinalGrade, cells: list[GradedCell]) -> None:
        self.works += 1
        answers = {cell.name: cell.answer or "" for cell in cells}
        for cell in cells:
            if cell.points is not None:
                tally = self.cells.setdefault(
                    cell.name.removesuffix("-check"), CellTally(cell.points)
                )
                score = grade.scores.cells.get(cell.name)
                tally.outcomes[_outcome(cell, score)] += 1
                tally.scores += [] if score is None else [score]
            for verdict in cell.verdicts:
                # A second finding with no name is seldom a second mistake.
                for finding in verdict.findings[:1] + [
                    f for f in verdict.findings[1:] if f.mistake
                ]:
                    self._count(verdict.exercise, finding, answers.get(verdict.exercise, ""))

    def _count(self, exercise: str, finding: Finding, code: str) -> None:
        mistake = self.mistakes.setdefault(
            (exercise, finding.mistake), CommonMistake(exercise, finding, code)
        )
        mistake.count += 1
        if len(code) < len(mistake.code):
            mistake.finding, mistake.code = finding, code


def _outcome(cell: GradedCell, score: float | None) -> str:
    if score is None:
        return "to grade"
    if score >= (cell.points or 0):
        return "full marks"
    if score > 0:
        return "part marks"
    untouched = (
        cell.answer is None
        if cell.is_answer
        else any(v.state == "not started" for v in cell.verdicts)
    )
    return "not started" if untouched else "no marks"


def write_report(course: Course, lesson: str, out: Path) -> None:
    refuse_to_overwrite(out, _is_a_report, "report")
    tally = Tally()
    hidden: dict[str, dict[str, str]] = defaultdict(dict)
    with open_books(course) as books:
        ledger = Ledger(books, lesson)
        grades, max_score = publish(ledger), ledger.max_score
        for work, grade in by_work(grades).items():
            if grade.scores.cells and ledger.statuses[work].is_graded:
                tally.add(grade, graded_cells(ledger, work))
                for cell, output in ledger.statuses[work].hidden_outputs.items():
                    hidden[cell][work] = output
    totals = [grade.so_far for grade in grades if grade.has_points]
    page = render(
        "report.html",
        lesson=lesson,
        states=Counter(grade.state for grade in grades),
        totals=totals,
        median=statistics.median(totals or [0]),
        max_score=max_score,
        histogram=_histogram(totals, max_score),
        cells=tally.cells,
        works=tally.works,
        mistakes=sorted(
            tally.mistakes.values(), key=lambda m: (m.finding.mistake is None, -m.count)
        ),
        shown=MISTAKES_SHOWN,
        attention=[(grade, why) for grade in grades if (why := _needs_attention(grade))],
        hidden=hidden,
    )
    write_atomically(out, page)


def _is_a_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<title>Class report" in file.read(1000)


def _histogram(totals: list[float], max_score: float) -> list[tuple[str, int]]:
    counts = Counter(min(int(BINS * total / (max_score or 1) + 1e-9), BINS) for total in totals)
    edges = [f"{max_score * index / BINS:.3g}" for index in range(BINS + 1)]
    return [(edges[i] + "+" * (i < BINS), counts[i]) for i in range(BINS + 1)]


def _needs_attention(grade: FinalGrade) -> str:
    reasons = (
        [] if grade.state == "graded" else [f"{grade.state.capitalize()}. {grade.note}".strip()]
    )
    if grade.score is not None and grade.earned < grade.max_score / 2:
        reasons.append(f"Under half marks: {grade.earned:g} of {grade.max_score:g}.")
    if grade.has_points and grade.lateness.days != 0:
        reasons.append(f"Lateness: {grade.lateness}.")
    return " ".join(reasons)
