"""For each graded cell of a notebook in autograded/, a digest of what a marker judges there.

A task has none, since it can be about anything that was handed in.
"""

import hashlib
import json
from typing import Any

from ...checking.verdict import Verdict
from ...plumbing.syllabus import METADATA_KEY
from .graded import Cell, pictures_in


def answer_digests(notebook: bytes) -> dict[str, str]:
    cells = {_setting(cell, "grade_id"): cell for cell in json.loads(notebook)["cells"]}
    answers = {name: cell for name, cell in cells.items() if _setting(cell, "solution")}
    judged = {
        name: _as_answered(cell) if name in answers else _as_tested(cell, answers)
        for name, cell in cells.items()
        if _setting(cell, "grade")
    }
    return {name: hashlib.sha256(ascii(what).encode()).hexdigest() for name, what in judged.items()}


def _setting(cell: Cell, name: str) -> Any:
    return cell["metadata"].get("nbgrader", {}).get(name)


def _as_answered(cell: Cell) -> object:
    """Its text and its pictures."""
    facts = cell["metadata"].get(METADATA_KEY, {})
    text = facts.get("proper", facts.get("answer"))  # the first leaves out stray text from afar
    if text is None:
        return None
    return [line.rstrip() for line in text.strip().splitlines()], pictures_in(cell)


def _as_tested(test: Cell, answers: dict[str, Cell]) -> object:
    """The answers that it checks, or else all the code."""
    stored = test["metadata"].get(METADATA_KEY, {}).get("verdicts", [])
    # The same text can come to mean something else, through a file that it imports.
    shares = {v.exercise: round(v.share, 3) for v in map(Verdict.from_dict, stored)}
    is_plain = shares and shares.keys() <= answers.keys()
    names = shares if is_plain else [n for n in answers if answers[n]["cell_type"] == "code"]
    return shares, [_as_answered(answers[name]) for name in names]
