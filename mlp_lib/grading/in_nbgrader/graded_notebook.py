"""The notebook that Formgrader shows: the course's own, with a student's answers and verdicts.

Of the submission it takes only pictures and source text. The text is escaped, so nothing that a
student wrote or printed can run in a page made from it.
"""

import json
import re
from dataclasses import replace
from typing import Any

from ...checking import show
from ...notebook.document import Notebook
from ..hold import describe_grader_hold
from ..read.lesson import Lesson
from ..score.result import Result
from .graded_cells import GradedCell, Passage


def graded_notebook(lesson: Lesson, result: Result, graded: list[GradedCell]) -> bytes:
    """Return the lesson with a submission's answers and verdicts in it."""
    cells = []
    if result.holds:
        reasons = [describe_grader_hold(hold) for hold in result.holds]
        cells.append(_notice("Worth a person's look", reasons, "grader-hold"))
    if result.repairs:
        cells.append(_notice("Repaired before grading", result.repairs))
    by_name = {one.name: one for one in graded}
    for cell in lesson.cells:
        node = dict(cell.fields)
        graded_cell = by_name.get(cell.grade_id)
        if graded_cell and graded_cell.answer and cell.is_task:
            cells.append(node)
            added = _shown_answer(replace(graded_cell.answer, is_code=False))["source"]
            source = f"**What the student added below this task**\n\n{added}"
            node = {"cell_type": "markdown", "metadata": {}, "source": source}
        elif graded_cell and graded_cell.answer:
            node |= _shown_answer(graded_cell.answer)
        elif graded_cell and cell.is_test:
            node["outputs"] = _test_outputs(graded_cell, result.scores[graded_cell.name])
        cells.append(node)
    return _serialise(lesson.notebook, cells)


def flagged_notebook(lesson: Notebook, reason: str) -> bytes:
    """Return the blank lesson, headed by the reason why a submission was not graded."""
    return _serialise(lesson, [_notice("Not graded", [reason]), *(c.fields for c in lesson.cells)])


def _serialise(lesson: Notebook, cells: list[dict[str, Any]]) -> bytes:
    cells = [{"id": f"cell-{index}", **cell} for index, cell in enumerate(cells)]
    notebook = {
        "cells": cells,
        "metadata": lesson.metadata,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook).encode()


def _notice(title: str, lines: list[str], name: str = "grader-notice") -> dict[str, Any]:
    text = _inert("\n".join(lines))
    source = f"**{title}**\n\n{text}"
    return {"cell_type": "markdown", "id": name, "metadata": {}, "source": source}


def _inert(text: str) -> str:
    """Return text as one line of HTML, in which neither Markdown nor MathJax finds any markup."""
    escaped = re.sub(r"[<>&$\\`\[\]\n]", lambda m: f"&#{ord(m[0])};", show.printable(text))
    return f'<pre style="white-space:pre-wrap;word-break:normal">{escaped}</pre>'


def _picture(address: str) -> str:
    return f'<img src="{address}" alt="A picture in the answer" style="max-width:100%">'


def _shown_answer(answer: Passage) -> dict[str, Any]:
    """Return the fields of a cell that shows an answer and its pictures."""
    pictures = "".join(map(_picture, answer.pictures))
    if not answer.is_code:
        return {"source": _inert(answer.text) + pictures}
    if not pictures:
        return {"source": answer.text}
    return {"source": answer.text, "outputs": [_display(pictures, "The student's pictures.")]}


def _test_outputs(test: GradedCell, score: float | None) -> list[dict[str, Any]]:
    outputs = [_display(show.as_html(verdict), show.as_text(verdict)) for verdict in test.verdicts]
    if test.output:
        outputs.append(_display(show.box(show.preformatted(test.output), "#888888"), test.output))
    points = {"data": {"text/plain": str(score)}, "metadata": {}, "execution_count": None}
    return [*outputs, {"output_type": "execute_result", **points}]


def _display(html: str, text: str) -> dict[str, Any]:
    data = {"text/html": html, "text/plain": text}
    return {"output_type": "display_data", "data": data, "metadata": {}}
