"""A graded submission as data: each answer, and what the tests said about it.

The database stores these. The graded notebook, the feedback and the reports are views of them.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...checking.show import printable
from ...checking.verdict import Verdict
from ...notebook.cell import Cell
from ...running.files import Files
from ..read.lesson import Lesson, LessonCell
from ..read.pictures import pictures_in
from ..read.written_answers import Answer
from ..score.result import Result

MAX_SHOWN = 100_000  # characters of one answer


@dataclass(frozen=True)
class Passage:
    """Markdown or code, and its pictures as `data:` URLs."""

    text: str = ""
    pictures: list[str] = field(default_factory=list)
    is_code: bool = False


@dataclass(frozen=True)
class GradedCell:
    """A cell that holds an answer, or has points, or both."""

    name: str
    is_answer: bool
    is_code: bool
    points: float | None  # what it is worth, if it is graded
    question: Passage = Passage()  # if a person grades it
    answer: Passage | None = None  # None if it was left blank
    answer_proper: str | None = None  # without stray text from far away, if the answer has any
    verdicts: list[Verdict] = field(default_factory=list)
    output: str = ""  # of an instructor's own test
    is_task: bool = False  # nbgrader's kind of cell that is about the whole submission

    @property
    def is_written_question(self) -> bool:
        return self.is_answer and self.points is not None

    @property
    def title(self) -> str:
        return self.name.removesuffix("-check")


def passage_of(cell: Cell, files: Mapping[str, bytes]) -> Passage:
    """Return the text and the pictures of one of the course's own cells. `files` lie beside it."""
    without_outputs = Cell(cell.fields | {"outputs": []})
    return Passage(cell.source, list(pictures_in(without_outputs, Files(files))), cell.is_code)


def question_asked(cell: Cell, above: Cell | None, files: Mapping[str, bytes]) -> Passage:
    """Return a task's own text, or the Markdown above a written answer."""
    asking = None
    if cell.is_task:
        asking = cell
    elif cell.is_graded and cell.is_answer and above and not above.is_answer:
        asking = above
    if asking and asking.kind == "markdown":
        return passage_of(asking, files)
    return Passage()


def graded_cells(lesson: Lesson, result: Result) -> list[GradedCell]:
    """Return the lesson's answer cells and graded cells, as this submission filled them."""
    cells = []
    above = None
    for cell in lesson.cells:
        if cell.is_answer or cell.is_graded:
            cells.append(
                _graded_cell(cell, question_asked(cell, above, lesson.support.for_all), result)
            )
        above = cell
    return cells


def _graded_cell(cell: LessonCell, question: Passage, result: Result) -> GradedCell:
    name = cell.grade_id
    answer = result.answers.get(name)
    verdicts = [result.verdicts[one.name] for one in cell.checked if one.name in result.verdicts]
    return GradedCell(
        name,
        cell.is_answer,
        cell.is_code,
        cell.points if cell.is_graded else None,
        question,
        Passage(_shown(answer.in_full), answer.pictures, cell.is_code) if answer else None,
        _answer_proper(answer),
        verdicts,
        printable(result.tests[name].output) if name in result.tests else "",
        is_task=cell.is_task,
    )


def _answer_proper(answer: Answer | None) -> str | None:
    """Return an answer with only its likely continuations, or None if nothing was added to it."""
    if answer and answer.elsewhere:
        return _shown(f"{answer.text}\n{answer.continued}")
    return None


def _shown(text: str) -> str:
    return printable(text[:MAX_SHOWN])


def answer_digests(cells: list[GradedCell]) -> dict[str, str]:
    """Return, for each graded cell, a digest of what a marker judges there.

    Stored marks hold these digests, so they must never change for the same answer. A task has
    none, since it can be about anything that was handed in.
    """
    answers = {cell.name: cell for cell in cells if cell.is_answer}
    digests = {}
    for cell in cells:
        if cell.points is not None and not cell.is_task:
            judged = _text_and_pictures(cell) if cell.is_answer else _tested_answers(cell, answers)
            digests[cell.name] = hashlib.sha256(ascii(judged).encode()).hexdigest()
    return digests


def _text_and_pictures(cell: GradedCell) -> object:
    if cell.answer is None:
        return None
    text = cell.answer.text if cell.answer_proper is None else cell.answer_proper
    return [line.rstrip() for line in text.strip().splitlines()], cell.answer.pictures


def _tested_answers(test: GradedCell, answers: dict[str, GradedCell]) -> object:
    """Return the answers that a test checks, or all the code if it is not a plain `check`."""
    # The same text can come to mean something else, through a file that it imports.
    shares = {verdict.exercise: round(verdict.share, 3) for verdict in test.verdicts}
    if shares and shares.keys() <= answers.keys():
        tested = [answers[name] for name in shares]
    else:
        tested = [answer for answer in answers.values() if answer.is_code]
    return shares, [_text_and_pictures(answer) for answer in tested]
