"""Find, check and read the files of marks that markers' pages save."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import fastjsonschema

from ...checking.show import printable
from ...plumbing.errors import CourseError
from ..database import schema
from ..database.open_course import OpenCourse
from ..outputs import opens_with
from ..records import Edit

FORMAT = "mlp-course marks 1"
LESSON_TOKEN = (
    ""  # in `database.anonymous_ids`, the key of the token that identifies the lesson itself
)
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
_EDITS_SCHEMA = {
    "type": "array",
    "items": {"type": "object", "properties": _FIELDS, "required": [*_FIELDS]},
}


def as_json(edit: Edit) -> dict[str, Any]:
    """Return an edit as a marker's page holds it."""
    stored = schema.EDIT.dump(edit)
    return {name: stored[name] for name in _FIELDS}


def files_in(paths: list[Path], course: OpenCourse, lesson: str) -> Iterator[Path]:
    """Yield the files of marks. A folder, such as Downloads, may hold other files too."""
    token = course.database.anonymous_ids.get(lesson, LESSON_TOKEN) or "no page yet"
    for path in paths:
        found = [path]
        if path.is_dir():
            files = sorted(filter(Path.is_file, path.glob("*.json")))
            found = list(filter(opens_with(token.encode()), files))
        if not found:
            raise CourseError(f"{path} holds no marks from this course's {lesson}.")
        yield from found


def read_marks(path: Path, course: OpenCourse, lesson: str) -> list[Edit]:
    """Return a file's edits, with the submissions in place of their tokens."""
    saved, tokens = _read_json(path), course.database.anonymous_ids.all(lesson)
    if saved.get("lesson") != lesson:
        raise CourseError(f"{path} holds marks for {saved.get('lesson')!r:.80}.")
    if LESSON_TOKEN not in tokens or saved.get("course") != tokens[LESSON_TOKEN]:
        raise CourseError(f"{path} was saved from another course's page.")
    try:
        fastjsonschema.validate(_EDITS_SCHEMA, saved.get("edits"))
    except fastjsonschema.JsonSchemaValueException as error:
        where = str(error.name).replace("data", "edits", 1)
        raise _damaged(path, f"{where} is not as a page saves it") from None
    submissions = {token: name for name, token in tokens.items() if name != LESSON_TOKEN}
    edits = [schema.EDIT.load({name: edit[name] for name in _FIELDS}) for edit in saved["edits"]]
    if any(not edit.is_item and edit.subject not in submissions for edit in edits):
        raise CourseError(f"{path} marks an answer that this copy of the course never gave out.")
    return [
        replace(
            edit,
            id=printable(edit.id),
            subject=printable(edit.subject) if edit.is_item else submissions[edit.subject],
            by=printable(edit.by),
            text=printable(edit.text.replace("\r\n", "\n").strip()),
            ticks=list(dict.fromkeys(edit.ticks)),
        )
        for edit in edits
    ]


def _read_json(path: Path) -> dict[str, Any]:
    """Return the content of a file of marks, or raise CourseError if it is not one."""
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
