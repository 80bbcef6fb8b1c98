"""A lesson's report, for a projector: how it went, and what to teach again. It names nobody.

Every figure on it is about the same students: those who have points from the grader.
"""

import re
import statistics
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field

from ...checking.verdict import Finding
from ...grading.in_nbgrader.graded_cells import GradedCell
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..grades.final import FinalGrade
from .examples import anonymise, given_names
from .names import Names, words_of_lesson
from .render import render

BINS = 10
EXAMPLES_TRIED = 20
ID_NUMBER = re.compile(r"(?<![\d.])\d{6,}(?<!000)\b")  # long, and not round
UNNAMED = "Wrong in ways that the checker has no name for."
RAISED = "The code raised an error."
OTHER = "Other points lost."


@dataclass
class Cause:
    """One way in which points were lost on an exercise."""

    text: str = ""
    is_item: bool = False  # of a rubric, which was not ticked
    count: int = 0
    lost: float = 0
    seen: list[tuple[str, Finding]] = field(default_factory=list)  # each with the answer's code
    code: str = ""  # of the example that is shown
    finding: Finding | None = None  # about that example

    def choose_example(self, names: Names, given: Set[str]) -> None:
        """Take the shortest answer that gives nobody away."""
        for code, finding in sorted(self.seen, key=lambda one: len(one[0]))[:EXAMPLES_TRIED]:
            code, finding = anonymise(code, finding, given)
            if finding.mistake and not names.are_in(finding.message):
                self.text = finding.message
            texts = [cell for panel in finding.outputs for row in panel.rows for cell in row]
            words = [text for text in texts if any(map(str.isalpha, text))]
            if code and not ID_NUMBER.search(code) and not names.are_in(" ".join([code, *words])):
                self.code, self.finding = code, finding
                return


@dataclass
class ExerciseTally:
    """How the class did on one exercise or question."""

    name: str
    worth: float
    scores: list[float] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    causes: dict[str | None, Cause] = field(default_factory=dict)  # in answers that were attempted

    @property
    def lost(self) -> float:
        return sum(cause.lost for cause in self.causes.values())

    @property
    def ranked_causes(self) -> list[Cause]:
        return sorted(self.causes.values(), key=lambda cause: (-cause.lost, -cause.count))

    def charge(self, key: str | None, cause: Cause, lost: float) -> Cause:
        """Count one more student for the cause with this key, which is `cause` if it is new."""
        cause = self.causes.setdefault(key, cause)
        cause.count += 1
        cause.lost += lost
        return cause


def report_page(course: OpenCourse, snapshot: Snapshot, grades: list[FinalGrade]) -> str:
    """Return the HTML of a lesson's report."""
    lesson = snapshot.lesson
    counted = [grade for grade in grades if grade.has_points and grade.has_results]
    exercises: dict[str, ExerciseTally] = {}
    for grade in counted:
        cells = course.database.graded_cells.get(lesson.name, grade.submission) or []
        _add_student(exercises, snapshot, grade, cells)
    roster = snapshot.roster
    names = Names(roster, {*roster.people, *roster.students}, words_of_lesson(course, lesson.name))
    given: set[str] = set()
    for released in course.notebooks("release", lesson.name, lesson.notebooks):
        given |= given_names(released)
    for exercise in exercises.values():
        for cause in exercise.causes.values():
            if cause.is_item:
                cause.text = names.masked(cause.text)
            cause.choose_example(names, given)
    totals = [grade.after_penalty for grade in counted]
    ranked = sorted((one for one in exercises.values() if one.lost), key=lambda one: -one.lost)
    return render(
        "report.html",
        lesson=lesson.name,
        states=Counter(grade.state for grade in grades),
        totals=totals,
        with_total_alone=sum(grade.has_points for grade in grades) - len(counted),
        median=statistics.median(totals or [0]),
        max_score=lesson.max_score,
        histogram=_histogram(totals, lesson.max_score),
        exercises=exercises.values(),
        ranked=ranked,
        headline=_headline(ranked),
    )


def _headline(ranked: list[ExerciseTally]) -> list[tuple[ExerciseTally, Cause]]:
    """Return the first cause that says what to teach, preferring one that several share."""
    telling = [
        (exercise, cause)
        for exercise in ranked
        for cause in exercise.ranked_causes
        if cause.text not in (UNNAMED, RAISED, OTHER)
    ]
    return [one for one in telling if one[1].count > 1][:1] or telling[:1]


def _add_student(
    exercises: dict[str, ExerciseTally],
    snapshot: Snapshot,
    grade: FinalGrade,
    cells: list[GradedCell],
) -> None:
    """Add one student's scores, and the causes of their lost points, to the tallies."""
    answers = {cell.name: cell.answer.text for cell in cells if cell.answer}
    for cell in cells:
        if cell.points is None:
            continue
        exercise = exercises.setdefault(cell.name, ExerciseTally(cell.title, cell.points))
        score = grade.scores.cells.get(cell.name)
        outcome = _outcome(cell, score)
        exercise.outcomes[outcome] += 1
        if score is None:
            continue
        exercise.scores.append(score)
        if score < exercise.worth and outcome != "not started":
            missed = _missed_items(snapshot, grade.submission, cell.name)
            _attribute_lost_points(exercise, exercise.worth - score, cell, answers, missed)


def _attribute_lost_points(
    exercise: ExerciseTally,
    lost: float,
    cell: GradedCell,
    answers: dict[str, str],
    missed: dict[str, float],
) -> None:
    """Share the points that one answer lost among its causes."""
    # A second finding with no name is seldom a second mistake.
    found = [
        (answers.get(verdict.exercise, ""), finding)
        for verdict in cell.verdicts
        for index, finding in enumerate(verdict.findings)
        if finding.mistake or index == 0
    ]
    for code, finding in found:
        text = RAISED if finding.raised else UNNAMED
        if finding.mistake:
            text = f"The mistake “{finding.mistake.replace('-', ' ')}”."
        cause = exercise.charge(finding.mistake, Cause(text), lost / len(found))
        cause.seen.append((code, finding))
    for text, points in missed.items():
        exercise.charge(text, Cause(text, is_item=True), lost * points / sum(missed.values()))
    if not found and not missed:
        exercise.charge(OTHER, Cause(OTHER), lost)


def _missed_items(snapshot: Snapshot, submission: str, question: str) -> dict[str, float]:
    """Return the points of each item that was asked for and not ticked, by its text."""
    edits = snapshot.edits
    edit = edits.edit_behind_mark(snapshot.mark_on(submission, question), question, submission)
    if edit is None:
        return {}
    rubric = edits.rubric(question)
    missed = [rubric[item] for item in edits.required_items(question) if item not in edit.ticks]
    return {item.text: item.points or 0 for item in missed}


def _outcome(cell: GradedCell, score: float | None) -> str:
    if score is None:
        return "to grade"
    if score >= (cell.points or 0):
        return "full marks"
    if score > 0:
        return "part marks"
    if cell.is_answer:
        return "not started" if cell.answer is None else "no marks"
    return "not started" if any(v.state == "not started" for v in cell.verdicts) else "no marks"


def _histogram(totals: list[float], max_score: float) -> list[tuple[str, int]]:
    """Return each bar's label and height. Full marks have a bar of their own."""
    counts = Counter(min(int(BINS * total / (max_score or 1) + 1e-9), BINS) for total in totals)
    bars = [(f"{max_score * index / BINS:.3g}+", counts[index]) for index in range(BINS)]
    return [*bars, (f"{max_score:.3g}", counts[BINS])]
