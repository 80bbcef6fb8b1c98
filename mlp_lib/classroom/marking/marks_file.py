"""The file that a marker's page saves."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from ...checking.show import printable
from ...plumbing.errors import CourseError
from ..outputs import opens_with
from ..record.facts import Edit
from ..record.ledger import Ledger

FORMAT = "mlp-course marks 1"
LESSON_TOKEN = ""  # the key, among the works' tokens, of the one for this course's lesson
MAX_MB = 50
MAX_TEXT = 100_000
MAX_POINTS = 1000
_NAME = {"type": "string", "maxLength": 300}
_ID = _NAME | {"pattern": r"^.+:[0-9]{1,18}$"}
_POINTS = {"type": "number", "minimum": -MAX_POINTS, "maximum": MAX_POINTS}
_FIELDS = {
    "id": _ID,
    **dict.fromkeys(["question", "subject", "by", "answer"], _NAME),
    **dict.fromkeys(["is_item", "is_removed"], {"type": "boolean"}),
    "seen": {"type": "array", "items": _ID, "maxItems": 1000},
    "ticks": {"type": "array", "items": _NAME, "maxItems": 200},
    "text": {"type": "string", "maxLength": MAX_TEXT},
    "points": _POINTS | {"type": ["number", "null"]},
    "maximum": _POINTS,
}
_EDITS = Draft202012Validator(
    {"type": "array", "items": {"type": "object", "properties": _FIELDS, "required": [*_FIELDS]}}
)


def as_json(edit: Edit) -> dict[str, Any]:
    return {name: getattr(edit, name) for name in _FIELDS}


def files_in(paths: list[Path], ledger: Ledger) -> Iterator[Path]:
    """A folder, such as Downloads, may hold other files, and other lessons' marks."""
    token = ledger.store.tokens.of(ledger.lesson).get(LESSON_TOKEN, "no page yet").encode()
    for path in paths:
        files = sorted(filter(Path.is_file, path.glob("*.json")))
        found = [file for file in files if opens_with(token)(file)] if path.is_dir() else [path]
        if not found:
            raise CourseError(f"{path} holds no marks from this course's {ledger.lesson}.")
        yield from found


def read_marks(path: Path, ledger: Ledger) -> list[Edit]:
    """With the works in place of their tokens."""
    saved, tokens = _document(path), ledger.store.tokens.of(ledger.lesson)
    if saved.get("lesson") != ledger.lesson:
        raise CourseError(f"{path} holds marks for {saved.get('lesson')!r:.80}.")
    if saved.get("course") != tokens.get(LESSON_TOKEN, object()):
        raise CourseError(f"{path} was saved from another course's page.")
    if error := best_match(_EDITS.iter_errors(saved.get("edits"))):
        raise _damaged(path, f"{error.json_path} is not as a page saves it")
    works = {token: work for work, token in tokens.items() if work != LESSON_TOKEN}
    edits = [Edit(**{name: fields[name] for name in _FIELDS}) for fields in saved["edits"]]
    if any(not edit.is_item and edit.subject not in works for edit in edits):
        raise CourseError(f"{path} marks an answer that this copy of the course never gave out.")
    return [
        replace(
            edit,
            id=printable(edit.id),
            subject=printable(edit.subject) if edit.is_item else works[edit.subject],
            by=printable(edit.by),
            text=printable(edit.text.replace("\r\n", "\n").strip()),
            ticks=list(dict.fromkeys(edit.ticks)),
        )
        for edit in edits
    ]


def _document(path: Path) -> dict[str, Any]:
    if path.suffix.lower() in (".html", ".htm"):
        raise CourseError(
            f"{path} is a page, and holds no marks. Open it in the browser that was used for "
            "marking, press Save marks, and collect the file that it saves."
        )
    if path.stat().st_size > MAX_MB * 2**20:
        raise CourseError(f"{path} is over {MAX_MB} MB, which no file of marks is.")
    try:
        saved = json.loads(path.read_bytes(), parse_constant=str)
    except (ValueError, RecursionError):
        if opens_with(FORMAT.encode())(path):
            raise _damaged(path, "it is cut short or damaged") from None
        saved = None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise CourseError(f"{path} is not a file that Save marks wrote.")
    return saved


def _damaged(path: Path, why: str) -> CourseError:
    return CourseError(f"{path} cannot be read as marks: {why}. Ask for it to be saved again.")
