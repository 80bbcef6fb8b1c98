"""The notebook that Formgrader shows: the course's own, with a student's answers and verdicts.

Of the submission it takes only pictures and source text, never as Markdown or HTML, so nothing that
a student wrote or printed can run in a page made from it.
"""

import itertools
import json
import re
from dataclasses import asdict
from typing import Any

from ...checking import show
from ...plumbing.syllabus import METADATA_KEY
from ..read.lesson import Lesson, LessonCell
from ..score.grade import Result

MAX_SHOWN = 100_000


def graded_notebook(lesson: Lesson, result: Result) -> bytes:
    cells = [_graded_cell(cell, result) for cell in lesson.cells]
    notice = [_notice("Repaired before grading", result.repairs)] if result.repairs else []
    held = [_notice("Worth a person's look", result.holds, "grader-hold")] if result.holds else []
    sizes = itertools.accumulate(len(cell.source) + len(cell.id) for cell in result.own_cells)
    own = result.own_cells[: sum(size <= MAX_SHOWN for size in sizes)]
    return _serialise(lesson, held + notice + cells, own_cells=list(map(asdict, own)))


def flagged_notebook(lesson: Lesson, reason: str) -> bytes:
    return _serialise(lesson, [_notice("Not graded", [reason]), *(c.node for c in lesson.cells)])


def _serialise(lesson: Lesson, cells: list[dict[str, Any]], **facts: Any) -> bytes:
    cells = [{"id": f"cell-{index}", **cell} for index, cell in enumerate(cells)]
    metadata = {**lesson.metadata, METADATA_KEY: lesson.metadata.get(METADATA_KEY, {}) | facts}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook).encode()


def _notice(title: str, lines: list[str], name: str = "grader-notice") -> dict[str, Any]:
    source = f"**{title}**\n\n{_inert(chr(10).join(lines))}"
    return {"cell_type": "markdown", "id": name, "metadata": {}, "source": source}


def _inert(text: str) -> str:
    """One line of HTML in which neither Markdown nor MathJax finds anything to act on."""
    escaped = re.sub(r"[<>&$\\`\[\]\n]", lambda m: f"&#{ord(m[0])};", show.printable(text))
    return f'<pre style="white-space:pre-wrap;word-break:normal">{escaped}</pre>'


def _picture(address: str) -> str:
    return f'<img src="{address}" alt="A picture in the answer" style="max-width:100%">'


def _graded_cell(cell: LessonCell, result: Result) -> dict[str, Any]:
    """What feedback and the report need goes in the metadata, as data."""
    name = str(cell.name)
    if cell.is_answer and (answer := result.answers[name]) is not None:
        text = show.printable(answer.in_full[:MAX_SHOWN])
        pictures = "".join(map(_picture, answer.pictures))
        changes: dict[str, Any] = {"source": text if cell.is_code else _inert(text) + pictures}
        if cell.is_code and pictures:
            shown = {"text/html": pictures, "text/plain": "The student's pictures."}
            changes["outputs"] = [{"output_type": "display_data", "data": shown, "metadata": {}}]
        proper = show.printable(f"{answer.text}\n{answer.continued}"[:MAX_SHOWN])
        facts: dict[str, Any] = {"answer": text} | ({"proper": proper} if answer.elsewhere else {})
    elif cell.is_test:
        verdicts = [result.verdicts[exercise.name] for exercise in cell.checked]
        output = show.printable(result.tests[name].output) if name in result.tests else ""
        boxes = [{"text/html": show.as_html(v), "text/plain": show.as_text(v)} for v in verdicts]
        outputs: list[dict] = [
            {"output_type": "display_data", "data": d, "metadata": {}} for d in boxes
        ]
        if output:
            data = {
                "text/html": show.box(show.preformatted(output), "#888888"),
                "text/plain": output,
            }
            outputs.append({"output_type": "display_data", "data": data, "metadata": {}})
        points = {"text/plain": str(result.scores[name])}
        outputs.append(
            {
                "output_type": "execute_result",
                "data": points,
                "metadata": {},
                "execution_count": None,
            }
        )
        changes, facts = (
            {"outputs": outputs},
            {"verdicts": list(map(asdict, verdicts)), "output": output},
        )
    else:
        return cell.node
    return {**cell.node, **changes, "metadata": {**cell.node.metadata, METADATA_KEY: facts}}
