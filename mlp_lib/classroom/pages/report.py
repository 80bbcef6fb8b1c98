"""A lesson's report, for a projector: how it went, and what to teach again. It names nobody."""

import statistics
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...checking.verdict import Finding
from ...plumbing.files import write_atomically
from ..course import Course
from ..grades.final import FinalGrade
from ..grades.publishing import by_work, publish
from ..outputs import opens_with, refuse_to_overwrite
from ..record.books import open_books
from ..record.graded import GradedCell, read_graded
from ..record.ledger import Ledger
from .examples import anonymise, given_names
from .names import Names, words_of_lesson
from .render import encoded, render

BINS = 10
EXAMPLES_TRIED = 20
UNNAMED = "Wrong in ways that the checker has no name for.", "The code raised an error."
BLANK, OTHER = "Left blank.", "Other points lost."


@dataclass
class Cause:
    """One way in which points were lost on an exercise."""

    text: str = ""
    is_item: bool = False  # of a rubric, which was not ticked
    count: int = 0
    lost: float = 0
    seen: list[tuple[str, Finding]] = field(default_factory=list)  # each with the answer's code
    code: str = ""
    finding: Finding | None = None

    def choose_example(self, names: Names, given: frozenset[str]) -> None:
        """The shortest that gives nobody away."""
        for code, finding in sorted(self.seen, key=lambda one: len(one[0]))[:EXAMPLES_TRIED]:
            code, finding = anonymise(code, finding, given)
            if finding.mistake and not self.finding and not names.are_in(finding.message):
                self.text = finding.message
            texts = [cell for panel in finding.outputs for row in panel.rows for cell in row]
            words = [text for text in texts if any(map(str.isalpha, text))]
            if code and not self.finding and not names.are_in(" ".join([code, *words])):
                self.code, self.finding = code, finding


@dataclass
class Exercise:
    name: str
    worth: float
    scores: list[float] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    causes: dict[str | None, Cause] = field(default_factory=dict)

    @property
    def lost(self) -> float:
        return sum(cause.lost for cause in self.causes.values())

    def charge(self, key: str | None, cause: Cause, lost: float) -> Cause:
        cause = self.causes.setdefault(key, cause)
        cause.count, cause.lost = cause.count + 1, cause.lost + lost
        return cause


class _Tally:
    def __init__(self, ledger: Ledger):
        self.ledger, self.exercises = ledger, dict[str, Exercise]()

    def add(self, grade: FinalGrade) -> None:
        cells = read_graded(self.ledger, grade.work).cells
        answers = {cell.name: cell.answer.text for cell in cells if cell.answer}
        for cell in (cell for cell in cells if cell.points is not None):
            exercise = self.exercises.setdefault(cell.name, Exercise(cell.title, cell.points or 0))
            score = grade.scores.cells.get(cell.name)
            exercise.outcomes[outcome := _outcome(cell, score)] += 1
            exercise.scores += [] if score is None else [score]
            if outcome == "not started":
                exercise.charge(BLANK, Cause(BLANK), exercise.worth)
            elif score is not None and score < exercise.worth:
                self._blame(exercise, cell, exercise.worth - score, grade.work, answers)

    def _blame(
        self, exercise: Exercise, cell: GradedCell, lost: float, work: str, answers: dict[str, str]
    ) -> None:
        """A second finding with no name is seldom a second mistake."""
        found = [
            (answers.get(verdict.exercise, ""), finding)
            for verdict in cell.verdicts
            for index, finding in enumerate(verdict.findings)
            if finding.mistake or not index
        ]
        for code, finding in found:
            name = (finding.mistake or "").replace("-", " ")
            cause = Cause(f"The mistake “{name}”." if name else UNNAMED[finding.raised])
            exercise.charge(finding.mistake, cause, lost / len(found)).seen.append((code, finding))
        missed = self._missed_items(cell.name, work)
        for text, points in missed.items():
            exercise.charge(text, Cause(text, is_item=True), lost * points / sum(missed.values()))
        if not found and not missed:
            exercise.charge(OTHER, Cause(OTHER), lost)

    def _missed_items(self, question: str, work: str) -> dict[str, float]:
        edits = self.ledger.edits
        edit = edits.behind(self.ledger.marks.get(f"{work}/{question}"), question, work)
        missed = [i for i in edits.asked_for(question) if edit and i not in edit.ticks]
        return {
            item.text: item.points or 0 for item in map(edits.rubric(question).__getitem__, missed)
        }

    def ranked(self) -> list[Exercise]:
        ledger = self.ledger
        names = Names(
            ledger, {*ledger.owners.enrolled, *ledger.owners.students}, words_of_lesson(ledger)
        )
        released = ledger.books.course.folder("release", ".", ledger.lesson)
        given = given_names(released / f"{ledger.notebook.name}.ipynb")
        for cause in (cause for one in self.exercises.values() for cause in one.causes.values()):
            cause.text = names.masked(cause.text) if cause.is_item else cause.text
            cause.choose_example(names, given)
        losing = [
            replace(
                one,
                causes=dict(sorted(one.causes.items(), key=lambda c: (-c[1].lost, -c[1].count))),
            )
            for one in self.exercises.values()
            if one.lost
        ]
        return sorted(losing, key=lambda one: -one.lost)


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
    refuse_to_overwrite(out, opens_with(rb"<title>Class report"), "report")
    with open_books(course) as books:
        ledger = Ledger(books, lesson)
        grades, tally = publish(ledger), _Tally(ledger)
        for grade in by_work(grades).values():
            if grade.has_results:
                tally.add(grade)
        ranked = tally.ranked()
    totals = [grade.so_far for grade in grades if grade.has_points]
    page = render(
        "report.html",
        lesson=lesson,
        states=Counter(grade.state for grade in grades),
        totals=totals,
        median=statistics.median(totals or [0]),
        max_score=ledger.max_score,
        histogram=_histogram(totals, ledger.max_score),
        exercises=tally.exercises.values(),
        ranked=ranked,
    )
    write_atomically(out, encoded(page))


def _histogram(totals: list[float], max_score: float) -> list[tuple[str, int]]:
    counts = Counter(min(int(BINS * total / (max_score or 1) + 1e-9), BINS) for total in totals)
    edges = [f"{max_score * index / BINS:.3g}" for index in range(BINS + 1)]
    return [(edges[i] + "+" * (i < BINS), counts[i]) for i in range(BINS + 1)]
