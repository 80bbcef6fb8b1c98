"""Store what a submission answered, for the feedback, the marking pages and the reports."""

from ...grading.in_nbgrader.graded_cells import GradedCell, answer_digests
from ...grading.read.student_copy import OwnCell
from .store import Database

MAX_OWN_TEXT = 100_000  # characters of a student's own cells, which are compared with others'


def store_answers(
    database: Database, lesson: str, submission: str, cells: list[GradedCell], own: list[OwnCell]
) -> None:
    """Replace a submission's stored cells.

    The text of each written answer is kept for good, so that a marker can see what an old mark was
    given to.
    """
    kept, size = [], 0
    for cell in own:
        size += len(cell.source) + len(cell.id)
        if size <= MAX_OWN_TEXT:
            kept.append(cell)
    digests = answer_digests(cells)
    texts = {digests[c.name]: c.answer.text for c in cells if c.is_written_question and c.answer}
    with database.transaction():
        database.graded_cells.put(lesson, {submission: cells})
        database.own_cells.put(lesson, {submission: kept})
        database.answer_texts.put(lesson, texts)
